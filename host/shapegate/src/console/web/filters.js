// The controls that narrow the list of exchanges.

import { h } from "./dom.js";
import { errorName, OUTCOMES } from "./outcomes.js";
import { appName, chip, link, pathName, relink } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @import { Listing } from "./api.js" */

/** Filters that only links from other pages set. @type {Record<string, (value: string) => Child>} */
const CHIPS = {
  path: (path) => ["Fails at ", pathName(path)],
  reason: (reason) => `Reason ${reason}`,
  code: (code) => `Code ${code}`,
  error: (error) => (error ? `Upstream error: ${errorName(error)}` : "Any upstream error"),
  failed_plugin: (plugin) => `The plugin ${plugin} failed`,
};

/**
 * @param {URLSearchParams} query
 * @param {Listing} listing
 */
export function filters(query, { contracts, models, apps }) {
  /** @type {(name: string, value: string | null) => string} */
  const address = (name, value) => relink("exchanges", query, { before: null, [name]: value });
  /** @type {(name: string, known: string[], label?: (value: string) => string) => Node} */
  const select = (name, known, label = (value) => value || "None") => {
    const chosen = query.get(name);
    const options = [...new Set([null, ...known, chosen])].map((value) =>
      h(
        "option",
        { value: address(name, value), selected: value === chosen },
        value === null ? `Any ${name}` : label(value),
      ),
    );
    return h("select", { id: `filter-${name}`, "aria-label": `Filter by ${name}` }, options);
  };
  const form = h(
    "form",
    { class: "tools" },
    select("outcome", Object.keys(OUTCOMES)),
    select("contract", contracts),
    select("model", models),
    (apps.length > 0 || query.has("app")) && select("app", [...apps, ""], appName),
    Object.entries(CHIPS).map(([name, words]) => {
      const value = query.get(name);
      return value !== null && chip(words(value), address(name, null));
    }),
  );
  form.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) location.hash = target.value;
  });
  return h("header", { class: "filters" }, form, finder());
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
