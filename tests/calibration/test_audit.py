"""The audit, through the daemon and the command."""

import base64
import subprocess

import numpy as np
import pytest
from programs import SPOTTERD
from service import wait_until
from toy_scenes import audited_card, card_with, scene_clip, toy_card
from toys import COLOURS, colour_card

EAGER = {"budget": 0.5}
ALERTS = {"degraded", "drift", "channel_order", "unaudited", "history_failed"}


def stream(source, model, name="gate", **keys):
    return {"name": name, "source": source, "model": model, "loop": True, **keys}


def audit_when(service, condition, name="gate"):
    return wait_until(lambda: condition(audit := service.call("audit", stream=name)) and audit)


def alerts(audit):
    return [event for event in audit["events"] if event["event"] in ALERTS]


@pytest.fixture
def day(tmp_path):
    return scene_clip(tmp_path, [1] * 100)


def test_each_model_has_a_state_and_a_reason(service, tmp_path, day):
    card = audited_card(tmp_path)
    service.start(
        [
            stream(day, card),
            stream(day, card, "empty", threshold=1),
            stream(day, card, "off", audit=False),
            stream(day, colour_card(tmp_path), "float"),
            stream(day, card_with(card, tmp_path / "lost.json", reference="gone.json"), "lost"),
        ],
        audit=EAGER,
    )
    audit_when(service, lambda audit: audit["state"] == "ok")
    assert audit_when(service, lambda audit: audit["frames"] > 100, "empty")["published_agreement"] is None
    states = {s["name"]: (s["audit"], s["audit_reason"]) for s in service.status()["streams"]}
    assert states["empty"] == ("too little evidence", "0 audited frames have labels, and 30 are needed")
    assert states["off"] == ("unaudited", "the audit is turned off")
    assert states["float"][0] == states["lost"][0] == "unaudited"
    assert "gone.json" in states["lost"][1]
    assert "audit: too little evidence" in service.log
    service.subscriber.until(
        lambda: any(s["audit"] == "ok" for s in service.subscriber.heartbeat()["streams"])
    )
    assert "not accuracy against labels" in service.spotter("audit", "gate", "--check").stdout
    service.spotter("audit", "empty", "--check", status=1)


def test_a_bad_model_is_flagged_and_its_successor_recovers_after_a_restart(service, tmp_path, day):
    clip = scene_clip(tmp_path, [1] * 100, "quick", fps=50)
    bad = stream(clip, audited_card(tmp_path, "bad", blind_to_red=True), realtime=True)
    service.start([bad], audit=EAGER)
    event = service.subscriber.event("gate", "degraded")
    assert '"red" is 0.000' in event["text"]
    assert service.status("gate")["audit"] == "degraded"
    (frame, *_) = service.call("disagreements", stream="gate")["frames"]
    assert frame["reference"][0]["label"] == "red" != frame["served"][0]["label"]

    def newest_picture():
        newest = service.call("disagreements", stream="gate")["frames"][0]
        return service.ask("disagreement", stream="gate", id=newest["id"]).get("result")

    assert base64.b64decode(wait_until(newest_picture)["jpeg"])[:2] == b"\xff\xd8"
    service.stop()

    service.start([bad], audit={"budget": 1e-9})
    audit = service.spotter_json("audit", "gate")
    assert (audit["state"], [e["event"] for e in alerts(audit)]) == ("degraded", ["degraded"])
    assert audit["history_by_class"][-1]["missed"] >= 30
    service.stop()

    service.start([stream(day, audited_card(tmp_path))], audit=EAGER)
    service.subscriber.event("gate", "recovered")
    assert len({point["version"] for point in service.call("audit", stream="gate")["trend"]}) == 2


def test_a_scene_that_turns_dark_raises_an_alert(service, tmp_path):
    dusk = scene_clip(tmp_path, [1] * 150 + [0.05] * 100)
    service.start([stream(dusk, audited_card(tmp_path), loop=False)])
    assert "the scene has turned dark" in service.subscriber.event("gate", "drift")["text"]
    audit = service.call("audit", stream="gate")
    assert audit["drift"]["active"]
    assert set(audit["seconds_by_light"]) == {"medium", "dark"}


def test_a_steady_scene_raises_none_in_half_an_hour_of_video(service, tmp_path, day):
    service.start([stream(day, audited_card(tmp_path))], subscribe=False, audit=EAGER)
    audit = audit_when(
        service, lambda audit: sum(audit["seconds_by_light"].values()) > 1800 and audit["frames"] > 1000
    )
    assert (audit["state"], alerts(audit)) == ("ok", [])


@pytest.mark.parametrize("change", [{"input": {"channels": "BGR"}}, {"labels": ["red", "blue", "green"]}])
def test_a_card_that_differs_from_its_reference_is_refused(service, tmp_path, day, change):
    service.configure([stream(day, card_with(audited_card(tmp_path), tmp_path / "odd.json", **change))])
    result = subprocess.run([SPOTTERD, "--config", service.config, "--check"], capture_output=True, text=True)
    assert result.returncode == 1
    assert f'differ in "{next(iter(change))}' in result.stderr


def test_the_streams_script_applies_to_both_models(service, tmp_path, day):
    script = tmp_path / "nothing.py"
    script.write_text("def process(frame):\n    return []\n")
    service.start(
        [stream(day, audited_card(tmp_path, blind_to_red=True), script=script)], subscribe=False, audit=EAGER
    )
    assert audit_when(service, lambda audit: audit["frames"] > 40)["agreement"] is None


def test_a_cards_script_shows_a_loss_that_the_plain_labels_hide(service, tmp_path, day):
    # Both models call the scene red, and only the reference is sure enough for the script.
    (tmp_path / "sure.py").write_text(
        "def process(frame):\n    return [label for label in frame.labels if label.confidence > 0.99]\n"
    )
    sure = colour_card(tmp_path, "sure", gain=30)
    plain = card_with(colour_card(tmp_path, "timid", gain=6), tmp_path / "plain.json", reference=sure)
    scripted = card_with(plain, tmp_path / "scripted.json", script="sure.py")
    service.start([stream(day, plain, "plain"), stream(day, scripted)], subscribe=False, audit=EAGER)
    assert audit_when(service, lambda audit: audit["frames"] > 40, "plain")["agreement"] == 1
    assert audit_when(service, lambda audit: audit["state"] == "degraded")["agreement"] == 0


def yolox(data, folder, **changes):
    models = data / "models/yolox-nano"
    reference = card_with(models / "card.json", folder / "fp32.json", **changes)
    return card_with(models / "int8.json", folder / "int8.json", reference=reference, **changes)


@pytest.mark.slow
def test_a_model_calibrated_on_stock_photos_is_flagged_on_the_overhead_camera(service, data, tmp_path):
    service.start(
        [stream(data / "video/cars.mp4", yolox(data, tmp_path))], subscribe=False, audit={"budget": 1}
    )
    audit = audit_when(service, lambda audit: audit["state"] == "degraded")
    assert audit["score_error"] > 0.1
    assert audit["drift"]["saturated_layer"]


@pytest.mark.slow
def test_the_same_model_raises_no_alert_on_a_camera_that_suits_it(service, data, tmp_path):
    service.start(
        [stream(data / "video/people.mp4", yolox(data, tmp_path))], subscribe=False, audit={"budget": 1}
    )
    audit = wait_until(lambda: (a := service.call("audit", stream="gate"))["frames"] > 3000 and a, 600)
    assert (audit["state"], alerts(audit)) == ("ok", [])


def test_a_swapped_channel_order_in_both_cards_is_noticed(service, tmp_path, day):
    # This model is blind in its first channel, so in a red scene it is far surer of itself as BGR.
    card = audited_card(tmp_path, blind_to_red=True)
    reference = card_with(card, tmp_path / "both.json", reference=None)
    service.start([stream(day, card_with(card, card, reference=reference))], audit=EAGER)
    assert 'set "channels": "BGR"' in service.subscriber.event("gate", "channel_order")["text"]


def test_activations_past_their_calibrated_range_are_drift(service, tmp_path, day):
    # The layer's results were calibrated up to 2.55, and red reaches 8.
    graph = """g (float[1,3,16,16] x) => (float[1,3] y) {
        xq = QuantizeLinear(x, input_scale, zero)
        xd = DequantizeLinear(xq, input_scale, zero)
        w = DequantizeLinear(wq, weight_scale)
        [narrow] c = Conv(xd, w)
        cq = QuantizeLinear(c, scale, zero)
        cd = DequantizeLinear(cq, scale, zero)
        mean = GlobalAveragePool(cd)
        y = Flatten(mean)
    }"""
    scales = {"input_scale": 1 / 255, "weight_scale": 0.125, "scale": 0.01}
    weights = {name: np.array(value, np.float32) for name, value in scales.items()}
    weights |= {"zero": np.array(0, np.uint8), "wq": 64 * np.eye(3, dtype=np.int8).reshape(3, 3, 1, 1)}
    card = toy_card(tmp_path, "narrow", graph, COLOURS, "logits", **weights)
    service.start([stream(day, card_with(card, card, reference=colour_card(tmp_path)))], audit=EAGER)
    event = service.subscriber.event("gate", "drift")
    assert "layer narrow are at the end of their calibrated range" in event["text"]
    assert event["audit"]["drift"]["saturation"] > 0.3
