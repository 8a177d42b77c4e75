//! Trying a stricter contract on live answers: as a shadow, and on a sample with `replay`.

use std::fs;

use serde_json::{Value, json};

use crate::kit::*;

const LOW: &str = r#"{"sentiment": "negative", "score": 0.1}"#;
const ANSWERS: &str = "shapegate_shadow_answers_total";
const VERSIONS: &str = r#"
[contracts."review@2"]
schema = "strict.json"

[contracts."review@1"]
schema = "review.json"
"#;

/// `keys` go in `review@1`. Under `review@2`, a score is from 0.5 to 100.
fn start(upstream: &Upstream, keys: &str) -> Proxy {
    let mut strict = review();
    strict["properties"]["score"] = json!({ "type": "number", "minimum": 0.5, "maximum": 100 });
    Folder::new()
        .file("strict.json", strict.to_string())
        .start(upstream, &format!("{VERSIONS}{keys}"))
}

/// The report's first shadow, once it has judged or skipped this many answers.
fn shadow_of(proxy: &Proxy, answers: u64) -> Value {
    let mut shadow = Value::Null;
    eventually("the shadow's counts", || {
        shadow = proxy.api("report?range=1h")["shadows"][0].clone();
        let skipped = shadow["skipped"].as_object().into_iter().flat_map(|it| it.values());
        skipped.chain([&shadow["answers"]]).filter_map(Value::as_u64).sum::<u64>() == answers
    });
    shadow
}

#[test]
fn a_shadow_tells_what_would_change_and_changes_nothing() {
    for mode in ["enforce", "observe"] {
        let upstream = Upstream::dictated();
        let proxy = start(&upstream, &format!("shadow = 'review@2'\nmode = '{mode}'"));
        let target = format!("/apps/shop/contracts/review@1{CHAT}");
        for streamed in [false, true] {
            let reply = proxy.post(&target, &dictating(with(plain(), "stream", streamed), &[LOW]));
            assert_eq!(reply.content(), LOW);
        }
        proxy.post(&target, &dictating(plain(), &[GOOD]));
        proxy.post(&target, &dictating(plain(), &[BAD, LOW]));
        let calls = if mode == "enforce" { 5 } else { 4 };

        assert_eq!(
            shadow_of(&proxy, 4),
            json!({
                "contract": "review@1", "shadow": "review@2", "answers": 4, "refused_live": 1, "refused": 2,
                "newly_refused": 2, "apps": { "shop": 2 }, "newly_passed": 1, "skipped": {},
                "fields": [{ "path": "/score", "answers": 2, "violations": { "minimum": 2 } }]
            })
        );
        assert_eq!(proxy.api("report?range=1h&contract=review@2")["shadows"][0]["answers"], 4);
        let refused = [
            r#"contract="review@2""#,
            r#"mode="shadow""#,
            r#"outcome="rejected""#,
            r#"live_outcome="valid""#,
        ];
        assert_eq!(proxy.metric(ANSWERS, &refused), 2.0);
        assert_eq!(proxy.metric("shapegate_shadow_violations_total", &[r#"path="/score""#]), 2.0);
        eventually("a line", || proxy.log().contains("as the shadow of review@1: /score minimum"));

        let exchanges = |labels| proxy.metric("shapegate_exchanges_total", labels);
        assert_eq!([&refused[..3], &[r#"contract="review@1""#]].map(exchanges), [2.0, 4.0]);
        let sums =
            ["violations", "tokens"].map(|it| proxy.metric(&format!("shapegate_{it}_total"), &[]));
        assert_eq!((sums, upstream.calls()), ([1.0, 15.0 * calls as f64], calls));
        assert_eq!(proxy.report_of(4)["series"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_shadow_that_was_promoted_is_no_longer_reported() {
    let proxy = start(&Upstream::says(&[LOW]), "shadow = 'review@2'");
    proxy.under("review@1", &plain());
    shadow_of(&proxy, 1);
    proxy.reload("ok", |folder| folder.write("shapegate.toml", VERSIONS));
    assert_eq!(proxy.report_of(1)["shadows"], json!([]));
}

#[test]
fn a_shadow_keeps_the_requests_schema_and_the_contract_that_a_name_adds() {
    let config = r#"
        contracts.next = { rules = [{ plugin = "range", settings = { path = "/amount", max = 10 } }] }
        contracts.pay = { match = { tool = "pay" }, shadow = "next", attempts = 1 }
        contracts.team = { rules = [{ plugin = "range", settings = { path = "/amount", min = 0 } }] }
    "#;
    let upstream = Upstream::new(|request, _| {
        calling("a", &[("pay", request.json()["user"].as_str().unwrap())])
    });
    let proxy = Proxy::start(&upstream, config);
    let schema = json!({ "type": "object", "properties": { "amount": { "type": "integer" } }, "required": ["amount"] });
    let request = with(plain(), "tools", json!([tool("pay", &schema)]));
    for arguments in [r#"{"amount": 5}"#, r#"{"amount": 50}"#, r#"{"amount": -1}"#, "{}"] {
        proxy.under("team", &with(request.clone(), "user", arguments));
    }
    let shadow = shadow_of(&proxy, 4);
    assert_eq!(
        json!([shadow["refused"], shadow["newly_refused"], shadow["newly_passed"]]),
        json!([3, 1, 0])
    );
}

#[test]
fn a_shadow_that_hangs_delays_no_reply_and_its_queue_is_bounded() {
    let config = r#"
        limits.plugin_time = "1h"
        contracts.live = { schema = "any.json", shadow = "stuck" }
        contracts.stuck = { schema = "any.json", rules = [{ plugin = "misbehave" }] }
    "#;
    let upstream = Upstream::says(&[r#"{"do": "sleep", "with": "86400000"}"#]);
    let proxy = Folder::new()
        .file("plugins/misbehave.wasm", fs::read("../sandbox/tests/guests/misbehave.wasm").unwrap())
        .file("any.json", r#"{"type": "object"}"#)
        .start(&upstream, config);
    // Four of these fill the queue.
    let large = with(plain(), "user", "x".repeat(7 << 20));
    for _ in 0..6 {
        assert_eq!(proxy.under("live", &large).ending(), "200 valid");
    }
    assert_eq!(shadow_of(&proxy, 2)["skipped"], json!({ "overloaded": 2 }));
    proxy.stop();
}

#[test]
fn a_shadow_or_a_share_that_cannot_be_is_a_config_error() {
    for (keys, cause) in [
        ("shadow = 'b'", "line 2, contracts.a.shadow: the config has no contract \"b\""),
        ("shadow = 'a'", "cannot be its own shadow"),
        ("capture_valid = 5", "a share is from 0 to 1"),
        ("capture_valid = nan", "a share is from 0 to 1"),
        ("[journal]\nmax_size = '1 KiB'", "journal.max_size: it must be at least 1 MiB"),
    ] {
        let folder = Folder::new().file("shapegate.toml", format!("[contracts.a]\n{keys}"));
        let ran = folder.run(&["lint", "--upstream", "http://127.0.0.1:9"]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn replay_tells_from_a_sample_of_valid_answers_and_warns_without_one() {
    let upstream = Upstream::dictated();
    let replayed = |keys: &str, answers: &[&str]| {
        let proxy = start(&upstream, keys);
        for answer in answers {
            proxy.under("review@1", &dictating(plain(), &[answer]));
        }
        proxy.report_of(answers.len() as u64);
        let rows = [proxy.listed("").len(), proxy.listed("outcome=valid").len()];
        (rows, proxy.folder.run(&["replay", "--as", "review@2"]))
    };
    let (rows, ran) = replayed("capture_valid = 1", &[LOW, GOOD, GOOD]);
    assert_eq!((rows, ran.code), ([0, 3], 1));
    assert!(ran.stdout.ends_with("1 of 3 valid first answers would be refused\n"), "{ran:?}");

    let (rows, ran) = replayed("capture = true\nattempts = 1", &[LOW, "no"]);
    assert_eq!((rows, ran.code), ([1, 0], 0));
    assert!(ran.stderr.contains("capture_valid"), "{ran:?}");

    // Chance leaves these bounds less than once in ten million runs.
    let ([_, kept], _) = replayed("capture_valid = 0.2", &[GOOD; 100]);
    assert!((2..=45).contains(&kept), "{kept}");
}
