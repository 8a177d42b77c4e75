// What is failing, in which app and on which model, since when, and what it costs.

import { h } from "../dom.js";
import { firstSteps } from "../first-steps.js";
import { count, counted } from "../format.js";
import { appName, card, contractLink, emptyCard, heading, modelName, notice, pathName } from "../parts.js";
import { appsCard } from "../report/apps.js";
import { cost, failedFields, failure, fieldsCard, inApps } from "../report/fields.js";
import { opinionsCard } from "../report/opinions.js";
import { contractAddress, lastSpan, loadReport, scopeControls } from "../report/scope.js";
import { shadowCards } from "../report/shadows.js";
import { exchangeCount, outcomesCard, pluginNotices, recoveredCard, seriesTable, tiles } from "../report/summary.js";
import { outages, upstreamsCard } from "../report/upstreams.js";

/** @import { Field, Report, Status } from "../api.js" */
/** @import { Scope } from "../report/scope.js" */

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function overview(query, status) {
  const [report, scope] = await loadReport("", query);
  const controls = scopeControls(report, scope);
  const title = scope.filter.app === undefined ? "Overview" : `Overview of ${appName(scope.filter.app)}`;
  if (!exchangeCount(report.total)) {
    return [
      heading(title, `No exchanges in ${lastSpan(report)}.`, controls),
      report.has_history
        ? emptyCard(
            "Nothing in this range",
            `To see other exchanges, choose a longer range${scope.filter.app === undefined ? "" : " or another app"}.`,
          )
        : firstSteps(status),
    ];
  }
  const failing = outages(report, scope);
  const [worst] = failedFields(report);
  const lede = worst ? headline(worst, report, scope) : !failing.length && allClear(report);
  const upstreams = upstreamsCard(report, scope);
  return [
    heading(title, h("span", {}, failing, lede), controls),
    ...pluginNotices(report, scope),
    ignoredNotice(report),
    tiles(report),
    failing.length > 0 && upstreams,
    outcomesCard(report),
    fieldsCard(report, scope),
    failing.length === 0 && upstreams,
    appsCard(report, scope),
    ...shadowCards(report, scope),
    opinionsCard(report, scope),
    recoveredCard(report, scope),
    card("Contracts and models", "", seriesTable(report, scope)),
  ].filter((node) => node instanceof Node);
}

/** @param {Report} report */
function allClear(report) {
  const { answers, upstream_errors } = report.total;
  return [
    `${counted(exchangeCount(report.total), "exchange")} in ${lastSpan(report)}`,
    upstream_errors > 0 ? `, ${count(upstream_errors)} of them with an upstream error.` : ".",
    answers ? " No field of a first answer failed." : " No answer was judged.",
  ];
}

/** @type {(worst: Field, report: Report, scope: Scope) => Node} */
function headline(worst, report, scope) {
  return h(
    "span",
    {},
    worst.stopped && "No field is failing now. ",
    worst.path ? pathName(worst.path) : "The whole answer",
    [" of ", h("a", { href: contractAddress(scope, worst.contract) }, worst.contract), " "],
    failure(worst, [" on ", h("strong", {}, modelName(worst.model)), inApps(worst.apps)]),
    `.${cost(worst, report)}`,
  );
}

/** @param {Report} report */
function ignoredNotice({ ignored }) {
  const each = Object.entries(ignored).flatMap(([name, n], index) => [
    index > 0 && ", ",
    contractLink(name),
    ` (${counted(n, "keyword")})`,
  ]);
  const title = "Some keywords of requests' schemas are not enforced.";
  return each.length > 0 && notice("warn", title, "See which, and why, under ", each, ".");
}
