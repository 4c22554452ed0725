import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from programs import spotter
from service import Service
from small_networks import SIDE, Net, blotches, write_pictures


def write_clip(path, levels, seed):
    """Ten frames a second of changing colours, each as bright as its level says."""
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), 10, (SIDE, SIDE)
    )
    random = np.random.default_rng(seed)
    for level in levels:
        picture = blotches(random)
        writer.write((picture * (level / picture.mean())).clip(0, 255).astype(np.uint8))
    writer.release()
    return path


def strongest_colour(folder):
    net = Net()
    keep = np.eye(3)[..., None, None]
    x = net.op("Relu", net.op("Conv", net.op("Relu", net.op("Conv", "x", keep)), keep))
    return net.save(folder, net.pooled(net.op("Conv", x, 20 * keep)))


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """A classifier that was quantized on dark pictures, and what two cameras in daylight captured with it."""
    folder = tmp_path_factory.mktemp("site")
    card, int8 = strongest_colour(folder), folder / "int8.json"
    spotter("quantize", card, "--calib", write_pictures(folder / "dark", 40, level=70), "--out", int8)
    clips = {
        name: write_clip(folder / f"{name}.avi", [120] * 300, seed)
        for seed, name in enumerate(["gate", "yard"])
    }
    with Service(folder / "service") as service:
        streams = [
            {"name": name, "source": clip, "model": int8, "loop": True} for name, clip in clips.items()
        ]
        service.start(streams, subscribe=False, workers=1, audit={"capture_budget": 1})
        for name in clips:
            service.spotter("capture", name, "--frames", 90)

    def stream(name="gate", **keys):
        return {"name": name, "source": clips[name], "model": int8, "loop": True, "realtime": True, **keys}

    night = write_clip(folder / "night.avi", [15] * 300, 3)
    return SimpleNamespace(
        card=card, int8=int8, state=service.state, stream=stream, night=night, write_clip=write_clip
    )


@pytest.fixture
def captured(service, site):
    """A daemon, not yet started, whose streams "gate" and "yard" have captured frames."""
    shutil.copytree(site.state, service.state)
    return service
