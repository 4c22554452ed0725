"""Frames for each CPU-second on fixed cameras: `spotter run` beside the plain sum of the peer pipeline."""

import json
import math
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2

from peers.catalog import Network
from peers.programs import SPOTTER, Failure, children_cpu_seconds, cpu_seconds, output_of
from peers.service import serve

CLIPS = ["pedestrians-1080p.mp4", "people.mp4", "cars.mp4"]
PEER_FRAMES = 300
MANY_STREAMS = 8
CONFIDENT = 0.4
PARTNER_SCORE = 0.25
PARTNER_IOU = 0.5

Labels = list[dict[str, Any]]  # of one frame


@dataclass(frozen=True)
class Clip:
    file: Path
    width: int
    height: int
    frames: int


def open_clip(file: Path) -> Clip:
    capture = cv2.VideoCapture(str(file))
    if not capture.isOpened():
        raise Failure(f"cannot read {file}")
    keys = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_COUNT
    return Clip(file, *(round(capture.get(key)) for key in keys))


def conversions(clip: Clip, network: Network) -> list[list[str]]:
    """Both orders of scaling and converting. The peer does not pay for letterbox bars."""
    width, height = network.prepared_size()
    scale = min(width / clip.width, height / clip.height)
    size = f"width={round(clip.width * scale)},height={round(clip.height * scale)},pixel-aspect-ratio=1/1"
    caps = f"video/x-raw,format={network.prepared_card()['input']['channels']},{size}"
    return [
        ["videoscale", "!", "videoconvert", "!", caps, "!"],
        ["videoconvert", "!", "videoscale", "!", caps, "!"],
    ]


def peer_command(clip: Clip, conversion: list[str], frames: int) -> list[str]:
    decoder = ["filesrc", f"location={clip.file}", "!", "parsebin", "!", "avdec_h264", "max-threads=1", "!"]
    return ["gst-launch-1.0", "-q", *decoder, *conversion, "fakesink", f"num-buffers={frames}"]


def gstreamer_ms(clip: Clip, conversion: list[str], frames: int) -> float:
    """CPU time for each frame, without GStreamer's start."""

    def cost(count: int) -> float:
        before = children_cpu_seconds()
        output_of(*peer_command(clip, conversion, count))
        return children_cpu_seconds() - before

    frames = min(frames, clip.frames, PEER_FRAMES)
    return 1e3 * max(cost(frames) - min(cost(1), cost(1)), 0) / (frames - 1)


@dataclass(frozen=True)
class Playback:
    labels: list[Labels]
    cpu_ms: float  # for each frame, with the program's start
    steady_ms: float | None  # the same from the second pass on


def play(card: Path, clip: Clip, reuse: str, frames: int) -> Playback:
    command = [SPOTTER, "run", card, clip.file, "--reuse", reuse, "--threshold", PARTNER_SCORE]
    command += ["--loop", "--frames", frames, "--json"]
    before, first_pass = children_cpu_seconds(), 0.0
    lines = []
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log) as process:
            assert process.stdout
            for line in process.stdout:
                lines.append(line)
                if len(lines) == clip.frames:
                    first_pass = cpu_seconds(process.pid)
        log.seek(0)
        labels = [message["labels"] for message in map(json.loads, lines) if "labels" in message]
        if process.returncode or len(labels) != frames:
            raise Failure(f"spotter run gave {len(labels)} of {frames} frames: {log.read().strip()}")
    total = children_cpu_seconds() - before
    steady_ms = 1e3 * (total - first_pass) / (frames - clip.frames) if frames > 1.2 * clip.frames else None
    return Playback(labels, 1e3 * total / frames, steady_ms)


def iou(a: list[float], b: list[float]) -> float:
    shared = math.prod(max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return shared / (a[2] * a[3] + b[2] * b[3] - shared) if shared else 0


def agreement(reused: list[Labels], dense: list[Labels]) -> float | None:
    """The share of either side's confident detections with a partner on the other. `dense` is one pass."""
    partnered = [
        any(
            other["class"] == label["class"] and iou(label["box"], other["box"]) >= PARTNER_IOU
            for other in theirs
        )
        for index, labels in enumerate(reused)
        for ours, theirs in [(labels, dense[index % len(dense)]), (dense[index % len(dense)], labels)]
        for label in ours
        if label["confidence"] >= CONFIDENT
    ]
    return sum(partnered) / len(partnered) if partnered else None


def compare_on_clip(
    network: Network, card: Path, clip: Clip, inference_ms: float, frames: int
) -> dict[str, Any]:
    decode_ms = gstreamer_ms(clip, [], frames)
    front_ms = min(gstreamer_ms(clip, conversion, frames) for conversion in conversions(clip, network))
    dense = play(card, clip, "off", min(frames, clip.frames))
    reused = play(card, clip, "auto", frames)
    return {
        "network": network.name,
        "clip": clip.file.name,
        "frames": frames,
        "decode_ms": decode_ms,
        "peer_convert_ms": front_ms - decode_ms,
        "peer_inference_ms": inference_ms,
        "peer_ms": front_ms + inference_ms,
        "dense_ms": dense.cpu_ms,
        "reuse_ms": reused.cpu_ms,
        "reuse_steady_ms": reused.steady_ms,
        "ratio": (front_ms + inference_ms) / reused.cpu_ms,
        "agreement": agreement(reused.labels, dense.labels),
        "first_pass_agreement": agreement(reused.labels[: clip.frames], dense.labels),
    }


def compare_many_streams(pair: dict[str, Any], card: Path, clip: Clip) -> dict[str, Any]:
    """As many frames as `pair` had, shared among streams whose held tensors do not fit the cache together."""
    cost = serve(card, clip.file, MANY_STREAMS, pair["frames"])
    return (
        {key: pair[key] for key in ("network", "clip", "peer_ms")} | {"streams": MANY_STREAMS} | asdict(cost)
    )
