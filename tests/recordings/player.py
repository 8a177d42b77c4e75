"""Loads the recordings, and plays replies through the real binary on loopback."""

import base64
import gzip
import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHAPEGATE = os.environ.get("SHAPEGATE_BIN", str(HERE.parent.parent / "target/debug/shapegate"))


@dataclass(frozen=True)
class Recording:
    id: str
    path: str
    request: bytes
    status: int
    content_type: str | None
    reply: bytes


def load(folder: Path) -> Iterator[Recording]:
    for file in sorted(folder.glob("*.jsonl*")):
        with gzip.open(file, "rb") if file.suffix == ".gz" else file.open("rb") as lines:
            for it in map(json.loads, lines):
                reply = it["reply"].encode() if "reply" in it else base64.b64decode(it["reply_base64"])
                yield Recording(it["id"], it["path"], it["request"].encode(), it["status"], it["type"], reply)


@dataclass
class Played:
    status: int
    outcome: str
    """As the header says. Empty if the request was only forwarded."""
    reason: str
    body: bytes
    heard: list[bytes]
    """The requests that reached the upstream."""


class Upstream(ThreadingHTTPServer):
    recording: Recording
    replies: list[bytes]
    heard: list[bytes]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Upstream

    def do_POST(self) -> None:
        upstream = self.server
        upstream.heard.append(self.rfile.read(int(self.headers["Content-Length"])))
        reply = upstream.replies[: len(upstream.heard)][-1]
        self.send_response_only(upstream.recording.status)
        if upstream.recording.content_type:
            self.send_header("Content-Type", upstream.recording.content_type)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


class Player:
    def __init__(self, upstream: Upstream, address: str) -> None:
        self._upstream = upstream
        self._proxy = HTTPConnection(address, timeout=120)

    def play(self, recording: Recording, *replies: bytes) -> Played:
        """The upstream gives `replies` in turn, and then repeats the last."""
        heard: list[bytes] = []
        self._upstream.recording, self._upstream.replies, self._upstream.heard = recording, [*replies], heard
        self._proxy.request("POST", recording.path, recording.request, {"Content-Type": "application/json"})
        response = self._proxy.getresponse()
        try:
            body = response.read()
        except IncompleteRead as aborted:
            body = aborted.partial
            self._proxy.close()
        outcome, reason = (response.getheader(f"x-shapegate-{name}", "") for name in ("outcome", "reason"))
        return Played(response.status, outcome, reason, body, heard)


@contextmanager
def player() -> Iterator[Player]:
    with Upstream(("127.0.0.1", 0), Handler) as upstream, tempfile.TemporaryDirectory() as data:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        command = [SHAPEGATE, "serve", "--config", str(HERE / "shapegate.toml"), "--data-dir", data]
        command += [f"--upstream=http://127.0.0.1:{upstream.server_port}"]
        command += ["--listen=127.0.0.1:0", "--admin=127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as proxy:
            try:
                assert proxy.stdout
                addresses = (it for line in proxy.stdout for it in re.findall(r"http://([\d.:]+)", line))
                yield Player(upstream, next(addresses))
            finally:
                proxy.kill()
                upstream.shutdown()
