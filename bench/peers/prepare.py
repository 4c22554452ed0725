"""The slow work that is done once: exports, and quantization by both of NNCF's back ends."""

import contextlib
import json
import logging
import sys
import time
from pathlib import Path
from typing import NamedTuple

import onnx

from peers.catalog import Network
from peers.float_models import write_float_model
from peers.pictures import Array, read_pixels, to_tensor

CALIBRATION_IMAGES = 160
LAYERS = {"Conv", "Gemm", "MatMul", "Convolution", "GroupConvolution"}


class Node(NamedTuple):
    name: str
    operator: str
    sources: list[str]


def decode_tail(nodes: list[Node]) -> list[str]:
    """The nodes after a detector's last layers, found by structure; `nodes` are in execution order.

    A convolution behind a softmax is YOLOv8's box decoding, and so part of the tail."""
    decoding: set[str] = set()
    for node in nodes:
        if node.operator == "Softmax" or decoding.intersection(node.sources):
            decoding.add(node.name)
    body: set[str] = set()
    for node in reversed(nodes):
        if node.name in body or (node.operator in LAYERS and node.name not in decoding):
            body.update([node.name, *node.sources])
    return [node.name for node in nodes if node.name not in body]


def quantize(model: object, inputs: list[dict[str, Array]], in_float: list[str]) -> tuple[object, float]:
    import nncf

    nncf.set_log_level(logging.ERROR)
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):  # its progress bars
        quantized = nncf.quantize(
            model,
            nncf.Dataset(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(inputs),
            ignored_scope=nncf.Scope(names=in_float, validate=False),
        )
    return quantized, time.perf_counter() - start


def prepare(network: Network, data: Path | None, images: Path) -> None:
    """Fills the network's folder, unless that has been done. prepared.json is written last."""
    import openvino

    folder = network.folder
    if (folder / "prepared.json").exists():
        return
    logging.info("preparing %s in %s", network.name, folder)
    folder.mkdir(parents=True, exist_ok=True)
    card = write_float_model(network, data, images)
    is_detector = network.is_detector()

    model = onnx.load(folder / "fp32.onnx")
    picture = model.graph.input[0]
    height, width = (dimension.dim_value for dimension in picture.type.tensor_type.shape.dim[2:])
    pixels = read_pixels(images, CALIBRATION_IMAGES, card["input"], (width, height))
    inputs = [{picture.name: to_tensor(image, card["input"])} for image in pixels]

    makers = {output: node.name for node in model.graph.node for output in node.output}
    nodes = [Node(n.name, n.op_type, [makers[i] for i in n.input if i in makers]) for n in model.graph.node]
    quantized, onnx_seconds = quantize(model, inputs, decode_tail(nodes) if is_detector else [])
    assert isinstance(quantized, onnx.ModelProto)
    onnx.save(quantized, folder / "nncf.onnx")
    (folder / "nncf.json").write_text(
        json.dumps(card | {"onnx": "nncf.onnx", "reference": "card.json"}, indent=2)
    )

    native = openvino.Core().read_model(folder / "fp32.onnx")
    nodes = [
        Node(op.friendly_name, op.get_type_name(), [v.get_node().friendly_name for v in op.input_values()])
        for op in native.get_ordered_ops()
    ]
    quantized, openvino_seconds = quantize(native, inputs, decode_tail(nodes) if is_detector else [])
    openvino.save_model(quantized, folder / "nncf-openvino.xml", compress_to_fp16=False)

    record = {"format": 1, "width": width, "height": height, "images": len(inputs)}
    record |= {"nncf_seconds": {"onnx": onnx_seconds, "openvino": openvino_seconds}}
    (folder / "prepared.json").write_text(json.dumps(record, indent=2))
