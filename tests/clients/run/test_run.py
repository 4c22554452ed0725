import json
import os
import re
import signal
import struct
import subprocess
import time

import cv2
import numpy as np
import pytest
from programs import SPOTTER, spotter, spotter_run
from squares import record, square_card, square_clip, square_picture
from toys import colour_card, colour_clip

X264 = "x264enc key-int-max=10 threads=1 option-string=scenecut=0"
X265 = "x265enc key-int-max=10 log-level=none option-string=pools=none"
RED = "videotestsrc pattern=red num-buffers={} ! video/x-raw,format=I420,width={},height={}"


def read_video(path):
    capture = cv2.VideoCapture(str(path))
    pictures = []
    while (picture := capture.read()[1]) is not None:
        pictures.append(picture)
    return pictures


def names(messages):
    return [[label["label"] for label in message["labels"]] for message in messages]


@pytest.mark.parametrize("workers", [1, 3])
def test_every_frame_of_a_file_comes_once_and_in_order(tmp_path, workers):
    messages, _ = spotter_run(colour_card(tmp_path), colour_clip(tmp_path, frames=60), "--workers", workers)
    assert [(m["seq"], m["frame"], m["pts_ns"]) for m in messages] == [
        (i, i, i * 40_000_000) for i in range(60)
    ]
    assert names(messages) == [["red"], ["green"], ["blue"]] * 20


def test_people_get_a_line_for_each_frame(tmp_path):
    result = spotter("run", square_card(tmp_path), square_clip(tmp_path, [{"red": (40, 60)}, {}]))
    assert result.stdout.splitlines() == ["     0     0.00 s  red 1.00 [32 52 16 16]", "     1     0.10 s  -"]
    assert "2 frames in" in result.stderr


def test_a_classifier_below_its_threshold_falls_back(tmp_path):
    messages, _ = spotter_run(
        colour_card(tmp_path, gain=1), colour_clip(tmp_path, frames=1), "--threshold", 0.9
    )
    [label] = messages[0]["labels"]
    assert (label["label"], label["best_guess"]["label"]) == ("otherwise", "red")


@pytest.mark.parametrize(("channels", "red_plane"), [("RGB", 0), ("BGR", 2)])
def test_pure_red_is_red_for_either_channel_order(tmp_path, channels, red_plane):
    card = square_card(tmp_path, input={"channels": channels, "range": 255})
    spotter_run(card, "gst:" + RED.format(1, 404, 300), "--dump-inputs", tmp_path / "inputs")
    planes = np.load(tmp_path / "inputs" / "000000.npy")[0]
    assert np.abs(planes - 255 * np.eye(3)[red_plane][:, None, None]).max() <= 2


def test_boxes_return_through_a_rounded_letterbox(tmp_path):
    cv2.imwrite(str(tmp_path / "wide.png"), square_picture({"green": (150, 60)}, (189, 79), side=24))
    [message], _ = spotter_run(square_card(tmp_path), tmp_path / "wide.png")
    x, y, width, height = message["labels"][0]["box"]
    assert (x + width / 2, y + height / 2) == pytest.approx((150, 60), abs=1)
    assert (width, height) == pytest.approx((8 * 189 / 64, 8 * 79 / 27), abs=0.02)


def test_a_turned_clip_has_upright_boxes_and_is_saved_upright(tmp_path):
    clip = square_clip(tmp_path, [{"red": (30, 20)}] * 2, size=(128, 64))
    encode = "videoconvert ! video/x-raw,format=I420 ! x264enc threads=1 ! mp4mux"
    phone = record(f"filesrc location={clip} ! decodebin ! {encode}", tmp_path / "phone.mp4")
    content = bytearray(phone.read_bytes())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)  # its matrix
    phone.write_bytes(content)
    messages, _ = spotter_run(square_card(tmp_path), phone, "--save", tmp_path / "out.mp4")
    assert (messages[0]["width"], messages[0]["height"]) == (64, 128)
    assert messages[0]["labels"][0]["box"] == pytest.approx([36, 22, 16, 16], abs=1)
    assert read_video(tmp_path / "out.mp4")[0][30, 44].tolist() == pytest.approx([0, 0, 255], abs=30)


def test_a_change_of_size_shows_in_messages_and_is_saved(tmp_path):
    encode = " ! x264enc threads=1 speed-preset=ultrafast ! video/x-h264,stream-format=byte-stream"
    parts = [
        record(RED.format(3, *size) + encode, tmp_path / "part").read_bytes()
        for size in [(320, 240), (640, 360)]
    ]
    (tmp_path / "both.h264").write_bytes(b"".join(parts))
    messages, _ = spotter_run(colour_card(tmp_path), tmp_path / "both.h264", "--save", tmp_path / "out.mp4")
    assert [(m["width"], m["height"]) for m in messages] == [(320, 240)] * 3 + [(640, 360)] * 3
    assert names(messages) == [["red"]] * 6
    assert [picture.shape for picture in read_video(tmp_path / "out.mp4")] == [(240, 320, 3)] * 6


def test_a_slow_model_drops_live_frames_and_no_frames_of_a_file(tmp_path):
    script = tmp_path / "slow.py"
    script.write_text("import time\ndef process(frame):\n    time.sleep(0.04)\n    return frame.labels\n")
    arguments = ["--script", script, "--frames", 6]
    card = colour_card(tmp_path)
    live, _ = spotter_run(card, "gst:videotestsrc is-live=true ! video/x-raw,framerate=200/1", *arguments)
    assert [m["seq"] for m in live] == list(range(6))
    assert live[-1]["frame"] > 10
    stored, _ = spotter_run(card, colour_clip(tmp_path, fps=200), "--loop", *arguments)
    assert [m["frame"] for m in stored] == list(range(6))


def test_decoded_pictures_are_not_copied(tmp_path):
    clip = record(
        RED.format(40, 640, 360) + " ! x264enc speed-preset=ultrafast threads=1 ! mp4mux", tmp_path / "a.mp4"
    )

    def copies(source):
        log = spotter(
            "run", colour_card(tmp_path), source, env=os.environ | {"GST_DEBUG": "GST_PERFORMANCE:7"}
        ).stderr
        return len(re.findall(r"memcpy \d{6}", log))

    if copies(f"gst:filesrc location={clip} ! qtdemux ! avdec_h264") < 30:
        pytest.skip("this GStreamer reports no copies by a decoder that is left to itself")
    assert copies(clip) <= 1  # the first may come before the decoder has our pool


def test_max_fps_thins_a_file_evenly(tmp_path):
    messages, _ = spotter_run(colour_card(tmp_path), colour_clip(tmp_path, frames=12, fps=4), "--max-fps", 1)
    assert len(messages) == 4
    assert np.diff([m["frame"] for m in messages]).tolist() == [3, 4, 4]


@pytest.mark.parametrize(
    ("encoder", "max_fps", "most_decoded"),
    [
        (X264 + " tune=zerolatency ! mp4mux", 1, 30),
        (X264 + " tune=zerolatency ! video/x-h264,stream-format=byte-stream ! mpegtsmux", 2, 70),
        (
            X264
            + " tune=zerolatency intra-refresh=true ! video/x-h264,stream-format=byte-stream ! mpegtsmux",
            1,
            100,
        ),
        (X264 + " bframes=2 ! mp4mux", 1, 100),
        (
            X265 + " tune=zerolatency ! h265parse ! mp4mux",
            1,
            30,
        ),
    ],
)
def test_max_fps_spares_the_decoder_and_gives_true_frames(tmp_path, encoder, max_fps, most_decoded):
    ball = "videotestsrc pattern=ball foreground-color=0xffff0000 num-buffers=100"
    clip = record(
        f"{ball} ! video/x-raw,format=I420,width=128,height=128,framerate=10/1 ! {encoder}", tmp_path / "a"
    )
    card = square_card(tmp_path)
    dense = ["--reuse", "off"]  # reused labels depend on the frames before
    every = {m["frame"]: m["labels"] for m in spotter_run(card, clip, *dense)[0]}
    result = spotter(
        "run",
        card,
        clip,
        "--json",
        "--max-fps",
        max_fps,
        *dense,
        env=os.environ | {"GST_DEBUG": "videodecoder:6"},
    )
    some = {m["frame"]: m["labels"] for m in map(json.loads, result.stdout.splitlines())}
    assert some.items() <= every.items() and all(some.values())
    assert 10 * max_fps <= len(some) <= 10 * max_fps + 1
    assert np.diff(list(some)).max() <= 15 / max_fps
    assert len(some) <= result.stderr.count("gst_video_decoder_finish_frame:") <= most_decoded


@pytest.mark.parametrize("encoder", [X264 + " tune=zerolatency ! mp4mux", "jpegenc ! matroskamux"])
def test_a_file_keeps_its_pace_when_max_fps_spares_the_decoder(tmp_path, encoder):
    clip = record(f"{RED.format(29, 64, 64)},framerate=20/1 ! {encoder}", tmp_path / "a")
    card = colour_card(tmp_path)
    start = time.monotonic()
    messages, _ = spotter_run(card, clip, "--realtime", "--max-fps", 0.1)
    assert len(messages) == 1
    assert time.monotonic() - start >= 28 / 20


def test_the_saved_video_has_the_box_around_the_object(tmp_path):
    cv2.imwrite(str(tmp_path / "odd.png"), square_picture({"red": (100, 120)}, (255, 201), side=32))
    out = tmp_path / "résumé 1.mp4"
    spotter_run(square_card(tmp_path), tmp_path / "odd.png", "--loop", "--frames", 3, "--save", out)
    pictures = read_video(out)
    assert [picture.shape for picture in pictures] == [(202, 256, 3)] * 3
    green = pictures[-1][110:, :, 1] > 120  # below the caption
    assert np.flatnonzero(green[10])[[0, -1]] == pytest.approx([83, 117], abs=2)
    assert 110 + np.flatnonzero(green[:, 100])[-1] == pytest.approx(137, abs=2)


def test_a_cut_file_gives_what_it_has_and_a_warning(tmp_path):
    pattern = "videotestsrc num-buffers=20 ! video/x-raw,framerate=1/1"
    clip = record(f"{pattern} ! jpegenc ! qtmux faststart=true", tmp_path / "clip.mov")
    assert "warning" not in spotter("run", colour_card(tmp_path), clip).stderr
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert "of its stated 20.0 s" in spotter("run", colour_card(tmp_path), clip).stderr


def test_ctrl_c_leaves_a_whole_video(tmp_path):
    command = [
        SPOTTER,
        "run",
        colour_card(tmp_path),
        "gst:videotestsrc is-live=true",
        "--save",
        tmp_path / "out.mp4",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        frames = 1 + len(process.stdout.readlines())
    assert process.returncode == 0
    assert len(read_video(tmp_path / "out.mp4")) == frames


def test_a_reader_that_goes_away_leaves_no_draft(tmp_path):
    command = [SPOTTER, "run", colour_card(tmp_path), "gst:videotestsrc", "--save", tmp_path / "out.mp4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["colours.json", "colours.onnx"]


def test_bad_input_gets_one_message_and_no_frame(tmp_path):
    card, clip = colour_card(tmp_path), colour_clip(tmp_path)

    def refusal(*arguments, status=1, **options):
        result = spotter("run", *arguments, status=status, **options)
        assert result.stdout == ""
        assert len(result.stderr.splitlines()) == status, result.stderr
        return result.stderr

    def changed(**keys):
        (tmp_path / "bad.json").write_text(json.dumps(json.loads(card.read_text()) | keys))
        return tmp_path / "bad.json"

    assert "gone.mp4: no such file" in refusal(card, tmp_path / "gone.mp4")
    assert "gone.json" in refusal(tmp_path / "gone.json", clip)
    assert "colours.onnx: " in refusal(card, tmp_path / "colours.onnx")
    assert "channels" in refusal(changed(input={"range": 1}), clip)
    assert 'did you mean "labels"' in refusal(changed(lables=[]), clip)
    assert "2" in refusal(changed(labels=["a", "b"]), clip)
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "colours.onnx").read_bytes()[:100])
    assert "cut.onnx" in refusal(changed(onnx="cut.onnx"), clip)
    assert "cannot write" in refusal(card, clip, "--save", tmp_path / "gone" / "out.mp4")
    assert "the source itself" in refusal(card, clip, "--save", clip, status=2)
    assert "need boxes" in refusal(card, clip, "--track")
    bare = os.environ | {
        "GST_PLUGIN_SYSTEM_PATH_1_0": str(tmp_path / "none"),
        "GST_REGISTRY_1_0": str(tmp_path / "registry"),
    }
    assert "gstreamer1.0-plugins-base" in refusal(card, clip, env=bare)
