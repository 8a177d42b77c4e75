// The journal's rows: every exchange that was not plainly valid.

import { api, Refusal } from "../api.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { firstSteps } from "../first-steps.js";
import { duration, moment, sum, tokenCount } from "../format.js";
import { errorName } from "../outcomes.js";
import {
  appName,
  below,
  code,
  contractLink,
  empty,
  heading,
  link,
  modelName,
  muted,
  outcomeTag,
  relink,
  table,
  tag,
} from "../parts.js";

/** @import { Entry, Listing, Status } from "../api.js" */

const LABELS_SHOWN = 2;

/** @type {Listing} */
const NO_LISTING = { entries: [], next: null, contracts: [], models: [], apps: [] };

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function exchanges(query, status) {
  const clear = h("a", { href: link("exchanges") }, "Clear the filters");
  let none = query.size
    ? empty("No exchange fits these filters", clear)
    : empty(
        "No exchange to list",
        "A plainly valid exchange is only counted. One shows here when it is repaired, re-asked, skipped or worse.",
      );
  const listing = await api.exchanges(query).catch((error) => {
    if (!(error instanceof Refusal && error.status === 400)) throw error;
    none = empty("A filter in the address cannot be used", `${error.message}. `, clear);
    return NO_LISTING;
  });
  const { entries, next, apps } = listing;
  const lede = "Each exchange that was not plainly valid, the newest first.";
  if (!entries.length && !query.size && !(await api.report({})).has_history) {
    return [heading("Exchanges", lede), firstSteps(status)];
  }
  const canExport = status.journal.has_captures && entries.length > 0;
  const wanted = new URLSearchParams([...query].filter(([name]) => name !== "before"));
  return [
    heading(
      "Exchanges",
      `${lede} The list holds still while you point at it or scroll down it.`,
      canExport && h("a", { class: "button", href: `api/captures.jsonl?${wanted}`, download: true }, "Export captures"),
    ),
    h(
      "small",
      { hidden: !canExport },
      "An export has the captured answers that fit the filters, with users' text. To judge them again, run ",
      [code("shapegate replay captures.jsonl --config shapegate.toml"), "."],
    ),
    h(
      "section",
      { class: "card" },
      filters(query, listing),
      entries.length ? h("div", { class: "moving" }, rows(entries, apps.length > 0)) : none,
    ),
    h(
      "nav",
      { class: "tools", "aria-label": "More exchanges" },
      query.has("before") && h("a", { class: "button", href: link("exchanges", wanted) }, "Newest"),
      next !== null && h("a", { class: "button", href: relink("exchanges", query, { before: String(next) }) }, "Older"),
    ),
  ];
}

/**
 * @param {Entry[]} entries
 * @param {boolean} hasApps
 */
function rows(entries, hasApps) {
  return table(entries, [
    [
      "Time",
      ({ id, timestamp }) => [
        h("a", { href: link("exchange", { id }) }, moment(new Date(timestamp))),
        below(h("code", { class: "id" }, id)),
      ],
      "lead",
    ],
    ["Outcome", (entry) => [outcomeTag(entry.outcome), below(why(entry))]],
    hasApps && ["App", ({ app = "" }) => appName(app), "name"],
    ["Contract", ({ contract, model }) => [contractLink(contract), below(modelName(model))]],
    ["First attempt", firstFindings, "full"],
    ["Attempts", ({ attempts }) => attempts.length, "number"],
    ["Tokens", tokens, "number"],
    ["Took", ({ duration_ms }) => duration(duration_ms), "number"],
  ]);
}

/** @param {Entry} entry */
function why({ mode, reason, attempts }) {
  const error = attempts.at(-1)?.error;
  const cause = error ? `upstream: ${errorName(error)}` : reason === "attempts" ? "no attempts left" : reason;
  return [mode === "observe" && "only observed", cause].filter(Boolean).join(", ");
}

/** @param {Entry} entry */
function firstFindings({ attempts, comparisons = [] }) {
  const answers = attempts[0]?.answers ?? [];
  /** @type {(kind: "violations" | "changes", tone: string) => Node[]} */
  const tags = (kind, tone) =>
    answers.flatMap((answer) => answer[kind]).map(({ path, code }) => tag(`${path} ${code}`.trim(), tone));
  const disputed = comparisons
    .flatMap(({ disagreements }) => disagreements)
    .map((path) => tag(`${path} disagreed`.trim(), "warn"));
  const all = [...tags("violations", "bad"), ...disputed, ...tags("changes", "info")];
  return (
    all.length > 0 &&
    h(
      "div",
      { class: "tags" },
      all.slice(0, LABELS_SHOWN),
      all.length > LABELS_SHOWN && muted(`+${all.length - LABELS_SHOWN}`),
    )
  );
}

/** @param {Entry} entry */
function tokens({ attempts, opinions = [] }) {
  const all = [...attempts, ...opinions].flatMap((call) => [call.input_tokens, call.output_tokens]);
  return tokenCount(sum(all.map((n) => n ?? 0)), all.filter((n) => n === null).length);
}
