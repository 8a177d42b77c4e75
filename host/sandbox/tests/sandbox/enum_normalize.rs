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
        ("USD", "usd"),
        ("yes", "YES"),
        ("NO", "no"),
        ("IN_PROGRESS", "In Progress"),
        ("smart_tv", "SMART_TV"),
        ("Q1", "q1"),
        ("ok", "OK"),
        ("PDF", "pdf"),
        ("N/A", "n/a"),
        ("hr_policy", "HR Policy"),
        ("plan_b", "Plan B"),
        ("LOW", "Low"),
        ("YES", "Yes"),
        ("HIGH", "High"),
        ("Off", "OFF"),
        ("MXN", "mxn"),
        ("male", "Male"),
        ("phone", "Phone"),
        ("medium", "MEDIUM"),
        ("OPT_OUT", "opt-out"),
        ("END_USER", "End User"),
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
        (&["W", "kW", "MW"], "mW"),
        (&["MW", "other"], "mw"),
        (&["MB", "other"], "Ｍｂ"),
        (&["mm"], "Mm"),
        (&["CO", "NO2"], "Co"),
        (&["m", "hour"], "M"),
        (&["MPa"], "mPa"),
        (&["MWH"], "mwh"),
        (&["Mbps"], "MBps"),
        (&["MB/s"], "mb/s"),
        (&["5 M"], "5 m"),
        (&["power_MW"], "power_mW"),
        (&["cal"], "Cal"),
        (&["AM7", "other"], "Am7"),
        (&["EM", "other"], "Em"),
        (&["M7", "other"], "m7"),
        (&["mN", "other"], "m N"),
        (&["ms-1", "other"], "m s-1"),
        (&["W/mK", "other"], "W/m K"),
        (&["mmol/L", "other"], "Mmol/L"),
        (&["HH:MM", "other"], "HH:mm"),
        (&["yyyy-mm-dd", "other"], "YYYY-MM-DD"),
        (&["AAA", "other"], "Aaa"),
        (&["Мбит", "other"], "мбит"),
        (&["МВт"], "мВт"),
        (&["BAA", "UNRATED"], "Baa"),
        (&["CAA1"], "Caa1"),
        (&["ALA"], "Ala"),
        (&["mmol"], "Mmol"),
        (&["mtorr"], "Mtorr"),
        (&["Mgauss"], "mgauss"),
        (&["pkat"], "Pkat"),
        (&["mcd"], "Mcd"),
        (&["merg", "kerg"], "Merg"),
        (&["Pflops", "flops"], "pflops"),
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
    let units = json!({ "aliases": { "mW": "milliwatt" } });
    assert_eq!(mapped(units, &["milliwatt"], "MW").await, None);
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
    let items: Vec<_> = (0..400_000)
        .map(|n| if n % 100 == 0 { r#"{"k":"ON"}"# } else { r#"{"k":"on"}"# })
        .collect();
    let schema =
        json!({ "type": "array", "items": { "properties": { "k": { "enum": ["on", "off"] } } } });
    let judgement = judge(&rule, schema, &format!("[{}]", items.join(","))).await;
    assert_eq!((judgement.changes.len(), judgement.violations), (4000, vec![]));
}

#[tokio::test]
async fn mends_thousands_of_values_against_a_large_enum() {
    let members: Vec<_> = (0..1000).map(|n| format!("Category {n}")).collect();
    let shouted: Vec<_> = members.iter().cycle().take(5000).map(|it| it.to_uppercase()).collect();
    let (rule, schema) =
        (rule("enum-normalize", json!({})).await, json!({ "items": { "enum": members } }));
    let judgement = judge(&rule, schema, &json!(shouted).to_string()).await;
    assert_eq!((judgement.changes.len(), judgement.violations), (5000, vec![]));
}

#[tokio::test]
async fn each_of_many_values_gets_the_member_of_its_own_place() {
    let rule = rule("enum-normalize", json!({})).await;
    let branch = |kind, tone| json!({ "properties": { "kind": { "const": kind }, "tone": { "enum": [tone] } } });
    let schema = json!({
        "prefixItems": [{ "const": "wArm" }],
        "items": { "anyOf": [branch(1, "warm"), branch(2, "Warm")] },
    });
    let answer = |first: &str, tones: [&str; 2]| {
        let items = (0..6).map(|n| json!({ "kind": n % 2 + 1, "tone": tones[n % 2] }));
        Value::from_iter([json!(first)].into_iter().chain(items)).to_string()
    };
    let judgement = judge(&rule, schema, &answer(" wArm", ["WARM", "warm"])).await;
    assert_eq!(judgement.verdict, Verdict::Repaired(answer("wArm", ["warm", "Warm"])));
}

#[tokio::test]
async fn follows_a_long_chain_of_references() {
    let link = |n: usize| {
        (format!("d{n}"), json!({ "allOf": [{ "$ref": format!("#/$defs/d{}", n + 1) }] }))
    };
    let mut defs: serde_json::Map<_, _> = (0..200).map(link).collect();
    defs.insert("d200".into(), json!({ "properties": { "k": { "enum": ["on"] } } }));
    let schema = json!({ "$defs": defs, "$ref": "#/$defs/d0" });
    let judgement = judge(&rule("enum-normalize", json!({})).await, schema, r#"{"k":"ON"}"#).await;
    assert_eq!((judgement.changes.len(), judgement.violations), (1, vec![]));
}
