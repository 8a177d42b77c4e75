//! What rules can see: the conversation and their tables. And rules that allow no re-ask.

use std::fs;

use serde_json::{Value, json};

use crate::kit::*;

const LOOKED_UP: &str =
    "conversation.calls.exists(c, c.result != null && answer.score <= c.result.json.most)";
const WITHIN_LIMIT: &str = "answer.score <= lookup('limits', answer.sentiment)";
const TABLES: &str = "tables = { limits = 'limits.json' }";

/// The contract `review`, with one condition.
fn config(condition: &str, contract_keys: &str, rule_keys: &str) -> String {
    format!(
        "limits.plugin_time = '30s'\n[contracts.review]\nschema = 'review.json'\n{contract_keys}\n\
         [[contracts.review.rules]]\nplugin = 'expression'\n{rule_keys}\n\
         settings = {{ condition = {condition:?}, message = 'not allowed' }}\n"
    )
}

fn saying(answer: &str) -> Value {
    with(plain(), "say", answer)
}

/// A request in which `role` has said `most`, after a call.
fn after_a_call(role: &str, most: f64) -> Value {
    let said = json!({ "most": most }).to_string();
    let messages = json!([
        { "role": "user", "content": "Rate it" },
        { "role": "assistant", "tool_calls": [call(0, "a", ("look", "{}"))] },
        { "role": role, "tool_call_id": "a0", "content": said },
    ]);
    with(saying(GOOD), "messages", messages)
}

#[test]
fn a_rule_believes_a_tools_result_and_not_a_users_copy_of_one() {
    let upstream = Upstream::parrot();
    let fallback = "attempts = 1\nfallback = { sentiment = 'neutral', score = 0.5 }";
    let proxy = Proxy::start(&upstream, &config(LOOKED_UP, fallback, ""));
    let outcome =
        |role, most| proxy.under("review", &after_a_call(role, most)).outcome().to_owned();
    assert_eq!(outcome("tool", 1.0), "valid");
    assert_eq!(outcome("user", 1.0), "rejected");
    // The fallback is held to the rule when it is used, and not at load.
    assert_eq!(outcome("tool", 0.6), "degraded");
    assert_eq!(outcome("tool", 0.1), "rejected");
}

#[test]
fn the_conversation_holds_neither_the_prompt_nor_feedback() {
    let upstream = Upstream::says(&[BAD, GOOD]);
    let condition = "conversation.turns.map(t, t.role + ': ' + t.text) == ['user: I love it']";
    let proxy = Proxy::start(&upstream, &config(condition, "delivery = 'prompt'", ""));
    assert_eq!(proxy.under("review", &plain()).ending(), "200 reasked");
    let messages = upstream.body(1)["messages"].take();
    assert!(messages[0] != plain()["messages"][0] && messages[2].is_object(), "{messages}");
}

#[test]
fn a_capture_keeps_the_conversation_for_replay_and_check() {
    let upstream = Upstream::parrot();
    let proxy = Proxy::start(&upstream, &config("false", "attempts = 1\ncapture = true", ""));
    for role in ["tool", "user"] {
        proxy.under("review", &after_a_call(role, 1.0));
    }
    proxy.report_of(2);
    let folder = &proxy.folder;
    folder.write("next.toml", config(LOOKED_UP, "", ""));
    let replay = |args: &[&str]| folder.run(&[&["replay", "-c", "next.toml"], args].concat());
    let ran = replay(&["--save", "cases.jsonl"]);
    assert!(ran.stdout.contains("1 unchanged, 1 fixed"), "{ran:?}");

    let cases = fs::read_to_string(folder.path("cases.jsonl")).unwrap();
    let mut case = cases.lines().map(parse).find(|case| case["outcome"] == "valid").unwrap();
    let conversation = case.as_object_mut().unwrap().remove("conversation").unwrap();
    folder.write("old.jsonl", case.to_string());
    let ran = replay(&["old.jsonl"]);
    assert!(ran.code == 1 && ran.stdout.contains("the case has no `conversation`"), "{ran:?}");

    folder.write("conversation.json", conversation.to_string());
    let check = ["check", "review.json", "-c", "next.toml", "--contract", "review"];
    assert_eq!(folder.run_with(&check, GOOD).code, 1);
    let check = [&check[..], &["--conversation", "conversation.json"]].concat();
    assert_eq!(folder.run_with(&check, GOOD).code, 0);
}

#[test]
fn a_table_is_reloaded_on_save_and_a_broken_one_leaves_the_last_good_one() {
    let upstream = Upstream::parrot();
    let folder = Folder::new().file("limits.json", r#"{"positive": 0.5}"#);
    let proxy = folder.start(&upstream, &config(WITHIN_LIMIT, "attempts = 1", TABLES));
    let ending = || proxy.under("review", &saying(GOOD)).ending();
    assert_eq!(ending(), "422 rejected attempts");
    proxy.reload("ok", |folder| folder.write("limits.json", "\u{feff}{\"positive\": 0.9}\r\n"));
    assert_eq!(ending(), "200 valid");
    proxy.reload("error", |folder| folder.write("limits.json", r#"{"positive": 0.1"#));
    assert_eq!(ending(), "200 valid");
    proxy.reload("ok", |folder| folder.write("limits.json", r#"{"positive": 0.1}"#));
    assert_eq!(ending(), "422 rejected attempts");
}

#[test]
fn a_mistake_in_a_table_is_a_config_error_that_names_it() {
    for (tables, content, cause) in [
        (TABLES, "{\"a\": 1,\n\"a\": 2}", r#"the key "a" is given a second time at line 2"#),
        (TABLES, r#"["a"]"#, "expected one JSON object of keys and values"),
        (TABLES, "", "rules.0.tables.limits: limits.json is not a table"),
        ("tables = { limits = 'other.json' }", "{}", "tables.limits: cannot read other.json"),
        ("tables = { limit = 'limits.json' }", "{}", r#"no table "limits" among"#),
    ] {
        let folder = Folder::new()
            .file("limits.json", content)
            .file("shapegate.toml", config(WITHIN_LIMIT, "", tables));
        let ran = folder.run_with(&["check", "review.json"], GOOD);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{cause}: {ran:?}");
    }
}

#[test]
fn a_plugins_cases_give_it_a_conversation_and_tables() {
    let case = |condition: &str, more: Value| {
        let settings = json!({ "condition": condition, "message": "wrong" });
        with(with(more, "settings", settings), "answer", json!({ "n": 17, "table": "other" }))
    };
    let inline = json!({ "tables": { "t": { "17": { "most": 2 } } } });
    let conversation = json!({ "conversation": {
        "turns": [{ "role": "system", "text": "Help" }, { "role": "user", "text": "Hi" }],
        "calls": [
            { "tool": "f", "result": { "json": { "a": 1 } } },
            { "tool": "g", "result": { "text": "[2]" } },
        ],
    } });
    let cases = json!([
        case("lookup('t', answer.n).most == 2 && lookup('t', '18') == null", inline.clone()),
        case("lookup('t', 'é') == [1]", json!({ "tables": { "t": "table.json" } })),
        case(
            "lookup(answer.table, 'a') == null",
            with(inline.clone(), "error", "no table \"other\"")
        ),
        case("lookup('t', answer) == null", with(inline.clone(), "error", "a string or a number")),
        case("lookup('t') == null", with(inline, "error", "as lookup(table, key)")),
        case("source == 'Hi' && !conversation.has_hidden_turns", conversation.clone()),
        case("conversation.calls[0].result.text == '{\"a\":1}'", conversation.clone()),
        case("conversation.calls[1].result.json == [2]", conversation),
        case(
            "size(conversation.turns + conversation.calls + conversation.other_calls) == 0",
            json!({})
        ),
    ]);
    let folder = Folder::new()
        .file("shapegate.toml", "limits.plugin_time = '30s'")
        .file("cases/table.json", r#"{"\u00e9": [1]}"#)
        .file("cases/cases.json", cases.to_string());
    let ran = folder.run(&["plugin", "test", "expression", "--cases", "cases/cases.json"]);
    assert!(ran.code == 0 && ran.stdout.contains("9 passed"), "{ran:?}");
}

#[test]
fn a_rule_that_allows_no_reask_ends_the_exchange() {
    let fallback = "fallback = { sentiment = 'neutral', score = 0 }";
    for (keys, ending) in [
        ("", "422 rejected no-reask"),
        ("on_failure = 'forward'", "422 rejected no-reask"),
        (fallback, "200 degraded no-reask"),
    ] {
        let upstream = Upstream::says(&[GOOD, GOOD, BAD, GOOD]);
        let proxy = Proxy::start(&upstream, &config("answer.score < 0.5", keys, "reask = false"));
        assert_eq!(proxy.under("review", &plain()).ending(), ending);
        assert_eq!(proxy.under("review", &with(plain(), "stream", true)).ending(), ending);
        assert_eq!(upstream.calls(), 2);
        // What only the schema refuses is still asked for again.
        assert_eq!(proxy.under("review", &plain()).ending(), ending);
        assert_eq!(upstream.calls(), 4);
    }
}

#[test]
fn a_stream_that_is_stopped_early_ends_as_the_whole_answer_would() {
    let range = |path: &str, reask: bool| {
        format!(
            "{{ plugin = 'range', reask = {reask}, settings = {{ path = '{path}', max = 1 }} }}"
        )
    };
    let (first, second) = (range("/a", true), range("/b", false));
    let both = format!("{first}, {second}");
    for (rules, stream) in [(&second, "live"), (&both, "live"), (&both, "hold")] {
        let upstream = Upstream::new(|_, _| {
            Script::stream()
                .text(r#"{"a": 2, "#)
                .sleep(50)
                .text(r#""b": 2, "#)
                .sleep(50)
                .text(r#""c": 0}"#)
                .finish("stop")
        });
        let config = format!(
            "limits.plugin_time = '30s'\n[defaults]\nstream = '{stream}'\nrules = [{rules}]"
        );
        let reply =
            Proxy::start(&upstream, &config).chat(&with(asking(&json!({})), "stream", true));
        assert!(reply.text().contains("no-reask"), "{config}: {}", reply.text());
        assert_eq!(upstream.calls(), 1, "{config}");
    }
}
