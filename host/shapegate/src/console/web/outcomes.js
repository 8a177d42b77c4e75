// What each outcome and each reason means. A test holds both lists to those of the proxy.

/** From best to worst. */
export const OUTCOMES = /** @type {Record<string, string>} */ ({
  valid: "The first answer, untouched",
  repaired: "The first answer, with changes",
  reasked: "A later answer",
  skipped: "Not judged",
  cancelled: "The app hung up",
  truncated: "The token limit cut a tool call off; the reply went without that call",
  degraded: "The contract's fallback",
  invalid: "No good answer; the first was forwarded as it came",
  rejected: "No good answer",
  failed: "A plugin failed",
});

export const NO_GOOD_ANSWER = ["truncated", "degraded", "invalid", "rejected", "failed"];

/** Backticks mark code. */
export const REASONS = /** @type {Record<string, string>} */ ({
  attempts: "No attempts were left. The setting `attempts` says how many there are.",
  "token-limit": "The token limit cut the answer off, and would do so again. Raise the limit in the app's request.",
  deterministic: "The request is at temperature 0, so a fresh sample would only repeat the failed answer.",
  unrepeatable: "Asking again would repeat a side effect, or corrupt a history that the provider keeps.",
  deadline: "The time for re-asks, `limits.reask_time`, had passed.",
  "reask-budget": "Recent exchanges had spent the re-asks that `reask_budget` allows.",
  "reask-refused": "The provider refused the re-ask with an error that waiting would not cure.",
  "no-reask": "A rule refused the answer for good, so the model was not asked again.",
  "answer-limit": "The answer was past `limits.answer_size`, `limits.answer_depth` or `limits.judging_time`.",
  "reply-limit": "The reply was larger than `limits.reply_size`.",
  "already-sent": "Mending the answer would have altered a value that a live stream had already sent to the app.",
  unconfirmed: "The contract has `confirm`, and no other model gave the same values, so there was no majority.",
  "plugin-failed": "A rule's plugin failed. That is not the model's fault, so the model was not asked again.",
  "bad-schema": "The request's own schema does not compile.",
  "schema-limit":
    "The request's own schema is past `limits.schema_size`, `limits.schema_time` or its share of `limits.buffered`.",
  "unreadable-request": "The request's body is compressed or is not JSON, so its schema could not be read.",
  "request-limit": "The request is larger than `limits.request_size`, so it was not read.",
  "unknown-tool": "The model called a tool whose schema is not in the request.",
  fragment: "The reply is only a part of a longer answer, and a part cannot be judged.",
  background: "The request starts a background job, whose answer the app fetches later.",
  websocket: "The request opens a WebSocket session, whose messages shapegate does not read.",
  "legacy-completion": "The request goes to a legacy completions endpoint, whose replies shapegate does not read.",
  batch: "The request starts a batch job, whose answers the app fetches later.",
  "unsupported-format": "The request is in a format that shapegate does not read, so it may hold a schema unseen.",
  "no-answer": "The request asked for no JSON, or the reply held none to judge, as when a model calls no tool.",
  refusal: "The provider marked the reply as a refusal, or as filtered.",
  observed: "An answer needed changes, but its contract only observes, so the app got that answer unchanged.",
  "contract-unused":
    'The request named the contract, but no answer was held to its schema. That happens when the model calls a tool and the request left it more than one choice, or when it does not call the tool that the contract is for. Give the contract `match = { tool = "NAME" }`, or force the tool in the request.',
  "bad-target": "The request's path could not be forwarded to the upstream. That is a 400.",
  "upstream-error":
    "The upstream answered with an error, broke off, or could not be reached. Unless an earlier answer or a fallback stands in, the app gets that error, or a 502 if there is none to pass on.",
  "bad-reply": "The upstream's reply could not be read. In an exchange that is enforced, that is a 502.",
  overloaded: "Shapegate was at `limits.buffered`, and did not keep its copy of an observed reply.",
  "upstream-timeout": "The upstream sent nothing for too long. That is a 504.",
});

/** The reasons which say that the call itself went wrong. */
export const CALL_FAILURES = ["bad-target", "upstream-error", "bad-reply", "overloaded", "upstream-timeout"];

/** How a comparison with a second model ended. */
export const COMPARISONS = /** @type {Record<string, string>} */ ({
  agreed: "Agreed",
  empty: "Nothing to compare",
  upheld: "Upheld by a third model",
  overruled: "Overruled by a third model",
  disagreed: "Disagreed",
  unanswered: "No second answer",
});

/** An upstream error is a status, or a word. @param {string} error */
export const errorName = (error) => (/^\d+$/.test(error) ? `status ${error}` : error);
