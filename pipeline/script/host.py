"""Runs a user's script as a child of Spotter. It is built into the programs; protocol.cpp is its other end.

Descriptor 3 is a socket to the parent. Descriptor 4 takes the traceback of a crash or a hang.
"""

import faulthandler
import importlib.machinery
import json
import numbers
import os
import select
import signal
import struct
import sys
import threading
import traceback
import types
from collections.abc import Iterator, Mapping
from typing import Any

SOCKET, TRACE = 3, 4
HEADER = struct.Struct("=cI")  # kind, length
STAMP = struct.Struct("=qqiiI")  # frame, pts_ns, width, height, labels
RECORD = struct.Struct("=iif4f")  # class, has a box, confidence, box
NO_BOX = (0, 0, 0, 0)
FIELDS = ("label", "class", "confidence", "box", "landmarks", "best_guess")

incoming = os.fdopen(SOCKET, "rb", closefd=False)
outgoing = os.fdopen(SOCKET, "wb", closefd=False)


def send(kind: bytes, body: bytes = b"") -> None:
    outgoing.write(HEADER.pack(kind, len(body)) + body)
    outgoing.flush()


def receive() -> bytearray:
    header = incoming.read(HEADER.size)
    if len(header) < HEADER.size:
        sys.exit()
    body = bytearray(HEADER.unpack(header)[1])
    incoming.readinto(body)
    return body


class UsageError(Exception):
    """Its text has the cause and the cure, and needs no traceback."""


class Label:
    """Has the fields of a message's label. `class` is a keyword, so it is also called `class_id`."""

    __slots__ = ("best_guess", "box", "class_id", "confidence", "label", "landmarks")

    def __init__(
        self, label: str = "", confidence: float = 1.0, box: Any = None, class_id: int = -1, **more: Any
    ) -> None:
        self.label = label
        self.confidence = confidence
        self.box = box
        self.class_id = class_id
        self.landmarks: Any = None
        self.best_guess: Any = None
        for field, value in more.items():
            setattr(self, field, value)

    def keys(self) -> Iterator[str]:
        return (field for field in FIELDS if self[field] is not None)

    def __getitem__(self, field: str) -> Any:
        return getattr(self, field)

    def __setitem__(self, field: str, value: Any) -> None:
        setattr(self, field, value)

    def __repr__(self) -> str:
        return f"Label({dict(self.items())})"

    def items(self) -> Iterator[tuple[str, Any]]:
        return ((field, self[field]) for field in self.keys())


setattr(Label, "class", vars(Label)["class_id"])


class Frame:
    def __init__(self, setup: dict[str, Any], body: bytearray) -> None:
        self.frame, self.pts_ns, self.width, self.height, count = STAMP.unpack_from(body)
        self.classes = setup["classes"]
        self.output_names = setup["output_names"]
        end = STAMP.size + count * RECORD.size
        texts = body[end:].decode(errors="replace").split("\0")
        self.labels = [
            Label(name, record[2], list(record[3:]) if record[1] else None, record[0])
            for name, record in zip(texts, RECORD.iter_unpack(body[STAMP.size : end]), strict=False)
        ]
        self._more = json.loads(texts[count])
        for index, fields in self._more["labels"].items():
            for field, value in fields.items():
                self.labels[int(index)][field] = as_label(value) if field == "best_guess" else value
        self._types = setup["outputs"]
        self._outputs: list[Any] | None = None

    @property
    def outputs(self) -> list[Any]:
        """They are fetched, and NumPy is loaded, only for a script that looks at them."""
        if self._outputs is None:
            if self is not current_frame:
                raise RuntimeError("the outputs of an earlier frame are gone; keep frame.outputs, not frame")
            if "numpy" not in sys.modules:
                send(b"W")
            try:
                import numpy
            except ModuleNotFoundError:
                raise UsageError(
                    f"frame.outputs needs NumPy, which {sys.executable} lacks. Install the package "
                    "python3-numpy, or name another interpreter in SPOTTER_PYTHON"
                ) from None
            send(b"O")
            self._outputs = [
                numpy.frombuffer(receive(), dtype).reshape(shape) for dtype, shape in self._types
            ]
        return self._outputs

    def to_frame(self, box: Any) -> list[float]:
        """A box in pixels of the model's input, as one in pixels of the frame."""
        scale_x, scale_y, left, top = self._more["to_frame"]
        x, y, width, height = map(float, box)
        return [left + x * scale_x, top + y * scale_y, width * scale_x, height * scale_y]


current_frame: Frame | None = None


def as_label(item: Any) -> Label:
    if isinstance(item, Label):
        return item
    if isinstance(item, str):
        return Label(item)
    if isinstance(item, Mapping):
        return Label(**item)
    if not hasattr(item, "label"):
        raise TypeError("it is no label, dict or name")
    return Label(**{field: getattr(item, field) for field in (*FIELDS, "class_id") if hasattr(item, field)})


def rare_fields(label: Label) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if label.landmarks is not None:
        fields["landmarks"] = [[float(x), float(y)] for x, y in label.landmarks]
        if len(fields["landmarks"]) != 5:
            raise ValueError("landmarks are five points")
    if label.best_guess is not None:
        guess = as_label(label.best_guess)
        fields["best_guess"] = {
            "label": str(guess.label),
            "class": int(guess.class_id),
            "confidence": float(guess.confidence),
        }
    return fields


def pack_labels(result: Any) -> bytes:
    if isinstance(result, str | bytes | Mapping | Label | numbers.Number | None):
        raise UsageError(f"process() returned {result!r:.80}. Return a list of labels, which may be empty")
    records, names, rare = [], [], {}
    for item in result:
        try:
            label = item if type(item) is Label else as_label(item)
            box = label.box
            corners = NO_BOX if box is None else box
            records.append(RECORD.pack(label.class_id, box is not None, label.confidence, *corners))
            names.append(str.replace(label.label, "\0", ""))
            if label.landmarks is not None or label.best_guess is not None:
                rare[len(names) - 1] = rare_fields(label)
        except (AttributeError, OverflowError, TypeError, ValueError, struct.error) as error:
            raise UsageError(
                f"process() returned {item!r:.200} as a label ({error}). A label has the text `label`, "
                "the numbers `class` and `confidence`, and `box` as x, y, width and height"
            ) from None
    names.append(json.dumps(rare, allow_nan=False) if rare else "{}")
    return struct.pack("=I", len(records)) + b"".join(records) + "\0".join(names).encode(errors="replace")


def describe(error: BaseException) -> bytes:
    if isinstance(error, UsageError):
        return str(error).encode(errors="replace")
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [call for call in report.stack if not call.filename.startswith("<")]
    return "".join(report.format())[-8000:].rstrip().encode(errors="replace")


def load_process(path: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    module = sys.modules["spotter_script"] = types.ModuleType("spotter_script")
    module.__file__ = path
    importlib.machinery.SourceFileLoader(module.__name__, path).exec_module(module)
    if not callable(getattr(module, "process", None)):
        raise UsageError("it has no function `process`. Add `def process(frame)`, which returns labels")
    return module.process


def end_with_parent() -> None:
    """For a script that is stuck when Spotter is killed."""
    hang_up = select.poll()
    hang_up.register(SOCKET, 0)
    hang_up.poll()
    threading.Event().wait(1)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    global current_frame
    os.set_inheritable(SOCKET, False)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    faulthandler.enable(TRACE, all_threads=False)
    faulthandler.register(signal.SIGUSR1, TRACE, all_threads=False, chain=True)
    # The signal must reach the thread whose traceback is wanted.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    setup = json.loads(receive())
    try:
        process = load_process(sys.argv[1])
    except BaseException as error:
        send(b"E", describe(error))
        return
    send(b"R")
    while True:
        current_frame = Frame(setup, receive())
        try:
            send(b"L", pack_labels(process(current_frame)))
        except BaseException as error:
            send(b"E", describe(error))


if __name__ == "__main__":
    main()
