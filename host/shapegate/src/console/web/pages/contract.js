// One contract: its fields as a tree, how each fails, and what to try.

import { api } from "../api.js";
import { meter } from "../charts.js";
import { h } from "../dom.js";
import { counted, moment, percent, sum } from "../format.js";
import { REASONS } from "../outcomes.js";
import {
  card,
  code,
  empty,
  findings,
  heading,
  ignoredCard,
  link,
  modelName,
  muted,
  notice,
  pathName,
  prose,
  table,
} from "../parts.js";
import * as shared from "../report.js";

/** @import { Counts, Declared, Field, Report, Status } from "../api.js" */
/** @typedef {{ path: string, declared?: Declared, fields: Field[] }} Branch */

const DIAGNOSES_SHOWN = 6;
const DEEPEST_INDENT = 8;

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function contract(query, status) {
  const name = query.get("name") ?? "";
  const [report, { outline, advice }] = await Promise.all([
    shared.loadReport(query, { contract: name }),
    api.contract(name),
  ]);
  const configured = status.contracts.some((contract) => contract.name === name);
  const lede = [
    configured ? "A contract from the config." : "A schema that requests bring themselves.",
    outline && [" Schema ", code(outline.fingerprint), "."],
  ];
  const head = heading(
    name,
    lede,
    h("a", { class: "button", href: link("exchanges", { contract: name }) }, "Exchanges"),
    configured && h("a", { class: "button", href: link("playground", { contract: name }) }, "Try in the playground"),
    shared.rangePicker(report, "contract", { name }),
  );
  const idle = !report.series.length;
  const failing = report.fields.filter((field) => field.failed > 0).slice(0, DIAGNOSES_SHOWN);
  const branches = tree(outline?.fields ?? [], report.fields);
  return [
    head,
    await unusedNotice(name, report),
    idle
      ? h(
          "section",
          { class: "card" },
          empty(
            `No exchanges in ${shared.lastSpan(report)}`,
            "Choose a longer range, or send a request that this contract governs.",
          ),
        )
      : shared.tiles(report.total),
    ignoredCard(outline?.ignored ?? []),
    branches.length > 0 && card("Fields", "In first answers, on all models", fieldTree(branches, report.total.answers)),
    failing.length > 0 &&
      card("What to try", "The costliest first", h("div", { class: "diagnoses" }, failing.map(diagnosis))),
    advice.length > 0 &&
      card(
        "Advice on the schema",
        ["From ", code("shapegate lint")],
        h("div", { class: "body" }, findings(advice, "warn")),
      ),
    !idle && shared.outcomesCard(report),
    !idle && card("Models", "", shared.seriesTable(report.series)),
  ].filter((node) => node instanceof Node);
}

/**
 * The counts know no reasons, so this reads the newest page of the contract's skipped exchanges.
 * @param {string} name
 * @param {Report} report
 */
async function unusedNotice(name, report) {
  if (!report.total.outcomes.skipped) return null;
  const { entries, next } = await api.exchanges(new URLSearchParams({ contract: name, outcome: "skipped" }));
  const recent = entries.filter(({ timestamp }) => Date.parse(timestamp) >= report.start * 1000);
  const unused = recent.filter(({ reason }) => reason === "contract-unused");
  const [latest] = unused;
  if (!latest) return null;
  const more = next !== null && recent.length === entries.length ? "at least " : "";
  const tool = latest.attempts[0]?.answers[0]?.tool;
  return notice(
    "warn",
    `This contract was applied to nothing in ${more}${counted(unused.length, "exchange")} in ${shared.lastSpan(report)}.`,
    prose(REASONS["contract-unused"] ?? ""),
    " In ",
    h("a", { href: link("exchange", { id: latest.id }) }, `the latest, at ${moment(new Date(latest.timestamp))}`),
    tool ? [", the model called ", code(tool), "."] : ", the model answered in text.",
  );
}

/**
 * The declared fields in the schema's order. A path that failed but is not among them, as from
 * an earlier schema, goes under its parent.
 * @param {Declared[]} declared
 * @param {Field[]} fields
 */
function tree(declared, fields) {
  /** @type {Map<string, Branch & { children: string[] }>} */
  const branches = new Map();
  /** @type {(path: string) => Branch & { children: string[] }} */
  const branch = (path) => {
    const known = branches.get(path);
    if (known) return known;
    if (path) branch(path.slice(0, Math.max(0, path.lastIndexOf("/")))).children.push(path);
    const made = { path, fields: [], children: [] };
    branches.set(path, made);
    return made;
  };
  for (const field of declared) branch(field.path).declared = field;
  for (const field of fields) branch(field.path).fields.push(field);
  /** @type {(path: string) => Branch[]} */
  const flatten = (path) => [branch(path), ...branch(path).children.flatMap(flatten)];
  return branches.size ? flatten("") : [];
}

/**
 * @param {Branch[]} branches
 * @param {number} answers
 */
function fieldTree(branches, answers) {
  /** @type {(branch: Branch, what: "failed" | "changed") => number} */
  const total = ({ fields }, what) => sum(fields.map((field) => field[what]));
  /** @type {(branch: Branch, kind: "violations" | "changes", tone: string) => Node[]} */
  const codes = ({ fields }, kind, tone) => shared.codeTags(merged(fields.map((field) => field[kind])), tone);
  /** @type {(branch: Branch) => Node} */
  const rate = (branch) => {
    const failed = total(branch, "failed");
    return h(
      "div",
      { class: "rate" },
      failed ? [h("b", {}, percent(failed, answers)), meter(failed / answers)] : muted("–"),
    );
  };
  const drawn = table(branches, [
    ["Field", fieldName, "lead"],
    ["Fails", rate],
    [
      "Failures are",
      ({ fields }) =>
        fields
          .filter((field) => field.failed > 0)
          .slice(0, 1)
          .map(shared.natureTag),
    ],
    ["Changed", (branch) => total(branch, "changed") > 0 && percent(total(branch, "changed"), answers), "number"],
    [
      "Codes",
      (branch) =>
        branch.fields.length > 0 &&
        h("div", { class: "tags" }, codes(branch, "violations", "bad"), codes(branch, "changes", "info")),
    ],
  ]);
  drawn.classList.add("tree");
  return drawn;
}

/** @param {Branch} branch */
function fieldName({ path, declared }) {
  const steps = path.split("/").slice(1);
  const last = steps.at(-1)?.replaceAll("~1", "/").replaceAll("~0", "~");
  return h(
    "div",
    { class: "branch", title: path },
    steps.slice(0, DEEPEST_INDENT).map(() => h("i")),
    last === undefined ? pathName("") : h("code", { class: "path" }, last),
    declared && muted(declared.type, !declared.required && ", optional"),
  );
}

/** @param {Counts[]} counts */
function merged(counts) {
  /** @type {Map<string, number>} */
  const all = new Map();
  for (const [code, n] of counts.flatMap(Object.entries)) all.set(code, (all.get(code) ?? 0) + n);
  return Object.fromEntries(all);
}

/** @param {Field} field */
function diagnosis(field) {
  const { contract, model, path } = field;
  return h(
    "article",
    {},
    h(
      "div",
      {},
      h("h3", {}, pathName(path), muted(` on ${modelName(model)} `), shared.natureTag(field)),
      h(
        "p",
        {},
        `Fails in ${percent(field.failed, field.answers)} of first answers, ${shared.onset(field)}; ${shared.reaskRecord(field)}.${shared.cost(field)}`,
      ),
      h("a", { href: link("exchanges", { contract, model, path }) }, "See these exchanges"),
    ),
    h(
      "dl",
      {},
      field.remedies.map(({ about, text }) => [h("dt", {}, about), h("dd", {}, prose(text))].flat()),
    ),
  );
}
