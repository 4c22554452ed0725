"""`spotter quantize` on real models."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from programs import spotter, spotter_json
from toy_scenes import card_with

slow = pytest.mark.slow


def quantized_scores(card, calibration, validation, folder):
    spotter("quantize", card, "--calib", calibration, "--out", folder / "int8.json")
    for tensor in onnx.load(folder / "int8.onnx").graph.initializer:
        assert np.isfinite(numpy_helper.to_array(tensor)).all(), tensor.name
    return spotter_json("eval", folder / "int8.json", validation, "--against", card)


@pytest.mark.parametrize(
    ("card", "nncf_error"),
    [
        ("yolo-fastest/card.json", 0.046),
        ("yolo-fastest/grey-pruned.json", None),
        pytest.param("yolox-nano/card.json", 0.040, marks=slow),
        pytest.param("nanodet-m/card.json", 0.026, marks=slow),
        pytest.param("yolov8n/card.json", 0.030, marks=slow),
    ],
)
def test_detectors_stay_close_to_fp32(data, tmp_path, card, nncf_error):
    scores = quantized_scores(
        data / "models" / card, data / "sets/coco-calib", data / "sets/coco-val", tmp_path
    )
    assert scores["map"] >= scores["against"]["map"] - 0.005
    assert nncf_error is None or scores["score_error"] <= 0.75 * nncf_error


@slow
def test_an_fp16_classifier_loses_at_most_a_point(data, tmp_path):
    images = data / "sets/imagenet"
    scores = quantized_scores(data / "models/squeezenet/card.json", images, images, tmp_path)
    assert scores["top1"] >= scores["against"]["top1"] - 0.01


def test_a_shifted_label_file_is_refused(data, tmp_path):
    names = (data / "models/coco.names").read_text().splitlines()
    card = card_with(
        data / "models/yolo-fastest/card.json", tmp_path / "card.json", labels=["background", *names[:-1]]
    )
    result = spotter(
        "quantize", card, "--calib", data / "sets/coco-calib", "--out", tmp_path / "int8.json", status=1
    )
    assert "baseline is near zero" in result.stderr and "label file" in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["card.json"]


def test_a_swapped_channel_order_is_noticed_first(data, tmp_path):
    card = card_with(data / "models/squeezenet/card.json", tmp_path / "card.json", input={"channels": "RGB"})
    result = spotter(
        "quantize", card, "--calib", data / "sets/imagenet", "--out", tmp_path / "int8.json", status=1
    )
    assert '"channels"' in result.stderr and "Calibrating" not in result.stderr
