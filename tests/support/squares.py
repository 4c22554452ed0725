"""A detector of coloured squares and clips for it, so that every box and path is known."""

import json
import subprocess

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from toys import COLOURS


def square_card(folder, name="squares", *, side=8, size=64, decoder="yolov8", **keys):
    """Finds at most one square of each colour, by its centre of mass, and calls it `side` input pixels wide.

    The confidence is the colour's strength, if the square has that size. Returns the card's path.
    """
    classes = len(keys.get("labels", COLOURS))
    centres = np.arange(size) + 0.5
    constants = {
        "purity": (2 * np.eye(3) - 1)[..., None, None],
        "noise": np.full(3, -0.1),
        "ones": np.ones((size * size, 1)),
        "places": np.stack([np.tile(centres, size), np.repeat(centres, size)], 1),
        "tiny": 1e-6,
        "sides": np.full((1, 3, 2), side),
        "per_area": np.eye(3, classes) / (0.9 * side * side),
    }
    nodes = [
        helper.make_node("Conv", ["image", "purity", "noise"], ["colour"]),
        helper.make_node("Relu", ["colour"], ["mask"]),
        helper.make_node("Reshape", ["mask", "flat"], ["rows"]),
        helper.make_node("MatMul", ["rows", "ones"], ["mass"]),
        helper.make_node("MatMul", ["rows", "places"], ["moments"]),
        helper.make_node("Add", ["mass", "tiny"], ["divisor"]),
        helper.make_node("Div", ["moments", "divisor"], ["centre"]),
        helper.make_node("Mul", ["mass", "per_area"], ["scores"]),
        helper.make_node("Concat", ["centre", "sides", "scores"], ["boxes"], axis=2),
    ]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, size, size])],
        [helper.make_tensor_value_info("boxes", TensorProto.FLOAT, [1, 3, 4 + classes])],
        [numpy_helper.from_array(np.float32(value), key) for key, value in constants.items()]
        + [numpy_helper.from_array(np.int64([1, 3, -1]), "flat")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / f"{name}.onnx")
    card = {
        "onnx": f"{name}.onnx",
        "labels": COLOURS,
        "input": {"channels": "RGB", "range": 1, "resize": "letterbox"},
        "output": {"decoder": decoder},
        **keys,
    }
    path = folder / f"{name}.json"
    path.write_text(json.dumps(card, default=str))
    return path


def square_picture(squares, size=(128, 128), side=16):
    """A BGR picture. `squares` maps a colour to its centre, and perhaps its level as a third number."""
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    for colour, (x, y, *level) in squares.items():
        left, top = round(x - side / 2), round(y - side / 2)
        picture[top : top + side, left : left + side, 2 - COLOURS.index(colour)] = level[0] if level else 255
    return picture


def square_clip(folder, frames, name="squares", **options):
    """Writes ten frames a second without loss. Each of `frames` is the `squares` of one picture."""
    pictures = [square_picture(squares, **options) for squares in frames]
    path = folder / f"{name}.avi"
    size = pictures[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 10, size)
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return path


def record(description, path):
    """Runs a GStreamer pipeline into a file."""
    subprocess.run(
        ["gst-launch-1.0", "-q", *description.split(), "!", "filesink", f"location={path}"], check=True
    )
    return path
