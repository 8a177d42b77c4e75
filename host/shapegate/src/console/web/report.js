// The parts of a report that the overview and a contract's page share.

import { api } from "./api.js";
import { legend, outcomeBar, outcomeChart } from "./charts.js";
import { h } from "./dom.js";
import { count, counted, duration, moment, percent, span, sum } from "./format.js";
import { NO_GOOD_ANSWER } from "./outcomes.js";
import { below, card, link, modelName, muted, table, tag } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @import { Counts, Field, Report, Series, Summary } from "./api.js" */

/**
 * The report for the range in the address, else the one chosen last, else one that fits the data.
 * @param {URLSearchParams} query
 * @param {Record<string, string>} filter
 */
export function loadReport(query, filter = {}) {
  const range = query.get("range") ?? sessionStorage.getItem("range") ?? "";
  sessionStorage.setItem("range", range);
  return api.report({ ...filter, range });
}

/**
 * @param {Report} report
 * @param {string} page
 * @param {Record<string, string>} query
 */
export function rangePicker(report, page, query = {}) {
  const choices = report.ranges.map((range) =>
    h(
      "a",
      { id: `range-${range}`, href: link(page, { ...query, range }), "aria-current": range === report.range && "true" },
      range,
    ),
  );
  return h("nav", { class: "segments", "aria-label": "Time range" }, choices);
}

/** @param {Report} report */
export const lastSpan = ({ step, points }) => `the last ${span(step * points.length)}`;

/** @param {Summary} summary */
export const exchangeCount = ({ outcomes }) => sum(Object.values(outcomes));

/** @param {Counts} outcomes */
const noGoodAnswer = (outcomes) => sum(NO_GOOD_ANSWER.map((outcome) => outcomes[outcome] ?? 0));

/** @param {Summary} summary */
function firstTry(summary) {
  const { valid = 0, repaired = 0, skipped = 0, cancelled = 0 } = summary.outcomes;
  const judged = exchangeCount(summary) - skipped - cancelled;
  return { valid: percent(valid, judged), repaired: percent(valid + repaired, judged) };
}

/** @param {Summary} total */
export function tiles(total) {
  /** @type {(name: string, value: string, note: string, tone?: string | false) => Node} */
  const tile = (name, value, note, tone) =>
    h("div", {}, h("dt", {}, name), h("dd", { class: tone }, value), h("dd", { class: "note" }, note));
  const all = exchangeCount(total);
  const degraded = total.outcomes.degraded ?? 0;
  const bad = noGoodAnswer(total.outcomes);
  const observed = noGoodAnswer(total.observed);
  const { overhead, reasks } = total;
  const wait = reasks ? `, ${duration(total.reask_ms / reasks)} a re-ask` : "";
  return h(
    "dl",
    { class: "tiles card" },
    tile("Valid on the first try", firstTry(total).valid, `${firstTry(total).repaired} with repairs`),
    tile(
      "No good answer",
      count(bad),
      observed ? `${count(observed)} of them only observed` : `${percent(bad, all)} of ${counted(all, "exchange")}`,
      bad > 0 && "bad",
    ),
    tile(
      "Degraded",
      count(degraded),
      bad ? `${percent(degraded, bad)} of those got the fallback` : "None got the fallback",
      degraded > 0 && "warn",
    ),
    tile(
      "Tokens on re-asks",
      count(total.reask_tokens),
      `${percent(total.reask_tokens, total.tokens)} of all, in ${counted(reasks, "re-ask")}`,
    ),
    tile(
      "Added latency, median",
      overhead ? duration(overhead.median_ms) : "–",
      overhead ? `p99 ${duration(overhead.p99_ms)}${wait}` : "",
    ),
  );
}

/** @param {Report} report */
export function outcomesCard(report) {
  return card(["Outcomes ", muted(`per ${span(report.step)}`)], legend(report.total.outcomes), outcomeChart(report));
}

/**
 * @param {Series[]} series
 * @param {(series: Series) => Child} [contract] draws a column of contracts
 */
export function seriesTable(series, contract) {
  /** @type {(row: Series) => Child} */
  const model = (row) => [modelName(row.model), Object.keys(row.observed).length > 0 && [" ", tag("observed")]];
  return table(series, [
    contract
      ? ["Contract", (row) => [h("span", {}, contract(row)), below(model(row))], "lead"]
      : ["Model", model, "lead"],
    ["Outcomes", (row) => outcomeBar(row.outcomes), "wide"],
    ["Exchanges", (row) => count(exchangeCount(row)), "number"],
    ["First try", (row) => firstTry(row).valid, "number"],
    ["No good answer", (row) => count(noGoodAnswer(row.outcomes)), "number"],
    ["Degraded", (row) => count(row.outcomes.degraded ?? 0), "number"],
    ["Re-ask tokens", (row) => count(row.reask_tokens), "number"],
    ["Added, median", (row) => (row.overhead ? duration(row.overhead.median_ms) : "–"), "number"],
  ]);
}

/**
 * The most frequent first.
 * @param {Counts} codes
 * @param {string} tone
 */
export function codeTags(codes, tone) {
  const sorted = Object.entries(codes).sort(([, a], [, b]) => b - a);
  return sorted.map(([code, n]) => tag([code, h("b", {}, count(n))], tone));
}

/** @param {Field} field */
export const natureTag = ({ nature }) => h("span", { class: `nature ${nature}` }, nature);

/** @param {Field} field */
export const reaskRecord = ({ fixed, reasked }) =>
  reasked ? `re-asks fixed ${count(fixed)} of ${count(reasked)}` : "not re-asked";

/**
 * Since when a field fails, as the end of a sentence.
 * @param {Field} field
 */
export function onset({ jump, first }) {
  if (!jump) return first ? `first seen at ${moment(new Date(first))}` : "";
  return `up from ${percent(jump.before, 1)} to ${percent(jump.after, 1)} at ${moment(new Date(jump.time))}`;
}

/** @param {Field} field */
export function cost({ reask_tokens, unanswered }) {
  const costs = [
    reask_tokens > 0 && `${counted(reask_tokens, "token")} on re-asks`,
    unanswered > 0 && `${counted(unanswered, "exchange")} with no good answer`,
  ].filter(Boolean);
  return costs.length ? ` It cost ${costs.join(" and ")}.` : "";
}
