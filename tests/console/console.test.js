// Drives the console of the real binary in headless Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import axe from "axe-core";

import { browser, CONFIG, open, SCHEMA, withSchema, withTools } from "./harness.js";
import { eventually } from "./processes.js";

const MARKUP = `<img src=x onerror=alert(1)><b id=injected>`;

test("the overview fills by itself, and its first screen names the field, model, time and cost", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await visit("");
  await shows(/Waiting for an exchange/);
  for (let n = 0; n < 24; n++) await send(n % 4 ? '{"mood": "good"}' : '{"mood": "so-so"}');
  await shows(
    /\/mood of mood@1 fails in 25% of first answers on small, first seen at \d\d:\d\d.* 1,200 tokens on re-asks and 6 exchanges with no good answer/,
    ".lede",
  );
  await shows(/Valid on the first try\s+75%.*Degraded\s+6\s/s, ".tiles");
  const field = page.getByRole("row", { name: /\/mood/ });
  assert.ok((await field.boundingBox()).y < page.viewportSize().height - 40);

  await page.locator(".chart g:has(.degraded)").last().hover();
  await shows(/degraded\s+\d/, "#tip");

  await field.getByRole("link").click();
  await shows(/mood\s+enum\s+25%\s+systematic.*note\s+string, optional.*0 of 12 re-asks fixed it.*aliases/s);
  await page.getByRole("link", { name: "See these exchanges" }).click();
  await shows(/Fails at \/mood/);
  assert.equal(await page.locator("tbody tr").count(), 6);
});

test("markup in an answer, a schema or a name stays text on every page", async (t) => {
  const { page, send, visit, shows, gate } = await open(t);
  const schema = { properties: { [MARKUP]: { enum: [MARKUP], description: MARKUP }, n: { type: "integer" } } };
  const own = {
    prefix: "/apps/shop",
    model: MARKUP,
    response_format: { type: "json_schema", json_schema: { name: MARKUP, schema } },
  };
  const rejected = await send(JSON.stringify({ [MARKUP]: `</pre>${MARKUP}` }), own);
  const repaired = await send(`${MARKUP} ${JSON.stringify({ [MARKUP]: MARKUP, n: "1" })}`, own);
  gate.write("shapegate.toml", MARKUP);
  const pages = [
    "",
    `contract?${new URLSearchParams({ name: MARKUP })}`,
    "exchanges",
    "config",
    `exchange?${new URLSearchParams({ id: MARKUP })}`,
    `?${new URLSearchParams({ app: MARKUP })}`,
    `exchanges?${new URLSearchParams({ outcome: MARKUP, error: MARKUP })}`,
  ];
  for (const address of [
    ...pages,
    ...[rejected, repaired].flatMap((id) => [`exchange?id=${id}`, `playground?exchange=${id}`]),
  ]) {
    await visit(address);
    await shows(/<img src=x onerror=alert\(1\)><b id=injected>/);
    assert.equal(await page.locator("#injected, main img").count(), 0, address);
  }
  await shows(/The last reload failed/, "#notices");
  // Even a slip in the console's own code could not turn text into markup.
  const other = await browser.newPage();
  await other.goto(gate.admin);
  await assert.rejects(
    other.evaluate(() => (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
});

test("an exchange is filtered, found by its id, shown as a diff and exported", async (t) => {
  const { page, send, visit, shows } = await open(t);
  const id = await send('{"mood": "GOOD", "count": "12345678901234567890123"}');
  const valid = await send('{"mood": "good"}');
  await visit("exchanges");
  await page.getByLabel("Find by x-shapegate-id").fill(` ${id} `);
  // What is typed outlives a live update.
  await send("no JSON");
  await shows(/degraded.*repaired/s, "tbody");
  await page.keyboard.press("Enter");
  await shows(/Attempt 1/);
  assert.deepEqual(await page.locator(".findings ins").allInnerTexts(), ["12345678901234567890123", '"good"']);
  assert.ok((await page.locator("pre del").allInnerTexts()).includes("GOOD"));

  await page.goBack();
  await page.getByLabel("Filter by outcome").selectOption("degraded");
  await eventually(async () => assert.deepEqual(await page.locator("tbody .outcome").allInnerTexts(), ["degraded"]));
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export captures").click()]);
  assert.equal(
    readFileSync(await download.path(), "utf8")
      .trim()
      .split("\n").length,
    3,
  );

  await shows(/shapegate replay captures.jsonl --config/);

  await visit(`exchange?id=${valid}`);
  await shows(/A plainly valid exchange is counted but has no row/);
});

test("every page fits a narrow screen and passes axe, in light and dark", async (t) => {
  const config = `${CONFIG}shadow = "next"\nconfirm = { model = "second", paths = [""], share = 1 }\n[contracts.next]\nschema = "next.json"`;
  const { page, send, visit, shows } = await open(t, { config, files: { "next.json": '{"required": ["note"]}' } });
  const long = "long".repeat(40);
  await send({ status: 500 }, { prefix: `/apps/${long}/contracts/mood@1` });
  const mended = await send('{"mood": "GOOD"}', {
    opinion: '{"mood": "bad"}',
    ...withSchema({ properties: { note: { pattern: "(" } } }),
  });
  await send({ calls: [["rate", "{}"]] }, withTools({ rate: {}, other: {} }));
  const call = await send({ calls: [["rate", "{}"]] }, withTools({ rate: {} }, "rate"));
  const id = await send('{"mood": "so-so"}', { model: long });
  await visit("");
  await shows(/\/mood of.*Upstream errors.*Apps.*more would be refused.*The models disagree/s);
  for (const address of [
    "",
    "contract?name=mood@1",
    "exchanges",
    `?app=${long.slice(0, 64)}`,
    `exchanges?path=/${long}`,
    `exchange?id=${id}`,
    `exchange?id=${mended}`,
    "config",
    "playground?preset=fails",
    `playground?exchange=${call}`,
  ]) {
    await visit(address);
    await page.evaluate(axe.source);
    for (const [width, colorScheme] of [
      [1100, "light"],
      [360, "dark"],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, address);
      const overflowing = await page.$$eval(".top nav, .rate b", (all) =>
        all
          .filter((it) => it.scrollWidth > it.clientWidth || (it.matches("b") && it.offsetHeight > 30))
          .map((it) => it.outerHTML),
      );
      assert.deepEqual(overflowing, [], address);
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      assert.deepEqual(
        violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`)),
        [],
        `${address} ${colorScheme}`,
      );
    }
  }
});

test("it works by keyboard, and the focus outlives an update", async (t) => {
  const { page, send, visit, shows } = await open(t);
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  await visit("");
  for (const key of ["Tab", "Enter", "Tab", "Tab", "Tab"]) await page.keyboard.press(key);
  assert.equal(await focused(), "1h");
  await page.keyboard.press("Enter");
  await send('{"mood": "good"}');
  await shows(/1 exchange in the last 1 h/);
  assert.equal(await focused(), "1h");

  await page.getByLabel("Switch between light and dark").press("Enter");
  await page.reload();
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
});

test("with a token, signing in leads to the page that was asked for", async (t) => {
  const { page, visit, shows } = await open(t, { env: { SHAPEGATE_ADMIN_TOKEN: "open sesame" } });
  await visit("config");
  for (const [token, then] of [
    ["wrong", /That is not the token/],
    ["open sesame", /enum-normalize/],
  ]) {
    await page.getByLabel("Admin token").fill(token);
    await page.keyboard.press("Enter");
    await shows(then);
  }
  await page.getByRole("link", { name: "Playground" }).click();
  await page.getByLabel("The model's answer").fill("private");
  await page.getByRole("button", { name: "Sign out" }).click();
  await shows(/Sign in to Shapegate/);
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("signing out ends the session, and not that of a console on another port", async (t) => {
  const env = { SHAPEGATE_ADMIN_TOKEN: "open sesame" };
  const [{ gate }, { gate: other }] = [await open(t, { env }), await open(t, { env })];
  const context = await browser.newContext();
  t.after(() => context.close());
  const tab = await context.newPage();
  for (const { admin } of [gate, other]) {
    await tab.goto(admin);
    await tab.getByLabel("Admin token").fill("open sesame");
    await tab.keyboard.press("Enter");
    await tab.getByRole("button", { name: "Sign out" }).waitFor();
  }
  const cookie = (await context.cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
  const statuses = () =>
    Promise.all(
      [gate, other].map(async ({ admin }) => (await fetch(`${admin}/api/status`, { headers: { cookie } })).status),
    );
  assert.deepEqual(await statuses(), [200, 200]);
  await tab.getByRole("button", { name: "Sign out" }).click();
  await tab.getByLabel("Admin token").waitFor();
  assert.deepEqual(await statuses(), [200, 401]);
  await tab.goto(gate.admin);
  await tab.getByRole("button", { name: "Sign out" }).waitFor();
});

test("a call that was cut off counts as no good answer, and can be filtered for", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send({ calls: [["rate", '{"mood": "go']], finish: "length" }, { prefix: "", ...withTools({ rate: SCHEMA }) });
  await visit("");
  await shows(/No good answer\s+1\s/, ".tiles");
  await shows(/truncated\s*1/, ".card .legend");
  await visit("exchanges");
  await page.getByLabel("Filter by outcome").selectOption("truncated");
  await page.locator("tbody .lead a").click();
  await shows(/truncated · The token limit cut a tool call off/, ".lede");
  await shows(/token-limit.*Raise the limit/, "#reason");
});

test("an exchange says that it was forwarded only if it was", async (t) => {
  const config = `[contracts.on]\nschema = "mood.json"\n[contracts.watch]\nschema = "mood.json"\nmode = "observe"`;
  const { page, send, visit } = await open(t, { config });
  const unjudged = { prefix: "", ...withSchema(7) };
  const routes = [{ prefix: "/contracts/on" }, { prefix: "/contracts/watch" }, unjudged];
  for (const [turn, request, says] of [
    ...routes.map((route) => [
      { hangUp: true },
      route,
      /Not judged\. No reply came from the upstream, so the app got an error\.$/,
    ]),
    ...routes.map((route) => [{ status: 500 }, route, /Not judged\. The app got the upstream's own status 500\.$/]),
    ["{}", unjudged, /Not judged\. The reply was forwarded as it came\.$/],
    ["{}", routes[1], /only observed: the app got the model's own words\.$/],
  ]) {
    const id = await send(turn, request);
    await eventually(async () => {
      await visit(`exchange?id=${id}`);
      assert.match(await page.locator(".lede").innerText(), says);
    });
  }
});

test("a contract that was applied to nothing says so, with the remedy", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send({ status: 500 });
  await visit("contract?name=mood@1");
  await shows(/skipped\s*1/);
  assert.equal(await page.locator("main .notice").count(), 0);
  for (let n = 0; n < 2; n++) await send({ calls: [["rate", "{}"]] }, withTools({ rate: {}, other: {} }));
  await shows(/applied to nothing in 2 exchanges.*match = \{ tool = .*the model called rate/, "main .notice");
  await page.getByRole("link", { name: /the latest/ }).click();
  await shows(/contract-unused.*more than one choice.*force the tool/, "#reason");
});

test("the overview leads to the keywords that were ignored, and the playground lists them", async (t) => {
  const { page, send, visit, shows } = await open(t);
  const odd = { properties: { note: { pattern: "(" } } };
  const listed = /Ignored keywords.*pattern\s+\/properties\/note\s+\w+/s;
  await send('{"mood": "good"}');
  await visit("");
  await shows(/1 exchange/);
  assert.equal(await page.locator("main .notice").count(), 0);
  await send('{"mood": "good"}', withSchema(odd));
  await send("{}", { prefix: "", ...withSchema(odd) });
  for (const name of ["mood@1", "own"]) {
    await visit("");
    await shows(/not enforced.*mood@1 \(1 keyword\), own \(1 keyword\)/, "main .notice");
    await page.locator("main .notice").getByRole("link", { name }).click();
    await shows(listed);
  }
  await visit("playground");
  await page.getByLabel("Schema", { exact: true }).fill(JSON.stringify(odd));
  await shows(listed, "#results");
});
