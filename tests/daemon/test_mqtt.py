"""MQTT output, with Debian's mosquitto on loopback."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager

import paho.mqtt.client as paho
import pytest
from programs import SPOTTERD
from service import free_port, wait_until
from toys import colour_card, colour_clip


class Broker:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.options = {"broker": f"127.0.0.1:{self.port}"}

    def start(self, *settings):
        lines = [f"listener {self.port} 127.0.0.1", "user root", *(settings or ["allow_anonymous true"])]
        (self.folder / "broker.conf").write_text("\n".join(lines) + "\n")
        self.process = subprocess.Popen(
            ["/usr/sbin/mosquitto", "-c", "broker.conf"], cwd=self.folder, stderr=subprocess.PIPE, text=True
        )
        assert any("running" in line for line in self.process.stderr)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None

    @contextmanager
    def listening(self):
        """Gives the payloads so far, by topic."""
        topics, subscribed = {}, []
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, m: topics.setdefault(m.topic, []).append(m.payload.decode())
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            wait_until(lambda: subscribed)
            yield topics
        finally:
            client.disconnect()
            client.loop_stop()


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.kill()


@pytest.fixture
def stream(tmp_path):
    return {"name": "gate", "source": colour_clip(tmp_path, frames=12), "model": colour_card(tmp_path)}


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def parsed(topics, topic):
    return [json.loads(payload) for payload in topics.get(topic, [])]


@pytest.mark.parametrize("qos", [0, 1])
def test_the_broker_gets_what_subscribers_get(service, broker, stream, qos):
    broker.start()
    with broker.listening() as topics:
        service.start([stream | {"name": "côté nord"}], mqtt=broker.options | {"qos": qos, "prefix": "a/b"})
        labels = service.subscriber.labels("côté nord", 12)
        wait_until(lambda: service.status()["mqtt"]["sent"] >= 13)
        service.stop()
        wait_until(lambda: topics.get("a/b/status") == ["online", "offline"])
    assert parsed(topics, "a/b/labels/côté nord") == labels
    assert "end" in [event["event"] for event in parsed(topics, "a/b/events/côté nord")]
    assert parsed(topics, "a/b/heartbeat")[-1]["stopping"]


def test_only_frames_with_a_finding_are_sent_on_request(service, broker, stream):
    broker.start()
    with broker.listening() as topics:
        unsure = stream | {"name": "unsure", "threshold": 1}
        service.start([stream, unsure], mqtt=broker.options | {"labels": "found"})
        for name in ("gate", "unsure"):
            wait_until(lambda name=name: '"end"' in "".join(topics.get(f"spotter/events/{name}", [])))
    assert len(topics["spotter/labels/gate"]) == 12
    assert "spotter/labels/unsure" not in topics


def test_messages_resume_after_a_restart_of_the_broker_and_the_will_follows_a_crash(service, broker, stream):
    broker.start()
    service.start([stream | {"loop": True, "realtime": True}], mqtt=broker.options)
    with broker.listening() as topics:
        before = wait_until(lambda: parsed(topics, "spotter/labels/gate"))
    broker.kill()
    wait_until(lambda: not service.status()["mqtt"]["connected"])
    service.subscriber.more_labels("gate", 3)
    broker.start()
    with broker.listening() as topics:
        after = wait_until(lambda: parsed(topics, "spotter/labels/gate"))
        assert after[-1]["seq"] > before[-1]["seq"]
        service.kill()
        wait_until(lambda: topics.get("spotter/status") == ["online", "offline"])


def test_a_full_queue_keeps_the_events_and_the_newest_labels(service, broker, stream):
    service.start([stream], mqtt=broker.options | {"queue": 6})
    service.subscriber.event("gate", "end")
    events = service.subscriber.events("gate")
    status = wait_until(lambda: (s := service.status()["mqtt"])["reason"] != "connecting" and s)
    assert (status["connected"], status["queued"], status["dropped"]) == (False, 6, 6 + len(events))
    assert "refused" in status["reason"]
    with frozen(service.process):  # or it might deliver before anybody listens
        broker.start()
        with broker.listening() as topics:
            service.process.send_signal(signal.SIGCONT)
            wait_until(lambda: parsed(topics, "spotter/events/gate") == events)
    assert [m["seq"] for m in parsed(topics, "spotter/labels/gate")] == list(range(6 + len(events), 12))


def test_a_frozen_broker_holds_up_neither_streams_nor_the_exit(service, broker, stream):
    broker.start()
    service.start([stream | {"loop": True}], mqtt=broker.options | {"qos": 1, "queue": 10})
    wait_until(lambda: service.status()["mqtt"]["connected"])
    with frozen(broker.process):
        dropped = service.status()["mqtt"]["dropped"]
        wait_until(lambda: service.status()["mqtt"]["dropped"] > dropped + 50)
        assert service.status()["mqtt"]["queued"] <= 10
        start = time.monotonic()
        service.stop()
        assert time.monotonic() - start < 10, "it waited for the keep-alive to run out"


def make_certificate(folder, name):
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=folder, check=True
    )
    return folder / f"{name}.pem"


def test_tls_and_the_password_are_checked(service, broker, tmp_path):
    right, other = make_certificate(tmp_path, "right"), make_certificate(tmp_path, "other")
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "me", "sésame"], check=True)
    broker.start("password_file users", "certfile right.pem", "keyfile right.key")

    def outcome(ca_file, password):
        service.start([], mqtt=broker.options | {"ca_file": ca_file, "user": "me", "password": password})
        status = wait_until(lambda: (s := service.status()["mqtt"])["reason"] != "connecting" and s)
        service.stop()
        return "connected" if status["connected"] else status["reason"]

    assert outcome(right, "sésame") == "connected"
    assert "not authorised" in outcome(right, "wrong")
    assert "certificate" in outcome(other, "sésame")
    assert "sésame" not in service.log


@pytest.mark.parametrize("arguments", [[], ["--check"]])
@pytest.mark.parametrize(("name", "cause"), [("absent.pem", "cannot read"), ("ca.key", "no certificate")])
def test_an_unusable_ca_file_is_refused(service, broker, tmp_path, arguments, name, cause):
    make_certificate(tmp_path, "ca")
    service.configure([], mqtt=broker.options | {"ca_file": tmp_path / name})
    command = [SPOTTERD, "--config", service.config, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and name in result.stderr and cause in result.stderr
