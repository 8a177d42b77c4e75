// The list of exchanges, and the page of one.

import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";

import { BAD, card, GOOD, open, SLOPPY, withSchema } from "./harness.js";
import { eventually } from "./processes.js";

test("before any traffic the pages give a curl line that works, and a quiet range does not", async (t) => {
  const { gate, page, send, visit, shows } = await open(t);
  // This is no exchange. It only gives the model something to say.
  await send(GOOD, { prefix: "" });
  for (const address of ["", "exchanges"]) {
    await visit(address);
    await shows(new RegExp(`The proxy listens at ${gate.proxy}`));
  }
  const { stdout } = await promisify(exec)(await page.locator("pre").innerText(), { env: { PATH: process.env.PATH } });
  assert.match(stdout, /x-shapegate-outcome: valid/);
  await shows(/No exchange to list/);
  await visit("?app=idle");
  await shows(/Nothing in this range/);
});

test("the arrow keys go through a filter's options in order", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send(SLOPPY);
  await visit("exchanges");
  await shows(/repaired/, "tbody");
  await page.getByLabel("Filter by outcome").focus();
  for (const outcome of ["valid", "repaired", "reasked", "skipped"]) {
    await page.keyboard.press("ArrowDown");
    await shows(new RegExp(`^${outcome}$`), "#filter-outcome [selected]");
  }
  await page.goBack();
  await eventually(async () => assert.match(await page.getByLabel("Filter by outcome").inputValue(), /=reasked$/));
});

test("an exchange that is still streaming shows when it ends, however its id was pasted", async (t) => {
  const { page, send, visit, shows } = await open(t, {
    config: `[contracts."mood@1"]\nschema = "mood.json"\nmode = "observe"`,
  });
  await send(BAD);
  const { promise: until, resolve: end } = Promise.withResolvers();
  const id = await send({ text: SLOPPY, until }, { stream: true });
  await visit("exchanges");
  await page.getByLabel("Find by x-shapegate-id").fill(`X-Shapegate-Id: "${id.toUpperCase()}"`);
  await page.keyboard.press("Enter");
  await shows(/If it is still running/);
  end();
  await shows(new RegExp(`Exchange ${id}.*streamed.*tokens not reported`, "s"));
});

test("a bad filter in the address is explained, and can be cleared", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send(BAD);
  for (const [filter, cause] of [
    ["before=soon", /cannot be used.*before/s],
    ["outcome=Degraded", /cannot be used.*Degraded.*degraded/s],
  ]) {
    await visit(`exchanges?${filter}`);
    await shows(cause, ".empty");
  }
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await shows(/degraded/, "tbody");
});

test("Back returns to the same rows at the same place, and a pause holds them", async (t) => {
  const { page, send, visit, shows, updated } = await open(t);
  let last;
  for (let n = 0; n < 30; n++) last = await send(SLOPPY);
  await visit("exchanges");
  await shows(new RegExp(last), "tbody");
  const place = async () => [await page.locator("tbody").innerText(), await page.evaluate(() => scrollY)];
  const row = page.locator("tbody .lead a").nth(25);
  await row.scrollIntoViewIfNeeded();
  const before = await place();
  assert.ok(before[1] > 0);
  await row.click();
  await shows(/Attempt 1/);
  await send(BAD);
  await updated();
  await page.goBack();
  await updated();
  assert.deepEqual(await place(), before);

  await page.getByRole("button", { name: "Live" }).click();
  await page.evaluate(() => (location.hash = "#/config"));
  await shows(/Journal and log/);
  await page.goBack();
  // The title is set when an update has ended.
  await eventually(async () => assert.match(await page.title(), /^Exchanges/));
  assert.deepEqual(await place(), [before[0], 0]);
  await page.getByRole("button", { name: "Paused" }).click();
  await shows(/degraded/, "tbody");
});

test("the focus follows its row when a live update reorders a table", async (t) => {
  const { page, send, visit, shows } = await open(t);
  await send([BAD, GOOD]);
  await visit("");
  await page.locator(card("Failing fields")).getByRole("link", { name: "/mood" }).focus();
  await send('{"mood": "good", "count": "many"}');
  await shows(/\/count.*\/mood/s, card("Failing fields"));
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "/mood");
});

test("an exchange shows the fallback that the app got, and how many changes are not listed", async (t) => {
  const { send, visit, shows } = await open(t);
  await visit(`exchange?id=${await send(BAD)}`);
  await shows(/The fallback that the app got\s+\{\s*"mood":\s*"good"\s*\}/, "#fallback");
  const numbers = withSchema({ properties: { all: { type: "array", items: { type: "integer" } } } });
  const id = await send(JSON.stringify({ all: Array(230).fill("1") }), { prefix: "", ...numbers });
  for (const address of [`exchange?id=${id}`, `playground?exchange=${id}`]) {
    await visit(address);
    await shows(/not listed here: 30 more/);
  }
});
