"""DETR with a ResNet-50 backbone as an ONNX graph, from weights named as in Transformers."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH, HEIGHT = 640, 480
STRIDE = 32
FEATURES, HEADS, QUERIES = 256, 8, 100
BACKBONE = "model.backbone.conv_encoder.model"


def position_codes() -> Any:
    """Sines and cosines of each cell's row, then of its column."""
    rows, columns = HEIGHT // STRIDE, WIDTH // STRIDE
    periods = 10000 ** (np.arange(0, FEATURES // 2, 2) / (FEATURES // 2))
    codes = []
    for places, count in zip(np.indices((rows, columns)), (rows, columns), strict=True):
        angles = (places.reshape(-1, 1) + 1) / count * 2 * np.pi / periods
        codes.append(np.stack([np.sin(angles), np.cos(angles)], -1).reshape(1, rows * columns, -1))
    return np.concatenate(codes, -1).astype(np.float32)


class Detr:
    """Each method adds nodes, and gives the name of their result."""

    def __init__(self, weights: dict[str, Any]):
        self.weights = dict(weights)
        self.nodes: list[onnx.NodeProto] = []

    def model(self, classes: list[int]) -> onnx.ModelProto:
        """The output is [1, queries, 4 + classes]: centre and size as fractions, then the scores."""
        positions = self.constant(position_codes())
        objects = self.decode(self.encode(self.backbone("image"), positions), positions)
        scores = self.add("Softmax", self.linear(objects, "class_labels_classifier"))
        scores = self.add("Gather", scores, self.constant(classes), axis=2)
        boxes = objects
        for layer, activation in enumerate(["Relu", "Relu", "Sigmoid"]):
            boxes = self.add(activation, self.linear(boxes, f"bbox_predictor.layers.{layer}"))
        output = self.add("Concat", boxes, scores, axis=2, name="objects")

        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "detr",
            [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, HEIGHT, WIDTH])],
            [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, [1, QUERIES, 4 + len(classes)])],
            [numpy_helper.from_array(self.weights[key], key) for key in sorted(used & self.weights.keys())],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.weights)}"
        self.weights[name] = np.asarray(value)
        return name

    def convolve(self, source: str, conv: str, norm: str, stride: int = 1) -> str:
        weights = f"{BACKBONE}.{conv}.weight"
        pads = [self.weights[weights].shape[-1] // 2] * 4
        result = self.add("Conv", source, weights, name=conv, strides=[stride] * 2, pads=pads)
        statistics = (f"{BACKBONE}.{norm}.{key}" for key in ("weight", "bias", "running_mean", "running_var"))
        return self.add("BatchNormalization", result, *statistics)

    def bottleneck(self, source: str, name: str, stride: int) -> str:
        shortcut = source
        if name.endswith(".0"):
            shortcut = self.convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        result = self.add("Relu", self.convolve(source, f"{name}.conv1", f"{name}.bn1"))
        result = self.add("Relu", self.convolve(result, f"{name}.conv2", f"{name}.bn2", stride))
        return self.add(
            "Relu", self.add("Add", self.convolve(result, f"{name}.conv3", f"{name}.bn3"), shortcut)
        )

    def backbone(self, image: str) -> str:
        result = self.add("Relu", self.convolve(image, "conv1", "bn1", 2))
        result = self.add("MaxPool", result, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for layer, blocks in enumerate([3, 4, 6, 3], 1):
            for block in range(blocks):
                result = self.bottleneck(
                    result, f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
                )
        result = self.add("Conv", result, "model.input_projection.weight", "model.input_projection.bias")
        result = self.add("Reshape", result, self.constant([1, FEATURES, -1]))
        return self.add("Transpose", result, perm=[0, 2, 1])

    def linear(self, source: str, name: str) -> str:
        product = self.add("MatMul", source, self.constant(self.weights[f"{name}.weight"].T), name=name)
        return self.add("Add", product, f"{name}.bias")

    def normalize(self, source: str, name: str) -> str:
        return self.add("LayerNormalization", source, f"{name}.weight", f"{name}.bias")

    def attend(self, source: str, name: str, queries: str, keys: str, values: str) -> str:
        def by_head(tokens: str, part: str, order: list[int]) -> str:
            shape = self.constant([1, -1, HEADS, FEATURES // HEADS])
            tokens = self.add("Reshape", self.linear(tokens, f"{name}.{part}_proj"), shape)
            return self.add("Transpose", tokens, perm=order)

        fits = self.add("MatMul", by_head(queries, "q", [0, 2, 1, 3]), by_head(keys, "k", [0, 2, 3, 1]))
        fits = self.add("Mul", fits, self.constant(np.float32((FEATURES // HEADS) ** -0.5)))
        result = self.add("MatMul", self.add("Softmax", fits), by_head(values, "v", [0, 2, 1, 3]))
        result = self.add("Transpose", result, perm=[0, 2, 1, 3])
        result = self.linear(
            self.add("Reshape", result, self.constant([1, -1, FEATURES])), f"{name}.out_proj"
        )
        return self.normalize(self.add("Add", source, result), f"{name}_layer_norm")

    def attend_to_itself(self, source: str, layer: str, positions: str) -> str:
        placed = self.add("Add", source, positions)
        return self.attend(source, f"{layer}.self_attn", placed, placed, source)

    def feed_forward(self, source: str, layer: str) -> str:
        result = self.linear(self.add("Relu", self.linear(source, f"{layer}.fc1")), f"{layer}.fc2")
        return self.normalize(self.add("Add", source, result), f"{layer}.final_layer_norm")

    def encode(self, cells: str, positions: str) -> str:
        for layer in (f"model.encoder.layers.{index}" for index in range(6)):
            cells = self.feed_forward(self.attend_to_itself(cells, layer, positions), layer)
        return cells

    def decode(self, cells: str, positions: str) -> str:
        slots = "model.query_position_embeddings.weight"
        keys = self.add("Add", cells, positions)
        objects = self.constant(np.zeros((1, QUERIES, FEATURES), np.float32))
        for layer in (f"model.decoder.layers.{index}" for index in range(6)):
            objects = self.attend_to_itself(objects, layer, slots)
            objects = self.attend(
                objects, f"{layer}.encoder_attn", self.add("Add", objects, slots), keys, cells
            )
            objects = self.feed_forward(objects, layer)
        return self.normalize(objects, "model.decoder.layernorm")
