"""Quantizes with Spotter and with NNCF on the same images, and prints what each loses and takes."""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from peers.catalog import NETWORKS, Network
from peers.detections import detect, score_error
from peers.prepare import prepare
from peers.programs import spotter

DETECTORS = ["yolox-nano", "yolov8n", "yolo-fastest", "nanodet-m"]
CLASSIFIERS = ["resnet18", "resnet50", "squeezenet"]
TARGET_ERROR_RATIO = 0.75
TARGET_DROP = {"map": 0.005, "top1": 0.01}


def compare(network: Network, data: Path, scratch: Path) -> tuple[list[str], list[str]]:
    """Gives the table's row, and the targets that were missed."""
    reference, theirs, ours = (
        network.folder / "card.json",
        network.folder / "nncf.json",
        scratch / "int8.json",
    )
    is_detector = network.name in DETECTORS
    calibration = (data / network.images).parent if is_detector else data / network.images
    start = time.perf_counter()
    spotter("quantize", reference, "--calib", calibration, "--out", ours)
    seconds = time.perf_counter() - start
    their_seconds = json.loads((network.folder / "prepared.json").read_text())["nncf_seconds"]

    metric, validation = ("map", data / "sets/coco-val") if is_detector else ("top1", data / "sets/imagenet")
    scores = [spotter("eval", card, validation, "--against", reference) for card in (ours, theirs)]
    errors = {"Spotter": [score["score_error"] for score in scores]}
    if is_detector:
        wanted, *found = (detect(card, validation / "images") for card in (reference, ours, theirs))
        errors["ONNX Runtime"] = [score_error(wanted, each) for each in found]
    fps = [spotter("bench", card)["fps"] for card in (ours, theirs)]

    baseline = scores[0]["against"][metric]
    met = {
        metric: baseline - scores[0][metric] <= TARGET_DROP[metric] + 1e-9,
        "time": seconds <= their_seconds["onnx"],
    }
    if is_detector:
        met |= {
            f"score error by {by}": own <= TARGET_ERROR_RATIO * other for by, (own, other) in errors.items()
        }
        met["speed"] = fps[0] >= fps[1]
    row = [
        network.name,
        *(" / ".join(f"{error:.4f}" for error in errors.get(by, [])) for by in ("Spotter", "ONNX Runtime")),
        " / ".join(f"{100 * value:.1f}" for value in (baseline, scores[0][metric], scores[1][metric])),
        f"{fps[0]:.0f} / {fps[1]:.0f}",
        f"{seconds:.1f} / {their_seconds['onnx']:.1f} ({their_seconds['openvino']:.1f})",
    ]
    return row, [f"{network.name}: {target}" for target, holds in met.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser("bench/quantizers", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=os.environ.get("SPOTTER_DATA") or None, help="default: $SPOTTER_DATA")
    add("--models", nargs="+", choices=DETECTORS + CLASSIFIERS, default=DETECTORS + CLASSIFIERS)
    add("--keep-nncf", action="store_true", help="use NNCF's models and times from an earlier run")
    add("--check", action="store_true", help="exit with status 1 if a target is missed")
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("name the data folder with --data or SPOTTER_DATA")

    print("Each cell gives Spotter's quantization, then NNCF's; accuracy starts with FP32.")
    print("NNCF's seconds are for an ONNX file, and in brackets for OpenVINO's own format.\n")
    print("| Network | Score error in Spotter | in ONNX Runtime | mAP or top-1 | Frames/s | Seconds |")
    print("|---" * 6 + "|", flush=True)
    missed = []
    for network in (network for network in NETWORKS if network.name in arguments.models):
        if not arguments.keep_nncf:
            (network.folder / "prepared.json").unlink(missing_ok=True)
        prepare(network, arguments.data, arguments.data / network.images)
        with tempfile.TemporaryDirectory() as scratch:
            row, misses = compare(network, arguments.data, Path(scratch))
        print("| " + " | ".join(row) + " |", flush=True)
        missed += misses
    print("\nMissed: " + "; ".join(missed) if missed else "\nEvery target is met.")
    return int(arguments.check and bool(missed))


if __name__ == "__main__":
    sys.exit(main())
