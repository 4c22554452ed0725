"""Peak resident memory for one stream: the daemon beside the parts of the peer pipeline."""

import os
import subprocess
import time
from pathlib import Path
from typing import Any

from peers.catalog import Network
from peers.pictures import Array, Spec, read_pixels
from peers.programs import Failure, peak_mib
from peers.runtimes import OpenVino, Setting
from peers.service import serve
from peers.video import Clip, conversions, peer_command
from peers.worker import new_process

FRAMES = 100


def gstreamer_mib(command: list[str]) -> float:
    peak = 0.0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise Failure(f"{' '.join(command)} failed")
    return peak


def openvino_mib(setting: Setting, spec: Spec, pictures: list[Array]) -> float:
    """In a fresh process: what OpenVINO adds to Python and NumPy."""
    before = peak_mib(os.getpid())
    OpenVino(setting, spec, pictures).time(0.1)
    return peak_mib(os.getpid()) - before


def compare_memory(network: Network, card: Path, clip: Clip, images: Path, frames: int) -> dict[str, Any]:
    frames = min(frames, FRAMES)
    spec = network.prepared_card()["input"]
    # OpenVINO's leanest setting: one stream of the INT8 model in its own format.
    setting = Setting(
        "openvino", "nncf-openvino", network.folder / "nncf-openvino.xml", streams=1, pixels=True
    )
    with new_process() as process:
        pictures = read_pixels(images, 1, spec, network.prepared_size())
        inference = process.submit(openvino_mib, setting, spec, pictures).result()
    front = gstreamer_mib(peer_command(clip, conversions(clip, network)[0], frames))
    return {
        "network": network.name,
        "clip": clip.file.name,
        "spotterd_mib": serve(card, clip.file, 1, frames, reuse="off", audit=False).peak_mib,
        "gstreamer_mib": front,
        "openvino_mib": inference,
        "peer_mib": front + inference,
    }
