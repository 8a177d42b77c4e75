// How a field fails, in words and in a table.

import { rate, sparkline } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, moment, percent, ranked, tokenCount } from "../format.js";
import { appName, below, card, countTags, modelName, pathName, table, when } from "../parts.js";
import { contractAddress, shortened } from "./scope.js";

/** @import { Child } from "../dom.js" */
/** @import { Field, Report } from "../api.js" */
/** @import { Scope } from "./scope.js" */

const FIELDS_SHOWN = 8;
const CODES_SHOWN = 3;

/** @param {Report} report */
export const failedFields = ({ fields }) => fields.filter((field) => field.failed > 0);

/** @param {Field} field */
export function natureTag({ nature, stopped }) {
  const word = stopped ? "stopped" : nature;
  return h("span", { class: `nature ${word}` }, word);
}

/** @param {Field} field */
export function reaskRecord({ fixed, reasks, escalated, rescued }) {
  const parts = [
    reasks > 0 && `${count(fixed)} of ${counted(reasks, "re-ask")} fixed it`,
    escalated > 0 && `another model fixed ${count(rescued)} of ${count(escalated)}`,
  ];
  return parts.filter(Boolean).join(", and ") || "not re-asked";
}

/**
 * How often and since when a field fails, after its name.
 * @param {Field} field
 * @param {(Node | string)[]} on the words for its model and app
 * @returns {Child}
 */
export function failure({ failed, answers, stopped, last, jump, first }, on = []) {
  if (stopped && last) {
    return [`failed ${counted(failed, "time")}`, on, ` until ${moment(new Date(last))}, and has not failed since`];
  }
  const onset = jump
    ? `, up from ${percent(jump.before, 1)} to ${percent(jump.after, 1)} at ${moment(new Date(jump.time))}`
    : first && `, first seen at ${moment(new Date(first))}`;
  return ["fails in ", h("strong", {}, percent(failed, answers)), " of first answers", on, onset];
}

/**
 * The counts do not say which field an unreported call was for, so any of its series may be.
 * @type {(field: Field, report: Report) => number}
 */
function unreported({ contract, model, reasks, escalated }, { series }) {
  const own = series.find((row) => row.contract === contract && row.model === model);
  return (reasks || escalated) && (own?.unreported ?? 0);
}

/** @type {(field: Field, report: Report) => string} */
export function cost(field, report) {
  const { reask_tokens, unanswered } = field;
  const costs = [
    reask_tokens > 0 && `${tokenCount(reask_tokens, unreported(field, report))} tokens on re-asks`,
    unanswered > 0 && `${counted(unanswered, "exchange")} with no good answer`,
  ].filter(Boolean);
  return costs.length ? ` It cost ${costs.join(" and ")}.` : "";
}

/**
 * The apps in which something happened, unless none of them has a name.
 * @param {Record<string, number>} apps
 */
export function inApps(apps) {
  const [first, ...others] = ranked(apps).map(([app]) => app);
  if (first === undefined || (!first && !others.length)) return "";
  return ` in ${appName(first)}${others.length ? ` and ${counted(others.length, "other app")}` : ""}`;
}

/** @type {(report: Report, scope: Scope) => Node | false} */
export function fieldsCard(report, scope) {
  const [fields, more] = shortened(failedFields(report), FIELDS_SHOWN, "fields", scope);
  /** @type {(field: Field) => Child} */
  const name = ({ contract, path, model, apps }) => [
    h("a", { href: contractAddress(scope, contract) }, pathName(path)),
    below(`${contract} on ${modelName(model)}`, inApps(apps)),
  ];
  return (
    fields.length > 0 &&
    card(
      "Failing fields",
      "In first answers, the costliest first",
      table(fields, [
        ["Field", name, "lead"],
        ["Fails", (field) => rate(field.failed, field.answers, sparkline(field.trend))],
        ["Codes", (field) => h("div", { class: "tags" }, countTags(field.violations, "bad").slice(0, CODES_SHOWN))],
        ["Since", since],
        ["Failures are", (field) => [natureTag(field), below(reaskRecord(field))]],
        ["Re-ask tokens", (field) => tokenCount(field.reask_tokens, unreported(field, report)), "number"],
        ["No good answer", (field) => count(field.unanswered), "number"],
      ]),
      more,
    )
  );
}

/** @param {Field} field */
function since({ jump, first, last, stopped }) {
  if (stopped && first && last) return [when(first)[0], below(`until ${moment(new Date(last))}`)];
  if (jump) return [when(jump.time)[0], h("small", { class: "bad" }, `up from ${percent(jump.before, 1)}`)];
  return first && when(first);
}
