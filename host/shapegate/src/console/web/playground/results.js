// What came of the playground's exchange.

import { h } from "../dom.js";
import { NO_GOOD_ANSWER } from "../outcomes.js";
import {
  beforeAndAfter,
  card,
  code,
  explained,
  explainedReason,
  findings,
  ignoredCard,
  moreChanges,
  muted,
  outcomeTag,
  prose,
  sample,
} from "../parts.js";

/** @import { Child } from "../dom.js" */
/** @import { Finding, Input, Played, Reply, Tried } from "../api.js" */

/**
 * @param {Played} played
 * @param {Input} input
 */
export function results(played, input) {
  const { reply, attempts, ignored } = played;
  return [
    reply
      ? replyCard(reply, played, input)
      : card("No answer yet", "Paste what a model said, to see it read, mended and judged"),
    ignoredCard(ignored),
    ...attempts.map(attemptCard),
    toldCard(played, input),
  ].filter((node) => node instanceof Node);
}

/**
 * @param {Reply} reply
 * @param {Played} played
 * @param {Input} input
 */
function replyCard({ outcome, reason, status, content, mark }, { mode }, { fallback }) {
  const isObserved = mode === "observe";
  const lacksFallback = !isObserved && fallback.trim() && outcome !== "degraded" && NO_GOOD_ANSWER.includes(outcome);
  const body = h(
    "div",
    { class: "body", id: "reply" },
    isObserved
      ? h(
          "p",
          {},
          outcomeTag(outcome),
          muted(" · It is only observed: the app gets the model's own words, and there is no re-ask."),
        )
      : h("p", {}, explained(outcome)),
    reason && h("p", {}, explainedReason(reason)),
    lacksFallback &&
      h(
        "p",
        { class: "muted" },
        "The fallback was not used. It must meet every schema and rule, and it stands in for a call only if the tool is forced.",
      ),
    content ? sample("The answer", content) : null,
    mark !== null &&
      h("details", {}, h("summary", {}, "How the reply is marked"), h("pre", { tabindex: 0 }, `"shapegate": ${mark}`)),
  );
  return card("What the app gets", `status ${status}`, body);
}

/**
 * @param {Tried} tried
 * @param {number} index
 */
function attemptCard(tried, index) {
  const { changes, violations, unread, reask } = tried;
  /** @type {(name: string, tone: string, ...body: Child[]) => Node} */
  const step = (name, tone, ...body) => h("li", { class: tone }, h("strong", {}, name), h("div", {}, ...body));
  /** @type {(name: string, made: Finding[], none: string) => Node} */
  const changing = (name, made, none) =>
    made.length
      ? step(
          name,
          "repaired",
          findings(
            made.map((change) => ({ ...change, by: name === "Rules" ? change.by : undefined })),
            "info",
          ),
        )
      : step(name, "", muted(none));
  /** @type {(by: string) => Finding[]} */
  const madeBy = (by) => changes.filter((change) => change.by === by);
  const steps =
    tried.outcome === "skipped"
      ? [step("Read", "", muted("Nothing was judged"))]
      : unread
        ? [step("Read", "rejected", findings(violations, "bad"))]
        : [
            changing("Read", madeBy("read"), "JSON as it stands"),
            changing("Align", madeBy("align"), "Nothing to align"),
            changing(
              "Rules",
              changes.filter(({ by }) => by !== "read" && by !== "align"),
              "No edits",
            ),
            violations.length
              ? step("Validate", "rejected", findings(violations, "bad"))
              : step("Validate", "valid", "It meets its schema and its rules"),
          ];
  const again =
    reask &&
    step(
      "Re-ask",
      "reasked",
      reask.escalated_to && h("p", {}, "It goes to the model ", code(reask.escalated_to), "."),
      reask.text ? h("pre", { tabindex: 0 }, reask.text) : "A fresh sample: the first request again.",
    );
  return card(
    [`Attempt ${index + 1} `, tried.repeated && muted("the last answer again")],
    outcomeTag(tried.outcome),
    h(
      "div",
      { class: "body" },
      h("ol", { class: "steps" }, steps, again),
      moreChanges(tried),
      tried.repaired && beforeAndAfter(tried),
    ),
  );
}

/**
 * @param {Played} played
 * @param {Input} input
 */
function toldCard(played, input) {
  const { told, prompt, example, example_passes, advice } = played;
  const body = h(
    "div",
    { class: "body", id: "told" },
    told === "prompt" ? sample("Added to the system prompt", prompt) : h("p", {}, prose(withoutPrompt(played, input))),
    sample(
      example_passes
        ? "An answer that would pass"
        : "An example made from the schema alone, which would not pass as it is",
      example,
    ),
    findings(advice, "warn"),
  );
  return card("What the model is told", "In an OpenAI Chat request", body);
}

/** @type {(played: Played, input: Input) => string} */
function withoutPrompt({ told, mode }, { tool }) {
  if (told === "native")
    return "The schema goes in the provider's own field, `response_format`. The prompt is left as it is.";
  if (told === "tool")
    return "The schema goes on a hidden tool, which the model must call. The prompt is left as it is.";
  if (mode === "observe") return "Nothing is added, because the contract only observes.";
  if (tool) return "Nothing is added. The model reads the tool's schema in the app's request.";
  return "Nothing is added. The app's request already has its schema in the provider's own field.";
}
