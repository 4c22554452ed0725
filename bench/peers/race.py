"""One network on every runtime, in turns, so that a noisy spell hits all of them alike."""

import functools
import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from peers.catalog import Network
from peers.pictures import Array, read_pixels
from peers.programs import CORES, Failure
from peers.runtimes import OnnxRuntime, Setting, Timing
from peers.worker import Workers

FLOAT_TOLERANCE = 1e-3
# A result is right while it is at most this many times as far from FP32 as quantization alone puts it.
QUANTIZED_TOLERANCE = 2
CAPPED_TOLERANCE = 1.5  # likewise, against the same file without the cap
# A peer's setting stays in the race while it has this share of the speed of the best of its kind.
CLOSE = 0.85
OPENVINO_FILES = {
    "nncf-openvino": "nncf-openvino.xml",
    "nncf-onnx": "nncf.onnx",
    "fp32": "fp32.onnx",
    "bf16": "fp32.onnx",
}


@dataclass
class Entry:
    setting: Setting
    error: float  # against FP32
    is_right: bool
    timings: list[Timing] = field(default_factory=list)

    # Noise only ever slows a run down, so each side is credited with its best.
    @property
    def fps(self) -> float:
        return max(timing.fps for timing in self.timings)

    @property
    def latency_ms(self) -> float | None:
        return min((timing.latency_ms for timing in self.timings if timing.latency_ms), default=None)

    @property
    def cpu_ms(self) -> float | None:
        return min((timing.cpu_ms for timing in self.timings if timing.cpu_ms), default=None)

    def to_json(self) -> dict[str, Any]:
        figures = {"fps": self.fps, "latency_ms": self.latency_ms, "cpu_ms": self.cpu_ms}
        checks = {"error": self.error, "right": self.is_right, "rounds": [t.fps for t in self.timings]}
        return asdict(self.setting) | {"file": self.setting.file.name} | figures | checks


def relative_error(outputs: list[Array], reference: list[Array]) -> float:
    """The mean over the outputs of their RMS difference, as a share of their spread."""
    errors = [
        np.sqrt(np.mean((got.astype(float).reshape(wanted.shape) - wanted) ** 2)) / max(wanted.std(), 1e-12)
        for got, wanted in zip(outputs, reference, strict=True)
    ]
    return float(np.nan_to_num(np.mean(errors), nan=1e9))


@functools.cache
def cpu_flags() -> set[str]:
    return set(Path("/proc/cpuinfo").read_text().split())


class Race:
    def __init__(self, network: Network, images: Path, workers: Workers, seconds: float) -> None:
        self.network, self.workers, self.seconds = network, workers, seconds
        self.spec = network.prepared_card()["input"]
        self.pictures = read_pixels(images, 4, self.spec, network.prepared_size())
        self.reference = self.plain_outputs(network.folder / "fp32.onnx")
        self.tolerances: dict[Path, float] = {}
        self.entries: list[Entry] = []
        self.failures: list[str] = []

    def plain_outputs(self, file: Path) -> list[Array]:
        setting = Setting("onnxruntime", "", file, streams=1)
        return OnnxRuntime(setting, self.spec, self.pictures, plain=True).outputs()

    def tolerance(self, setting: Setting) -> float:
        """A peer without a cap counts whatever it computes. A cap must not make anybody's results worse."""
        own = self.tolerance_by_definition(setting) if setting.runtime == "spotter" else math.inf
        if not setting.isa:
            return own
        uncapped = [e.error for e in self.entries_of(setting.runtime) if e.setting.variant == setting.variant]
        if not uncapped or not cpu_flags() & {"avx512_vnni", "avx_vnni"}:
            return self.tolerance_by_definition(setting)
        return min(own, CAPPED_TOLERANCE * uncapped[0] + FLOAT_TOLERANCE)

    def tolerance_by_definition(self, setting: Setting) -> float:
        if setting.variant == "fp32":
            return FLOAT_TOLERANCE
        file = self.network.folder / "nncf.onnx"
        if setting.variant == "int8":
            file = setting.file.parent / json.loads(setting.file.read_text())["onnx"]
        if file not in self.tolerances:
            error = relative_error(self.plain_outputs(file), self.reference)
            self.tolerances[file] = QUANTIZED_TOLERANCE * error + FLOAT_TOLERANCE
        return self.tolerances[file]

    def enter(self, settings: list[Setting]) -> None:
        results = self.workers.load(settings, self.spec, self.pictures) if settings else []
        for setting, outputs in zip(settings, results, strict=True):
            if isinstance(outputs, Failure):
                self.failures.append(str(outputs))
                continue
            error = relative_error(outputs, self.reference)
            self.entries.append(Entry(setting, error, error <= self.tolerance(setting)))
        self.time([entry for entry in self.entries if not entry.timings])

    def time(self, entries: list[Entry]) -> None:
        for entry in entries:
            entry.timings.append(self.workers.measure(entry.setting, self.seconds))

    def entries_of(self, runtime: str, isa: str = "") -> list[Entry]:
        return [
            entry for entry in self.entries if (entry.setting.runtime, entry.setting.isa) == (runtime, isa)
        ]

    def leaders(self, runtime: str, isa: str = "", variant: str = "", streams: int = 0) -> list[Entry]:
        """The fastest first."""
        entries = [
            entry
            for entry in self.entries_of(runtime, isa)
            if entry.is_right
            and variant in ("", entry.setting.variant)
            and streams in (0, entry.setting.streams)
        ]
        entries.sort(key=lambda entry: -entry.fps)
        return [entry for entry in entries if entry.fps >= CLOSE * entries[0].fps]

    def openvino_settings(self, variants: list[str]) -> list[Setting]:
        return [Setting("openvino", name, self.network.folder / OPENVINO_FILES[name]) for name in variants]

    def enter_openvino(self) -> None:
        """Every variant; then the leading ones with the other input form, and with fewer streams."""
        has_bf16 = cpu_flags() & {"avx512_bf16", "amx_bf16"}
        self.enter(self.openvino_settings([name for name in OPENVINO_FILES if has_bf16 or name != "bf16"]))
        self.time(self.entries_of("openvino"))  # one turn is too little to choose by
        leading = self.leaders("openvino")[:2] + self.leaders("openvino", variant="fp32")
        self.enter(list(dict.fromkeys(replace(entry.setting, pixels=True) for entry in leading)))
        best_forms = {entry.setting.variant: entry.setting for entry in reversed(self.leaders("openvino"))}
        counts = sorted({1, max(CORES // 2, 1)} - {CORES})
        self.enter([replace(setting, streams=count) for setting in best_forms.values() for count in counts])

    def enter_capped_openvino(self) -> None:
        """Each variant in the form that was fastest for it without the cap."""
        settings = self.openvino_settings([name for name in OPENVINO_FILES if name != "bf16"])
        for index, setting in enumerate(settings):
            if leaders := self.leaders("openvino", variant=setting.variant):
                settings[index] = leaders[0].setting
        self.enter([replace(setting, isa="avx2") for setting in settings])

    def enter_onnxruntime(self) -> None:
        files = {"fp32": "fp32.onnx", "nncf-onnx": "nncf.onnx"}
        self.enter([Setting("onnxruntime", name, self.network.folder / file) for name, file in files.items()])
        if CORES > 1:
            self.enter([replace(entry.setting, streams=1) for entry in self.leaders("onnxruntime")])

    def enter_spotter(self, isa: str, own_card: Path | None) -> None:
        cards = {"int8": own_card} if own_card else {}
        if not (isa and own_card):
            cards["nncf-onnx"] = self.network.folder / "nncf.json"
        if not isa:
            cards["fp32"] = self.network.folder / "card.json"
        self.enter([Setting("spotter", name, card, isa) for name, card in cards.items()])

    def run_round(self) -> None:
        peers = self.leaders("onnxruntime") + self.leaders("openvino") + self.leaders("openvino", "avx2")
        peers += self.leaders("openvino", variant="fp32") + self.leaders("openvino", streams=1)
        self.time([entry for entry in self.entries if entry.setting.runtime == "spotter" or entry in peers])
