"""Small networks with seeded weights, and pictures for them."""

import json

import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SIDE = 32


class Net:
    """Builds a graph on the input "x". Each call gives the name of its result."""

    def __init__(self, seed=1, channels=3):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], []
        self.channels = channels

    def constant(self, value):
        value = np.asarray(value)
        name = f"k{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(value.astype("f" if value.dtype.kind == "f" else "q"), name)
        )
        return name

    def op(self, kind, *inputs, name=None, outputs=1, **attributes):
        name = name or f"n{len(self.nodes)}"
        results = [f"{name}.{i}" for i in range(outputs)]
        inputs = [i if isinstance(i, str) else self.constant(i) for i in inputs]
        self.nodes.append(helper.make_node(kind, inputs, results, name, **attributes))
        return results if outputs > 1 else results[0]

    def weights(self, *shape):
        return self.random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)

    def conv(self, x, inputs, outputs, kernel=1, stride=1, group=1, name=None):
        weights, bias = (
            self.weights(outputs, inputs // group, kernel, kernel),
            self.random.normal(0, 0.1, outputs),
        )
        return self.op(
            "Conv", x, weights, bias, name=name, group=group, strides=[stride] * 2, pads=[kernel // 2] * 4
        )

    def silu(self, x):
        return self.op("Mul", x, self.op("Sigmoid", x))

    def pooled(self, x):
        return self.op("Flatten", self.op("GlobalAveragePool", x))

    def save(self, folder, result, decoder="logits", name="card", **input_keys):
        """Writes the model and its card, and gives the card's path."""
        picture = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, self.channels, SIDE, SIDE])
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, name, [picture], [output], self.constants)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
        onnx.save(onnx.shape_inference.infer_shapes(model), folder / f"{name}.onnx")
        spec = {"channels": "RGB" if self.channels == 3 else "GRAY", "range": 1, **input_keys}
        path = folder / f"{name}.json"
        path.write_text(json.dumps({"onnx": f"{name}.onnx", "input": spec, "output": {"decoder": decoder}}))
        return path


def blotches(random, level=255):
    """A picture of a few soft patches of colour, none brighter than `level`."""
    patches = (0.7 * random.random(3) + 0.3 * random.random((4, 4, 3))) * level
    return cv2.resize(patches, (SIDE, SIDE)).astype(np.uint8)


def write_pictures(folder, count, seed=1, level=255):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    for index in range(count):
        cv2.imwrite(str(folder / f"{index:04}.png"), blotches(random, level))
    return folder


def tensors_of(folder):
    """The folder's pictures as RGB inputs from 0 to 1."""
    pictures = (cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in sorted(folder.glob("*.png")))
    return [picture.transpose(2, 0, 1)[None].astype("f") / 255 for picture in pictures]


def onnx_runtime_outputs(file, tensors):
    session = onnxruntime.InferenceSession(file)
    return np.concatenate([session.run(None, {"x": tensor})[0] for tensor in tensors])
