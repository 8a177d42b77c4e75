"""Real programs on loopback, stopped when the test ends."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import httpx

REPOSITORY = Path(__file__).resolve().parents[2]
DEPLOY = REPOSITORY / "deploy"
SHAPEGATE = Path(os.environ.get("SHAPEGATE_BIN", REPOSITORY / "target/debug/shapegate"))
PATIENCE = 90
"""Seconds. Only a failing test waits this long."""

T = TypeVar("T")
http = httpx.Client(timeout=PATIENCE, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))


def run(*command: str | Path, stdin: str = "", env: dict[str, str] | None = None) -> str:
    """Its output. Its complaint becomes a `RuntimeError`."""
    ended = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=PATIENCE)
    if ended.returncode:
        raise RuntimeError(f"{command[0]} exited {ended.returncode}: {ended.stdout}{ended.stderr}")
    return ended.stdout


def until(what: str, look: Callable[[], T | None]) -> T:
    """The first result that is true. A server that does not listen yet is asked again."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := look():
                return found
        time.sleep(0.1)
    raise TimeoutError(f"gave up waiting until {what}")


@contextmanager
def reserved_address() -> Iterator[str]:
    """Bound but not listening: a server can take it again and again, and the kernel gives it to no other."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@contextmanager
def running(
    *command: str | Path, log: Path, env: dict[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True
        ) as process,
    ):
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, 9)


@dataclass
class Replica:
    process: subprocess.Popen[str]
    proxy: str
    admin: str
    log: Path


@contextmanager
def serving(*command: str | Path, log: Path, env: dict[str, str] | None = None) -> Iterator[Replica]:
    """Runs a command that ends up as `shapegate serve`, and waits until it listens."""
    with running(*command, log=log, env=env) as process:
        assert process.stdout
        words = (
            (process.stdout.readline() + process.stdout.readline()).replace("0.0.0.0", "127.0.0.1").split()
        )
        assert words[::2] == ["proxy", "console"], log.read_text()
        yield Replica(process, words[1], words[3], log)
