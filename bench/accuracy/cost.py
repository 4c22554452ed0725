"""Measures what the audit and capture cost a daemon that labels a looping file as fast as it can.

Turns with both off and both on alternate in one daemon, at the default budgets. Capture takes every frame
that its budget allows, which is its worst case. It also times `spotter audit` over a month of history.
"""

import argparse
import contextlib
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from service import Service
from toy_scenes import card_with

# Long enough to use up the time that the budgets have saved.
SETTLE_S = 1.0
MINUTE_MS = 60_000


def counters(service: Service) -> dict[str, float]:
    status = service.status()
    stream = status["streams"][0]
    return {
        "seconds": time.monotonic(),
        "labelled": stream["messages"],
        "audited": stream["audit_figures"]["frames"],
        "captured": (stream["capture"] or {}).get("frames", 0),
        "cpu_s": status["audit_cpu_s"] + status["capture_cpu_s"],
    }


def turn(service: Service, stream: dict[str, Any], on: bool, seconds: float) -> dict[str, float]:
    """Each counter's rate."""
    service.reload([stream], audit=on)
    service.call("capture_delete", stream="camera")
    service.call("capture", stream="camera", interval_s=0) if on else service.call(
        "capture_stop", stream="camera"
    )
    time.sleep(SETTLE_S)
    before = counters(service)
    time.sleep(seconds)
    after = counters(service)
    return {key: (after[key] - before[key]) / (after["seconds"] - before["seconds"]) for key in after}


def fill_history(service: Service, days: int) -> None:
    now = int(time.time()) // 60 * MINUTE_MS
    rows = [(now - minute * MINUTE_MS,) for minute in range(days * 24 * 60)]
    with contextlib.closing(sqlite3.connect(next(service.state.rglob("audit.sqlite")))) as history, history:
        history.executemany(
            "INSERT INTO minutes VALUES (?, 'old', 300, 990, 1000, 890, 900, 20, 500, 30000)", rows
        )


def seconds_for_a_month_of_history(service: Service) -> float:
    fill_history(service, 30)
    start = time.monotonic()
    service.spotter("audit", "camera", "--hours", 30 * 24)
    return time.monotonic() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=10, help="of each turn")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--limit", type=float, default=0.07, help="fail if a larger share of throughput is lost"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        card = card_with(
            options.card.resolve(), Path(folder) / "card.json", reference=options.reference.resolve()
        )
        stream = {
            "name": "camera",
            "source": options.video.resolve(),
            "model": card,
            "loop": True,
            "reuse": "off",
            "wait_for_subscriber": False,
        }
        service.start([stream], subscribe=False, workers=None)
        rounds = [
            [turn(service, stream, on, options.seconds) for on in (False, True)]
            for _ in range(options.rounds)
        ]
        month_s = seconds_for_a_month_of_history(service)

    print("| Frames a second, off | On | Lost | Audited a second | Captured a second | Share of one core |")
    print("|---|---|---|---|---|---|")
    losses = [1 - on["labelled"] / off["labelled"] for off, on in rounds]
    for (off, on), loss in zip(rounds, losses, strict=True):
        rates = f"{on['audited']:.1f} | {on['captured']:.1f} | {on['cpu_s']:.1%}"
        print(f"| {off['labelled']:.0f} | {on['labelled']:.0f} | {loss:.1%} | {rates} |")
    print(f"\nMedian loss: {statistics.median(losses):.1%}. A month of history is shown in {month_s:.2f} s.")
    return int(statistics.median(losses) > options.limit)


if __name__ == "__main__":
    sys.exit(main())
