"""Runs the real binary before a server on loopback that gives the recorded answers."""

import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmark import Task

SHAPEGATE = os.environ.get("SHAPEGATE_BIN", str(Path(__file__).parents[2] / "target/debug/shapegate"))
SETUPS = ("alone", "pair", "trio")
SEATS = ("first", "second", "third")

Ask = Callable[[str, Task, tuple[str, str, str]], str | None]
"""Puts a task to three models under one of SETUPS. Gives the answer that the app gets, if any."""


class Upstream(ThreadingHTTPServer):
    answers: dict[str, dict[str, str]]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Upstream

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model = request["seated"][SEATS.index(request["model"])]
        message = {"role": "assistant", "content": self.server.answers[model][request["task"]]}
        reply = json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the proxy drops an opinion that it no longer needs


def config(tasks: list[Task]) -> str:
    # A recording has one answer, so a re-ask would only repeat it. A debug build is no measure of time.
    lines = ["defaults.attempts = 1", "limits = { judging_time='60s', plugin_time='60s', schema_time='60s' }"]
    for task in tasks:
        confirm = f"confirm = {{ model = 'second', paths = {json.dumps(task.paths, ensure_ascii=False)} }}"
        lines += [f"[contracts.alone-{task.id}]"]
        if task.fields:
            lines += [f"[contracts.pair-{task.id}]", confirm]
            lines += [f"[contracts.trio-{task.id}]", confirm, "escalate_to = 'third'"]
    return "\n".join(lines)


def ask(proxy: HTTPConnection, setup: str, task: Task, models: tuple[str, str, str]) -> str | None:
    request = {
        "model": "first",
        "messages": [{"role": "user", "content": "The answer is recorded."}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "task", "schema": task.schema}},
        "task": task.id,
        "seated": models,
    }
    proxy.request("POST", f"/contracts/{setup}-{task.id}/v1/chat/completions", json.dumps(request))
    response = proxy.getresponse()
    body = json.load(response)
    if response.status == 422:
        return None
    assert response.getheader("x-shapegate-outcome") in {"valid", "repaired", "reasked"}, body
    return str(body["choices"][0]["message"]["content"])


@contextmanager
def staged(tasks: list[Task], answers: dict[str, dict[str, str]]) -> Iterator[Ask]:
    with Upstream(("127.0.0.1", 0), Handler) as upstream, tempfile.TemporaryDirectory() as folder:
        upstream.answers = answers
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        Path(folder, "shapegate.toml").write_text(config(tasks), encoding="utf-8")
        command = [SHAPEGATE, "serve", "--data-dir=data", "--listen=127.0.0.1:0", "--admin=127.0.0.1:0"]
        command += [f"--upstream=http://127.0.0.1:{upstream.server_port}"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=quiet, text=True) as proxy:
            try:
                assert proxy.stdout
                address = next(it for line in proxy.stdout for it in re.findall(r"http://([\d.:]+)", line))
                connection = HTTPConnection(address, timeout=120)
                yield lambda setup, task, models: ask(connection, setup, task, models)
            finally:
                proxy.kill()
                upstream.shutdown()
