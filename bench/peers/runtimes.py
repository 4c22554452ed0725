"""The three runtimes, each behind the same two questions: what does it compute, and how fast?"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from peers.pictures import Array, Spec, mean_and_std, to_tensor
from peers.programs import CORES, spotter


@dataclass(frozen=True)
class Setting:
    runtime: str  # "spotter", "openvino" or "onnxruntime"
    variant: str  # "fp32", "bf16", "nncf-onnx", "nncf-openvino" or "int8"
    file: Path
    isa: str = ""  # "avx2" caps the instruction set
    streams: int = CORES  # frames under way at once; the cores are split among them
    pixels: bool = False  # OpenVINO is given 8-bit pixels and normalizes them itself


@dataclass(frozen=True)
class Timing:
    fps: float
    latency_ms: float | None  # of a frame that has all cores to itself
    cpu_ms: float | None = None  # for each frame


class Runtime(Protocol):
    def outputs(self) -> list[Array]:
        """For the first picture."""

    def time(self, seconds: float) -> Timing: ...


class Meter:
    def __init__(self, seconds: float) -> None:
        self.cpu_start, self.start = time.process_time(), time.perf_counter()
        self.end = self.start + seconds

    def is_running(self) -> bool:
        return time.perf_counter() < self.end

    def timing(self, frames: int, latencies_ms: list[float]) -> Timing:
        fps = frames / (time.perf_counter() - self.start)
        # Where frames keep all cores busy, the loop that feeds them is not charged on top.
        cpu_ms = 1e3 * min((time.process_time() - self.cpu_start) / frames, CORES / fps)
        return Timing(fps, statistics.median(latencies_ms) if latencies_ms else None, cpu_ms)


class Spotter:
    def __init__(self, setting: Setting, spec: Spec, pictures: list[Array]) -> None:
        self.setting, self.tensor = setting, to_tensor(pictures[0], spec)

    def outputs(self) -> list[Array]:
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/in.npy", self.tensor)
            report = spotter(
                "infer", self.setting.file, f"{folder}/in.npy", "--out", folder, isa=self.setting.isa
            )
            return [np.load(output["file"]) for output in report["outputs"]]

    def time(self, seconds: float) -> Timing:
        report = spotter("bench", self.setting.file, "--seconds", seconds, isa=self.setting.isa)
        return Timing(report["fps"], report["latency_ms"])


def with_pixel_input(model: Any, spec: Spec) -> Any:
    import openvino as ov

    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    mean, std = mean_and_std(spec)
    steps.input().preprocess().convert_element_type(ov.Type.f32)
    if mean.any():
        steps.input().preprocess().mean(mean.tolist())
    if (std != 1).any():
        steps.input().preprocess().scale(std.tolist())
    return steps.build()


class OpenVino:
    """Inputs are in place beforehand and outputs are not copied, so Python only starts the requests."""

    def __init__(self, setting: Setting, spec: Spec, pictures: list[Array]) -> None:
        import openvino as ov

        core = ov.Core()
        model = core.read_model(setting.file)
        options = {
            "PERFORMANCE_HINT": "LATENCY" if setting.streams == 1 else "THROUGHPUT",
            "NUM_STREAMS": str(setting.streams),
            "INFERENCE_NUM_THREADS": str(CORES),
            "ENABLE_HYPER_THREADING": "YES",
        }
        # The others keep OpenVINO's default, which is BF16 for float layers where the CPU has it.
        if setting.variant == "fp32" or setting.isa:
            options["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = core.compile_model(
            with_pixel_input(model, spec) if setting.pixels else model, "CPU", options
        )
        self.streams = setting.streams
        self.queue = ov.AsyncInferQueue(compiled, 2 * setting.streams)
        self.requests = list(self.queue)
        for index, request in enumerate(self.requests):
            picture = pictures[index % len(pictures)]
            request.get_input_tensor().data[:] = picture if setting.pixels else to_tensor(picture, spec)
            self.queue.start_async()
        self.queue.wait_all()

    def outputs(self) -> list[Array]:
        return list(self.requests[0].infer().values())

    def time(self, seconds: float) -> Timing:
        meter, frames = Meter(seconds), 0
        latencies: list[float] = []
        # Each stream gets as many frames, so that none idles at the end.
        while frames == 0 or frames % self.streams or meter.is_running():
            if self.streams == 1:
                request = self.requests[frames % len(self.requests)]
                request.infer(share_outputs=True)
                latencies.append(request.latency)
            else:
                self.queue.start_async()
            frames += 1
        self.queue.wait_all()
        return meter.timing(frames, latencies)


class OnnxRuntime:
    """With `plain`, it computes quantized layers in float, just as the ONNX definition says."""

    def __init__(self, setting: Setting, spec: Spec, pictures: list[Array], plain: bool = False) -> None:
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.intra_op_num_threads = CORES // setting.streams
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if plain:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.streams = setting.streams
        self.session = ort.InferenceSession(setting.file, options)
        name = self.session.get_inputs()[0].name
        self.inputs = [{name: to_tensor(picture, spec)} for picture in pictures]

    def outputs(self) -> list[Array]:
        return list(self.session.run(None, self.inputs[0]))

    def time(self, seconds: float) -> Timing:
        def run_stream(_: int) -> list[float]:
            latencies: list[float] = []
            while not latencies or meter.is_running():
                start = time.perf_counter()
                self.session.run(None, self.inputs[len(latencies) % len(self.inputs)])
                latencies.append(1e3 * (time.perf_counter() - start))
            return latencies

        meter = Meter(seconds)
        with ThreadPoolExecutor(self.streams) as pool:
            streams = list(pool.map(run_stream, range(self.streams)))
        fps = sum(1e3 / statistics.mean(latencies) for latencies in streams)
        return Timing(fps, statistics.median(streams[0]) if self.streams == 1 else None)


def load_runtime(setting: Setting, spec: Spec, pictures: list[Array]) -> Runtime:
    if setting.runtime == "spotter":
        return Spotter(setting, spec, pictures)
    return (OpenVino if setting.runtime == "openvino" else OnnxRuntime)(setting, spec, pictures)
