// Which field of which contract is failing, on which model, since when, and what it costs.

import { sparkline } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, percent } from "../format.js";
import {
  below,
  card,
  code,
  contractLink,
  empty,
  heading,
  link,
  modelName,
  notice,
  pathName,
  table,
  when,
} from "../parts.js";
import * as shared from "../report.js";

/** @import { Field, Report } from "../api.js" */

const FIELDS_SHOWN = 8;

/** @param {URLSearchParams} query */
export async function overview(query) {
  const report = await shared.loadReport(query);
  const picker = shared.rangePicker(report, "");
  if (!shared.exchangeCount(report.total)) {
    return [heading("Overview", `No exchanges in ${shared.lastSpan(report)}.`, picker), firstSteps()];
  }
  const failing = report.fields.filter((field) => field.failed > 0);
  const rest =
    failing.length > FIELDS_SHOWN
      ? "The costliest; each contract's page has the rest"
      : "In first answers, the costliest first";
  return [
    heading("Overview", headline(report, failing[0]), picker),
    ...ignoredNotice(report),
    shared.tiles(report.total),
    shared.outcomesCard(report),
    failing.length
      ? card("Failing fields", rest, fieldTable(failing.slice(0, FIELDS_SHOWN)))
      : card(
          "Failing fields",
          "",
          empty(
            "No field is failing",
            "A field shows here as soon as a first answer gets it wrong, even if a re-ask fixes it.",
          ),
        ),
    card(
      "Contracts and models",
      "",
      shared.seriesTable(report.series, (row) => contractLink(row.contract)),
    ),
  ];
}

/**
 * @param {Report} report
 * @param {Field | undefined} worst
 */
function headline(report, worst) {
  if (!worst)
    return `${counted(shared.exchangeCount(report.total), "exchange")} in ${shared.lastSpan(report)}, and no first answer failed.`;
  return [
    worst.path ? pathName(worst.path) : "The whole answer",
    " of ",
    contractLink(worst.contract),
    " fails in ",
    h("strong", {}, percent(worst.failed, worst.answers)),
    " of first answers on ",
    h("strong", {}, modelName(worst.model)),
    `, ${shared.onset(worst)}.${shared.cost(worst)}`,
  ];
}

/** @param {Report} report */
function ignoredNotice({ ignored }) {
  const each = Object.entries(ignored).flatMap(([name, n], index) => [
    index > 0 && ", ",
    contractLink(name),
    ` (${counted(n, "keyword")})`,
  ]);
  const title = "Some keywords of requests' schemas are not enforced.";
  return each.length ? [notice("warn", title, "See which, and why, under ", each, ".")] : [];
}

/** @param {Field[]} fields */
function fieldTable(fields) {
  /** @type {(field: Field) => Node} */
  const name = ({ contract, path }) => h("a", { href: link("contract", { name: contract }) }, pathName(path));
  /** @type {(field: Field) => Node} */
  const rate = ({ failed, answers, trend }) =>
    h("div", { class: "rate" }, h("b", {}, percent(failed, answers)), sparkline(trend));
  return table(fields, [
    ["Field", (field) => [name(field), below(`${field.contract} on ${modelName(field.model)}`)], "lead"],
    ["Fails", rate],
    ["Codes", (field) => h("div", { class: "tags" }, shared.codeTags(field.violations, "bad").slice(0, 3))],
    ["Since", since],
    ["Failures are", (field) => [shared.natureTag(field), below(shared.reaskRecord(field))]],
    ["Re-ask tokens", (field) => count(field.reask_tokens), "number"],
    ["No good answer", (field) => count(field.unanswered), "number"],
  ]);
}

/** @param {Field} field */
function since({ jump, first }) {
  if (jump) return [when(jump.time)[0], h("small", { class: "bad" }, `up from ${percent(jump.before, 1)}`)];
  return first && when(first);
}

function firstSteps() {
  return h(
    "section",
    { class: "card" },
    empty(
      "Waiting for an exchange",
      "Give an app the proxy's address as its base URL, and send a request that has a schema or tools. To look around first, run ",
      code("shapegate demo"),
      " or open the ",
      h("a", { href: link("playground") }, "playground"),
      ".",
    ),
  );
}
