"""Who may read and command the daemon, and what stays secret."""

import base64
import json
import os
import stat
import subprocess

import pytest
import zmq
from programs import SPOTTER, SPOTTERD, spotter, spotter_json
from rtsp import Camera
from service import Service, Subscriber, free_port, open_socket, wait_until

TOKEN = "a token of some length"


def test_by_default_only_private_socket_files_listen(service, endless):
    service.start([endless("gate")])
    for name in ("labels", "control"):
        assert stat.S_IMODE((service.folder / "run" / name).stat().st_mode) == 0o660
    assert [path for path in (service.state, *service.state.rglob("*")) if path.stat().st_mode & 0o007] == []
    own = {os.readlink(entry) for entry in os.scandir(f"/proc/{service.process.pid}/fd")}
    for table in ("tcp", "tcp6", "udp", "udp6"):
        if os.path.exists(path := f"/proc/net/{table}"):
            with open(path) as rows:
                assert not own & {f"socket:[{row.split()[9]}]" for row in rows}


@pytest.mark.parametrize("shared", ["state_dir", "publish", "control", "http"])
def test_a_second_daemon_takes_nothing_over(service, endless, tmp_path, shared):
    service.start([endless("gate")], http=True)
    taken = {
        "state_dir": service.state,
        "publish": service.labels_endpoint,
        "control": service.control_endpoint,
    }
    second = Service(tmp_path / "second")
    second.configure([], **{shared: (taken | service.keys)[shared]})
    result = subprocess.run([SPOTTERD, "--config", second.config], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert ("cannot listen" if shared == "http" else "another spotterd") in result.stderr
    assert '"seq"' in service.spotter("watch", "--count", 1, "--json").stdout
    assert service.status()["pid"] == service.process.pid


def test_the_control_socket_survives_bad_requests(service):
    service.start([])
    assert 'did you mean "status"' in service.ask("stats")["error"]
    assert "file" in service.ask("reload", file="other.json")["error"]
    for request in (b"", b"[1]", b"\xff", b"[" * 30_000):
        with open_socket(zmq.REQ, service.control_endpoint, rcvtimeo=60_000) as control:
            control.send(request)
            assert control.recv_json()["ok"] is False
    with open_socket(zmq.DEALER, service.control_endpoint) as control:
        hung_up = control.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        control.send_multipart([b"", json.dumps({"command": "reload"}).encode() + b" " * 100_000])
        assert hung_up.poll(60_000)
        control.disable_monitor()
        hung_up.close()
    assert service.status()["reloads"] == 0


def test_a_client_without_permission_is_told_the_cure(service):
    service.start([])
    for name in ("labels", "control"):
        (service.folder / "run" / name).chmod(0)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    for command in ("status", "watch"):
        arguments = [*powerless, SPOTTER, command, "--config", service.config]
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
        assert result.returncode == 1 and "usermod -aG" in result.stderr


def test_only_listed_keys_get_anything(service, endless):
    folder = service.folder
    public = {n: spotter_json("keygen", folder / n)["public_key"] for n in ("server", "reader", "stranger")}
    assert stat.S_IMODE((folder / "server.key").stat().st_mode) == 0o600
    assert "exists" in spotter("keygen", folder / "server", status=1).stderr
    labels = f"tcp://127.0.0.1:{free_port()}"
    curve = {"secret_key_file": "server.key", "allowed_keys": ["reader.pub"]}
    service.start([endless("gate")], publish=[labels, service.labels_endpoint], curve=curve)

    def listen(name):
        secret = (folder / f"{name}.key").read_bytes().strip()
        keys = {"curve_publickey": public[name].encode(), "curve_secretkey": secret}
        return Subscriber(labels, curve_serverkey=public["server"].encode(), **keys)

    def client(command, name, endpoint, *arguments, status):
        keys = ["--key", folder / f"{name}.key", "--server-key", folder / "server.pub"]
        return spotter(command, "--endpoint", endpoint, *keys, *arguments, status=status)

    stranger, keyless, reader = listen("stranger"), Subscriber(labels), listen("reader")
    wait_until(lambda: public["stranger"] in service.log)
    reader.labels("gate", 10)
    for outsider in (stranger, keyless):
        outsider.read()
        assert outsider.topics == {}
        outsider.close()
    reader.close()
    assert "allowed_keys" in client("watch", "stranger", labels, status=1).stderr
    service.reload([endless("gate")], curve=curve | {"allowed_keys": ["reader.pub", public["stranger"]]})
    client("watch", "stranger", labels, "--count", 1, status=0)
    service.configure([], curve=curve)
    assert "needs a restart" in service.ask("reload")["error"]

    service.stop()
    control = f"tcp://127.0.0.1:{free_port()}"
    service.configure([], control=control, curve=curve | {"control_keys": ["stranger.pub"]})
    service.launch()
    client("status", "stranger", control, status=0)
    assert "control_keys" in client("status", "reader", control, status=1).stderr
    service.spotter("status")


def test_http_serves_health_and_metrics_to_this_machine(service, toy):
    service.start([toy("gate é")], http=True)
    service.subscriber.event("gate é", "end")
    status, text = service.get("/health")
    assert (status, json.loads(text)) == (200, {"healthy": True, "streams": {"gate é": "ended"}})
    lines = service.get("/metrics")[1].splitlines()
    assert 'spotter_messages_total{stream="gate é"} 5' in lines
    assert 'spotter_stage_seconds_bucket{stream="gate é",stage="infer",le="+Inf"} 5' in lines
    version = service.status("gate é")["model"]["version"]
    assert any(line.startswith("spotter_model_info") and version in line for line in lines)
    assert service.get("/nothing")[0] == 404
    assert service.get("/status", Host="rebound.example")[0] == 403


def test_http_with_a_token_serves_nothing_without_it(service):
    (service.folder / "token").write_text(TOKEN + "\r\n")
    service.start([], http={"listen": f"127.0.0.1:{free_port()}", "token_file": "token"})
    basic = "Basic " + base64.b64encode(f"spotter:{TOKEN}".encode()).decode()
    for path in ("/health", "/metrics", "/status"):
        assert service.get(path)[0] == 401
        for wrong in ("Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}Bearer {TOKEN}"):
            assert service.get(path, Authorization=wrong)[0] == 401
        for right in (f"Bearer {TOKEN}", basic):
            assert service.get(path, Authorization=right)[0] == 200


def test_a_planted_password_is_in_no_output(service, toy):
    planted = "Pl4nted"
    with Camera(password=f"{planted}@/#x") as camera:
        (service.folder / "secret").write_text(camera.password + "\n")
        login = {"source": camera.url, "user": camera.user}
        good = [
            toy("uri", source=camera.url_with_password),
            toy("key", **login, password=camera.password),
            toy("file", **login, password_file="secret"),
            toy("credential", **login, password_credential="secret"),
        ]
        bad = [
            toy("wrong", **login, password=planted),
            toy("query", source=f"{camera.url}-absent?password={planted}"),
            toy("scheme", source=f"rtps://viewer:{planted}@127.0.0.1:{camera.port}/"),
        ]
        env = os.environ | {"CREDENTIALS_DIRECTORY": str(service.folder), "SPDLOG_LEVEL": "debug"}
        service.start(good + bad, env=env, http=True)
        for stream in good:
            service.subscriber.labels(stream["name"], 1)
        wait_until(lambda: all(service.status(stream["name"])["reason"] for stream in bad))
    service.subscriber.event("uri", "down")

    check = subprocess.run([SPOTTERD, "--config", service.config, "--check"], capture_output=True, env=env)
    outputs = [check.stdout + check.stderr, service.spotter("status").stdout, service.get("/metrics")]
    for text in (f'{{"streams": [{{"password": "{planted}\n', f'{{"streams": [{{"password": {planted}}}]}}'):
        service.config.write_text(text)
        outputs.append(service.ask("reload")["error"])
    outputs += [service.status(), service.subscriber.topics]
    service.stop()
    outputs += [service.log, *(path.read_bytes() for path in service.state.rglob("*") if path.is_file())]
    assert [output for output in outputs if planted in str(output)] == []
