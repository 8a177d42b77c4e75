#!/usr/bin/env python3
"""Measures shapegate before an HTTPS upstream, which nginx plays. Needs Linux, nginx, wrk and openssl."""

import argparse
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import servers
import traffic
from run import Bench, row, table
from servers import Server

MEMORY_LIMIT = 1 << 30
PATHS = {
    "forwarded": "A forwarded request",
    "valid": "A request whose answer is judged valid",
    "tokens-held": "An event of a held answer",
    "tokens-prose": "An event of prose beside tools",
}
NGINX = """
daemon off; master_process off; pid {port}.pid; error_log stderr error;
events {{ worker_connections 16384; }}
http {{
  access_log off; client_body_buffer_size 1m; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3; proxy_ssl_protocols TLSv1.3;
  upstream next {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 1000000000; }}
  server {{
    listen 127.0.0.1:{port} {options};
    location / {{
      proxy_pass {scheme}://next; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_buffering off; proxy_read_timeout 1h;
    }}
  }}
}}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem "
    "-subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)


@contextmanager
def nginx(folder: Path, upstream: int, options: str = "", scheme: str = "http") -> Iterator[Server]:
    port = servers.free_port()
    config = NGINX.format(port=port, upstream=upstream, options=options, scheme=scheme)
    (folder / f"{port}.conf").write_text(config)
    with servers.running(["nginx", "-p", str(folder), "-c", f"{port}.conf"], port, folder) as server:
        yield server


@contextmanager
def shapegate(bench: Bench, provider: Server, cgroup: Path | None = None) -> Iterator[Server]:
    port, admin = servers.free_port(), f"127.0.0.1:{servers.free_port()}"
    (bench.folder / "shapegate.toml").write_text(
        f'workers = {bench.workers}\ndata_dir = "data"\n'
        f'upstreams.default = {{ url = "https://127.0.0.1:{provider.port}", ca_file = "cert.pem" }}\n'
    )
    command = [
        "env",
        "NO_PROXY=*",
        str(bench.binary),
        "serve",
        f"--listen=127.0.0.1:{port}",
        f"--admin={admin}",
    ]
    if cgroup:
        command = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(cgroup / "cgroup.procs"), *command]
    with servers.running(command, port, bench.folder) as server:
        yield Server(server.pid, port, f"http://{admin}")


def cost(bench: Bench, server: Server, name: str) -> float:
    is_stream = name.startswith("tokens")
    return bench.stream(server, name) if is_stream else bench.load(server, name, bench.seconds)


def cpu(bench: Bench) -> None:
    """nginx has no HTTP/2 towards an upstream, so its own column is HTTP/1.1."""
    heading = f"CPU µs over TLS, median of {bench.rounds}"
    table(heading, "nginx", "shapegate, HTTP/1.1", "shapegate, HTTP/2", "HTTP/2 beside nginx")
    with (
        nginx(bench.folder, bench.model.port, "ssl") as http1,
        nginx(bench.folder, bench.model.port, "ssl http2") as http2,
        nginx(bench.folder, http1.port, scheme="https") as floor,
    ):
        for name, label in PATHS.items():
            costs = []
            for provider in (None, http1, http2):
                with ExitStack() as stack:
                    server = stack.enter_context(shapegate(bench, provider)) if provider else floor
                    rounds = [cost(bench, server, name) for _ in range(bench.rounds)]
                costs.append(statistics.median(rounds))
            row(label, *(f"{each:.1f}" for each in costs), f"{costs[2] / costs[0]:.2f}")


@contextmanager
def memory_limit() -> Iterator[Path | None]:
    """A cgroup within this process's own, if the system lets it make one."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    own, limit = (
        (f"memory{groups['memory']}", "memory.limit_in_bytes")
        if "memory" in groups
        else (f".{groups['']}", "memory.max")
    )
    cgroup = Path("/sys/fs/cgroup", own, f"shapegate-bench-{os.getpid()}")
    with ExitStack() as stack:
        try:
            cgroup.mkdir()
            stack.callback(cgroup.rmdir)
            (cgroup / limit).write_text(str(MEMORY_LIMIT))
        except OSError as error:
            print(f"running with no memory limit: {error}", file=sys.stderr)
            yield None
        else:
            yield cgroup


def has_answer(app: socket.socket, answer: str) -> bool:
    try:
        with http.client.HTTPResponse(app) as reply:
            reply.begin()
            lines = reply.read().splitlines()
    except (OSError, http.client.HTTPException):
        return False
    events = [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]
    deltas = [choice["delta"] for event in events for choice in event.get("choices", [])]
    return reply.status == 200 and "".join(delta.get("content") or "" for delta in deltas) == answer


def streams(bench: Bench, count: int, tokens: int) -> None:
    """All the streams are open before the first token, and each gets one token in turn."""
    answer = traffic.answer(4 * tokens)
    pieces = traffic.stream([{"content": answer[at : at + 4]} for at in range(0, len(answer), 4)], "stop")
    body = traffic.request(1600, stream=True)
    request = b"POST /v1/chat/completions HTTP/1.1\r\nhost: bench\r\ncontent-length: %d\r\n\r\n" % len(body)
    with (
        socket.create_server(("127.0.0.1", 0), backlog=4096) as model,
        nginx(bench.folder, model.getsockname()[1], "ssl http2") as provider,
        memory_limit() as cgroup,
        shapegate(bench, provider, cgroup) as gate,
        ExitStack() as sockets,
    ):
        started, apps, calls = time.perf_counter(), list[socket.socket](), list[socket.socket]()
        model.settimeout(60)
        while len(apps) < count:
            for _ in range(min(500, count - len(apps))):
                apps.append(sockets.enter_context(socket.create_connection(("127.0.0.1", gate.port), 120)))
                apps[-1].sendall(request + body)
            while len(calls) < len(apps):
                calls.append(sockets.enter_context(model.accept()[0]))
                calls[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                calls[-1].recv(65536)
        for piece in pieces:
            for call in calls:
                try:
                    call.sendall(piece)
                except ConnectionError:
                    # Its app will be counted as failed.
                    continue
        failed = sum(not has_answer(app, answer) for app in apps)

        table(f"{count:,} held streams of {len(pieces) - 5:,} tokens over HTTP/2", "")
        row("Memory limit", "1 GiB" if cgroup else "none")
        row("Failed", f"{failed:,}")
        if "VmHWM" not in Path(f"/proc/{gate.pid}/status").read_text():
            sys.exit("shapegate was killed")
        row("Peak memory", f"{gate.megabytes('VmHWM'):.0f} MB")
        row("CPU for each event", f"{gate.cpu_seconds() / count / len(pieces) * 1e6:.1f} µs")
        row("Time", f"{time.perf_counter() - started:.0f} s")
        if failed or gate.exchanges("valid") != count:
            sys.exit(f"not every stream ended as valid:\n{(bench.folder / 'log').read_text()[-2000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=["cpu", "streams"], help="default: both")
    parser.add_argument("--seconds", type=int, default=3, help="the length of each run")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each path")
    parser.add_argument("--streams", type=int, default=5000, help="how many are held at once")
    parser.add_argument("--tokens", type=int, default=1000, help="about how many each stream has")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--binary", type=Path, help="default: a fresh release build")
    args = parser.parse_args()
    binary = servers.prepare(args.binary)

    parts = args.part or ["cpu", "streams"]
    with tempfile.TemporaryDirectory() as folder, servers.upstream(Path(folder)) as model:
        subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        bench = Bench(binary, Path(folder), model, args.workers, args.seconds, args.rounds, only="")
        if "cpu" in parts:
            cpu(bench)
        if "streams" in parts:
            streams(bench, args.streams, args.tokens)


if __name__ == "__main__":
    main()
