// The figures and the sentences of the overview and of a contract's page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { BAD, browser, card, CONFIG, GOOD, open, SCHEMA, withSchema, withTools } from "./harness.js";
import { eventually, shapegate } from "./processes.js";

const WRONG_COUNT = '{"mood": "good", "count": "many"}';

async function times(n, send) {
  for (let sent = 0; sent < n; sent++) await send();
}

test("an outage leads the overview until it ends, and has its own figure", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await times(5, () => send({ status: 500 }));
  await send({ hangUp: true });
  await visit("");
  await shows(/^The upstream default is failing: 6 of its last 6 calls ended in an error\./, ".lede");
  await shows(/No good answer\s+–.*Upstream errors\s+6\s+100% of 6/s, ".tiles");
  await shows(/default\s+100%\s+status 500\s*×5\s+unreachable\s*×1/, card("Upstream errors"));
  await page.getByRole("link", { name: "unreachable" }).click();
  await shows(/Upstream error: unreachable.*skipped\s+upstream: unreachable/s);
  await page.locator("tbody .lead a").click();
  await shows(/The call ended in an upstream error: unreachable/);

  await times(120, () => send(GOOD));
  await visit("?range=1h");
  await shows(/^126 exchanges in the last 1 h, 6 of them with an upstream error\. No field/, ".lede");
});

test("a feature that is not in use has no panel", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send(GOOD);
  await visit("?range=1h");
  await shows(/1 exchange/, ".lede");
  assert.deepEqual(await page.locator("h2").allInnerTexts(), ["Outcomes per 1 min", "Contracts and models"]);
  assert.doesNotMatch(await page.locator("table").innerText(), /Upstream errors/);
});

test("an edit that cannot be used is a failure of its plugin, and one call", async (t) => {
  const rule = `rules = [{ plugin = "range", settings = { path = "/count", max = 4.5, outside = "clamp" } }]`;
  const { page, send, visit, shows } = await open(t, { config: CONFIG + rule });
  await send('{"mood": "good", "count": 9}');
  await visit("config");
  await shows(/\s1\s+0\s+0\s.*bad-edit\s*1/s, 'tr:has(strong:text("range"))');
  await visit("");
  await shows(/A plugin failed on 1 answer .*range/, "main .notice");
  await page.getByRole("link", { name: "See these exchanges" }).click();
  await page.locator(".moving .lead a").click();
  await shows(/The plugin range failed/);
});

test("the field that costs most is the headline, and long lists can be opened", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await times(15, () => send([WRONG_COUNT, GOOD]));
  await send(BAD);
  await visit("");
  await shows(/^\/count of mood@1 fails/, ".lede");
  await shows(/Degraded\s+1\s+Each got the fallback/, ".tiles");

  const wide = { properties: Object.fromEntries([..."abcdefghij"].map((key) => [key, { type: "integer" }])) };
  await send("{}", { prefix: "", ...withSchema({ ...wide, required: Object.keys(wide.properties) }) });
  for (const [address, rows, first, all] of [
    ["", `${card("Failing fields")} tbody tr`, 8, 12],
    ["contract?name=own", "article", 6, 10],
  ]) {
    await visit(address);
    await eventually(async () => assert.equal(await page.locator(rows).count(), first));
    await page.getByRole("link", { name: `Show all ${all}` }).click();
    await eventually(async () => assert.equal(await page.locator(rows).count(), all));
  }
});

test("usage that was not reported is never shown as 0", async (t) => {
  const { send, visit, shows } = await open(t);
  const silent = (text) => ({ text, usage: null });
  await send([silent(BAD), silent(GOOD)], { prefix: "/apps/shop/contracts/mood@1" });
  await visit("");
  await shows(/Tokens on re-asks\s+not reported/, ".tiles");
  for (const title of ["Failing fields", "Apps", "Contracts and models"]) await shows(/not reported/, card(title));
  await send([BAD, GOOD]);
  await shows(/It cost at least 100 tokens on re-asks/, ".lede");
  await visit("exchanges");
  await shows(/\s200\s.*not reported/s, "tbody");
});

test("a field that was fixed is said to have stopped, and gets no advice", async (t) => {
  const { send, visit, shows, page } = await open(t);
  await times(5, () => send(BAD));
  // The journal counts by the second, and these must be known to be later.
  await sleep(2100);
  await times(12, () => send(GOOD));
  await visit("");
  await shows(/^No field is failing now\. \/mood of mood@1 failed 5 times on small until \d\d:\d\d/, ".lede");
  await visit("contract?name=mood@1");
  await shows(/stopped.*has not failed since/s, "article");
  assert.equal(await page.locator("article dl").count(), 0);
});

test("each model has its own kind of failure, and re-asks are counted as re-asks", async (t) => {
  const config = `${CONFIG}[contracts.up]\nschema = "mood.json"\nattempts = 2\nescalate_to = "large"`;
  const { send, visit, shows } = await open(t, { config });
  await times(3, () => send([BAD, BAD, GOOD]));
  await times(5, () => send([BAD, GOOD], { model: "medium" }));
  await send([BAD, GOOD], { prefix: "/contracts/up" });
  await visit("contract?name=mood@1");
  await shows(/random on medium\s+systematic on small/, ".tree");
  await shows(/5 of 5 re-asks fixed it.*3 of 6 re-asks fixed it/s, ".diagnoses");
  await visit("contract?name=up");
  await shows(/; another model fixed 1 of 1\. It cost 100 tokens/, ".diagnoses");
});

test("a change that needs a restart says so until it is undone", async (t) => {
  const { gate, visit, shows } = await open(t);
  await visit("config");
  gate.write("shapegate.toml", `workers = 3\n${CONFIG}`);
  await shows(/Restart shapegate to apply workers/, "#notices");
  gate.write("shapegate.toml", CONFIG);
  await shows(/^$/, "#notices");
});

test("the failing app comes first, and leads to its own figures, tokens and exchanges", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await times(3, () => send(GOOD, { prefix: "/apps/blog/contracts/mood@1" }));
  await send([WRONG_COUNT, GOOD]);
  await send(BAD, { prefix: "/apps/shop/contracts/mood@1" });
  await visit("");
  await shows(/shop\s+1\s+0%\s+1\s+200\s+300\s+blog\s+3\s+100%\s+0\s+0\s+300\s+\(unnamed\)/, card("Apps"));
  await shows(/mood@1 on small in shop/, card("Failing fields"));
  await page.getByRole("link", { name: "shop" }).click();
  await shows(/First attempts\s+1\s+90\s+10.*Re-asks\s+2\s+180\s+20/s, card("Tokens"));
  await shows(/fails in 100%/, ".lede");
  await page.locator(".lede").getByRole("link", { name: "mood@1" }).click();
  await page.getByRole("main").getByRole("link", { name: "Exchanges", exact: true }).click();
  const outcomes = (expected) =>
    eventually(async () => assert.deepEqual(await page.locator("tbody .outcome").allInnerTexts(), expected));
  await outcomes(["degraded"]);
  await page.getByLabel("Filter by app").selectOption("(unnamed)");
  await outcomes(["reasked"]);
});

test("a shadow shows how many more answers it would refuse, and where", async (t) => {
  const config = `${CONFIG}shadow = "mood@2"\n[contracts."mood@2"]\nschema = "next.json"`;
  const files = { "next.json": JSON.stringify({ ...SCHEMA, required: ["mood", "note"] }) };
  const { send, visit, shows } = await open(t, { config, files });
  await send('{"mood": "good", "note": "fine"}');
  await send(BAD);
  await times(2, () => send(GOOD, { prefix: "/apps/shop/contracts/mood@1" }));
  for (const address of ["", "contract?name=mood@1", "contract?name=mood@2"]) {
    await visit(address);
    await shows(
      /Of 4 first answers, 2 more would be refused in shop\. Refusals would go from 25% to 75%.*\/note\s+50%\s+required/s,
      card("If mood@2 replaced mood@1"),
    );
  }
  await shows(/It is the shadow of mood@1/, ".lede");
});

test("disagreements show by field, with the extra tokens", async (t) => {
  const config = `${CONFIG}confirm = { model = "second", paths = ["/mood"], share = 1 }`;
  const { page, send, visit, shows } = await open(t, { config });
  await visit("");
  await send(GOOD, { opinion: GOOD });
  await shows(/Agreed\s+1/, card("Second opinions"));
  await send(GOOD, { opinion: '{"mood": "bad"}' });
  await shows(/Disagreed\s+1\s+Extra tokens\s+200 \(50% of all\).*\/mood.*50%\s+1 of 2/s, card("Second opinions"));
  await page.getByRole("link", { name: "/mood" }).click();
  await shows(/valid.*\/mood disagreed\s+1\s+200/s, ".moving");
  await page.locator("tbody .lead a").click();
  await shows(/Disagreed\. The first two models differ at \/mood.*a second opinion\s+second/s);
});

test("calls that were recovered from text are counted, and lead to their exchanges", async (t) => {
  const { page, send, visit, shows } = await open(t);
  const request = { prefix: "", ...withTools({ rate: SCHEMA }) };
  await send(`<tool_call>{"name": "rate", "arguments": ${GOOD}}</tool_call>`, request);
  await send({ calls: [["rate", '{"mood": "GOOD"}']] }, request);
  await visit("");
  await shows(/small\s+1 call\s+50%/, card("Calls recovered from text"));
  await page.getByRole("link", { name: "1 call" }).click();
  await shows(/call-from-text/, ".moving");
  assert.equal(await page.locator("tbody tr").count(), 1);
});

test("a mistyped contract is no contract", async (t) => {
  const { visit, shows } = await open(t);
  await visit("contract?name=mod@1");
  await shows(/No such contract.*These are known: mood@1/s);
});

test("the demo fills the console with apps, an agent, a shadow and second opinions", async (t) => {
  const demo = await shapegate(["demo"]);
  t.after(demo.stop);
  const page = await browser.newPage();
  await page.goto(demo.admin);
  for (const [title, pattern] of [
    ["Apps", /support-agent/],
    ["Calls recovered from text", /refund/],
    ["If invoice@3 replaced invoice@2", /\d more would be refused in billing/],
    ["Second opinions", /\/lines\/\*\/price/],
  ]) {
    await eventually(async () => assert.match(await page.locator(card(title)).innerText(), pattern));
  }
  await page.close();
});
