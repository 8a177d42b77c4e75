"""An upstream for many apps at once: each request brings its own script, as its user message."""

import json
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .rig import PATIENCE


def request(*answers: str, pause: float = 0, gate: str | None = None) -> dict[str, Any]:
    """A streamed chat request. The last answer repeats, and its stream stops short until `gate` opens."""
    script = {"id": uuid.uuid4().hex, "answers": answers, "pause": pause, "gate": gate}
    return {"model": "m", "stream": True, "messages": [{"role": "user", "content": json.dumps(script)}]}


def text_of(stream: str) -> str:
    """What a chat stream says. It must have come to its end."""
    *events, last = [line.removeprefix("data: ") for line in stream.splitlines() if line.startswith("data:")]
    assert last == "[DONE]", stream
    choices = (choice for event in events for choice in json.loads(event)["choices"])
    return "".join(choice["delta"].get("content") or "" for choice in choices)


class Upstream(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: Counter[str] = Counter()
        self.gates: defaultdict[str, threading.Event] = defaultdict(threading.Event)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Upstream

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        asked = next(message["content"] for message in messages if message["role"] == "user")
        script = json.loads(asked.splitlines()[0])
        self.server.calls[script["id"]] += 1
        answer = script["answers"][: self.server.calls[script["id"]]][-1]

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        try:
            self._delta({"role": "assistant"})
            for start in range(0, len(answer), 12):
                time.sleep(script["pause"])
                self._delta({"content": answer[start : start + 12]})
            if script["gate"]:
                self.server.gates[script["gate"]].wait(PATIENCE)
            self._delta({}, "stop")
            self._chunk("data: [DONE]\n\n")
            self._chunk("")
        except ConnectionError:
            self.close_connection = True  # the proxy cancels an attempt that cannot become good

    def _delta(self, delta: dict[str, str], finish: str | None = None) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        event = {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }
        self._chunk(f"data: {json.dumps(event)}\n\n")

    def _chunk(self, text: str) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))

    def log_message(self, format: str, *args: object) -> None:
        """`calls` is the record."""


@contextmanager
def scripted_upstream() -> Iterator[Upstream]:
    with Upstream() as upstream:
        threading.Thread(target=upstream.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield upstream
        finally:
            upstream.shutdown()
