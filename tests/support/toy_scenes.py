"""Tiny models and video for tests of evaluation, the audit and capture."""

import json

import cv2
import numpy as np
from oracle import parse_model, saved
from toys import COLOURS, colour_card


def card_with(card, path, **changes):
    """Writes a copy of a card. A dictionary among the changes is merged into the card's own."""
    document = json.loads(card.read_text())
    for key in ("onnx", "labels"):
        if isinstance(document[key], str):
            document[key] = str(card.parent / document[key])
    for key, value in changes.items():
        document[key] = {**document[key], **value} if isinstance(value, dict) else value
    path.write_text(json.dumps(document, default=str))
    return path


def toy_card(folder, name, graph, labels, decoder, **weights):
    saved(parse_model(graph, **weights), folder, f"{name}.onnx")
    card = {
        "onnx": f"{name}.onnx",
        "labels": labels,
        "input": {"channels": "RGB", "range": 1, "resize": "stretch"},
        "output": {"decoder": decoder},
    }
    (folder / f"{name}.json").write_text(json.dumps(card))
    return folder / f"{name}.json"


def boxes_card(folder, name, labels, rows):
    """A detector of 32x32 pixels that finds the same in every frame. `rows` are [4 + classes, boxes]."""
    rows = np.array([rows], np.float32)
    graph = f"""g (float[1,3,32,32] x) => (float[1,{rows.shape[1]},{rows.shape[2]}] y) {{
        mean = ReduceMean<keepdims=0>(x)
        nothing = Mul(mean, tiny)
        y = Add(rows, nothing)
    }}"""
    return toy_card(folder, name, graph, labels, "yolov8", rows=rows, tiny=np.array(1e-20, np.float32))


def audited_card(folder, name="served", *, blind_to_red=False):
    """A colour classifier with a reference, from which it differs a little or a lot."""
    graph = """g (float[1,3,16,16] x) => (float[1,3] y) {
        c = Conv(x, w)
        mean = GlobalAveragePool(c)
        y = Flatten(mean)
    }"""
    weights = np.diag([0 if blind_to_red else 7.9, 7.9, 7.9]).astype(np.float32).reshape(3, 3, 1, 1)
    card = toy_card(folder, name, graph, COLOURS, "logits", w=weights)
    if not (folder / "reference.json").exists():
        colour_card(folder, "reference")
    return card_with(card, card, reference="reference.json")


def scene_clip(folder, levels, name="scene", fps=10):
    """Writes a video of red blocks that change in every frame, each frame as bright as its level says."""
    path = folder / f"{name}.avi"
    writer = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), fps, (64, 48))
    random = np.random.default_rng(0)
    for level in levels:
        blocks = random.uniform((0, 0, 150), (90, 90, 255), (6, 8, 3)) * level
        writer.write(blocks.astype(np.uint8).repeat(8, 0).repeat(8, 1))
    writer.release()
    return path
