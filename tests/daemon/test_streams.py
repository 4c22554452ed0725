"""Files, overload and subscribers."""

import json
import subprocess

import jsonschema
from programs import BUILD, ROOT, SPOTTER
from service import Subscriber, wait_until
from toys import COLOURS, colour_card, colour_clip


def test_a_subscriber_that_comes_late_gets_all_five_frames_and_the_total(service, toy):
    service.start([toy("five", wait_for_subscriber=True)], subscribe=False)
    beats = Subscriber(service.labels_endpoint, "heartbeat/")
    assert [beats.heartbeat()["streams"][0]["state"] for _ in range(2)] == ["waiting"] * 2
    beats.close()

    late = service.subscriber = Subscriber(service.labels_endpoint)
    assert late.event("five", "end")["total"] == 5
    assert [(m["seq"], m["frame"], m["pts_ns"], m["labels"][0]["label"]) for m in late.labels("five")] == [
        (i, i, i * 40_000_000, COLOURS[i % 3]) for i in range(5)
    ]
    assert late.heartbeat()["streams"][0].items() >= {"state": "ended", "messages": 5}.items()


def test_a_file_plays_without_any_subscriber_in_the_end(service, toy):
    service.configure([toy("five")])
    service.start(subscribe=False)
    wait_until(lambda: service.status("five")["state"] == "ended")
    assert service.status("five")["messages"] == 5


def test_every_kind_of_message_fits_the_schema_and_a_bad_stream_harms_no_other(service, toy, tmp_path):
    (tmp_path / "noise.mp4").write_bytes(b"not video" * 100)
    bad = [toy("no-model", model="nowhere.json"), toy("no-file", source="nowhere.mp4")]
    service.start(
        [toy("sure"), toy("unsure", threshold=1), toy("noise", source=tmp_path / "noise.mp4"), *bad]
    )
    seen = service.subscriber
    seen.event("sure", "end")
    assert "noise.mp4" in seen.event("noise", "failed")["text"]
    assert "nowhere.json" in service.status("no-model")["reason"]
    assert "nowhere.mp4" in service.status("no-file")["reason"]
    fallback = seen.labels("unsure", 5)[0]["labels"][0]
    assert (fallback["label"], fallback["best_guess"]["label"]) == ("otherwise", "red")
    service.stop()
    seen.until(lambda: any(beat["stopping"] for beat in seen.topics.get("heartbeat/", [])))

    schema = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/message.schema.json").read_text()))
    for messages in seen.topics.values():
        for message in messages:
            schema.validate(message)
    assert not schema.is_valid(seen.labels("sure")[0] | {"seq": "0"})


def test_a_slow_model_drops_frames_of_live_streams_fairly_and_none_of_a_file(service, toy, tmp_path):
    slow = colour_card(tmp_path, "slow", size=96, ballast=4)
    fast = colour_clip(tmp_path, "fast", frames=300, fps=300, size=(192, 144))
    live = [toy(name, source=fast, model=slow, loop=True, realtime=True, reuse="off") for name in "ab"]
    service.start([*live, toy("file", model=slow)], workers=1)
    service.subscriber.event("file", "end")
    assert [m["frame"] for m in service.subscriber.labels("file")] == [0, 1, 2, 3, 4]

    service.subscriber.until(lambda: "advice" in service.status("a"))
    a, b = (len(service.subscriber.labels(name, 30)) for name in "ab")
    assert 0.6 < a / b < 1 / 0.6
    status = service.status("a")
    # Nothing piles up: all but the frames on their way are either published or counted as dropped.
    assert 0 <= status["decoded"] - status["messages"] - status["dropped"] <= 3
    messages = service.subscriber.labels("a")
    assert messages[-1]["frame"] > messages[-1]["seq"] == len(messages) - 1
    text = service.spotter("status").stdout
    assert "Overloaded" in text and "max_fps" in text and "substream" in text


def test_a_stalled_subscriber_costs_the_others_nothing(service, toy):
    stalled = Subscriber(service.labels_endpoint, rcvhwm=1)
    service.start([toy("loop", loop=True, realtime=True)], subscriber_queue=1000)
    stalled.labels("loop", 1)
    service.reload([toy("loop", source=colour_clip(service.folder, frames=500), loop=True)])
    messages = service.subscriber.labels("loop", 3000)
    service.reload([])
    assert [m["seq"] for m in messages] == list(range(messages[0]["seq"], messages[-1]["seq"] + 1))
    stalled.heartbeat()
    assert len(stalled.labels("loop")) < len(messages)
    stalled.close()


def test_watch_and_the_example_subscriber_print_a_file_to_its_end(service, toy):
    service.start([toy(name, wait_for_subscriber=True) for name in ("text", "json")], subscribe=False)
    lines = service.spotter("watch", "text", "--until-end").stdout.splitlines()
    assert [line.split("  ", 1)[1] for line in (lines[1], lines[-1])] == [
        "text  frame 0: red 1.00",
        "text  [end] ended after 5 frames",
    ]
    lines = service.spotter("watch", "json", "--count", 5, "--json").stdout.splitlines()
    assert [json.loads(line).get("seq") for line in lines] == [None, 0, 1, 2, 3, 4]
    assert 'did you mean "text"' in service.spotter("watch", "texd", "--until-end", status=1).stderr

    service.reload([toy("example", wait_for_subscriber=True)])
    output = subprocess.check_output(
        [BUILD / "test-bin" / "print_labels", service.config], text=True, timeout=60
    )
    assert [line.split()[:3] for line in output.splitlines()] == [
        ["example", str(i), COLOURS[i % 3]] for i in range(5)
    ]


def test_watch_says_when_no_daemon_is_there_and_status_fails_at_once(service):
    service.configure([])
    assert "no spotterd listens" in service.spotter("status", status=1).stderr
    with subprocess.Popen(
        [SPOTTER, "watch", "--config", service.config], stderr=subprocess.PIPE, text=True
    ) as watch:
        first = watch.stderr.readline()
        service.start()
        second = watch.stderr.readline()
        watch.terminate()
    assert "nothing from" in first and "is publishing" in second
