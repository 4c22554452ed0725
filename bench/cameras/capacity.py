"""Finds the largest number of live cameras that spotterd labels without dropping a frame.

Each camera is an RTSP session that plays VIDEO at its own frame rate. They are added one by one, so that
their frames do not arrive in step. The server and the subscriber run on the same cores. Latency is from
the decoder's output to the subscriber.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from rtsp import Camera
from service import Service

from cameras.footage import repeated

FOOTAGE_S = 1200


@dataclass
class Trial:
    cameras: int
    fps_each: float
    dropped: int
    p50_ms: float
    p99_ms: float
    busy_cores: float
    resident_mib: float


class Site:
    """A daemon whose cameras come and go."""

    def __init__(self, service: Service, stream: dict[str, object], options: argparse.Namespace) -> None:
        self.service, self.stream, self.options = service, stream, options
        self.count = 0

    def listen(self, seconds: float) -> list[float]:
        """The latency of each label message, in milliseconds."""
        socket, latencies = self.service.subscriber.socket, []
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if not socket.poll(100):
                continue
            topic, body = socket.recv_multipart()
            if topic.startswith(b"labels/"):
                latencies.append(
                    1000 * (time.time() - datetime.fromisoformat(json.loads(body)["time"]).timestamp())
                )
        return latencies

    def dropped(self) -> int:
        return sum(stream["dropped"] for stream in self.service.status()["streams"])

    def trial(self, cameras: int) -> Trial:
        while self.count != cameras:
            self.count = min(self.count + 1, cameras)
            self.service.reload([self.stream | {"name": f"camera-{i}"} for i in range(self.count)])
            self.listen(0.137)
        self.listen(self.options.warm_up)
        before = self.dropped()
        latencies = self.listen(self.options.seconds)
        dropped, status = self.dropped() - before, self.service.status()
        if unwell := [s for s in status["streams"] if s["state"] != "running" or s["reconnects"]]:
            raise SystemExit(f"{unwell[0]['name']} did not run throughout: {unwell[0]['reason']}")
        p50, p99 = np.percentile(latencies, [50, 99])
        fps, load = len(latencies) / self.options.seconds / cameras, status["load"]
        result = Trial(cameras, fps, dropped, p50, p99, load["busy_cores"], load["resident_bytes"] / 2**20)
        print(", ".join(f"{key} {value:.4g}" for key, value in asdict(result).items()), file=sys.stderr)
        return result


def search(site: Site, cores: int) -> list[Trial]:
    """Climbs by half of the room that the last trial left, and bisects after the first drop."""
    trials = [site.trial(1)]
    while True:
        good = max((t for t in trials if not t.dropped), key=lambda t: t.cameras, default=None)
        bad = min((t.cameras for t in trials if t.dropped), default=None)
        if good is None or bad == good.cameras + 1:
            return trials
        ceiling = bad or min(int(good.cameras * cores / max(good.busy_cores, 0.01)), 8 * good.cameras)
        trials.append(site.trial(max(good.cameras + 1, (good.cameras + ceiling) // 2)))


def main() -> None:
    parser = argparse.ArgumentParser("bench/cameras/run capacity", description=__doc__)
    parser.add_argument("card", type=Path)
    parser.add_argument("video", type=Path, help="H.264 in MP4")
    parser.add_argument("--reuse", choices=["auto", "off"], default="auto")
    parser.add_argument("--warm-up", type=float, default=30, help="seconds before each trial")
    parser.add_argument("--seconds", type=float, default=20, help="of each trial")
    parser.add_argument("--cameras", type=int, help="try only one camera and this many")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, Service(Path(name)) as service:
        with Camera(file=repeated(options.video, FOOTAGE_S, Path(name))) as camera:
            cores = len(os.sched_getaffinity(0))
            service.start([], workers=cores, heartbeat_s=1)
            stream = {"source": camera.url, "model": options.card.resolve(), "reuse": options.reuse}
            site = Site(service, stream, options)
            trials = [site.trial(1), site.trial(options.cameras)] if options.cameras else search(site, cores)
        service.stop()
    best = max((t for t in trials if not t.dropped), key=lambda t: t.cameras, default=None)
    result: dict[str, object] = {"cameras_without_drops": best.cameras if best else 0}
    if best and best.cameras > 1:
        added = (best.resident_mib - trials[0].resident_mib) / (best.cameras - 1)
        result |= {"p99_ms": round(best.p99_ms, 1), "mib_per_stream": round(added, 1)}
    print(json.dumps(result | {"trials": list(map(asdict, trials))}, indent=2))


if __name__ == "__main__":
    main()
