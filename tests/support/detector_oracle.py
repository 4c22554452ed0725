"""YOLOX and YOLOv8 by ONNX Runtime, NumPy and OpenCV, and the agreement of two lists of detections."""

import json

import cv2
import numpy as np
import onnxruntime

PARTNER_SCORE = 0.25
COUNTED_SCORE = 0.4


class Detector:
    def __init__(self, card_file):
        card = json.loads(card_file.read_text())
        self.input, self.output = card["input"], card["output"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Without VNNI, its 8-bit sums would saturate.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self.session = onnxruntime.InferenceSession(card_file.parent / card["onnx"], options)
        self.side = self.session.get_inputs()[0].shape[2]

    def detect(self, pixels, width, height):
        """From the model's 8-bit input to labels in a frame of the given size."""
        tensor = pixels.transpose(2, 0, 1)[None].astype(np.float32) * np.float32(self.input["range"] / 255)
        raw = self.session.run(None, {self.session.get_inputs()[0].name: tensor})[0][0]
        centres, sizes, scores = self.yolox(raw) if self.output["decoder"] == "yolox" else self.yolov8(raw)
        boxes, classes, best = np.hstack([centres - sizes / 2, sizes]), scores.argmax(1), scores.max(1)
        kept = cv2.dnn.NMSBoxesBatched(boxes, best, classes, PARTNER_SCORE, self.output["nms_iou"])
        return [
            {"class": int(classes[i]), "confidence": best[i], "box": self.in_frame(boxes[i], width, height)}
            for i in kept
        ]

    def yolox(self, raw):
        cells = [(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(self.side // s, self.side // s)]
        corners, strides = np.hsplit(np.array(cells), [2])
        return (raw[:, :2] + corners) * strides, np.exp(raw[:, 2:4]) * strides, raw[:, 4:5] * raw[:, 5:]

    def yolov8(self, raw):
        return np.hsplit(raw.T, [2, 4])

    def in_frame(self, box, width, height):
        frame = np.array([width, height])
        scale = self.side / frame.max()
        bars = (self.side - frame * scale) // 2 if self.input["resize"] == "letterbox" else 0
        low, high = (np.clip((corner - bars) / scale, 0, frame) for corner in (box[:2], box[:2] + box[2:]))
        return [*low, *(high - low)]


def overlap(a, b):
    common = np.prod([max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1)])
    return common / (a[2] * a[3] + b[2] * b[3] - common)


def partnered(ours, theirs):
    """For each confident detection of either side, whether the other side has it too."""
    return [
        any(label["class"] == o["class"] and overlap(label["box"], o["box"]) >= 0.5 for o in others)
        for side, others in ((ours, theirs), (theirs, ours))
        for label in side
        if label["confidence"] >= COUNTED_SCORE
    ]
