// A browser, a scripted model, and for each test a proxy between the two.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, before } from "node:test";

import { chromium } from "playwright-core";

import { eventually, shapegate } from "./processes.js";

export const SCHEMA = {
  type: "object",
  properties: { mood: { enum: ["good", "bad"] }, note: { type: "string" }, count: { type: "integer" } },
  required: ["mood"],
  additionalProperties: false,
};
export const [GOOD, SLOPPY, BAD] = ['{"mood": "good"}', '{"mood": "GOOD"}', '{"mood": "so-so"}'];
export const CONFIG = `[defaults]\ncapture = true\n[contracts."mood@1"]\nschema = "mood.json"\nfallback = { mood = "good" }\n`;

// The model takes the turns of the last `send` one by one, and then repeats the last. A turn is a text, or
// `{ text, calls, finish, usage }`, `{ status }` or `{ hangUp }`. With `until`, a promise, it is a stream that ends then. The model
// named `second` says the last `opinion`.
let turns = [];
let secondOpinion;
const upstream = createServer(async (request, response) => {
  const { model } = await json(request);
  const turn = model === "second" ? secondOpinion : turns.length > 1 ? turns.shift() : turns[0];
  const {
    text = null,
    calls,
    finish = "stop",
    status = 200,
    usage = { prompt_tokens: 90, completion_tokens: 10, total_tokens: 100 },
    hangUp,
    until,
  } = typeof turn === "string" ? { text: turn } : turn;
  if (hangUp) return response.destroy();
  const tool_calls = calls?.map(([name, text], n) => ({
    id: `c${n}`,
    type: "function",
    function: { name, arguments: text },
  }));
  const message = { role: "assistant", content: text, tool_calls };
  if (until) {
    const chunk = (delta, finish_reason) =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    response.writeHead(status, { "content-type": "text/event-stream" }).write(chunk(message, null));
    await until;
    return response.end(`${chunk({}, finish)}data: [DONE]\n\n`);
  }
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: finish }], usage }));
});
export let browser;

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
export async function open(t, { config = CONFIG, env, files: others } = {}) {
  const files = { "shapegate.toml": config, "mood.json": JSON.stringify(SCHEMA), ...others };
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
  const send = async (answer, { prefix = "/contracts/mood@1", opinion, ...more } = {}) => {
    // A second opinion on the side may be asked for after the next `send`.
    secondOpinion = opinion ?? secondOpinion;
    turns = [answer].flat();
    const body = JSON.stringify({ model: "small", messages: [{ role: "user", content: "Hi" }], ...more });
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
  // The second update to ask for the status begins after the first has ended.
  const updated = async () => {
    for (let n = 0; n < 2; n++) await page.waitForRequest(/api\/status/);
  };
  return { gate, page, send, visit, shows, updated };
}

/** The selector of the card whose title has these words. */
export const card = (title) => `.card:has(h2:has-text("${title}"))`;

/** The part of a request that brings its own schema. */
export const withSchema = (schema, name = "own") => ({
  response_format: { type: "json_schema", json_schema: { name, schema } },
});

/** The part of a request that offers tools, given as their schemas by name. */
export const withTools = (tools, forced) => ({
  tools: Object.entries(tools).map(([name, parameters]) => ({ type: "function", function: { name, parameters } })),
  tool_choice: forced && { type: "function", function: { name: forced } },
});
