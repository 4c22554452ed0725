import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Self

import zmq

from spotter_client.daemon import Connection, Daemon
from spotter_client.messages import Frame, Message, parse_message
from spotter_client.notices import Continuity, Notice

LONGEST_POLL_S = 3600


class Subscriber:
    """Receives from one daemon or several, which may start later and may restart. For one thread at a time.

    `streams` limits labels and events to those streams. Heartbeats always come.
    """

    def __init__(
        self, *daemons: Daemon, streams: str | Iterable[str] = (), labels: bool = True, events: bool = True
    ) -> None:
        names = [streams] if isinstance(streams, str) else list(streams)
        kinds = ["labels"] * labels + ["events"] * events
        topics = [f"{kind}/{name}/" for kind in kinds for name in names] or [f"{kind}/" for kind in kinds]

        def wants_labels_of(stream: str) -> bool:
            return "/" not in stream and labels and (not names or stream in names)

        self._waiting: deque[Message | Notice] = deque()
        self._links: list[tuple[Connection, Continuity]] = []
        self._poller = zmq.Poller()
        with ExitStack() as opened:
            for daemon in daemons or [Daemon()]:
                connection = Connection(zmq.SUB, daemon.publish, daemon)
                opened.callback(connection.close)
                # The heartbeat comes last: whoever has had one knows that the others are in place.
                for topic in [*topics, "heartbeat/"]:
                    connection.socket.subscribe(topic)
                self._poller.register(connection.socket, zmq.POLLIN)
                self._poller.register(connection.monitor, zmq.POLLIN)
                self._links.append((connection, Continuity(daemon, wants_labels_of, time.monotonic())))
            self._opened = opened.pop_all()

    def receive(self, timeout: float | None = None) -> Message | Notice | None:
        """The next message or notice, or None if there is none within `timeout` seconds."""
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self._waiting:
            wake = min(end, *(continuity.deadline for _, continuity in self._links))
            self._read(min(max(wake - time.monotonic(), 0), LONGEST_POLL_S))
            if time.monotonic() >= end:
                break
        return self._waiting.popleft() if self._waiting else None

    def _read(self, seconds: float) -> None:
        ready = dict(self._poller.poll(math.ceil(1000 * seconds)))
        now = time.monotonic()
        for connection, continuity in self._links:
            if connection.monitor in ready:
                connection.check_admitted()
            if connection.socket in ready:
                message = parse_message(connection.socket.recv_multipart(), continuity.daemon)
                self._waiting.extend([*continuity.hear(message, now), message])
            else:
                self._waiting.extend(continuity.hear_nothing(now))

    def __iter__(self) -> Iterator[Message | Notice]:
        while item := self.receive():
            yield item

    def frames(self) -> Iterator[Frame]:
        """Only the label messages."""
        return (item for item in self if isinstance(item, Frame))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
