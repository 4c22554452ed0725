"""`spotter quantize` on small networks, with ONNX Runtime as the judge of its files."""

import json
import os
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from programs import SPOTTER, spotter, spotter_json
from service import wait_until
from small_networks import SIDE, Net, onnx_runtime_outputs, tensors_of, write_pictures
from toy_scenes import scene_clip


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("pictures"), 60)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("unseen"), 40, seed=2)


def mixed_network(folder, seed=1, **input_keys):
    """One of each thing that mobile networks are made of."""
    net = Net(seed)
    x = net.silu(net.conv("x", 3, 16, 3, 2, name="stem"))
    x = net.op("Add", x, net.conv(net.op("Clip", net.conv(x, 16, 16, 3, group=16), 0.0, 6.0), 16, 16))
    left, right = net.op("Split", x, outputs=2, axis=1)
    x = net.op("Concat", left, net.op("LeakyRelu", net.conv(right, 8, 8, 3), alpha=0.1), axis=1)
    x = net.op("Transpose", net.op("Reshape", x, [1, 2, 8, 16, 16]), perm=[0, 2, 1, 3, 4])
    x = net.op("MaxPool", net.op("Reshape", x, [1, 16, 16, 16]), kernel_shape=[2, 2], strides=[2, 2])
    x = net.op("Relu", net.conv(x, 16, 24, 3, group=2))
    x = net.op("Mul", x, net.op("Sigmoid", net.conv(net.op("GlobalAveragePool", x), 24, 24)))
    x = net.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode="nearest")
    x = net.op("Gemm", net.pooled(net.silu(net.conv(x, 24, 32))), net.weights(16, 32), np.zeros(16), transB=1)
    x = net.op(
        "Add", net.op("MatMul", net.op("Relu", x), net.weights(10, 16).T), net.weights(10, 1)[:, 0] / 9
    )
    return net.save(folder, x, **input_keys)


def quantize(card, pictures, *options, out="int8.json", **keys):
    return spotter_json("quantize", card, "--calib", pictures, "--out", card.parent / out, *options, **keys)


def refusal(card, pictures, *options, status=1):
    before = set(card.parent.iterdir())
    result = spotter(
        "quantize", card, "--calib", pictures, "--out", card.parent / "int8.json", *options, status=status
    )
    assert set(card.parent.iterdir()) == before
    return result.stderr


def outputs_of(folder, pictures):
    tensors = tensors_of(pictures)
    return [onnx_runtime_outputs(folder / name, tensors) for name in ("card.onnx", "int8.onnx")]


def relative_error(folder, pictures):
    exact, quantized = outputs_of(folder, pictures)
    return np.linalg.norm(quantized - exact) / np.linalg.norm(exact)


def constants_of(file):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(file).graph.initializer}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_file_is_standard_and_means_the_same_in_both_runtimes(tmp_path, pictures, unseen, seed):
    card = mixed_network(tmp_path, seed)
    report = quantize(card, pictures, "--max-drop", 1)
    assert (report["int8_layers"], report["float_layers"]) == (9, [])
    assert report["calibration_frames"] + report["check_frames"] == 60
    onnx.checker.check_model(tmp_path / "int8.onnx", full_check=True)
    assert {node.domain for node in onnx.load(tmp_path / "int8.onnx").graph.node} == {""}
    assert json.loads((tmp_path / "int8.json").read_text())["reference"] == "card.json"
    assert relative_error(tmp_path, unseen) < 0.02
    scored = spotter_json("eval", tmp_path / "int8.json", unseen, "--against", card)
    assert scored["model"]["precision"] == "int8"
    assert scored["score_error"] < 0.01


@pytest.mark.parametrize(
    "options",
    [
        ["--ranges", "min-max"],
        ["--ranges", "percentile", "--percentile", 99.9],
        ["--symmetric"],
        ["--per-tensor"],
        ["--rounding", "nearest"],
        ["--no-bias-correction"],
        ["--full-weights"],
    ],
)
def test_each_method_gives_another_close_model(tmp_path, pictures, unseen, options):
    card = mixed_network(tmp_path)
    quantize(card, pictures, "--max-drop", 1, out="default.json")
    quantize(card, pictures, "--max-drop", 1, *options)
    assert (tmp_path / "int8.onnx").read_bytes() != (tmp_path / "default.onnx").read_bytes()
    assert relative_error(tmp_path, unseen) < 0.05


def test_the_same_inputs_give_the_same_file_on_one_core_and_on_all(tmp_path, pictures):
    card = mixed_network(tmp_path)
    quantize(card, pictures, out="all.json")
    quantize(
        card,
        pictures,
        out="one.json",
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert (tmp_path / "all.onnx").read_bytes() == (tmp_path / "one.onnx").read_bytes()


def test_neighbouring_weights_cannot_saturate_avx2(tmp_path, pictures):
    quantize(mixed_network(tmp_path), pictures, "--max-drop", 1)
    weights = [
        w.astype(int)
        for w in constants_of(tmp_path / "int8.onnx").values()
        if w.dtype == np.int8 and w.ndim == 4
    ]
    dense = [w for w in weights if w.shape[1] >= 8]
    assert len(dense) == 5
    assert max(abs(w[:, 0::2] + w[:, 1::2]).max() for w in dense) == 128


@pytest.mark.parametrize("mean", [0.0, 0.5, 0.485])
def test_pixels_enter_without_loss(tmp_path, pictures, mean):
    net = Net()
    card = net.save(
        tmp_path, net.pooled(net.op("Conv", "x", np.eye(3)[..., None, None])), mean=[mean] * 3, std=[0.25] * 3
    )
    quantize(card, pictures, "--max-drop", 1)
    flat = [np.full((1, 3, SIDE, SIDE), (level / 255 - mean) / 0.25, "f") for level in range(256)]
    expected = [tensor[0, :, 0, 0] for tensor in flat]
    np.testing.assert_allclose(onnx_runtime_outputs(tmp_path / "int8.onnx", flat), expected, atol=1e-4)


def test_dead_and_tiny_channels_keep_their_bias(tmp_path, pictures, unseen):
    net = Net()
    first, first_bias = net.weights(8, 3, 3, 3), np.zeros(8)
    first[0] = 0
    first_bias[1] = -100  # a ReLU that never fires
    first[2] *= 1e-20
    last, last_bias = net.weights(6, 8, 1, 1), np.array([0.7, -1.2, 0, 0, 0, 0])
    last[0], last[1] = 0, 1e-12
    x = net.op("Relu", net.op("Conv", "x", first, first_bias))
    x = net.op("Relu", net.op("Conv", x, net.weights(8, 1, 3, 3), group=8))
    quantize(net.save(tmp_path, net.pooled(net.op("Conv", x, last, last_bias))), pictures, "--max-drop", 1)

    for name, value in constants_of(tmp_path / "int8.onnx").items():
        assert np.isfinite(value).all(), name
        assert not name.endswith("/scale") or (value > 0).all(), name
    assert relative_error(tmp_path, unseen) < 0.01
    np.save(tmp_path / "in.npy", tensors_of(unseen)[0])
    spotter("infer", tmp_path / "int8.json", tmp_path / "in.npy", "--out", tmp_path / "out")
    for outputs in (outputs_of(tmp_path, unseen)[1], np.load(tmp_path / "out" / "0.npy")):
        np.testing.assert_allclose(outputs[0, :2], [0.7, -1.2], atol=1e-5)


def test_a_constant_channel_does_not_look_clipped_to_the_audit(tmp_path, pictures, service):
    net = Net()
    first = net.weights(8, 3, 1, 1)
    first[:4] = 0
    x = net.op("Relu", net.op("Conv", "x", first, np.linspace(0.3, 2, 8)))
    quantize(net.save(tmp_path, net.pooled(net.conv(x, 8, 3))), pictures, "--max-drop", 1)
    stream = {"name": "gate", "source": scene_clip(tmp_path, [0.5] * 20), "model": tmp_path / "int8.json"}
    service.start([stream | {"loop": True}], subscribe=False, audit={"budget": 0.5})
    audit = wait_until(lambda: (seen := service.call("audit", stream="gate"))["frames"] > 100 and seen)
    assert audit["drift"]["saturation"] < 0.02


def test_a_channel_has_room_for_a_class_that_calibration_did_not_show(tmp_path, pictures):
    """Each of 64 channels peaks at 1 for a colour of its own, and falls off steeply around it."""
    net = Net()
    colours = np.random.default_rng(0).uniform(0.2, 0.8, (64, 3))
    offsets = net.op("Sub", net.op("Reshape", net.pooled("x"), [1, 1, 3]), colours)
    distances = net.op("ReduceL2", offsets, axes=[2], keepdims=0)
    features = net.op("Exp", net.op("Mul", distances, -15.0))
    quantize(net.save(tmp_path, net.op("MatMul", features, np.eye(64))), pictures, "--max-drop", 1)
    flat = [np.broadcast_to(colour[:, None, None], (1, 3, SIDE, SIDE)).astype("f") for colour in colours]
    assert np.median(np.diag(onnx_runtime_outputs(tmp_path / "int8.onnx", flat))) > 0.95


def test_a_tail_that_joins_boxes_and_scores_stays_in_float(tmp_path, pictures, unseen):
    net = Net()
    x = net.silu(net.conv("x", 3, 16, 3, 8))
    bins = net.op(
        "Softmax",
        net.op("Transpose", net.op("Reshape", net.conv(x, 16, 16), [1, 4, 4, 16]), perm=[0, 2, 1, 3]),
        axis=1,
    )
    boxes = net.op("Reshape", net.op("Conv", bins, np.arange(4.0).reshape(1, 4, 1, 1)), [1, 4, 16])
    scores = net.op("Sigmoid", net.op("Reshape", net.conv(x, 16, 3), [1, 3, 16]))
    card = net.save(
        tmp_path,
        net.op("Concat", net.op("Mul", boxes, [[10.0], [10.0], [200.0], [200.0]]), scores, axis=1),
        decoder="yolov8",
    )
    card.write_text(json.dumps(json.loads(card.read_text()) | {"labels": ["a", "b", "c"]}))
    # The boxes reach far past the picture, and one 8-bit scale for both would leave the scores a single step.
    assert quantize(card, pictures, "--max-drop", 1)["int8_layers"] == 3
    exact, quantized = outputs_of(tmp_path, unseen)
    assert exact[:, :4].max() > 255
    assert abs(exact - quantized)[:, 4:].max() < 0.01


def fragile_network(folder):
    """The classes depend on differences between the weights of "fragile" that 8 bits cannot hold."""
    net = Net()
    colour, common = np.eye(3), np.ones((3, 3)) * 300
    x = net.op(
        "Conv",
        net.op("Relu", net.op("Conv", "x", colour[..., None, None])),
        np.vstack([common + colour, common])[..., None, None],
        name="fragile",
    )
    x = net.op("Conv", net.op("Relu", x), np.hstack([colour, -colour])[..., None, None], name="difference")
    x = net.op("Conv", net.op("Relu", x), np.tile(colour[..., None, None], (1, 1, 5, 5)), pads=[2] * 4)
    return net.save(folder, net.pooled(x))


def test_the_harmful_layers_return_to_float(tmp_path, pictures, unseen):
    card = fragile_network(tmp_path)
    assert quantize(card, pictures, "--max-drop", 1, "--validate", unseen)["drop"] > 0.1
    report = quantize(card, pictures, "--validate", unseen)
    names = [layer["name"] for layer in report["float_layers"]]
    assert names in (["fragile"], ["fragile", "difference"])
    assert report["drop"] - report["noise_allowance"] <= 0.01
    assert (report["calibration_frames"], report["check_frames"]) == (60, 40)
    assert report["latency_ms"].keys() == {"all_int8", "as_written"}
    exact, quantized = outputs_of(tmp_path, unseen)
    assert (exact.argmax(1) == quantized.argmax(1)).mean() >= 0.95
    assert "fragile" in spotter("quantize", card, "--calib", pictures, "--out", tmp_path / "int8.json").stdout


def test_a_near_tie_that_breaks_the_other_way_is_a_small_loss(tmp_path, pictures, unseen):
    """The twins tie in a third of the frames; in the others one class is far ahead."""
    net = Net()
    weights = np.vstack([40 * np.eye(3), [40, 0.02, -0.02]])
    card = net.save(tmp_path, net.pooled(net.op("Conv", "x", weights[..., None, None])))
    report = quantize(card, pictures, "--validate", unseen)
    assert report["metric"] == "weighted_agreement"
    assert report["agreement"] < 0.95
    assert report["drop"] < 0.002 and report["float_layers"] == []


@pytest.mark.parametrize("boldness", [0.001, 1, 30])
def test_a_damaged_classifier_is_refused_however_timid_its_scores(tmp_path, pictures, boldness):
    net = Net()
    x = net.op("Conv", "x", boldness * (np.eye(3) + 3000)[..., None, None])
    assert "cannot be kept within 0.01" in refusal(net.save(tmp_path, net.pooled(x)), pictures)


def test_padded_convolutions_are_guarded_for_other_runtimes_at_no_cost_here(tmp_path, pictures):
    quantize(mixed_network(tmp_path), pictures, "--max-drop", 1)
    nodes = onnx.load(tmp_path / "int8.onnx").graph.node
    # Two dense 3x3 layers follow the stem. One reads a split tensor, the other that and one more.
    assert sum(node.op_type == "Round" for node in nodes) == 2
    steps = spotter_json("profile", tmp_path / "int8.json", "--seconds", 0.01)["layers"]
    assert [step["precision"] for step in steps if step["operation"].startswith("Conv 3x3")] == ["int8"] * 3


def test_a_bound_that_cannot_be_met_writes_nothing(tmp_path, pictures):
    net = Net()
    x = net.op(
        "Conv", "x", (np.eye(3) + 3000)[..., None, None]
    )  # the classes differ by less than a weight's step
    assert "cannot be kept within 0.01" in refusal(net.save(tmp_path, net.pooled(x)), pictures)


def test_the_cards_script_decides_what_counts_as_a_loss(tmp_path, pictures):
    net = Net()
    card = net.save(tmp_path, net.pooled(net.op("Conv", "x", (np.eye(3) + 3000)[..., None, None])))
    assert "cannot be kept" in refusal(card, pictures)
    (tmp_path / "any.py").write_text(
        "def process(frame):\n    return [{'label': '0', 'confidence': 0.9}] if frame.labels else []\n"
    )
    card.write_text(json.dumps(json.loads(card.read_text()) | {"script": "any.py"}))
    report = quantize(card, pictures)
    assert (report["agreement"], report["float_layers"]) == (1, [])
    assert json.loads((tmp_path / "int8.json").read_text())["script"] == "any.py"


def test_a_set_in_which_nothing_is_found_proves_nothing(tmp_path, pictures):
    net = Net()
    x = net.op("Conv", "x", np.zeros((7, 3, 8, 8)), [9.0] * 4 + [0.01] * 3, strides=[8, 8])
    card = net.save(tmp_path, net.op("Reshape", x, [1, 7, 16]), decoder="yolov8")
    assert "finds something in 0 of the" in refusal(card, pictures)


def test_layers_can_be_kept_in_float_by_name(tmp_path, pictures):
    card = mixed_network(tmp_path)
    assert "stem" in refusal(card, pictures, "--keep-float", "stemm")
    report = quantize(card, pictures, "--keep-float", "stem", "--max-drop", 1)
    assert [layer["name"] for layer in report["float_layers"]] == ["stem"]


def test_a_quantized_card_stands_for_its_reference(tmp_path, pictures):
    quantize(mixed_network(tmp_path), pictures)
    quantize(tmp_path / "int8.json", pictures, out="again.json")
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "int8.onnx").read_bytes()


def test_bad_requests_are_refused_before_the_work(tmp_path, pictures):
    card = mixed_network(tmp_path)
    assert "too few" in refusal(card, write_pictures(tmp_path / "few", 3))
    assert "--ranges percentile" in refusal(card, pictures, "--percentile", 99, status=2)
    original = card.read_bytes()
    assert "float original" in spotter("quantize", card, "--calib", pictures, "--out", card, status=1).stderr
    assert card.read_bytes() == original


def test_unreadable_pictures_are_listed(tmp_path):
    folder = write_pictures(tmp_path / "bad", 20)
    (folder / "0003.png").write_bytes(b"no picture")
    result = spotter("quantize", mixed_network(tmp_path), "--calib", folder, "--out", tmp_path / "int8.json")
    assert "0003.png" in result.stderr


def many_pictures(folder, pictures, count):
    folder.mkdir()
    files = sorted(pictures.iterdir())
    for index in range(count):
        (folder / f"{index}.png").write_bytes(files[index % len(files)].read_bytes())
    return folder


def test_memory_does_not_grow_with_the_pictures(tmp_path, pictures):
    card = mixed_network(tmp_path)

    def peak_kib(count):
        folder = many_pictures(tmp_path / str(count), pictures, count)
        arguments = [
            "quantize",
            card,
            "--calib",
            folder,
            "--frames",
            count,
            "--max-drop",
            1,
            "--out",
            tmp_path / "int8.json",
        ]
        timed = subprocess.run(
            ["time", "-f", "%M", SPOTTER, *map(str, arguments)], capture_output=True, text=True, check=True
        )
        return int(timed.stderr.splitlines()[-1])

    # A picture's tapped tensors take 100 KiB; its name in the list takes 1.
    assert peak_kib(2000) - peak_kib(50) < 4 * 2000


def test_ctrl_c_leaves_nothing_behind(tmp_path, pictures):
    card, folder = mixed_network(tmp_path), many_pictures(tmp_path / "many", pictures, 3000)
    command = [
        SPOTTER,
        "quantize",
        card,
        "--calib",
        folder,
        "--frames",
        "3000",
        "--out",
        tmp_path / "out" / "int8.json",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "Checking FP32" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode != 0
    assert not (tmp_path / "out").exists()
