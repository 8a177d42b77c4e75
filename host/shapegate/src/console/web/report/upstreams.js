// Calls that upstreams refused or failed.

import { rate, sparkline } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, moment, ranked, sum } from "../format.js";
import { errorName } from "../outcomes.js";
import { card, table, tag } from "../parts.js";
import { exchangesAddress } from "./scope.js";

/** @import { Report, Upstream } from "../api.js" */
/** @import { Scope } from "./scope.js" */

const RECENT_CALLS = 20;
const FEWEST_ERRORS = 5;
const ERROR_SHARE = 0.05;

/**
 * An upstream's latest calls, in whole points of the range.
 * @param {Upstream} upstream
 */
function recent({ points }) {
  let [calls, errors] = [0, 0];
  for (const point of points.toReversed()) {
    if (calls >= RECENT_CALLS) break;
    [calls, errors] = [calls + point[0], errors + point[1]];
  }
  return { calls, errors };
}

/**
 * A sentence for each upstream that is failing now.
 * @type {(report: Report, scope: Scope) => Node[]}
 */
export function outages({ upstreams }, scope) {
  return upstreams.flatMap((upstream) => {
    const { calls, errors } = recent(upstream);
    const isFailing = errors > calls / 2 || (errors >= FEWEST_ERRORS && errors > ERROR_SHARE * calls);
    const sentence = [
      h("strong", { class: "bad" }, `The upstream ${upstream.upstream} is failing:`),
      ` ${count(errors)} of its last ${counted(calls, "call")} ended in `,
      h("a", { href: exchangesAddress(scope, { error: "" }) }, "an error"),
      ". ",
    ];
    return isFailing ? [h("span", {}, sentence)] : [];
  });
}

/** @type {(report: Report, scope: Scope) => Node | false} */
export function upstreamsCard({ upstreams, start, step }, scope) {
  /** @type {(upstream: Upstream) => number} */
  const failed = ({ errors }) => sum(Object.values(errors));
  /** @type {(upstream: Upstream) => Node} */
  const kinds = ({ errors }) =>
    h(
      "div",
      { class: "tags" },
      ranked(errors).map(([error, n]) =>
        h(
          "a",
          { href: exchangesAddress(scope, { error }) },
          tag([errorName(error), h("b", {}, `×${count(n)}`)], "bad"),
        ),
      ),
    );
  /** @type {(upstream: Upstream) => string} */
  const period = ({ points }) => {
    const hit = points.map(([, errors]) => errors > 0);
    const [from, to] = [hit.indexOf(true), hit.lastIndexOf(true) + 1].map((point) =>
      moment(new Date(Math.min((start + point * step) * 1000, Date.now()))),
    );
    return `${from} and ${to}`;
  };
  /** @type {(upstream: Upstream) => Node} */
  const trend = ({ points }) => sparkline(points.map(([calls, errors]) => (calls ? errors / calls : null)));
  const troubled = upstreams.filter(failed);
  return (
    troubled.length > 0 &&
    card(
      "Upstream errors",
      "Of all calls, re-asks included",
      table(troubled, [
        ["Upstream", ({ upstream }) => upstream, "lead"],
        ["Calls that failed", (upstream) => rate(failed(upstream), upstream.calls, trend(upstream)), "wide"],
        ["Errors", kinds, "full"],
        ["Between", period, "full"],
        ["Calls", ({ calls }) => count(calls), "number"],
      ]),
    )
  );
}
