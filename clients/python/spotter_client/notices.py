"""What a subscriber concludes from the messages that come, and from those that do not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spotter_client.daemon import Daemon
from spotter_client.messages import Frame, Heartbeat, Message

MISSED_HEARTBEATS = 3
FIRST_PATIENCE_S = 5.0  # until a heartbeat tells its interval


@dataclass(frozen=True)
class Gap:
    """Label messages were lost, as when the reader is too slow or was disconnected."""

    daemon: Daemon
    stream: str
    first_seq: int
    missed: int


@dataclass(frozen=True)
class Restart:
    """The daemon is a new process: `seq` and track ids start again."""

    daemon: Daemon
    previous_run: str
    run: str


@dataclass(frozen=True)
class Silence:
    """Three heartbeats have failed to come. It is given once, until the daemon is heard again."""

    daemon: Daemon
    seconds: float


@dataclass(frozen=True)
class Resumed:
    daemon: Daemon


Notice = Gap | Restart | Silence | Resumed


class Continuity:
    """Follows one daemon's messages. Times are those of time.monotonic()."""

    def __init__(self, daemon: Daemon, wants_labels_of: Callable[[str], bool], now: float) -> None:
        self.daemon, self.wants_labels_of = daemon, wants_labels_of
        self.heard_at, self.patience_s, self.is_silent = now, FIRST_PATIENCE_S, False
        self.run: str | None = None
        self.next_seq: dict[str, int] = {}

    @property
    def deadline(self) -> float:
        return float("inf") if self.is_silent else self.heard_at + self.patience_s

    def hear_nothing(self, now: float) -> Iterator[Notice]:
        if now >= self.deadline:
            self.is_silent = True
            yield Silence(self.daemon, now - self.heard_at)

    def hear(self, message: Message, now: float) -> Iterator[Notice]:
        self.heard_at = now
        if self.is_silent:
            self.is_silent = False
            yield Resumed(self.daemon)
        if self.run not in (None, message.run):
            yield Restart(self.daemon, self.run or "", message.run)
            self.next_seq = dict.fromkeys(self.next_seq, 0)
        self.run = message.run
        if isinstance(message, Frame):
            yield from self.advance(message.stream, message.seq)
            self.next_seq[message.stream] = message.seq + 1
        elif isinstance(message, Heartbeat):
            self.patience_s = (MISSED_HEARTBEATS + 0.5) * message.interval_s
            # Its counts show the loss of a stream's last messages, which no later one would.
            for name in filter(self.wants_labels_of, message.streams):
                yield from self.advance(name, message.streams[name].messages)

    def advance(self, stream: str, seq: int) -> Iterator[Notice]:
        expected = self.next_seq.setdefault(stream, seq)
        if seq > expected:
            self.next_seq[stream] = seq
            yield Gap(self.daemon, stream, expected, seq - expected)
