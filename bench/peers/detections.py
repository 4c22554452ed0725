"""Detections by ONNX Runtime and their score error, with nothing of Spotter's involved."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from peers.pictures import Array, read_pixels, to_tensor

LOWEST_SCORE = 0.05
Decoded = tuple[Array, Array]  # boxes as centre and size, and a score for each class


def cells(rows: int, columns: int) -> Array:
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2)


def yolox(outputs: list[Array], side: int, _: Any) -> Decoded:
    rows = outputs[0][0]
    grid = np.concatenate([cells(side // s, side // s) for s in (8, 16, 32)])
    stride = np.concatenate([np.full(((side // s) ** 2, 1), s) for s in (8, 16, 32)])
    return np.hstack([rows[:, :2] + grid, np.exp(rows[:, 2:4])]) * stride, rows[:, 4:5] * rows[:, 5:]


def yolov8(outputs: list[Array], *_: Any) -> Decoded:
    return outputs[0][0, :4].T, outputs[0][0, 4:].T


def yolov4(outputs: list[Array], side: int, spec: Any) -> Decoded:
    boxes, scores = [], []
    for output, anchors in zip(outputs, spec["anchors"], strict=True):
        count = output.shape[-1]
        for raw, anchor in zip(output.reshape(len(anchors), -1, count * count), anchors, strict=True):
            squashed = 1 / (1 + np.exp(-raw.T))
            centres = (squashed[:, :2] + cells(count, count)) * side / count
            boxes.append(np.hstack([centres, np.exp(raw.T[:, 2:4]) * anchor]))
            scores.append(squashed[:, 4:5] * squashed[:, 5:])
    return np.concatenate(boxes), np.concatenate(scores)


def nanodet(outputs: list[Array], side: int, _: Any) -> Decoded:
    boxes = []
    for logits in (output[0] for output in outputs if output.shape[-1] == 32):
        count = round(len(logits) ** 0.5)
        stride = side / count
        bins = np.exp(logits.reshape(-1, 4, 8))
        reach = bins @ np.arange(8) / bins.sum(-1) * stride
        points = cells(count, count) * stride + (stride - 1) / 2
        boxes.append(np.hstack([points + (reach[:, 2:] - reach[:, :2]) / 2, reach[:, 2:] + reach[:, :2]]))
    return np.concatenate(boxes), np.concatenate([output[0] for output in outputs if output.shape[-1] != 32])


DECODERS = {decoder.__name__: decoder for decoder in (yolox, yolov8, yolov4, nanodet)}


def suppress(boxes: Array, scores: Array, iou: float) -> Array:
    """Rows of x, y, width, height, score and class."""
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])
    rows = np.column_stack([corners, scores.max(1), scores.argmax(1)])[scores.max(1) >= LOWEST_SCORE]
    kept = cv2.dnn.NMSBoxesBatched(
        rows[:, :4].tolist(), rows[:, 4].tolist(), rows[:, 5].astype(int).tolist(), 0, iou
    )
    return np.take(rows, np.array(kept, int), axis=0)


def detect(card_file: Path, images: Path) -> list[Array]:
    card = json.loads(card_file.read_text())
    session = onnxruntime.InferenceSession(card_file.parent / card["onnx"])
    picture = session.get_inputs()[0]
    side, spec = picture.shape[-1], card["output"]
    found = []
    for pixels in read_pixels(images, 1000, card["input"], (side, side)):
        outputs = session.run(None, {picture.name: to_tensor(pixels, card["input"])})
        found.append(suppress(*DECODERS[spec["decoder"]](outputs, side, spec), spec["nms_iou"]))
    return found


def score_error(reference: list[Array], candidate: list[Array]) -> float:
    """The mean change of score of the reference's detections from 0.25 up; a lost one counts whole."""
    changes = []
    for wanted, found in zip(reference, candidate, strict=True):
        for row in wanted[wanted[:, 4] >= 0.25]:
            sides = np.minimum(row[:2] + row[2:4], found[:, :2] + found[:, 2:4]) - np.maximum(
                row[:2], found[:, :2]
            )
            shared = sides.clip(0).prod(1)
            iou = shared / (row[2:4].prod() + found[:, 2:4].prod(1) - shared)
            changes.append(abs(row[4] - found[(iou >= 0.5) & (found[:, 5] == row[5]), 4].max(initial=0)))
    return float(np.mean(changes))
