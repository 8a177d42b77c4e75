"""The systemd unit, held against what the binary asks of the kernel."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from deploy.app import TICKET, ask, console_status
from fleet.rig import DEPLOY, PATIENCE, SHAPEGATE, http, run, serving, until

UNIT = DEPLOY / "systemd/shapegate.service"


def settings(key):
    return re.findall(rf"^{key}=(.*)", UNIT.read_text(), re.MULTILINE)


def calls_in(name):
    if not name.startswith("@"):
        return {name}
    _, *lines = run("systemd-analyze", "syscall-filter", name).splitlines()
    return {call for line in lines if line.strip() and "#" not in line for call in calls_in(line.strip())}


def allowed_calls():
    allowed = set()
    for line in settings("SystemCallFilter"):
        named = {call for name in line.lstrip("~").split() for call in calls_in(name)}
        allowed = allowed - named if line.startswith("~") else allowed | named
    return allowed


def test_systemd_finds_no_fault_and_little_exposure(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("ExecStart=shapegate", f"ExecStart={SHAPEGATE}"))
    run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", UNIT)


@pytest.fixture
def root():
    """A folder for the user nobody. Run as root, SQLite makes calls that the service never does."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        yield Path(folder)


def test_the_filters_allow_all_that_a_whole_run_calls(root, tmp_path, upstream):
    config = shutil.copytree(DEPLOY / "config", root / "etc/shapegate") / "shapegate.toml"
    with config.open("a") as file:
        # By name, so that the resolver's calls are seen.
        file.write(f'[upstreams.default]\nurl = "http://localhost:{upstream.server_port}"\n')
    env = dict(pair.replace("=/", f"={root}/").split("=") for pair in settings("Environment")[0].split())
    env |= {"SHAPEGATE_LISTEN": "127.0.0.1:0", "SHAPEGATE_ADMIN": "127.0.0.1:0"}
    trace = tmp_path / "trace"
    name, *args = settings("ExecStart")[0].split()
    command = [
        shutil.which("strace"),
        "-f",
        "-u",
        "nobody",
        "-o",
        trace,
        shutil.copy(SHAPEGATE, root / name),
        *args,
    ]

    with serving(*command, env=env, log=tmp_path / "log") as replica:
        tracer = replica.process.pid
        pid = int(Path(f"/proc/{tracer}/task/{tracer}/children").read_text())
        assert ask(replica.proxy) == TICKET
        assert console_status(replica.admin) == 200
        os.kill(pid, signal.SIGHUP)
        until(
            "it has reloaded",
            lambda: 'reloads_total{result="ok"} 1' in http.get(f"{replica.admin}/metrics").text,
        )
        os.kill(pid, signal.SIGTERM)
        assert replica.process.wait(PATIENCE) == 0

    text = trace.read_text()
    called = set(re.findall(r"^\d+ +(\w+)\(", text, re.MULTILINE))
    assert {"connect", "mprotect", "exit_group"} <= called
    assert called <= allowed_calls()
    families = set(re.findall(r" socket(?:pair)?\((AF_\w+)", text))
    assert families <= set(settings("RestrictAddressFamilies")[0].split())
    assert not settings("MemoryDenyWriteExecute")
