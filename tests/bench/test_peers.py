"""The benchmark's own arithmetic, and with -m slow the whole of it on one network."""

import json
import os
import subprocess

import pytest
from peers.targets import network_targets
from peers.video import agreement
from programs import BUILD, ROOT


def box(x, confidence, kind=0):
    return {"class": kind, "confidence": confidence, "box": [x, 0, 10, 10]}


def test_agreement_counts_lost_and_invented_detections_on_every_pass():
    dense = [[box(0, 0.9), box(50, 0.3)], []]
    assert agreement([[box(3, 0.3)], []], dense) == 1
    assert agreement([[box(4, 0.9)], []], dense) == 0, "their overlap is 0.43"
    assert agreement([[box(0, 0.9, kind=1)], []], dense) == 0
    assert agreement([[box(0, 0.9)], [], [], [box(0, 0.4)]], dense) == 2 / 4
    assert agreement([[]], [[]]) is None


def entry(runtime, variant, fps, latency_ms=None, isa="", right=True):
    return locals()


def test_targets_hold_spotters_right_results_against_the_peers_best():
    entries = [
        entry("spotter", "int8", 300, 4),
        entry("spotter", "fp32", 100, 12),
        entry("spotter", "int8", 999, 1, "avx2", right=False),
        entry("openvino", "fp32", 125),
        entry("openvino", "bf16", 200),
        entry("openvino", "nncf-onnx", 150, 5),
        entry("openvino", "nncf-onnx", 80, isa="avx2"),
        entry("onnxruntime", "fp32", 100, 15),
    ]
    network = {"name": "n", "target": 2, "detector": True, "unguarded": True, "entries": entries}
    assert [(t.value, t.is_met) for t in network_targets(network, ["speed", "avx2"])] == [
        (1.5, False),  # throughput
        (0.8, True),  # latency
        (3, True),
        (3, True),
        (0.8, False),  # FP32
        (0, False),  # accuracy
        (None, False),  # AVX2
    ]


@pytest.mark.slow
def test_every_part_runs(data, tmp_path):
    options = ["--models=yolov8n", "--seconds=0.01", "--rounds=2", "--frames=20", "--keep-quantized"]
    command = [ROOT / "bench/run", *options, "--data", data, "--json", tmp_path / "results.json"]
    text = subprocess.check_output(command, text=True, env=os.environ | {"SPOTTER_BUILD": str(BUILD)})
    results = json.loads((tmp_path / "results.json").read_text())
    assert text.count("###") >= 7 and len(results["video"]) == 3
    assert [t for t in results["targets"] if t["value"] is None and "dense" not in t["claim"]] == []
