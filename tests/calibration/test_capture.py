"""Capture, through the daemon and the command."""

import contextlib
import json
import random
import sqlite3
import stat
import subprocess
import time

import cv2
import pytest
from programs import spotter_json
from service import wait_until
from squares import square_card, square_clip
from toy_scenes import audited_card, scene_clip
from toys import colour_clip


@pytest.fixture
def gate(tmp_path):
    return {
        "name": "gate",
        "source": scene_clip(tmp_path, [1] * 600),
        "model": audited_card(tmp_path),
        "loop": True,
    }


def start(service, *streams, **keys):
    return service.start(streams, subscribe=False, audit={"capture_budget": 1, "budget": 0.3}, **keys)


def frames(service):
    return service.call("captured_frames", stream="gate")["frames"]


def progress(service):
    return service.call("capture_sets", stream="gate")["capture"]


def store_of(service):
    (path,) = service.state.rglob("captures.sqlite")
    return path


def test_nothing_is_captured_until_asked_and_then_exactly_so_many(service, gate):
    start(service, gate)
    wait_until(lambda: service.status("gate")["messages"] > 100)
    assert not list(service.state.rglob("captures*"))
    assert "Capture is off" in service.spotter("capture", "gate").stdout

    sets = service.spotter_json("capture", "gate", "--frames", 60)
    assert sets["frames"] == sets["calibration"] + sets["accuracy"] == 60
    assert sets["accuracy"] > 0 < sets["calibration"]
    captured = frames(service)
    assert len({frame["pts_ns"] for frame in captured}) == 60
    assert {(f["version"], f["predictions"][0]["label"]) for f in captured} == {
        (service.status("gate")["model"]["version"], "red")
    }
    one, other = ([f["pts_ns"] for f in captured if f["set"] == name] for name in ("calibration", "accuracy"))
    assert min(abs(a - b) for a in one for b in other) > 0.5e9
    assert store_of(service).stat().st_mode & stat.S_IRWXO == 0

    assert service.spotter_json("capture", "gate", "--delete")["frames"] == 0
    assert store_of(service).stat().st_size < 50_000


def test_a_loop_with_too_few_different_frames_says_so(service, gate, tmp_path):
    start(service, {**gate, "source": colour_clip(tmp_path, frames=60)})
    result = service.spotter("capture", "gate", "--frames", 10, status=1)
    assert "ended after 3 frames: the rest of the file is nearly the same" in result.stderr


def test_a_quota_smaller_than_a_frame_says_so(service, gate, tmp_path):
    start(service, {**gate, "source": colour_clip(tmp_path, size=(1280, 720))})
    assert (
        "over the quota"
        in service.spotter("capture", "gate", "--frames", 2, "--quota", 0.01, status=1).stderr
    )


@pytest.mark.parametrize(("trigger", "count"), [("disagreement", 5), ("threshold", 5), ("novelty", 1)])
def test_a_trigger_fires_where_it_should(service, gate, tmp_path, trigger, count):
    # Blind to red, the model gives about 0.4 to green or blue, where its reference is sure of red.
    odd = {**gate, "model": audited_card(tmp_path, "bad", blind_to_red=True), "threshold": 0.45}
    start(service, odd, {**gate, "name": "calm"})
    service.call("capture", stream="calm", interval_s=0, triggers=["disagreement", "threshold"])
    service.spotter("capture", "gate", "--frames", count, "--trigger", trigger)
    assert [frame["trigger"] for frame in frames(service)] == [trigger] * count
    assert service.call("capture_sets", stream="calm")["frames"] == 0


@pytest.mark.parametrize(
    ("limit", "outcome"), [({"duration_s": 0.5}, "its time is up"), ({"frames": 20}, "it has all its frames")]
)
def test_a_configured_capture_runs_once(service, gate, limit, outcome):
    start(service, {**gate, "capture": {**limit, "interval_s": 0, "quota_mb": 0.1}})
    ended = wait_until(lambda: (capture := progress(service))["outcome"] and capture)
    assert (ended["complete"], ended["outcome"]) == (True, outcome)
    stored = service.call("capture_sets", stream="gate")["bytes"]
    assert stored <= 100_000
    assert (stored > 0) == (ended["frames"] > 0)
    service.stop()
    service.start(subscribe=False)
    assert progress(service) == ended


def test_corrections_come_back_and_are_never_evicted(service, gate, tmp_path):
    start(service, gate)
    service.spotter("capture", "gate", "--frames", 8)
    folder = tmp_path / "for labelling"
    assert service.spotter_json("capture", "gate", "--export", folder) == {"frames": 8, "skipped": []}
    assert "exists" in service.spotter("capture", "gate", "--export", folder, status=1).stderr
    for image in folder.rglob("*.jpg"):
        picture = cv2.imread(str(image))
        assert picture.shape == (48, 64, 3)
        assert picture[..., 2].mean() > 180 > 70 > picture[..., 0].mean()

    file = next((folder / "annotations").iterdir())
    assert "--checked" in service.spotter("capture", "gate", "--import", file, status=1).stderr
    # As a labelling tool saves it: its own numbers and names, and no mark.
    coco = json.loads(file.read_text())
    assert coco.pop("info")["model_labelled"]
    coco["categories"] = [{"id": 1, "name": "Blue"}]
    for image in coco["images"]:
        image["file_name"] = "task/" + image["file_name"].replace(".jpg", "_jpg.rf.1f2e.jpg")
    file.write_text("\ufeff" + json.dumps(coco))
    assert service.spotter_json("capture", "gate", "--import", file)["frames"] == len(coco["images"])

    service.spotter("capture", "gate", "--frames", 40, "--quota", 0.2)
    kept = frames(service)
    assert len(kept) < 25
    corrected = {f["id"]: f["corrections"][0]["label"] for f in kept if f["corrections"]}
    assert corrected == {image["id"]: "blue" for image in coco["images"]}


def test_a_stage_is_captured_as_crops(service, gate, tmp_path):
    clip = square_clip(tmp_path, [{"red": (20, 30), "blue": (100, 90)}] * 20)
    stages = [{"name": "tint", "model": gate["model"], "every_s": 0}]
    start(service, {**gate, "source": clip, "model": square_card(tmp_path), "stages": stages})
    service.spotter("capture", "gate/tint", "--frames", 2, "--interval", 0)
    crops = service.call("captured_frames", stream="gate/tint")["frames"]
    assert {crop["predictions"][0]["label"] for crop in crops} == {"red", "blue"}
    assert all(crop["width"] < service.status("gate")["width"] / 2 for crop in crops)
    assert service.call("capture_sets", stream="gate")["frames"] == 0


def test_a_turned_clip_is_exported_upright_with_boxes_that_eval_agrees_with(service, data, tmp_path):
    card = data / "models/yolo-fastest/card.json"
    turned = {
        "name": "turned",
        "source": data / "video/sample_rotate_and_reflect.mp4",
        "model": card,
        "loop": True,
    }
    start(service, turned, {**turned, "name": "gate", "source": data / "video/pedestrians-1080p.mp4"})
    for name in ("turned", "gate"):
        service.spotter("capture", name, "--frames", 1)
        service.spotter("capture", name, "--export", tmp_path / name)
    status = service.status("turned")
    (image,) = (tmp_path / "turned").rglob("*.jpg")
    assert cv2.imread(str(image)).shape[:2] == (status["height"], status["width"])
    service.stop()
    result = spotter_json("eval", card, tmp_path / "gate")
    assert result["dataset"]["model_labelled"]
    assert result["map50"] > 0.9


@pytest.mark.parametrize("kills", [8, pytest.param(100, marks=pytest.mark.slow)])
def test_kill_9_loses_no_acknowledged_frame(service, gate, tmp_path, kills):
    gate["source"] = scene_clip(tmp_path, [1] * 100 * kills, "long")
    start(service, gate)
    service.call("capture", stream="gate", interval_s=0)
    moments = random.Random(0)
    for _ in range(kills):
        before = progress(service)["frames"]
        wait_until(lambda: service.status("gate")["capture"]["frames"] > before)  # noqa: B023
        time.sleep(moments.uniform(0, 0.02))
        acknowledged = service.status("gate")["capture"]["frames"]
        service.kill()
        service.start(subscribe=False)
        sets = service.call("capture_sets", stream="gate")
        assert sets["capture"]["active"]
        assert sets["frames"] == sets["capture"]["frames"] >= acknowledged
    service.stop()
    for path in service.state.rglob("*.sqlite"):
        with contextlib.closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with contextlib.closing(sqlite3.connect(store_of(service))) as database:
        assert not database.execute("SELECT id FROM frames EXCEPT SELECT id FROM pixels").fetchall()


def test_a_full_disk_stops_neither_the_labels_nor_the_audit(service, gate, tmp_path):
    service.state.mkdir()
    # A small disk that only the daemon sees.
    mount = 'mount -t tmpfs -o size=400k tmpfs "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, service.state]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system lets no user mount a small disk")
    start(service, gate, prefix=prefix)
    assert "full" in service.spotter("capture", "gate", "--frames", 500, status=1).stderr
    acknowledged = progress(service)["frames"]
    assert (
        service.spotter_json("capture", "gate", "--export", tmp_path / "out")["frames"] == acknowledged > 10
    )

    labelled, audited = service.status("gate")["messages"], service.call("audit", stream="gate")["frames"]
    wait_until(lambda: service.status("gate")["messages"] > labelled + 100)
    wait_until(lambda: service.call("audit", stream="gate")["frames"] > audited + 10)
    service.spotter("capture", "gate", "--delete")
    assert service.spotter_json("capture", "gate", "--frames", 3)["frames"] == 3
