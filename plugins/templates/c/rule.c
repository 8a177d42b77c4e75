#include "shapegate/conversation.h"
#include "shapegate/lookup.h"
#include "shapegate/shapegate.h"

const char description[] = JSON({
    "description": "A refund over the limit needs a review",
    "settings": {"properties": {"limit": {"type": "number"}}, "additionalProperties": false}
});

/* The answer has met its schema by now. */
void evaluate(const json *answer, const json *settings) {
    double limit = json_number(json_get(settings, "limit"), 100);
    double refund = json_number(json_get(answer, "refund"), 0);
    if (refund > limit && !json_is(json_get(answer, "needs_review"), JSON_TRUE)) {
        violation("/needs_review", "needs-review", format("a refund over %g needs a review", limit));
    }
}
