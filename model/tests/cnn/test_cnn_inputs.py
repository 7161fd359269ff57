import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from cee_model.cnn.inputs import IMAGENET_MEAN, IMAGENET_STD, Inputs, load_inputs
from cee_model.errors import InputError

SHAPE = (3, 4, 4)


@pytest.fixture
def pixels(tmp_path):
    """Saves an image and loads it, on a scale of 0 to 255."""

    def load(image, shape=SHAPE, **options):
        image.save(tmp_path / "image.png", **options)
        return (255 * load_inputs([tmp_path / "image.png"], shape, [0], [1])[0]).round()

    return load


@pytest.mark.parametrize(
    ("image", "colour"),
    [
        (Image.new("RGB", (9, 5), (10, 20, 30)), [10, 20, 30]),
        (Image.new("RGB", (1, 1), (10, 20, 30)).quantize(), [10, 20, 30]),
        (Image.new("L", (5, 9), 77), [77] * 3),
        (Image.new("1", (5, 9), 1), [255] * 3),
        (Image.new("I;16", (5, 9), 257 * 100), [100] * 3),
        (Image.new("RGBA", (4, 4), (0, 255, 0, 51)), [204, 255, 204]),
    ],
    ids=lambda value: getattr(value, "mode", ""),
)
def test_image_modes(pixels, image, colour):
    assert torch.equal(pixels(image), torch.tensor(colour).view(3, 1, 1).expand(SHAPE).float())


def test_the_centre_is_kept(pixels):
    ramp = np.tile(np.arange(8, dtype=np.uint8), (4, 1))
    assert pixels(Image.fromarray(ramp), (1, 4, 4))[0, 0].tolist() == [2, 3, 4, 5]


def test_exif_orientation_is_applied(pixels):
    stored, exif = np.arange(8, dtype=np.uint8).reshape(2, 4), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert pixels(Image.fromarray(stored), (1, 4, 2), exif=exif)[0].tolist() == np.rot90(stored, -1).tolist()


def test_a_folder_is_read_in_order_and_normalized(tmp_path):
    Image.new("RGB", (4, 4), "white").save(tmp_path / "b.PNG")
    Image.new("RGB", (4, 4), "black").save(tmp_path / "a.bmp")
    for other in ("labels.txt", "._a.bmp"):
        (tmp_path / other).write_text("not an image")
    expected = (torch.tensor([[0], [1]]) - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    torch.testing.assert_close(load_inputs([tmp_path], SHAPE)[..., 0, 0], expected)
    assert load_inputs([tmp_path], (1, 4, 4))[0, 0, 0, 0] == pytest.approx(-0.449 / 0.226)


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8"])
@pytest.mark.parametrize(("dims", "shape"), [((2, 3, 4, 4), SHAPE), ((2, 3, 5), (3, 5, 1)), ((2, 6), (6, 1, 1))])
def test_an_array_is_taken_as_it_is(tmp_path, dtype, dims, shape):
    values = torch.arange(np.prod(dims)).float()
    np.save(tmp_path / "x.npy", np.asfortranarray(values.view(dims).numpy().astype(dtype)))
    assert torch.equal(load_inputs([tmp_path / "x.npy"], shape), values.view(2, *shape))


@pytest.mark.parametrize(
    ("array", "rule"),
    [
        (np.zeros((1, 4, 4, 3)), r"shape must be \[images, 3, 4, 4\]"),
        (np.zeros(SHAPE), "shape must be"),
        (np.zeros((1, *SHAPE), np.uint8), "floats, not uint8"),
        (np.zeros((0, *SHAPE)), "empty"),
        (np.full((1, *SHAPE), np.nan), "finite"),
        (np.full((1, *SHAPE), np.inf, np.float16), "finite"),
        (np.full((1, *SHAPE), 1e300), "finite"),
        (np.array([{}]), "not a readable"),
    ],
)
def test_refused_array(tmp_path, array, rule):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match=rf"x\.npy: .*{rule}"):
        load_inputs([tmp_path / "x.npy"], SHAPE)


@pytest.mark.parametrize("name", ["x.npy", "x.png", "x.jpg"])
def test_a_damaged_or_missing_file_is_refused(tmp_path, name):
    path = tmp_path / name
    np.save(path, np.zeros((1, *SHAPE))) if name == "x.npy" else Image.effect_noise((64, 64), 50).save(path)
    whole = path.read_bytes()
    for content in (whole[: len(whole) // 2], whole[:20], b""):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: not a readable"):
            load_inputs([path], SHAPE)
    path.unlink()
    with pytest.raises(InputError, match=f"{name}: No such file"):
        load_inputs([path], SHAPE)


@pytest.mark.parametrize(
    ("mode", "arguments", "rule"),
    [
        ("RGB", [(8, 4, 4)], "the network takes 8"),
        ("F", [SHAPE], "no fixed range"),
        ("RGB", [SHAPE, [0, 0], [1]], "one for each"),
        ("RGB", [SHAPE, [0], [0]], "std positive"),
        ("RGB", [SHAPE, [np.nan], [1]], "finite"),
    ],
)
def test_refused_image(tmp_path, mode, arguments, rule):
    Image.new(mode, (4, 4)).save(tmp_path / "x.tiff")
    with pytest.raises(InputError, match=rule):
        load_inputs([tmp_path / "x.tiff"], *arguments)


def test_inputs_are_sliced_and_named_across_files(tmp_path):
    paths = [tmp_path / name for name in ("a.npy", "b.png", "c.NPY")]
    for path, first in ((paths[0], 2), (paths[2], 5)):
        with path.open("wb") as file:
            np.save(file, np.ones((3, *SHAPE)) * np.arange(first, first + 3).reshape(3, 1, 1, 1))
    Image.new("RGB", (4, 4), "white").save(paths[1])
    inputs = Inputs(paths, SHAPE, [0], [1])
    assert (len(inputs), inputs[1:6][:, 0, 0, 0].tolist()) == (7, [3, 4, 1, 5, 6])
    assert [inputs.name(index) for index in (2, 3, 4)] == [f"{paths[0]}[2]", str(paths[1]), f"{paths[2]}[0]"]


def test_only_the_slice_is_read(tmp_path):
    """The file is sparse, and its 192 GB would not fit in memory."""
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (10**9, *SHAPE))[-1] = np.nan
    try:
        inputs = Inputs([tmp_path / "x.npy"], SHAPE)
        assert not inputs[5:7].any()
        with pytest.raises(InputError, match="input 999999999's are not"):
            inputs[-3:]
    finally:
        (tmp_path / "x.npy").unlink()


def test_there_must_be_an_input(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        load_inputs([tmp_path], SHAPE)
    with pytest.raises(InputError, match="no input"):
        load_inputs([], SHAPE)
