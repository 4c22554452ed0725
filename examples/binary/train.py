"""Trains a small binary network on Fashion-MNIST, and writes it with its card and a test set."""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

CLASSES = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]
BATCH = 64


def binarize(x: Tensor) -> Tensor:
    """The sign, with the gradient of x clipped to -1..1."""
    clipped = nn.functional.hardtanh(x)
    return (x.sign() - clipped).detach() + clipped


class BinaryConv(nn.Conv2d):  # type: ignore[misc,unused-ignore]
    def forward(self, x: Tensor) -> Any:
        return nn.functional.conv2d(binarize(x), binarize(self.weight), padding=self.padding)


def make_network() -> nn.Module:
    """The first and the last layer stay in floats, as is usual."""
    return nn.Sequential(
        nn.Conv2d(1, 32, 4, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(32),
        BinaryConv(32, 64, 3, padding=1, bias=False),
        nn.MaxPool2d(2),
        nn.BatchNorm2d(64),
        BinaryConv(64, 64, 3, padding=1, bias=False),
        nn.BatchNorm2d(64),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, len(CLASSES)),
    )


def read_part(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    """8-bit images and their classes, from files in the IDX format."""

    def read(name: str, header: int) -> Tensor:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(content[header:]), dtype=torch.uint8)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28), read("labels-idx1", 8).long()


def train(network: nn.Module, images: Tensor, classes: Tensor, steps: int) -> None:
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for batch in torch.randint(len(images), (steps, BATCH)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(images[batch] / 255), classes[batch]).backward()
        optimizer.step()
        schedule.step()
    network.eval()


def write_model(network: nn.Module, out: Path) -> None:
    example = torch.zeros(1, 1, 28, 28)
    torch.onnx.export(network, (example,), out / "fashion.onnx", external_data=False, verbose=False)
    card = {
        "onnx": "fashion.onnx",
        "labels": CLASSES,
        "input": {"channels": "GRAY", "range": 1},
        "output": {"decoder": "logits"},
    }
    (out / "card.json").write_text(json.dumps(card, indent=2))


def write_test_set(images: Tensor, classes: list[int], out: Path) -> None:
    """A folder for each class, and a video that shows the first 100 images."""
    pictures = images[:, 0].numpy()
    for index, (picture, label) in enumerate(zip(pictures, classes, strict=True)):
        folder = out / "test" / CLASSES[label]
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{index}.png"), picture)
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    video = cv2.VideoWriter(str(out / "test.avi"), cv2.CAP_OPENCV_MJPEG, codec, 2, (224, 224))
    for picture in pictures[:100]:
        video.write(np.kron(picture[..., None], np.ones((8, 8, 3), np.uint8)))
    video.release()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--steps", type=int, default=1000, help=f"batches of {BATCH} images to train on")
    parser.add_argument("--test-images", type=int, default=2000)
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is missing; install the package dataset-fashion-mnist")

    torch.manual_seed(0)
    network = make_network()
    train(network, *read_part(options.data, "train"), options.steps)
    images, classes = (part[: options.test_images] for part in read_part(options.data, "t10k"))
    with torch.no_grad():
        guesses = torch.cat([network(batch / 255).argmax(1) for batch in images.split(BATCH)])
    top1 = (guesses == classes).double().mean().item()

    options.out.mkdir(parents=True, exist_ok=True)
    write_model(network, options.out)
    write_test_set(images, classes.tolist(), options.out)
    (options.out / "pytorch.json").write_text(json.dumps({"top1": top1, "classes": guesses.tolist()}))
    print(f"top-1 in PyTorch: {top1:.2%}")


if __name__ == "__main__":
    main()
