"""Cameras that fail, systemd's protocol, and stopping."""

import contextlib
import json
import os
import select
import signal
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
from programs import ROOT, SANITIZED
from rtsp import Camera
from service import Subscriber, wait_until
from toys import colour_card

TINY = {"size": (64, 48), "fps": 5}


def outage(service, camera, number):
    """Causes the camera's next outage, and returns the seconds from its return to a label."""
    begin, end = [(camera.stop, camera.start), (camera.end_sessions, None), (camera.freeze, camera.thaw)][
        number % 3
    ]
    seen = service.subscriber
    begin()
    back = time.monotonic()
    seen.event("flaky", "down", number + 1)
    if end:
        # Now and then the outage outlasts the back-off, or ends in mid-connect.
        time.sleep(number % 10 // 7 * number % 7)
        end()
        back = time.monotonic()
    up = seen.event("flaky", "up", number + 2)
    seen.until(lambda: seen.labels("flaky")[-1]["time"] >= up["time"])
    return time.monotonic() - back


def suffer(service, toy, outages, **keys):
    """The time of each recovery, and what the daemon used after it."""
    with Camera(**TINY) as flaky, Camera(**TINY) as steady:
        service.start([toy("flaky", source=flaky.url, **keys), toy("steady", source=steady.url)])
        for name in ("flaky", "steady"):
            service.subscriber.labels(name, 2)
        history = [(outage(service, flaky, number), service.usage()) for number in range(outages)]
        assert service.status("flaky")["reconnects"] == outages
        assert service.subscriber.events("steady", "down") == []
        messages = service.subscriber.labels("flaky")
        assert [m["seq"] for m in messages] == list(range(len(messages)))
        return zip(*history, strict=True)


def test_a_camera_comes_back_from_each_kind_of_outage(service, toy):
    suffer(service, toy, 3, silence_timeout_s=1.5)


@pytest.mark.slow
def test_a_hundred_outages_leave_no_trace(service, toy):
    recoveries, usage = suffer(service, toy, 100)
    # The outages begin after its second message.
    frames = [m["frame"] for m in service.subscriber.labels("steady")[1:]]
    early, late = (
        {k: statistics.median(u[k] for u in part) for k in usage[0]} for part in (usage[10:25], usage[-15:])
    )
    print(f"slowest recovery {max(recoveries):.2f} s, {len(frames)} steady frames, {early} -> {late}")
    assert max(recoveries) < 5
    assert frames == list(range(frames[0], frames[-1] + 1))
    assert late["threads"] <= early["threads"] and late["descriptors"] <= early["descriptors"]
    assert late["bytes"] < 1.02 * early["bytes"]


def test_a_camera_that_is_absent_at_the_start_is_waited_for(service, toy):
    with Camera(**TINY) as camera:
        camera.stop()
        service.start([toy("late", source=camera.url)])
        service.subscriber.event("late", "down")
        assert service.subscriber.heartbeat()["streams"][0]["state"] == "down"
        camera.start()
        service.subscriber.labels("late", 1)


@pytest.fixture
def full_disk(tmp_path):
    """A small file system of its own, and a function that fills it."""
    point = tmp_path / "disk"
    point.mkdir()
    script = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && read _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, point], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot make a mount namespace")
        disk = Path(f"/proc/{holder.pid}/root{point}")

        def fill():
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(2 << 20))

        yield disk, fill


def test_sigterm_with_a_stalled_subscriber_a_source_in_mid_connect_and_a_full_disk(service, toy, full_disk):
    disk, fill = full_disk
    stalled = Subscriber(service.labels_endpoint, rcvhwm=1)
    with socket.create_server(("127.0.0.1", 0)) as mute, contextlib.closing(stalled):
        mute.settimeout(60)
        camera = toy("mute", source=f"rtsp://127.0.0.1:{mute.getsockname()[1]}/", connect_timeout_s=60)
        service.start([toy("busy", loop=True), camera], state_dir=disk / "state", subscribe=False, http=True)
        with mute.accept()[0]:
            fill()
            wait_until(lambda: service.status("busy")["messages"] > 1500)
            start = time.monotonic()
            service.stop()
            assert time.monotonic() - start < 2 or SANITIZED  # which searches for leaks at the exit
    assert "without waiting" not in service.log
    assert list(disk.rglob("*.draft")) == []
    assert [path for path in (service.folder / "run").iterdir() if path.is_socket()] == []


def test_a_restart_after_a_crash_needs_no_cleaning(service, endless):
    service.start([endless("gate")])
    run = service.subscriber.labels("gate", 1)[0]["run"]
    service.kill()
    service.start()
    service.subscriber.until(lambda: service.subscriber.labels("gate")[-1]["run"] != run)


def test_systemd_hears_of_readiness_and_its_watchdog_starves_while_a_worker_is_stuck(service, toy, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(60)

        def heard_before(word):
            return list(iter(lambda: manager.recv(1000).decode().split("\n")[0], word))

        env = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "400000"}
        service.start([], env=env, http=True)
        assert heard_before("READY=1") == []
        heard_before("WATCHDOG=1")

        script = tmp_path / "stuck.py"
        gate = tmp_path / "go"
        script.write_text(
            f"import os, time\ndef process(frame):\n"
            f"    while not os.path.exists({str(gate)!r}): time.sleep(0.02)\n    return []\n"
        )
        service.configure([toy("stuck", script=script, script_timeout_s=100)])
        service.process.send_signal(signal.SIGHUP)
        heard_before("RELOADING=1")
        heard_before("READY=1")
        wait_until(lambda: service.get("/health")[0] == 503)
        while select.select([manager], [], [], 0)[0]:
            manager.recv(1000)
        for _ in range(3):
            service.subscriber.heartbeat()
        assert not select.select([manager], [], [], 0)[0]

        gate.touch()
        heard_before("WATCHDOG=1")
        service.process.terminate()
        heard_before("STOPPING=1")


def test_a_short_soak(tmp_path):
    video = tmp_path / "ball.mp4"
    film = "videotestsrc pattern=ball num-buffers=600 ! video/x-raw,format=I420,width=64,height=48"
    encode = "! x264enc speed-preset=ultrafast key-int-max=5 ! mp4mux ! filesink"
    subprocess.run(["gst-launch-1.0", "-q", *film.split(), *encode.split(), f"location={video}"], check=True)
    cards = [colour_card(tmp_path), colour_card(tmp_path, "other", gain=4)]
    # Seconds do not let the allocator settle, so this limit catches only what every frame or reload leaks.
    # A sanitizer holds freed memory back on purpose, and looks for leaks itself.
    limit = "inf" if SANITIZED else "10"
    options = ["--minutes=0.1", "--rounds=10", "--cameras=4", "--recalibrations=0", f"--limit={limit}"]
    env = os.environ | {"PYTHONPATH": f"{ROOT}/bench:{ROOT}/tests/support"}
    result = subprocess.run(
        [sys.executable, "-m", "cameras.soak", *cards, video, *options], env=env, capture_output=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["counts"]["model"] > 0
