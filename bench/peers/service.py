"""What spotterd costs while it plays a clip in a loop."""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from peers.programs import SPOTTERD, Failure, cpu_seconds, peak_mib, spotter

PATIENCE_S = 60  # without a new frame


@dataclass(frozen=True)
class Cost:
    cpu_ms: float  # for each frame, with the program's start
    peak_mib: float


def frames_served(config: Path) -> int:
    try:
        return sum(stream["messages"] for stream in spotter("status", "--config", config)["streams"])
    except Failure:  # it does not listen yet
        return 0


def serve(card: Path, clip: Path, streams: int, frames: int, **keys: object) -> Cost:
    """Runs until the streams have had `frames` between them. `keys` go to each stream."""
    stream = {"source": str(clip), "model": str(card), "loop": True, "wait_for_subscriber": False, **keys}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
        config = Path(folder) / "config.json"
        config.write_text(json.dumps({"streams": [{"name": f"s{i}", **stream} for i in range(streams)]}))
        with subprocess.Popen([SPOTTERD, "--config", config], stderr=log) as daemon:
            try:
                served, progress_at = 0, time.monotonic()
                while daemon.poll() is None and time.monotonic() < progress_at + PATIENCE_S:
                    time.sleep(0.5)
                    if (now_served := frames_served(config)) > served:
                        served, progress_at = now_served, time.monotonic()
                    if served >= frames:
                        return Cost(1e3 * cpu_seconds(daemon.pid) / served, peak_mib(daemon.pid))
            finally:
                daemon.terminate()
        log.seek(0)
        raise Failure(f"spotterd did not serve {frames} frames: {log.read().strip()}")
