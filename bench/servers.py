"""Starts the servers under test on loopback, and reads what they cost from /proc."""

import json
import re
import resource
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from traffic import SCHEMA

ROOT = Path(__file__).parent.parent

NGINX = """
daemon off; worker_processes {workers}; pid nginx.pid; error_log stderr;
events {{ worker_connections 1024; }}
http {{
  access_log off; keepalive_requests 1000000000; client_body_buffer_size 1m; client_max_body_size 0;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream model {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 1000000000; }}
  server {{
    listen 127.0.0.1:{port} reuseport;
    location / {{
      proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
    }}
  }}
}}
"""

SHAPEGATE = """
workers = {workers}
data_dir = "data"
contracts.live.stream = "live"
contracts.review-held.schema = "review.json"
contracts.review-live = {{ schema = "review.json", stream = "live" }}
contracts.rule.rules = [{{ plugin = "range", settings = {{ path = "/sentiment", min = -1, max = 1 }} }}]
contracts.grounded.rules = [{{ plugin = "grounded", settings.paths = ["/points/*/quote"] }}]
contracts.shadowed.shadow = "review-held"
contracts.confirmed.confirm = {{ model = "another", paths = ["/sentiment", "/points/*/weight"] }}
"""


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    admin: str = ""
    start_seconds: float = 0

    def cpu_seconds(self) -> float:
        """User and system time, of the process and its children."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        # Linux's id for the CPU clock of a process, which is finer than the ticks in /proc.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in [self.pid, *map(int, children)])

    def wait_until_idle(self) -> None:
        before = -1.0
        while (now := self.cpu_seconds()) > before + 0.02:
            before = now
            time.sleep(1)

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def count(self, metric: str, label: str) -> int:
        with urllib.request.urlopen(f"{self.admin}/metrics") as response:
            metrics = response.read().decode()
        return sum(map(int, re.findall(rf"shapegate_{metric}_total{{.*{label}.*}} (\d+)", metrics)))

    def exchanges(self, outcome: str) -> int:
        return self.count("exchanges", f'outcome="{outcome}"')


def prepare(binary: Path | None) -> Path:
    """Makes room for many sockets, and returns `binary`, or else a fresh release build."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if not binary:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    return (binary or ROOT / "target/release/shapegate").resolve()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: list[str], port: int, folder: Path) -> Iterator[Server]:
    with (folder / "log").open("a") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                sys.exit(f"{command[0]} did not start:\n{(folder / 'log').read_text()}")
            time.sleep(0.001)
        yield Server(process.pid, port, start_seconds=time.perf_counter() - started)
    finally:
        process.terminate()
        process.wait()


@contextmanager
def upstream(folder: Path) -> Iterator[Server]:
    port = free_port()
    with running([sys.executable, str(ROOT / "bench/upstream.py"), str(port)], port, folder) as server:
        yield server


@contextmanager
def nginx(folder: Path, model: Server, workers: int) -> Iterator[Server]:
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(workers=workers, upstream=model.port, port=port))
    with running(["nginx", "-p", str(folder), "-c", "nginx.conf"], port, folder) as server:
        yield server


@contextmanager
def shapegate(binary: Path, folder: Path, model: Server, workers: int) -> Iterator[Server]:
    port, admin = free_port(), f"127.0.0.1:{free_port()}"
    (folder / "shapegate.toml").write_text(SHAPEGATE.format(workers=workers))
    (folder / "review.json").write_text(json.dumps(SCHEMA))
    addresses = [
        "--listen",
        f"127.0.0.1:{port}",
        "--admin",
        admin,
        "--upstream",
        f"http://127.0.0.1:{model.port}",
    ]
    with running([str(binary), "serve", *addresses], port, folder) as server:
        yield Server(server.pid, port, f"http://{admin}", server.start_seconds)
