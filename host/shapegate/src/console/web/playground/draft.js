// What is in the playground's boxes: where it starts from, and how it outlives the page.

import { api, Refusal } from "../api.js";
import { OUTCOMES } from "../outcomes.js";
import { PRESETS } from "./presets.js";

/** @import { Capture, Detail, Exchange, Input, Turn } from "../api.js" */

/**
 * @typedef {object} Draft
 * @property {string} contract empty for the defaults
 * @property {string | null} contractSchema null until it is edited, so that it follows the config
 * @property {string | null} fallback likewise
 * @property {string | null} tool likewise
 * @property {boolean} forcesTool
 * @property {string} requestSchema
 * @property {string} name of the request's schema
 * @property {string} model
 * @property {string} source
 * @property {Turn[]} answers
 * @property {string | null} outcome of the exchange that it was taken from
 */

export const MOST_ANSWERS = 5;

/** @type {Draft} */
const BLANK = {
  contract: "",
  contractSchema: null,
  fallback: null,
  tool: null,
  forcesTool: true,
  requestSchema: "",
  name: "",
  model: "",
  source: "",
  answers: [],
  outcome: null,
};

/** @type {(text: string) => Turn} */
export const turn = (text) => ({ text, finish: "stop", no_call: false });

/** @param {URLSearchParams} query */
export const presetOf = (query) =>
  query.has("contract") || query.has("exchange") ? "" : (query.get("preset") ?? "mended");

/**
 * The draft that an address stands for.
 * @param {URLSearchParams} query
 * @returns {Promise<Draft>}
 */
export async function fresh(query) {
  const id = query.get("exchange");
  if (id !== null) return fromExchange(await api.exchange(id));
  const preset = PRESETS[presetOf(query)];
  return {
    ...BLANK,
    contract: query.get("contract") ?? "",
    requestSchema: preset?.schema ?? "",
    fallback: preset?.fallback ?? null,
    answers: preset?.answers?.map(turn) ?? [],
  };
}

/**
 * @param {Exchange} exchange
 * @returns {Promise<Draft>}
 */
async function fromExchange(exchange) {
  const { outcome, reason, contract: named, model } = exchange.entry;
  const captures = decidingCaptures(exchange);
  const [first] = captures;
  if (!first)
    throw new Refusal(
      404,
      "No answer of this exchange was kept. The journal keeps failed answers under capture = true.",
    );
  const answers = captures.map(({ diff, finish, violations }) => ({
    text: diff.map(([part, text]) => (part === "added" ? "" : text)).join(""),
    finish,
    no_call: violations.some(({ code }) => code === "missing-call" || code === "generation-failed"),
  }));
  // The last answer decides, so of too many it is those before it that go.
  answers.splice(MOST_ANSWERS - 1, answers.length - MOST_ANSWERS);

  // The journal does not say whether the tool was forced, but each thing that depends on it does.
  const isUnused = reason === "contract-unused";
  const contract = isUnused ? named : (first.contract ?? "");
  const { schema, tool } = await api.contract(contract);
  const wasGoverned = schema !== null && tool === null && !isUnused;
  return {
    ...BLANK,
    contract,
    tool: first.tool ?? "",
    forcesTool: !first.tool || wasGoverned || outcome === "degraded" || answers.some(({ no_call }) => no_call),
    requestSchema: first.schema ?? "",
    name: first.name ?? "",
    model,
    source: first.source_text,
    answers,
    outcome,
  };
}

/**
 * The attempts at the answer that fared worst, which gave the exchange its outcome.
 * @param {Exchange} exchange
 */
function decidingCaptures({ entry, captures }) {
  /** @type {(capture: Capture) => number} */
  const badness = ({ attempt, answer }) => {
    const judged = entry.attempts[attempt - 1]?.answers.find((judged) => judged.answer === answer);
    return Object.keys(OUTCOMES).indexOf(judged?.outcome === "valid" ? "reasked" : (judged?.outcome ?? ""));
  };
  /** @type {(capture: Capture) => number} */
  const isCounted = ({ contract, name }) => Number((contract ?? name) === entry.contract);
  // A contract that observes beside another has captures of the same answer.
  /** @type {(capture: Capture) => string} */
  const key = ({ answer, contract }) => `${answer} ${contract}`;
  const lasts = [...new Map(captures.map((capture) => [key(capture), capture])).values()];
  const [worst] = lasts.sort((a, b) => isCounted(b) - isCounted(a) || badness(b) - badness(a) || b.attempt - a.attempt);
  return worst ? captures.filter((capture) => key(capture) === key(worst)) : [];
}

/**
 * Takes out what is left of an example, which would only fail under another schema.
 * @param {Draft} draft
 */
export function dropPreset(draft) {
  const { answers, requestSchema } = draft;
  const presets = Object.values(PRESETS);
  draft.answers = answers.filter(({ text }) => !presets.some(({ answers }) => answers.includes(text)));
  if (presets.some(({ schema }) => schema === requestSchema)) draft.requestSchema = "";
  if (presets.some(({ fallback }) => fallback === draft.fallback)) draft.fallback = null;
}

/**
 * @param {Draft} draft
 * @param {Detail} detail of the draft's contract
 * @returns {Input}
 */
export function toInput(draft, detail) {
  return {
    contract: draft.contract || null,
    schema: detail.schema === null ? draft.requestSchema : (draft.contractSchema ?? detail.schema),
    request_schema: detail.schema === null ? "" : draft.requestSchema,
    answers: draft.answers,
    fallback: draft.fallback ?? detail.fallback ?? "",
    source: draft.source,
    model: draft.model,
    tool: draft.tool ?? detail.tool ?? "",
    tool_is_optional: !draft.forcesTool,
    name: draft.name || null,
  };
}

/**
 * Each address has its own draft, for as long as the browser's tab is open.
 * @param {URLSearchParams} query
 */
export function storage(query) {
  const key = `draft?${query}`;
  const forget = () => sessionStorage.removeItem(key);
  return {
    forget,
    /** @type {() => Draft | null} */
    load: () => JSON.parse(sessionStorage.getItem(key) ?? "null"),
    /** @param {Draft} draft */
    save(draft) {
      try {
        sessionStorage.setItem(key, JSON.stringify(draft));
      } catch {
        // There is no room for it, and an older draft must not come back in its place.
        forget();
      }
    },
  };
}
