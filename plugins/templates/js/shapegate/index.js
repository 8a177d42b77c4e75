// What a shapegate rule can return, and what it can ask of the host.
//
// rule.js exports `evaluate(answer, settings)`, which yields or returns findings. It may also export
// `description`, and `vet(settings)`, which refuses settings at load by throwing.

import host from "shapegate:plugin/host@1.1.0";

/**
 * @typedef {{ path: string, code: string, message: string }} Violation
 * @typedef {{ path: string, code: string, value: string | null }} Edit
 * @typedef {{ tag: "violation", val: Violation } | { tag: "edit", val: Edit }} Finding
 * @typedef {{ role: string, text: string }} Turn
 * @typedef {{ text: string, json: any, is_error: boolean }} ToolResult
 * @typedef {{
 *   id: string | null,
 *   tool: string,
 *   arguments: Record<string, any>,
 *   unparsed_arguments: string | null,
 *   turn: number | null,
 *   result: ToolResult | null,
 * }} ToolCall
 */

/** The plugin's own failure, reported by its message alone. */
export class Failure extends Error {}

/**
 * Says that the value at `path` is wrong. The model reads `message` when it is asked again.
 * @type {(path: string, code: string, message: string) => Finding}
 */
export const violation = (path, code, message) => ({ tag: "violation", val: { path, code, message } });

/**
 * Puts `value` at `path`.
 * @type {(path: string, code: string, value: unknown) => Finding}
 */
export function edit(path, code, value) {
  // Left to itself, JSON.stringify would turn NaN into null, and undefined into a removal.
  const json = JSON.stringify(value, (_, part) => {
    if (typeof part === "number" && !Number.isFinite(part)) throw new TypeError(`${part} is not JSON`);
    return part;
  });
  if (json === undefined) throw new TypeError("an edit needs a value");
  return { tag: "edit", val: { path, code, value: json } };
}

/**
 * Removes the value at `path`.
 * @type {(path: string, code: string) => Finding}
 */
export const remove = (path, code) => ({ tag: "edit", val: { path, code, value: null } });

/** How the answer fails its schema. Empty in the check stage. */
export const violations = () => host.violations();

/**
 * The subschemas that may govern the value at `path`.
 * @type {(path: string) => unknown[]}
 */
export const schemasAt = (path) => host.schemasAt(path).map((schema) => JSON.parse(schema));

/** The user messages and tool results that the model was given. */
export const sourceText = () => host.sourceText();

/**
 * The conversation in the app's own request, and the other calls of this reply.
 * @type {() => { turns: Turn[], calls: ToolCall[], other_calls: ToolCall[], has_hidden_turns: boolean }}
 */
export const conversation = () => JSON.parse(host.conversation());

/**
 * The value at `key` in one of the rule's tables, or null if the table has no such key.
 * @type {(table: string, key: string | number) => any}
 */
export function lookup(table, key) {
  // The bindings would abort the call on anything but strings.
  if (typeof table !== "string" || !["string", "number"].includes(typeof key)) {
    throw new TypeError("lookup takes a table's name, and a key that is a string or a number");
  }
  return JSON.parse(host.lookup(table, String(key)) ?? "null");
}

/** @type {() => { stage: string, contract: string, model: string, tool: string | null, attempt: number }} */
export const context = () => JSON.parse(host.context());

/**
 * Writes a line to the plugin's output. `console.log` does the same.
 * @type {(...parts: unknown[]) => void}
 */
export const log = (...parts) =>
  host.log(parts.map((part) => (typeof part === "object" && !(part instanceof Error) ? JSON.stringify(part) : String(part))).join(" "));
