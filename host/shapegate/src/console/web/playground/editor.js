// The playground's boxes.

import { h } from "../dom.js";
import { below } from "../parts.js";
import { dropPreset, MOST_ANSWERS, toInput, turn } from "./draft.js";

/** @import { Detail, Turn } from "../api.js" */
/** @import { Draft } from "./draft.js" */
/** @typedef {(redraw?: boolean) => void} Changed `redraw` says that other boxes must change too */

const FINISHES = { stop: "Ends by itself", length: "Cut off by the token limit", interrupted: "Interrupted" };

/**
 * @param {Draft} draft changed in place
 * @param {Detail} detail of the draft's contract
 * @param {string[]} contracts
 * @param {Changed} changed
 */
export function editor(draft, detail, contracts, changed) {
  const input = toInput(draft, detail);
  /** @type {(key: "contractSchema" | "fallback" | "source" | "model" | "name") => (text: string) => void} */
  const set = (key) => (text) => {
    draft[key] = text;
    changed();
  };

  const names = [...new Set(["", ...contracts, draft.contract])];
  const isKnown = (/** @type {string} */ name) => (contracts.includes(name) ? name : `${name} (not in the config)`);
  const choices = names.map(
    (name) => /** @type {[string, string]} */ ([name, name ? isKnown(name) : "None: the defaults"]),
  );
  const contract = select({ id: "contract" }, choices, draft.contract, (name) => {
    dropPreset(draft);
    Object.assign(draft, { contract: name, contractSchema: null, fallback: null, tool: draft.tool || null });
    changed(true);
  });

  const hasSchema = detail.schema !== null;
  const own = area("request-schema", draft.requestSchema, hasSchema ? 2 : 10, (text, isReplaced) => {
    if (isReplaced) dropPreset(draft);
    draft.requestSchema = text;
    changed(isReplaced);
  });
  own.placeholder = hasSchema ? "If the app sends one, both apply" : "Paste the JSON Schema that the app sends";

  const more = button("more", draft.answers.length ? "Add an answer to a re-ask" : "Try an empty answer", () => {
    draft.answers.push(turn(""));
    changed(true);
  });
  more.hidden = draft.answers.length >= MOST_ANSWERS;
  const tool = line("tool", input.tool, (text) => {
    const hadTool = Boolean(draft.tool ?? detail.tool);
    draft.tool = text;
    changed(hadTool !== Boolean(text));
  });
  tool.placeholder = "None: the answer is the model's text";

  return [
    labelled("Contract", contract),
    hasSchema && labelled("Schema", area("contract-schema", input.schema, 6, set("contractSchema"))),
    labelled(hasSchema ? "The request's own schema" : "Schema", own),
    ...(draft.answers.length ? draft.answers : [turn("")]).map((answer, index) =>
      answerBox(draft, answer, index, Boolean(input.tool), changed),
    ),
    more,
    labelled("Fallback, if any", area("fallback", input.fallback, 2, set("fallback"))),
    labelled("Source text, for rules that read it", area("source", draft.source, 2, set("source"))),
    labelled("Tool that the model calls", tool),
    input.tool &&
      checkbox("forces-tool", "The request forces this tool", draft.forcesTool, (isOn) => {
        draft.forcesTool = isOn;
        changed();
      }),
    labelled(["Model", below("For match tables, delivery and rules")], line("model", draft.model, set("model"))),
    !input.tool && labelled("Name of the request's schema", line("name", draft.name, set("name"))),
  ].filter((node) => node instanceof Node);
}

/**
 * @param {Draft} draft
 * @param {Turn} answer not one of the draft's until something is typed in it
 * @param {number} index
 * @param {boolean} isCall
 * @param {Changed} changed
 */
function answerBox(draft, answer, index, isCall, changed) {
  const counts = draft.answers.includes(answer);
  /** @type {(change: Partial<Turn>) => void} */
  const set = (change) => {
    draft.answers[index] = Object.assign(answer, change);
    changed(!counts);
  };
  const box = area(`answer-${index}`, answer.text, 3, (text) => set({ text }));
  box.placeholder = counts ? "An empty answer" : "Paste what a model said";
  const attributes = { id: `finish-${index}`, "aria-label": `How attempt ${index + 1} ends` };
  const tools = h(
    "div",
    { class: "tools", hidden: !counts },
    select(attributes, Object.entries(FINISHES), answer.finish, (finish) => set({ finish })),
    isCall && checkbox(`no-call-${index}`, "Text, with no call", answer.no_call, (no_call) => set({ no_call })),
    button(`remove-${index}`, "Remove", () => {
      draft.answers.splice(index, 1);
      changed(true);
    }),
  );
  return h(
    "div",
    { class: "stack turn" },
    labelled(index ? `Its answer to re-ask ${index}` : "The model's answer", box),
    tools,
  );
}

/** @type {(name: string | (string | Node)[], control: Node) => Node} */
const labelled = (name, control) => h("label", {}, name, control);

/**
 * @param {string} id
 * @param {string} text
 * @param {number} rows the least
 * @param {(text: string, isReplaced: boolean) => void} keep `isReplaced` says that nothing of the old text is left
 */
function area(id, text, rows, keep) {
  const box = h("textarea", { id, rows: Math.min(Math.max(text.split("\n").length, rows), 14), spellcheck: "false" });
  box.value = text;
  let isReplaced = false;
  box.addEventListener("beforeinput", () => {
    isReplaced = box.value.slice(box.selectionStart, box.selectionEnd).trim() === box.value.trim();
  });
  box.addEventListener("input", () => keep(box.value, isReplaced));
  return box;
}

/** @type {(id: string, value: string, keep: (text: string) => void) => HTMLInputElement} */
function line(id, value, keep) {
  const box = h("input", { id, value, spellcheck: "false" });
  box.addEventListener("input", () => keep(box.value));
  return box;
}

/** @type {(id: string, name: string, checked: boolean, keep: (isOn: boolean) => void) => Node} */
function checkbox(id, name, checked, keep) {
  const box = h("input", { id, type: "checkbox", checked });
  box.addEventListener("input", () => keep(box.checked));
  return h("label", {}, box, name);
}

/** @type {(attributes: Record<string, string>, choices: [string, string][], chosen: string, keep: (value: string) => void) => Node} */
function select(attributes, choices, chosen, keep) {
  const options = choices.map(([value, name]) => h("option", { value, selected: value === chosen }, name));
  const box = h("select", attributes, options);
  box.addEventListener("input", () => keep(box.value));
  return box;
}

/** @type {(id: string, name: string, act: () => void) => HTMLButtonElement} */
export function button(id, name, act) {
  const element = h("button", { id, type: "button" }, name);
  element.addEventListener("click", act);
  return element;
}
