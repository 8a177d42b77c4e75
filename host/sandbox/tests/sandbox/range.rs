use serde_json::{Value, json};
use shapegate_answer::Violation;

use crate::kit::{check, delivered, judge, refusal, rule};

/// Under a schema that has the bounds too, so that the rule repairs, and one where it only checks.
async fn assert_delivers(settings: Value, cases: &[(&str, Option<&str>)]) {
    let bounded =
        json!({ "type": "number", "minimum": settings["min"], "maximum": settings["max"] });
    let rule = rule("range", settings).await;
    for schema in [bounded, json!({})] {
        for (value, expected) in cases {
            assert_eq!(
                delivered(&rule, &schema, value).await.as_deref(),
                *expected,
                "{value} under {schema}"
            );
        }
    }
}

#[tokio::test]
async fn rejects_by_default_and_compares_every_digit() {
    let cases = [
        ("-1", Some("-1")),
        ("-0.0", Some("-0.0")),
        ("1.000", Some("1.000")),
        ("10e-1", Some("10e-1")),
        ("1.5", None),
        ("85", None),
        ("-1.01", None),
        (r#""85%""#, None),
        ("true", None),
    ];
    assert_delivers(json!({ "path": "/v", "min": -1, "max": 1 }), &cases).await;

    let rule = rule("range", json!({ "path": "/v", "max": 1 })).await;
    for value in ["1.00000000000000000001", "1e400"] {
        assert_eq!(delivered(&rule, &json!({}), value).await, None, "{value}");
    }
}

#[tokio::test]
async fn clamps_to_the_bound_as_it_was_written() {
    let cases =
        [("1.5", Some("0.9")), ("-7", Some("-1")), ("0.10", Some("0.10")), (r#""high""#, None)];
    assert_delivers(json!({ "path": "/v", "min": -1, "max": 0.9, "outside": "clamp" }), &cases)
        .await;
}

#[tokio::test]
async fn reads_percentages_as_an_exact_shift() {
    let cases = [
        (r#""85%""#, Some("0.85")),
        (r#"" 57.3 ％""#, Some("0.573")),
        (r#""-7%""#, Some("-0.07")),
        (r#""0%""#, Some("0")),
        (r#""33.33333333333333333333%""#, Some("0.3333333333333333333333")),
        ("11", Some("0.11")),
        ("85.0", Some("0.85")),
        ("100", Some("1")),
        ("1", Some("1")),
        ("10", None),
        ("85.5", None),
        ("101", None),
        ("-85", None),
        (r#""150%""#, None),
        (r#""1,5%""#, None),
        (r#""1.234%""#, None),
        (r#""12.000""#, None),
        (r#""0.125%""#, Some("0.00125")),
        (r#""80-90%""#, None),
    ];
    assert_delivers(json!({ "path": "/v", "min": -1, "max": 1, "percent": true }), &cases).await;
    assert_delivers(
        json!({ "path": "/v", "min": 0, "max": 50, "percent": true }),
        &[("42", Some("42"))],
    )
    .await;
}

#[tokio::test]
async fn a_star_stands_for_any_item_or_key_and_what_is_absent_passes() {
    let rule = rule("range", json!({ "path": "/rows/*/n", "min": 0 })).await;
    let rows =
        json!({ "rows": [{ "n": 1 }, { "n": -1 }, { "n": null }, {}, null, 2.5, { "n": -2 }] });
    assert_eq!(check(&rule, rows, "").await.faults(), ["/rows/1/n", "/rows/6/n"]);
    assert_eq!(
        check(&rule, json!({ "rows": { "a/b": { "n": -1 } } }), "").await.faults(),
        ["/rows/a~1b/n"]
    );
    assert_eq!(check(&rule, json!({}), "").await.result, "pass");
}

#[tokio::test]
async fn tells_the_model_what_was_expected() {
    let rule = rule("range", json!({ "path": "/v", "min": -1, "max": 1 })).await;
    let violation =
        Violation::new("/v", "out-of-range", "expected a number from -1 to 1, got 1.50");
    assert_eq!(judge(&rule, json!({}), r#"{"v": 1.50}"#).await.violations, [violation]);
}

#[tokio::test]
async fn refuses_settings_at_load() {
    for (settings, cause) in [
        (json!({ "min": 0 }), "settings/path: expected a string"),
        (json!({ "path": "score", "min": 0 }), "settings/path"),
        (json!({ "path": "/v", "min": "0" }), "settings/min"),
        (json!({ "path": "/v", "min": 0, "outside": "wrap" }), "settings/outside"),
        (json!({ "path": "/v" }), "give min, max or both"),
        (json!({ "path": "/v", "min": 2, "max": 1 }), "min is greater than max"),
    ] {
        let refusal = refusal("range", settings).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}
