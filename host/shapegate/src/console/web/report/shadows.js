// What would change if a shadow contract were enforced.

import { rate } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, percent, ranked, sum } from "../format.js";
import { card, contractLink, countTags, pathName, table } from "../parts.js";
import { inApps } from "./fields.js";
import { shortened } from "./scope.js";

/** @import { Child } from "../dom.js" */
/** @import { Report, Shadow } from "../api.js" */
/** @import { Scope } from "./scope.js" */

const FIELDS_SHOWN = 5;

/** @type {(report: Report, scope: Scope) => Node[]} */
export function shadowCards({ shadows }, scope) {
  return shadows.map((shadow) => {
    const [fields, more] = shortened(shadow.fields, FIELDS_SHOWN, `${shadow.contract}/${shadow.shadow}`, scope);
    return card(
      ["If ", contractLink(shadow.shadow), " replaced ", contractLink(shadow.contract)],
      "A shadow, which changes nothing that apps get",
      h("div", { class: "body" }, h("p", {}, verdict(shadow), unjudged(shadow))),
      fields.length > 0 &&
        table(fields, [
          ["Field", ({ path }) => pathName(path), "lead"],
          ["Newly refused", ({ answers }) => rate(answers, shadow.answers)],
          ["Codes", ({ violations }) => h("div", { class: "tags" }, countTags(violations, "bad")), "full"],
        ]),
      more,
    );
  });
}

/** @type {(shadow: Shadow) => Child} */
function verdict({ answers, newly_refused, newly_passed, refused, refused_live, apps }) {
  if (!answers) return "The shadow has judged no answer.";
  return [
    `Of ${counted(answers, "first answer")}, `,
    h("strong", {}, newly_refused ? `${count(newly_refused)} more would be refused` : "no more would be refused"),
    inApps(apps),
    newly_passed > 0 && `, and ${count(newly_passed)} that ${newly_passed === 1 ? "is" : "are"} refused now would pass`,
    ".",
    refused !== refused_live &&
      ` Refusals would go from ${percent(refused_live, answers)} to ${percent(refused, answers)}, before any re-ask.`,
  ];
}

/** @param {Shadow} shadow */
function unjudged({ skipped }) {
  const all = sum(Object.values(skipped));
  const reasons = ranked(skipped).map(([reason]) => reason);
  return all > 0 && ` It could not judge ${counted(all, "answer")} (${reasons.join(", ")}).`;
}
