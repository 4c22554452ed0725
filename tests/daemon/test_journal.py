"""The log, in a real journal that lives in namespaces of its own."""

import json
import subprocess

import pytest
from service import wait_until

NAMESPACES = ["unshare", "--map-root-user", "--mount", "--net"]
START_JOURNAL = """
set -e
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/journald.conf.d
printf '[Journal]\\nStorage=volatile\\nReadKMsg=no\\nAudit=\\n' >/run/systemd/journald.conf.d/test.conf
printf '%032d\\n' 1 >/run/machine-id
mount --bind /run/machine-id /etc/machine-id
mount --bind /dev/null /dev/kmsg || true
exec /usr/lib/systemd/systemd-journald
"""
# systemd sets this variable for a service; systemd-cat 252 does not.
AS_A_SERVICE = 'JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec "$@"'


@pytest.fixture
def journal():
    """The prefix for commands that log to it or read it."""
    if subprocess.run([*NAMESPACES, "test", "-f", "/etc/machine-id"]).returncode:
        pytest.skip("this user cannot make namespaces, or there is no /etc/machine-id")
    with subprocess.Popen([*NAMESPACES, "sh", "-c", START_JOURNAL]) as journald:
        try:
            inside = ["nsenter", f"--target={journald.pid}", "--user", "--mount", "--preserve-credentials"]
            is_ready = [*inside, "test", "-f", "/run/machine-id", "-a", "-S", "/run/systemd/journal/socket"]
            wait_until(lambda: subprocess.run(is_ready, capture_output=True).returncode == 0)
            yield inside
        finally:
            journald.kill()


def test_entries_carry_their_priority_and_their_stream(journal, service, toy):
    streams = [toy("gate"), toy("yard", source="absent %s.mp4")]
    service.start(streams, prefix=[*journal, "systemd-cat", "sh", "-c", AS_A_SERVICE, "sh"])

    def entries(*matches):
        command = [*journal, "journalctl", "--output=json", "SYSLOG_IDENTIFIER=spotterd", *matches]
        return [json.loads(line) for line in subprocess.run(command, capture_output=True).stdout.splitlines()]

    def texts(*matches):
        return [entry["MESSAGE"] for entry in entries(*matches)]

    wait_until(lambda: "gate: ended after 5 frames" in texts("SPOTTER_STREAM=gate", "PRIORITY=6"))
    (failure,) = entries("PRIORITY=3")
    assert failure["SPOTTER_STREAM"] == "yard" and "absent %s.mp4" in failure["MESSAGE"]
    (start,) = (entry for entry in entries() if entry["MESSAGE"].startswith("publishing"))
    assert "SPOTTER_STREAM" not in start
