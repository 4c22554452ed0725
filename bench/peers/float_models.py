"""Each network as an FP32 ONNX file of a fixed size, with its card."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper, version_converter

from peers.catalog import RANDOM_WEIGHTS, Network
from peers.pictures import read_pixels, to_tensor

Card = dict[str, Any]

PER_CHANNEL_OPSET = 13


def standardize(model: onnx.ModelProto, size: tuple[int, int]) -> onnx.ModelProto:
    """Brings an old, FP16 or dynamic file into the form that NNCF quantizes best."""
    graph = model.graph
    constants = {tensor.name for tensor in graph.initializer}
    (picture,) = (value for value in graph.input if value.name not in constants)
    del graph.input[:], graph.value_info[:]
    graph.input.append(picture)
    for dimension, length in zip(
        graph.input[0].type.tensor_type.shape.dim, (1, 3, size[1], size[0]), strict=True
    ):
        dimension.dim_value = dimension.dim_value or length
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
            )
    for value in [*graph.input, *graph.output]:
        value.type.tensor_type.elem_type = TensorProto.FLOAT
    model.ir_version = max(model.ir_version, 7)
    if next(entry.version for entry in model.opset_import if not entry.domain) < PER_CHANNEL_OPSET:
        model = version_converter.convert_version(model, PER_CHANNEL_OPSET)
    for index, node in enumerate(model.graph.node):
        node.name = node.name or f"{node.op_type}_node{index}"
    return model


def from_data(network: Network, data: Path, out: Path) -> Card:
    source = data / network.source
    card = dict(network.card)
    if source.suffix == ".json":
        card = json.loads(source.read_text())
        card["labels"] = (source.parent / card["labels"]).read_text().splitlines()
        source = source.parent / card["onnx"]
    onnx.save(standardize(onnx.load(source), network.size), out)
    return card


def from_timm(network: Network, data: Path | None, images: Path, out: Path) -> Card:
    import timm
    import torch

    torch.manual_seed(0)
    card: Card = {"description": f"timm/{network.timm}", "output": {"decoder": "logits"}}
    try:
        model, trained = timm.create_model(network.timm, pretrained=True), True
    except OSError as error:
        logging.warning("%s gets random weights, which run as fast: %s", network.name, error)
        model, trained = timm.create_model(network.timm), False
        card["description"] += RANDOM_WEIGHTS
    settings = model.pretrained_cfg
    card["input"] = {"channels": "RGB", "range": 1, "mean": settings["mean"], "std": settings["std"]}
    card["input"] |= {"resize": "crop", "crop": settings["crop_pct"]}
    if data:
        card["labels"] = (data / "models/imagenet.names").read_text().splitlines()

    pixels = np.concatenate(read_pixels(images, 16, card["input"], network.size))
    batch = torch.from_numpy(to_tensor(pixels, card["input"]))
    if not trained:
        # Batch statistics of real images keep the activations from fading away.
        torch.optim.swa_utils.update_bn([batch], model)
    torch.onnx.export(
        model.eval(), (batch[:1],), out, input_names=["image"], external_data=False, verbose=False
    )
    return card


def write_float_model(network: Network, data: Path | None, images: Path) -> Card:
    out = network.folder / "fp32.onnx"
    card = from_data(network, data, out) if data and network.source else from_timm(network, data, images, out)
    if "labels" in card:
        (network.folder / "labels.txt").write_text("\n".join(card["labels"]) + "\n")
        card["labels"] = "labels.txt"
    card |= {"name": network.name, "onnx": out.name}
    (network.folder / "card.json").write_text(json.dumps(card, indent=2))
    return card
