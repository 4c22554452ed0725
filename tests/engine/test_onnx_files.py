"""The shapes that ONNX files come in, and files that are not ONNX."""

import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from oracle import assert_as_onnx_runtime, assert_close, infer, noise, parse_model, reference, refusal, saved

X = noise(1, 3, 8, 8)
WEIGHTS = noise(16, 3, 3, 3, seed=1)


def convolution(element="float", weights=WEIGHTS):
    return parse_model(f"g ({element}[1,3,8,8] x) => ({element}[1,16,6,6] y) {{ y = Conv(x, w) }}", w=weights)


def with_external_data(folder):
    options = {"save_as_external_data": True, "location": "model.onnx.data", "size_threshold": 0}
    return saved(convolution(), folder, **options)


def test_fp16_weights_in_int32_data(tmp_path):
    model = convolution("float16")
    model.graph.initializer[0].CopyFrom(helper.make_tensor("w", TensorProto.FLOAT16, WEIGHTS.shape, WEIGHTS))
    assert model.graph.initializer[0].int32_data
    widened = saved(convolution(weights=WEIGHTS.astype(np.float16).astype(np.float32)), tmp_path, "wide.onnx")
    x = X.astype(np.float16)
    assert_close(infer(saved(model, tmp_path), x), reference(widened, x.astype(np.float32)), 1e-6)


def test_external_data_is_found_beside_the_model(tmp_path):
    folder = tmp_path / "modèles d'été"
    folder.mkdir()
    model = with_external_data(folder)
    assert_close(infer(model.relative_to(tmp_path), X, cwd=tmp_path), reference(model, X))


def test_external_data_that_is_cut_or_missing_is_refused(tmp_path):
    model, weights = with_external_data(tmp_path), tmp_path / "model.onnx.data"
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "cut short" in refusal(model)
    weights.unlink()
    assert "keep that file beside the model" in refusal(model)


@pytest.mark.parametrize("location", ["../model.onnx.data", "{}/model.onnx.data"])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    model = onnx.load(with_external_data(tmp_path), load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(tmp_path)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/model.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in refusal(tmp_path / "inner/model.onnx")


def test_weights_past_the_limit_are_refused_before_they_are_read(tmp_path):
    model = onnx.load(with_external_data(tmp_path), load_external_data=False)
    model.graph.initializer[0].dims[0] = 50_000_000
    (tmp_path / "huge.onnx").write_bytes(model.SerializeToString())
    assert "limit of 4096 MiB" in refusal(tmp_path / "huge.onnx")


def test_an_opset_from_the_future_is_refused(tmp_path):
    assert "opset 99" in refusal(
        saved(parse_model("g (float[1] x) => (float[1] y) { y = Relu(x) }", 99), tmp_path)
    )


def test_dynamic_axes_with_a_branch_that_the_shape_decides(tmp_path):
    text = """g (float[N,3,H,W] x) => (float y) {
        c = Conv(x, w)
        shape = Shape(c)
        two = Constant<value_ints = [2]>()
        one = Constant<value_ints = [1]>()
        rows = Gather(shape, two)
        flat = Equal(rows, one)
        y = If(flat) <
            then_branch = a () => (float r) { r = Squeeze(c, two) },
            else_branch = b () => (float r) { r = Relu(c) }>
    }"""
    model = parse_model(text, w=WEIGHTS)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    for branch in model.graph.node[-1].attribute:
        branch.g.output[0].type.tensor_type.ClearField("shape")
    for rows in (3, 5):
        assert_as_onnx_runtime(saved(model, tmp_path), noise(1, 3, rows, 7))


def test_a_branch_that_the_picture_decides_is_refused(tmp_path):
    text = """g (float[1] x) => (float[1] y) {
        lit = Cast<to = 9>(x)
        y = If(lit) <then_branch = a () => (float[1] r) { r = Neg(x) },
                     else_branch = b () => (float[1] r) { r = Relu(x) }>
    }"""
    assert "depends on the picture" in refusal(saved(parse_model(text), tmp_path))


FUNCTIONS = """g (float[1,3,8,8] x) => (float[1,3,8,8] y) {
        t = local.Block<slope = 0.5>(x)
        y = local.Block<slope = -2.0>(t)
    }
    <domain: "local", opset_import: ["" : 17, "local" : 1]>
    Block <slope> (x) => (y) {
        t = LeakyRelu<alpha: float = @slope>(x)
        y = %s(t)
    }"""


def test_local_functions_are_inlined(tmp_path):
    assert_as_onnx_runtime(saved(parse_model(FUNCTIONS % "Tanh"), tmp_path), X)


def test_a_function_that_calls_itself_is_refused(tmp_path):
    assert "limit of 32" in refusal(saved(parse_model(FUNCTIONS % "local.Block"), tmp_path))


def test_chunks_taken_from_a_sequence(tmp_path):
    text = """g (float[1,3,8,8] x) => (float[1,3,2,8] y, float[1,8,8] z) {
        chunks = SplitToSequence<axis = 2>(x, three)
        y = SequenceAt(chunks, last)
        planes = SplitToSequence<axis = 1, keepdims = 0>(x)
        z = SequenceAt(planes, last)
    }"""
    assert_as_onnx_runtime(saved(parse_model(text, three=np.array(3), last=np.array(-1)), tmp_path), X)


def test_channels_last_as_tf2onnx_writes_it(tmp_path):
    text = """g (float[N,15,20,3] x) => (float[N,10] y) {
        scaled = Mul(x, scale)
        centred = Add(scaled, shift)
        planes = Transpose<perm = [0, 3, 1, 2]>(centred)
        stem = Conv<strides = [2, 2], auto_pad = "SAME_UPPER">(planes, w)
        lit = Clip(stem, zero, six)
        padded = Pad(lit, pads)
        deep = Conv<group = 16, strides = [2, 2]>(padded, depthwise)
        pixels = Transpose<perm = [0, 2, 3, 1]>(deep)
        mean = ReduceMean<axes = [1, 2]>(pixels)
        gate = Sigmoid(mean)
        gated = Mul(pixels, gate)
        flat = Reshape(gated, row)
        product = MatMul(flat, dense)
        logits = Add(product, bias)
        y = Softmax(logits)
    }"""
    weights = {"w": WEIGHTS, "depthwise": noise(16, 1, 3, 3), "dense": noise(320, 10) / 99, "bias": noise(10)}
    weights |= {"scale": noise(3), "shift": noise(1, 1, 1, 3), "zero": np.float32(0), "six": np.float32(6)}
    weights |= {"pads": np.array([0, 0, 0, 0, 0, 0, 1, 1]), "row": np.array([-1, 320])}
    assert_as_onnx_runtime(saved(parse_model(text, 13, **weights), tmp_path), noise(1, 15, 20, 3))


@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        ("old.onnx", b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "torch.onnx.export"),
        ("model.H5", b"\x89HDF\r\n\x1a\n", "tf2onnx"),
        ("frozen.pb", b"\x0a\x10\x0a\x01x\x12\x0bPlaceholder", "--graphdef"),
        ("model.tflite", b"\x1c\0\0\0TFL3", "--tflite"),
        ("yolo.weights", b"\0\0\0\0\2\0\0\0\5\0\0\0", "Darknet"),
        ("yolo.cfg", b"\xef\xbb\xbf[net]\r\nbatch=1\r\n", "Darknet"),
        ("model.xml", b'<?xml version="1.0"?>\n<net name="main" version="11">', "OpenVINO IR"),
        ("pointer.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("empty.onnx", b"", "empty"),
        ("cut.onnx", convolution().SerializeToString()[:1000], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_answered_with_the_way_to_onnx(tmp_path, name, content, cure):
    (tmp_path / name).write_bytes(content)
    message = refusal(tmp_path / name)
    assert name in message
    assert cure in message.replace(str(tmp_path / name), "")


def test_a_pytorch_archive_is_recognised_under_any_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "best.onnx", "w") as archive:
        archive.writestr("best/data.pkl", b"\x80\x02")
    assert "torch.onnx.export" in refusal(tmp_path / "best.onnx")
