"""Times Spotter beside OpenVINO and ONNX Runtime, and prints the results as Markdown."""

import argparse
import json
import logging
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from peers.catalog import NETWORKS, Network
from peers.memory import compare_memory
from peers.own_model import keeps_default_accuracy, quantize_with_spotter
from peers.programs import CORES, Failure, int8_peak, spotter
from peers.race import Race, cpu_flags
from peers.report import markdown
from peers.targets import Record, all_targets, best
from peers.video import CLIPS, compare_many_streams, compare_on_clip, open_clip
from peers.worker import Workers

PARTS = ["speed", "avx2", "video", "memory"]
VIDEO_NETWORKS = {"yolov8n", "yolox-nano"}
MEMORY_NETWORK = "yolov8n"
SAMPLE_IMAGES = Path("/usr/share/doc/opencv-doc/examples/data")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=os.environ.get("SPOTTER_DATA") or None, help="default: $SPOTTER_DATA")
    add("--models", nargs="+", choices=[n.name for n in NETWORKS], metavar="NAME", help="of %(choices)s")
    add("--parts", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help="of %(choices)s")
    add("--seconds", type=float, default=0.15, help="the length of one turn (default %(default)s)")
    add("--rounds", type=int, default=3, help="turns for each runtime (default %(default)s)")
    add("--frames", type=int, default=2000, help="of each clip, in a loop (default %(default)s)")
    add("--prepare", action="store_true", help="export and quantize the networks, and time nothing")
    add("--keep-quantized", action="store_true", help="use INT8 models that another build of Spotter wrote")
    add(
        "--nncf-only", action="store_true", help="do not run Spotter's quantizer; its targets are then missed"
    )
    add("--json", type=Path, metavar="FILE", help="also write every measurement to FILE")
    add("--check", action="store_true", help="exit with status 1 if a target is missed")
    arguments = parser.parse_args()
    if not (arguments.seconds >= 0.001 and arguments.rounds >= 1 and arguments.frames >= 10):
        parser.error("the least values are --seconds 0.001, --rounds 1 and --frames 10")
    if arguments.data and not (arguments.data / "models").is_dir():
        parser.error(f"{arguments.data} has no folder models; docs/benchmarking.md lists what --data holds")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")
    return arguments


def describe_machine(peak: float) -> Record:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {
        "cpu": model[1] if model else platform.machine(),
        "cores": CORES,
        "int8_peak_gmacs": peak,
    }
    return machine | {package: version(package) for package in ("openvino", "nncf", "onnxruntime")}


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.data: Path | None = arguments.data and arguments.data.resolve()
        self.parts = [part for part in arguments.parts if part != "avx2" or "avx2" in cpu_flags()]
        self.own_cards: dict[str, Path] = {}
        self.results: Record = {"format": 1, "seconds": arguments.seconds, "rounds": arguments.rounds}
        self.results |= {"parts": self.parts, "memory": None}
        self.results |= {key: [] for key in ("networks", "video", "many_streams", "failures")}

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as failure:  # each peer has exceptions of its own
            self.record_failure(f"{what}: {failure}")

    def record_failure(self, text: str) -> None:
        logging.error("%s", text)
        self.results["failures"].append(text)

    def parts_for(self, network: Network) -> set[str]:
        applies = {"speed": True, "avx2": network.is_detector()}
        applies |= {"video": network.name in VIDEO_NETWORKS, "memory": network.name == MEMORY_NETWORK}
        return {part for part in self.parts if applies[part]}

    def images(self, network: Network) -> Path:
        return self.data / network.images if self.data else SAMPLE_IMAGES

    def prepare(self) -> list[Network]:
        from peers.prepare import prepare

        names = self.arguments.models or [network.name for network in NETWORKS]
        chosen = [network for network in NETWORKS if network.name in names and self.parts_for(network)]
        networks = [network for network in chosen if self.data or network.timm]
        if absent := [network.name for network in chosen if network not in networks]:
            logging.warning("left out, since they need --data: %s", ", ".join(absent))
        if not networks:
            raise SystemExit("none of these networks takes part in these parts")
        for network in networks:
            images = self.images(network)
            prepare(network, self.data, images)
            if not self.arguments.nncf_only:
                with self.attempt(f"quantizing {network.name}"):
                    keep = self.arguments.keep_quantized
                    self.own_cards[network.name] = quantize_with_spotter(network, images, keep)
        return networks

    def race(self, network: Network, workers: Workers) -> Record:
        parts, own_card = self.parts_for(network), self.own_cards.get(network.name)
        race = Race(network, self.images(network), workers, self.arguments.seconds)
        if parts != {"memory"}:
            race.enter_openvino()
        if "speed" in parts:
            race.enter_spotter("", own_card)
            race.enter_onnxruntime()
        if "avx2" in parts:
            race.enter_capped_openvino()
            race.enter_spotter("avx2", own_card)
        for _ in range(self.arguments.rounds - 1):
            race.run_round()
        workers.unload()
        for failure in race.failures:
            self.record_failure(f"{network.name} {failure}")
        return {
            "name": network.name,
            "target": network.target,
            "detector": network.is_detector(),
            "size": network.prepared_size(),
            "unguarded": own_card is not None and not keeps_default_accuracy(own_card),
            "random_weights": network.has_random_weights(),
            "multiplications": spotter("inspect", network.folder / "card.json", "--summary")[
                "multiplications"
            ],
            "entries": [entry.to_json() for entry in race.entries],
        }

    def measure(self, network: Network, workers: Workers) -> None:
        logging.info("timing %s", network.name)
        record = self.race(network, workers)
        self.results["networks"].append(record)
        if not self.data:
            return
        parts, frames = self.parts_for(network), self.arguments.frames
        card = self.own_cards.get(network.name, network.folder / "nncf.json")
        for name in CLIPS if "video" in parts else []:
            logging.info("playing %s", name)
            inference_ms = best(record, "openvino", key="cpu_ms")["cpu_ms"]
            with self.attempt(f"{network.name} on {name}"):
                clip = open_clip(self.data / "video" / name)
                pair = compare_on_clip(network, card, clip, inference_ms, frames)
                self.results["video"].append(pair)
                if name == CLIPS[0]:
                    self.results["many_streams"].append(compare_many_streams(pair, card, clip))
        if "memory" in parts:
            with self.attempt("memory"):
                clip = open_clip(self.data / "video" / CLIPS[0])
                self.results["memory"] = compare_memory(network, card, clip, self.images(network), frames)

    def run(self) -> int:
        networks = self.prepare()
        if self.arguments.prepare:
            return int(bool(self.results["failures"]))
        first_peak = int8_peak()
        with Workers() as workers:
            for network in networks:
                with self.attempt(network.name):
                    self.measure(network, workers)
        self.results["machine"] = describe_machine(max(first_peak, int8_peak()))
        targets = all_targets(self.results)
        self.results["targets"] = [asdict(target) | {"met": target.is_met} for target in targets]
        if self.arguments.json:
            self.arguments.json.write_text(json.dumps(self.results, indent=2) + "\n")
        print(markdown(self.results, targets), end="")
        is_missed = self.arguments.check and not all(target.is_met for target in targets)
        return int(is_missed or bool(self.results["failures"]))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    try:
        sys.exit(Benchmark(parse_arguments()).run())
    except (Failure, FileNotFoundError) as error:
        sys.exit(str(error))
