"""Reuse between frames against dense execution, on real models."""

import itertools
import json
import re

import pytest
from programs import spotter
from room_scenes import Room, at_night, write_clip

MODELS = ["yolox-nano", pytest.param("yolov8n", marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def room(data):
    return Room(data)


@pytest.fixture(params=MODELS)
def card(request, data):
    return data / "models" / request.param / "int8.json"


def play(card, clip, reuse, *arguments, workers=1):
    """Each frame's labels, and the share of work that the last 300 frames or so saved."""
    result = spotter("run", card, clip, "--json", "--reuse", reuse, "--workers", workers, *arguments)
    messages = map(json.loads, result.stdout.splitlines())
    saved = re.search(r"reuse saved (-?\d+)%", result.stderr)
    return [m["labels"] for m in messages if "labels" in m], int(saved[1]) / 100 if saved else 0


def iou(a, b):
    width, height = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def has_partner(label, others):
    return any(o["class"] == label["class"] and iou(o["box"], label["box"]) >= 0.5 for o in others)


def longest_loss(dense, reused):
    """The most frames running in which one object is found by dense execution alone."""
    longest, lost = 0, []
    for ours, theirs in zip(dense, reused, strict=True):
        lost = [
            (label, 1 + max((frames for old, frames in lost if has_partner(label, [old])), default=0))
            for label in ours
            if not has_partner(label, theirs)
        ]
        longest = max([longest, *(frames for _, frames in lost)])
    return longest


def test_a_loss_is_counted_by_object():
    here, there = ({"class": 0, "box": [x, 0, 10, 10]} for x in (0, 50))
    assert longest_loss([[here, there]] * 4, [[here], [here], [here], [here, there]]) == 3
    assert longest_loss([[here, there]] * 4, [[here], [there], [here], [there]]) == 1


def check_event(card, folder, before, event, fps=10):
    """Dense execution has no memory, so it is given the event alone."""
    dense, _ = play(card, write_clip(folder / "event.avi", event), "off")
    reused, saved = play(card, write_clip(folder / "all.avi", itertools.chain(before, event), fps), "auto")
    reused = reused[-len(event) :]
    assert sum(any(label["label"] == "person" for label in labels) for labels in dense) >= 10
    assert longest_loss(dense, reused) < 3
    # Reuse was at work, and during the event too.
    assert saved > 0.1
    assert reused != dense


def test_a_small_object_is_found_after_ten_quiet_minutes(card, room, tmp_path):
    check_event(card, tmp_path, [*room.visit, *room.quiet(600)], room.small_object(), fps=1)


@pytest.mark.parametrize("event", ["slow_walker", "slow_fade", "light_switched_on"])
def test_nothing_is_lost(card, room, tmp_path, event):
    check_event(card, tmp_path, room.visit, getattr(room, event)())


@pytest.mark.slow
def test_nothing_is_lost_in_a_noisy_night(card, room, tmp_path):
    night = at_night([*room.visit, *(room.with_man(2 * i - 60) for i in range(200))], noise=4)
    check_event(card, tmp_path, [], night)


def test_the_labels_are_the_same_with_any_number_of_workers(card, room, tmp_path):
    clip = write_clip(tmp_path / "visit.avi", room.visit[:80])
    labels, saved = play(card, clip, "auto")
    assert saved > 0.1
    for workers in (1, 3):
        assert play(card, clip, "auto", workers=workers) == (labels, saved)


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["pedestrians-1080p", "people", "cars"])
def test_a_fixed_camera_agrees_with_dense_execution(card, data, clip):
    dense, reused = (
        play(card, data / f"video/{clip}.mp4", reuse, "--threshold", 0.25)[0] for reuse in ("off", "auto")
    )
    partnered = [
        has_partner(label, theirs)
        for pair in zip(dense, reused, strict=True)
        for ours, theirs in (pair, pair[::-1])
        for label in ours
        if label["confidence"] >= 0.4
    ]
    assert reused != dense
    assert sum(partnered) >= 0.99 * len(partnered) > 0
    # From 0.35 up, so that a partner is seldom hidden by the threshold.
    changes = [
        min(
            (abs(label["confidence"] - o["confidence"]) for o in theirs if has_partner(label, [o])),
            default=label["confidence"],
        )
        for ours, theirs in zip(dense, reused, strict=True)
        for label in ours
        if label["confidence"] >= 0.35
    ]
    assert sum(changes) / len(changes) < 0.02


def reuse_status(service, card, clip, **keys):
    service.start([{"name": "room", "source": clip, "model": card, "audit": False, **keys}])
    service.subscriber.event("room", "end", timeout=300)
    return service.status("room").get("reuse")


@pytest.mark.parametrize("speed", [pytest.param(1, marks=pytest.mark.slow), 6])
def test_a_moving_camera_runs_dense(card, room, service, tmp_path, speed):
    reuse = reuse_status(service, card, write_clip(tmp_path / "pan.avi", room.pan(300, speed)))
    assert reuse["dead_band"] == 0
    assert reuse["saved"] >= -0.05


def test_status_shows_the_work_saved(card, room, service, tmp_path):
    reuse = reuse_status(service, card, write_clip(tmp_path / "visit.avi", room.visit[:80]))
    assert reuse["dead_band"] > 0
    assert reuse["saved"] > 0.1
    assert reuse["agreement"] >= 0.99
    assert reuse["score_error"] > 0
    assert f"{reuse['saved']:.0%}" in service.spotter("status").stdout
