"""eval and doctor on real models, against values from ONNX Runtime and pycocotools."""

import json

import pytest
from coco_oracle import pycocotools_stats
from programs import spotter_json
from toy_scenes import card_with

slow = pytest.mark.slow
OTHER_ORDER = {"RGB": "BGR", "BGR": "RGB"}


def dataset_for(data, card):
    return data / "sets" / ("imagenet" if card.startswith(("squeezenet", "mobilenet")) else "coco-val")


def test_map_equals_pycocotools_and_differences_are_paired(data, tmp_path):
    models, dataset, found = data / "models/yolox-nano", data / "sets/coco-val", tmp_path / "found.jsonl"
    result = spotter_json(
        "eval", models / "int8.json", dataset, "--against", models / "card.json", "--predictions", found
    )
    expected = pycocotools_stats(dataset / "instances.json", found.read_text().splitlines())
    assert [result["map"], result["map50"], result["map75"]] == pytest.approx(expected, abs=1e-4)
    assert (result["map"], result["against"]["map"]) == pytest.approx((0.275, 0.279), abs=0.003)

    low, high = result["map_difference_interval"]
    assert low < result["map"] - result["against"]["map"] < high
    assert high - low < (result["map_interval"][1] - result["map_interval"][0]) / 2
    assert result["score_error"] == pytest.approx(0.040, abs=0.005)


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ("yolo-fastest/card.json", {"map": 13.9, "map50": 29.1}),
        ("mobilenet-v2/card.json", {"top1": 63.4}),
        pytest.param("yolo-fastest/grey-pruned.json", {"map": 7.1, "map50": 20.7}, marks=slow),
        pytest.param("yolov8n/card.json", {"map": 35.7, "map50": 53.3}, marks=slow),
        pytest.param("yolov8n/int8.json", {"map": 35.9}, marks=slow),
        pytest.param(
            "yolov8n/int8.json", {"map50": 53.0}, marks=[slow, pytest.mark.xfail(reason="Spotter gives 53.4")]
        ),
        pytest.param("yolov8n/dynamic-int8.json", {"map": 35.5, "map50": 53.3}, marks=slow),
        pytest.param("nanodet-m/card.json", {"map": 22.7, "map50": 38.0}, marks=slow),
        pytest.param("squeezenet/card.json", {"top1": 61.2}, marks=slow),
    ],
)
def test_reference_values(data, card, expected):
    result = spotter_json("eval", data / "models" / card, dataset_for(data, card))
    noise = 1.5 if "top1" in expected else 0.3
    assert {key: 100 * result[key] for key in expected} == pytest.approx(expected, abs=noise)


@pytest.mark.parametrize(
    "card",
    [
        "yolo-fastest/card.json",
        *(
            pytest.param(f"{name}/card.json", marks=slow)
            for name in ("yolox-nano", "yolov8n", "nanodet-m", "squeezenet", "mobilenet-v2")
        ),
    ],
)
def test_doctor_finds_a_swapped_channel_order(data, tmp_path, card):
    right = json.loads((data / "models" / card).read_text())["input"]["channels"]
    wrong = card_with(data / "models" / card, tmp_path / "card.json", input={"channels": OTHER_ORDER[right]})
    result = spotter_json(
        "doctor",
        wrong,
        dataset_for(data, card),
        "--frames",
        200 if dataset_for(data, card).name == "imagenet" else 50,
    )
    assert result["verdict"] == "suspect"
    assert result["cures"][0]["change"] == f'"channels": "{right}"'


def test_doctor_finds_a_wrong_range_without_labels(data, tmp_path):
    wrong = card_with(data / "models/yolo-fastest/card.json", tmp_path / "card.json", input={"range": 255})
    result = spotter_json("doctor", wrong, data / "sets/coco-val/images", "--frames", 24)
    assert result["map"] is None
    assert result["cures"][0]["change"] == '"range": 1, "mean": [0, 0, 0], "std": [1, 1, 1]'


def test_doctor_is_not_fooled_by_settings_that_make_a_model_confident_of_nonsense(data):
    card = data / "models/yolo-fastest/card.json"
    result = spotter_json("doctor", card, data / "sets/coco-val/images", "--frames", 24)
    assert (result["cures"], result["settings"]["scaling"]) == ([], "supported")


def test_doctor_finds_a_label_file_shifted_by_one(data, tmp_path):
    names = (data / "models/coco.names").read_text().splitlines()
    wrong = card_with(
        data / "models/yolo-fastest/card.json", tmp_path / "card.json", labels=["background", *names[:-1]]
    )
    result = spotter_json("doctor", wrong, data / "sets/coco-val", "--frames", 24)
    assert result["map"] < 0.02 < 0.1 < result["map_after_cures"]
    assert "remove the label file's first line" in result["cures"][0]["change"]


def test_doctor_names_the_layers_where_a_quantized_model_leaves_its_reference(data, tmp_path):
    models = data / "models/yolox-nano"
    card = card_with(models / "int8.json", tmp_path / "card.json", reference=models / "card.json")
    layers = spotter_json("doctor", card, data / "sets/coco-val", "--frames", 4)["reference"]["layers"]
    assert len(layers) > 100
    assert 0.01 < layers[0]["added"] == max(layer["added"] for layer in layers)
