"""Starts the scripted upstream and the real proxy, each as a program on a free port."""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from scripted.script import Heard, Turn

HERE = Path(__file__).resolve().parent
SHAPEGATE = os.environ.get("SHAPEGATE_BIN", str(HERE.parent.parent / "target/debug/shapegate"))


@contextmanager
def _serving(*command: str) -> Iterator[Iterator[str]]:
    """Gives the URLs that the program prints when it is ready."""
    with subprocess.Popen(command, cwd=HERE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield (url for line in process.stdout for url in re.findall(r"https?://\S+", line))
        finally:
            process.kill()


class Upstream:
    """The scripted upstream, through its control endpoint."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def says(self, *turns: Turn) -> None:
        self._control("PUT", [asdict(turn) for turn in turns])

    def open_gate(self) -> None:
        self._control("POST")

    def heard(self) -> list[Heard]:
        """The script's requests so far. It is an error if one was refused, or a gate stayed shut."""
        report = self._control("GET")
        assert not report["faults"], "\n".join(report["faults"])
        return [Heard(**heard) for heard in report["heard"]]

    def _control(self, method: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        with self._opener.open(urllib.request.Request(f"{self.url}/control", data, method=method)) as reply:
            return json.load(reply)


@contextmanager
def scripted_upstream() -> Iterator[Upstream]:
    with _serving(sys.executable, "-m", "scripted") as urls:
        yield Upstream(next(urls))


class Proxy(NamedTuple):
    url: str
    console: str


@contextmanager
def shapegate(config: Path, upstream: Upstream) -> Iterator[Proxy]:
    with tempfile.TemporaryDirectory() as data:
        options = ["--config", str(config), "--upstream", upstream.url, "--data-dir", data]
        with _serving(SHAPEGATE, "serve", *options, "--listen=127.0.0.1:0", "--admin=127.0.0.1:0") as urls:
            yield Proxy(next(urls), next(urls))
