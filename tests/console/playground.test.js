// The playground's page, held to the proxy.

import assert from "node:assert/strict";
import { test } from "node:test";

import { BAD, CONFIG, GOOD, open, SCHEMA, SLOPPY, withSchema, withTools } from "./harness.js";

const FALLBACK = 'fallback = { mood = "good" }';
const SETTINGS = {
  plain: "",
  watch: 'mode = "observe"',
  once: "attempts = 1",
  long: "attempts = 7",
  larger: 'attempts = 2\nescalate_to = "large"',
  native: 'delivery = "native"',
  hidden: 'delivery = "tool"',
  forward: 'on_failure = "forward"',
  call: `match = { tool = "tag" }\n${FALLBACK}`,
  grounded: 'rules = [{ plugin = "grounded", settings = { paths = ["/mood"] } }]',
  tiny: 'match = { model = "tiny" }',
};
const contracts = Object.entries(SETTINGS).map(
  ([name, line]) => `[contracts.${name}]\nschema = "mood.json"\n${line}\n`,
);
const config = `${CONFIG}${contracts.join("")}[contracts.bare]\n`;

async function playground(t) {
  const opened = await open(t, { config });
  const box = (name) => opened.page.getByRole("textbox", { name, exact: true });
  const contract = opened.page.getByRole("combobox", { name: "Contract" });
  return { ...opened, box, contract, answer: box("The model's answer"), schema: box("Schema") };
}

test("the playground's presets pass, are mended and fail, and it judges what is typed", async (t) => {
  const { page, visit, shows } = await open(t);
  await visit("playground");
  await shows(/^repaired.*"sentiment": ?"positive"/s, "#reply");
  await page.getByRole("link", { name: "Passes" }).click();
  await shows(/^valid/, "#reply");
  await page.getByRole("link", { name: "Fails on purpose" }).click();
  await shows(/^degraded.*Needs a human/s, "#reply");
  await page.getByText("How the reply is marked").click();
  await shows(/"degraded": true/, "#reply");
  await shows(/Attempt 1.*Re-ask.*\/stars.*Attempt 2.*A fresh sample.*Attempt 3/s, "#results");

  await page.getByLabel("Its answer to re-ask 1").fill('{"sentiment": "neutral", "stars": 3, "summary": ""}');
  await shows(/^reasked/, "#reply");
  await page.getByLabel("Schema", { exact: true }).fill("{");
  await shows(/The schema is not JSON/, "#results");

  await visit("playground?contract=mood@1");
  await shows(/No answer yet.*mood.*one of/s, "#results");
});

test("picking a contract brings its schema and fallback, and drops the example's", async (t) => {
  const { visit, shows, box, contract, answer, schema } = await playground(t);
  await visit("playground?preset=fails");
  await answer.fill(GOOD);
  await contract.selectOption("mood@1");
  await shows(/^valid/, "#reply");
  assert.deepEqual(JSON.parse(await schema.inputValue()), SCHEMA);
  assert.equal(await box("The request's own schema").inputValue(), "");
  await answer.fill(BAD);
  await shows(/^degraded.*"mood": ?"good"/s, "#reply");
  await contract.selectOption("plain");
  await shows(/^rejected/, "#reply");
});

test("it follows observe, attempts and escalation, and judges an empty answer", async (t) => {
  const { page, visit, shows, contract, answer } = await playground(t);
  await visit("playground?contract=plain");
  await page.getByRole("button", { name: "Try an empty answer" }).click();
  await shows(/rejected.*Attempt 1.*empty.*Attempt 2 the last answer again.*Attempt 3/s, "#results");
  await page.getByRole("button", { name: "Add an answer to a re-ask" }).click();
  await page.getByLabel("Its answer to re-ask 1").fill(GOOD);
  await shows(/^reasked/, "#reply");
  await contract.selectOption("once");
  await shows(/^rejected.*No attempts were left/s, "#reply");
  await contract.selectOption("larger");
  await shows(/reasked.*It goes to the model large/s, "#results");
  await contract.selectOption("watch");
  await answer.fill(BAD);
  await shows(/status 200\s+rejected · It is only observed.*so-so/s, "#results");
  assert.equal(await page.getByRole("heading", { name: /^Attempt/ }).count(), 1);
});

test("an exchange that is tried in the playground ends as it did", async (t) => {
  const { page, send, visit, shows } = await playground(t);
  const under = (name, more) => ({ prefix: name && `/contracts/${name}`, ...more });
  const call = (text, finish) => ({ calls: [["rate", text]], finish });
  const [forced, offered] = [withTools({ rate: SCHEMA }, "rate"), withTools({ rate: SCHEMA, other: SCHEMA })];
  const pair = {
    calls: [
      ["other", SLOPPY],
      ["rate", BAD],
    ],
  };
  const cases = [
    ["degraded", '{"mood": "bad"}', withSchema({ properties: { mood: { const: "good" } } })],
    // The fallback fails the request's own schema.
    ["rejected", GOOD, withSchema({ required: ["note"] })],
    ["repaired", SLOPPY, under("", withSchema(SCHEMA))],
    ["reasked", ["", GOOD], under("bare", withSchema(SCHEMA))],
    ["reasked", [...Array(6).fill(BAD), GOOD], under("long")],
    ["rejected", BAD, under("bare", { model: "tiny" })],
    ["rejected", BAD, under("watch")],
    ["invalid", BAD, under("forward")],
    ["repaired", SLOPPY, under("grounded", { messages: [{ role: "user", content: "It is good" }] })],
    ["repaired", { text: GOOD, finish: "length" }, under("plain")],
    ["repaired", '{"mood": "good"', under("plain")],
    ["rejected", { text: '{"mood": "good"', finish: "length" }, under("plain")],
    ["rejected", '{"mood": "good"', under("plain", { stop: ["}"] })],
    ["degraded", call(BAD), forced],
    ["degraded", { calls: [["tag", BAD]] }, under("", withTools({ tag: {} }, "tag"))],
    ["rejected", { calls: [["tag", BAD]] }, under("", withTools({ tag: {} }))],
    ["repaired", call(""), under("", withTools({ rate: { type: "object" } }))],
    ["reasked", ["I would rather not.", call(GOOD)], under("", forced)],
    ["rejected", "", under("", withTools({ rate: { type: "object" } }, "rate"))],
    ["truncated", call('{"mood": "go', "length"), under("", offered)],
    ["reasked", [pair, call(GOOD)], under("", offered)],
    ["skipped", call(SLOPPY), offered],
  ];
  for (const [index, [outcome, turns, request]] of cases.entries()) {
    await visit(`exchange?id=${await send(turns, request)}`);
    assert.equal(await page.locator(".lede .outcome").innerText(), outcome, `exchange ${index}`);
    await page.getByRole("link", { name: "Try in the playground" }).click();
    await shows(/Playground/, "h1");
    assert.match(
      await page.locator("#results").innerText(),
      RegExp(`^What the app gets\\s+status \\d+\\s+${outcome}`),
      `playground ${index}`,
    );
  }
});

test("it says how the model is told of the schema", async (t) => {
  const { visit, shows } = await playground(t);
  for (const [name, says] of Object.entries({
    plain: /^Added to the system prompt/,
    native: /^The schema goes in the provider's own field/,
    hidden: /^The schema goes on a hidden tool/,
    watch: /^Nothing is added, because the contract only observes/,
    call: /^Nothing is added\. The model reads the tool's schema/,
  })) {
    await visit(`playground?contract=${name}`);
    await shows(says, "#told");
  }
});

test("it promises nothing of an example that a rule refuses, and asks for a schema that it lacks", async (t) => {
  const { visit, shows, schema } = await playground(t);
  await visit("playground?contract=grounded");
  await shows(/which would not pass/, "#told");
  await visit("playground?contract=bare");
  await shows(/No schema yet\s+Paste the JSON Schema that the app sends/, "#results");
  assert.equal(await schema.inputValue(), "");
  await schema.pressSequentially('{"type": "object"}');
  await shows(/An answer that would pass/, "#told");
});

test("it follows a reload of the config, and keeps the caret", async (t) => {
  const { gate, page, send, visit, shows, contract, answer } = await playground(t);
  const id = await send(BAD);
  await visit("playground?contract=mood@1");
  await answer.fill(BAD);
  await page.keyboard.press("ArrowLeft");
  await shows(/^degraded/, "#reply");
  gate.write("wider.json", JSON.stringify({ properties: { mood: { type: "string" } } }));
  gate.write("shapegate.toml", `${CONFIG.replace("mood.json", "wider.json")}[contracts.added]\n`);
  await shows(/^valid/, "#reply");
  assert.deepEqual(await contract.locator("option").allInnerTexts(), ["None: the defaults", "mood@1", "added"]);
  await page.keyboard.type(" ");
  assert.equal(await answer.inputValue(), '{"mood": "so-so" }');

  await visit(`playground?exchange=${id}`);
  await shows(/The exchange itself ended as degraded.*valid/s, "#results");
});

test("what was typed outlives a reload, Back and a link, until Start over", async (t) => {
  const { page, visit, shows, answer } = await playground(t);
  const follow = async (name, then) => {
    await page.getByRole("link", { name, exact: true }).click();
    await shows(then);
  };
  const isKept = async () => {
    await shows(/^repaired.*"mood"/s, "#reply");
    assert.equal(await answer.inputValue(), SLOPPY);
  };
  await visit("playground?contract=plain");
  await answer.fill(SLOPPY);
  await page.reload();
  await isKept();
  await follow("Passes", /Fast delivery/);
  await page.goBack();
  await isKept();
  await follow("Overview", /Waiting for an exchange/);
  await follow("Playground", /Attempt 1/);
  await isKept();
  await page.getByRole("button", { name: "Start over" }).click();
  await shows(/No answer yet/);
});

test("a pasted schema shows its prompt at once, and an edited one keeps the example's answer", async (t) => {
  const { page, visit, shows, schema, answer } = await playground(t);
  await visit("playground?preset=passes");
  await schema.evaluate((box) => {
    const place = box.value.indexOf("5");
    box.focus();
    box.setSelectionRange(place, place + 1);
  });
  await page.keyboard.type("4");
  await shows(/^rejected/, "#reply");

  await visit("playground?preset=fails");
  await schema.fill(JSON.stringify(SCHEMA));
  await shows(/^No answer yet.*Added to the system prompt.*mood/s, "#results");
  assert.equal(await answer.inputValue(), "");
  assert.ok((await page.locator("#told pre").first().boundingBox()).y < page.viewportSize().height / 2);

  await page.setViewportSize({ width: 390, height: 800 });
  const jump = page.getByRole("button", { name: "What the model is told" });
  assert.ok((await jump.boundingBox()).y < 800);
  await jump.click();
  assert.ok((await page.locator("#told pre").first().boundingBox()).y < 800);
});

test("each error names its cause", async (t) => {
  const { send, visit, shows, box, schema } = await playground(t);
  await visit("playground");
  await schema.fill("{'type': 'object'}");
  await shows(/The schema is not JSON.*Python dict/, "#results");
  await schema.fill("");
  await shows(/No schema yet/, "#results");
  await box("Source text, for rules that read it").fill("word ".repeat(2 ** 18));
  await shows(/takes 1 MiB in all/, "#results");
  await visit("playground?contract=plain");
  await schema.fill("");
  await shows(/The contract's schema is empty/, "#results");
  await visit("playground?contract=gone");
  await shows(/The config has no contract "gone"/, "#results");
  await visit("playground?exchange=gone");
  await shows(/The journal has no such exchange/);
  await visit(`playground?exchange=${await send({ status: 500 })}`);
  await shows(/No answer of this exchange was kept/);
});
