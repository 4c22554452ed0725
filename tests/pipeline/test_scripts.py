import json
import os
import sys
import textwrap
from pathlib import Path

import cv2
import pytest
from programs import ROOT, spotter, spotter_json, spotter_run
from service import wait_until
from squares import square_card, square_clip, square_picture
from toys import colour_card, colour_clip


@pytest.fixture(autouse=True)
def python_with_numpy(monkeypatch):
    monkeypatch.setenv("SPOTTER_PYTHON", sys.executable)


def script(folder, body, name="mine.py"):
    """Writes a script whose process(frame) has this body."""
    text = "import ctypes, os, time\ndef process(frame):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    (folder / name).write_text(text + "\n")
    return folder / name


def labels_of(messages):
    return [message["labels"] for message in messages]


def test_passing_labels_through_changes_nothing(tmp_path):
    mine = script(
        tmp_path, "print('chatter')\nreturn [dict(label) if frame.frame else label for label in frame.labels]"
    )
    for card, clip in [
        (square_card(tmp_path), square_clip(tmp_path, [{"red": (30, 30), "blue": (90, 70, 200)}] * 2 + [{}])),
        (colour_card(tmp_path, gain=0.1), colour_clip(tmp_path)),  # with the fallback label
    ]:
        assert labels_of(spotter_run(card, clip, "--script", mine)[0]) == labels_of(
            spotter_run(card, clip)[0]
        )


def test_a_script_makes_labels_of_its_own(tmp_path):
    body = """
        boxed = {"class": 2, "confidence": 0.5, "box": (1, 2, 3, 4)}
        return ["crowd", {"label": "green", "confidence": 0.25}, boxed]
    """
    mine = script(tmp_path, body, "größe 1.py")
    mine.write_bytes(b"\xef\xbb\xbf" + mine.read_bytes().replace(b"\n", b"\r\n"))
    [message], _ = spotter_run(colour_card(tmp_path), colour_clip(tmp_path, frames=1), "--script", mine)
    assert message["labels"] == [
        {"label": "crowd", "class": -1, "confidence": 1},
        {"label": "blue", "class": 2, "confidence": 0.5, "box": [1, 2, 3, 4]},
        {"label": "green", "class": 1, "confidence": 0.25},
    ]


def test_a_cards_script_decodes_raw_outputs(tmp_path):
    body = """
        for x, y, width, height, *scores in frame.outputs[0][0]:
            if max(scores) > 0.5:
                box = frame.to_frame([x - width / 2, y - height / 2, width, height])
                yield {"class": scores.index(max(scores)), "confidence": max(scores), "box": box}
    """
    card = square_card(tmp_path, "raw", decoder="none", script=script(tmp_path, body).name)
    clip = square_clip(tmp_path, [{"red": (30, 30), "blue": (90, 40, 200)}], size=(128, 64))
    assert labels_of(spotter_run(card, clip)[0]) == labels_of(spotter_run(square_card(tmp_path), clip)[0])


def test_eval_scores_the_example_script(tmp_path):
    """Of two squares that the model finds, the script keeps the one above 0.8."""
    (tmp_path / "set").mkdir()
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "red"}]}
    for index, level in enumerate([255, 180] * 2):
        cv2.imwrite(str(tmp_path / "set" / f"{index}.png"), square_picture({"red": (40, 40, level)}))
        coco["images"].append({"id": index, "file_name": f"{index}.png", "width": 128, "height": 128})
        coco["annotations"].append(
            {"id": index, "image_id": index, "category_id": 1, "bbox": [32, 32, 16, 16]}
        )
    (tmp_path / "set" / "labels.json").write_text(json.dumps(coco))
    example = square_card(tmp_path, "scripted", script=ROOT / "configs" / "confident.py")
    assert spotter_json("eval", square_card(tmp_path), tmp_path / "set")["map50"] == 1
    assert spotter_json("eval", example, tmp_path / "set")["map50"] == pytest.approx(0.5, abs=0.01)
    assert spotter_run(example, tmp_path / "set" / "0.png")[0][0]["labels"][0]["label"] == "red event"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("1 / 0", ['mine.py", line 3', "ZeroDivisionError"]),
        ("ctypes.string_at(0)", ['mine.py", line 3', "Segmentation fault"]),
        ("time.sleep(600)", ['mine.py", line 3', "no answer within 1 s"]),
        ("os._exit(7)", ["exited with status 7"]),
        ("return None", ["returned None", "Return a list"]),
        ("return [{'label': 'a', 'score': 1}]", ["score", "`confidence`"]),
        ("return [{'label': 'a', 'box': [1, 2, float('nan'), 4]}]", ["the box [1, 2, nan, 4]"]),
        ("return [{'label': 'a', 'confidence': 85}]", ["confidence 85", "from 0 to 1"]),
        ("return [{'class': 3}]", ["has 3 classes"]),
    ],
)
def test_a_failure_is_reported_and_costs_one_frame(tmp_path, fault, words):
    mine = script(tmp_path, f"if frame.frame == 1: {fault}\nreturn frame.labels")
    (tmp_path / "options.json").write_text('{"script": "mine.py", "script_timeout_s": 1}')
    clip = colour_clip(tmp_path, frames=3)
    result = spotter(
        "run", colour_card(tmp_path), clip, "--options", tmp_path / "options.json", "--json", status=1
    )
    assert [json.loads(line)["frame"] for line in result.stdout.splitlines()] == [0, 2]
    for expected in [f"{mine}: frame 1: ", "1 of 3 frames failed", *words]:
        assert expected in result.stderr


def test_a_script_that_cannot_load_stops_the_start(tmp_path):
    def refusal(text, **options):
        (tmp_path / "mine.py").write_text(text)
        arguments = colour_card(tmp_path), colour_clip(tmp_path), "--script", tmp_path / "mine.py"
        return spotter("run", *arguments, status=1, **options).stderr

    assert "SyntaxError" in refusal("def process(frame)\n")
    assert "def process(frame)" in refusal("def proces(frame): pass\n")
    assert "No module named 'absent'" in refusal("import absent\n")
    assert "SPOTTER_PYTHON" in refusal("", env=os.environ | {"SPOTTER_PYTHON": str(tmp_path / "none")})


def test_in_the_daemon_a_dying_script_stops_no_other_stream(tmp_path, service):
    stream = {"source": colour_clip(tmp_path, frames=50), "model": colour_card(tmp_path)}
    good = script(tmp_path, "return ['fine']", "good.py")
    bad = script(tmp_path, "ctypes.string_at(0)", "bad.py")
    service.start([{"name": "good", "script": good, **stream}, {"name": "bad", "script": bad, **stream}])
    assert 'bad.py", line 3' in service.subscriber.event("bad", "error")["text"]
    assert {m["labels"][0]["label"] for m in service.subscriber.labels("good", 50)} == {"fine"}
    service.subscriber.event("bad", "end")
    assert service.status("bad")["errors"] == 50


def test_a_reload_takes_an_edited_script_and_no_child_is_left(tmp_path, service):
    mine = script(tmp_path, "return [f'old {os.getpid()}']")
    streams = [
        {
            "name": "gate",
            "source": colour_clip(tmp_path),
            "loop": True,
            "realtime": True,
            "model": colour_card(tmp_path),
            "script": mine,
        }
    ]
    service.start(streams)

    def answer():
        return service.subscriber.more_labels("gate")[-1]["labels"][0]["label"].split()

    def has_ended(pid):
        status = Path("/proc", pid, "stat")
        return not status.exists() or ") Z " in status.read_text()

    first = answer()[1]
    script(tmp_path, "return [f'new {os.getpid()}']")
    assert service.reload(streams)["changed"] == ["gate"]
    wait_until(lambda: answer()[0] == "new")
    second = answer()[1]
    wait_until(lambda: has_ended(first))
    service.kill()
    wait_until(lambda: has_ended(second))
