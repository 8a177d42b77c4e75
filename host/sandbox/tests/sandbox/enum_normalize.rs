use serde_json::{Value, json};
use shapegate_answer::Verdict;

use crate::kit::{delivered, judge, refusal, rule};

async fn mapped(settings: Value, members: &[&str], value: &str) -> Option<String> {
    let rule = rule("enum-normalize", settings).await;
    let text = delivered(&rule, &json!({ "enum": members }), &json!(value).to_string()).await?;
    Some(serde_json::from_str(&text).unwrap())
}

#[tokio::test]
async fn maps_case_width_spaces_and_separators() {
    for (member, value) in [
        ("positive", "POSITIVE"),
        ("in_progress", " In Progress\n"),
        ("in_progress", "inProgress"),
        ("in progress", "IN-PROGRESS"),
        ("on_hold", "On - Hold"),
        ("email", "E‑mail"),
        ("A-", "a-"),
        ("C++", "c++"),
        ("USD", "ＵＳＤ"),
        ("描述不符", "\u{3000}描述 不符"),
        ("其他(未知)", "其他（未知）"),
        ("パスワード", "ﾊﾟｽﾜｰﾄﾞ"),
        ("négatif", "NÉGATIF"),
        ("θετικός", "ΘΕΤΙΚΌΣ"),
        ("да", "Да"),
    ] {
        assert_eq!(
            mapped(json!({}), &["other", member], value).await.as_deref(),
            Some(member),
            "{value}"
        );
    }
}

#[tokio::test]
async fn never_guesses() {
    let cases: &[(&[&str], &str)] = &[
        (&["mW", "MW"], "mw"),
        (&["re-sign", "resign"], "Resign"),
        (&["positive"], "not positive"),
        (&["positive"], "positive."),
        (&["positive"], "postive"),
        (&["A", "B"], "a-"),
        (&["A"], "-a"),
        (&["A stable"], "A- stable"),
        (&["id"], "_id"),
        (&["C"], "c++"),
        (&["UTC5"], "UTC-5"),
        (&["12"], "1-2"),
        (&["10"], "1 0"),
        (&["na"], "N/A"),
        (&["m2"], "m²"),
        (&["cote"], "côte"),
        (&["Masse"], "Maße"),
        (&["物流"], "物流方面的问题"),
        (&["-"], ""),
    ];
    for (members, value) in cases {
        assert_eq!(mapped(json!({}), members, value).await, None, "{value}");
    }
}

#[tokio::test]
async fn an_alias_counts_only_where_its_member_belongs() {
    let settings =
        || json!({ "aliases": { "pos": "positive", "mw": "MW", "ok": "fine", "OK": "good" } });
    assert_eq!(mapped(settings(), &["positive"], " POS").await.as_deref(), Some("positive"));
    assert_eq!(mapped(settings(), &["mW", "MW"], "mw").await.as_deref(), Some("MW"));
    assert_eq!(mapped(settings(), &["card", "cash"], "pos").await, None);
    assert_eq!(mapped(settings(), &["fine", "good"], "Ok").await, None);
    assert!(refusal("enum-normalize", json!({ "alias": {} })).await.contains("alias"));
}

#[tokio::test]
async fn finds_members_in_consts_unions_and_references() {
    let rule = rule("enum-normalize", json!({})).await;
    let schema = json!({
        "$defs": { "tone": { "enum": ["warm", "cold", null, 3] } },
        "properties": {
            "a/b~": { "const": "cat" },
            "tone": { "anyOf": [{ "$ref": "#/$defs/tone" }, { "type": "null" }] },
            "tags": { "items": { "oneOf": [{ "const": "red" }, { "const": "blue" }] } },
        },
    });
    let answer = r#"{"a/b~": "Cat", "tone": "WARM", "tags": ["red", "Blue"], "note": "Cat"}"#;
    let judgement = judge(&rule, schema, answer).await;
    let changes: Vec<_> =
        judgement.changes.iter().map(|it| (&*it.path, &*it.code, it.to.clone().unwrap())).collect();
    let expected = [("/a~1b~0", "cat"), ("/tone", "warm"), ("/tags/1", "blue")];
    assert_eq!(changes, expected.map(|(path, member)| (path, "enum-case", json!(member))));
    assert!(matches!(judgement.verdict, Verdict::Repaired(_)));
}

#[tokio::test]
async fn mends_thousands_of_values_in_an_answer_of_many_small_objects() {
    let rule = rule("enum-normalize", json!({})).await;
    let items: Vec<_> =
        (0..400_000).map(|n| if n % 100 == 0 { r#"{"k":"A"}"# } else { r#"{"k":"a"}"# }).collect();
    let schema =
        json!({ "type": "array", "items": { "properties": { "k": { "enum": ["a", "b"] } } } });
    let judgement = judge(&rule, schema, &format!("[{}]", items.join(","))).await;
    assert_eq!((judgement.changes.len(), judgement.violations), (4000, vec![]));
}

#[tokio::test]
async fn follows_a_long_chain_of_references() {
    let link = |n: usize| {
        (format!("d{n}"), json!({ "allOf": [{ "$ref": format!("#/$defs/d{}", n + 1) }] }))
    };
    let mut defs: serde_json::Map<_, _> = (0..200).map(link).collect();
    defs.insert("d200".into(), json!({ "properties": { "k": { "enum": ["x"] } } }));
    let schema = json!({ "$defs": defs, "$ref": "#/$defs/d0" });
    let judgement = judge(&rule("enum-normalize", json!({})).await, schema, r#"{"k":"X"}"#).await;
    assert_eq!((judgement.changes.len(), judgement.violations), (1, vec![]));
}
