use serde::Deserialize;
use shapegate_plugin::{Findings, rule, violation};

const DESCRIPTION: &str = r#"{
    "description": "A refund over the limit needs a review",
    "settings": { "properties": { "limit": { "type": "number" } }, "additionalProperties": false }
}"#;

rule!(DESCRIPTION, evaluate);

/// The answer has met its schema by now. `serde_json::Value` would do as well.
#[derive(Deserialize)]
struct Answer {
    refund: f64,
    needs_review: bool,
}

#[derive(Deserialize)]
struct Settings {
    limit: Option<f64>,
}

fn evaluate(answer: Answer, settings: Settings) -> Findings {
    let limit = settings.limit.unwrap_or(100.0);
    if answer.refund > limit && !answer.needs_review {
        return Ok(vec![violation(
            "/needs_review",
            "needs-review",
            format!("a refund over {limit} needs a review"),
        )]);
    }
    Ok(vec![])
}
