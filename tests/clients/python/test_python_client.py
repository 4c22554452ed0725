"""The Python package, against the real daemon."""

import re
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
import zmq
from programs import ROOT
from service import PATIENCE_S, Service, free_port, wait_until
from spotter_client import (
    Control,
    Daemon,
    Event,
    Frame,
    Gap,
    Heartbeat,
    Refused,
    Restart,
    Resumed,
    Silence,
    SpotterError,
    Subscriber,
    Unreachable,
)
from spotter_client.messages import parse_message
from toys import COLOURS, colour_card, colour_clip


@pytest.fixture
def stream(tmp_path):
    files = {"source": colour_clip(tmp_path), "model": colour_card(tmp_path)}
    return {"name": "gate", "wait_for_subscriber": True, **files}


def read_until(subscriber, is_last):
    items, deadline = [], time.monotonic() + PATIENCE_S
    while not (items and is_last(items[-1])):
        items.append(subscriber.receive(deadline - time.monotonic()))
        assert items[-1] and time.monotonic() < deadline, items[-5:]
    return items


def of(kind, items):
    return [item for item in items if isinstance(item, kind)]


def a(kind):
    return lambda item: isinstance(item, kind)


def the_end(item):
    return isinstance(item, Event) and item.event == "end"


def test_a_subscriber_that_starts_first_gets_every_frame_of_its_stream(service, stream):
    service.configure(
        [stream, stream | {"name": "gate2", "wait_for_subscriber": False, "loop": True, "realtime": True}]
    )
    with Subscriber(Daemon.from_config(service.config), streams="gate") as subscriber:
        assert subscriber.receive(0) is None
        service.start(subscribe=False)
        items = read_until(subscriber, the_end) + read_until(subscriber, a(Heartbeat))
    frames = of(Frame, items)
    assert [(f.stream, f.seq, f.labels[0].label) for f in frames] == [
        ("gate", i, COLOURS[i % 3]) for i in range(5)
    ]
    assert (frames[0].width, frames[0].model.name, frames[0].labels[0].box) == (64, "colours", None)
    assert abs((datetime.now(UTC) - frames[0].time).total_seconds()) < 2 * PATIENCE_S
    assert set(items[-1].streams) == {"gate", "gate2"}
    assert of(Gap, items) == []


def test_a_slow_reader_is_told_of_every_lost_message(service, stream, tmp_path):
    total = 2500
    stream["source"] = colour_clip(tmp_path, frames=total, size=(16, 16))
    service.configure([stream], subscriber_queue=10)
    with Subscriber(Daemon.from_config(service.config)) as subscriber:
        service.start(subscribe=False)
        items = read_until(subscriber, a(Frame))
        wait_until(lambda: service.status("gate")["state"] == "ended")
        items += read_until(subscriber, lambda x: a(Heartbeat)(x) and x.streams["gate"].state == "ended")
    lost = [seq for gap in of(Gap, items) for seq in range(gap.first_seq, gap.first_seq + gap.missed)]
    assert lost
    assert sorted(lost + [frame.seq for frame in of(Frame, items)]) == list(range(total))


def test_silence_and_restarts_are_told_apart_for_each_daemon(service, stream, tmp_path):
    live = [stream | {"loop": True, "realtime": True}]
    with Service(tmp_path / "b") as other:
        first, second = (Daemon.from_config(s.start(live, subscribe=False).config) for s in (service, other))
        with Subscriber(first, second) as subscriber:
            for daemon in (first, second):
                read_until(subscriber, lambda x, daemon=daemon: a(Heartbeat)(x) and x.daemon == daemon)
            other.process.send_signal(signal.SIGSTOP)
            try:
                read_until(subscriber, lambda x: a(Silence)(x) and x.daemon == second)
                assert read_until(subscriber, a(Frame))[-1].daemon == first
            finally:
                other.process.send_signal(signal.SIGCONT)
            assert of(Restart, read_until(subscriber, lambda x: x == Resumed(second))) == []

            run = other.status()["run"]
            other.kill()
            other.start(subscribe=False)
            assert read_until(subscriber, a(Restart))[-1] == Restart(second, run, other.status()["run"])
            assert read_until(subscriber, lambda x: a(Frame)(x) and x.daemon == second)[-1].seq == 0


def test_commands_answer_refuse_and_time_out(service, stream):
    control = Control(Daemon.from_config(service.start([stream]).config), PATIENCE_S)
    service.configure([stream, stream | {"name": "yard"}])
    control.reload()
    assert [entry["name"] for entry in control.status()["streams"]] == ["gate", "yard"]
    with pytest.raises(Refused, match="status"):
        control.call("statsu")
    service.stop()
    with pytest.raises(Unreachable, match="spotterd running"):
        Control(control.daemon, 0.1).status()


def test_curve_lets_in_only_the_listed_key(service, stream):
    (server, secret), (known, key), (_, stranger) = (map(bytes.decode, zmq.curve_keypair()) for _ in range(3))
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    curve = {"secret_key": secret, "allowed_keys": [known]}
    service.start([stream], subscribe=False, publish=endpoint, curve=curve)
    with Subscriber(Daemon(endpoint, server_key=server, secret_key=key + "\n")) as subscriber:
        read_until(subscriber, a(Frame))
    outsider = Daemon(endpoint, server_key=server, secret_key=stranger)
    with Subscriber(outsider) as subscriber, pytest.raises(Unreachable, match="CURVE"):
        read_until(subscriber, a(Heartbeat))
    assert stranger not in repr(outsider)
    with pytest.raises(SpotterError, match="40 characters"):
        Subscriber(Daemon(endpoint, server_key=server))


def test_a_configuration_is_read_as_the_daemon_reads_it(tmp_path):
    file = tmp_path / "é" / "config.json"
    file.parent.mkdir()
    file.write_text(
        '\ufeff{ // "x"\r\n"publish": ["tcp://*:5", "ipc://../a b"], /* // */ "control": "tcp://*:6"}'
    )
    assert Daemon.from_config(file) == Daemon(f"ipc://{tmp_path}/a b", "tcp://127.0.0.1:6")
    file.write_text("/*\n*/{,}")
    with pytest.raises(SpotterError, match=r"config\.json.*line 2"):
        Daemon.from_config(file)


def test_boxes_tracks_and_stages_are_typed():
    body = b"""{"schema": 1, "run": "r", "stream": "s", "seq": 1, "frame": 2, "pts_ns": 3,
        "width": 4, "height": 5, "time": "2027-01-04T10:00:04.300Z",
        "model": {"name": "n", "version": "v", "precision": "int8"}, "new": 0,
        "labels": [{"label": "car", "class": 2, "confidence": 0.9, "box": [1, 2, 3, 4], "track": 7,
        "zones": {"gate": 1.5}, "stages": {"make": {"label": "van", "class": 0, "confidence": 0.8}}}]}"""
    (car,) = parse_message([b"labels/s/", body], Daemon()).labels
    assert (car.box.width, car.track, car.zones, car.stages["make"].label) == (3, 7, {"gate": 1.5}, "van")
    with pytest.raises(SpotterError, match="update"):
        parse_message([b"labels/s/", body.replace(b'"schema": 1', b'"schema": 2')], Daemon())
    with pytest.raises(SpotterError, match="no Spotter message"):
        parse_message([b"labels/s/", b"[]"], Daemon())


def test_the_installed_package_runs_the_documented_example(service, stream, tmp_path):
    source = shutil.copytree(ROOT / "clients/python", tmp_path / "source")
    site = tmp_path / "site"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", site, source], check=True)
    assert (site / "spotter_client/py.typed").exists()
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    service.start([stream], subscribe=False)
    options = {"cwd": service.folder, "env": {"PYTHONPATH": site}, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u", "-c", example], **options) as process:
        try:
            assert any(line.startswith("gate red") for line in process.stdout)
        finally:
            process.kill()
