"""The networks that are timed, and where their files are kept."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "spotter" / "models"

DETECTOR_IMAGES = "sets/coco-calib/images"
CLASSIFIER_IMAGES = "sets/imagenet/images"
RANDOM_WEIGHTS = " with seeded random weights"


@dataclass(frozen=True)
class Network:
    """Comes from a card or an ONNX file in the data folder, or else from timm."""

    name: str
    target: float | None  # the throughput to reach, as a multiple of OpenVINO's; none if held out
    images: str  # for calibration, in the data folder
    source: str = ""
    card: dict[str, Any] = field(default_factory=dict)  # for a source that has none
    timm: str = ""
    size: tuple[int, int] = (224, 224)  # width and height, where the source leaves them open

    @property
    def folder(self) -> Path:
        return CACHE / self.name

    def prepared_card(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "card.json").read_text()))

    def prepared_size(self) -> tuple[int, int]:
        record = json.loads((self.folder / "prepared.json").read_text())
        return record["width"], record["height"]

    def has_random_weights(self) -> bool:
        return str(self.prepared_card().get("description")).endswith(RANDOM_WEIGHTS)

    def is_detector(self) -> bool:
        return self.images == DETECTOR_IMAGES


NETWORKS = [
    Network("yolox-nano", 2.0, DETECTOR_IMAGES, "models/yolox-nano/card.json"),
    Network("nanodet-m", 2.0, DETECTOR_IMAGES, "models/nanodet-m/card.json"),
    Network("yolov8n", 1.5, DETECTOR_IMAGES, "models/yolov8n/card.json"),
    Network("yolo-fastest", 1.5, DETECTOR_IMAGES, "models/yolo-fastest/card.json"),
    Network("mobilenet-v2", 1.3, CLASSIFIER_IMAGES, timm="mobilenetv2_100.ra_in1k"),
    Network("mobilenet-v3-small", 1.3, CLASSIFIER_IMAGES, timm="mobilenetv3_small_100.lamb_in1k"),
    Network("squeezenet", 1.3, CLASSIFIER_IMAGES, "models/squeezenet/card.json"),
    Network("resnet18", 1.0, CLASSIFIER_IMAGES, timm="resnet18.a1_in1k"),
    Network("resnet50", 1.0, CLASSIFIER_IMAGES, timm="resnet50.a1_in1k"),
    # Held out: do not tune the engine on these. They show whether its gains come from general rules.
    Network("efficientnet-b0", None, CLASSIFIER_IMAGES, timm="efficientnet_b0.ra_in1k", size=(260, 260)),
    Network(
        "ultraface",
        None,
        DETECTOR_IMAGES,
        "models/ultraface/version-RFB-320.onnx",
        card={
            "labels": ["face"],
            "input": {"channels": "RGB", "range": 255, "mean": [127] * 3, "std": [128] * 3},
            "output": {"decoder": "ssd"},
        },
    ),
    Network(
        "yunet",
        None,
        DETECTOR_IMAGES,
        "models/yunet/yunet_n_dynamic.onnx",
        card={
            "labels": ["face"],
            "input": {"channels": "BGR", "range": 255, "resize": "letterbox-corner", "pad": 0},
            "output": {"decoder": "yunet"},
        },
        size=(640, 480),
    ),
]
