"""Follows a re-asked exchange into Phoenix, a receiver of traces that is not ours."""

import json
import os
import secrets
import socket
import ssl
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

SCHEMA = {
    "type": "object",
    "properties": {"mood": {"enum": ["glad", "sad"]}, "score": {"type": "number", "maximum": 1}},
    "required": ["mood", "score"],
}
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem "
    "-subj /CN=phoenix -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)
PLAIN_ENV = {"PATH": os.environ["PATH"]}


class Model(BaseHTTPRequestHandler):
    """It is wrong at first, and nearly right when it is asked again."""

    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"]))
        answer = {"mood": "GLAD", "score": 1} if b"assistant" in request else {"mood": "glad", "score": 85}
        choice = {"index": 0, "message": {"role": "assistant", "content": json.dumps(answer)}}
        usage = {"prompt_tokens": 40, "completion_tokens": 9, "total_tokens": 49}
        body = json.dumps({"choices": [{**choice, "finish_reason": "stop"}], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def eventually(what, get):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        if found := get():
            return found
        time.sleep(0.5)
    pytest.fail(f"it never happened: {what}")


class Phoenix:
    def __init__(self, folder):
        # Both sides show this one certificate, and trust it.
        self.certificate, self.key = str(folder / "cert.pem"), str(folder / "key.pem")
        self.ports = {"http/protobuf": free_port(), "grpc": free_port()}

    def url(self, protocol):
        return f"https://127.0.0.1:{self.ports[protocol]}"

    def get(self, path):
        context = ssl.create_default_context(cafile=self.certificate)
        context.load_cert_chain(self.certificate, self.key)
        trusting = urllib.request.HTTPSHandler(context=context)
        opener = urllib.request.build_opener(trusting, urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url("http/protobuf") + path) as response:
                return response.read()
        except OSError:
            return None

    def whole_trace(self, trace_id, count):
        spans = json.loads(self.get("/v1/projects/default/spans") or '{"data": []}')["data"]
        spans = [span for span in spans if span["context"]["trace_id"] == trace_id]
        return len(spans) >= count and sorted(spans, key=lambda span: span["start_time"])


@pytest.fixture(scope="module")
def phoenix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phoenix")
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    phoenix = Phoenix(folder)
    settings = {
        "TELEMETRY_ENABLED": "false",
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true",
        "ENABLE_MCP_SERVER": "false",
        "ALLOWED_SANDBOX_PROVIDERS": "NONE",
        "WORKING_DIR": folder,
        "HOST": "127.0.0.1",
        "PORT": phoenix.ports["http/protobuf"],
        "GRPC_PORT": phoenix.ports["grpc"],
        "TLS_ENABLED": "true",
        "TLS_CERT_FILE": phoenix.certificate,
        "TLS_KEY_FILE": phoenix.key,
        "TLS_CA_FILE": phoenix.certificate,
        # HOST does not hold for gRPC, which listens on every interface. This turns strangers away.
        "TLS_VERIFY_CLIENT": "true",
    }
    env = PLAIN_ENV | {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
    with running(["phoenix", "serve"], cwd=folder, env=env) as process:
        eventually("Phoenix starts", lambda: process.poll() is not None or phoenix.get("/healthz"))
        assert process.poll() is None
        yield phoenix


@pytest.fixture(scope="module")
def upstream():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_a_reasked_exchange_can_be_followed(phoenix, upstream, protocol, tmp_path):
    env = PLAIN_ENV | {
        "HOME": str(tmp_path),
        "OTEL_EXPORTER_OTLP_ENDPOINT": phoenix.url(protocol),
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_CERTIFICATE": phoenix.certificate,
        "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": phoenix.certificate,
        "OTEL_EXPORTER_OTLP_CLIENT_KEY": phoenix.key,
        "OTEL_BSP_SCHEDULE_DELAY": "100",
    }
    command = [os.environ["SHAPEGATE_BIN"], "serve", f"--upstream={upstream}"]
    command += ["--listen=127.0.0.1:0", "--admin=127.0.0.1:0"]
    trace_id, parent_id = secrets.token_hex(16), secrets.token_hex(8)
    body = {
        "model": "small",
        "messages": [{"role": "user", "content": "a private thought"}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "Mood", "schema": SCHEMA}},
    }
    with running(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as proxy:
        request = urllib.request.Request(
            proxy.stdout.readline().split()[1] + "/apps/diary/v1/chat/completions",
            json.dumps(body).encode(),
            {"content-type": "application/json", "traceparent": f"00-{trace_id}-{parent_id}-01"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            exchange_id = reply.headers["x-shapegate-id"]
        spans = eventually("the spans arrive", lambda: phoenix.whole_trace(trace_id, 3))

    exchange, first, second = spans
    assert [span["name"] for span in spans] == ["exchange", "chat small", "chat small"]
    assert [span["parent_id"] for span in spans] == [parent_id] + [exchange["context"]["span_id"]] * 2
    told = [exchange["attributes"][f"shapegate.{key}"] for key in ("id", "app", "outcome")]
    assert told == [exchange_id, "diary", "reasked"]
    for span, event, path in (
        (first, "shapegate.violation", "/score"),
        (second, "shapegate.change", "/mood"),
    ):
        assert [(it["name"], it["attributes"]["shapegate.path"]) for it in span["events"]] == [(event, path)]
        # Phoenix derives these from the GenAI conventions.
        assert span["span_kind"] == "LLM"
        derived = [span["attributes"][f"llm.{key}"] for key in ("model_name", "token_count.prompt")]
        assert derived == ["small", 40]
    assert not any(content in json.dumps(spans) for content in ("private", "glad", "GLAD"))
