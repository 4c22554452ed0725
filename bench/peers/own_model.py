"""Spotter's own quantization of a network, kept until the network or the program changes."""

import hashlib
import json
import logging
import shutil
from pathlib import Path

from peers.catalog import Network
from peers.programs import SPOTTER, Failure, spotter

UNGUARDED = 1


def fingerprint(network: Network, images: Path) -> str:
    digest = hashlib.sha256()
    files = [SPOTTER, network.folder / "card.json", network.folder / "fp32.onnx", *sorted(images.iterdir())]
    for file in filter(Path.is_file, files):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def quantize_with_spotter(network: Network, images: Path, keep_older: bool) -> Path:
    """Gives the INT8 card. With `keep_older`, one that another build of the program wrote will do."""
    folder = network.folder / "spotter"
    card, stamp = folder / "int8.json", folder / "fingerprint"
    wanted = fingerprint(network, images)
    if stamp.exists() and (keep_older or stamp.read_text() == wanted):
        return card
    logging.info("quantizing %s", network.name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    command = "quantize", network.folder / "card.json", "--calib", images, "--out", card
    try:
        report = spotter(*command)
    except Failure as refusal:
        if "--max-drop" not in str(refusal):
            raise
        # Its speed is still worth knowing. The report marks it, and counts it as a miss.
        logging.warning("%s", refusal)
        report = spotter(*command, "--max-drop", UNGUARDED)
    (folder / "report.json").write_text(json.dumps(report, indent=2))
    stamp.write_text(wanted)
    return card


def keeps_default_accuracy(card: Path) -> bool:
    return bool(json.loads(card.with_name("report.json").read_text())["max_drop"] != UNGUARDED)
