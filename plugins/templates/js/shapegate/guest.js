// Exports rule.js under the plugin contract.

import * as exported from "../rule.js";
import { Failure, log } from "./index.js";

/**
 * @type {{
 *   description?: Record<string, any>,
 *   vet?(settings: unknown): void,
 *   evaluate(answer: any, settings: any): Iterable<import("./index.js").Finding> | void,
 * }}
 */
const rule = exported;

// QuickJS has no console.
Object.assign(globalThis, { console: { log, debug: log, info: log, warn: log, error: log } });

export const guest = {
  describe() {
    const { stages = ["check"], ...rest } = rule.description ?? {};
    return JSON.stringify({ ...rest, stages: rule.vet ? ["load", ...stages] : stages });
  },

  /** @type {(value: string, settings: string) => import("./index.js").Finding[]} */
  evaluate(value, settings) {
    try {
      if (!value) {
        rule.vet?.(JSON.parse(settings));
        return [];
      }
      const given = rule.evaluate(JSON.parse(value), JSON.parse(settings)) ?? [];
      const findings = typeof given === "object" && Symbol.iterator in given ? [...given] : null;
      if (!findings?.every((finding) => finding?.tag)) {
        throw new Failure("evaluate must give a list of what violation(), edit() or remove() return");
      }
      return findings;
    } catch (error) {
      throw explain(error);
    }
  },
};

/** @param {unknown} error */
function explain(error) {
  if (error instanceof Failure) return error.message;
  if (!(error instanceof Error)) return String(error);
  log(`${error}\n${error.stack}`.trimEnd());
  const line = error.stack?.match(/\(\/?rule\.js:(\d+)/)?.[1];
  return line ? `${error.name} in rule.js, line ${line}: ${error.message}` : String(error);
}
