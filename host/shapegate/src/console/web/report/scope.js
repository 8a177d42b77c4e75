// What a report is about: a range of time, and perhaps one contract or one app.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, span } from "../format.js";
import { appName, chip, link, relink } from "../parts.js";

/** @import { Report } from "../api.js" */

/**
 * @typedef {object} Scope
 * @property {{ contract?: string, app?: string }} filter
 * @property {URLSearchParams} query
 * @property {(changes: Record<string, string | null>) => string} here this page's address, changed
 */

/**
 * The report for the range in the address, else the one chosen last, else one that fits the data.
 * @param {string} page
 * @param {URLSearchParams} query
 * @param {{ contract?: string }} only
 * @returns {Promise<[Report, Scope]>}
 */
export async function loadReport(page, query, only = {}) {
  const range = query.get("range") ?? sessionStorage.getItem("range") ?? "";
  sessionStorage.setItem("range", range);
  const app = query.get("app");
  const filter = app === null ? only : { ...only, app };
  return [await api.report({ ...filter, range }), { filter, query, here: (changes) => relink(page, query, changes) }];
}

/** @type {(report: Report, scope: Scope) => (Node | false)[]} */
export function scopeControls(report, { filter, here }) {
  const choices = report.ranges.map((range) =>
    h("a", { id: `range-${range}`, href: here({ range }), "aria-current": range === report.range && "true" }, range),
  );
  return [
    filter.app !== undefined && chip(["App: ", appName(filter.app)], here({ app: null })),
    h("nav", { class: "segments", "aria-label": "Time range" }, choices),
  ];
}

/** @param {Report} report */
export const lastSpan = ({ step, points }) => `the last ${span(step * points.length)}`;

/** @type {(scope: Scope, more?: Record<string, string>) => string} */
export const exchangesAddress = ({ filter }, more = {}) => link("exchanges", { ...filter, ...more });

/** @type {(scope: Scope, name: string) => string} */
export const contractAddress = ({ filter: { app } }, name) =>
  link("contract", app === undefined ? { name } : { name, app });

/**
 * The first `most` of a list, or all if the address asks for that, and a link to switch.
 * @template Row
 * @param {Row[]} rows
 * @param {number} most
 * @param {string} name of the list
 * @param {Scope} scope
 * @returns {[Row[], Node | false]}
 */
export function shortened(rows, most, name, { query, here }) {
  const key = `all-${name}`;
  const all = query.has(key);
  const href = here({ [key]: all ? null : "" });
  const toggle = h("a", { id: key, href }, all ? "Show fewer" : `Show all ${count(rows.length)}`);
  return [all ? rows : rows.slice(0, most), rows.length > most && h("footer", {}, toggle)];
}
