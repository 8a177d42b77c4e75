// Drives the console of the real binary in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { eventually, shapegate } from "./processes.js";

const MARKUP = `<img src=x onerror=alert(1)><b id=injected>`;
const SCHEMA = {
  type: "object",
  properties: { mood: { enum: ["good", "bad"] }, note: { type: "string" }, count: { type: "integer" } },
  required: ["mood"],
  additionalProperties: false,
};
const CONFIG = `[defaults]\ncapture = true\n[contracts."mood@1"]\nschema = "mood.json"\nfallback = { mood = "good" }\n`;

// The model says whatever the request's `user` key holds.
const upstream = createServer(async (request, response) => {
  const message = { role: "assistant", content: (await json(request)).user };
  const usage = { prompt_tokens: 90, completion_tokens: 10, total_tokens: 100 };
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: "stop" }], usage }));
});
let browser;

before(async () => {
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});

after(async () => {
  await browser.close();
  upstream.close();
});

/** A proxy, and a page on its console. The test fails if the page has an error or calls elsewhere. */
async function open(t, env) {
  const files = { "shapegate.toml": CONFIG, "mood.json": JSON.stringify(SCHEMA) };
  const gate = await shapegate(["serve", "--upstream", `http://127.0.0.1:${upstream.address().port}`], { files, env });
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Failed to load resource/.test(message.text()) || faults.push(message.text()));
  page.on("dialog", () => faults.push("a dialog"));
  page.on("request", (request) => request.url().startsWith(gate.admin) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    await gate.stop();
    assert.deepEqual(faults, []);
  });
  const send = async (answer, { prefix = "/contracts/mood@1", ...more } = {}) => {
    const body = JSON.stringify({ model: "small", messages: [{ role: "user", content: "Hi" }], user: answer, ...more });
    return (await fetch(`${gate.proxy}${prefix}/v1/chat/completions`, { method: "POST", body })).headers.get(
      "x-shapegate-id",
    );
  };
  const visit = async (address) => {
    await page.goto("about:blank");
    await page.goto(`${gate.admin}/#/${address}`);
    await page.locator("h1").waitFor();
  };
  const shows = (pattern, selector = "main") =>
    eventually(async () => assert.match(await page.locator(selector).innerText(), pattern));
  return { gate, page, send, visit, shows };
}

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
  await shows(/mood\s+enum\s+25%\s+systematic.*note\s+string, optional.*re-asks fixed 0 of 6.*aliases/s);
  await page.getByRole("link", { name: "See these exchanges" }).click();
  await shows(/Fails at \/mood/);
  assert.equal(await page.locator("tbody tr").count(), 6);
});

test("markup in an answer, a schema or a name stays text on every page", async (t) => {
  const { page, send, visit, shows, gate } = await open(t);
  const schema = { properties: { [MARKUP]: { enum: [MARKUP], description: MARKUP }, n: { type: "integer" } } };
  const own = {
    prefix: "",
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
    4,
  );

  await visit(`exchange?id=${valid}`);
  await shows(/A plainly valid exchange is counted but has no row/);
});

test("the playground's presets pass, are mended and fail, and it judges what is typed", async (t) => {
  const { page, visit, shows } = await open(t);
  await visit("playground");
  await shows(/^repaired.*"sentiment": ?"positive"/s, "#reply");
  await page.getByRole("link", { name: "Passes" }).click();
  await shows(/^valid/, "#reply");
  await page.getByRole("link", { name: "Fails on purpose" }).click();
  await shows(/^degraded.*Needs a human.*"degraded": true/s, "#reply");
  await shows(/Attempt 1.*Re-ask.*\/stars.*Attempt 2.*A fresh sample.*Attempt 3/s, "#results");

  await page.getByLabel("Its answer to re-ask 1").fill('{"sentiment": "neutral", "stars": 3, "summary": ""}');
  await shows(/^reasked/, "#reply");
  await page.getByLabel("Schema", { exact: true }).fill("{");
  await shows(/The schema is not JSON/, "#results");

  await visit("playground?contract=mood@1");
  await shows(/No answer yet.*mood.*one of/s, "#results");
});

test("every page fits a narrow screen and passes axe, in light and dark", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send('{"mood": "GOOD"}');
  const id = await send('{"mood": "so-so"}', { model: "long".repeat(40) });
  await visit("");
  await shows(/\/mood of/);
  for (const address of [
    "",
    "contract?name=mood@1",
    "exchanges",
    `exchange?id=${id}`,
    "config",
    "playground?preset=fails",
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
  const { page, visit, shows } = await open(t, { SHAPEGATE_ADMIN_TOKEN: "open sesame" });
  await visit("config");
  for (const [token, then] of [
    ["wrong", /That is not the token/],
    ["open sesame", /enum-normalize/],
  ]) {
    await page.getByLabel("Admin token").fill(token);
    await page.keyboard.press("Enter");
    await shows(then);
  }
  await page.getByRole("button", { name: "Sign out" }).click();
  await shows(/Sign in to Shapegate/);
});
