// One exchange, attempt by attempt.

import { api, Refusal } from "../api.js";
import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { CALL_FAILURES, COMPARISONS, errorName } from "../outcomes.js";
import {
  beforeAndAfter,
  card,
  code,
  contractLink,
  empty,
  explained,
  explainedReason,
  facts,
  findings,
  heading,
  link,
  modelName,
  moreChanges,
  muted,
  outcomeTag,
  pathName,
  sample,
} from "../parts.js";

/** @import { Attempt, Capture, Entry, Judged } from "../api.js" */

const KINDS = {
  first: "the app's request",
  feedback: "a re-ask with feedback",
  resample: "a fresh sample",
  confirm: "a second opinion",
  tiebreak: "a tie-breaker",
};

/** @param {URLSearchParams} query */
export async function exchange(query) {
  const pasted = query.get("id") ?? "";
  const found = await api.exchange(pasted).catch((error) => {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  });
  if (!found) return notFound(pasted);
  const { entry, captures, fallback } = found;
  const { id, app, opinions = [], comparisons = [] } = entry;
  return [
    heading(
      ["Exchange ", code(id)],
      [explained(entry.outcome), " ", delivery(entry)],
      captures.length > 0 &&
        h("a", { class: "button", href: link("playground", { exchange: id }) }, "Try in the playground"),
    ),
    h(
      "section",
      { class: "card" },
      facts([
        ["App", app && h("a", { href: link("", { app }) }, app)],
        ["Contract", contractLink(entry.contract)],
        ["Model", entry.model],
        ["Started", new Date(entry.timestamp).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" })],
        ["Took", `${duration(entry.duration_ms)}, ${duration(entry.overhead_ms)} of it here`],
        ["Upstream", `${entry.upstream}, ${entry.dialect}${entry.streamed ? ", streamed" : ""}`],
        ["Trace", entry.trace_id && code(entry.trace_id)],
      ]),
      entry.reason && h("div", { class: "body", id: "reason" }, h("p", {}, explainedReason(entry.reason))),
      fallback !== null &&
        h("div", { class: "body", id: "fallback" }, sample("The fallback that the app got", fallback)),
      comparisons.length > 0 && h("div", { class: "body", id: "comparisons" }, comparisons.map(comparison)),
    ),
    ...entry.attempts.map((attempt, index) =>
      callCard(
        `Attempt ${index + 1}`,
        attempt,
        captures.filter(({ attempt }) => attempt === index + 1),
      ),
    ),
    ...opinions.map((opinion) => callCard("Another model", opinion, [])),
    h(
      "p",
      {
        class: "muted",
        hidden:
          captures.length > 0 ||
          !entry.attempts.some(({ answers }) =>
            answers.some(({ outcome }) => outcome !== "valid" && outcome !== "skipped"),
          ),
      },
      "No answer of this exchange was kept. With ",
      code("capture = true"),
      ", the journal keeps failed answers, to see here and to replay.",
    ),
  ];
}

/**
 * What the app got, where the outcome does not say.
 * @param {Entry} entry
 */
function delivery({ outcome, mode, reason, attempts }) {
  if (outcome === "cancelled" || (outcome !== "skipped" && mode !== "observe")) return "";
  const status = attempts[0]?.status;
  if (!status) return "No reply came from the upstream, so the app got an error.";
  if (status >= 300) return `The app got the upstream's own status ${status}.`;
  if (reason && CALL_FAILURES.includes(reason)) return "The call failed after its reply had begun.";
  if (mode === "observe") return "It was only observed: the app got the model's own words.";
  // Another answer of the reply may have been mended.
  const isUntouched = attempts.every(({ answers }) => answers.every(({ outcome }) => outcome === "valid"));
  return isUntouched ? "The reply was forwarded as it came." : "";
}

/** @param {NonNullable<Entry["comparisons"]>[number]} compared */
function comparison({ result, disagreements }) {
  const paths = disagreements.flatMap((path, index) => [index > 0 && ", ", pathName(path)]);
  return h(
    "p",
    {},
    muted("Second opinion: "),
    `${COMPARISONS[result] ?? result}.`,
    paths.length > 0 && [" The first two models differ at ", paths, "."],
  );
}

/**
 * @param {string} title
 * @param {Attempt} attempt
 * @param {Capture[]} captures its own
 */
function callCard(title, attempt, captures) {
  const aside = [
    modelName(attempt.model) + (attempt.upstream ? ` at ${attempt.upstream}` : ""),
    attempt.status === null ? "no reply" : `status ${attempt.status}`,
    attempt.input_tokens === null || attempt.output_tokens === null
      ? "tokens not reported"
      : `${count(attempt.input_tokens)} tokens in, ${count(attempt.output_tokens)} out`,
    duration(attempt.upstream_ms),
    attempt.stopped_early && "stopped early",
  ];
  const answers = attempt.answers.map((judged) =>
    answer(
      judged,
      // Two contracts judge one answer where one of them observes.
      captures.find(
        ({ answer, contract }) => answer === judged.answer && (contract ?? judged.contract) === judged.contract,
      ),
    ),
  );
  const note = attempt.error
    ? h("p", { class: "body bad" }, `The call ended in an upstream error: ${errorName(attempt.error)}.`)
    : !answers.length && h("p", { class: "body muted" }, "No answer was judged.");
  return card([`${title} `, muted(KINDS[attempt.kind])], aside.filter(Boolean).join(" · "), note, answers);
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
    judged.failed_plugin && h("p", { class: "bad" }, "The plugin ", code(judged.failed_plugin), " failed."),
    findings(changes, "info"),
    capture && moreChanges(capture),
    findings(violations, "bad"),
    capture && beforeAndAfter(capture),
  );
}

/** @param {string} id */
function notFound(id) {
  const why =
    "If it is still running, as a long stream may be, it shows here when it ends. A plainly valid exchange is counted but has no row. Otherwise another replica served it, or it has left the journal. ";
  return [
    heading(["Exchange ", code(id)], ""),
    h(
      "section",
      { class: "card waiting" },
      empty("No row for this exchange", why, h("a", { href: link("exchanges") }, "See all exchanges")),
    ),
  ];
}
