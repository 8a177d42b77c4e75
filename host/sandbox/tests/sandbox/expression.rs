use serde_json::{Value, json};
use shapegate_answer::{Finding, Violation};

use crate::kit::{Called, check, refusal, rule};

async fn evaluate(condition: &str, path: &str, answer: Value) -> Called {
    let rule =
        rule("expression", json!({ "condition": condition, "path": path, "message": "wrong" }))
            .await;
    check(&rule, answer, "Order 17, to Lyon").await
}

#[tokio::test]
async fn a_false_condition_is_a_violation_with_the_message() {
    let condition = "answer.refund <= 100 || has(answer.review)";
    let settings = json!({ "condition": condition, "path": "/review", "message": "needs a review", "code": "refund" });
    let rule = rule("expression", settings).await;
    let violation = Finding::Violation(Violation::new("/review", "refund", "needs a review"));
    assert_eq!(check(&rule, json!({ "refund": 100.01 }), "").await.findings, Ok(vec![violation]));
    assert_eq!(check(&rule, json!({ "refund": 100 }), "").await.result, "pass");
    assert_eq!(check(&rule, json!({ "refund": 500, "review": true }), "").await.result, "pass");
}

#[tokio::test]
async fn conditions_hold_and_their_negations_fail() {
    let answer = json!({
        "n": 7, "price": 2.5, "id": 9_007_199_254_740_993_u64, "city": "Lyon", "none": null, "due-date": "2026-03-01",
        "lines": [{ "n": 1, "price": 0.1 }, { "n": 2, "price": 0.1 }], "at": "2026-03-01T10:00:00Z",
    });
    for condition in [
        "answer.n == 7 && answer.n in [6, 7] && answer.n > 6.5",
        "answer.n / 2 == 3.5 && answer.n * answer.price == 17.5 && answer.n % 2 == 1 && 1 - answer.n == -6",
        "7 / 2 == 3 && 'a' + 'b' == 'ab' && [1] + [2] == [1, 2]",
        "answer.id == 9007199254740993 && answer.id != 9007199254740992",
        "abs(sum(answer.lines.map(l, l.n * l.price)) - 0.3) < 0.005",
        "answer.lines.exists_one(l, l.n + 1 == 3) && answer.lines.filter(l, l.n > 1).size() == 1",
        "size(answer.lines) * answer.price == 5 && answer.lines[1].n == 2",
        "answer.city.matches('^[A-Z][a-z]+$') && answer.city.lowerAscii() == 'lyon'",
        "source.contains(answer.city) && answer.none == null && type(answer.city) == string",
        "answer['due-date'] > '2026-01-31' && string(answer.n) == '7'",
        "timestamp(answer.at) + duration('24h') > timestamp('2026-03-02T09:00:00Z')",
    ] {
        let held = evaluate(condition, "", answer.clone()).await;
        assert_eq!(held.result, "pass", "{condition}: {:?} {}", held.findings, held.output);
        assert_eq!(
            evaluate(&format!("!({condition})"), "", answer.clone()).await.faults(),
            [""],
            "{condition}"
        );
    }
}

#[tokio::test]
async fn a_star_holds_each_item_to_the_condition() {
    let answer = json!({ "limit": 2, "lines": [{ "n": 3 }, { "n": 1 }, { "n": 5 }] });
    assert_eq!(
        evaluate("item.n <= answer.limit", "/lines/*/n", answer).await.faults(),
        ["/lines/0/n", "/lines/2/n"]
    );
}

#[tokio::test]
async fn a_condition_that_cannot_be_decided_is_the_plugins_failure() {
    for (condition, cause) in [
        ("answer.missing > 1", "`missing`, which is not there"),
        ("answer.name", "gave a string"),
        ("answer.name * 2 > 1", "the condition failed"),
        ("int(answer.name) > 1", "the condition failed"),
    ] {
        let error = evaluate(condition, "", json!({ "name": "Lyon" })).await.findings.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn what_does_not_compile_fails_at_load() {
    for (condition, cause) in [
        ("answer.refund <=", "line 1, column"),
        ("", "does not compile"),
        ("refund <= 100", "`refund`"),
        ("answer.name.shout() == 'A'", "`shout`"),
        ("item > 0", "the path has no *"),
    ] {
        let refusal =
            refusal("expression", json!({ "condition": condition, "message": "wrong" })).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}
