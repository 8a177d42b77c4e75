//! `shapegate replay`.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::kit::*;

const POS: &str = r#"{"sentiment": "pos", "score": 0.5}"#;
const LOUD: &str = r#"{"sentiment": "POSITIVE", "score": 0.5}"#;
const CONTRACT: &str = "[contracts.\"review@1\"]\nschema = \"review.json\"\n";
const ALIAS: &str =
    "rules = [{ plugin = \"enum-normalize\", settings = { aliases = { pos = \"positive\" } } }]\n";
const CLAMP: &str = "rules = [{ plugin = \"range\", settings = { path = \"/score\", min = 0, max = 0.4, outside = \"clamp\" } }]\n";

/// A running proxy whose journal has one rejected answer and one repaired.
fn captured(upstream: &Upstream) -> Proxy {
    let proxy =
        Proxy::start(upstream, &format!("[defaults]\ncapture = true\nattempts = 1\n{CONTRACT}"));
    for answer in [POS, LOUD, GOOD] {
        proxy.under("review@1", &dictating(plain(), &[answer]));
    }
    proxy.report_of(3);
    proxy
}

#[track_caller]
fn replays(folder: &Folder, config: &str, args: &[&str], code: i32, said: &[&str]) {
    folder.write("next.toml", config);
    let ran = folder.run(&[&["replay", "--config", "next.toml"], args].concat());
    assert_eq!(ran.code, code, "{ran:?}");
    for text in said {
        assert!(
            ran.stdout.contains(text) || ran.stderr.contains(text),
            "{text:?} is not in {ran:?}"
        );
    }
}

#[test]
fn it_shows_what_a_change_would_do_and_calls_no_model() {
    let upstream = Upstream::dictated();
    let proxy = captured(&upstream);
    let folder = &proxy.folder;
    replays(folder, CONTRACT, &["--strict"], 0, &["2 replayed: 2 unchanged"]);

    let fixed = [
        "fixed      review@1, exchange ",
        "rejected -> repaired",
        r#"/sentiment: "pos" -> "positive""#,
        "1 unchanged, 1 fixed",
    ];
    replays(folder, &format!("{CONTRACT}{ALIAS}"), &[], 0, &fixed);
    replays(folder, &format!("{CONTRACT}{ALIAS}"), &["--strict"], 1, &fixed);
    replays(
        folder,
        &format!("[defaults]\nrules = []\n{CONTRACT}"),
        &[],
        1,
        &["regressed", "repaired -> rejected", "/sentiment: "],
    );
    replays(
        folder,
        &format!("{CONTRACT}{CLAMP}"),
        &[],
        1,
        &["/score: 0.5 -> 0.4", "1 unchanged, 1 changed"],
    );

    let next = format!("{}{ALIAS}", CONTRACT.replace("@1", "@2"));
    replays(folder, &next, &[], 1, &["no contract \"review@1\"", "2 not judged"]);
    replays(folder, &next, &["--contract", "review@1", "--as", "review@2"], 0, &fixed);
    replays(folder, &next, &["--contract", "other"], 2, &["no case is of the contract"]);
    assert_eq!(upstream.calls(), 3);
}

#[test]
fn an_export_is_a_regression_set_that_needs_no_journal() {
    let proxy = captured(&Upstream::dictated());
    replays(&proxy.folder, CONTRACT, &["--export", "cases.jsonl"], 0, &["wrote 2 cases"]);
    let path = proxy.folder.path("cases.jsonl");
    let cases = fs::read_to_string(&path).unwrap();
    assert_eq!(proxy.admin_get("/api/captures.jsonl").text(), cases);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let ci =
        Folder::new().file("cases.jsonl", format!("\u{feff}{}\r\n", cases.replace('\n', "\r\n")));
    let aliased = format!("{CONTRACT}{ALIAS}");
    replays(
        &ci,
        &aliased,
        &["cases.jsonl", "--save", "cases.jsonl"],
        0,
        &["fixed      review@1, line 1"],
    );
    replays(&ci, &aliased, &["cases.jsonl", "--strict"], 0, &["2 unchanged"]);
    replays(&ci, CONTRACT, &["cases.jsonl"], 1, &["regressed  review@1, line 1"]);
    replays(
        &ci,
        CONTRACT,
        &["cases.jsonl", "--contract", "review@1", "--save", "cases.jsonl"],
        2,
        &["cannot be used with"],
    );
}

#[test]
fn a_requests_own_schema_comes_along_and_a_new_match_applies_to_it() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "[defaults]\ncapture = true\nattempts = 1");
    proxy.dictate(&[POS]);
    let folder = proxy.stop();
    for (name, result) in [("Review", "1 fixed"), ("Other", "1 unchanged")] {
        replays(
            &folder,
            &format!("[contracts.tuned]\nmatch = {{ schema_name = {name:?} }}\n{ALIAS}"),
            &[],
            0,
            &[result],
        );
    }
}

#[test]
fn a_case_can_be_written_by_hand_and_nothing_to_replay_is_an_error() {
    let case = json!({ "contract": "review@1", "text": GOOD, "outcome": "valid" });
    let folder = Folder::new();
    for (lines, code, said) in [
        (case.to_string(), 0, "1 unchanged"),
        (
            with(case.clone(), "text", "{\"sentiment\": \"\\u001b[2J\", \"\\u001b\": 1}")
                .to_string(),
            1,
            "1 regressed",
        ),
        (with(case.clone(), "stopped_early", true).to_string(), 0, "1 stopped early"),
        (format!("{case}\n{{"), 2, "cases.jsonl, line 2: it is not a case"),
        (with(case.clone(), "txet", "").to_string(), 2, "unknown field `txet`"),
        (
            with(case.clone(), "outcome", "reasked").to_string(),
            2,
            "valid, repaired, rejected or failed",
        ),
        ("\n".into(), 2, "has no cases"),
    ] {
        folder.write("cases.jsonl", lines);
        replays(&folder, CONTRACT, &["cases.jsonl"], code, &[said]);
        assert!(
            !folder.run(&["replay", "cases.jsonl", "-c", "next.toml"]).stdout.contains('\u{1b}')
        );
    }
    replays(&folder, CONTRACT, &[], 2, &["cannot read the journal"]);
    replays(&folder.start(&Upstream::dictated(), "").stop(), CONTRACT, &[], 2, &["capture = true"]);
}
