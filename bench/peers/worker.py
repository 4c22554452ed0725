"""A process that holds loaded models. OpenVINO reads its instruction-set cap once, so each cap has one."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Self

from peers.pictures import Array, Spec
from peers.programs import CORES, Failure
from peers.runtimes import Runtime, Setting, Timing, load_runtime

loaded: dict[Setting, Runtime] = {}  # in the worker


def cap(isa: str) -> None:
    if isa:
        os.environ["ONEDNN_MAX_CPU_ISA"] = isa.upper()


def load(settings: list[Setting], spec: Spec, pictures: list[Array]) -> list[list[Array] | Failure]:
    def load_one(setting: Setting) -> list[Array] | Failure:
        try:
            loaded[setting] = load_runtime(setting, spec, pictures)
            return loaded[setting].outputs()
        except (Failure, RuntimeError) as error:  # OpenVINO raises the latter
            return Failure(f"{setting.runtime} {setting.variant} {setting.isa}: {error}")

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(load_one, settings))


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

    def load(self, settings: list[Setting], spec: Spec, pictures: list[Array]) -> list[list[Array] | Failure]:
        """Gives each one's outputs for the first picture. All have the same cap."""
        return self.processes[settings[0].isa].submit(load, settings, spec, pictures).result()

    def measure(self, setting: Setting, seconds: float) -> Timing:
        return self.processes[setting.isa].submit(measure, setting, seconds).result()

    def unload(self) -> None:
        for process in self.processes.values():
            process.submit(unload).result()
