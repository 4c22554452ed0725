"""A process that holds loaded models. OpenVINO reads its instruction-set cap once, so each cap has one."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from typing import Self

from peers.pictures import Array, Spec
from peers.runtimes import Runtime, Setting, Timing, load_runtime

loaded: dict[Setting, Runtime] = {}  # in the worker


def cap(isa: str) -> None:
    if isa:
        os.environ["ONEDNN_MAX_CPU_ISA"] = isa.upper()


def load(setting: Setting, spec: Spec, pictures: list[Array]) -> list[Array]:
    loaded[setting] = load_runtime(setting, spec, pictures)
    return loaded[setting].outputs()


def measure(setting: Setting, seconds: float) -> Timing:
    return loaded[setting].time(seconds)


def unload() -> None:
    loaded.clear()


def new_process(isa: str = "") -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cap, (isa,))


class Workers:
    def __init__(self) -> None:
        self.processes = {isa: new_process(isa) for isa in ("", "avx2")}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.shutdown()

    def load(self, setting: Setting, spec: Spec, pictures: list[Array]) -> list[Array]:
        """Gives the outputs for the first picture."""
        return self.processes[setting.isa].submit(load, setting, spec, pictures).result()

    def measure(self, setting: Setting, seconds: float) -> Timing:
        return self.processes[setting.isa].submit(measure, setting, seconds).result()

    def unload(self) -> None:
        for process in self.processes.values():
            process.submit(unload).result()
