"""Fresh exports from both of PyTorch's exporters. SPOTTER_EXPORTS may name a folder that keeps them."""

import os
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_as_onnx_runtime
from programs import run_with_pytorch

pytestmark = pytest.mark.slow

CLASSIFIERS = [
    "resnet",
    "mobilenet_v2",
    "mobilenet_v3",
    "efficientnet",
    "squeezenet",
    "shufflenet",
    "convnext",
]
OTHERS = ["vit", "torchvision_vit", "swin", "ssd", "yolo5", "yolo11", "dense", "bireal"]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = Path(os.environ.get("SPOTTER_EXPORTS") or tmp_path_factory.mktemp("exports"))
    run_with_pytorch("tests/engine/exports/export.py", folder)
    return folder


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", CLASSIFIERS + OTHERS)
def test_export_matches_onnx_runtime(exports, name, exporter):
    assert_as_onnx_runtime(exports / f"{name}-{exporter}.onnx", np.load(exports / f"{name}.npy"))
