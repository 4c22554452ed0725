"""The model's input, beside what OpenCV makes of the same picture."""

import cv2
import numpy as np
import pytest
from programs import spotter_run
from squares import square_card

MEAN, STD = [0.406, 0.456, 0.485], [0.225, 0.224, 0.229]


def dumped(card, source, folder, *arguments):
    spotter_run(card, source, "--dump-inputs", folder, *arguments)
    return [np.load(path)[0].transpose(1, 2, 0) for path in sorted(folder.iterdir())]


def fitted(picture, resize, size):
    height, width = picture.shape[:2]
    if resize == "stretch":
        return cv2.resize(picture, (size, size))
    if resize == "crop":
        side = round(0.875 * min(width, height))
        left, top = (width - side) // 2, (height - side) // 2
        return cv2.resize(
            picture[top : top + side, left : left + side], (size, size), interpolation=cv2.INTER_AREA
        )
    width, height = (round(side * size / max(width, height)) for side in (width, height))
    left, top = ((size - width) // 2, (size - height) // 2) if resize == "letterbox" else (0, 0)
    canvas = np.full((size, size, 3), 114, np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
    return canvas


@pytest.mark.parametrize(
    ("resize", "width", "height"),
    [("stretch", 642, 480), ("letterbox", 189, 79), ("letterbox-corner", 33, 17), ("crop", 404, 301)],
)
def test_a_picture_gives_opencvs_tensor(tmp_path, resize, width, height):
    picture = np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "noise.png"), picture)
    card = square_card(
        tmp_path, input={"channels": "BGR", "range": 1, "mean": MEAN, "std": STD, "resize": resize}
    )
    [tensor] = dumped(card, tmp_path / "noise.png", tmp_path / "inputs")
    assert np.abs((tensor * STD + MEAN) * 255 - fitted(picture, resize, 64)).max() <= 1.01


@pytest.mark.parametrize(
    "clip", ["pedestrians-1080p.mp4", "people.mp4", "bt601.mov", "pixel7_videoOnly_cleaned.mp4"]
)
def test_real_video_gives_opencvs_tensor(data, tmp_path, clip):
    card = square_card(
        tmp_path, size=416, input={"channels": "BGR", "range": 255, "resize": "letterbox-corner"}
    )
    source = data / "video" / clip
    capture = cv2.VideoCapture(str(source))
    if "1080p" in clip:  # it is untagged, which OpenCV takes for BT.601 at any size
        source = (
            f'gst:filesrc location="{source}" ! decodebin ! capssetter caps="video/x-raw,colorimetry=bt601"'
        )
    for tensor in dumped(card, source, tmp_path / "inputs", "--frames", 2):
        difference = np.abs(tensor - fitted(capture.read()[1], "letterbox-corner", 416))
        print(clip, difference.mean(), np.quantile(difference, 0.99), difference.max())
        # OpenCV repeats chroma samples where Spotter interpolates them, and rounds twice.
        assert difference.mean() < 1
        assert np.quantile(difference, 0.99) <= 4
