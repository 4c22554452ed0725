"""One small network in each form that ONNX Runtime's quantizer writes."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from oracle import infer, noise, parse_model, reference, saved
from programs import spotter_json

NETWORK = """g (float[1,3,24,24] x) => (float[1,32,12,12] map, float[1,10] logits, float[1,10] shares) {
    a = Conv<pads = [1, 1, 1, 1]>(x, stem, bias)
    b = Relu(a)
    c = Conv<pads = [1, 1, 1, 1], group = 16>(b, depthwise)
    gate = Sigmoid(c)
    d = Mul(c, gate)
    e = Conv(d, pointwise, bias)
    f = Add(e, b)
    g = LeakyRelu<alpha = 0.1>(f)
    peaks = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(g)
    means = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(g)
    map = Concat<axis = 1>(peaks, means)
    pooled = GlobalAveragePool(map)
    row = Flatten(pooled)
    hidden = MatMul(row, square)
    logits = Gemm<transB = 1>(hidden, dense, offsets)
    shares = Softmax(logits)
}"""
WEIGHTS = {
    "stem": noise(16, 3, 3, 3) / 5,
    "bias": noise(16, seed=1) / 2,
    "depthwise": noise(16, 1, 3, 3, seed=2) / 3,
    "pointwise": noise(16, 16, 1, 1, seed=3) / 4,
    "square": noise(32, 32, seed=4) / 6,
    "dense": noise(10, 32, seed=5) / 6,
    "offsets": noise(10, seed=6) / 4,
}
X = noise(1, 3, 24, 24, seed=7)
U8, S8 = QuantType.QUInt8, QuantType.QInt8


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": X}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.fixture
def original(tmp_path):
    return saved(onnx.shape_inference.infer_shapes(parse_model(NETWORK, **WEIGHTS)), tmp_path)


def assert_same_but_for_ties(model):
    """A rounding tie may fall either way, and moves what follows by a step or two of the 255."""
    for got, wanted in zip(infer(model, X), reference(model, X), strict=True):
        steps = np.abs(got - wanted) / (max(np.ptp(wanted), 1) / 255)
        assert steps.max() <= 3
        assert steps.mean() <= (0.1 if steps.size > 100 else 1)
    assert spotter_json("bench", model, "--seconds", 0.001)["precision"] == "int8"


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("activations", "weights"), [(U8, S8), (S8, S8), (U8, U8)])
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_static(original, form, activations, weights, per_channel):
    model = original.with_name("int8.onnx")
    options = {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    # Without VNNI, ONNX Runtime's own integer kernels are exact only for weights of 7 bits.
    quantization.quantize_static(
        original, model, Calibration(), form, reduce_range=form == QuantFormat.QOperator, **options
    )
    assert_same_but_for_ties(model)


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic(original, per_channel):
    model = original.with_name("int8.onnx")
    quantization.quantize_dynamic(original, model, per_channel=per_channel, weight_type=U8)
    assert_same_but_for_ties(model)
