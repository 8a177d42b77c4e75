// One contract: its fields as a tree, how each fails, and what to try.

import { api } from "../api.js";
import { h } from "../dom.js";
import { counted, moment } from "../format.js";
import { REASONS } from "../outcomes.js";
import {
  card,
  code,
  contractLink,
  emptyCard,
  findings,
  heading,
  ignoredCard,
  link,
  modelName,
  muted,
  notice,
  pathName,
  prose,
} from "../parts.js";
import { appsCard } from "../report/apps.js";
import { cost, failedFields, failure, inApps, natureTag, reaskRecord } from "../report/fields.js";
import { opinionsCard } from "../report/opinions.js";
import { exchangesAddress, lastSpan, loadReport, scopeControls, shortened } from "../report/scope.js";
import { shadowCards } from "../report/shadows.js";
import { outcomesCard, pluginNotices, recoveredCard, seriesTable, tiles } from "../report/summary.js";
import { treeCard } from "../report/tree.js";
import { upstreamsCard } from "../report/upstreams.js";

/** @import { Field, Report, Status } from "../api.js" */
/** @import { Scope } from "../report/scope.js" */

const DIAGNOSES_SHOWN = 6;

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function contract(query, status) {
  const name = query.get("name") ?? "";
  const [[report, scope], { outline, advice }] = await Promise.all([
    loadReport("contract", query, { contract: name }),
    api.contract(name),
  ]);
  const configured = status.contracts.some((contract) => contract.name === name);
  const idle = !report.series.length;
  if (!configured && !outline && idle) {
    const seen = (await api.exchanges(new URLSearchParams({ contract: name }))).contracts;
    if (!seen.includes(name)) return unknown(name, [...status.contracts.map(({ name }) => name), ...seen]);
  }
  const shadowed = status.contracts.filter(({ shadow }) => shadow === name);
  const lede = [
    configured
      ? "A contract from the config."
      : "It is not in the config. It names a schema or a tool that requests bring, or a contract that was removed.",
    shadowed.flatMap((live) => [" It is the shadow of ", contractLink(live.name), "."]),
    outline && [" Schema ", code(outline.fingerprint), "."],
  ];
  const [failed, more] = shortened(failedFields(report), DIAGNOSES_SHOWN, "fields", scope);
  const diagnoses = failed.map((field) => diagnosis(field, report, scope));
  return [
    heading(
      name,
      lede,
      h("a", { class: "button", href: exchangesAddress(scope) }, "Exchanges"),
      configured && h("a", { class: "button", href: link("playground", { contract: name }) }, "Try in the playground"),
      scopeControls(report, scope),
    ),
    ...pluginNotices(report, scope),
    await unusedNotice(report, scope),
    idle
      ? !report.shadows.length &&
        emptyCard(
          `No exchanges in ${lastSpan(report)}`,
          "Choose a longer range, or send a request that this contract governs.",
        )
      : tiles(report),
    upstreamsCard(report, scope),
    ...shadowCards(report, scope),
    ignoredCard(outline?.ignored ?? []),
    treeCard(outline?.fields ?? [], report),
    failed.length > 0 && card("What to try", "The costliest first", h("div", { class: "diagnoses" }, diagnoses), more),
    opinionsCard(report, scope),
    recoveredCard(report, scope),
    advice.length > 0 &&
      card(
        "Advice on the schema",
        ["From ", code("shapegate lint")],
        h("div", { class: "body" }, findings(advice, "warn")),
      ),
    !idle && outcomesCard(report),
    !idle && card("Models", "", seriesTable(report, scope)),
    !idle && appsCard(report, scope),
  ].filter((node) => node instanceof Node);
}

/**
 * @param {string} name
 * @param {string[]} known
 */
function unknown(name, known) {
  const links = [...new Set(known)].flatMap((other, index) => [
    index ? ", " : " These are known: ",
    contractLink(other),
  ]);
  return [heading(name, ""), emptyCard("No such contract", "Neither the config nor the journal has this name.", links)];
}

/** @type {(report: Report, scope: Scope) => Promise<Node | false>} */
async function unusedNotice(report, scope) {
  const reason = "contract-unused";
  const unused = report.total.reasons[reason];
  if (!unused) return false;
  const [latest] = (await api.exchanges(new URLSearchParams({ ...scope.filter, reason }))).entries;
  const tool = latest?.attempts[0]?.answers[0]?.tool;
  return notice(
    "warn",
    `This contract was applied to nothing in ${counted(unused, "exchange")} in ${lastSpan(report)}.`,
    prose(REASONS[reason] ?? ""),
    latest && [
      " In ",
      h("a", { href: link("exchange", { id: latest.id }) }, `the latest, at ${moment(new Date(latest.timestamp))}`),
      tool ? [", the model called ", code(tool), "."] : ", the model answered in text.",
    ],
  );
}

/** @type {(field: Field, report: Report, scope: Scope) => Node} */
function diagnosis(field, report, scope) {
  const { model, path, apps, remedies } = field;
  return h(
    "article",
    {},
    h(
      "div",
      {},
      h("h3", {}, pathName(path), muted(` on ${modelName(model)}${inApps(apps)} `), natureTag(field)),
      h("p", {}, "It ", failure(field), `; ${reaskRecord(field)}.${cost(field, report)}`),
      h("a", { href: exchangesAddress(scope, { model, path }) }, "See these exchanges"),
    ),
    remedies.length > 0 &&
      h(
        "dl",
        {},
        remedies.map(({ about, text }) => [h("dt", {}, about), h("dd", {}, prose(text))]),
      ),
  );
}
