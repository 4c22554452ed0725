"""Counts how often `spotter doctor` is right without labels.

Each card must be right. It is examined as it is, with its channels swapped and with the other pixel range.
A verdict is right if it is "supported" for the right card, or "suspect" with a cure for the spoilt setting.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import spotter_json
from toy_scenes import card_with


def faults(card: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The setting that is spoilt, and how."""
    settings = json.loads(card.read_text())["input"]
    yield "none", {}
    if settings["channels"] != "GRAY":
        yield "channels", {"channels": settings["channels"][::-1]}
    yield "scaling", {"range": 255 if settings.get("range") == 1 else 1}


def outcome(fault: str, diagnosis: dict[str, Any]) -> str:
    if diagnosis["verdict"] == "undetermined":
        return "undetermined"
    cured = {cure["setting"] for cure in diagnosis["cures"]}
    return "right" if cured == {fault} - {"none"} else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=Path, nargs="+", required=True)
    parser.add_argument("--datasets", type=Path, nargs="+", required=True, help="videos or folders of images")
    parser.add_argument("--frames", type=int, default=200)
    options = parser.parse_args()

    counts: Counter[str] = Counter()
    print("| Card | Dataset | Fault | Verdict | Cures | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for card in options.cards:
            for fault, change in faults(card):
                spoilt = card_with(card.resolve(), Path(folder) / "card.json", input=change)
                for dataset in options.datasets:
                    diagnosis = spotter_json(
                        "doctor", spoilt, dataset, "--frames", options.frames, timeout=None
                    )
                    counts[outcome(fault, diagnosis)] += 1
                    cures = "; ".join(cure["change"] for cure in diagnosis["cures"])
                    cells = [
                        card.parent.name,
                        dataset.name,
                        fault,
                        diagnosis["verdict"],
                        cures,
                        outcome(fault, diagnosis),
                    ]
                    print("|", " | ".join(cells), "|", flush=True)
    print(f"\n{counts['right']} right, {counts['undetermined']} undetermined, {counts['wrong']} wrong")


if __name__ == "__main__":
    main()
