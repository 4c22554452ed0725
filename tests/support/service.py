"""spotterd with a subscriber, for tests. The `service` fixture makes one and stops it."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import zmq
from programs import SANITIZED, SPOTTERD, spotter, spotter_json

PATIENCE_S = 600 if SANITIZED else 60


def wait_until(condition, timeout=PATIENCE_S):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def open_socket(kind, endpoint, **options):
    """`options` are pyzmq's socket attributes, such as rcvhwm or curve_serverkey."""
    result = zmq.Context.instance().socket(kind)
    for name, value in {"linger": 0, **options}.items():
        setattr(result, name, value)
    result.connect(endpoint)
    return result


class Subscriber:
    """Keeps every message that it has read, by topic. It reads only while one of its functions waits."""

    def __init__(self, endpoint, topic="", **options):
        self.socket = open_socket(zmq.SUB, endpoint, **{"rcvhwm": 0, "reconnect_ivl": 20, **options})
        self.socket.subscribe(topic)
        self.topics = {}

    def read(self, timeout=0.05):
        """Takes in some of what is waiting."""
        for count in range(1000):
            if not self.socket.poll(0 if count else timeout * 1000):
                break
            topic, body = self.socket.recv_multipart()
            self.topics.setdefault(topic.decode(), []).append(json.loads(body))

    def until(self, condition, timeout=PATIENCE_S):
        """Reads until the condition is true, and returns its value."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            news = [m for topic, all_ in self.topics.items() if topic.startswith("events/") for m in all_]
            assert time.monotonic() < deadline, f"the messages did not come in time; last events: {news[-5:]}"
            self.read()
        return value

    def labels(self, stream, at_least=0):
        """The stream's label messages so far."""
        messages = self.topics.setdefault(f"labels/{stream}/", [])
        self.until(lambda: len(messages) >= at_least)
        return messages

    def more_labels(self, stream, count=1):
        """Label messages that had not arrived before the call."""
        self.read(0)
        seen = len(self.labels(stream))
        return self.labels(stream, seen + count)[seen:]

    def events(self, stream, name=None):
        return [e for e in self.topics.get(f"events/{stream}/", []) if name in (None, e["event"])]

    def event(self, stream, name, number=1, timeout=PATIENCE_S):
        """Waits for the stream's first event of this name, or a later one."""
        self.until(lambda: len(self.events(stream, name)) >= number, timeout)
        return self.events(stream, name)[number - 1]

    def heartbeat(self):
        """Waits for the next one."""
        self.read(0)
        beats = self.topics.setdefault("heartbeat/", [])
        seen = len(beats)
        return self.until(lambda: beats[seen:])[-1]

    def close(self):
        self.socket.close()


class Service:
    """A daemon whose configuration, sockets, state and log lie in `folder`.

    service.start([{"name": "gate", "source": clip, "model": card}], http=True)
    service.subscriber.event("gate", "end")
    """

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.config = folder / "config.json"
        self.state = folder / "state"
        self.labels_endpoint = f"ipc://{folder}/run/labels"
        self.control_endpoint = f"ipc://{folder}/run/control"
        self.keys = {}
        self.stream_keys = {}
        self.process = None
        self.subscriber = None

    def configure(self, streams, **keys):
        """Writes the configuration. Keys of earlier calls stay. `http=True` picks a free port."""
        if keys.get("http") is True:
            keys["http"] = {"listen": f"127.0.0.1:{free_port()}"}
        self.keys |= keys
        if isinstance(streams, list):
            streams = [self.stream_keys | stream for stream in streams]
        document = {"heartbeat_s": 0.2, "workers": 2, **self.keys, "streams": streams}
        self.config.write_text(json.dumps(document, default=str))

    def start(self, streams=None, *, arguments=(), env=None, subscribe=True, prefix=(), **keys):
        """Returns once the daemon answers. Streams wait for the subscriber, so that it misses nothing."""
        if streams is not None:
            self.stream_keys = {"wait_for_subscriber": subscribe}
            self.configure(streams, **keys)
        if subscribe and not self.subscriber:
            self.subscriber = Subscriber(self.labels_endpoint)
        self.launch(arguments, env, prefix)
        self.status()
        return self

    def launch(self, arguments=(), env=None, prefix=()):
        command = [*prefix, SPOTTERD, "--config", self.config, *arguments]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=env)

    def usage(self):
        """The daemon's threads, descriptors and resident memory, and the part of that which no file backs."""
        process = Path(f"/proc/{self.process.pid}")
        _, resident, shared, *_ = map(int, (process / "statm").read_text().split())
        page = os.sysconf("SC_PAGESIZE")
        return {
            "threads": len(os.listdir(process / "task")),
            "descriptors": len(os.listdir(process / "fd")),
            "bytes": resident * page,
            "own_bytes": (resident - shared) * page,
        }

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, command, **keys):
        """The whole answer of the control socket: {"ok": ..., "result" or "error": ...}."""
        with open_socket(zmq.REQ, self.control_endpoint, reconnect_ivl=20) as control:
            control.send_json({"command": command, **keys})
            wait_until(lambda: control.poll(50) or self.process.poll() is not None)
            assert control.poll(0), self.log
            return control.recv_json()

    def call(self, command, **keys):
        answer = self.ask(command, **keys)
        assert answer["ok"], answer["error"]
        return answer["result"]

    def status(self, stream=None):
        status = self.call("status")
        return next(s for s in status["streams"] if s["name"] == stream) if stream else status

    def reload(self, streams, **keys):
        self.configure(streams, **keys)
        return self.call("reload")

    def spotter(self, *arguments, **options):
        """Runs a subcommand against this daemon."""
        return spotter(*arguments, "--config", self.config, **options)

    def spotter_json(self, *arguments, **options):
        return spotter_json(*arguments, "--config", self.config, **options)

    @property
    def url(self):
        return f"http://{self.keys['http']['listen']}"

    def get(self, path, **headers):
        """The status and the text of a page."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            answer = opener.open(urllib.request.Request(self.url + path, headers=headers), timeout=PATIENCE_S)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.read().decode(errors="replace")

    def stop(self):
        """Sends SIGTERM, and checks that the exit is clean. start() may follow."""
        process, self.process = self.process, None
        process.send_signal(signal.SIGTERM)
        try:
            assert process.wait(PATIENCE_S) == 0, self.log
        finally:
            process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.subscriber:
            self.subscriber.close()
        if self.process:
            self.stop()
