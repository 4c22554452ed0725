import json

import pytest
from programs import ROOT, spotter, spotter_run
from squares import square_card, square_clip
from toys import colour_card

PLACES = {
    "zones": [{"name": "right", "points": [[0.75, 0], [1, 0], [1, 1], [0.75, 1]], "dwell_s": 2}],
    "lines": [{"name": "middle", "points": [[64, 128], [64, 0]]}],
}


def known_paths():
    """Red goes right and back. Green goes left, unseen for a moment. Blue is parked, and at times faint."""
    frames = []
    for i in range(80):
        frames.append({"blue": (110, 110, 255 if i < 10 or i > 60 else 90)})
        if i <= 50:
            frames[-1]["red"] = (110 - 4 * abs(i - 25), 20)
        if 20 <= i < 45 and i not in (32, 33):
            frames[-1]["green"] = (90 - 3 * (i - 20), 60)
    return frames


def story(events):
    return [
        " ".join(
            [e["event"], e["label"], str(e["track"]), *(e[key] for key in ("zone", "direction") if key in e)]
        )
        for e in events
        if "track" in e
    ]


def run_with(folder, card, clip, keys, **options):
    (folder / "options.json").write_text(json.dumps(keys, default=str))
    return spotter_run(card, clip, "--options", folder / "options.json", **options)


def test_counts_and_crossings_are_exact_in_run_and_in_the_daemon(tmp_path, service):
    card, clip = square_card(tmp_path), square_clip(tmp_path, known_paths())
    messages, events = run_with(tmp_path, card, clip, PLACES)
    told = {
        colour: [line.replace(f" {colour} ", " ") for line in story(events) if colour in line]
        for colour in ("red", "green", "blue")
    }
    assert told == {
        "red": ["appear 1", "cross 1 in", "enter 1 right", "exit 1 right", "cross 1 out", "leave 1"],
        "blue": ["appear 2", "enter 2 right", "dwell 2 right", "exit 2 right", "leave 2"],
        "green": ["appear 3", "cross 3 out", "leave 3"],
    }
    assert [messages[i]["zones"]["right"] for i in (10, 27, 40)] == [1, 2, 1]
    assert messages[-1]["lines"] == {"middle": {"in": 1, "out": 2}}
    assert messages[-1]["labels"][0]["zones"] == {"right": 7.9}
    assert messages[55]["labels"] == []  # blue is below the threshold, and tracked all the same

    service.start([{"name": "gate", "source": clip, "model": card, **PLACES}])
    service.subscriber.event("gate", "end")
    assert story(service.subscriber.events("gate")) == story(events)
    assert [m["labels"] for m in service.subscriber.labels("gate", 80)] == [m["labels"] for m in messages]


def test_a_parked_object_outlasts_loops_and_a_new_threshold_but_not_new_zones(tmp_path, service):
    clip = square_clip(tmp_path, [{"red": (40, 40)}] * 5)
    stream = {
        "name": "gate",
        "source": clip,
        "model": square_card(tmp_path),
        "loop": True,
        "realtime": True,
        "track": True,
    }
    service.start([stream])
    service.subscriber.event("gate", "appear")
    service.reload([stream | {"threshold": 0.6}])
    assert service.subscriber.more_labels("gate", 6)[-1]["labels"][0]["track"] == 1
    service.reload([stream | PLACES])
    service.subscriber.event("gate", "appear", 2)
    assert story(service.subscriber.events("gate")) == ["appear red 1", "leave red 1", "appear red 2"]


def test_smoothing_hides_a_flicker_and_tells_of_a_change(tmp_path):
    colours = ["red"] * 10 + ["green"] + ["red"] * 10 + ["blue"] * 20
    clip = square_clip(tmp_path, [{colour: (8, 8)} for colour in colours], size=(16, 16))
    messages, events = run_with(tmp_path, colour_card(tmp_path), clip, {"smooth_s": 0.5})
    assert {m["labels"][0]["label"] for m in messages[:21]} == {"red"}
    assert [(e["event"], e["label"], e.get("previous")) for e in events] == [
        ("change", "red", None),
        ("change", "blue", "red"),
    ]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"classes": ["rde"]}, 'did you mean "red"'),
        (
            {"zones": [{"name": "a", "points": [[0, 0], [1, 1], [2, 2]]}]},
            "zones[0].points: these corners enclose nothing",
        ),
        ({"zones": [{"name": "a", "points": [[0, 0], [0.5, 0], [90, 90]]}]}, "mixes fractions and pixels"),
        ({"lines": PLACES["lines"] * 2}, "lines[1].name: this name is used twice"),
        ({"track": False, **PLACES}, "need tracks"),
        ({"smooth_s": 1}, "is for classifiers"),
        ({"stages": [{"name": "../a", "model": "squares.json"}]}, "a stage's name"),
        ({"stages": [{"name": "a", "model": "squares.json"}]}, "is a detector"),
    ],
)
def test_bad_keys_are_refused_with_their_place(tmp_path, keys, words):
    (tmp_path / "options.json").write_text(json.dumps(keys))
    arguments = square_card(tmp_path), square_clip(tmp_path, [{}]), "--options", tmp_path / "options.json"
    assert words in spotter("run", *arguments, status=1).stderr


def test_the_example_counts_real_pedestrians(data, tmp_path):
    [stream] = json.loads((ROOT / "configs" / "zones.json").read_text())["streams"]
    clip = data / "video" / "pedestrians-1080p.mp4"
    (tmp_path / "options.json").write_text(json.dumps(stream))
    card = data / "models" / "yolox-nano" / "int8.json"
    _, events = spotter_run(card, clip, "--options", tmp_path / "options.json", "--frames", 60)
    assert {"appear", "enter", "exit", "cross", "leave"} <= {event["event"] for event in events}
    assert {event["label"] for event in events} == {"person"}


@pytest.mark.parametrize("max_fps", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_each_visit_is_one_appear_and_one_leave(data, max_fps):
    """Six people come to the table, one after another. The times are model-labelled, from a contact sheet."""
    card, clip = data / "models" / "yolox-nano" / "int8.json", data / "video" / "people.mp4"
    _, events = spotter_run(card, clip, "--track", "--max-fps", max_fps)
    assert story(events) == [
        f"{event} person {track}" for track in range(1, 7) for event in ("appear", "leave")
    ]
    assert [e["pts_ns"] / 1e9 for e in events[::2]] == pytest.approx([7, 23, 51, 75, 93, 124], abs=2.5)
