"""What a command, a daemon or a call costs."""

import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from peers.programs import cpu_seconds, peak_mib
from service import Service


class Cost(NamedTuple):
    seconds: float  # of processor time
    mib: float = 0


class Row(NamedTuple):
    job: str
    size: int
    cost: Cost
    floor: str = ""
    floor_s: float = 0


# Takes the scale, a scratch folder and the data folder.
Case = Callable[[int, Path, Path], Iterator[Row]]


class Timed:
    """A command that starts at once."""

    def __init__(self, *command: object):
        timed = ["time", "-f", "%U %S %M", *map(str, command)]
        self.process = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def cost(self) -> Cost:
        """Waits for its end."""
        errors = self.process.communicate()[1]
        if self.process.returncode:
            raise SystemExit(f"{self.process.args!r} failed:\n{errors}")
        user, system, kib = map(float, errors.splitlines()[-1].split())
        return Cost(user + system, kib / 1024)


def cost_of(*command: object) -> Cost:
    return Timed(*command).cost()


def seconds_of(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def daemon_cost(service: Service, call: Callable[[], object]) -> Cost:
    """What the daemon, and the children that it has waited for, spend during the call."""
    pid = service.process.pid
    before = cpu_seconds(pid, children=True)
    call()
    return Cost(cpu_seconds(pid, children=True) - before, peak_mib(pid))
