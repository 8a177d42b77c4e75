// Small pieces that several pages use.

import { h } from "./dom.js";
import { ago, count, moment, ranked } from "./format.js";
import { OUTCOMES, REASONS } from "./outcomes.js";

/** @import { Child } from "./dom.js" */
/** @import { Counts, Finding, Ignored, Shown } from "./api.js" */

/**
 * One that is false is left out.
 * @template Row
 * @typedef {[name: string, cell: (row: Row) => Child, style?: string] | false} Column
 */

/**
 * @param {string} page
 * @param {Record<string, string> | URLSearchParams} query
 */
export function link(page, query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${page}${search && "?"}${search}`;
}

/**
 * An address with some parameters set, and those that are null removed.
 * @param {string} page
 * @param {URLSearchParams} query
 * @param {Record<string, string | null>} changes
 */
export function relink(page, query, changes) {
  const next = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) next.delete(name);
    else next.set(name, value);
  }
  return link(page, next);
}

/**
 * A filter that is set, as a link to the address without it.
 * @param {Child} words
 * @param {string} href
 */
export const chip = (words, href) => h("a", { class: "button chip", href, title: "Remove this filter" }, words, " ×");

/**
 * @param {Child} title
 * @param {Child} lede
 * @param {Child[]} tools
 */
export function heading(title, lede, ...tools) {
  return h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "lede" }, lede)),
    h("div", { class: "tools" }, ...tools),
  );
}

/**
 * @param {Child} title
 * @param {Child} aside
 * @param {Child[]} body
 */
export function card(title, aside, ...body) {
  return h(
    "section",
    { class: "card" },
    h("header", {}, h("h2", {}, title), h("div", { class: "aside" }, aside)),
    ...body,
  );
}

/**
 * @param {string} title
 * @param {Child[]} help
 */
export function empty(title, ...help) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...help));
}

/** @type {typeof empty} */
export const emptyCard = (...words) => h("div", { class: "card" }, empty(...words));

/**
 * @param {"warn" | "bad"} tone
 * @param {string} title
 * @param {Child[]} text
 */
export function notice(tone, title, ...text) {
  return h("p", { class: `notice ${tone}` }, h("strong", {}, title), " ", ...text);
}

/**
 * On a narrow screen each row becomes a block, and each cell shows its column's name.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} wanted
 */
export function table(rows, wanted) {
  const columns = wanted.filter((column) => column !== false);
  const head = columns.map(([name, , style]) => h("th", { scope: "col", class: style }, name));
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      columns.map(([name, cell, style]) => h("td", { class: style, "data-name": name }, cell(row))),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** @param {[string, Child][]} pairs those without a value are left out */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @param {Child[]} text */
export const muted = (...text) => h("span", { class: "muted" }, ...text);

/** A second, quieter line. @param {Child[]} text */
export const below = (...text) => h("small", {}, ...text);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/**
 * @param {Child} text
 * @param {string} tone
 */
export const tag = (text, tone = "") => h("span", { class: `tag ${tone}` }, text);

/**
 * The most frequent first.
 * @param {Counts} counts
 * @param {string} tone
 */
export const countTags = (counts, tone) => ranked(counts).map(([name, n]) => tag([name, h("b", {}, count(n))], tone));

/** @param {string} outcome */
export const outcomeTag = (outcome) => h("span", { class: `outcome ${outcome}`, title: OUTCOMES[outcome] }, outcome);

/** @param {string} outcome */
export const explained = (outcome) => [outcomeTag(outcome), muted(` · ${OUTCOMES[outcome]}.`)];

/** Backticks mark code. @param {string} text */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? code(part) : part));

/** A journal may hold a reason of another version's. @param {string} reason */
export const explainedReason = (reason) => [tag(reason), " ", ...prose(REASONS[reason] ?? "")];

/** @param {string} path */
export const pathName = (path) =>
  path ? h("code", { class: "path" }, path) : h("span", { class: "path" }, "whole answer");

/** @param {string} name */
export const contractLink = (name) =>
  name ? h("a", { href: link("contract", { name }) }, name) : muted("no contract");

/** @param {string} model */
export const modelName = (model) => model || "an unnamed model";

/** @param {string} app */
export const appName = (app) => app || "(unnamed)";

/** @param {string} time */
export function when(time) {
  const date = new Date(time);
  return [h("time", { datetime: time }, moment(date)), below(ago(date))];
}

/**
 * Violations, changes or advice.
 * @param {Finding[]} list
 * @param {string} tone
 */
export function findings(list, tone) {
  const items = list.map(({ path, code, message, by, from, to }) =>
    h(
      "li",
      {},
      tag(code, tone),
      path && pathName(path),
      message && h("span", {}, tone === "warn" ? prose(message) : message),
      from !== undefined && h("del", {}, from),
      from !== undefined && muted(to === undefined ? "removed" : "→"),
      to !== undefined && h("ins", {}, to),
      by && muted(`by ${by}`),
    ),
  );
  return items.length > 0 && h("ul", { class: "findings" }, items);
}

/** @param {Shown} shown */
export const moreChanges = ({ more_changes }) =>
  more_changes > 0 && h("p", { class: "muted" }, `Changes that are not listed here: ${count(more_changes)} more.`);

/** @param {Ignored[]} ignored */
export function ignoredCard(ignored) {
  const why =
    "Shapegate could not use these keywords of a request's own schema, so an answer that breaks one still passes. The rest of the schema is enforced.";
  return (
    ignored.length > 0 &&
    card(
      "Ignored keywords",
      "",
      h("p", { class: "body muted" }, why),
      table(ignored, [
        ["Keyword", ({ keyword }) => tag(keyword, "warn"), "lead"],
        ["Place in the schema", ({ path }) => (path ? code(path) : "the root"), "full"],
        ["Cause", ({ cause }) => cause, "full"],
      ]),
    )
  );
}

/**
 * @param {string} title
 * @param {Child} text
 */
export const sample = (title, text) => h("figure", {}, h("figcaption", {}, title), h("pre", { tabindex: 0 }, text));

/**
 * What the model said and, if it was repaired, what became of it.
 * @param {Shown} shown
 */
export function beforeAndAfter({ diff, repaired }) {
  /** @type {(kind: string, tag: "del" | "ins") => (Node | string | false)[]} */
  const side = (kind, tag) =>
    diff.map(([part, text]) =>
      part === kind && text.trim() ? h(tag, {}, text) : [kind, "same"].includes(part) && text,
    );
  return h(
    "div",
    { class: "diff" },
    sample("The model said", side("removed", "del")),
    repaired && sample("After changes", side("added", "ins")),
  );
}
