"""inspect, profile, bench and infer, on a tiny model."""

import json
import xml.etree.ElementTree as ElementTree

import jsonschema
import numpy as np
import onnx
import onnxruntime
import pytest
from programs import ROOT, spotter, spotter_json
from toys import colour_card

CARD_SCHEMA = json.loads((ROOT / "schemas/card.schema.json").read_text())
MULTIPLICATIONS = 16 * 16 * (3 * 64 + 64 * 64 * 9 + 64 * 3)


@pytest.fixture
def card(tmp_path):
    folder = tmp_path / "mes modèles"
    folder.mkdir()
    return colour_card(folder, ballast=1)


@pytest.fixture
def model(card):
    return card.with_suffix(".onnx")


def edit(file, change):
    model = onnx.load(file)
    change(model)
    onnx.save(model, file)


def open_size(model):
    for axis in (0, 2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"open{axis}"


def test_inspect_counts_what_the_model_holds(card):
    report = spotter_json("inspect", card)
    assert report["inputs"] == [{"name": "x0", "type": "f32", "shape": [1, 3, 16, 16]}]
    assert report["outputs"][0]["shape"] == [1, 3]
    assert (report["channels"], report["decoder"], report["classes"]) == ("RGB", "logits", 3)
    assert report["parameters"] * 16 * 16 == report["multiplications"] == MULTIPLICATIONS
    assert report["weight_bytes"] == 4 * report["parameters"]
    assert report["activation_bytes"] >= 2 * 4 * 64 * 16 * 16
    layers = [layer for layer in report["layers"] if layer["multiplications"]]
    assert [(layer["stored_precision"], layer["precision"]) for layer in layers] == [("fp32", "fp32")] * 3


def test_inspect_puts_models_side_by_side(card, tmp_path):
    small = colour_card(tmp_path, "small")
    rows = [line.split() for line in spotter("inspect", card, small).stdout.splitlines()]
    assert ["Parameters", "37.2", "k", "18"] in rows
    assert len(spotter_json("inspect", card, small)["models"]) == 2
    spotter("inspect", card, small, "--graph", tmp_path / "graph.svg", status=2)


def test_names_stay_text_in_the_drawing_and_on_the_terminal(model, tmp_path):
    edit(model, lambda m: setattr(m.graph.node[0], "name", "<script>&\x1b[2J"))
    assert "\x1b" not in spotter("inspect", model, "--graph", tmp_path / "graph.svg").stdout
    drawing = ElementTree.parse(tmp_path / "graph.svg")
    assert len(drawing.findall(".//*[@class='step']")) == len(spotter_json("inspect", model)["layers"])
    assert any("<script>&" in (text.text or "") for text in drawing.findall(".//{*}text"))


def test_a_draft_loads_once_the_channel_order_is_stated(model, tmp_path):
    edit(model, lambda m: onnx.helper.set_model_props(m, {"names": "{0: 'r', 1: 'g', 2: 'b'}"}))
    file = tmp_path / "draft.json"
    spotter("inspect", model, "--card", file)
    assert "exists" in spotter("inspect", model, "--card", file, status=1).stderr
    assert "input.channels" in spotter("inspect", file, status=1).stderr
    draft = json.loads(file.read_text())
    assert (draft["labels"], draft["output"]["decoder"]) == (["r", "g", "b"], "logits")
    draft["input"]["channels"] = "BGR"
    jsonschema.validate(draft, CARD_SCHEMA)
    file.write_text(json.dumps(draft))
    assert spotter_json("inspect", file)["channels"] == "BGR"


def test_the_schema_and_the_program_take_the_same_output_keys(card):
    values = {"nms_iou": 0.5, "nms_across_classes": True, "strides": [8], "normalized": True}
    values |= {"scale_x_y": 1.1, "new_coords": True, "min_sizes": [[8]], "priors": [[1] * 4]}
    values |= {"variances": [1, 1], "anchors": [[[1, 2]]]}
    document, validator = json.loads(card.read_text()), jsonschema.Draft202012Validator(CARD_SCHEMA)
    for decoder in CARD_SCHEMA["properties"]["output"]["properties"]["decoder"]["enum"]:
        base = {"decoder": decoder} | ({"anchors": values["anchors"]} if decoder == "yolov4" else {})
        keys = [key for key in values if validator.is_valid(document | {"output": base | {key: values[key]}})]
        card.write_text(json.dumps(document | {"output": base | {"?": 0}}))
        refusal = spotter("inspect", card, status=1).stderr.partition('unknown key "?"')[2]
        assert [key for key in values if key in refusal] == keys, decoder


def test_an_open_size_comes_from_the_card_or_the_option(card, model):
    edit(model, open_size)
    assert "input.width" in spotter("bench", card, status=1).stderr
    assert "--size" in spotter("bench", model, status=1).stderr
    assert spotter_json("inspect", model, "--size", "32x8")["inputs"][0]["shape"] == [1, 3, 8, 32]
    spotter("inspect", model, "--size", "32x", status=2)


def test_profile_accounts_for_all_the_work(card, tmp_path):
    report = spotter_json("profile", card, "--seconds", 0.01, "--trace", tmp_path / "trace.json")
    layers = report["layers"]
    assert sum(layer["multiplications"] for layer in layers) == MULTIPLICATIONS
    assert sum(layer["ms"] for layer in layers) == pytest.approx(report["total_ms"])
    assert all(layer["kernel"] and layer["input_type"] and layer["output_type"] for layer in layers)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events[: len(layers) + 1]] == ["Frame"] + [x["name"] for x in layers]
    top = spotter_json("profile", card, "--seconds", 0.01, "--top", 2)["layers"]
    assert len(top) == 2 and top[0]["ms"] >= top[1]["ms"]
    assert "GMAC/s" in spotter("profile", card, "--seconds", 0.01).stdout


def test_a_report_never_replaces_the_model(card, model):
    before = card.read_bytes(), model.read_bytes()
    spotter("profile", card, "--trace", card, status=1)
    spotter("inspect", card, "--graph", model, status=1)
    assert (card.read_bytes(), model.read_bytes()) == before


def test_bench_reports_throughput_and_latency(card):
    report = spotter_json("bench", card, "--seconds", 0.02, "--threads", 2)
    assert 0 < report["latency_min_ms"] <= report["latency_ms"] <= report["latency_p99_ms"]
    assert report["gmac_per_second"] == pytest.approx(report["fps"] * MULTIPLICATIONS / 1e9)
    assert "frames/s" in spotter("bench", card, "--seconds", 0.01).stdout


@pytest.mark.parametrize(
    "saved",
    [lambda x: x, lambda x: x[0], np.asfortranarray, lambda x: x.astype(">f8"), lambda x: x.astype("u1")],
    ids=["plain", "no batch", "fortran", "big-endian double", "bytes"],
)
def test_infer_reads_tensors_however_they_are_saved(model, tmp_path, saved):
    edit(model, open_size)
    tensor = np.random.default_rng(0).integers(0, 255, (1, 3, 5, 9)).astype(np.float32)
    np.save(tmp_path / "in.npy", saved(tensor))
    spotter("infer", model, tmp_path / "in.npy", "--out", tmp_path / "new/out")
    (wanted,) = onnxruntime.InferenceSession(model).run(None, {"x0": tensor})
    np.testing.assert_allclose(np.load(tmp_path / "new/out/0.npy"), wanted, rtol=1e-5)


def test_infer_explains_a_bad_tensor(model, tmp_path):
    file = tmp_path / "in.npy"

    def refusal():
        message = spotter("infer", model, file, "--out", tmp_path / "out", status=1).stderr
        assert str(file) in message
        return message

    np.save(file, np.zeros((1, 16, 16, 3), np.float32))
    assert "the model takes" in refusal()
    file.write_bytes(file.read_bytes()[:-1])
    assert "bytes of data" in refusal()
    np.save(file, np.array(["text"]))
    assert "not real numbers" in refusal()
    file.write_text("1,2,3\n" * 9)
    assert "numpy.save" in refusal()
    assert not (tmp_path / "out").exists()
