"""Long recordings for the cameras to serve, so that no encoder takes the processor's time."""

import math
import subprocess
import tempfile
from pathlib import Path

import cv2


def repeated(video: Path, seconds: float, folder: Path) -> Path:
    """An H.264 MP4 file joined to itself until it lasts that long."""
    reader = cv2.VideoCapture(str(video))
    if not reader.isOpened():
        raise SystemExit(f"cannot read {video}; give an H.264 video in an MP4 file")
    length = reader.get(cv2.CAP_PROP_FRAME_COUNT) / reader.get(cv2.CAP_PROP_FPS)
    parts = Path(tempfile.mkdtemp(dir=folder))
    for index in range(math.ceil(seconds / length)):
        (parts / f"part{index:05}.mp4").symlink_to(video.resolve())
    join = (
        "splitmuxsrc location=./part*.mp4 ! video/x-h264 ! h264parse ! mp4mux ! filesink location=whole.mp4"
    )
    subprocess.run(["gst-launch-1.0", "-q", *join.split()], cwd=parts, check=True)
    return parts / "whole.mp4"
