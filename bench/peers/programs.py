"""Spotter's programs, and what a process costs."""

import json
import os
import re
import resource
import subprocess
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("SPOTTER_BUILD") or Path(__file__).resolve().parents[2] / "build").resolve()
SPOTTER = BUILD / "bin" / "spotter"
SPOTTERD = BUILD / "bin" / "spotterd"
CORES = len(os.sched_getaffinity(0))


class Failure(Exception):
    """One measurement failed. The others go on, and the report names it."""


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | (environment or {})
    )
    if result.returncode:
        last_line = (result.stderr.strip() or f"exit status {result.returncode}").splitlines()[-1]
        name = Path(str(command[0])).name
        raise Failure(f"{name}: {last_line.removeprefix(f'{name}: ')}")
    return result.stdout


def spotter(*arguments: object, isa: str = "") -> Any:
    environment = {"SPOTTER_MAX_ISA": isa} if isa else {}
    return json.loads(output_of(SPOTTER, *arguments, "--json", environment=environment))


def int8_peak() -> float:
    """In GMAC/s, on all cores; 0 where it cannot be measured."""
    return float(output_of(BUILD / "bench-bin" / "int8_peak"))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(pid: int, children: bool = False) -> float:
    """Of a running process, and perhaps of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11 : 15 if children else 13])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    """0 once the process has ended. Unlike getrusage, this does not count its parent's memory."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0
