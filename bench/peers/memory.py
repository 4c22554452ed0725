"""Peak resident memory for one stream: the daemon beside the parts of the peer pipeline."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from peers.catalog import Network
from peers.pictures import Array, Spec, read_pixels
from peers.programs import SPOTTERD, Failure, peak_mib, spotter
from peers.runtimes import OpenVino, Setting
from peers.video import Clip, conversions, peer_command
from peers.worker import new_process

FRAMES = 100
PATIENCE_S = 120


def frames_served(config: Path) -> int:
    try:
        return int(spotter("status", "--config", config)["streams"][0]["messages"])
    except Failure:  # it does not listen yet
        return 0


def daemon_mib(card: Path, clip: Clip, frames: int) -> float:
    stream = {"name": "camera", "source": str(clip.file), "model": str(card), "loop": True}
    stream |= {"reuse": "off", "audit": False, "wait_for_subscriber": False}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
        config = Path(folder) / "config.json"
        config.write_text(json.dumps({"streams": [stream]}))
        with subprocess.Popen([SPOTTERD, "--config", config], stderr=log) as daemon:
            try:
                deadline = time.monotonic() + PATIENCE_S
                while daemon.poll() is None and time.monotonic() < deadline:
                    time.sleep(0.3)
                    if frames_served(config) >= frames:
                        return peak_mib(daemon.pid)
            finally:
                daemon.terminate()
        log.seek(0)
        raise Failure(f"spotterd did not serve {frames} frames: {log.read().strip()}")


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
        "spotterd_mib": daemon_mib(card, clip, frames),
        "gstreamer_mib": front,
        "openvino_mib": inference,
        "peer_mib": front + inference,
    }
