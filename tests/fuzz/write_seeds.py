"""Usage: write_seeds.py TARGET FOLDER. Writes the first inputs of a fuzz target that are not text."""

import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
from oracle import noise, parse_model

CASES = Path("/usr/share/libonnx-testdata/data")

# Patterns that the passes and the fast kernels look for, which no case of one operator has.
PATTERNS = [
    """a = Pad(x, pads) b = Conv<strides = [2, 2], dilations = [1, 1], group = 1>(a, w, v)
       c = BatchNormalization<epsilon = 0.1>(b, v, v, v, v) d = Sigmoid(c) y = Mul(c, d)""",
    """a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) k = DequantizeLinear<axis = 0>(q, v)
       c = Conv<pads = [1, 1, 1, 1], strides = [1, 1]>(b, k, v) d = Relu(c) e = Add(d, b)
       f = QuantizeLinear<axis = 1>(e, v) g = DequantizeLinear<axis = 1>(f, v) h = Concat<axis = 1>(g, b)
       y = MaxPool<kernel_shape = [2, 2], pads = [0, 0, 1, 1]>(h)""",
    """a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) k = DequantizeLinear<axis = 0>(deep, v)
       c = Conv<group = 4, pads = [1, 1, 1, 1]>(b, k) d = QuantizeLinear(c, s, z)
       e = DequantizeLinear(d, s, z)
       f, g = Split<axis = 1>(e) h = Concat<axis = 1>(g, f) y = Resize<mode = "nearest">(h, , zoom)""",
    """a = QuantizeLinear(x, s, z) b = QLinearConv(a, s, z, q, s, signed, s, z)
       c = com.microsoft.QLinearAdd(b, s, z, b, s, z, s, z)
       d = com.microsoft.QLinearConcat<axis = 1>(s, z, c, s, z)
       e = com.microsoft.QLinearGlobalAveragePool(d, s, z, s, z) f = Flatten(e)
       y = com.microsoft.QGemm<transB = 1>(f, s, z, square, s, signed)""",
    """a, t, u = DynamicQuantizeLinear(x) b = ConvInteger(a, q, u, signed) c = Cast<to = 1>(b) d = Mul(c, t)
       y = Add(d, channels)""",
    """k = Sign(w) a = Sign(x) b = Conv<pads = [1, 1, 1, 1]>(a, k, v) c = PRelu(b, channels)
       d = Concat<axis = 1>(c)
       e = MaxPool<kernel_shape = [2, 2]>(d) f = FakeQuantize<levels = 2>(e, channels, channels, zero, s)
       g = Conv<strides = [1, 1]>(f, k) h = Mul(g, channels) i = Add(h, s) y = Sign(i)""",
    """a = onnx.brevitas.BipolarQuant(x, s) b = onnx.brevitas.Quant<signed = 1, narrow = 0>(w, s, zero, three)
       c = Conv(a, b) d = FakeQuantize<levels = 256>(c, zero, channels, zero, channels) e = Greater(d, s)
       y = Where(e, s, zero)""",
    """a = ReduceMean<axes = [-1]>(x) b = Sub(x, a) c = Mul(b, b) d = ReduceMean<axes = [-1]>(c) e = Add(d, s)
       f = Sqrt(e) g = Div(b, f) h = Transpose<perm = [0, 2, 3, 1]>(g) i = Mul(h, v) j = MatMul(i, dense)
       k = Add(j, v) l = Mul(k, v) m = Add(l, three) n = Clip(m, zero, six) o = Mul(l, n) y = Div(o, six)""",
    """a = SplitToSequence<axis = 1, keepdims = 0>(x) b = SequenceAt(a, first) c = Attention(x, x, x, b)
       d = RMSNormalization<axis = 2>(c, s) y = GroupNormalization<num_groups = 2>(d, v, v)""",
]
WEIGHTS = {
    "w": noise(4, 4, 3, 3),
    "q": (30 * noise(4, 4, 3, 3)).astype(np.int8),
    "deep": (30 * noise(4, 1, 3, 3)).astype(np.int8),
    "square": (30 * noise(4, 4)).astype(np.int8),
    "dense": noise(4, 4),
    "v": abs(noise(4)) / 9,
    "channels": abs(noise(4, 1, 1)),
    "zoom": np.float32([1, 1, 2, 2]),
    "pads": np.array([0, 0, 1, 1, 0, 0, 1, 1]),
    "first": np.array(0),
    "z": np.uint8(100),
    "signed": np.int8(0),
} | {name: np.float32(value) for name, value in {"s": 0.1, "zero": 0, "three": 3, "six": 6}.items()}


def models():
    for body in PATTERNS:
        model = parse_model(f"g (float[1,4,6,6] x) => (float y) {{ {body} }}", **WEIGHTS)
        used = [w for w in model.graph.initializer if any(w.name in node.input for node in model.graph.node)]
        model.graph.ClearField("initializer")
        model.graph.initializer.extend(used)
        yield model.SerializeToString()
    for case in sorted(CASES.glob("*/*/model.onnx")):
        model = onnx.load(case)
        for index, file in enumerate(sorted(case.parent.glob("test_data_set_0/input_*.pb"))):
            if index and model.graph.input[index].type.HasField("tensor_type"):
                model.graph.initializer.append(onnx.load_tensor(file))
                model.graph.initializer[-1].name = model.graph.input[index].name
        if model.ByteSize() < 4096:
            yield model.SerializeToString()


def images():
    picture = (40 * abs(noise(6, 8, 3))).astype(np.uint8)
    for extension in (".png", ".jpg", ".webp", ".bmp"):
        yield cv2.imencode(extension, picture)[1].tobytes()


if __name__ == "__main__":
    for number, seed in enumerate({"model": models, "dataset": images}.get(sys.argv[1], list)()):
        Path(sys.argv[2], f"seed-{number}").write_bytes(seed)
