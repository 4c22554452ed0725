"""Input past a limit of docs/limits.md is refused, with little memory and processor time."""

import json
import re
import resource
import socket
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from programs import SPOTTER, SPOTTERD
from toy_scenes import card_with
from toys import colour_card, colour_clip

MIB = 1 << 20


def refusal(*command):
    """The program's message, which it must give within 10 s of processor time and 256 MiB."""
    result = subprocess.run(
        ["time", "-f", "%M", *map(str, command)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (10, 10)),
    )
    assert result.returncode == 1, result.stderr
    assert int(result.stderr.splitlines()[-1]) < 256 * 1024
    return result.stderr


def sparse(path, size, start=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def model_of(path, nodes, side=16, **constants):
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 3, side, side])],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


def chain(length):
    return [helper.make_node("Sin", [f"x{i}"], [f"x{i + 1}"]) for i in range(length)]


def filled(path, shape):
    nodes = [
        helper.make_node("ConstantOfShape", ["shape"], ["c"]),
        helper.make_node("Add", ["x0", "c"], ["y"]),
    ]
    return model_of(path, nodes, shape=shape)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: sparse(path, 2048 * MIB), "limit"),
        (lambda path: model_of(path, chain(100_001)), "100000"),
        (lambda path: model_of(path, chain(3), side=16_000), "4096 MiB"),
        (lambda path: filled(path, [1 << 20, 3, 16, 16]), "2048 MiB"),
        (lambda path: filled(path, [1 << 40, 3, 16, 16]), "elements"),
        (lambda path: filled(path, [1] * 9), "dimensions"),
    ],
    ids=["file", "nodes", "tensors", "constants", "elements", "rank"],
)
def test_models(tmp_path, write, words):
    assert words in refusal(SPOTTER, "inspect", write(tmp_path / "model.onnx"))


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: path.write_text("[" * 1_000_000), "deeper than 64"),
        (lambda path: path.write_text(json.dumps({str(i): 0 for i in range(30_001)})), "30000 keys"),
        (lambda path: sparse(path, 8192 * MIB), "limit"),
    ],
    ids=["nesting", "keys", "size"],
)
def test_cards_and_configurations(tmp_path, write, words):
    write(file := tmp_path / "file.json")
    assert words in refusal(SPOTTER, "inspect", file)
    assert words in refusal(SPOTTERD, "--config", file, "--check")


def test_a_cards_input_and_labels(tmp_path):
    card = colour_card(tmp_path)
    wide = card_with(card, tmp_path / "wide.json", input={"width": 16_385, "height": 16})
    assert "16384" in refusal(SPOTTER, "inspect", wide)
    labels = sparse(tmp_path / "labels.txt", 4096 * MIB)
    assert "limit" in refusal(SPOTTER, "inspect", card_with(card, tmp_path / "long.json", labels=labels))


def png_header(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(MIB))) + chunk(b"IEND")


def with_jpeg_size(content, side):
    """Changes the size that each JPEG picture in a file states."""
    start = content.index(b"\xff\xc0\x00\x11\x08")
    return content.replace(
        content[start : start + 9], content[start : start + 5] + struct.pack(">HH", side, side)
    )


@pytest.mark.parametrize("name", ["huge.png", "huge.jpg", "long.jpg"])
def test_images(tmp_path, name):
    card, image = colour_card(tmp_path), tmp_path / name
    if name == "huge.png":
        image.write_bytes(png_header(30_000))
    elif name == "huge.jpg":
        clip = colour_clip(tmp_path).read_bytes()
        image.write_bytes(with_jpeg_size(clip[clip.index(b"\xff\xd8\xff") :], 30_000))
    else:
        sparse(image, 1024 * MIB, b"\xff\xd8")
    assert "limit" in refusal(SPOTTER, "eval", card, image, "--against", card)


def test_video(tmp_path):
    clip = colour_clip(tmp_path)
    stated = clip.read_bytes().replace(struct.pack("<II", 64, 48), struct.pack("<II", 20_000, 20_000))
    clip.write_bytes(with_jpeg_size(stated, 20_000))
    assert "limit" in refusal(SPOTTER, "run", colour_card(tmp_path), clip)


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("a.json", lambda path: path.write_text('{"images":' + "[" * 1_000_000), "deeper than 64"),
        ("a.csv", lambda path: sparse(path, 1024 * MIB), "limit"),
        ("a.yaml", lambda path: path.write_text("val: " + "[" * 100_000), "a.yaml"),
    ],
)
def test_annotations(tmp_path, name, write, words):
    write(tmp_path / name)
    assert words in refusal(SPOTTER, "eval", colour_card(tmp_path), tmp_path / name)


@pytest.mark.parametrize(
    "start",
    [
        b"POST /page/command HTTP/1.1\r\nHost: localhost\r\nContent-Length: 67108864\r\n\r\n",
        b"GET /status HTTP/1.1\r\nHost: localhost\r\nCookie: ",
    ],
    ids=["body", "header"],
)
def test_http_requests(service, start):
    service.start([], http=True, subscribe=False)

    def peak_kib():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[1])

    before = peak_kib()
    host, port = service.keys["http"]["listen"].split(":")
    with socket.create_connection((host, int(port)), timeout=60) as connection:
        try:
            connection.sendall(start + b"a" * 64 * MIB + b"\r\n\r\n")
            answer = connection.recv(100)
        except ConnectionError:  # the daemon hung up before all was sent
            answer = b""
    assert answer == b"" or answer.startswith((b"HTTP/1.1 400", b"HTTP/1.1 413"))
    assert service.get("/health")[0] == 200
    assert peak_kib() - before < 16 * 1024
