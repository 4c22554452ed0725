"""The network that examples/binary trains, from PyTorch to a subscriber."""

import json
import subprocess

import pytest
from programs import ROOT, run_with_pytorch, spotter_json

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fashion")
    subprocess.run([ROOT / "scripts/install-packages", ROOT / "examples/binary/packages.txt"], check=True)
    run_with_pytorch("examples/binary/train.py", folder, "--steps", 300)
    return folder, json.loads((folder / "pytorch.json").read_text())


def test_scores_as_in_pytorch(trained):
    folder, pytorch = trained
    report = spotter_json("eval", folder / "card.json", folder / "test")
    assert report["model"]["precision"] == "binary"
    assert pytorch["top1"] > 0.8
    # A sum of the float first layer may round to the other side of its threshold.
    assert report["top1"] == pytest.approx(pytorch["top1"], abs=1.5 / report["frames"])


def test_labels_a_video_through_the_daemon(trained, service):
    folder, pytorch = trained
    service.start(
        [{"name": "shop", "source": folder / "test.avi", "model": folder / "card.json", "threshold": 0}]
    )
    messages = service.subscriber.labels("shop", 100)
    assert messages[0]["model"]["precision"] == "binary"
    # The video is compressed and scaled, so its pictures are not quite those that PyTorch saw.
    assert sum(m["labels"][0]["class"] == pytorch["classes"][m["frame"]] for m in messages) >= 90
