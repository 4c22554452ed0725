"""A model and video so small that a test of the service costs next to nothing."""

import json

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

COLOURS = ["red", "green", "blue"]


def colour_card(folder, name="colours", *, size=16, gain=8.0, ballast=0):
    """Writes a classifier that names a picture's strongest colour, and returns its card's path.

    Another `gain` makes another version. `ballast` adds 3x3 layers that change nothing and take time.
    """
    width = 64 if ballast else 3
    copy = np.full((width, width, 3, 3), 1e-12, np.float32)  # the engine would skip zeros
    copy[:, :, 1, 1] = np.eye(width)
    weights = [np.eye(width, 3)[..., None, None], *[copy] * ballast, gain * np.eye(3, width)[..., None, None]]
    nodes = []
    for i, kernel in enumerate(weights):
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"c{i}"], pads=[kernel.shape[2] // 2] * 4))
        nodes.append(helper.make_node("Relu", [f"c{i}"], [f"x{i + 1}"]))
    nodes.append(helper.make_node("GlobalAveragePool", [f"x{len(weights)}"], ["mean"]))
    nodes.append(helper.make_node("Flatten", ["mean"], ["logits"]))
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 3, size, size])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 3])],
        [numpy_helper.from_array(w.astype(np.float32), f"w{i}") for i, w in enumerate(weights)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / f"{name}.onnx")
    card = {
        "onnx": f"{name}.onnx",
        "labels": COLOURS,
        "input": {"channels": "RGB", "range": 1},
        "output": {"decoder": "logits"},
    }
    path = folder / f"{name}.json"
    path.write_text(json.dumps(card))
    return path


def colour_clip(folder, name="clip", *, frames=5, fps=25, size=(64, 48)):
    """Writes a video whose frames are red, green and blue in turn."""
    path = folder / f"{name}.avi"
    writer = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
    for index in range(frames):
        picture = np.zeros((size[1], size[0], 3), np.uint8)
        picture[..., 2 - index % 3] = 255
        writer.write(picture)
    writer.release()
    return path
