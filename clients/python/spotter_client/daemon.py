"""Where a daemon listens, and how to connect to it."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import zmq

from spotter_client.errors import SpotterError, Unreachable

INSTALLED_FOLDER = Path("/etc/spotter")
INSTALLED_SOCKETS = "ipc:///run/spotter"
STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def without_comments(text: str) -> str:
    return STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def endpoint_from(text: str, folder: Path) -> str:
    if text.startswith("ipc://"):
        return "ipc://" + os.path.normpath(folder / text.removeprefix("ipc://"))
    return re.sub(r"^tcp://(\*|0\.0\.0\.0):", "tcp://127.0.0.1:", text).replace("[::]", "[::1]")


@dataclass(frozen=True)
class Daemon:
    """By default the installed service. For TCP with CURVE, give both keys as their 40 characters."""

    publish: str = f"{INSTALLED_SOCKETS}/labels"
    control: str = f"{INSTALLED_SOCKETS}/control"
    server_key: str = ""
    secret_key: str = field(default="", repr=False)

    @classmethod
    def from_config(cls, file: str | os.PathLike[str]) -> Self:
        """The daemon on this machine that runs with this configuration."""
        folder = Path(file).absolute().parent
        sockets = INSTALLED_SOCKETS if folder == INSTALLED_FOLDER else "ipc://run"
        try:
            config = json.loads(without_comments(Path(file).read_text(encoding="utf-8-sig")))
            publish = config.get("publish") or f"{sockets}/labels"
            if isinstance(publish, list):
                publish = min(publish)  # "ipc" comes before "tcp"
            control = config.get("control") or f"{sockets}/control"
            return cls(endpoint_from(publish, folder.resolve()), endpoint_from(control, folder.resolve()))
        except (OSError, ValueError, AttributeError, TypeError) as error:
            raise SpotterError(f"{file}: cannot read the configuration: {error}") from error


class Connection:
    """A socket that reconnects by itself, and a watch on whether the daemon lets it in."""

    def __init__(self, kind: zmq.SocketType, endpoint: str, daemon: Daemon) -> None:
        self.endpoint = endpoint
        file = endpoint.removeprefix("ipc://")
        if endpoint.startswith("ipc://"):
            check_permission(file)
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        self.monitor: zmq.Socket[bytes] = self.socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
        )
        try:
            self.socket.set(zmq.LINGER, 0)
            self.socket.set(zmq.IPV6, "[" in endpoint)
            # Ends a connection whose other machine has vanished, so that a new one is made.
            self.socket.set(zmq.TCP_KEEPALIVE, 1)
            for option in zmq.TCP_KEEPALIVE_IDLE, zmq.TCP_KEEPALIVE_INTVL, zmq.TCP_KEEPALIVE_CNT:
                self.socket.set(option, 3)
            if endpoint.startswith("tcp://") and (daemon.server_key or daemon.secret_key):
                self.use_keys(daemon.server_key.strip().encode(), daemon.secret_key.strip().encode())
            self.socket.connect(endpoint)
        except (zmq.ZMQError, ValueError) as error:
            self.close()
            raise SpotterError(f"cannot connect to {endpoint}: {error}") from error

    def use_keys(self, server: bytes, secret: bytes) -> None:
        if len(server) != 40 or len(secret) != 40:
            raise ValueError("server_key and secret_key are 40 characters each, as in the key files")
        self.socket.curve_serverkey = server
        self.socket.curve_secretkey = secret
        self.socket.curve_publickey = zmq.curve_public(secret)

    def check_admitted(self) -> None:
        if self.monitor.poll(0):
            raise Unreachable(
                f"{self.endpoint} does not let this client in; check the CURVE keys on both sides"
            )

    def close(self) -> None:
        if not self.socket.closed:
            self.socket.disable_monitor()
            self.monitor.close(0)
            self.socket.close(0)


def check_permission(socket_file: str) -> None:
    """ZeroMQ would try again for ever, in silence."""
    try:
        os.stat(socket_file)
        is_allowed = os.access(socket_file, os.W_OK)
    except OSError as error:
        is_allowed = not isinstance(error, PermissionError)  # otherwise the daemon has yet to start
    if not is_allowed:
        raise Unreachable(f"no permission to open {socket_file}; add this user to the daemon's group")
