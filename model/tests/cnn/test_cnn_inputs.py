from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from cee_model.cnn.graph import Port
from cee_model.cnn.inputs import IMAGENET_MEAN, IMAGENET_STD, Inputs
from cee_model.cnn.labels import load_labels
from cee_model.errors import InputError

SHAPE = (3, 4, 4)
SCORES = Port("y", "y", (3, 1, 1), (3,))


def plain(dims, name="x"):
    return Port(name, name, (*dims, 1, 1)[:3], dims)


def channels_last(channels, height, width):
    shape = channels, height, width
    return Port("x", "x", shape, (height, width, channels), shape, (1, 2, 0))


def load_inputs(paths, dims, *normal):
    return Inputs(paths, [plain(dims)], *normal)[:][0]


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
    inputs = Inputs(paths, [plain(SHAPE)], [0], [1])
    assert (len(inputs), inputs[1:6][0][:, 0, 0, 0].tolist()) == (7, [3, 4, 1, 5, 6])
    assert [inputs.name(index) for index in (2, 3, 4)] == [f"{paths[0]}[2]", str(paths[1]), f"{paths[2]}[0]"]


def test_only_the_slice_is_read(tmp_path):
    """The file is sparse, and its 192 GB would not fit in memory."""
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (10**9, *SHAPE))[-1] = np.nan
    try:
        inputs = Inputs([tmp_path / "x.npy"], [plain(SHAPE)])
        assert not inputs[5:7][0].any()
        with pytest.raises(InputError, match="input 999999999's are not"):
            inputs[-3:]
    finally:
        (tmp_path / "x.npy").unlink()


def test_there_must_be_an_input(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        load_inputs([tmp_path], SHAPE)
    with pytest.raises(InputError, match="no input"):
        load_inputs([], SHAPE)


@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 4, 5), (3, 3, 5), (3, 3, 4)])
def test_channels_may_come_last(tmp_path, shape):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(6, 7, 3), dtype=np.uint8)).save(tmp_path / "x.png")
    expected = load_inputs([tmp_path / "x.png"], shape)
    np.save(tmp_path / "x.npy", expected.permute(0, 2, 3, 1))
    [both] = Inputs([tmp_path / "x.png", tmp_path / "x.npy"], [channels_last(*shape)])[:]
    assert torch.equal(both, expected.expand(2, *shape))


def test_tokens_lie_along_the_width(tmp_path):
    tokens = torch.arange(30.0).view(2, 3, 5)
    np.save(tmp_path / "x.npy", tokens)
    [loaded] = Inputs([tmp_path / "x.npy"], [Port("x", "x", (5, 1, 3), (3, 5), (5, 3), (1, 0))])[:]
    assert torch.equal(loaded[:, :, 0], tokens.mT)


def test_several_inputs_are_given_by_name(tmp_path):
    ports = [plain((2,), "a"), plain((3,), "/b//c=d")]
    for name, shape in {"one": (1, 2), "two": (2, 2), "other": (3, 3)}.items():
        np.save(tmp_path / name, np.full(shape, float(shape[0])))
    other, one, two = (
        Path(f"{key}={tmp_path}/{file}.npy") for key, file in (("/b//c=d", "other"), ("a", "one"), ("a", "two"))
    )
    inputs = Inputs([other, one, two], ports)
    assert [x[:, 0].flatten().tolist() for x in inputs[:]] == [[1, 2, 2], [3, 3, 3]]
    assert inputs.name(1) == f"{tmp_path}/two.npy[0], {tmp_path}/other.npy[1]"
    for paths, rule in (
        ([other, two], "same number of images, but a has 2"),
        ([other], "nothing was given for a"),
        ([other, tmp_path / "one.npy"], "give each as NAME=PATH"),
    ):
        with pytest.raises(InputError, match=rule):
            Inputs(paths, ports)


def saved_labels(folder, content):
    path = folder / ("labels.txt" if isinstance(content, bytes) else "labels.npy")
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    return path


@pytest.mark.parametrize("content", [b"2\n0", b"\xef\xbb\xbf2\r\n 0 \r\n\r\n", np.uint8([2, 0]), np.int64([[2], [0]])])
def test_labels(tmp_path, content):
    assert load_labels(saved_labels(tmp_path, content), 2, SCORES).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("content", "rule"),
    [
        (b"1", "labels is 1, and the number of inputs is 2"),
        (b"1\n3", "input 1 has the label 3; the classes are 0 to 2"),
        (b"-1\n1", "input 0 has the label -1"),
        (b"1\n\n1", "line 2"),
        (b"a.png 1\nb.png 1", "line 1"),
        (b"\xff", "not readable"),
        (np.float32([1, 0]), "list of integers"),
        (np.eye(2, 3, dtype=int), "list of integers"),
    ],
)
def test_refused_labels(tmp_path, content, rule):
    with pytest.raises(InputError, match=rule):
        load_labels(saved_labels(tmp_path, content), 2, SCORES)


@pytest.mark.parametrize("dims", [(1,), (3, 2)])
def test_labels_need_a_list_of_scores(tmp_path, dims):
    with pytest.raises(InputError, match="two or more scores"):
        load_labels(saved_labels(tmp_path, b"0"), 1, plain(dims))
