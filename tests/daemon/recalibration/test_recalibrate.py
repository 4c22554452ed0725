"""Recalibration, versions and export through the real daemon, with a tiny model."""

import json
import shutil

import onnx
from programs import spotter, spotter_json
from service import wait_until
from toy_scenes import boxes_card


def served(service, stream="gate"):
    """The model that the stream's next messages name."""
    return service.subscriber.more_labels(stream, 3)[-1]["model"]


def recalibrate(service, *options, stream="gate", status=0):
    return service.spotter_json("recalibrate", stream, *options, status=status)


def stored_versions(service):
    return sorted(file.stem for file in (service.state / "models").glob("*.onnx"))


def test_a_swap_outlasts_a_restart_and_rolls_back(captured, site):
    captured.start([site.stream(), site.stream("yard")])
    old = served(captured)
    result = recalibrate(captured)
    assert result["state"] == "swapped" and result["origin"]["replaced"] == {"gate": old["version"]}
    assert [row["light"] for row in result["comparison"]] == ["all", "medium"]
    assert all(
        row["candidate"]["score_error"] < row["running"]["score_error"] / 2 for row in result["comparison"]
    )
    assert served(captured) == old | {"version": result["version"]}
    assert served(captured, "yard") == old
    assert captured.subscriber.event("gate", "recalibration")["state"] == "swapped"
    assert recalibrate(captured)["state"] == "unchanged"

    captured.stop()
    captured.start()
    assert captured.call("versions", stream="gate")["running"]["version"] == result["version"]
    assert f"{result['version']}  running" in captured.spotter("versions", "gate").stdout
    assert captured.spotter_json("rollback", "gate")["version"] == old["version"]
    assert served(captured) == old
    assert stored_versions(captured) == []
    assert "nothing to roll back" in captured.spotter("rollback", "gate", status=1).stderr


def test_a_dry_run_changes_nothing(captured, site):
    captured.start([site.stream()])
    old = served(captured)
    text = captured.spotter("recalibrate", "gate", "--dry-run").stdout
    assert "would be swapped in" in text and "Agreement with FP32" in text
    assert served(captured) == old and stored_versions(captured) == []


def test_a_worse_candidate_is_refused(service, site, tmp_path):
    # It is light only in the blocks that go to the accuracy set, so the candidate clips those frames.
    levels = [120 if frame // 15 in (1, 4, 6, 9) else 30 for frame in range(150)]
    clip = site.write_clip(tmp_path / "misleading.avi", levels, 4)
    good = tmp_path / "good.json"
    spotter("quantize", site.card, "--calib", site.stream()["source"], "--out", good)
    stream = site.stream(source=clip, model=good, realtime=False)
    service.start([stream], subscribe=False, workers=1, audit={"capture_budget": 1})
    service.spotter("capture", "gate", "--frames", 40)
    result = recalibrate(service, "--allow-gaps", "--max-drop", 1, status=1)
    assert result["state"] == "refused" and 'is worse on "gate": its score error' in result["text"]
    versions = service.call("versions", stream="gate")
    assert versions["running"] == versions["configured"] and stored_versions(service) == []


def test_corrected_labels_decide(captured, site, tmp_path):
    captured.start([site.stream()])
    captured.spotter("capture", "gate", "--export", tmp_path / "sets")
    # If what the old model said is the truth, then a model that follows FP32 is wrong.
    captured.spotter("capture", "gate", "--import", tmp_path / "sets" / "annotations", "--checked")
    result = recalibrate(captured, status=1)
    assert "against the corrected labels" in result["text"]
    assert result["comparison"][0]["running"]["accuracy"] == 1


def test_too_few_frames_are_refused_with_the_number_needed(service, site):
    service.start([site.stream()])
    assert "at least 12 and 6 are needed" in service.spotter("recalibrate", "gate", status=1).stderr
    assert "gate" in service.spotter("recalibrate", "gait", status=1).stderr


def test_a_capture_by_day_is_refused_for_a_stream_that_has_seen_the_night(captured, site):
    captured.start([site.stream(source=site.night, realtime=False)], subscribe=False, workers=1)
    wait_until(lambda: recalibrate_state(captured) == "refused")
    result = recalibrate(captured, status=1)
    assert "has been dark" in result["text"]
    assert [(row["light"], row["covered"]) for row in result["coverage"]] == [
        ("dark", False),
        ("medium", True),
    ]
    assert recalibrate(captured, "--allow-gaps")["state"] == "swapped"


def recalibrate_state(service):
    return service.call("recalibrate", stream="gate", dry_run=True, wait=True)["state"]


def test_streams_of_one_model_go_together(captured, site):
    captured.start([site.stream(), site.stream("yard")])
    result = recalibrate(captured, "--together", stream="yard")
    assert {row["stream"] for row in result["comparison"]} == {"gate", "yard"}
    assert served(captured)["version"] == served(captured, "yard")["version"] == result["version"]
    captured.spotter("rollback", "gate")
    assert served(captured)["version"] != served(captured, "yard")["version"] == result["version"]
    assert stored_versions(captured) == [result["version"]]


def test_a_float_stream_goes_to_int8_and_is_audited(captured, site):
    captured.start([site.stream(model=site.card)])
    assert served(captured)["precision"] == "fp32"
    recalibrate(captured)
    assert served(captured)["precision"] == "int8"
    wait_until(lambda: captured.subscriber.heartbeat()["streams"][0]["audit"] != "unaudited")


def test_another_configured_model_ends_the_versions(captured, site):
    captured.start([site.stream()])
    old = served(captured)
    new = recalibrate(captured)["version"]
    captured.reload([site.stream(threshold=0.4)])
    assert served(captured)["version"] == new
    captured.reload([site.stream(model=site.card)])
    assert served(captured)["precision"] == "fp32"
    captured.reload([site.stream()])
    assert served(captured) == old


def test_a_degraded_stream_recalibrates_itself_once(captured, site):
    stream = site.stream(realtime=False, recalibrate={"automatic": True})
    captured.start([stream], subscribe=False, workers=1, audit={"budget": 0.5})
    wait_until(lambda: captured.status("gate")["recalibration"]["state"] == "swapped")
    assert captured.call("recalibration", stream="gate")["automatic"]

    # The old model is as bad as ever, but the cool-down holds, across a restart too.
    captured.spotter("rollback", "gate")
    captured.stop()
    captured.start()
    wait_until(lambda: "degraded" in json.dumps(captured.status("gate")["audit"]))
    since = captured.status()["uptime_s"]
    wait_until(lambda: captured.status()["uptime_s"] > since + 1.2)
    assert captured.call("recalibration", stream="gate")["state"] == "none"


def test_drift_alone_starts_a_recalibration(captured, site):
    for history in captured.state.rglob("audit.sqlite*"):
        history.unlink()  # in which the model is degraded already
    stream = site.stream(realtime=False, recalibrate={"automatic": True})
    captured.start([stream], subscribe=False, workers=1, audit={"budget": 0.5, "min_agreement": 0})
    wait_until(lambda: captured.status("gate")["recalibration"]["state"] == "swapped")
    events = [event["event"] for event in captured.call("audit", stream="gate")["events"]]
    assert "drift" in events and "degraded" not in events


def test_a_stage_is_recalibrated_and_rolled_back_on_its_own(service, site, tmp_path):
    stages = [{"name": "tint", "model": site.int8, "every_s": 0}]
    finder = boxes_card(tmp_path, "finder", ["thing"], [[16], [16], [24], [24], [0.9]])
    service.start([site.stream(model=finder, stages=stages, realtime=False)], audit={"capture_budget": 1})
    detector = served(service)

    def stage_version():
        return service.subscriber.more_labels("gate")[-1]["stages"]["tint"]["version"]

    old = stage_version()
    service.spotter("capture", "gate/tint", "--frames", 90)
    result = recalibrate(service, stream="gate/tint")
    assert result["state"] == "swapped"
    wait_until(lambda: stage_version() == result["version"] != old)
    assert served(service) == detector
    service.spotter("rollback", "gate/tint")
    wait_until(lambda: stage_version() == old)


def test_an_export_runs_elsewhere_as_the_same_version(captured, site, tmp_path):
    captured.start([site.stream()])
    version = recalibrate(captured)["version"]
    result = captured.spotter_json("export", "gate", cwd=tmp_path)
    assert result["files"] == [
        "card.json",
        "model-int8.onnx",
        "reference-fp32.json",
        "reference-fp32.onnx",
        "report.json",
    ]
    captured.spotter("export", "gate", "--no-reference", "--out", f"{tmp_path}/bare/")
    assert "exists already" in captured.spotter("export", "gate", "--out", tmp_path / "bare", status=1).stderr
    assert sorted(file.name for file in (tmp_path / "bare").iterdir()) == [
        "card.json",
        "model-int8.onnx",
        "report.json",
    ]

    moved = shutil.move(tmp_path / f"gate-{version}", tmp_path / "bare" / "élsewhere 1")
    assert all(".." not in file.read_text() for file in moved.glob("*.json"))
    onnx.checker.check_model(moved / "model-int8.onnx")
    scores = spotter_json(
        "eval", moved / "card.json", site.stream()["source"], "--against", moved / "reference-fp32.json"
    )
    assert scores["model"]["version"] == version and scores["agreement"] > 0.95
    assert json.loads((moved / "report.json").read_text())["recalibration"]["version"] == version
