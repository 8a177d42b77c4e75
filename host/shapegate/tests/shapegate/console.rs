//! What the console's API says of known traffic.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use shapegate_enforce::{Outcome, Reason};

use crate::kit::*;

const MIXED: &str = r#"{"sentiment": "mixed", "score": 0.5}"#;
const SLOPPY: &str = r#"{"sentiment": "POSITIVE", "score": "0.50",}"#;
const CONTRACT: &str = r#"
[contracts."review@1"]
schema = "review.json"
fallback = { sentiment = "neutral", score = 0 }
"#;

fn pick(value: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| value[key].clone()).collect()
}

#[test]
fn a_report_tells_random_failures_from_systematic_ones_and_what_they_cost() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, CONTRACT);
    let mut spent = [0, 0];
    for (model, answers, times) in [
        // In this order, too few answers follow a field's last failure for it to have stopped.
        ("small", &[SLOPPY][..], 6),
        ("small", &[BAD, GOOD], 8),
        ("small", &[MIXED], 6),
        ("large", &[GOOD], 20),
    ] {
        for _ in 0..times {
            let reply = proxy.under("review@1", &dictating(with(plain(), "model", model), answers));
            for usage in reply.json()["shapegate"]["usage"].as_array().into_iter().flatten().skip(1)
            {
                spent[answers.len() - 1] += usage["input_tokens"].as_u64().unwrap()
                    + usage["output_tokens"].as_u64().unwrap();
            }
        }
    }
    let report = proxy.report_of(40);
    assert!(spent[0] > 0 && spent[1] > 0);
    assert_eq!(
        pick(&report["total"], &["answers", "reasks", "reask_tokens"]),
        json!([40, 20, spent[0] + spent[1]])
    );
    assert_eq!(
        report["series"][1]["outcomes"],
        json!({ "degraded": 6, "reasked": 8, "repaired": 6 })
    );

    let keys = [
        "path",
        "model",
        "answers",
        "failed",
        "changed",
        "reasked",
        "fixed",
        "unanswered",
        "reask_tokens",
        "nature",
        "violations",
    ];
    let [worst, next, ..] = &report["fields"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        pick(worst, &keys),
        json!(["/sentiment", "small", 20, 6, 6, 6, 0, 6, spent[0], "systematic", { "enum": 6 }])
    );
    assert_eq!(
        pick(next, &keys),
        json!(["/score", "small", 20, 8, 6, 8, 8, 0, spent[1], "random", { "maximum": 8 }])
    );
    let remedies = worst["remedies"].to_string();
    assert!(
        remedies.contains("aliases") && remedies.contains("On `large` it fails in 0.0%"),
        "{remedies}"
    );

    for (query, rows) in [
        ("", 20),
        ("outcome=degraded", 6),
        ("model=large", 0),
        ("contract=review%401&path=/score", 8),
        ("path=/sentiment", 6),
        ("path=", 0),
        ("contract='%20OR%201", 0),
    ] {
        assert_eq!(proxy.listed(query).len(), rows, "{query}");
    }
}

#[test]
fn a_field_that_a_reask_never_reached_is_not_counted_as_fixed() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "[defaults]\nattempts = 2");
    proxy.dictate(&[BAD, "I am sorry."]);
    proxy.dictate(&[BAD, MIXED]);
    let field = &proxy.report_of(2)["fields"][0];
    assert_eq!(
        pick(field, &["path", "reasked", "fixed", "unanswered", "nature"]),
        json!(["/score", 2, 1, 2, "unclear"])
    );
}

#[test]
fn a_jump_is_dated_and_steady_failures_are_no_jump() {
    let upstream = Upstream::dictated();
    let folder = Proxy::start(&upstream, "").stop();
    let db = rusqlite::Connection::open(folder.path("state/shapegate/journal.db")).unwrap();
    let now = jiff::Timestamp::now().as_second() / 60 * 60;
    let mut random = fastrand::Rng::with_seed(5);
    for minutes_ago in 1..50 {
        let time = now - 60 * minutes_ago;
        db.execute("INSERT INTO answers VALUES (60, ?, 'c', 'm', '', 100)", [time]).unwrap();
        let jumping = ("/jumps".to_owned(), if minutes_ago <= 10 { 0.3 } else { 0.02 });
        for (path, chance) in
            (1..40).map(|n| (format!("/steady{n}"), f64::from(n) / 200.0)).chain([jumping])
        {
            let failed = (0..100).filter(|_| random.f64() < chance).count() as i64;
            let sql = "INSERT INTO fields VALUES (60, ?, 'c', 'm', '', ?, 0, ?, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL)";
            db.execute(sql, rusqlite::params![time, path, failed]).unwrap();
        }
    }
    drop(db);
    let report = folder.start(&upstream, "").api("report?range=1h");
    let jumps =
        report["fields"].as_array().unwrap().iter().filter(|field| !field["jump"].is_null());
    let jumps: Vec<_> = jumps.map(|field| json!([field["path"], field["jump"]["time"]])).collect();
    assert_eq!(jumps, [json!(["/jumps", jiff::Timestamp::from_second(now - 600).unwrap()])]);
}

#[test]
fn rows_come_in_pages() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "");
    let mut ids: Vec<_> = (0..53).map(|_| proxy.dictate(&[SLOPPY]).id()).collect();
    ids.reverse();
    proxy.report_of(53);
    let older = format!("before={}", proxy.api("exchanges")["next"]);
    assert_eq!([proxy.listed(""), proxy.listed(&older)].concat(), ids);
    assert_eq!(proxy.api(&format!("exchanges?{older}"))["next"], Value::Null);
}

#[test]
fn an_outline_follows_references_unions_and_recursion() {
    let schema = json!({
        "$ref": "#/$defs/a%20node",
        "$defs": { "a node": { "type": "object", "required": ["a/b"], "properties": {
            "a/b": { "anyOf": [{ "enum": [1] }, { "type": "null" }] },
            "kids": { "type": "array", "items": { "$ref": "#/$defs/a%20node" } },
            "tags": { "type": "object", "additionalProperties": { "type": ["string", "number"] } }
        } } }
    });
    let upstream = Upstream::says(&[r#"{"a/b": 1}"#]);
    let proxy = Proxy::start(&upstream, "");
    proxy.ask(&schema);
    proxy.report_of(1);
    let outline = proxy.api("contract?name=Review")["outline"].clone();
    let fields: Value = outline["fields"]
        .as_array()
        .unwrap()
        .iter()
        .map(|field| pick(field, &["path", "type", "required"]))
        .collect();
    let expected = json!([
        ["", "object", true],
        ["/a~1b", "enum or null", true],
        ["/kids", "array", false],
        ["/kids/*", "object", true],
        ["/tags", "object", false],
        ["/tags/*", "string or number", true]
    ]);
    assert_eq!(fields, expected);
}

#[test]
fn the_status_has_plugin_calls_a_failed_reload_and_a_schema_changed_in_place() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, CONTRACT);
    proxy.dictate(&[SLOPPY]);
    let plugin = &proxy.api("status")["plugins"][0];
    let edits = proxy.metric("shapegate_plugin_calls_total", &["result=\"edit\""]);
    assert!(edits > 0.0 && plugin["calls"]["edit"] == edits && plugin["name"] == "enum-normalize");

    proxy.reload("error", |folder| folder.write("review.json", "{"));
    assert!(
        proxy.api("status")["config"]["error"]["message"]
            .as_str()
            .unwrap()
            .contains("review.json is not JSON")
    );
    proxy.reload("ok", |folder| folder.write("review.json", format!("{:#}", review())));
    assert_eq!(pick(&proxy.api("status")["config"], &["error", "in_place"]), json!([null, {}]));

    proxy.reload("ok", |folder| {
        folder.write("review.json", with(review(), "required", json!([])).to_string())
    });
    assert!(proxy.api("status")["config"]["in_place"]["review@1"].is_string());
    eventually("a warning", || proxy.log().contains("the schema of review@1 changed in place"));
}

#[test]
fn every_outcome_and_reason_has_words_and_every_outcome_a_colour() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "");
    let [script, styles] =
        ["/outcomes.js", "/parts.css"].map(|file| proxy.admin_get(file).text().to_owned());
    let worded = |table: &str| {
        let body = script.split_once(&format!("const {table} =")).unwrap().1;
        let entries = body.split_once("});").unwrap().0.replace(":\n   ", ":");
        let name = |line: &str| {
            let (name, words) = line.trim().split_once(": ")?;
            words.contains(' ').then(|| name.trim_matches('"').to_owned())
        };
        entries.lines().filter_map(name).collect::<BTreeSet<_>>()
    };
    assert_eq!(worded("REASONS"), Reason::ALL.iter().map(|it| it.as_str().to_owned()).collect());

    // Serde's error quotes the name that it got, and then each that it knows.
    let error = serde_json::from_value::<Outcome>(json!("?")).unwrap_err().to_string();
    let outcomes: BTreeSet<_> = error.split('`').skip(3).step_by(2).map(str::to_owned).collect();
    assert_eq!(worded("OUTCOMES"), outcomes);
    let dashboard = include_str!("../../../../deploy/grafana/dashboard.json");
    for outcome in outcomes {
        assert!(styles.contains(&format!(".{outcome} {{ --hue")), "{outcome}");
        assert!(dashboard.contains(&format!(r#""options": "{outcome}""#)), "{outcome}");
    }
}
