// The journal's rows: every exchange that was not plainly valid.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, duration, moment, sum } from "../format.js";
import { OUTCOMES } from "../outcomes.js";
import {
  below,
  contractLink,
  empty,
  heading,
  link,
  modelName,
  muted,
  outcomeTag,
  pathName,
  table,
  tag,
} from "../parts.js";

/** @import { Entry, Listing, Status } from "../api.js" */

const LABELS_SHOWN = 2;

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function exchanges(query, status) {
  const listing = await api.exchanges(query);
  const none = query.size
    ? empty("No exchange fits these filters", h("a", { href: link("exchanges") }, "Clear the filters"))
    : empty(
        "Nothing has gone wrong",
        "An exchange shows here when its answer is repaired, re-asked, skipped or worse.",
      );
  const download =
    status.journal.has_captures &&
    h("a", { class: "button", href: "api/captures.jsonl", download: true }, "Export captures");
  return [
    heading(
      "Exchanges",
      "Each exchange that was not plainly valid, the newest first. The list holds still while you point at it.",
      download,
    ),
    h(
      "section",
      { class: "card" },
      h("header", { class: "filters" }, filters(query, listing), finder()),
      listing.entries.length ? h("div", { class: "moving" }, rows(listing.entries)) : none,
    ),
    h(
      "nav",
      { class: "tools", "aria-label": "More exchanges" },
      query.has("before") && h("a", { class: "button", href: changed(query, "before", "") }, "Newest"),
      listing.next !== null &&
        h("a", { class: "button", href: changed(query, "before", String(listing.next)) }, "Older"),
    ),
  ];
}

/**
 * The address of the first page with one parameter set, or removed if `value` is empty.
 * @param {URLSearchParams} query
 * @param {string} name
 * @param {string} value
 */
function changed(query, name, value) {
  const next = new URLSearchParams(query);
  next.delete("before");
  if (value) next.set(name, value);
  else next.delete(name);
  return link("exchanges", next);
}

/**
 * @param {URLSearchParams} query
 * @param {Listing} listing
 */
function filters(query, { contracts, models }) {
  /** @type {(name: string, values: string[]) => Node} */
  const select = (name, values) => {
    const chosen = query.get(name) ?? "";
    // The choice comes first, so that names that arrive later do not move it.
    const options = [...new Set(["", chosen, ...values])].map((value) =>
      h("option", { value, selected: value === chosen }, value || `Any ${name}`),
    );
    const element = h("select", { id: `filter-${name}`, "aria-label": `Filter by ${name}` }, options);
    element.addEventListener("change", () => (location.hash = changed(query, name, element.value)));
    return element;
  };
  const path = query.get("path");
  return h(
    "div",
    { class: "tools" },
    select(
      "outcome",
      Object.keys(OUTCOMES).filter((outcome) => outcome !== "valid"),
    ),
    select("contract", contracts),
    select("model", models),
    path !== null &&
      h(
        "a",
        { class: "button", href: changed(query, "path", ""), title: "Remove this filter" },
        "Fails at ",
        pathName(path),
        " ×",
      ),
  );
}

function finder() {
  const id = h("input", {
    type: "search",
    placeholder: "x-shapegate-id",
    "aria-label": "Find by x-shapegate-id",
    required: true,
    spellcheck: "false",
  });
  const form = h("form", { class: "tools", role: "search" }, id, h("button", {}, "Find"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = link("exchange", { id: id.value.trim() });
  });
  return form;
}

/** @param {Entry[]} entries */
function rows(entries) {
  return table(entries, [
    [
      "Time",
      ({ id, timestamp }) => [
        h("a", { href: link("exchange", { id }) }, moment(new Date(timestamp))),
        below(h("code", { class: "id" }, id)),
      ],
      "lead",
    ],
    [
      "Outcome",
      ({ outcome, mode, reason }) => [
        outcomeTag(outcome),
        below(
          [mode === "observe" && "only observed", reason === "attempts" ? "no attempts left" : reason]
            .filter(Boolean)
            .join(", "),
        ),
      ],
    ],
    ["Contract", ({ contract, model }) => [contractLink(contract), below(modelName(model))]],
    ["First attempt", firstFindings, "full"],
    ["Attempts", ({ attempts }) => attempts.length, "number"],
    ["Tokens", tokens, "number"],
    ["Took", ({ duration_ms }) => duration(duration_ms), "number"],
  ]);
}

/** @param {Entry} entry */
function firstFindings({ attempts }) {
  const answers = attempts[0]?.answers ?? [];
  /** @type {(kind: "violations" | "changes", tone: string) => Node[]} */
  const tags = (kind, tone) =>
    answers.flatMap((answer) => answer[kind]).map(({ path, code }) => tag(`${path} ${code}`.trim(), tone));
  const all = [...tags("violations", "bad"), ...tags("changes", "info")];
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
function tokens({ attempts }) {
  const all = attempts.flatMap((attempt) => [attempt.input_tokens, attempt.output_tokens]);
  const known = all.filter((n) => n !== null);
  if (known.length === all.length) return count(sum(known));
  return known.length ? `at least ${count(sum(known))}` : "not reported";
}
