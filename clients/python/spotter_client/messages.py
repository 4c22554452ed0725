"""What a daemon publishes. Each message keeps its whole JSON object in `raw`."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from spotter_client.daemon import Daemon
from spotter_client.errors import SpotterError

SCHEMA = 1

Json = dict[str, Any]


class Box(NamedTuple):
    """In pixels of the upright frame."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Label:
    label: str
    class_index: int  # -1 for a classifier's fallback label
    confidence: float
    box: Box | None
    landmarks: list[tuple[float, float]]
    best_guess: "Label | None"  # beside a fallback label
    track: int | None
    zones: dict[str, float]  # the seconds that the object has spent in each zone that it is in
    stages: "dict[str, Label]"  # what a cascade's later stages made of it


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    version: str
    precision: str


@dataclass(frozen=True, slots=True)
class Envelope:
    daemon: Daemon = field(repr=False)
    raw: Json = field(repr=False)
    run: str  # changes when the daemon restarts
    time: datetime


@dataclass(frozen=True, slots=True)
class Frame(Envelope):
    """What was found in one frame, which may be nothing."""

    stream: str
    seq: int
    frame: int
    pts_ns: int
    width: int
    height: int
    model: Model
    labels: list[Label]
    zones: dict[str, int]  # the objects in each zone
    lines: dict[str, dict[str, int]]  # each line's crossings so far, "in" and "out"


@dataclass(frozen=True, slots=True)
class Event(Envelope):
    """Any other news of a stream. Its details are in `raw`."""

    stream: str
    event: str
    text: str


@dataclass(frozen=True, slots=True)
class StreamState:
    state: str
    messages: int  # so far, and so the next `seq`
    audit: str
    audit_reason: str


@dataclass(frozen=True, slots=True)
class Heartbeat(Envelope):
    interval_s: float
    stopping: bool
    streams: dict[str, StreamState]


Message = Frame | Event | Heartbeat


def read_label(raw: Json) -> Label:
    return Label(
        raw["label"],
        raw["class"],
        raw["confidence"],
        Box(*raw["box"]) if "box" in raw else None,
        [(x, y) for x, y in raw.get("landmarks", [])],
        read_label(raw["best_guess"]) if "best_guess" in raw else None,
        raw.get("track"),
        raw.get("zones", {}),
        {stage: read_label(verdict) for stage, verdict in raw.get("stages", {}).items()},
    )


def read_message(topic: bytes, raw: Json, daemon: Daemon) -> Message:
    if raw["schema"] != SCHEMA:
        raise SpotterError(f"{daemon.publish} sends schema {raw['schema']}; update spotter-client")
    envelope = daemon, raw, raw["run"], datetime.fromisoformat(raw["time"])
    if topic.startswith(b"labels/"):
        place = raw["stream"], raw["seq"], raw["frame"], raw["pts_ns"], raw["width"], raw["height"]
        model = Model(raw["model"]["name"], raw["model"]["version"], raw["model"]["precision"])
        labels = [read_label(label) for label in raw["labels"]]
        return Frame(*envelope, *place, model, labels, raw.get("zones", {}), raw.get("lines", {}))
    if topic.startswith(b"events/"):
        return Event(*envelope, raw["stream"], raw["event"], raw.get("text", ""))
    streams = {
        stream["name"]: StreamState(
            stream["state"], stream["messages"], stream["audit"], stream["audit_reason"]
        )
        for stream in raw["streams"]
    }
    return Heartbeat(*envelope, raw["interval_s"], raw["stopping"], streams)


def parse_message(parts: list[bytes], daemon: Daemon) -> Message:
    try:
        topic, body = parts
        return read_message(topic, json.loads(body), daemon)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SpotterError(
            f"{daemon.publish} sent something that is no Spotter message: {error!r}"
        ) from error
