"""Downloads the detector DETR (Apache-2.0), and writes it as ONNX with a card.

Usage: export.py FOLDER
"""

import hashlib
import json
import sys
from pathlib import Path

import onnx
from detr import Detr
from huggingface_hub import hf_hub_download
from safetensors.numpy import load

MODEL = "facebook/detr-resnet-50"
WEIGHTS_SHA256 = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"


def download(name: str) -> Path:
    try:
        return Path(hf_hub_download(MODEL, name))
    except Exception as error:  # the client passes on those of its HTTP library
        sys.exit(f"cannot download {MODEL} from Hugging Face: {error}\nCheck the network, and try again.")


def main(folder: Path) -> None:
    weights = download("model.safetensors")
    content = weights.read_bytes()
    if (found := hashlib.sha256(content).hexdigest()) != WEIGHTS_SHA256:
        sys.exit(
            f"{weights.resolve()} has the SHA-256 {found}, not {WEIGHTS_SHA256}. Delete it, and try again."
        )
    names = json.loads(download("config.json").read_text())["id2label"]
    classes = {int(number): name for number, name in names.items() if name != "N/A"}
    onnx.save(Detr(load(content)).model(sorted(classes)), folder / "detr.onnx")
    card = {
        "name": "detr",
        "description": MODEL,
        "onnx": "detr.onnx",
        "labels": [classes[number] for number in sorted(classes)],
        "input": {"channels": "RGB", "range": 1, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
        "output": {"decoder": "yolov8", "normalized": True, "nms_iou": 0.7},
    }
    # The card comes last, and so says that the rest is whole.
    (folder / "detr.json").write_text(json.dumps(card, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
