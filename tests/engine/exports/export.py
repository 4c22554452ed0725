"""Usage: export.py FOLDER. Writes each network with both of PyTorch's exporters, unless it is there."""

import sys
from pathlib import Path

import numpy as np
import torch
from networks import NETWORKS

# Of the older exporter and of the newer. The others use opset 17 and the newer one's default.
OPSETS = {
    "resnet": (7, 18),
    "mobilenet_v2": (9, 21),
    "squeezenet": (10, 22),
    "mobilenet_v3": (11, 20),
    "convnext": (13, 20),
    "yolo5": (12, 18),
    "vit": (14, 23),
}
DYNAMIC = {"shufflenet", "yolo11", "convnext"}


def lively(network, batch):
    """No parameter is left at zero or one, and batch norm keeps the signal alive to the last layer."""
    for parameter in network.parameters():
        if parameter.std() < 0.05 or parameter.dim() == 1:
            parameter += 0.1 * torch.randn_like(parameter)
    torch.optim.swa_utils.update_bn([batch], network)
    return network.eval()


def export(name, folder):
    torch.manual_seed(0)
    batch = torch.randn(8, 3, 96, 96)
    network = lively(NETWORKS[name]().requires_grad_(False), batch)
    np.save(folder / f"{name}.npy", batch[:1])
    older, newer = OPSETS.get(name, (17, None))
    axes = {"x": {0: "batch", 2: "height", 3: "width"}} if name in DYNAMIC else None
    shapes = [dict.fromkeys([0, 2, 3], torch.export.Dim.AUTO)] if name in DYNAMIC else None
    example = (batch[: 2 if name in DYNAMIC else 1],)
    torch.onnx.export(
        network,
        example,
        folder / f"{name}-torchscript.onnx",
        dynamo=False,
        opset_version=older,
        input_names=["x"],
        dynamic_axes=axes,
    )
    torch.onnx.export(
        network,
        example,
        folder / f"{name}-dynamo.onnx",
        opset_version=newer,
        dynamic_shapes=shapes,
        verbose=False,
    )


if __name__ == "__main__":
    torch.backends.mha.set_fastpath_enabled(False)  # the older exporter lacks its fused operator
    for name in NETWORKS:
        if not Path(sys.argv[1], f"{name}-dynamo.onnx").exists():
            export(name, Path(sys.argv[1]))
