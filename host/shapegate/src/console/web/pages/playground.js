// A schema and a model's answers, put through the proxy's own judging.

import { api, Refusal } from "../api.js";
import { h } from "../dom.js";
import {
  beforeAndAfter,
  card,
  empty,
  explained,
  findings,
  heading,
  link,
  muted,
  notice,
  outcomeTag,
  sample,
} from "../parts.js";
import { PRESETS } from "../presets.js";

/** @import { Child } from "../dom.js" */
/** @import { Finding, Input, Status, Trial, Tried } from "../api.js" */

const TYPING_PAUSE_MS = 300;
const MOST_ANSWERS = 5;
const PRESET_NAMES = { passes: "Passes", mended: "Is mended", fails: "Fails on purpose" };

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function playground(query, status) {
  const preset = query.has("contract") || query.has("exchange") ? null : (query.get("preset") ?? "mended");
  const input = structuredClone(PRESETS[preset ?? ""]) ?? (await borrowed(query, status));
  const results = h("div", { class: "stack", id: "results" });
  let turn = 0;
  const run = async () => {
    const mine = ++turn;
    const nodes = await api
      .playground(input)
      .then(trial, (error) => [
        notice("bad", "This cannot be judged.", error instanceof Refusal ? error.message : String(error)),
      ]);
    if (mine === turn) results.replaceChildren(...nodes);
  };
  await run();
  const presets = Object.entries(PRESET_NAMES).map(([name, title]) =>
    h(
      "a",
      { id: `preset-${name}`, href: link("playground", { preset: name }), "aria-current": name === preset && "true" },
      title,
    ),
  );
  return [
    heading(
      "Playground",
      "Judged as the proxy would, while you type. No model is called and nothing is kept.",
      h("nav", { class: "segments", "aria-label": "Examples" }, presets),
    ),
    h("div", { class: "playground" }, editor(input, status, run), results),
  ];
}

/**
 * The input from a configured contract, or from an exchange's captures.
 * @param {URLSearchParams} query
 * @param {Status} status
 * @returns {Promise<Input>}
 */
async function borrowed(query, status) {
  const id = query.get("exchange");
  const exchange = id ? await api.exchange(id) : undefined;
  const first = exchange?.captures[0];
  const captures = exchange?.captures.filter((capture) => capture.answer === first?.answer) ?? [];
  const judged = exchange?.entry.attempts[0]?.answers.find(({ answer }) => answer === first?.answer);
  const name = judged?.contract ?? query.get("contract") ?? "";
  const { schema, fallback } = await api.contract(name);
  const said = captures.map(({ diff }) => diff.map(([part, text]) => (part === "added" ? "" : text)).join(""));
  return {
    contract: status.contracts.some((contract) => contract.name === name) ? name : null,
    schema: schema ?? first?.schema ?? "{}",
    answers: said.length ? said.slice(0, MOST_ANSWERS) : [""],
    fallback: fallback ?? "",
    source: first?.source_text ?? "",
  };
}

/**
 * @param {Input} input changed in place
 * @param {Status} status
 * @param {() => void} run
 */
function editor(input, status, run) {
  /** @type {(name: string, text: string, least: number, keep: (text: string) => void) => HTMLElement} */
  const area = (name, text, least, keep) => {
    const element = h("textarea", {
      rows: Math.min(Math.max(text.split("\n").length, least), 14),
      spellcheck: "false",
    });
    element.value = text;
    element.addEventListener("input", () => keep(element.value));
    return h("label", {}, name, element);
  };
  /** @type {(text: string, index: number) => HTMLElement} */
  const answerArea = (text, index) =>
    area(
      index ? `Its answer to re-ask ${index}` : "The model's answer",
      text,
      3,
      (text) => (input.answers[index] = text),
    );
  const answers = h("div", { class: "stack" }, input.answers.map(answerArea));
  const more = h(
    "button",
    { type: "button", hidden: input.answers.length >= MOST_ANSWERS },
    "Add an answer to a re-ask",
  );
  more.addEventListener("click", () => {
    const added = answerArea("", input.answers.push("") - 1);
    answers.append(added);
    added.focus();
    more.hidden = input.answers.length >= MOST_ANSWERS;
  });
  const options = status.contracts.map(({ name }) =>
    h("option", { value: name, selected: name === input.contract }, name),
  );
  const rules = h("select", {}, h("option", { value: "" }, "The defaults"), options);
  rules.addEventListener("input", () => (input.contract = rules.value || null));
  const form = h(
    "form",
    { class: "card body" },
    area("Schema", input.schema, 10, (text) => (input.schema = text)),
    answers,
    more,
    area("Fallback, if any", input.fallback, 2, (text) => (input.fallback = text)),
    h("label", {}, "Rules and settings", rules),
    area("Source text, for rules that read it", input.source, 2, (text) => (input.source = text)),
  );
  let timer = 0;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(run, TYPING_PAUSE_MS);
  });
  return form;
}

/** @param {Trial} trial */
function trial({ prompt, example, advice, attempts, reply }) {
  const told = h(
    "div",
    { class: "body" },
    sample("Added to the system prompt", prompt),
    sample("An answer that would pass", example),
    findings(advice, "warn"),
  );
  return [
    ...attempts.map(attemptCard),
    reply
      ? replyCard(reply)
      : h(
          "section",
          { class: "card" },
          empty("No answer yet", "Paste what a model said, to see it read, mended and judged."),
        ),
    card("What the model is told", "", told),
  ];
}

/**
 * @param {Tried} tried
 * @param {number} index
 */
function attemptCard(tried, index) {
  const { changes, violations, unread, reask } = tried;
  /** @type {(name: string, tone: string, ...body: Child[]) => Node} */
  const step = (name, tone, ...body) => h("li", { class: tone }, h("strong", {}, name), h("div", {}, ...body));
  /** @type {(name: string, made: Finding[], none: string) => Node} */
  const changing = (name, made, none) =>
    made.length
      ? step(
          name,
          "repaired",
          findings(
            made.map((change) => ({ ...change, by: name === "Rules" ? change.by : undefined })),
            "info",
          ),
        )
      : step(name, "", muted(none));
  /** @type {(by: string) => Finding[]} */
  const madeBy = (by) => changes.filter((change) => change.by === by);
  const steps = unread
    ? [step("Read", "rejected", findings(violations, "bad"))]
    : [
        changing("Read", madeBy("read"), "JSON as it stands"),
        changing("Align", madeBy("align"), "Nothing to align"),
        changing(
          "Rules",
          changes.filter(({ by }) => by !== "read" && by !== "align"),
          "No edits",
        ),
        violations.length
          ? step("Validate", "rejected", findings(violations, "bad"))
          : step("Validate", "valid", "It meets its schema and its rules"),
      ];
  const again =
    reask &&
    step(
      "Re-ask",
      "reasked",
      reask.text ? h("pre", { tabindex: 0 }, reask.text) : "A fresh sample: the first request again.",
    );
  return card(
    `Attempt ${index + 1}`,
    outcomeTag(tried.outcome),
    h("div", { class: "body" }, h("ol", { class: "steps" }, steps, again), tried.repaired && beforeAndAfter(tried)),
  );
}

/** @param {NonNullable<Trial["reply"]>} reply */
function replyCard({ outcome, status, content, mark }) {
  const body = h(
    "div",
    { class: "body", id: "reply" },
    h("p", {}, explained(outcome)),
    content !== null && sample("The answer", content),
    mark !== null &&
      h(
        "details",
        { open: outcome !== "repaired" },
        h("summary", {}, "How the reply is marked"),
        h("pre", { tabindex: 0 }, `"shapegate": ${mark}`),
      ),
  );
  return card("What the app gets", `status ${status}`, body);
}
