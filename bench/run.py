#!/usr/bin/env python3
"""Measures shapegate beside nginx, on one upstream and in one run. Needs Linux, nginx and wrk."""

import argparse
import os
import re
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

import servers
from dialects import DIALECTS
from servers import ROOT, Server
from traffic import GROWTH, TRAFFIC

PATHS = {
    "forwarded": "Forwarded, no schema",
    "valid": "Prompt injected, answer judged valid",
    "rule": "The same with one Rust check rule",
    "agent": "200 KB agent request, 40 tools, streamed, one call judged",
}
STREAMS = {"held": "A held answer", "live": "A live answer", "prose": "Prose beside tools"}
SCRIPT = """
wrk.method = "POST"
wrk.headers["content-type"] = "application/json"
wrk.body = io.open("body"):read("*a")
local before, after = wrk.body:match("^(.*)UNIQUE(.*)$")
if before then
  local number = os.time() % 1e6 * 1e7
  function request()
    number = number + 1
    return wrk.format(nil, nil, nil, before .. string.format("%d", number) .. after)
  end
end
"""


def target(name: str) -> str:
    contract = TRAFFIC[name].contract
    return f"{contract and '/contracts/'}{contract}{TRAFFIC[name].path}?{name}"


def post(server: Server, name: str) -> socket.socket:
    body = TRAFFIC[name].request
    head = f"POST {target(name)} HTTP/1.1\r\nhost: bench\r\nconnection: close\r\ncontent-length: {len(body)}"
    app = socket.create_connection(("127.0.0.1", server.port))
    app.sendall(f"{head}\r\n\r\n".encode() + body)
    return app


def read_all(apps: list[socket.socket], silence: float) -> list[bytes]:
    """Reads until every reply has ended, or none has gone on for `silence` seconds."""
    replies = {app: bytearray() for app in apps}
    with selectors.DefaultSelector() as selector:
        for app in apps:
            selector.register(app, selectors.EVENT_READ, app)
        while selector.get_map() and (ready := selector.select(silence)):
            for key, _ in ready:
                if more := key.data.recv(1 << 16):
                    replies[key.data] += more
                else:
                    selector.unregister(key.data)
    return list(map(bytes, replies.values()))


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    model: Server
    workers: int
    seconds: int
    rounds: int
    only: str

    def shapegate(self) -> AbstractContextManager[Server]:
        return servers.shapegate(self.binary, self.folder, self.model, self.workers)

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if re.search(self.only, name)]

    def load(self, server: Server, name: str, seconds: int, connections: int = 32) -> float:
        """Sends one kind of traffic, checks how it ended, and returns CPU microseconds a request."""
        outcome = TRAFFIC[name].outcome if server.admin else None
        (self.folder / "body").write_bytes(TRAFFIC[name].request)
        (self.folder / "post.lua").write_text(SCRIPT)
        counted, cpu = server.exchanges(outcome) if outcome else 0, server.cpu_seconds()
        url = f"http://127.0.0.1:{server.port}{target(name)}"
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}",
            "--timeout",
            "30s",
            "-s",
            "post.lua",
            url,
        ]
        report = subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout
        cpu = server.cpu_seconds() - cpu
        done = int(re.findall(r"(\d+) requests in", report)[0])
        failed = "Socket errors" in report or ("Non-2xx" in report and outcome != "rejected")
        if failed or (outcome and server.exchanges(outcome) - counted < done):
            sys.exit(f"{name}: not every request ended as it should:\n{report}")
        return cpu / done * 1e6

    def cpu(self) -> None:
        table(f"CPU µs a request, median of {self.rounds}", "nginx", "shapegate", "Ratio")
        self.beside_nginx(PATHS, lambda server, name: self.load(server, name, self.seconds))

    def tokens(self) -> None:
        table(f"CPU µs an event, median of {self.rounds}", "nginx", "shapegate", "Ratio")
        self.beside_nginx(STREAMS, lambda server, kind: self.stream(server, f"tokens-{kind}"))

    def beside_nginx(self, labels: dict[str, str], cost: Callable[[Server, str], float]) -> None:
        with servers.nginx(self.folder, self.model, self.workers) as nginx, self.shapegate() as gate:
            for name in self.chosen(labels):
                rounds = [[cost(server, name) for server in (nginx, gate)] for _ in range(self.rounds)]
                floor, ours = map(statistics.median, zip(*rounds, strict=True))
                row(labels[name], f"{floor:.1f}", f"{ours:.1f}", f"{ours / floor:.2f}")

    def stream(self, server: Server, name: str, count: int = 100) -> float:
        """Reads streams side by side, checks how they ended, and returns CPU microseconds an event."""
        outcome = TRAFFIC[name].outcome if server.admin else None
        counted, cpu = server.exchanges(outcome) if outcome else 0, server.cpu_seconds()
        with ExitStack() as stack:
            replies = read_all([stack.enter_context(post(server, name)) for _ in range(count)], 30)
        cpu = server.cpu_seconds() - cpu
        whole = server.exchanges(outcome) - counted if outcome else sum(b"[DONE]" in it for it in replies)
        if whole < count:
            sys.exit(f"{name}: not every stream ended as it should")
        return cpu / count / len(TRAFFIC[name].reply) * 1e6

    def token_memory(self) -> None:
        table("KB for each open stream of 1,000 tokens", "")
        for kind in self.chosen(STREAMS):
            with self.shapegate() as gate, ExitStack() as stack:
                # The first batch pays for all that is only needed once.
                sizes = []
                for _ in range(4):
                    apps = [stack.enter_context(post(gate, f"unfinished-{kind}")) for _ in range(100)]
                    read_all(apps, 0.5)
                    gate.wait_until_idle()
                    sizes.append(gate.megabytes())
                if gate.count("exchanges", ""):
                    sys.exit(f"{kind}: not all streams are open")
                row(STREAMS[kind], f"{(sizes[-1] - sizes[0]) / 300 * 1000:.0f}")

    def growth(self) -> None:
        table("CPU µs a request, and peak MB", "1 ×", "10 ×", "100 ×")
        for kind in self.chosen(GROWTH):
            cells = []
            for times in (1, 10, 100):
                with self.shapegate() as gate:
                    cost = self.load(gate, f"{kind}-{times}", self.seconds, connections=8)
                    cells.append(f"{cost:,.0f} µs, {gate.megabytes('VmHWM'):.0f} MB")
            row(kind, *cells)

    def dialects(self) -> None:
        table("CPU µs an event, sent with no pause", "1 ×", "10 ×", "100 ×")
        with self.shapegate() as gate:
            for kind in self.chosen(f"{name}-{kind}" for name in DIALECTS for kind in ("held", "live")):
                costs = [self.stream(gate, f"{kind}-{times}", 200 // times) for times in (1, 10, 100)]
                row(kind, *(f"{cost:.1f}" for cost in costs))

    def memory(self) -> None:
        table("Start and memory", "")
        (self.folder / "plugins").mkdir(exist_ok=True)
        starts = []
        # The first start fills the cache.
        for _ in range(6):
            with self.shapegate() as gate:
                starts.append(gate.start_seconds)
        row("Start to ready, warm cache, median of 5", f"{statistics.median(starts[1:]) * 1000:.0f} ms")
        with self.shapegate() as gate:
            time.sleep(2)
            row("Idle", f"{gate.megabytes():.0f} MB")
            swaps = [self.swap(gate) for _ in range(5)]
            row("A new Rust plugin is live, median of 5", f"{statistics.median(swaps) * 1000:.0f} ms")
        (self.folder / "plugins/range.wasm").unlink()
        for name, label in (("open-forwarded", "forwarded"), ("open-held", "each held, 30 events in")):
            row(f"5,000 open streams, {label}", f"{self.open_streams(name, 5000):.0f} MB")

    def swap(self, gate: Server) -> float:
        # A custom section of random bytes makes it a component that no cache knows.
        component = (ROOT / "host/sandbox/bundled/range.wasm").read_bytes() + b"\0\x0a\1x" + os.urandom(8)
        reloads, started = gate.count("reloads", 'result="ok"'), time.perf_counter()
        (self.folder / "plugins/range.wasm").write_bytes(component)
        while gate.count("reloads", 'result="ok"') == reloads:
            if time.perf_counter() > started + 30:
                sys.exit("the plugin was not loaded")
            time.sleep(0.01)
        return time.perf_counter() - started

    def open_streams(self, name: str, count: int) -> float:
        with self.shapegate() as gate, ExitStack() as apps:
            for _ in range(count):
                apps.enter_context(post(gate, name))
                time.sleep(0.001)
            time.sleep(2)
            if len(os.listdir(f"/proc/{gate.pid}/fd")) < 2 * count:
                sys.exit("not all streams are open")
            return gate.megabytes()

    def soak(self) -> None:
        table("Minute of mixed traffic", "MB", "Exchanges")
        with self.shapegate() as gate:
            for minute in range(1, 11):
                for name in ("valid", "rule", "agent", "repaired", "rejected", "openai-chat-live-1"):
                    self.load(gate, name, 10)
                total = sum(map(gate.exchanges, ("valid", "repaired", "rejected")))
                row(str(minute), f"{gate.megabytes():.0f}", f"{total:,}")


def table(*headings: str) -> None:
    print()
    row(*headings)
    row("---", *["--:"] * (len(headings) - 1))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parts = {
        "cpu": Bench.cpu,
        "tokens": Bench.tokens,
        "growth": Bench.growth,
        "dialects": Bench.dialects,
        "memory": Bench.memory,
        "token-memory": Bench.token_memory,
        "soak": Bench.soak,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="default: all but the ten-minute soak")
    parser.add_argument("--only", default="", metavar="REGEX", help="rows by name, as `held` or `gemini`")
    parser.add_argument("--seconds", type=int, default=3, help="the length of each run")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each path beside nginx")
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="for nginx and shapegate alike")
    parser.add_argument("--binary", type=Path, help="default: a fresh release build")
    args = parser.parse_args()
    binary = servers.prepare(args.binary)

    with tempfile.TemporaryDirectory() as folder, servers.upstream(Path(folder)) as model:
        bench = Bench(binary, Path(folder), model, args.workers, args.seconds, args.rounds, args.only)
        for part in args.part or [part for part in parts if part != "soak"]:
            parts[part](bench)


if __name__ == "__main__":
    main()
