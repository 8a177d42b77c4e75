// A contract's fields as a tree.

import { rate } from "../charts.js";
import { h } from "../dom.js";
import { percent, sum } from "../format.js";
import { card, countTags, modelName, muted, pathName, table } from "../parts.js";
import { natureTag } from "./fields.js";

/** @import { Counts, Declared, Field, Report } from "../api.js" */
/** @typedef {{ path: string, declared?: Declared, fields: Field[] }} Branch */

const DEEPEST_INDENT = 8;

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
 * @param {Declared[]} declared
 * @param {Report} report
 */
export function treeCard(declared, { fields, series, total: { answers } }) {
  const branches = tree(declared, fields);
  /** @type {(branch: Branch, what: "failed" | "changed") => number} */
  const total = ({ fields }, what) => sum(fields.map((field) => field[what]));
  /** @type {(branch: Branch, kind: "violations" | "changes", tone: string) => Node[]} */
  const codes = ({ fields }, kind, tone) => countTags(merged(fields.map((field) => field[kind])), tone);
  /** @type {(branch: Branch) => Node} */
  const fails = (branch) =>
    total(branch, "failed") ? rate(total(branch, "failed"), answers) : h("div", { class: "rate" }, muted("–"));
  /** One model may fail by chance where another always does. @type {(branch: Branch) => Node[]} */
  const natures = ({ fields }) =>
    fields
      .filter((field) => field.failed > 0)
      .map((field) => h("div", {}, natureTag(field), series.length > 1 && muted(` on ${modelName(field.model)}`)));
  const hasFailed = fields.some((field) => field.failed > 0);
  const hasChanged = fields.some((field) => field.changed > 0);
  const drawn = table(branches, [
    ["Field", fieldName, "lead"],
    answers > 0 && ["Fails", fails],
    hasFailed && ["Failures are", natures, "full"],
    hasChanged && [
      "Changed",
      (branch) => total(branch, "changed") > 0 && percent(total(branch, "changed"), answers),
      "number",
    ],
    (hasFailed || hasChanged) && [
      "Codes",
      (branch) =>
        total(branch, "failed") + total(branch, "changed") > 0 &&
        h("div", { class: "tags" }, codes(branch, "violations", "bad"), codes(branch, "changes", "info")),
    ],
  ]);
  drawn.classList.add("tree");
  return (
    branches.length > 0 && card("Fields", answers > 0 && "In first answers. Rates count all models together", drawn)
  );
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
