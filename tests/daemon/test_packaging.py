"""What is installed, and the unit."""

import re
import subprocess

import pytest
from programs import BUILD, ROOT


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_unit_is_valid_and_hardened(prefix, tmp_path):
    unit = tmp_path / "spotterd.service"
    text = (prefix / "lib/systemd/system" / unit.name).read_text()
    unit.write_text(re.sub(r"^(Exec\w+=)", rf"\1{prefix}/bin/", text, flags=re.MULTILINE))
    run("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit)


def test_a_program_builds_against_the_installed_library(prefix, tmp_path, service, toy):
    run(
        "cmake",
        "-S",
        ROOT / "clients/cpp/example",
        "-B",
        tmp_path / "b",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", tmp_path / "b")
    service.start([toy("gate", wait_for_subscriber=True)], subscribe=False)
    assert run(tmp_path / "b/print_labels", service.config, timeout=60).startswith("gate 0 red")


def test_the_manual_and_the_completion_know_the_commands(prefix):
    manual = (prefix / "share/man/man1/spotter.1").read_text()
    assert ".SS watch" in manual and r"\-\-until\-end" in manual
    options = re.findall(r"--\w+", run(prefix / "bin/spotterd", "--help"))
    assert all(o.replace("-", r"\-") in (prefix / "share/man/man8/spotterd.8").read_text() for o in options)

    def complete(*words):
        script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _spotter "$1"; echo "${COMPREPLY[@]}"'
        completion = prefix / "share/bash-completion/completions" / words[0]
        return run("bash", "-c", script, completion, prefix / "bin" / words[0], *words[1:]).split()

    assert complete("spotter", "wat") == ["watch"]
    assert complete("spotter", "watch", "--unt") == ["--until-end"]
    assert complete("spotter", "run", "--reuse", "") == ["auto", "off"]
    assert complete("spotterd", "--sh") == ["--shard"]


@pytest.mark.slow
def test_the_package_holds_the_service(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    files = run("dpkg-deb", "--contents", package)
    for path in ("etc/spotter/config.json", "usr/bin/spotterd", "usr/lib/systemd/system/spotterd.service"):
        assert f"./{path}\n" in files
    assert "libzmq5" in run("dpkg-deb", "--field", package, "Depends")
