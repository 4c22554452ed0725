"""Downloads timm's ResNet-18 (Apache-2.0), and writes it as ONNX with a card.

Usage: export.py FOLDER CLASS_NAMES.txt
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load

MODEL = "timm/resnet18.a1_in1k"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"


def download_weights() -> dict[str, Any]:
    try:
        path = Path(hf_hub_download(MODEL, "model.safetensors"))
    except Exception as error:  # the client passes on those of its HTTP library
        sys.exit(f"cannot download {MODEL} from Hugging Face: {error}\nCheck the network, and try again.")
    content = path.read_bytes()
    if (found := hashlib.sha256(content).hexdigest()) != SHA256:
        sys.exit(f"{path.resolve()} has the SHA-256 {found}, not {SHA256}. Delete it, and try again.")
    return dict(load(content))


def resnet18(weights: dict[str, Any]) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, name: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def convolve(source: str, conv: str, norm: str, stride: int) -> str:
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        result = add("Conv", conv, source, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
        statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return add("BatchNormalization", norm, result, *statistics)

    def block(source: str, name: str, stride: int) -> str:
        result = add("Relu", f"{name}.act1", convolve(source, f"{name}.conv1", f"{name}.bn1", stride))
        result = convolve(result, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            source = convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return add("Relu", f"{name}.act2", add("Add", f"{name}.add", result, source))

    result = add("Relu", "act1", convolve("image", "conv1", "bn1", 2))
    result = add("MaxPool", "maxpool", result, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        result = block(result, f"layer{layer}.0", 1 if layer == 1 else 2)
        result = block(result, f"layer{layer}.1", 1)
    result = add("Flatten", "features", add("GlobalAveragePool", "pool", result))
    add("Gemm", "logits", result, "fc.weight", "fc.bias", transB=1)

    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(weights[name], name) for name in sorted(used & weights.keys())],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])


def main(folder: Path, classes: Path) -> None:
    onnx.save(resnet18(download_weights()), folder / "resnet18.onnx")
    names = [line.split(",")[0] for line in classes.read_text().splitlines()]
    (folder / "imagenet.names").write_text("\n".join(names) + "\n")
    card = {
        "name": "resnet18",
        "description": MODEL,
        "onnx": "resnet18.onnx",
        "labels": "imagenet.names",
        "input": {
            "channels": "RGB",
            "range": 1,
            "mean": [0.485, 0.456, 0.406],
            "std": [0.229, 0.224, 0.225],
            "resize": "crop",
            "crop": 0.95,
        },
        "output": {"decoder": "logits"},
    }
    # The card comes last, and so says that the rest is whole.
    (folder / "card.json").write_text(json.dumps(card, indent=2) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
