"""The figures that are compared, and the targets that they are held to."""

import statistics
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]


def best(network: Record, runtime: str, variant: str = "", isa: str = "", key: str = "fps") -> Record:
    """The fastest entry of its kind among those with right results; empty if there is none."""
    entries = [
        entry
        for entry in network["entries"]
        if entry["right"]
        and entry[key]
        and (entry["runtime"], entry["isa"]) == (runtime, isa)
        and variant in ("", entry["variant"])
    ]
    return dict((max if key == "fps" else min)(entries, key=lambda entry: entry[key], default={}))


def ratio(ours: Record, theirs: Record, key: str = "fps") -> float | None:
    return ours[key] / theirs[key] if ours and theirs else None


@dataclass(frozen=True)
class Target:
    claim: str
    subject: str
    value: float | None  # none where the measurement failed, which is a miss
    bound: float
    is_ceiling: bool = False

    @property
    def is_met(self) -> bool:
        return self.value is not None and (
            self.value <= self.bound if self.is_ceiling else self.value >= self.bound
        )


def network_targets(network: Record, parts: list[str]) -> list[Target]:
    name, own, targets = network["name"], best(network, "spotter", "int8"), []
    if "speed" in parts and network["target"]:
        fp32, quickest = best(network, "spotter", "fp32"), best(network, "openvino", key="latency_ms")
        targets += [
            Target("Throughput / OpenVINO's", name, ratio(own, best(network, "openvino")), network["target"]),
            Target("Latency / OpenVINO's", name, ratio(own, quickest, "latency_ms"), 1, is_ceiling=True),
            Target("Throughput / ONNX Runtime's", name, ratio(own, best(network, "onnxruntime")), 1),
            Target("INT8 / own FP32", name, ratio(own, fp32), 1),
            Target("FP32 / OpenVINO's FP32", name, ratio(fp32, best(network, "openvino", "fp32")), 0.9),
        ]
        if own:
            targets.append(
                Target("INT8 within the default accuracy limit", name, int(not network["unguarded"]), 1)
            )
    if "avx2" in parts and network["target"] and network["detector"]:
        capped = ratio(best(network, "spotter", "int8", "avx2"), best(network, "openvino", isa="avx2"))
        targets.append(Target("AVX2 / OpenVINO's AVX2", name, capped, 1))
    return targets


def video_targets(pairs: list[Record]) -> list[Target]:
    claim = "Frames a CPU-second / peer's"
    targets = [Target(claim, "geometric mean", statistics.geometric_mean(pair["ratio"] for pair in pairs), 3)]
    for pair in pairs:
        subject = f"{pair['network']} on {pair['clip']}"
        targets += [
            Target(claim, subject, pair["ratio"], 1.5),
            Target("Agreement with dense", subject, pair["agreement"], 0.99),
            Target("Agreement with dense, first pass", subject, pair["first_pass_agreement"], 0.99),
        ]
    return targets


def all_targets(results: Record) -> list[Target]:
    targets = [t for network in results["networks"] for t in network_targets(network, results["parts"])]
    if results["video"]:
        targets += video_targets(results["video"])
    if memory := results["memory"]:
        share = memory["spotterd_mib"] / memory["peer_mib"]
        targets.append(Target("Peak memory / peer's", memory["network"], share, 0.5, is_ceiling=True))
    return targets
