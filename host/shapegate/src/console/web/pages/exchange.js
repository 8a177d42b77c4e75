// One exchange, attempt by attempt.

import { api, Refusal } from "../api.js";
import { h } from "../dom.js";
import { count, duration, reasonText } from "../format.js";
import {
  beforeAndAfter,
  card,
  code,
  contractLink,
  empty,
  explained,
  facts,
  findings,
  heading,
  link,
  modelName,
  muted,
  outcomeTag,
} from "../parts.js";

/** @import { Attempt, Capture, Judged } from "../api.js" */

const KINDS = { first: "the app's request", feedback: "a re-ask with feedback", resample: "a fresh sample" };

/** @param {URLSearchParams} query */
export async function exchange(query) {
  const id = query.get("id") ?? "";
  const found = await api.exchange(id).catch((error) => {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  });
  if (!found) return notFound(id);
  const { entry, captures } = found;
  const observed = entry.mode === "observe" && " It was only observed: the app got the model's own words.";
  return [
    heading(
      ["Exchange ", code(id)],
      [explained(entry.outcome), observed],
      captures.length > 0 &&
        h("a", { class: "button", href: link("playground", { exchange: id }) }, "Try in the playground"),
    ),
    h(
      "section",
      { class: "card" },
      facts([
        ["Contract", contractLink(entry.contract)],
        ["Model", entry.model],
        ["Started", new Date(entry.timestamp).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" })],
        ["Took", `${duration(entry.duration_ms)}, ${duration(entry.overhead_ms)} of it here`],
        ["Upstream", `${entry.upstream}, ${entry.dialect}${entry.streamed ? ", streamed" : ""}`],
        ["Reason", reasonText(entry.reason)],
        ["Trace", entry.trace_id && code(entry.trace_id)],
      ]),
    ),
    ...entry.attempts.map((attempt, index) => attemptCard(attempt, index + 1, captures)),
    h(
      "p",
      { class: "muted", hidden: captures.length > 0 },
      "No answer of this exchange was kept. With ",
      code("capture = true"),
      ", the journal keeps failed answers, to see here and to replay.",
    ),
  ];
}

/**
 * @param {Attempt} attempt
 * @param {number} number
 * @param {Capture[]} captures
 */
function attemptCard(attempt, number, captures) {
  const aside = [
    modelName(attempt.model),
    attempt.status === null ? "no reply" : `status ${attempt.status}`,
    `${count(attempt.input_tokens)} tokens in, ${count(attempt.output_tokens)} out`,
    duration(attempt.upstream_ms),
    attempt.stopped_early && "stopped early",
  ];
  const answers = attempt.answers.map((judged) =>
    answer(
      judged,
      captures.find((capture) => capture.attempt === number && capture.answer === judged.answer),
    ),
  );
  const body = answers.length ? answers : h("p", { class: "body muted" }, "No answer was judged.");
  return card([`Attempt ${number} `, muted(KINDS[attempt.kind])], aside.filter(Boolean).join(" · "), body);
}

/**
 * @param {Judged} judged
 * @param {Capture | undefined} capture
 */
function answer(judged, capture) {
  const { violations, changes } = capture ?? judged;
  const plugins = Object.entries(judged.plugins).map(([name, fingerprint]) => ` · ${name} ${fingerprint}`);
  return h(
    "div",
    { class: "body" },
    h(
      "p",
      { class: "spread" },
      h("span", {}, outcomeTag(judged.outcome), judged.tool && [" a call of ", code(judged.tool)]),
      h("small", {}, `schema ${judged.schema}`, plugins),
    ),
    findings(changes, "info"),
    findings(violations, "bad"),
    capture && beforeAndAfter(capture),
  );
}

/** @param {string} id */
function notFound(id) {
  const why =
    "A plainly valid exchange is counted but has no row. Otherwise another replica served it, or it has left the journal. ";
  return [
    heading(["Exchange ", code(id)], ""),
    h(
      "section",
      { class: "card" },
      empty("Not in this journal", why, h("a", { href: link("exchanges") }, "See all exchanges")),
    ),
  ];
}
