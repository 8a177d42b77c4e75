// What is loaded, since when, and how it fares.

import { h } from "../dom.js";
import { ago, bytes, count, duration, moment, span, sum } from "../format.js";
import {
  below,
  card,
  code,
  contractLink,
  countTags,
  empty,
  facts,
  heading,
  link,
  muted,
  notice,
  table,
  tag,
  when,
} from "../parts.js";

/** @import { Contract, Plugin, Status } from "../api.js" */

const VERDICTS = ["pass", "edit", "violation"];

/**
 * @param {URLSearchParams} _query
 * @param {Status} status
 */
export async function config(
  _query,
  { version, config, journal, journal_bounds, lost_log_lines, upstreams, contracts, plugins },
) {
  const loaded = new Date(config.loaded);
  const risk =
    "Apps that were written for the old schema still get this name, and its counts mix both. Consider a new version.";
  return [
    heading(
      "Plugins and config",
      `Shapegate ${version}, with the config loaded at ${moment(loaded)} (${ago(loaded)}).`,
    ),
    config.error &&
      card(
        "The last reload failed",
        `At ${moment(new Date(config.error.time))}. Save a fix, and it loads by itself`,
        h("div", { class: "body" }, h("pre", { class: "bad", tabindex: 0 }, config.error.message)),
      ),
    ...Object.entries(config.in_place).map(([name, time]) =>
      notice("warn", `The schema of ${name} changed in place at ${moment(new Date(time))}.`, risk),
    ),
    card(
      "Plugins",
      "Calls since the process started",
      plugins.length ? pluginTable(plugins) : empty("No plugin is loaded", "A plugin is loaded when a rule names it."),
    ),
    card(
      "Contracts",
      "",
      contracts.length
        ? contractTable(contracts)
        : empty(
            "No named contracts",
            "Each request's own schema is enforced all the same. Name a contract to give it rules or a fallback.",
          ),
    ),
    card("Upstreams", "", facts(upstreams.map(({ name, url }) => [name, code(url)]))),
    card(
      "Journal and log",
      journal.file ? code(journal.file) : "In memory only",
      facts([
        ["Size", `${bytes(journal.bytes)} of ${bytes(journal_bounds.max_bytes)}`],
        ["Kept for", span(journal_bounds.max_age)],
        ["Rows lost", count(journal.lost.row)],
        ["Captures lost", count(journal.lost.capture)],
        ["Log lines lost", count(lost_log_lines)],
      ]),
    ),
  ].filter((node) => node instanceof Node);
}

/** @param {Plugin[]} plugins */
function pluginTable(plugins) {
  // A call whose edit cannot be used counts both as an edit and as a bad one.
  /** @type {(plugin: Plugin) => number} */
  const badEdits = (plugin) => plugin.calls["bad-edit"] ?? 0;
  /** @type {(plugin: Plugin) => number} */
  const calls = (plugin) => sum(Object.values(plugin.calls)) - badEdits(plugin);
  /** @type {(plugin: Plugin) => Node} */
  const failures = (plugin) => {
    const failed = Object.entries(plugin.calls).filter(([result, n]) => n > 0 && !VERDICTS.includes(result));
    const href = link("exchanges", { failed_plugin: plugin.name });
    return failed.length
      ? h("a", { class: "tags", href }, countTags(Object.fromEntries(failed), "bad"))
      : muted("none");
  };
  return table(plugins, [
    [
      "Plugin",
      ({ name, bundled, description }) => [h("strong", {}, name), bundled && muted(" bundled"), below(description)],
      "lead prose",
    ],
    ["Fingerprint", ({ fingerprint, stages }) => [code(fingerprint), below(stages.join(" and "))]],
    ["Loaded", ({ since }) => when(since)],
    ["Calls", (plugin) => count(calls(plugin)), "number"],
    ["Edits", (plugin) => count((plugin.calls.edit ?? 0) - badEdits(plugin)), "number"],
    ["Violations", (plugin) => count(plugin.calls.violation ?? 0), "number"],
    ["Mean time", (plugin) => (calls(plugin) ? duration((1000 * plugin.seconds) / calls(plugin)) : "–"), "number"],
    ["Failures", failures],
  ]);
}

/** @param {Contract[]} contracts */
function contractTable(contracts) {
  return table(contracts, [
    [
      "Contract",
      ({ name, fingerprint }) => [
        contractLink(name),
        below(fingerprint ? `schema ${fingerprint}` : "the request's schema"),
      ],
      "lead",
    ],
    ["Mode", ({ settings, shadow }) => [settings.mode, shadow && below(`with the shadow ${shadow}`)]],
    ["Delivery", ({ settings }) => settings.delivery],
    ["Stream", ({ settings }) => settings.stream],
    [
      "Attempts",
      ({ settings }) => [settings.attempts, settings.escalate_to && below(`the last on ${settings.escalate_to}`)],
    ],
    ["On failure", ({ settings, has_fallback }) => (has_fallback ? "fallback" : settings.on_failure)],
    ["Capture", ({ settings }) => (settings.capture ? "on" : "off")],
    [
      "Rules",
      ({ rules }) =>
        h(
          "div",
          { class: "tags" },
          rules.map((rule) => tag(rule)),
        ),
      "full",
    ],
  ]);
}
