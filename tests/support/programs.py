"""The built programs, as the tests call them."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPOTTER_BUILD", ROOT / "build"))
SPOTTER = BUILD / "bin" / "spotter"
SPOTTERD = BUILD / "bin" / "spotterd"
SANITIZED = "SPOTTER_SANITIZED" in os.environ  # by scripts/sanitize


def spotter(*arguments, status=0, timeout=300, **options):
    """Runs the command and checks its exit status."""
    command = [SPOTTER, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode == status, result.stderr
    return result


def spotter_json(*arguments, **options):
    return json.loads(spotter(*arguments, "--json", **options).stdout)


def run_with_pytorch(script, *arguments):
    """Runs a script of the project in the benchmark's environment, which is installed if need be."""
    venv = subprocess.check_output(
        [ROOT / "scripts/python-env", "bench", ROOT / "bench/requirements.txt"], text=True
    )
    subprocess.run([Path(venv.strip(), "bin/python"), ROOT / script, *map(str, arguments)], check=True)


def spotter_run(card, source, *arguments, **options):
    """The messages of `spotter run`: those with labels, and the events."""
    lines = spotter("run", card, source, "--json", *arguments, **options).stdout.splitlines()
    messages = [json.loads(line) for line in lines]
    return [m for m in messages if "labels" in m], [m for m in messages if "event" in m]
