"""Three replicas behind deploy/nginx, scraped by one Prometheus, each restarted under streaming load."""

import json
import random
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
import yaml
from fleet.rig import DEPLOY, PATIENCE, SHAPEGATE, http, reserved_address, run, running, serving, until
from fleet.upstream import request, scripted_upstream, text_of

APPS = 12
MOST_REQUESTS = 2000  # for each app; the restarts are over long before
CHAT = "/v1/chat/completions"
SHIPPED_REPLICAS = ["127.0.0.1:8710", "127.0.0.1:8720", "127.0.0.1:8730"]
LIVE_CONTRACT = '[contracts.live]\nschema = "schemas/ticket.json"\nstream = "live"\n'

GOOD = '{"team":"billing","urgent":true}'
ANSWERS = {
    "valid": [GOOD],
    "repaired": ['```json\n{"team": "BILLING", "urgent": true,}\n```'],
    "reasked": ['{"team":"legal","urgent":true}', GOOD],
}
SCENES = [("ticket@1", "valid"), ("ticket@1", "repaired"), ("ticket@1", "reasked"), ("live", "valid")]


@dataclass(frozen=True)
class Exchange:
    id: str
    contract: str
    outcome: str


class Fleet:
    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        self.upstream = stack.enter_context(scripted_upstream())
        self.slots = [self.address() for _ in SHIPPED_REPLICAS]
        # As with pods, a replica that takes another's place is a new target.
        self.targets = [self.address() for _ in SHIPPED_REPLICAS * 2]
        shutil.copytree(DEPLOY / "config", folder / "config")
        with (folder / "config/shapegate.toml").open("a") as config:
            config.write(LIVE_CONTRACT)
        self.replicas = []
        for slot in self.slots:
            self.start_replica(slot)
        self.url, self.prometheus = self.start_nginx(), self.start_prometheus()

    def address(self):
        return self.stack.enter_context(reserved_address())

    def start_replica(self, slot):
        number = len(self.replicas)
        env = {
            "SHAPEGATE_CONFIG": str(self.folder / "config/shapegate.toml"),
            "SHAPEGATE_DATA_DIR": str(self.folder / f"data-{self.slots.index(slot)}"),
            "SHAPEGATE_UPSTREAM": self.upstream.url,
            "SHAPEGATE_LISTEN": slot,
            "SHAPEGATE_ADMIN": self.targets[number],
            "SHAPEGATE_LOG": "json",
        }
        replica = serving(SHAPEGATE, "serve", env=env, log=self.folder / f"replica-{number}.log")
        self.replicas.append(self.stack.enter_context(replica))

    def start_nginx(self):
        address = self.address()
        site = (DEPLOY / "nginx/shapegate.conf").read_text()
        for shipped, ours in zip(["127.0.0.1:8700", *SHIPPED_REPLICAS], [address, *self.slots], strict=True):
            assert shipped in site
            site = site.replace(shipped, ours)
        config = self.folder / "nginx.conf"
        config.write_text(f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {site} }}")
        log = self.folder / "nginx.log"
        self.stack.enter_context(running("nginx", "-p", self.folder, "-c", config, "-e", "stderr", log=log))
        until("nginx listens", lambda: http.post(f"http://{address}{CHAT}", json=request("")).is_success)
        self.upstream.calls.clear()
        return f"http://{address}"

    def start_prometheus(self):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"]["scrape_interval"] = "500ms"
        config["scrape_configs"][0]["static_configs"] = [{"targets": self.targets}]
        path = shutil.copytree(DEPLOY / "prometheus", self.folder / "prometheus") / "prometheus.yml"
        path.write_text(yaml.safe_dump(config))
        address = self.address()
        flags = [f"--config.file={path}", f"--web.listen-address={address}", f"--storage.tsdb.path={path}.db"]
        self.stack.enter_context(running("prometheus", *flags, log=self.folder / "prometheus.log"))
        until("Prometheus is ready", lambda: http.get(f"http://{address}/-/ready").is_success)
        return f"http://{address}"

    def query(self, query, *labels):
        found = http.get(f"{self.prometheus}/api/v1/query", params={"query": query}).json()["data"]["result"]
        return {tuple(row["metric"][label] for label in labels): float(row["value"][1]) for row in found}

    def scraped(self, replica):
        target = replica.admin.removeprefix("http://")
        return self.query(f'sum(shapegate_exchanges_total{{instance="{target}"}})').get((), 0)

    def ask(self, contract, outcome, pause):
        body = request(*ANSWERS[outcome], pause=pause)
        reply = http.post(f"{self.url}/contracts/{contract}{CHAT}", json=body)
        assert reply.status_code == 200, (self.folder / "nginx.log").read_text()[-2000:]
        assert json.loads(text_of(reply.text)) == json.loads(GOOD)
        return Exchange(reply.headers["x-shapegate-id"], contract, outcome)

    def load(self, seed, stop):
        dice, exchanges = random.Random(seed), []
        while not stop.is_set():
            assert len(exchanges) < MOST_REQUESTS
            # The slowest streams outlast the moment for which a drain keeps idle connections.
            exchanges.append(self.ask(*dice.choice(SCENES), pause=dice.choice([0.01, 0.05, 0.2])))
        return exchanges

    def restart(self, old, slot):
        """Nothing warns nginx. The replica is sent SIGTERM with requests open and more on their way."""
        until("it has had load", lambda: self.scraped(old) >= APPS)
        # A stream that is no exchange keeps the drain open until Prometheus has the final counts.
        gate = self.upstream.gates[slot]
        with http.stream("POST", old.proxy + CHAT, json=request("to the end", gate=slot)) as long:
            old.process.terminate()
            until("it is not ready", lambda: http.get(f"{old.admin}/readyz").status_code == 503)
            assert http.get(f"{old.admin}/healthz").is_success
            self.start_replica(slot)
            until("the next has had load", lambda: self.scraped(self.replicas[-1]) >= APPS)
            until("only that stream is open", lambda: connections(slot, old) == 1)
            until("Prometheus has caught up", lambda: self.scraped(old) == counted(old))
            gate.set()
            assert text_of(long.read().decode()) == "to the end"
        assert old.process.wait(PATIENCE) == 0


def connections(address, replica):
    sockets = run("ss", "--no-header", "--tcp", "--processes", "src", address)
    return sockets.count(f"pid={replica.process.pid},")


def counted(replica):
    lines = http.get(f"{replica.admin}/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("shapegate_exchanges_total"))


def logged(replica):
    lines = (json.loads(line) for line in replica.log.read_text().splitlines())
    return [Exchange(x["id"], x["contract"], x["outcome"]) for x in lines if x["message"] == "exchange"]


@pytest.fixture
def fleet(tmp_path):
    with ExitStack() as stack:
        yield Fleet(stack, tmp_path)


def test_no_request_fails_and_the_counts_add_up(fleet):
    stop = threading.Event()
    with ThreadPoolExecutor(APPS) as pool:
        apps = [pool.submit(fleet.load, seed, stop) for seed in range(APPS)]
        try:
            for old, slot in zip(list(fleet.replicas), fleet.slots, strict=True):
                fleet.restart(old, slot)
        finally:
            stop.set()
            got = [exchange for app in apps for exchange in app.result()]
    totals = Counter((exchange.contract, exchange.outcome) for exchange in got)
    print(f"{len(got)} exchanges: {dict(totals)}")
    assert set(totals) == set(SCENES)

    # The model was called once for each attempt and each long stream: nothing was sent twice.
    attempts = sum(len(ANSWERS[exchange.outcome]) for exchange in got)
    assert fleet.upstream.calls.total() == attempts + len(fleet.slots)

    for replica in fleet.replicas[len(fleet.slots) :]:
        until("it is idle", lambda r=replica: connections(r.proxy.removeprefix("http://"), r) == 0)
        until("Prometheus has caught up", lambda r=replica: fleet.scraped(r) == counted(r))
        replica.process.terminate()
        assert replica.process.wait(PATIENCE) == 0
    final = "sum by (contract, outcome) (max_over_time(shapegate_exchanges_total[1h]))"
    assert fleet.query(final, "contract", "outcome") == totals
    assert fleet.query("sum(max_over_time(shapegate_attempts_sum[1h]))") == {(): attempts}
    assert Counter(line for replica in fleet.replicas for line in logged(replica)) == Counter(got)
