"""The models in SPOTTER_DATA, through the commands."""

import json
import os
from pathlib import Path

import cv2
import jsonschema
import numpy as np
import onnxruntime
import pytest
from programs import ROOT, spotter, spotter_json

PICTURE = "sets/coco-val/images/000000005001.jpg"
BENCH_MODELS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "spotter/models"

# The stored and the executed precision, the data set, and what ONNX Runtime scores on it.
CARDS = {
    "yolox-nano/card.json": ("fp32", "fp32", "coco-val", 0.279),
    "yolox-nano/int8.json": ("int8", "int8", "coco-val", 0.275),
    "yolov8n/card.json": ("fp32", "fp32", "coco-val", 0.357),
    "yolov8n/int8.json": ("int8", "int8", "coco-val", 0.359),
    "yolov8n/dynamic-int8.json": ("int8", "int8", "coco-val", 0.355),
    "nanodet-m/card.json": ("fp32", "fp32", "coco-val", 0.227),
    "yolo-fastest/card.json": ("fp32", "fp32", "coco-val", 0.139),
    "yolo-fastest/grey-pruned.json": ("fp32", "fp32", "coco-val", 0.071),
    "squeezenet/card.json": ("fp16", "fp32", "imagenet", 0.612),
    "mobilenet-v2/card.json": ("int8", "int8", "imagenet", 0.634),
}


@pytest.mark.parametrize("name", CARDS)
def test_a_card_loads_as_it_is(data, name):
    card = data / "models" / name
    jsonschema.validate(
        json.loads(card.read_text()), json.loads((ROOT / "schemas/card.schema.json").read_text())
    )
    report = spotter_json("inspect", card, "--summary")
    assert (report["stored_precision"], report["precision"]) == CARDS[name][:2]


@pytest.mark.slow
@pytest.mark.parametrize("name", CARDS)
def test_a_card_scores_as_with_onnx_runtime(data, name):
    dataset, wanted = CARDS[name][2:]
    key, noise = ("top1", 0.015) if dataset == "imagenet" else ("map", 0.005)
    score = spotter_json("eval", data / "models" / name, data / "sets" / dataset)[key]
    print(name, key, score)
    assert score == pytest.approx(wanted, abs=noise)


def test_a_negative_variance_is_refused_by_name(data):
    assert (
        "l36.var" in spotter("inspect", data / "models/yolo-fastest/negative-variance.json", status=1).stderr
    )


# With the largest value of a pixel, and the decoder that a drafted card must name.
FLOAT_MODELS = {
    "yolox-nano/yolox_nano.onnx": (255, "yolox"),
    "yolov8n/yolov8n.onnx": (1, "yolov8"),
    "nanodet-m/nanodet_m_320.onnx": (2, "nanodet"),
    "yolo-fastest/yolo_fastest.onnx": (1, "yolov4"),
    "yolo-fastest/yolo_fastest_grey_pruned.onnx": (1, "yolov4"),
    "squeezenet/SqueezeNet_fp16.onnx": (128, "probabilities"),
    "yunet/yunet_n_dynamic.onnx": (255, "yunet"),
    "ultraface/version-RFB-320.onnx": (1, "ssd"),
}


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_float_outputs_match_onnx_runtime(data, name, tmp_path):
    file, options = data / "models" / name, onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(file, options)
    (picture,) = session.get_inputs()
    _, channels, height, width = (length if isinstance(length, int) else 160 for length in picture.shape)
    pixels = cv2.resize(cv2.imread(str(data / PICTURE)), (width, height)).transpose(2, 0, 1)[None, :channels]
    tensor = (pixels / 255 * FLOAT_MODELS[name][0]).astype(np.float16 if "16" in picture.type else np.float32)
    np.save(tmp_path / "in.npy", tensor)
    spotter("infer", file, tmp_path / "in.npy", "--out", tmp_path)
    for index, wanted in enumerate(session.run(None, {picture.name: tensor})):
        got = np.load(tmp_path / f"{index}.npy")
        assert got.shape == wanted.shape
        assert np.abs(got - wanted).max() <= 1e-3 * np.ptp(wanted)


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_a_draft_names_the_right_decoder(data, name):
    draft = spotter_json("inspect", data / "models" / name, "--summary")["card"]
    assert draft["output"]["decoder"] == FLOAT_MODELS[name][1]


def check_stays_in_8_bits(card):
    """Of every step that lies on a way from the first convolution to one of the last."""
    layers = spotter_json("profile", card, "--seconds", 0.001)["layers"]
    weighted = [layer for layer in layers if layer["multiplications"]]
    in_int8 = [layer for layer in weighted if layer["precision"] == "int8"]
    # The only float products may be those of YOLOv8's box decoding.
    assert sum(x["multiplications"] for x in in_int8) > 0.999 * sum(x["multiplications"] for x in weighted)
    assert not [layer["kernel"] for layer in weighted if "ref" in layer["kernel"]]
    feeding = set()
    for layer in reversed(layers):
        if layer in in_int8 or layer["index"] in feeding:
            feeding.update(layer["sources"])
    body = [layer for layer in layers if layer["index"] in feeding and layer["index"] >= weighted[0]["index"]]
    assert len(body) > 0.8 * len(weighted)
    assert [
        layer for layer in body if "conversion_reason" in layer or layer["output_type"] not in ("u8", "s8")
    ] == []


@pytest.mark.parametrize("name", ["yolox-nano/int8.json", "yolov8n/int8.json", "mobilenet-v2/card.json"])
def test_int8_has_no_reorder_and_no_float_tensor(data, name):
    check_stays_in_8_bits(data / "models" / name)


@pytest.mark.slow
@pytest.mark.parametrize("card", ["nncf.json", "spotter/int8.json"])
@pytest.mark.parametrize(
    "name", ["resnet50", "mobilenet-v2", "yolox-nano", "yolov8n", "nanodet-m", "yolo-fastest"]
)
def test_the_benchmarks_int8_has_no_reorder_and_no_float_tensor(name, card):
    if not (BENCH_MODELS / name / card).exists():
        pytest.skip("bench/run --prepare makes this model")
    check_stays_in_8_bits(BENCH_MODELS / name / card)
