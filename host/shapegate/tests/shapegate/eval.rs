//! `shapegate eval`.

use std::fs;

use serde_json::{Value, json};

mod truth;

use crate::kit::{
    BAD, Folder, GOOD, Latch, Ran, Script, Upstream, completion, eventually, parse, review,
};

const RESULTS: &str = "inputs.results.jsonl";
const CONFIG: &str = r#"
[contracts.review]
schema = "review.json"
match = { model = "m" }
fallback = { sentiment = "neutral", score = 0 }
"#;

fn folder(inputs: &[&str]) -> Folder {
    let lines: String =
        inputs.iter().map(|input| format!("{}\n", json!({ "input": input }))).collect();
    Folder::new().file("shapegate.toml", CONFIG).file("inputs.jsonl", lines)
}

fn arguments<'a>(upstream: &'a Upstream, more: &[&'a str]) -> Vec<&'a str> {
    [&["eval", "inputs.jsonl", "--model", "m", "--upstream", &upstream.url], more].concat()
}

fn eval(folder: &Folder, upstream: &Upstream, more: &[&str]) -> Ran {
    folder.run(&arguments(upstream, more))
}

#[track_caller]
fn rows(ran: &Ran) -> Vec<Value> {
    assert_eq!(ran.code, 0, "{ran:?}");
    parse(&ran.stdout)["variants"].as_array().unwrap().clone()
}

/// Answers as the input says, and well once it has had feedback.
fn obedient() -> Upstream {
    Upstream::new(|request, _| {
        let body = request.json();
        let last = &body["messages"].as_array().unwrap().last().unwrap()["content"];
        let text = match last.as_str().unwrap().lines().next().unwrap() {
            "fenced" => format!("```json\n{GOOD}\n```"),
            "bad" => BAD.to_owned(),
            _ => GOOD.to_owned(),
        };
        let Some(tool) = body["tools"][0]["function"]["name"].as_str() else {
            return Script::chat(request, &text, "stop");
        };
        let call = json!({ "id": "call_1", "type": "function", "function": { "name": tool, "arguments": text } });
        Script::json(
            200,
            &completion(json!({ "content": null, "tool_calls": [call] }), "tool_calls"),
        )
    })
}

#[test]
fn each_variant_counts_what_it_can_use() {
    let upstream = obedient();
    let rows = rows(&eval(&folder(&["good", "good", "fenced", "bad"]), &upstream, &["--json"]));
    let summary = |row: &Value| {
        format!(
            "{} {}/{} {}",
            row["variant"].as_str().unwrap(),
            row["usable"],
            row["samples"],
            row["attempts"]
        )
    };
    assert_eq!(
        rows.iter().map(summary).collect::<Vec<_>>(),
        [
            "direct 2/4 1.0",
            "no-help 2/4 1.0",
            "raw-schema 2/4 1.0",
            "prompt 2/4 1.0",
            "repair 3/4 1.0",
            "reask-feedback 4/4 1.25",
            "reask-resample 3/4 1.5",
            "reask-auto 4/4 1.25",
            "delivery-prompt 4/4 1.25",
            "delivery-native 4/4 1.25",
            "delivery-tool 4/4 1.25",
            "delivery-auto 4/4 1.25",
        ]
    );
    assert_eq!(upstream.calls(), 56);
    assert_eq!(rows[1]["outcomes"], json!({ "valid": 2, "repaired": 1, "rejected": 1 }));
    let tokens = ["prompt_tokens", "input_tokens", "output_tokens"]
        .map(|key| rows[6][key].as_f64().unwrap());
    assert_eq!(tokens, [10.0, 15.0, 7.5]);
    assert_eq!(rows[4]["contracts"]["review"]["usable"], 3);
}

#[test]
fn each_variant_sends_what_it_says() {
    let (upstream, folder) = (obedient(), folder(&["good"]));
    let variants = "no-help,raw-schema,prompt,delivery-native,delivery-auto,direct";
    let more = ["-v", variants, "--system", "Rate it.", "--body", r#"{"temperature":0.5}"#];
    assert_eq!(eval(&folder, &upstream, &more).code, 0);

    let rendered =
        format!("Rate it.\n\n{}", folder.run(&["render", "review.json"]).stdout.trim_end());
    let raw =
        format!("Rate it.\n\nRespond with JSON that matches this JSON Schema:\n{:#}", review());
    let expected = [
        ("Rate it.", false),
        (&raw, false),
        (&rendered, false),
        ("Rate it.", true),
        (&rendered, true),
        ("Rate it.", true),
    ];
    for (index, (system, native)) in expected.into_iter().enumerate() {
        let body = upstream.body(index);
        assert_eq!(
            body["messages"],
            json!([{ "role": "system", "content": system }, { "role": "user", "content": "good" }])
        );
        assert_eq!(
            (body.get("response_format").is_some(), &body["temperature"]),
            (native, &json!(0.5)),
            "{body}"
        );
    }
    assert_eq!(upstream.body(4)["response_format"]["json_schema"]["schema"], review());
    assert_eq!(upstream.body(5)["response_format"], upstream.body(4)["response_format"]);
}

#[test]
fn the_table_has_wilson_intervals() {
    let inputs = [["good"; 8].as_slice(), &["bad"; 2]].concat();
    let ran = eval(&folder(&inputs), &obedient(), &["-v", "repair,reask-auto"]);
    let cells =
        |line: &str| line.split('|').map(str::trim).skip(1).take(5).collect::<Vec<_>>().join(";");
    let lines: Vec<_> = ran.stdout.lines().skip(2).take(2).map(cells).collect();
    assert_eq!(
        lines,
        ["repair;8/10;80.0;49.0 to 94.3;1.00", "reask-auto;10/10;100.0;72.2 to 100.0;1.20"]
    );
}

#[test]
fn tokens_that_were_not_reported_are_left_out_of_the_means() {
    let upstream = Upstream::new(|request, _| {
        let mut reply = completion(json!({ "content": GOOD }), "stop");
        if request.text().contains("silent") {
            reply["usage"].take();
        }
        Script::json(200, &reply)
    });
    for (inputs, mean) in [(["silent", "told"], json!(10.0)), (["silent"; 2], Value::Null)] {
        let rows = rows(&eval(&folder(&inputs), &upstream, &["-v", "direct,repair", "--json"]));
        assert_eq!([&rows[0]["input_tokens"], &rows[1]["input_tokens"]], [&mean; 2]);
    }
}

#[test]
fn a_killed_run_resumes() {
    let latch = Latch::default();
    let held = latch.clone();
    let upstream = Upstream::new(move |request, index| match index {
        2 => Script::default().wait(&held).close(),
        _ => Script::chat(request, GOOD, "stop"),
    });
    let (folder, more) = (folder(&["a", "b", "c", "d"]), ["-v", "repair", "-j", "1", "--json"]);
    let mut run = folder.command(&arguments(&upstream, &more)).spawn().unwrap();
    eventually("the third call", || upstream.calls() == 3);
    assert!(eval(&folder, &upstream, &more).stderr.contains("another run is using it"));
    run.kill().unwrap();
    run.wait().unwrap();
    latch.open();
    folder.write(RESULTS, fs::read_to_string(folder.path(RESULTS)).unwrap() + r#"{"key":"ab"#);

    for _ in 0..2 {
        assert_eq!(rows(&eval(&folder, &upstream, &more))[0]["samples"], 4);
        assert_eq!(upstream.calls(), 5);
    }
    assert_eq!(fs::read_to_string(folder.path(RESULTS)).unwrap().lines().map(parse).count(), 4);
}

#[test]
fn only_results_that_still_apply_are_resumed() {
    let (upstream, folder) = (obedient(), folder(&["good"]));
    let calls = |more: &[&str]| {
        let before = upstream.calls();
        assert_eq!(eval(&folder, &upstream, &[&["-v", "repair"], more].concat()).code, 0);
        upstream.calls() - before
    };
    assert_eq!(
        [calls(&[]), calls(&[]), calls(&["--repeat", "3"]), calls(&["--max-tokens", "9"])],
        [1, 0, 2, 1]
    );
    folder.write("shapegate.toml", format!("{CONFIG}drop_unknown = true"));
    assert_eq!(calls(&[]), 1);
    folder.write("review.json", "{}");
    assert_eq!(calls(&[]), 1);
}

#[test]
fn results_of_format_1_open_whole_and_are_added_to() {
    let frozen = include_str!("fixtures/eval-results-v1.jsonl");
    let (upstream, folder) = (obedient(), folder(&["good"]).file(RESULTS, frozen));
    for _ in 0..2 {
        assert_eq!(rows(&eval(&folder, &upstream, &["-v", "repair", "--json"]))[0]["usable"], 1);
    }
    let kept = fs::read_to_string(folder.path(RESULTS)).unwrap();
    assert_eq!((kept.strip_prefix(frozen).unwrap().lines().count(), upstream.calls()), (1, 1));
}

#[test]
fn runs_as_many_at_once_as_asked() {
    let latch = Latch::default();
    let upstream = Upstream::new(move |request, index| {
        if index == 5 {
            latch.open();
        }
        Script::default().wait(&latch).and(Script::chat(request, GOOD, "stop"))
    });
    assert_eq!(eval(&folder(&["a"; 6]), &upstream, &["-v", "repair", "-j", "6"]).code, 0);
}

#[test]
fn upstream_errors_are_shown_and_not_counted() {
    let refusal = Script::json(401, &json!({ "error": { "message": "sk-secret is not a key" } }));
    let upstream = Upstream::plays([refusal.clone()]);
    let folder = folder(&["a"; 9]).env("MY_KEY", "sk-secret");
    let ran =
        eval(&folder, &upstream, &["-v", "repair", "-j", "1", "--key-env", "MY_KEY", "--json"]);
    assert_eq!((ran.code, upstream.calls()), (1, 3));
    assert!(
        ran.stderr.contains("repair, line 1: 401 Unauthorized")
            && ran.stderr.contains("[key] is not a key"),
        "{ran:?}"
    );
    let row = &parse(&ran.stdout)["variants"][0];
    assert_eq!(
        (&row["samples"], &row["missing"], &row["interval"]),
        (&json!(0), &json!(9), &Value::Null)
    );

    let upstream = Upstream::plays([
        Script::json(200, &completion(json!({ "content": BAD }), "stop")),
        refusal,
    ]);
    let ran = eval(&self::folder(&["a"]), &upstream, &["-v", "reask-auto"]);
    assert!(ran.code == 1 && ran.stderr.contains("a re-ask"), "{ran:?}");
}

#[test]
fn the_key_goes_upstream_and_answers_are_kept_only_on_request() {
    let (upstream, folder) = (obedient(), folder(&["good"]).env("SHAPEGATE_API_KEY", "sk-secret"));
    let kept = || fs::read_to_string(folder.path(RESULTS)).unwrap();
    eval(&folder, &upstream, &["-v", "repair"]);
    assert_eq!(upstream.requests()[0].header("authorization"), Some("Bearer sk-secret"));
    assert!(!kept().contains("positive"));
    eval(&folder, &upstream, &["-v", "prompt", "--capture"]);
    assert!(kept().contains("positive") && !kept().contains("sk-secret"));
}

#[test]
fn speaks_the_upstreams_dialect() {
    let reply = json!({
        "id": "msg_1", "type": "message", "role": "assistant", "content": [{ "type": "text", "text": GOOD }],
        "stop_reason": "end_turn", "usage": { "input_tokens": 7, "output_tokens": 3 }
    });
    let upstream = Upstream::plays([Script::json(200, &reply)]);
    let config =
        format!("{CONFIG}[upstreams.other]\nurl = \"{}\"\ndialect = \"anthropic\"", upstream.url);
    let folder = folder(&["a"]).file("shapegate.toml", config);
    let rows = rows(&folder.run(&[
        "eval",
        "inputs.jsonl",
        "-m",
        "m",
        "--upstream",
        "other",
        "-v",
        "repair",
        "--json",
    ]));
    assert_eq!((&rows[0]["usable"], &rows[0]["input_tokens"]), (&json!(1), &json!(7.0)));
    assert_eq!(upstream.requests()[0].target(), "/v1/messages");
}

#[test]
fn inputs_are_checked_before_any_call() {
    let upstream = obedient();
    for (inputs, cause) in [
        ("\n", "has no inputs"),
        ("{\"input\": \"a\"}\n{\"text\": \"b\"}", "inputs.jsonl, line 2: unknown field `text`"),
        (r#"{"input": "a", "contract": "other"}"#, "no contract \"other\""),
    ] {
        let ran = eval(&folder(&[]).file("inputs.jsonl", inputs), &upstream, &[]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
    let ran = eval(&folder(&["a"]), &upstream, &["--results", "inputs.jsonl"]);
    assert!(ran.stderr.contains("it holds something else"), "{ran:?}");
    assert_eq!(upstream.calls(), 0);

    let saved = folder(&[]).file("inputs.jsonl", "\u{feff}{\"input\": \"a\"}\r\n\r\n");
    assert_eq!(rows(&eval(&saved, &upstream, &["-v", "repair", "--json"]))[0]["usable"], 1);
}
