// A shop's refund policy. It rejects what the model got wrong, and corrects what is the shop's to decide.

import { edit, violation } from "./shapegate/index.js";

export const description = {
  description: "A refund is at most what was paid, and a large or late one goes to a person",
  settings: {
    properties: { review_over: { type: "number", default: 100 }, days: { type: "integer", default: 30 } },
    additionalProperties: false,
  },
};

/**
 * @param {{ paid: number, refund: number, days_since_delivery: number, needs_review: boolean }} answer
 * @param {{ review_over?: number, days?: number }} settings
 */
export function* evaluate(answer, { review_over = 100, days = 30 }) {
  if (answer.refund > answer.paid) {
    yield violation("/refund", "more-than-paid", `the refund cannot be more than the ${answer.paid} that was paid`);
    return;
  }
  const isLate = answer.refund > 0 && answer.days_since_delivery > days;
  if (!answer.needs_review && (isLate || answer.refund > review_over)) {
    yield edit("/needs_review", isLate ? "late-refund" : "large-refund", true);
  }
}
