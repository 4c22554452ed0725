"""Networks with random weights, as they are and binarized in the form that NNCF exports."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import torchvision
from torch import Tensor, nn

INPUT = {"channels": "RGB", "range": 1, "mean": [0.5] * 3, "std": [0.25] * 3}


class TwoLevels(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    @staticmethod
    def forward(_: Any, x: Tensor, threshold: Tensor, low: Tensor, high: Tensor) -> Tensor:
        return torch.where(x > threshold, high, low)

    @staticmethod
    def symbolic(graph: Any, x: Any, threshold: Any, low: Any, high: Any) -> Any:
        name = "org.openvinotoolkit::FakeQuantize"
        return graph.op(name, x, threshold, threshold, low, high, levels_i=2).setType(x.type())


class BinaryConv(nn.Module):  # type: ignore[misc,unused-ignore]
    """In training mode, each channel's threshold is set near its mean, so that the bits vary."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        self.size = conv.weight.detach().abs().mean((1, 2, 3), keepdim=True)
        self.threshold = torch.zeros(1, conv.in_channels, 1, 1)

    def forward(self, x: Tensor) -> Any:
        if self.training:
            # Two layers with equal thresholds on one tensor, which training never leaves, crash OpenVINO.
            self.threshold = x.mean((0, 2, 3), keepdim=True) * (1 + 0.1 * torch.randn_like(self.threshold))
        bits = TwoLevels.apply(x, self.threshold, torch.zeros(1, 1, 1, 1), torch.ones(1, 1, 1, 1))
        weights = TwoLevels.apply(self.conv.weight, torch.zeros(1, 1, 1, 1), -self.size, self.size)
        return nn.functional.conv2d(bits, weights, self.conv.bias, self.conv.stride, self.conv.padding)


def binarize(network: nn.Module) -> None:
    """Every convolution but the first."""
    for name in [name for name, part in network.named_modules() if isinstance(part, nn.Conv2d)][1:]:
        network.set_submodule(name, BinaryConv(network.get_submodule(name)))


def wide_layers() -> nn.Module:
    """So many 3x3 layers of 256 channels that the two ends hardly count."""
    layers = [nn.Conv2d(3, 256, 1), nn.ReLU()]
    for _ in range(16):
        layers += [nn.Conv2d(256, 256, 3, padding=1, bias=False), nn.BatchNorm2d(256), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 10))


NETWORKS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "3x3-256": (wide_layers, 28),
    "squeezenet1_1": (torchvision.models.squeezenet1_1, 224),
    "resnet18": (torchvision.models.resnet18, 224),
}


def write_pictures(folder: Path, side: int) -> Tensor:
    """Smooth random pictures, as files to calibrate on and as the networks' input."""
    folder.mkdir(parents=True, exist_ok=True)
    coarse = np.random.default_rng(0).integers(0, 256, (8, 14, 14, 3), np.uint8)
    pictures = np.stack([cv2.resize(picture, (side, side)) for picture in coarse])
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{index}.png"), picture[..., ::-1])
    return (torch.from_numpy(pictures).permute(0, 3, 1, 2).contiguous() / 255 - 0.5) / 0.25


def write_networks(name: str, folder: Path) -> None:
    """Writes fp32 and binary, each as .onnx and as a card, and the pictures."""
    make, side = NETWORKS[name]
    batch = write_pictures(folder / "pictures", side)
    for variant in ("fp32", "binary"):
        torch.manual_seed(0)
        network = make().requires_grad_(False)
        if variant == "binary":
            binarize(network)
        for part in network.modules():
            if isinstance(part, nn.BatchNorm2d):
                part.momentum = 1
        network.train()(batch)
        torch.onnx.export(
            network.eval(), (batch[:1],), folder / f"{variant}.onnx", opset_version=13, dynamo=False
        )
        card = {"onnx": f"{variant}.onnx", "input": INPUT, "output": {"decoder": "logits"}}
        (folder / f"{variant}.json").write_text(json.dumps(card))
