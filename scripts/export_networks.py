"""Writes example networks for `cee cnn` as ONNX files, and photographs to run them on."""

import argparse
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import reduce
from importlib.resources import files
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

PHOTOGRAPHS = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")

Parts = dict[str, nn.Module]


def chain(**parts: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(parts))


def pretrained(network: nn.Module, repository: str) -> nn.Module:
    network.load_state_dict(load_file(hf_hub_download(repository, "model.safetensors")), assign=True)
    return network


def seeded(network: nn.Module) -> nn.Module:
    """PyTorch's default weights shrink the signal at every layer; these keep its size."""
    torch.manual_seed(0)
    for module in network.modules():
        if isinstance(module, nn.Conv1d | nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.kaiming_normal_(module.weight)
        elif isinstance(module, nn.BatchNorm2d):
            nn.init.uniform_(module.weight, 0.8, 1.2)
        else:
            continue
        if module.bias is not None:
            nn.init.normal_(module.bias, std=0.1)
    return network


def normed(
    channels: int, width: int, kernel: int, stride: int = 1, groups: int = 1, conv: str = "conv", norm: str = "norm"
) -> Parts:
    """A convolution and its batch normalization, under these names."""
    convolution = nn.Conv2d(channels, width, kernel, stride, kernel // 2, groups=groups, bias=False)
    return {conv: convolution, norm: nn.BatchNorm2d(width)}


def averaged() -> Parts:
    return {"mean": nn.AdaptiveAvgPool2d(1), "flatten": nn.Flatten()}


def through(parts: Iterable[nn.Module], x: Tensor) -> Tensor:
    return reduce(lambda y, part: part(y), parts, x)


class Joined(nn.Sequential):
    """A chain whose result is joined with its input."""

    def __init__(self, join: Callable[[Tensor, Tensor], Tensor], /, **parts: nn.Module) -> None:
        super().__init__(OrderedDict(parts))
        self.join = join

    def forward(self, input: Tensor) -> Tensor:
        return self.join(input, through(self, input))


def side_by_side(*parts: Tensor) -> Tensor:
    return torch.cat(parts, 1)


def vgg16() -> nn.Module:
    features, channels = nn.Sequential(), 3
    for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            features.append(nn.Conv2d(channels, width, 3, padding=1)).append(nn.ReLU())
            channels = width
        features.append(nn.MaxPool2d(2))
    hidden = chain(fc1=nn.Conv2d(512, 4096, 7), relu1=nn.ReLU(), fc2=nn.Conv2d(4096, 4096, 1), relu2=nn.ReLU())
    head = chain(flatten=nn.Flatten(), fc=nn.Linear(4096, 1000))
    return pretrained(chain(features=features, pre_logits=hidden, head=head), "timm/vgg16.tv_in1k")


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, convs: list[tuple[int, int, int]]) -> None:
        """Each convolution has a width, a kernel and a stride."""
        super().__init__()
        before, self.parts = channels, list[nn.Module]()
        for number, (width, kernel, stride) in enumerate(convs, 1):
            parts = normed(before, width, kernel, stride, conv=f"conv{number}", norm=f"bn{number}")
            for name, part in parts.items():
                self.add_module(name, part)
            before, self.parts = width, [*self.parts, *parts.values(), nn.ReLU()]
        stride = max(stride for _, _, stride in convs)
        self.downsample = nn.Sequential(*normed(channels, width, 1, stride).values() if channels != width else ())

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.downsample(x) + through(self.parts[:-1], x))


def resnet(depths: tuple[int, ...], bottleneck: bool, repository: str) -> nn.Module:
    stages, channels = {f"layer{number + 1}": nn.Sequential() for number in range(4)}, 64
    for stage, depth, width in zip(stages.values(), depths, (64, 128, 256, 512), strict=True):
        for stride in [1 if width == 64 else 2] + [1] * (depth - 1):
            middle = width, 3, stride
            convs = [(width, 1, 1), middle, (4 * width, 1, 1)] if bottleneck else [middle, (width, 3, 1)]
            stage.append(ResidualBlock(channels, convs))
            channels = convs[-1][0]
    stem = normed(3, 64, 7, 2, conv="conv1", norm="bn1") | {"relu": nn.ReLU(), "pool": nn.MaxPool2d(3, 2, 1)}
    return pretrained(chain(**stem, **stages, **averaged(), fc=nn.Linear(channels, 1000)), repository)


def resnet18() -> nn.Module:
    return resnet((2, 2, 2, 2), False, "timm/resnet18.a1_in1k")


def inverted_block(
    channels: int, inner: int, width: int, kernel: int, stride: int, act: nn.Module, se: nn.Module | None = None
) -> nn.Module:
    """The block of MobileNet and EfficientNet, with timm's names."""
    parts: Parts = {}
    if inner != channels:
        parts = normed(channels, inner, 1, conv="conv_pw", norm="bn1") | {"expanded": act}
    last, norms = ("conv_pwl", ("bn2", "bn3")) if parts else ("conv_pw", ("bn1", "bn2"))
    parts |= normed(inner, inner, kernel, stride, inner, conv="conv_dw", norm=norms[0])
    parts |= {"act": act, "se": se or nn.Identity()} | normed(inner, width, 1, conv=last, norm=norms[1])
    return Joined(torch.add, **parts) if (channels, stride) == (width, 1) else chain(**parts)


def squeeze_excite(channels: int, inner: int, act: nn.Module, gate: nn.Module) -> nn.Module:
    down, up = nn.Conv2d(channels, inner, 1), nn.Conv2d(inner, channels, 1)
    return Joined(torch.mul, mean=nn.AdaptiveAvgPool2d(1), conv_reduce=down, act=act, conv_expand=up, gate=gate)


def inverted_network(stages: list[tuple[int, int, int, int]], act: nn.Module, excite: bool) -> nn.Module:
    """Each stage has a width, a depth, a kernel and a stride."""
    blocks, channels = nn.Sequential(), 32
    for width, depth, kernel, first_stride in stages:
        stage = nn.Sequential()
        for stride in [first_stride] + [1] * (depth - 1):
            inner = channels * (6 if blocks else 1)
            se = squeeze_excite(inner, channels // 4, act, nn.Sigmoid()) if excite else None
            stage.append(inverted_block(channels, inner, width, kernel, stride, act, se))
            channels = width
        blocks.append(stage)
    stem, head = normed(3, 32, 3, 2, conv="conv_stem", norm="bn1"), normed(320, 1280, 1, conv="conv_head", norm="bn2")
    return chain(**stem, act1=act, blocks=blocks, **head, act2=act, **averaged(), classifier=nn.Linear(1280, 1000))


def mobilenetv2() -> nn.Module:
    widths, depths, strides = (16, 24, 32, 64, 96, 160, 320), (1, 2, 3, 4, 3, 3, 1), (1, 2, 2, 2, 1, 2, 1)
    stages = list(zip(widths, depths, [3] * 7, strides, strict=True))
    return pretrained(inverted_network(stages, nn.ReLU6(), excite=False), "timm/mobilenetv2_100.ra_in1k")


def efficientnet_b0() -> nn.Module:
    stages = [(16, 1, 3, 1), (24, 2, 3, 2), (40, 2, 5, 2), (80, 3, 3, 2), (112, 3, 5, 1), (192, 4, 5, 2)]
    return seeded(inverted_network([*stages, (320, 1, 3, 1)], nn.SiLU(), excite=True))


def mobilenetv3() -> nn.Module:
    relu, swish, blocks, channels = nn.ReLU(), nn.Hardswish(), nn.Sequential(), 16
    for width, kernel, first_stride, act, sizes in (  # the sizes inside each block, and inside its squeeze-excite
        (16, 3, 2, relu, [(16, 8)]),
        (24, 3, 2, relu, [(72, 0), (88, 0)]),
        (40, 5, 2, swish, [(96, 24), (240, 64), (240, 64)]),
        (48, 5, 1, swish, [(120, 32), (144, 40)]),
        (96, 5, 2, swish, [(288, 72), (576, 144), (576, 144)]),
    ):
        stage = nn.Sequential()
        for inner, squeezed in sizes:
            se = squeeze_excite(inner, squeezed, relu, nn.Hardsigmoid()) if squeezed else None
            stage.append(inverted_block(channels, inner, width, kernel, 1 if stage else first_stride, act, se))
            channels = width
        blocks.append(stage)
    blocks.append(nn.Sequential(chain(**normed(96, 576, 1, norm="bn1"), act=swish)))
    network = chain(
        **normed(3, 16, 3, 2, conv="conv_stem", norm="bn1"),
        act1=swish,
        blocks=blocks,
        mean=nn.AdaptiveAvgPool2d(1),
        conv_head=nn.Conv2d(576, 1024, 1),
        act2=swish,
        flatten=nn.Flatten(),
        classifier=nn.Linear(1024, 1000),
    )
    return pretrained(network, "timm/mobilenetv3_small_100.lamb_in1k")


class Fire(nn.Module):
    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(channels, inner, 1)
        self.expand1, self.expand3 = nn.Conv2d(inner, 4 * inner, 1), nn.Conv2d(inner, 4 * inner, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.squeeze(x).relu()
        return side_by_side(self.expand1(x).relu(), self.expand3(x).relu())


def squeezenet() -> nn.Module:
    """Version 1.1."""
    pool = nn.MaxPool2d(3, 2, ceil_mode=True)
    features = nn.Sequential(
        *(nn.Conv2d(3, 64, 3, 2), nn.ReLU(), pool, Fire(64, 16), Fire(128, 16), pool, Fire(128, 32), Fire(256, 32)),
        *(pool, Fire(256, 48), Fire(384, 48), Fire(384, 64), Fire(512, 64)),
    )
    return seeded(chain(features=features, classifier=nn.Conv2d(512, 1000, 1), relu=nn.ReLU(), **averaged()))


def densenet121() -> nn.Module:
    def conv(channels: int, width: int, kernel: int) -> nn.Module:
        last = nn.Conv2d(channels, width, kernel, padding=kernel // 2, bias=False)
        return chain(norm=nn.BatchNorm2d(channels), relu=nn.ReLU(), conv=last)

    features, channels = nn.Sequential(*normed(3, 64, 7, 2).values(), nn.ReLU(), nn.MaxPool2d(3, 2, 1)), 64
    for depth in (6, 12, 24, 16):
        if channels > 64:
            features.append(conv(channels, channels // 2, 1)).append(nn.AvgPool2d(2))
            channels //= 2
        for _ in range(depth):
            features.append(Joined(side_by_side, narrow=conv(channels, 128, 1), grow=conv(128, 32, 3)))
            channels += 32
    head = chain(norm=nn.BatchNorm2d(1024), relu=nn.ReLU(), **averaged(), fc=nn.Linear(1024, 1000))
    return seeded(chain(features=features, head=head))


class TinyYolo(nn.Module):
    """YOLOv3-tiny, up to its two maps of raw predictions."""

    def __init__(self) -> None:
        super().__init__()

        def conv(channels: int, width: int, kernel: int = 3) -> nn.Module:
            return chain(**normed(channels, width, kernel), act=nn.LeakyReLU(0.1))

        self.early = nn.Sequential(conv(3, 16))
        for width in (32, 64, 128, 256):
            self.early.append(nn.MaxPool2d(2)).append(conv(width // 2, width))
        same_size = nn.ZeroPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, 1)
        self.late = nn.Sequential(nn.MaxPool2d(2), conv(256, 512), *same_size, conv(512, 1024), conv(1024, 256, 1))
        self.coarse = nn.Sequential(conv(256, 512), nn.Conv2d(512, 255, 1))
        self.up = nn.Sequential(conv(256, 128, 1), nn.Upsample(scale_factor=2))
        self.fine = nn.Sequential(conv(384, 256), nn.Conv2d(256, 255, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        early = self.early(x)
        late = self.late(early)
        return self.coarse(late), self.fine(side_by_side(self.up(late), early))


def unet() -> nn.Module:
    def twice(channels: int, width: int) -> nn.Module:
        first, second = normed(channels, width, 3).values(), normed(width, width, 3).values()
        return nn.Sequential(*first, nn.ReLU(), *second, nn.ReLU())

    def level(channels: int, width: int) -> nn.Module:
        if width == 256:
            return twice(channels, width)
        up = nn.ConvTranspose2d(2 * width, width, 2, 2)
        deeper = Joined(side_by_side, pool=nn.MaxPool2d(2), level=level(width, 2 * width), up=up)
        return chain(down=twice(channels, width), deeper=deeper, merge=twice(2 * width, width))

    return seeded(chain(level=level(3, 16), classes=nn.Conv2d(16, 2, 1)))


class CausalConv(nn.Conv1d):
    """Pads both ends, and cuts off the outputs that would see the future."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__(channels, channels, 3, padding=2 * dilation, dilation=dilation)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input)[..., : input.shape[-1]].relu()


class Tcn(nn.Module):
    """A temporal convolutional network that classifies a sequence by its last step."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.blocks, self.fc = nn.Conv1d(16, 64, 1), nn.Sequential(), nn.Linear(64, 10)
        for dilation in (1, 2, 4, 8):
            block = Joined(torch.add, conv1=CausalConv(64, dilation), conv2=CausalConv(64, dilation))
            self.blocks.append(block).append(nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        return torch.log_softmax(self.fc(self.blocks(self.stem(x))[..., -1]), 1)


def transformer() -> nn.Module:
    torch.manual_seed(0)  # `seeded` leaves the weights of the queries, keys and values as they are
    layer = nn.TransformerEncoderLayer(128, 4, 512, activation="gelu", batch_first=True)
    encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    return seeded(encoder)


def vit() -> nn.Module:
    """It wants `--mean 0.5 --std 0.5`."""
    from transformers import ViTForImageClassification  # slow to import

    network: nn.Module = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return network


def alexnet() -> nn.Module:
    """The network of 2012, with its two groups and its LRN."""
    relu, lrn, pool = nn.ReLU(), nn.LocalResponseNorm(5, alpha=5e-4, beta=0.75, k=2), nn.MaxPool2d(3, 2)
    features = nn.Sequential(
        *(nn.Conv2d(3, 96, 11, 4), relu, lrn, pool),
        *(nn.Conv2d(96, 256, 5, padding=2, groups=2), relu, lrn, pool),
        *(nn.Conv2d(256, 384, 3, padding=1), relu),
        *(nn.Conv2d(384, 384, 3, padding=1, groups=2), relu),
        *(nn.Conv2d(384, 256, 3, padding=1, groups=2), relu, pool),
    )
    classifier = nn.Sequential(nn.Linear(9216, 4096), relu, nn.Linear(4096, 4096), relu, nn.Linear(4096, 1000))
    return seeded(chain(features=features, flatten=nn.Flatten(), classifier=classifier))


class GatedBlock(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.value = nn.Conv1d(channels, channels, 3, padding=dilation, dilation=dilation)
        self.gate = nn.Conv1d(channels, channels, 3, padding=dilation, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.value(x) * self.gate(x).sigmoid())


def dgcnn() -> nn.Module:
    return seeded(chain(blocks=nn.Sequential(*(GatedBlock(128, dilation) for dilation in (1, 2, 4) * 2))))


PHOTOGRAPH = (3, 224, 224)
NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "vgg16": (vgg16, PHOTOGRAPH),
    "resnet18": (resnet18, PHOTOGRAPH),
    "resnet18_720p": (resnet18, (3, 720, 1280)),
    "resnet50": (lambda: resnet((3, 4, 6, 3), True, "timm/resnet50.a1_in1k"), PHOTOGRAPH),
    "mobilenetv2": (mobilenetv2, PHOTOGRAPH),
    "mobilenetv3": (mobilenetv3, PHOTOGRAPH),
    "vit": (vit, PHOTOGRAPH),
    "alexnet": (alexnet, (3, 227, 227)),
    "squeezenet": (squeezenet, PHOTOGRAPH),
    "densenet121": (densenet121, PHOTOGRAPH),
    "efficientnet_b0": (efficientnet_b0, PHOTOGRAPH),
    "yolo_tiny": (lambda: seeded(TinyYolo()), (3, 416, 416)),
    "unet": (unet, (3, 128, 128)),
    "tcn": (lambda: seeded(Tcn()), (16, 128)),
    "dgcnn": (dgcnn, (128, 128)),
    "transformer": (transformer, (32, 128)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NETWORKS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NETWORKS):
        parser.error(f"no network is called {min(unknown)}; choose from {', '.join(NETWORKS)}")

    photographs = arguments.out / "photographs"
    photographs.mkdir(parents=True, exist_ok=True)
    for name in PHOTOGRAPHS:
        with files("skimage").joinpath("data", name).open("rb") as file:
            Image.open(file).save((photographs / name).with_suffix(".png"))
    for name in arguments.names or NETWORKS:
        build, shape = NETWORKS[name]
        path = arguments.out / f"{name}.onnx"
        torch.onnx.export(build().eval(), (torch.zeros(1, *shape),), path, verbose=False)
        print(path)


if __name__ == "__main__":
    main()
