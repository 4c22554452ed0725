"""The conformance cases that the onnx package generates, which reach the newest opsets."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from oracle import infer, saved

# The reasons are in docs/models.md.
LEFT_OUT = re.compile(
    "fullymasked_row|reduce_max_empty_set_bool|log1p_near_negative_one|large_count_include_pad_is_1_ceil_mode_is_True"
)


def check(case, folder):
    """The first input is the picture. The others are constants, as in a model."""
    (inputs, outputs), graph = case.data_sets[0], case.model.graph
    for value, name in zip(inputs[1:], graph.input[1:], strict=True):
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name.name))
    del graph.input[1:]
    for got, wanted in zip(infer(saved(case.model, folder), inputs[0]), outputs, strict=True):
        assert got.shape == wanted.shape
        halves = wanted.dtype == np.float16
        np.testing.assert_allclose(
            got, wanted, rtol=5e-3 if halves else case.rtol, atol=5e-3 if halves else 1e-5
        )


def is_plain(value):
    return (
        isinstance(value, np.ndarray | np.generic)
        and value.dtype.kind in "fiub"
        and value.dtype.isbuiltin == 1
    )


@pytest.mark.slow
def test_every_case_is_right_or_refused(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    passed, failures = 0, []
    for case in cases:
        inputs, outputs = case.data_sets[0]
        if not inputs or not all(map(is_plain, [*inputs, *outputs])) or LEFT_OUT.search(case.name):
            continue
        try:
            check(case, tmp_path)
            passed += 1
        except AssertionError as error:
            if not str(error).startswith("spotter: "):
                failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not failures, "\n".join(failures)
    assert passed >= 1281
