// Which app is failing, and what each one spends.

import { h } from "../dom.js";
import { count, tokenCount } from "../format.js";
import { appName, below, card, modelName, table } from "../parts.js";
import { shortened } from "./scope.js";
import { exchangeCount, noGoodAnswer, summaryColumns } from "./summary.js";

/** @import { Report, Summary } from "../api.js" */
/** @import { Scope } from "./scope.js" */

const APPS_SHOWN = 8;
const PURPOSES = { first: "First attempts", reask: "Re-asks", opinion: "Second opinions" };

/** All apps, or the tokens of the one in scope. @type {(report: Report, scope: Scope) => Node | false} */
export const appsCard = (report, scope) =>
  scope.filter.app === undefined ? allApps(report, scope) : tokensCard(report);

/** @type {(report: Report, scope: Scope) => Node | false} */
function allApps({ apps, total }, scope) {
  /** @type {(app: Summary) => number} */
  const trouble = (app) => noGoodAnswer(app.outcomes) + app.upstream_errors;
  const sorted = apps.toSorted((a, b) => trouble(b) - trouble(a) || exchangeCount(b) - exchangeCount(a));
  const [rows, more] = shortened(sorted, APPS_SHOWN, "apps", scope);
  return (
    apps.some(({ app }) => app) &&
    card(
      "Apps",
      "The one with the most failures first",
      table(rows, [
        ["App", ({ app }) => h("a", { href: scope.here({ app }) }, appName(app)), "lead"],
        ...summaryColumns(total),
        ["All tokens", (app) => tokenCount(app.tokens, app.unreported), "number"],
      ]),
      more,
    )
  );
}

/** @param {Report} report */
function tokensCard({ spending }) {
  return (
    spending.length > 0 &&
    card(
      "Tokens",
      "As the upstreams reported them",
      table(spending, [
        ["Model", (row) => [modelName(row.model), below(`at ${row.upstream}`)], "lead"],
        ["Spent on", (row) => PURPOSES[row.kind], "full"],
        ["Calls", (row) => count(row.calls), "number"],
        ["Input", (row) => tokenCount(row.input_tokens, row.unreported), "number"],
        ["Output", (row) => tokenCount(row.output_tokens, row.unreported), "number"],
      ]),
    )
  );
}
