"""The commands that work without a daemon."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import onnxruntime
from programs import SPOTTER
from small_networks import write_pictures
from toys import colour_card, colour_clip

from scale import inputs
from scale.costs import Case, Row, cost_of, seconds_of

DETECTOR = "models/yolo-fastest/card.json"


def load(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    clip = colour_clip(folder, frames=1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for job, size, blocks, width in (("MB of weights", 19, 4, 256), ("layers", 200, 100, 16)):
        card = inputs.deep_card(folder, blocks * scale, width)
        cost = cost_of(SPOTTER, "run", card, clip)
        peer = seconds_of(lambda: onnxruntime.InferenceSession(folder / "card.onnx", options))
        yield Row(f"Start to the first label; {job}", size * scale, cost, "ONNX Runtime's load", peer)


def accuracy(scale: int, folder: Path, data: Path) -> Iterator[Row]:
    count, card = 40 * scale, data / DETECTOR
    images = inputs.coco_set(data / "sets/coco-val", folder / "set", count)
    decoding = seconds_of(lambda: [cv2.imread(str(file)).shape for file in images.rglob("*.jpg")])  # type: ignore[union-attr]
    clip = colour_clip(folder, frames=count)
    floor = (
        "decoding and one FP32 pass",
        decoding + cost_of(SPOTTER, "run", card, clip, "--reuse", "off").seconds,
    )
    yield Row("`eval`, Yolo-Fastest; images", count, cost_of(SPOTTER, "eval", card, images), *floor)
    report = cost_of(SPOTTER, "eval", card, images, "--report", folder / "report.html")
    yield Row("`eval --report`", count, report, *floor)
    options = "--calib", images, "--frames", count, "--max-drop", 1, "--out", folder / "int8.json"
    yield Row("`quantize`", count, cost_of(SPOTTER, "quantize", card, *options), *floor)
    yield Row("`doctor`", count, cost_of(SPOTTER, "doctor", card, images), *floor)


def depth(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    card, pictures = inputs.deep_card(folder, 50 * scale, 16), write_pictures(folder / "pictures", 20)
    options = "--calib", pictures, "--max-drop", 1, "--out", folder / "int8.json"
    yield Row("`quantize`; layers", 100 * scale, cost_of(SPOTTER, "quantize", card, *options))
    yield Row("`inspect` of the result", 100 * scale, cost_of(SPOTTER, "inspect", folder / "int8.json"))


def video(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    width, height = (1280, 720) if scale == 1 else (3840, 2160)
    clip = inputs.h264_clip(folder, width, height, 60)
    cost = cost_of(SPOTTER, "run", colour_card(folder, size=640), clip, "--reuse", "off")
    decoding = (
        "filesrc",
        f"location={clip}",
        *["!", "qtdemux", "!", "avdec_h264", "max-threads=1", "!", "fakesink"],
    )
    floor = cost_of("gst-launch-1.0", "-q", *decoding).seconds
    yield Row("`run`, 60 frames to a trivial 640x640 model; rows", height, cost, "decoding", floor)


def classes(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    count = 1000 * scale
    card, few = inputs.many_classes_card(folder, count), colour_card(folder)
    clip = colour_clip(folder, frames=2000)
    cost, floor = (cost_of(SPOTTER, "run", each, clip, "--json") for each in (card, few))
    yield Row("`run`, 2,000 frames; classes", count, cost, "three classes", floor.seconds)
    pictures = write_pictures(folder / "set", count)
    plain = cost_of(SPOTTER, "eval", few, pictures, "--against", few).seconds
    (pictures / "labels.csv").write_text("".join(f"{i:04}.png,Kind_{i}\n" for i in range(count)))
    cost = cost_of(SPOTTER, "eval", card, pictures, "--against", card)
    yield Row("`eval --against`; classes and images", count, cost, "three classes", plain)


def crowd(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    count = 500 * scale
    card, clip = inputs.crowd_card(folder, count), colour_clip(folder, frames=100, size=(640, 480))
    floor = "no box", cost_of(SPOTTER, "run", card, clip, "--json", "--threshold", 1).seconds
    for job, keys in (("`run`, 100 frames; boxes", {}), ("The same with tracks", {"track": True})):
        (folder / "options.json").write_text(json.dumps({"max_boxes": count, **keys}))
        cost = cost_of(SPOTTER, "run", card, clip, "--json", "--options", folder / "options.json")
        yield Row(job, count, cost, *floor)


CASES: list[Case] = [load, accuracy, depth, video, classes, crowd]
