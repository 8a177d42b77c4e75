// A real Prometheus scrapes the real proxy, which `shapegate demo` feeds.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { eventually, shapegate, start } from "../console/processes.js";

const DEPLOY = join(import.meta.dirname, "../../deploy");
const ALERTS = join(DEPLOY, "prometheus/alerts.yml");
const dashboard = JSON.parse(readFileSync(join(DEPLOY, "grafana/dashboard.json"), "utf8"));
let demo, prometheus;

before(async () => {
  demo = await shapegate(["demo"]);
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [ALERTS],
    scrape_configs: [{ job_name: "shapegate", static_configs: [{ targets: [new URL(demo.admin).host] }] }],
  };
  const args = ["--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  const files = { "config.yml": JSON.stringify(config) };
  prometheus = await start("prometheus", args, /msg="Listening on".* address=(?<address>\S+)\s/, { files });
});

after(() => Promise.all([demo?.stop(), prometheus?.stop()]));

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

test("the alerts read metrics that exist, and see the demo's degradations", async () => {
  const known = await ask("label/__name__/values");
  const read = readFileSync(ALERTS, "utf8").match(/(?<!:)\bshapegate_\w+/g);
  assert.deepEqual(
    read.filter((name) => !known.includes(name)),
    [],
  );
  await eventually(async () =>
    assert.ok((await ask("alerts")).alerts.some(({ labels }) => labels.alertname === "ShapegateDegradations")),
  );
});

test("promtool finds no fault with the metrics", async () => {
  const input = await (await fetch(`${demo.admin}/metrics`)).text();
  assert.match(input, /shapegate_violations_total/);
  execFileSync("promtool", ["check", "metrics"], { input });
});
