// The console's API, and the shapes that it answers with.

/**
 * @typedef {Record<string, number>} Counts
 *
 * @typedef {object} Summary
 * @property {Counts} outcomes
 * @property {Counts} observed the part of `outcomes` that was only observed
 * @property {Counts} reasons
 * @property {number} upstream_errors exchanges whose last attempt the upstream refused or failed
 * @property {number} answers first answers
 * @property {number} recovered_calls
 * @property {number} tokens
 * @property {number} unreported calls that are missing from `tokens`
 * @property {Counts} comparisons by result
 * @property {Counts} plugin_failures by plugin
 * @property {number} reasks
 * @property {number} reask_tokens
 * @property {number} reask_ms
 * @property {{ median_ms: number, p99_ms: number } | null} overhead
 *
 * @typedef {Summary & { contract: string, model: string }} Series
 *
 * @typedef {object} Field what became of one path of one contract on one model
 * @property {string} contract
 * @property {string} model
 * @property {string} path
 * @property {number} answers
 * @property {number} failed
 * @property {number} changed
 * @property {number} reasks to the same model
 * @property {number} fixed
 * @property {number} escalated
 * @property {number} rescued
 * @property {number} compared
 * @property {number} disagreed
 * @property {Counts} apps failures by app
 * @property {boolean} stopped
 * @property {string | null} last
 * @property {number} unanswered
 * @property {number} reask_tokens
 * @property {Counts} violations
 * @property {Counts} changes
 * @property {(number | null)[]} trend
 * @property {string | null} first
 * @property {{ time: string, before: number, after: number } | null} jump
 * @property {"random" | "systematic" | "unclear"} nature
 * @property {{ about: string, text: string }[]} remedies
 *
 * @typedef {{ upstream: string, calls: number, errors: Counts, points: [calls: number, errors: number][] }} Upstream
 *
 * @typedef {object} Spending
 * @property {string} upstream
 * @property {string} model
 * @property {"first" | "reask" | "opinion"} kind
 * @property {number} calls
 * @property {number} input_tokens
 * @property {number} output_tokens
 * @property {number} unreported
 *
 * @typedef {object} Shadow its numbers count first answers
 * @property {string} contract the live one
 * @property {string} shadow
 * @property {number} answers
 * @property {number} refused_live
 * @property {number} refused
 * @property {number} newly_refused
 * @property {number} newly_passed
 * @property {Counts} apps of the newly refused
 * @property {Counts} skipped by reason
 * @property {{ path: string, answers: number, violations: Counts }[]} fields
 *
 * @typedef {object} Report
 * @property {string} range
 * @property {string[]} ranges
 * @property {number} start in seconds since 1970
 * @property {number} step in seconds
 * @property {Counts[]} points
 * @property {Summary} total
 * @property {Series[]} series
 * @property {Field[]} fields the costliest first
 * @property {(Summary & { app: string })[]} apps
 * @property {Upstream[]} upstreams
 * @property {Spending[]} spending
 * @property {Shadow[]} shadows
 * @property {boolean} has_history
 * @property {Counts} ignored keywords of requests' schemas, by contract
 *
 * @typedef {{ path: string, type: string, required: boolean }} Declared
 * @typedef {{ path: string, keyword: string, cause: string }} Ignored
 * @typedef {{ fingerprint: string, fields: Declared[], ignored: Ignored[] }} Outline
 * @typedef {{ path: string, code: string }} Label
 * @typedef {Label & { message?: string, by?: string, from?: string, to?: string }} Finding
 * @typedef {["same" | "removed" | "added", string][]} Diff
 * @typedef {{ diff: Diff, repaired: boolean, violations: Finding[], changes: Finding[], more_changes: number }} Shown
 *
 * @typedef {object} Judged
 * @property {number} answer
 * @property {string} contract
 * @property {string | null} tool
 * @property {string} schema
 * @property {Record<string, string>} plugins
 * @property {string} outcome
 * @property {string} [failed_plugin]
 * @property {Label[]} violations
 * @property {Label[]} changes
 *
 * @typedef {object} Attempt
 * @property {"first" | "feedback" | "resample" | "confirm" | "tiebreak"} kind
 * @property {string} [upstream] if it is not the exchange's
 * @property {string} [error]
 * @property {string} model
 * @property {number | null} status
 * @property {number | null} input_tokens
 * @property {number | null} output_tokens
 * @property {number} upstream_ms
 * @property {boolean} stopped_early
 * @property {Judged[]} answers
 *
 * @typedef {object} Entry
 * @property {string} timestamp
 * @property {string} id
 * @property {string | null} trace_id
 * @property {string} [app]
 * @property {string} upstream
 * @property {string} dialect
 * @property {string} contract
 * @property {string} model
 * @property {string} mode
 * @property {boolean} streamed
 * @property {string} outcome
 * @property {string | null} reason
 * @property {number} duration_ms
 * @property {number} overhead_ms
 * @property {Attempt[]} attempts
 * @property {Attempt[]} [opinions]
 * @property {{ contract: string, result: string, disagreements: string[] }[]} [comparisons]
 *
 * @typedef {object} Case
 * @property {number} attempt
 * @property {number} answer
 * @property {string | null} contract of the config
 * @property {string | null} schema the request's own
 * @property {string | null} name
 * @property {string | null} tool
 * @property {string} finish
 * @property {string} source_text
 *
 * @typedef {Shown & Case} Capture
 * @typedef {{ entry: Entry, captures: Capture[], fallback: string | null }} Exchange
 * @typedef {{ entries: Entry[], next: number | null, contracts: string[], models: string[], apps: string[] }} Listing
 *
 * @typedef {object} Contract
 * @property {string} name
 * @property {string | null} fingerprint
 * @property {{ mode: string, delivery: string, stream: string, attempts: number, escalate_to: string | null, on_failure: string, capture: boolean }} settings
 * @property {boolean} has_fallback
 * @property {string | null} shadow
 * @property {string[]} rules
 *
 * @typedef {{ outline: Outline | null, schema: string | null, fallback: string | null, tool: string | null, advice: Finding[] }} Detail
 *
 * @typedef {object} Plugin
 * @property {string} name
 * @property {string} fingerprint
 * @property {string | null} description
 * @property {string[]} stages
 * @property {boolean} bundled
 * @property {string} since
 * @property {Counts} calls
 * @property {number} seconds
 *
 * @typedef {object} Status
 * @property {string} version
 * @property {boolean} signed_in
 * @property {string} listen
 * @property {boolean} tls
 * @property {{ loaded: string, error: { time: string, message: string } | null, in_place: Record<string, string>, needs_restart: string[] }} config
 * @property {{ file: string | null, problem: string | null, bytes: number, has_captures: boolean, lost: { row: number, capture: number, count: number } }} journal
 * @property {{ max_bytes: number, max_age: number }} journal_bounds
 * @property {number} lost_log_lines
 * @property {{ name: string, url: string }[]} upstreams
 * @property {Contract[]} contracts
 * @property {Plugin[]} plugins
 *
 * @typedef {{ text: string, finish: string, no_call: boolean }} Turn
 *
 * @typedef {object} Input
 * @property {string | null} contract
 * @property {string} schema the contract's, or if that has none, the request's
 * @property {string} request_schema
 * @property {Turn[]} answers
 * @property {string} fallback
 * @property {string} source
 * @property {string} model
 * @property {string} tool
 * @property {boolean} tool_is_optional
 * @property {string | null} name
 *
 * @typedef {{ kind: string, text: string | null, escalated_to: string | null }} Reask
 * @typedef {Shown & { outcome: string, repeated: boolean, unread: boolean, reask: Reask | null }} Tried
 * @typedef {{ outcome: string, reason: string | null, status: number, content: string | null, mark: string | null }} Reply
 *
 * @typedef {object} Played
 * @property {"enforce" | "observe"} mode
 * @property {"nothing" | "prompt" | "native" | "tool"} told
 * @property {string} prompt
 * @property {string} example
 * @property {boolean} example_passes
 * @property {Finding[]} advice
 * @property {Ignored[]} ignored
 * @property {Tried[]} attempts
 * @property {Reply | null} reply
 */

const MOST_INPUT_BYTES = 2 ** 20;

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Why a call gave nothing, in words. @param {unknown} error */
export const causeOf = (error) => (error instanceof Refusal ? error.message : `Shapegate does not answer (${error}).`);

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string> | URLSearchParams} query
 * @param {RequestInit} options
 * @returns {Promise<T>}
 */
async function call(path, query = {}, options = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options);
  // The session has ended, and the same address now shows the sign-in page.
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.json();
}

export const api = {
  /** @type {() => Promise<Status>} */
  status: () => call("status"),
  /** @type {(query: Record<string, string>) => Promise<Report>} */
  report: (query) => call("report", query),
  /** @type {(name: string) => Promise<Detail>} */
  contract: (name) => call("contract", { name }),
  /** @type {(query: URLSearchParams) => Promise<Listing>} */
  exchanges: (query) => call("exchanges", query),
  /** @type {(id: string) => Promise<Exchange>} */
  exchange: (id) => call("exchange", { id }),
  /** @type {(input: Input) => Promise<Played>} */
  playground: async (input) => {
    const body = new Blob([JSON.stringify(input)], { type: "application/json" });
    // The server may hang up on more before its refusal can be read.
    if (body.size > MOST_INPUT_BYTES) {
      throw new Refusal(
        413,
        "The playground takes 1 MiB in all, and the schema, answers and source text come to more.",
      );
    }
    return call("playground", {}, { method: "POST", body });
  },
};
