import json
from collections.abc import Callable
from contextlib import closing
from typing import Any

import zmq

from spotter_client.daemon import Connection, Daemon
from spotter_client.errors import Refused, Unreachable
from spotter_client.messages import Json

Progress = Callable[[str], object]


class Control:
    """Sends commands. Each has a connection of its own, so any thread may call, and none is sent twice.

    A command may take as long as it needs while the daemon reports progress; `timeout` limits its silence.
    """

    def __init__(self, daemon: Daemon | None = None, timeout: float = 10) -> None:
        self.daemon, self.timeout = daemon or Daemon(), timeout

    def call(self, command: str, *, on_progress: Progress | None = None, **keys: Any) -> Json:
        """Any command, with its keys."""
        with closing(Connection(zmq.DEALER, self.daemon.control, self.daemon)) as connection:
            request = json.dumps({"command": command, "progress": True, **keys})
            connection.socket.send_multipart([b"", request.encode()])
            reported = ""
            while "ok" not in (answer := self._next_answer(connection)):
                if on_progress and answer["progress"] != reported:
                    on_progress(reported := answer["progress"])
        if not answer["ok"]:
            raise Refused(answer["error"])
        return dict(answer["result"])

    def _next_answer(self, connection: Connection) -> Json:
        zmq.select([connection.socket, connection.monitor], [], [], self.timeout)
        connection.check_admitted()
        if not connection.socket.poll(0):
            raise Unreachable(
                f"no answer from {connection.endpoint} in {self.timeout} s; is spotterd running?"
            )
        return dict(json.loads(connection.socket.recv_multipart()[-1]))

    def status(self) -> Json:
        return self.call("status")

    def reload(self) -> Json:
        return self.call("reload")

    def audit(self, stream: str, **keys: Any) -> Json:
        return self.call("audit", stream=stream, **keys)

    def capture(self, stream: str, **keys: Any) -> Json:
        return self.call("capture", stream=stream, **keys)

    def versions(self, stream: str) -> Json:
        return self.call("versions", stream=stream)

    def recalibrate(self, stream: str, *, wait: bool = True, **keys: Any) -> Json:
        return self.call("recalibrate", stream=stream, wait=wait, **keys)

    def rollback(self, stream: str) -> Json:
        return self.call("rollback", stream=stream)
