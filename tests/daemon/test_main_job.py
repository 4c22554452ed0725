"""Real models on real video through spotterd, against ONNX Runtime on the same input tensors."""

import contextlib
import functools
import subprocess

import numpy as np
import pytest
from detector_oracle import PARTNER_SCORE, Detector, partnered
from programs import BUILD
from rtsp import Camera

MODELS = ["yolox-nano", "yolov8n"]
CLIPS = {"pedestrians-1080p": (1920, 1080, 400), "people": (768, 432, 1394)}


@functools.cache
def expected_labels(card, video, width, height):
    """For each frame."""
    detector = Detector(card)
    shape, frames = (detector.side, detector.side, 3), []
    with subprocess.Popen(
        [BUILD / "test-bin" / "served_inputs", card, video], stdout=subprocess.PIPE
    ) as feed:
        while pixels := feed.stdout.read(np.prod(shape)):
            frames.append(detector.detect(np.frombuffer(pixels, np.uint8).reshape(shape), width, height))
    assert feed.returncode == 0
    return frames


@pytest.fixture(scope="module")
def opening(data, tmp_path_factory):
    """The first frames of the busy clip, not encoded again."""
    path = tmp_path_factory.mktemp("opening") / "opening.mp4"
    cut = ["!", "qtdemux", "!", "h264parse", "!", "identity", "eos-after=16", "!", "mp4mux", "!", "filesink"]
    source = data / "video" / "pedestrians-1080p.mp4"
    subprocess.run(
        ["gst-launch-1.0", "-q", "filesrc", f"location={source}", *cut, f"location={path}"], check=True
    )
    return path


def check_main_job(service, data, video, width, height, over_rtsp):
    cards = {model: data / "models" / model / "int8.json" for model in MODELS}
    expected = {model: expected_labels(card, video, width, height) for model, card in cards.items()}
    with Camera(file=video) if over_rtsp else contextlib.nullcontext() as camera:
        source = camera.url if camera else video
        service.start(
            [{"name": m, "source": source, "model": c, "threshold": PARTNER_SCORE} for m, c in cards.items()]
        )
        for model in MODELS:
            service.subscriber.event(model, "up")
            service.subscriber.event(model, "down" if camera else "end", timeout=600)

    for model, frames in expected.items():
        messages = [m for m in service.subscriber.labels(model) if m["frame"] < len(frames)]
        assert [m["seq"] for m in messages] == list(range(len(messages)))
        if over_rtsp:
            # A loaded machine may drop a camera's frames, but never without counting them.
            assert len(messages) + service.status(model)["dropped"] >= len(frames)
        else:
            assert [m["frame"] for m in messages] == list(range(len(frames)))
        assert {(m["width"], m["height"], m["model"]["precision"]) for m in messages} == {
            (width, height, "int8")
        }
        verdicts = [v for m in messages for v in partnered(m["labels"], frames[m["frame"]])]
        print(f"{model}: {len(messages)} of {len(frames)} frames, agreement {np.mean(verdicts):.4f}")
        assert len(verdicts) > len(messages) / 2
        assert np.mean(verdicts) >= 0.98
    return len(frames)


@pytest.mark.parametrize("over_rtsp", [False, True], ids=["file", "rtsp"])
def test_labels_agree_with_onnx_runtime(service, data, opening, over_rtsp):
    assert check_main_job(service, data, opening, 1920, 1080, over_rtsp) >= 15


@pytest.mark.slow
@pytest.mark.parametrize("over_rtsp", [False, True], ids=["file", "rtsp"])
@pytest.mark.parametrize("clip", CLIPS)
def test_labels_of_whole_clips_agree_with_onnx_runtime(service, data, clip, over_rtsp):
    width, height, frames = CLIPS[clip]
    assert check_main_job(service, data, data / "video" / f"{clip}.mp4", width, height, over_rtsp) == frames
