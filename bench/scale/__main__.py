"""Prints the processor time and the memory of each feature, at its usual size and at ten times that."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from scale import commands, daemon
from scale.costs import Case

CASES: list[Case] = [*commands.CASES, *daemon.CASES]
# Ten times the job, and room for noise.
STEEPEST_GROWTH = 15


def measure(case: Case, data: Path) -> bool:
    """Prints the case's rows, and says whether each grew no faster than the job."""
    results = []
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            results.append(list(case(scale, Path(folder), data)))
    in_step = True
    for usual, large in zip(*results, strict=True):
        floor = f"{usual.floor_s:.2f} / {large.floor_s:.2f}: {usual.floor}" if usual.floor else ""
        memory = f"{usual.cost.mib:.0f} / {large.cost.mib:.0f}" if usual.cost.mib else ""
        seconds = f"{usual.cost.seconds:.2f} / {large.cost.seconds:.2f}"
        print(
            f"| {usual.job} | {usual.size:,} / {large.size:,} | {seconds} | {memory} | {floor} |", flush=True
        )
        in_step &= large.cost.seconds <= STEEPEST_GROWTH * max(usual.cost.seconds, 0.02)
    return in_step


def main() -> int:
    names = [case.__name__ for case in CASES]
    parser = argparse.ArgumentParser("bench/scale/run", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=os.environ.get("SPOTTER_DATA") or None, help="default: $SPOTTER_DATA")
    add("--cases", nargs="+", choices=names, default=names)
    add("--check", action="store_true", help="exit with status 1 if a time grows faster than its job")
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("name the data folder with --data or SPOTTER_DATA")

    print("| Job | Size | CPU seconds | Peak MiB | Floor or peer, CPU seconds |\n" + "|---" * 5 + "|")
    chosen = [case for case in CASES if case.__name__ in arguments.cases]
    steep = [case.__name__ for case in chosen if not measure(case, arguments.data.resolve())]
    print("\nGrew faster than the job: " + (", ".join(steep) or "none"))
    return int(arguments.check and bool(steep))


if __name__ == "__main__":
    sys.exit(main())
