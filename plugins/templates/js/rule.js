import { violation } from "./shapegate/index.js";

export const description = {
  description: "A refund over the limit needs a review",
  settings: { properties: { limit: { type: "number" } }, additionalProperties: false },
};

/**
 * The answer has met its schema by now.
 * @param {{ refund: number, needs_review: boolean }} answer
 * @param {{ limit?: number }} settings
 */
export function* evaluate(answer, { limit = 100 }) {
  if (answer.refund > limit && !answer.needs_review) {
    yield violation("/needs_review", "needs-review", `a refund over ${limit} needs a review`);
  }
}
