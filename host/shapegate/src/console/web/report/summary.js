// The counts of exchanges: as tiles, over time, and by contract and model.

import { legend, outcomeBar, outcomeChart } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, duration, percent, span, sum, tokenCount } from "../format.js";
import { NO_GOOD_ANSWER } from "../outcomes.js";
import { below, card, code, modelName, muted, notice, table, tag } from "../parts.js";
import { contractAddress, exchangesAddress, lastSpan } from "./scope.js";

/** @import { Child } from "../dom.js" */
/** @import { Counts, Report, Series, Summary } from "../api.js" */
/** @import { Column } from "../parts.js" */
/** @import { Scope } from "./scope.js" */

/** @param {Summary} summary */
export const exchangeCount = ({ outcomes }) => sum(Object.values(outcomes));

/** @param {Counts} outcomes */
export const noGoodAnswer = (outcomes) => sum(NO_GOOD_ANSWER.map((outcome) => outcomes[outcome] ?? 0));

/** @param {Summary} summary */
function firstTry(summary) {
  const { valid = 0, repaired = 0, skipped = 0, cancelled = 0 } = summary.outcomes;
  const judged = exchangeCount(summary) - skipped - cancelled;
  return { judged, valid: percent(valid, judged), repaired: percent(valid + repaired, judged) };
}

/** @param {Report} report */
export function tiles({ total, spending }) {
  /** @type {(name: string, value: string, note: string, tone?: string | false) => Node} */
  const tile = (name, value, note, tone) =>
    h("div", {}, h("dt", {}, name), h("dd", { class: tone }, value), h("dd", { class: "note" }, note));
  const all = exchangeCount(total);
  /** @type {(n: number) => string} */
  const share = (n) => `${percent(n, all)} of ${counted(all, "exchange")}`;
  const { judged, valid, repaired } = firstTry(total);
  const degraded = total.outcomes.degraded ?? 0;
  const bad = noGoodAnswer(total.outcomes);
  const observed = noGoodAnswer(total.observed);
  const { overhead, reasks, reask_tokens, upstream_errors, unreported } = total;
  const unknown = sum(spending.map((row) => (row.kind === "reask" ? row.unreported : 0)));
  const wait = reasks ? `, ${duration(total.reask_ms / reasks)} a re-ask` : "";
  return h(
    "dl",
    { class: "tiles card" },
    tile("Valid on the first try", valid, judged ? `${repaired} with repairs` : "No answer was judged"),
    tile(
      "No good answer",
      judged ? count(bad) : "–",
      observed ? `${count(observed)} of them only observed` : judged ? share(bad) : "No answer was judged",
      bad > 0 && "bad",
    ),
    tile(
      "Degraded",
      count(degraded),
      degraded ? "Each got the fallback" : "No fallback was used",
      degraded > 0 && "warn",
    ),
    tile("Upstream errors", count(upstream_errors), share(upstream_errors), upstream_errors > 0 && "bad"),
    tile(
      "Tokens on re-asks",
      tokenCount(reask_tokens, unknown),
      !reasks
        ? "No re-asks"
        : unreported
          ? `In ${counted(reasks, "re-ask")}`
          : `${percent(reask_tokens, total.tokens)} of all, in ${counted(reasks, "re-ask")}`,
      unknown > 0 && "words",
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
 * What a table of series and a table of apps both show.
 * @param {Summary} total
 * @returns {Column<Summary>[]}
 */
export const summaryColumns = (total) => [
  ["Outcomes", (row) => outcomeBar(row.outcomes), "wide"],
  ["Exchanges", (row) => count(exchangeCount(row)), "number"],
  ["First try", (row) => firstTry(row).valid, "number"],
  ["No good answer", (row) => count(noGoodAnswer(row.outcomes)), "number"],
  total.upstream_errors > 0 && ["Upstream errors", (row) => count(row.upstream_errors), "number"],
  ["Re-ask tokens", (row) => tokenCount(row.reask_tokens, row.reasks && row.unreported), "number"],
];

/** @type {(scope: Scope) => Column<Series>} */
function seriesName(scope) {
  /** @type {(row: Series) => Child} */
  const model = (row) => [modelName(row.model), Object.keys(row.observed).length > 0 && [" ", tag("observed")]];
  /** @type {(row: Series) => Node} */
  const contract = ({ contract }) =>
    contract ? h("a", { href: contractAddress(scope, contract) }, contract) : muted("no contract");
  return scope.filter.contract === undefined
    ? ["Contract", (row) => [contract(row), below(model(row))], "lead"]
    : ["Model", model, "lead"];
}

/** @type {(report: Report, scope: Scope) => Node} */
export function seriesTable({ series, total }, scope) {
  return table(series, [
    seriesName(scope),
    ...summaryColumns(total),
    ["Degraded", (row) => count(row.outcomes.degraded ?? 0), "number"],
    ["Added, median", (row) => (row.overhead ? duration(row.overhead.median_ms) : "–"), "number"],
  ]);
}

/** @type {(report: Report, scope: Scope) => Node | false} */
export function recoveredCard({ series }, scope) {
  const rows = series.filter((row) => row.recovered_calls > 0);
  /** @type {(row: Series) => Node} */
  const calls = ({ model, recovered_calls }) =>
    h("a", { href: exchangesAddress(scope, { model, code: "call-from-text" }) }, counted(recovered_calls, "call"));
  return (
    rows.length > 0 &&
    card(
      "Calls recovered from text",
      "The upstream sent these tool calls as prose. Check its tool parser for the model",
      table(rows, [
        seriesName(scope),
        ["Recovered", calls, "number"],
        ["Of first answers", (row) => percent(row.recovered_calls, row.answers), "number"],
      ]),
    )
  );
}

/** @type {(report: Report, scope: Scope) => Node[]} */
export function pluginNotices(report, scope) {
  return Object.entries(report.total.plugin_failures).map(([plugin, n]) =>
    notice(
      "bad",
      `A plugin failed on ${counted(n, "answer")} in ${lastSpan(report)}:`,
      [code(plugin), ". "],
      h("a", { href: exchangesAddress(scope, { failed_plugin: plugin }) }, "See these exchanges"),
    ),
  );
}
