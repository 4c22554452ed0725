"""Crashes, a full disk and damaged files."""

import contextlib
import json
import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest
from service import wait_until


def running(service):
    return service.call("versions", stream="gate")["running"]["version"]


def recalibrate(service, **keys):
    return service.call("recalibrate", stream="gate", wait=True, **keys)


def children_of(service):
    tasks = Path(f"/proc/{service.process.pid}/task")
    pids = (
        file.parent.name for file in Path("/proc").glob("[0-9]*/stat") if parent_in(file) == tasks.parent.name
    )
    return [int(pid) for pid in pids]


def parent_in(stat):
    with contextlib.suppress(OSError):
        return stat.read_text().rpartition(")")[2].split()[1]


def frozen_child(service):
    """Starts recalibrations until one is caught while it runs."""
    while True:
        service.call("recalibrate", stream="gate", dry_run=True)
        for child in children_of(service):
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGSTOP)
                time.sleep(0.2)
                if service.call("recalibration", stream="gate")["state"] == "running":
                    return child
        wait_until(lambda: service.call("recalibration", stream="gate")["state"] != "running")


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_kill_9_leaves_a_whole_model(captured, site, kills):
    captured.start([site.stream()], subscribe=False)
    old = running(captured)
    start = time.monotonic()
    new = recalibrate(captured)["version"]
    duration = time.monotonic() - start
    moments = random.Random(1)
    for _ in range(kills):
        if running(captured) == new:
            captured.call("rollback", stream="gate")
        captured.call("recalibrate", stream="gate")
        time.sleep(moments.uniform(0.3, 1.2) * duration)
        acknowledged = running(captured) == new
        captured.kill()
        captured.start(subscribe=False)
        versions = captured.call("versions", stream="gate")
        assert versions["running"]["version"] in ([new] if acknowledged else [old, new])
        assert all(swap["report"]["version"] == new for swap in versions["history"])
        wait_until(lambda: captured.status("gate")["messages"] > 0)
    assert "passed over" not in captured.log
    assert recalibrate(captured)["version"] == new == running(captured)
    assert len(list((captured.state / "models").iterdir())) == 4


def test_the_child_and_the_daemon_die_apart(captured, site):
    captured.start([site.stream()])
    child = frozen_child(captured)
    assert "already" in captured.ask("recalibrate", stream="gate")["error"]
    os.kill(child, signal.SIGKILL)
    failure = wait_until(
        lambda: (state := captured.call("recalibration", stream="gate"))["state"] == "failed" and state
    )
    assert "SIGKILL" in failure["text"]
    assert captured.subscriber.more_labels("gate", 3)

    child = frozen_child(captured)
    captured.stop()
    assert is_gone(child)


def test_a_full_disk_keeps_the_model_and_the_labels(captured, site):
    captured.start([site.stream()])
    old = running(captured)

    def limit_files_to(size):
        resource.prlimit(captured.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files_to(1000)
    result = recalibrate(captured)
    assert result["state"] == "failed" and "cannot write" in result["text"]
    assert captured.subscriber.more_labels("gate", 3)[-1]["model"]["version"] == old
    assert [file.name for file in (captured.state / "models").iterdir()] == ["streams.json"]

    limit_files_to(resource.RLIM_INFINITY)
    new = recalibrate(captured)["version"]
    limit_files_to(0)
    assert "cannot write" in captured.ask("rollback", stream="gate")["error"]
    assert captured.subscriber.more_labels("gate", 3)[-1]["model"]["version"] == new
    captured.stop()
    assert running(captured.start()) == new


def test_a_damaged_version_is_passed_over(captured, site):
    captured.start([site.stream()])
    old = running(captured)
    file = captured.state / "models" / f"{recalibrate(captured)['version']}.onnx"
    captured.stop()
    file.write_bytes(file.read_bytes()[:500])
    assert running(captured.start()) == old
    assert "passed over" in captured.log
    assert recalibrate(captured)["version"] == running(captured) == file.stem


def test_a_ledger_of_a_later_release_is_left_alone(captured, site):
    captured.start([site.stream()])
    old = running(captured)
    recalibrate(captured)
    captured.stop()
    folder = captured.state / "models"
    (folder / "streams.json").write_text(json.dumps({"format": 2}))
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert running(captured.start()) == old
    assert "not of format 1" in captured.ask("recalibrate", stream="gate")["error"]
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
