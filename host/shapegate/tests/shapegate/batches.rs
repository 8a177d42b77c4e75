//! `check --lines` and `check --json`.

use serde_json::{Value, json};

use crate::kit::*;

const SCHEMA: &str = r#"{"type":"object","properties":{"n":{"type":"number"}},"required":["n"]}"#;

fn folder() -> Folder {
    Folder::new().file("n.json", SCHEMA)
}

fn check(folder: &Folder, flags: &[&str], input: impl AsRef<[u8]>) -> (Ran, Vec<Value>) {
    folder.write("in.jsonl", input);
    let ran = folder.run(&[&["check", "n.json", "--lines", "in.jsonl"], flags].concat());
    let rows = ran.stdout.lines().map(parse).collect();
    (ran, rows)
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// Each row as its outcome, and its value, its first violation's code or its error.
fn summaries(rows: &[Value]) -> Vec<String> {
    let summary = |row: &Value| {
        let cause = row["error"].as_str().or(row["violations"][0]["code"].as_str());
        let rest = cause.map_or(row["value"].to_string(), str::to_owned);
        format!("{} {rest}", row["outcome"].as_str().unwrap())
    };
    rows.iter().map(summary).collect()
}

#[test]
fn json_gives_one_object_on_one_line_with_numbers_as_they_were_spelled() {
    let run = |text| folder().run_with(&["check", "n.json", "--json"], text);
    let ran = run("{\r\n  \"n\": 1.50E3\n}\n");
    let expected = r#"{"outcome":"valid","value":{"n": 1.50E3},"changes":[],"violations":[]}"#;
    assert_eq!((ran.code, ran.stdout.trim()), (0, expected));
    assert_eq!(parse(&run(r#"{"n": "2"}"#).stdout)["changes"][0]["code"], "string-to-number");
    let ran = run("{}");
    assert_eq!((ran.code, &*summaries(&[parse(&ran.stdout)])[0]), (1, "rejected required"));
}

#[test]
fn many_lines_come_out_in_order_with_their_ids() {
    let line =
        |n: usize| json!({ "id": n, "text": format!("{{n: {n}}}"), "note": "x".repeat(n % 200) });
    let input = lines(&Vec::from_iter((0..3000).map(line)));
    let (ran, rows) = check(&folder(), &[], input);
    assert_eq!((ran.code, ran.stderr.trim(), rows.len()), (0, "3000 checked: 3000 repaired", 3000));
    for (n, row) in rows.iter().enumerate() {
        assert!(row["line"] == n + 1 && row["id"] == n && row["value"]["n"] == n, "{row}");
    }
}

#[test]
fn a_bad_line_gets_its_cause_and_the_rest_are_judged() {
    let long = format!("{}\n", json!({ "text": "x".repeat(9000) }));
    let input = [
        &b"{\"text\": \n\n[1]\n{\"id\":\"a\",\"text\":{}}\n{\"text\":\"\xe9\"}\n{\"id\":7}\n"[..],
        long.as_bytes(),
        br#"{"text":"{\"n\":\"1\"","finish":"length"}"#,
        b"\r\n{\"text\":\"{\\\"n\\\":1}\"}",
    ];
    let folder = folder().file("shapegate.toml", "limits.answer_size = '1 KiB'");
    let (ran, rows) = check(&folder, &[], input.concat());
    let causes = ["not JSON", "not a JSON object", "`text`", "UTF-8", "no `text`", "answer_size"];
    for (summary, cause) in summaries(&rows).iter().zip(causes) {
        assert!(summary.starts_with("failed") && summary.contains(cause), "{summary}");
    }
    assert_eq!(summaries(&rows[6..]), ["rejected truncated", r#"valid {"n":1}"#]);
    assert_eq!((ran.code, &rows[2]["id"], &rows[7]["line"]), (1, &json!("a"), &json!(9)));
    assert_eq!(check(&folder, &[], "\n").0.code, 2);
}

#[test]
fn a_byte_order_mark_names_the_encoding() {
    let text = format!("\u{feff}{}\r\n", json!({ "id": "é", "text": "{\"n\":1}" }));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [text.clone().into_bytes(), utf16] {
        let ran = folder().run_with(&["check", "n.json", "--lines"], input);
        assert_eq!((ran.code, &parse(&ran.stdout)["id"]), (0, &json!("é")));
    }
}

fn openai(status: u16, body: Value) -> Value {
    let response = json!({ "status_code": status, "request_id": "req_1", "body": body });
    json!({ "id": "batch_req_1", "custom_id": "mine", "response": response, "error": null })
}

#[test]
fn an_openai_batch_is_read() {
    let chat = |message, finish| openai(200, completion(message, finish));
    let part = json!({ "type": "output_text", "text": "{n: 2}", "annotations": [] });
    let item = json!({ "type": "message", "id": "m", "role": "assistant", "content": [part] });
    let expired = json!({ "code": "batch_expired", "message": "Too late." });
    let input = lines(&[
        chat(json!({ "content": r#"{"n":1}"# }), "stop"),
        openai(200, json!({ "object": "response", "status": "completed", "output": [item] })),
        chat(json!({ "content": r#"{"n":"1""# }), "length"),
        chat(json!({ "content": null, "refusal": "No." }), "stop"),
        openai(400, json!({ "error": { "message": "No such model." } })),
        json!({ "id": "batch_req_2", "custom_id": "mine", "response": null, "error": expired }),
    ]);
    let (_, rows) = check(&folder(), &[], input);
    let expected = [
        r#"valid {"n":1}"#,
        r#"repaired {"n":2}"#,
        "rejected truncated",
        "skipped the model refused",
        "skipped the request failed: No such model. (status 400)",
        "skipped the request failed: Too late.",
    ];
    assert_eq!(summaries(&rows), expected);
    assert!(rows.iter().all(|row| row["id"] == "mine"));
}

#[test]
fn an_anthropic_batch_is_read() {
    let result = |result: Value| json!({ "custom_id": "mine", "result": result });
    let said = |content: Value, stop: &str| {
        let message = json!({ "type": "message", "role": "assistant", "content": content, "stop_reason": stop });
        result(json!({ "type": "succeeded", "message": message }))
    };
    let text = |text: &str| json!({ "type": "text", "text": text });
    let thinking = json!({ "type": "thinking", "thinking": "{\"n\":0}", "signature": "s" });
    let call = json!({ "type": "tool_use", "id": "t", "name": "count", "input": { "n": "2" } });
    let error = json!({ "type": "error", "error": { "type": "api_error", "message": "Busy." } });
    let input = lines(&[
        said(json!([thinking, text(r#"{"n":1}"#)]), "end_turn"),
        said(json!([text("Counting."), call]), "tool_use"),
        said(json!([call]), "max_tokens"),
        result(json!({ "type": "errored", "error": error })),
        result(json!({ "type": "expired" })),
    ]);
    let expected = [
        r#"valid {"n":1}"#,
        r#"repaired {"n":2}"#,
        "skipped the token limit cut the call off",
        "skipped the request failed: Busy.",
        r#"skipped the request's result is "expired""#,
    ];
    assert_eq!(summaries(&check(&folder(), &[], input).1), expected);
}

#[test]
fn each_call_of_a_reply_is_judged_unless_the_contract_names_a_tool() {
    let calls = [call(0, "a", ("count", r#"{"n":1}"#)), call(1, "b", ("greet", "{}"))];
    let input = lines(&[openai(200, completion(json!({ "tool_calls": calls }), "tool_calls"))]);
    let folder = folder().file("shapegate.toml", "contracts.count.match.tool = 'count'");
    let (_, rows) = check(&folder, &[], &input);
    assert_eq!(summaries(&rows), ["rejected null"]);
    let answers = rows[0]["answers"].as_array().unwrap();
    assert_eq!(summaries(answers), [r#"valid {"n":1}"#, "rejected required"]);
    assert_eq!(answers[1]["tool"], "greet");
    assert_eq!(summaries(&check(&folder, &["--contract", "count"], input).1), [r#"valid {"n":1}"#]);
}

#[test]
fn rules_see_each_lines_own_source_and_plugins_are_kept_in_the_data_folder() {
    let config = "defaults.rules = [{ plugin = 'grounded', settings = { paths = ['/by'] } }]";
    let folder = folder().file("shapegate.toml", config).env("SHAPEGATE_DATA_DIR", "variable");
    let line = |source| json!({ "text": r#"{"n":1,"by":"Ann"}"#, "source_text": source });
    let (_, rows) = check(&folder, &[], lines(&[line("Ann wrote."), line("Bob wrote.")]));
    assert!(rows[0]["outcome"] == "valid" && rows[1]["outcome"] == "rejected", "{rows:?}");
    assert!(folder.path("variable").is_dir());

    let lint = ["lint", "--upstream", "http://127.0.0.1:9"];
    check(&folder, &["--data-dir", "check"], "");
    folder.run(&[&lint[..], &["--data-dir", "lint"]].concat());
    let folder = folder.env("SHAPEGATE_DATA_DIR", "other");
    folder.run(&lint);
    assert!(["check", "lint", "other"].iter().all(|name| folder.path(name).is_dir()));
}
