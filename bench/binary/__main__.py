import argparse
import json
import logging
import warnings
from pathlib import Path
from typing import Any

from peers.pictures import read_pixels
from peers.programs import BUILD, spotter
from peers.race import relative_error
from peers.runtimes import Setting, load_runtime

from binary.networks import INPUT, NETWORKS, write_networks

# Runtime, then the variant, which names the file. "binary-int8" has its first and last layers in INT8.
# OpenVINO computes floats in BF16 where the CPU has it, except in "binary-fp32".
COLUMNS = [
    ("spotter", "binary"),
    ("spotter", "binary-int8"),
    ("spotter", "fp32"),
    ("spotter", "int8"),
    ("openvino", "binary"),
    ("openvino", "binary-fp32"),
    ("openvino", "binary-int8"),
    ("openvino", "int8"),
]


def prepare(name: str, folder: Path) -> None:
    write_networks(name, folder)
    for source, variant in (("fp32", "int8"), ("binary", "binary-int8")):
        # Random weights have no accuracy to protect.
        options = ["--calib", folder / "pictures", "--max-drop", 1, "--out", folder / f"{variant}.json"]
        spotter("quantize", folder / f"{source}.json", *options)


def race(name: str, folder: Path, rounds: int, seconds: float) -> dict[str, Any]:
    """In turns, so that a noisy spell hits all alike. Each is credited with its best round."""
    side = NETWORKS[name][1]
    pictures = read_pixels(folder / "pictures", 4, INPUT, (side, side))
    runtimes = {}
    for runtime, variant in COLUMNS:
        card = folder / f"{variant.removesuffix('-fp32')}.json"
        file = card if runtime == "spotter" else folder / json.loads(card.read_text())["onnx"]
        setting = Setting(runtime, variant.split("-")[-1], file)
        runtimes[f"{runtime} {variant}"] = load_runtime(setting, INPUT, pictures)
    timings = [{key: runtime.time(seconds).fps for key, runtime in runtimes.items()} for _ in range(rounds)]
    ours, theirs = runtimes["spotter binary"].outputs(), runtimes["openvino binary-fp32"].outputs()
    return {
        "fps": {key: max(timing[key] for timing in timings) for key in runtimes},
        "difference_from_openvino": relative_error(ours, theirs),
    }


def print_table(results: dict[str, Any]) -> None:
    keys = [" ".join(column) for column in COLUMNS]
    print("Frames a second on all cores, and in brackets how many times as fast `spotter binary` is.\n")
    print(f"| Network | {' | '.join(keys)} | Difference from OpenVINO |\n{'|---' * (len(keys) + 2)}|")
    for name, result in results.items():
        fps = result["fps"]
        cells = [f"{fps[key]:.0f} ({fps[keys[0]] / fps[key]:.1f})" for key in keys]
        print(f"| {name} | {' | '.join(cells)} | {result['difference_from_openvino']:.1e} |")


def main() -> None:
    parser = argparse.ArgumentParser("bench/binary/run", description="Times binary networks.")
    parser.add_argument("--only", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--seconds", type=float, default=1, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep-models", action="store_true", help="time the files of the last run")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    warnings.simplefilter("ignore", DeprecationWarning)

    results = {}
    for name in options.only:
        logging.info("timing %s", name)
        folder = BUILD / "bench-binary" / name
        if not (options.keep_models and (folder / "binary-int8.json").exists()):
            prepare(name, folder)
        results[name] = race(name, folder, options.rounds, options.seconds)
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        print_table(results)


if __name__ == "__main__":
    main()
