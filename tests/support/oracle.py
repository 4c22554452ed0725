"""ONNX files from text, and their results in Spotter and in ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from programs import spotter


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def parse_model(text, opset=17, **weights):
    """`text` is a graph, and any functions, in ONNX's text format."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(value, name) for name, value in weights.items()
    )
    return model


def saved(model, folder, name="model.onnx", **options):
    onnx.save(model, folder / name, **options)
    return folder / name


def infer(model, x, **options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "in.npy", x)
        spotter("infer", model, folder / "in.npy", "--out", folder / "out", **options)
        return [np.load(file) for file in sorted((folder / "out").iterdir(), key=lambda file: int(file.stem))]


def refusal(model):
    return spotter("inspect", model, status=1).stderr


def reference(model, x):
    """Without ONNX Runtime's rewrites, so that each operator does just what its definition says."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = ort.InferenceSession(model, options)
    return session.run(None, {session.get_inputs()[0].name: x})


def assert_close(actual, expected, tolerance=1e-3):
    """Each output, relative to its range."""
    for got, wanted in zip(actual, expected, strict=True):
        assert got.shape == wanted.shape
        wanted = wanted.astype(np.float64)
        assert np.abs(got - wanted).max() <= tolerance * np.ptp(wanted)


def assert_as_onnx_runtime(model, x, tolerance=1e-3):
    assert_close(infer(model, x), reference(model, x), tolerance)
