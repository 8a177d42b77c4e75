// Where a second model disagrees with the first, and what asking it costs.

import { rate } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, percent, ranked, sum, tokenCount } from "../format.js";
import { COMPARISONS } from "../outcomes.js";
import { below, card, facts, modelName, pathName, table } from "../parts.js";
import { exchangesAddress, shortened } from "./scope.js";

/** @import { Child } from "../dom.js" */
/** @import { Field, Report } from "../api.js" */
/** @import { Scope } from "./scope.js" */

const FIELDS_SHOWN = 5;

/** @type {(report: Report, scope: Scope) => Node | false} */
export function opinionsCard({ total, spending, fields }, scope) {
  const calls = spending.filter(({ kind }) => kind === "opinion");
  const results = ranked(total.comparisons);
  if (!calls.length && !results.length) return false;
  const tokens = sum(calls.map((row) => row.input_tokens + row.output_tokens));
  const spent = tokenCount(tokens, sum(calls.map((row) => row.unreported)));
  const disputed = fields.filter((field) => field.disagreed > 0).sort((a, b) => b.disagreed - a.disagreed);
  const [rows, more] = shortened(disputed, FIELDS_SHOWN, "disagreements", scope);
  /** @type {(field: Field) => Child} */
  const name = ({ contract, model, path }) => [
    h("a", { href: exchangesAddress(scope, { contract, model, path }) }, pathName(path)),
    below(`${contract} on ${modelName(model)}`),
  ];
  return card(
    "Second opinions",
    `${counted(sum(calls.map((row) => row.calls)), "call")} to other models`,
    facts([
      ...results.map(([result, n]) => /** @type {[string, Child]} */ ([COMPARISONS[result] ?? result, count(n)])),
      ["Extra tokens", total.unreported ? spent : `${spent} (${percent(tokens, total.tokens)} of all)`],
    ]),
    rows.length > 0 &&
      table(rows, [
        ["Field", name, "lead"],
        ["The models disagree", (field) => rate(field.disagreed, field.compared)],
        ["Answers", (field) => `${count(field.disagreed)} of ${count(field.compared)}`, "number"],
      ]),
    more,
  );
}
