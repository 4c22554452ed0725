"""The whole loop on a real camera's video, through the daemon and the command."""

import itertools

from service import wait_until
from toy_scenes import card_with


def test_the_audit_finds_a_bad_model_and_recalibration_cures_it(service, data, tmp_path):
    models = data / "models/yolox-nano"
    card = card_with(models / "int8.json", tmp_path / "int8.json", reference=models / "card.json")
    stream = {"name": "road", "source": data / "video/cars.mp4", "model": card, "loop": True}
    service.start([stream], workers=1, audit={"budget": 1, "capture_budget": 1})
    subscriber = service.subscriber
    old = subscriber.labels("road", 1)[0]["model"]["version"]
    wait_until(lambda: subscriber.heartbeat()["streams"][0]["audit"] == "degraded")

    service.spotter("capture", "road", "--frames", 60)
    result = service.spotter_json("recalibrate", "road")
    assert result["state"] == "swapped"
    unseen = result["comparison"][0]
    assert unseen["candidate"]["score_error"] <= unseen["running"]["score_error"] / 2
    assert unseen["candidate"]["agreement"] >= 0.97

    messages = subscriber.labels("road")
    subscriber.until(lambda: messages[-1]["model"]["version"] == result["version"])
    assert service.spotter_json("rollback", "road")["version"] == old
    subscriber.until(lambda: messages[-1]["model"]["version"] == old)
    versions = [version for version, _ in itertools.groupby(m["model"]["version"] for m in messages)]
    assert versions == [old, result["version"], old]
    assert [m["seq"] for m in messages] == [m["frame"] for m in messages] == list(range(len(messages)))
