"""Writes example networks for `cee cnn` as ONNX files, and photographs to run them on."""

import argparse
from collections import OrderedDict
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

PHOTOGRAPHS = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")


def chain(**parts: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(parts))


def pretrained(network: nn.Module, repository: str) -> nn.Module:
    network.load_state_dict(load_file(hf_hub_download(repository, "model.safetensors")), assign=True)
    return network


def seeded(network: nn.Module) -> nn.Module:
    """PyTorch's default weights shrink the signal at every layer; these keep its size."""
    torch.manual_seed(0)
    for module in network.modules():
        if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Linear) and module.bias is not None:
            nn.init.kaiming_normal_(module.weight)
            nn.init.normal_(module.bias, std=0.1)
    return network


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
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        stride = width // channels
        self.conv1, self.bn1 = nn.Conv2d(channels, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(channels, width, 1, stride, bias=False)).append(nn.BatchNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())))


def resnet18() -> nn.Module:
    stages = {
        f"layer{number}": nn.Sequential(ResidualBlock(channels, width), ResidualBlock(width, width))
        for number, (channels, width) in enumerate(((64, 64), (64, 128), (128, 256), (256, 512)), 1)
    }
    network = chain(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(),
        pool=nn.MaxPool2d(3, 2, 1),
        **stages,
        mean=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(512, 1000),
    )
    return pretrained(network, "timm/resnet18.a1_in1k")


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


NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "vgg16": (vgg16, (3, 224, 224)),
    "resnet18": (resnet18, (3, 224, 224)),
    "alexnet": (alexnet, (3, 227, 227)),
    "dgcnn": (dgcnn, (128, 128)),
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
