"""Checking, reloading and sharding."""

import contextlib
import json
import shutil
import signal
import subprocess

import jsonschema
import pytest
from programs import ROOT, SPOTTERD, spotter, spotter_json
from service import Service, wait_until
from squares import square_card
from toys import colour_card

SCHEMA = json.loads((ROOT / "schemas/config.schema.json").read_text())


def spotterd(config, *arguments):
    return subprocess.run(
        [SPOTTERD, "--config", config, *arguments], capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("stream", "keys", "words"),
    [
        ({"treshold": 0.5}, {}, ["streams[0]", 'did you mean "threshold"']),
        ({"threshold": 50}, {}, ["streams[0].threshold"]),
        ({"thresholds": {"gren": 0.5}}, {}, ['did you mean "green"']),
        ({"name": "../up"}, {}, ["streams[0].name"]),
        ({"name": "a ! filesink"}, {}, ["streams[0].name"]),
        ({"source": "nowhere.mp4"}, {}, ["nowhere.mp4"]),
        ({"source": "gst:nosuchelement"}, {}, ["nosuchelement"]),
        ({"model": "nowhere.json"}, {}, ["nowhere.json"]),
        ({}, {"publsh": "ipc://x"}, ['did you mean "publish"']),
        ({}, {"publish": "ipc://x", "control": "ipc://x"}, ["named twice"]),
        ({}, {"publish": "ipc://" + "x" * 120}, ["shorter folder"]),
        ({}, {"publish": "tcp://*:5555"}, ["other machines", "spotter keygen"]),
        ({}, {"control": "tcp://[::]:5555"}, ["other machines", "spotter keygen"]),
        ({}, {"http": {"listen": "0.0.0.0:9477"}}, ["other machines", "token_file"]),
        ({}, {"http": {"token": "short"}}, ["16 characters"]),
    ],
)
def test_check_names_the_cause_and_the_cure(service, toy, stream, keys, words):
    service.configure([toy("gate") | stream], **keys)
    result = spotterd(service.config, "--check", "--json")
    (error,) = json.loads(result.stdout)["errors"]
    assert result.returncode == 1 and all(word in error for word in words), error


def test_the_daemon_does_not_start_if_no_stream_can(service, toy):
    model = toy("gate")["model"].with_suffix(".onnx")
    model.write_bytes(model.read_bytes()[:100])
    service.configure([toy("gate")])
    result = spotterd(service.config)
    assert result.returncode == 1 and model.name in result.stderr and result.stderr.count("\n") == 1
    assert spotterd(service.config, "--shard", "3/3").returncode == 2


def test_check_warns_of_what_the_unit_cannot_reach(service, toy):
    service.configure([toy("gate")], state_dir="/srv/spotter")
    result = spotterd(service.config, "--check", "--json")
    warnings = "\n".join(json.loads(result.stdout)["unit_warnings"])
    assert result.returncode == 0
    assert "/srv/spotter cannot be written" in warnings
    # pytest's folder is private, where it is not hidden.
    assert "colours.onnx" in warnings or "may not read" in warnings
    assert not service.state.exists() and not (service.folder / "run").exists()


def test_the_examples_work(tmp_path, toy):
    folder = shutil.copytree(ROOT / "configs", tmp_path / "configs")
    examples = list(folder.glob("*.json"))
    colour_card(folder, "card")
    colour_card(folder, "classifier")
    square_card(folder, "detector", labels=["person", "car", "truck", "bus"])
    for name in ("gate.password", "http.token"):
        (folder / name).write_text("0123456789abcdef\n")
    for name in ("server", "client"):
        spotter("keygen", folder / name)
    for example in examples:
        jsonschema.validate(json.loads(example.read_text()), SCHEMA)
        sample = "/usr/share/doc/opencv-doc/examples/data/vtest.avi"
        example.write_text(example.read_text().replace(sample, str(toy("")["source"])))
        result = spotterd(example, "--check")
        assert result.returncode == 0, result.stderr


def test_the_daemon_knows_every_key_of_the_schema(service, toy):
    def unknown(stream, **keys):
        service.config.write_text(json.dumps({"streams": [toy("gate") | stream], **keys}, default=str))
        return "unknown" in spotterd(service.config, "--check").stderr

    # A null counts as absent, so only the key's name is judged.
    def nulls(schema):
        return dict.fromkeys(schema["properties"].keys() - set(schema.get("required", [])))

    assert unknown({"colour": None})
    assert not unknown(nulls(SCHEMA["$defs"]["stream"]), **nulls(SCHEMA))


def test_reload_touches_only_what_has_changed(service, endless, tmp_path):
    other = colour_card(tmp_path, "other")
    kept, swapped = endless("kept"), endless("swapped", model=other)
    service.start([kept, swapped, endless("stricter"), endless("gone")])
    seen = service.subscriber
    version = seen.labels("swapped", 1)[0]["model"]["version"]
    seen.labels("gone", 1)
    seen.labels("stricter", 1)

    colour_card(tmp_path, "other", gain=4)
    after = [kept, swapped, endless("stricter", threshold=1), endless("new")]
    service.configure(after)
    assert service.spotter_json("reload") == {
        "added": ["new"],
        "changed": ["swapped", "stricter"],
        "removed": ["gone"],
    }
    assert seen.event("swapped", "model")["previous"] == version
    seen.until(lambda: seen.labels("stricter")[-1]["labels"][0]["label"] == "otherwise")
    seen.event("gone", "removed")
    seen.labels("new", 1)

    service.configure([*after, endless("gone")])
    service.process.send_signal(signal.SIGHUP)
    seen.event("gone", "up", 2)
    seen.more_labels("gone")
    for name in ("kept", "swapped", "stricter", "gone"):
        assert [m["seq"] for m in seen.labels(name)] == list(range(len(seen.labels(name))))
    assert [len(seen.events(name, "up")) for name in ("kept", "swapped", "stricter")] == [1, 1, 1]


def test_a_bad_reload_is_rejected_whole(service, endless):
    broken = endless("broken", model="later.json")
    service.start([endless("gate"), broken])
    for bad, cause in [({"model": "nowhere.json"}, "nowhere.json"), ({"lop": True}, '"loop"')]:
        service.configure([endless("good"), endless("bad") | bad])
        assert cause in service.spotter("reload", status=1).stderr
        assert [stream["name"] for stream in service.status()["streams"]] == ["gate", "broken"]
    service.configure([], workers=1)
    assert "needs a restart" in service.ask("reload")["error"]
    service.config.write_text('{"streams": [')
    service.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "line 1" in service.status()["reload_error"])
    service.subscriber.more_labels("gate")

    assert service.reload([endless("good"), broken], workers=2)["added"] == ["good"]
    colour_card(service.folder, "later")
    service.call("reload")
    service.subscriber.labels("broken", 1)


def test_three_shards_cover_one_list_exactly_once(tmp_path, toy):
    names = [f"camera {i}" for i in range(12)]
    listing = tmp_path / "cameras.json"
    listing.write_text(json.dumps([toy(name, wait_for_subscriber=True) for name in names], default=str))
    with contextlib.ExitStack() as stack:
        configs = []
        for index in range(3):
            shard = stack.enter_context(Service(tmp_path / f"shard{index}"))
            shard.configure(listing)
            shard.start(arguments=["--shard", f"{index}/3"], subscribe=False)
            configs += ["--config", shard.config]
        shares = [[s["name"] for s in d["streams"]] for d in spotter_json("status", *configs)["daemons"]]
        messages = map(json.loads, spotter("watch", "--until-end", "--json", *configs).stdout.splitlines())
    assert sorted((m["stream"], m["seq"]) for m in messages if "seq" in m) == sorted(
        (name, seq) for name in names for seq in range(5)
    )
    # Daemons of different versions must agree, so the hash may never change.
    assert [[names.index(name) for name in share] for share in shares] == [
        [4],
        [1, 3, 5, 6, 9, 10, 11],
        [0, 2, 7, 8],
    ]
