"""Runs spotterd with many RTSP cameras while all that can change keeps changing, and watches its memory.

The cameras take the videos in turn. Each round reloads the configuration, swaps a model, captures,
recalibrates and rolls back, and lets subscribers come, stall and go. The first fifth of the time is
warm-up; growth is from the second fifth to the last. It fails on growth past the limit, on a gap in a
stream's messages, on a camera that gets no turn, on too few recalibrations, and on an unclean exit.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from rtsp import Camera
from service import PATIENCE_S, Service, Subscriber

from cameras.footage import repeated

ROUNDS = 30
STUDIED = "camera-0"


class Soak:
    def __init__(self, service: Service, urls: list[str], options: argparse.Namespace) -> None:
        self.service, self.urls, self.options = service, urls, options
        self.counts: Counter[str] = Counter()
        self.next_seq: dict[str, int] = {}
        self.samples: list[dict[str, int]] = []  # of this round
        self.rounds: list[dict[str, float]] = []  # their medians

    def streams(self, round_: int) -> list[dict[str, object]]:
        streams: list[dict[str, object]] = [
            {"name": f"camera-{i}", "source": self.urls[i % len(self.urls)], "model": self.options.card}
            for i in range(self.options.cameras)
        ]
        if round_ % 2:
            streams[1]["threshold"] = 0.6
            streams[2]["model"] = self.options.other_card
            streams[3]["name"] = "visitor"
        return streams

    def sample(self) -> None:
        """A camera that is down holds no pictures, and would hide growth."""
        self.service.subscriber.read()
        beats = self.service.subscriber.topics.get("heartbeat/")
        if beats and all(stream["state"] == "running" for stream in beats[-1]["streams"]):
            self.samples.append(self.service.usage())

    def listen(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.1)
            self.sample()
        for topic, messages in self.service.subscriber.topics.items():
            for message in messages:
                if topic.startswith("labels/"):
                    self.counts["gaps"] += message["seq"] != self.next_seq.get(topic, 0)
                    self.next_seq[topic] = message["seq"] + 1
                elif topic.startswith("events/"):
                    self.counts[" ".join(filter(None, [message["event"], message.get("state")]))] += 1
                    if message["event"] in ("recalibration", "down", "failed", "error"):
                        print(f"{message['stream']}: {message['text']}", file=sys.stderr)
            messages.clear()

    def recalibrate(self) -> None:
        """Takes the loop one step further, without waiting for it."""
        state = self.service.call("recalibration", stream=STUDIED)["state"]
        if state in ("waiting", "running"):
            return
        if self.service.call("versions", stream=STUDIED)["can_roll_back"]:
            self.service.call("rollback", stream=STUDIED)
        answer = self.service.ask("recalibrate", stream=STUDIED, frames=16, allow_gaps=True, max_drop=1)
        self.counts["recalibrate refused at once"] += not answer["ok"]

    def scrape(self) -> None:
        try:
            self.service.get("/metrics")
        except OSError:  # on a starved machine, this client may be too slow for the server
            self.counts["scrapes cut off"] += 1

    def round(self, number: int, seconds: float) -> None:
        end = time.monotonic() + seconds
        streams = self.streams(number)
        streams[0]["capture"] = {"interval_s": seconds / 20}
        self.service.reload(streams)
        self.recalibrate()
        endpoint = self.service.labels_endpoint
        with contextlib.closing(Subscriber(endpoint, rcvhwm=1)):  # it never reads
            for left in range(5, 0, -1):
                with contextlib.closing(Subscriber(endpoint)) as visitor:
                    self.listen(max(seconds / 10, (end - time.monotonic()) / left))
                    visitor.read()
                self.scrape()
        while not self.samples:
            assert time.monotonic() < end + PATIENCE_S, "the cameras are never all running"
            self.listen(0.5)
        load = self.service.status()["load"]
        self.counts["rounds overloaded"] += load["overloaded"]
        self.rounds.append({key: statistics.median(s[key] for s in self.samples) for key in self.samples[0]})
        self.samples.clear()
        print(
            f"round {number + 1}: {self.rounds[-1]}, {load['fps']} of {load['wanted_fps']} fps",
            file=sys.stderr,
        )

    def verdict(self) -> dict[str, object]:
        # Odd rounds hold one more model, and each fifth has as many of them as of even ones.
        fifth = len(self.rounds) // 5
        early, late = (
            {key: statistics.mean(usage[key] for usage in part) for key in self.rounds[0]}
            for part in (self.rounds[fifth : 2 * fifth], self.rounds[-fifth:])
        )
        # The kernel may take back idle pages of libraries, which must not make up for a growing heap.
        growth = 100 * max(late[key] - early[key] for key in ("bytes", "own_bytes")) / early["bytes"]
        served = len(self.next_seq) == self.options.cameras + 1
        recalibrated = self.counts["recalibration swapped"] >= self.options.recalibrations
        return {
            "passed": growth < self.options.limit and not self.counts["gaps"] and served and recalibrated,
            "growth_percent": round(growth, 2),
            "after_warm_up": early,
            "at_end": late,
            "counts": self.counts,
            "messages": self.next_seq,
        }


def main() -> None:
    parser = argparse.ArgumentParser("bench/cameras/run soak", description=__doc__)
    parser.add_argument("card", type=Path, help="a float card, or an INT8 card with a reference")
    parser.add_argument("other_card", type=Path, help="what one camera is swapped to and from")
    parser.add_argument("videos", type=Path, nargs="+", help="H.264 in MP4")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--cameras", type=int, default=16, choices=range(4, 257), metavar="N")
    parser.add_argument("--rounds", type=int, default=ROUNDS, choices=range(10, 10_000, 10), metavar="TENS")
    parser.add_argument("--limit", type=float, default=2, help="of growth, in percent")
    parser.add_argument("--recalibrations", type=int, default=3, help="the fewest that must end in a swap")
    parser.add_argument(
        "--nice", type=int, default=0, help="lower the daemon's priority, and not the cameras'"
    )
    options = parser.parse_args()
    options.card, options.other_card = options.card.resolve(), options.other_card.resolve()

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        footage = {video: repeated(video, 90 * options.minutes + 60, folder) for video in set(options.videos)}
        urls = {video: stack.enter_context(Camera(file=file)).url for video, file in footage.items()}
        service = stack.enter_context(Service(folder))
        service.start([], http=True, prefix=["nice", "-n", str(options.nice)])
        service.subscriber.heartbeat()
        soak = Soak(service, [urls[video] for video in options.videos], options)
        for number in range(options.rounds):
            soak.round(number, 60 * options.minutes / options.rounds)
        verdict = soak.verdict()
        print(json.dumps(verdict, indent=2))
    sys.exit(not verdict["passed"])


if __name__ == "__main__":
    main()
