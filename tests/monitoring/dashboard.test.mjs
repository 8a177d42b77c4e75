// A real Prometheus scrapes two real proxies: `shapegate demo`, and one whose app has a bad day.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { eventually, shapegate, start } from "../console/processes.js";

const DEPLOY = join(import.meta.dirname, "../../deploy");
const ALERTS = join(DEPLOY, "prometheus/alerts.yml");
const dashboard = JSON.parse(readFileSync(join(DEPLOY, "grafana/dashboard.json"), "utf8"));
let demo, troubled, prometheus;

/** Its upstream fails every third call, reports usage for another, and gives answers that a shadow refuses. */
async function troubledProxy() {
  let calls = 0;
  const upstream = createServer((request, response) => {
    const turn = calls++ % 3;
    const choices = [
      { index: 0, message: { role: "assistant", content: turn === 1 ? "{}" : "[]" }, finish_reason: "stop" },
    ];
    const usage = turn === 1 ? { prompt_tokens: 10, completion_tokens: 5 } : undefined;
    request.resume();
    response
      .writeHead(turn ? 200 : 500, { "content-type": "application/json" })
      .end(JSON.stringify({ choices, usage }));
  }).listen(0, "127.0.0.1");
  await once(upstream, "listening");
  const files = {
    "1.json": '{"type": "object"}',
    "2.json": '{"type": "object", "required": ["title"]}',
    "shapegate.toml": `contracts.a = { schema = "1.json", shadow = "b", attempts = 1 }\ncontracts.b = { schema = "2.json" }`,
  };
  const proxy = await shapegate(["serve", "--upstream", `http://127.0.0.1:${upstream.address().port}`], { files });
  const ask = { method: "POST", body: '{"model": "m", "messages": []}' };
  const send = async () => (await fetch(`${proxy.proxy}/apps/desk/contracts/a/v1/chat/completions`, ask)).text();
  // The last requests may meet a proxy that has stopped.
  const feeding = setInterval(() => send().catch(() => {}), 100);
  const stop = async () => {
    clearInterval(feeding);
    await proxy.stop();
    upstream.close();
  };
  return { admin: proxy.admin, stop };
}

before(async () => {
  [demo, troubled] = await Promise.all([shapegate(["demo"]), troubledProxy()]);
  const targets = [demo, troubled].map(({ admin }) => new URL(admin).host);
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [ALERTS],
    scrape_configs: [{ job_name: "shapegate", static_configs: [{ targets }] }],
  };
  const args = ["--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  const files = { "config.yml": JSON.stringify(config) };
  prometheus = await start("prometheus", args, /msg="Listening on".* address=(?<address>\S+)\s/, { files });
});

after(() => Promise.all([demo?.stop(), troubled?.stop(), prometheus?.stop()]));

async function ask(path, query) {
  const reply = await (await fetch(`http://${prometheus.address}/api/v1/${path}?${new URLSearchParams(query)}`)).json();
  assert.equal(reply.status, "success", reply.error);
  return reply.data;
}

/** Fills in the variables as Grafana does when each is set to All. */
function expand(query) {
  const values = { __range: "1h", __rate_interval: "1m" };
  for (const { name, allValue } of dashboard.templating.list) values[name] = allValue;
  return query.replaceAll(/\$(\w+)/g, (_, name) => values[name] ?? assert.fail(`no variable ${name}`));
}

for (const { title, targets } of dashboard.panels) {
  test(`the panel "${title}" has data`, async () => {
    for (const { expr, legendFormat = "" } of targets) {
      await eventually(async () => {
        const { result } = await ask("query", { query: expand(expr) });
        const numbers = result.filter(({ value }) => Number.isFinite(Number(value[1])));
        const labels = [...legendFormat.matchAll(/{{(\w+)}}/g)].map(([, label]) => label);
        assert.ok(
          numbers.some(({ metric }) => labels.every((label) => label in metric)),
          expr,
        );
      });
    }
  });
}

test("every variable has values", async () => {
  for (const { name, query } of dashboard.templating.list.filter(({ type }) => type === "query")) {
    const [, selector, label] = expand(query).match(/^label_values\((.*), (\w+)\)$/);
    assert.notDeepEqual(await ask(`label/${label}/values`, { "match[]": selector }), [], name);
  }
});

test("the alerts read metrics that exist, and see the degradations and the outage", async () => {
  const known = await ask("label/__name__/values");
  const read = readFileSync(ALERTS, "utf8").match(/(?<!:)\bshapegate_\w+/g);
  assert.deepEqual(
    read.filter((name) => !known.includes(name)),
    [],
  );
  for (const name of ["ShapegateDegradations", "ShapegateUpstreamErrors"]) {
    await eventually(async () =>
      assert.ok(
        (await ask("alerts")).alerts.some(({ labels }) => labels.alertname === name),
        name,
      ),
    );
  }
});

test("promtool finds no fault with the metrics", async () => {
  for (const { admin } of [demo, troubled]) {
    const input = await (await fetch(`${admin}/metrics`)).text();
    assert.match(input, /shapegate_violations_total/);
    execFileSync("promtool", ["check", "metrics"], { input });
  }
});
