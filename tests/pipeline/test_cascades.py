import json

from programs import ROOT, spotter_run
from service import wait_until
from squares import square_card, square_clip
from toy_scenes import audited_card
from toys import colour_card

PAIR = [{"red": (20 + i, 30), "blue": (100, 100 - i)} for i in range(25)]


def verdicts(message, stage="tint"):
    return {
        label["label"]: label.get("stages", {}).get(stage, {}).get("label") for label in message["labels"]
    }


def test_a_stage_sees_crops_in_its_own_channel_order(tmp_path):
    card = json.loads(colour_card(tmp_path).read_text())
    card["input"]["channels"] = "BGR"
    card["labels"].reverse()
    (tmp_path / "bgr.json").write_text(json.dumps(card))
    stages = [
        {"name": "tint", "model": "bgr.json"},
        {"name": "reds", "model": "colours.json", "classes": ["red"]},
    ]
    (tmp_path / "options.json").write_text(json.dumps({"stages": stages}))
    messages, events = spotter_run(
        square_card(tmp_path), square_clip(tmp_path, PAIR), "--options", tmp_path / "options.json"
    )
    assert verdicts(messages[0]) == {"red": None, "blue": None}
    assert verdicts(messages[-1]) == {"red": "red", "blue": "blue"}
    assert verdicts(messages[-1], "reds") == {"red": "red", "blue": None}
    versions = {name: model["version"] for name, model in messages[-1]["stages"].items()}
    assert len(set(versions.values())) == 2
    assert [(e["event"], e["stages"]["tint"]["version"]) for e in events[:2]] == [
        ("appear", versions["tint"])
    ] * 2


def test_each_track_is_classified_once_in_a_while_and_takes_its_turn(tmp_path, service):
    stage = {"name": "tint", "model": colour_card(tmp_path), "max_crops": 1}
    service.start(
        [
            {
                "name": "gate",
                "source": square_clip(tmp_path, PAIR),
                "model": square_card(tmp_path),
                "stages": [stage],
            }
        ]
    )
    service.subscriber.event("gate", "end")
    known = [sum(map(bool, verdicts(m).values())) for m in service.subscriber.labels("gate", 25)]
    assert known == [0, 0, 0, 1] + [2] * 21
    status = service.status("gate/tint")
    assert (status["state"], status["decoded"]) == ("ended", 6)


def test_the_audit_flags_a_damaged_second_stage(tmp_path, service):
    stages = [
        {"name": "sound", "model": audited_card(tmp_path, "sound"), "every_s": 0},
        {"name": "damaged", "model": audited_card(tmp_path, "damaged", blind_to_red=True), "every_s": 0},
    ]
    clip = square_clip(tmp_path, PAIR * 4)
    stream = {"name": "gate", "source": clip, "loop": True, "model": square_card(tmp_path), "stages": stages}
    service.start([stream], audit={"budget": 0.5}, subscribe=False)
    wait_until(lambda: [s["audit"] for s in service.status()["streams"]] == ["unaudited", "ok", "degraded"])
    assert "red" in service.spotter_json("audit", "gate/damaged")["reason"]


def test_a_reload_changes_a_stage_and_keeps_the_tracks(tmp_path, service):
    clip = square_clip(tmp_path, PAIR[:1] * 5)
    stage = {"name": "tint", "model": colour_card(tmp_path), "every_s": 0}
    stream = {"name": "gate", "source": clip, "loop": True, "realtime": True, "model": square_card(tmp_path)}
    service.start([stream | {"stages": [stage]}])
    first = service.subscriber.event("gate", "appear")["stages"]["tint"]["version"]
    colour_card(tmp_path, gain=7)
    assert service.reload([stream | {"stages": [stage]}])["changed"] == ["gate/tint"]
    second = service.subscriber.event("gate/tint", "model")["version"]
    label = service.subscriber.more_labels("gate", 2)[-1]["labels"][0]
    assert label["stages"]["tint"]["version"] == second != first
    assert label["track"] <= 2
    assert service.reload([stream])["removed"] == ["gate/tint"]
    wait_until(lambda: "stages" not in service.subscriber.more_labels("gate")[-1])


def test_the_example_runs_on_real_video(data, tmp_path, service):
    [stream] = json.loads((ROOT / "configs" / "cascade.json").read_text())["streams"]
    stream["source"] = data / "video" / "pedestrians-1080p.mp4"
    stream["model"] = data / "models" / "yolov8n" / "int8.json"
    stream["stages"][0]["model"] = data / "models" / "mobilenet-v2" / "card.json"
    service.start([stream])
    labels = service.subscriber.labels("street", 6)[5]["labels"]
    assert {label["label"] for label in labels if "stages" in label} == {"car", "truck"}
    assert "person" in {label["label"] for label in labels}
