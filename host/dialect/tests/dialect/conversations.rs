//! What a conversation says of the prompt's place, the tools and the format.

use serde_json::{Value, json};
use shapegate_dialect::{Instruction, Kind, Output, Request, Unjudgeable};

use crate::kit::{Api::*, Part::*, *};

fn prompted(api: Api, more: Value) -> Option<Value> {
    whole(api)
        .request_with(more)
        .instructed(Instruction::Both { prompt: "Shape" })
        .as_ref()
        .map(body)
}

#[test]
fn without_system_text_the_prompt_goes_in_the_first_user_turn() {
    let user = |content: Value| json!({"role": "user", "content": content});
    let blocks = |kind| json!([{"type": kind, "text": "Hi"}, {"type": kind, "text": "Shape"}]);
    let block = |kind| json!([{"type": kind, "text": "Hi"}]);
    let step = |content| json!({"type": "user_input", "content": content});
    let parts = |parts| json!({"role": "user", "parts": parts});
    for (api, key, turn, expected) in [
        (Chat, "messages", user(json!("Hi")), user(json!("Hi\n\nShape"))),
        (Chat, "messages", user(block("text")), user(blocks("text"))),
        (Ollama, "messages", user(json!("Hi")), user(json!("Hi\n\nShape"))),
        (Responses, "input", user(json!("Hi")), user(json!("Hi\n\nShape"))),
        (Responses, "input", user(block("input_text")), user(blocks("input_text"))),
        (Anthropic, "messages", user(json!("Hi")), user(blocks("text"))),
        (Anthropic, "messages", user(block("text")), user(blocks("text"))),
        (Interactions, "input", step(block("text")), step(blocks("text"))),
        (
            Gemini,
            "contents",
            parts(json!([{"text": "Hi"}])),
            parts(json!([{"text": "Hi"}, {"text": "Shape"}])),
        ),
    ] {
        let unedited = body(&whole(api).request_with(json!({key: [expected, turn]})));
        assert_eq!(prompted(api, json!({key: [turn, turn]})), Some(unedited), "{api:?}");
    }
    for api in [Responses, Interactions] {
        let unedited = body(&whole(api).request_with(json!({"input": "Hi\n\nShape"})));
        assert_eq!(prompted(api, json!({})), Some(unedited), "{api:?}");
    }
}

#[test]
fn responses_takes_the_prompt_in_a_system_item_and_nowhere_beside_a_lone_result() {
    let tools = json!({"type": "additional_tools", "role": "developer", "tools": []});
    let input = |text| json!([{"role": "developer", "content": text}, tools]);
    assert_eq!(
        prompted(Responses, json!({"input": input("Be")})).unwrap()["input"],
        input("Be\n\nShape")
    );
    let result = json!({"type": "function_call_output", "call_id": "c", "output": "ok"});
    assert_eq!(prompted(Responses, json!({"previous_response_id": "r", "input": [result]})), None);
}

#[test]
fn the_latest_declaration_of_a_tool_counts() {
    let tool = |title| json!({"type": "function", "name": "t", "parameters": {"title": title}});
    let own = |title| json!({"name": "t", "input_schema": {"title": title}});
    let update = |key: &str, title| json!({"type": "configuration_update", "tools": {key: [{"definition": tool(title)}]}});
    let listed = |kind, title| json!({"type": kind, "tools": [tool(title)]});
    let addition = |title| json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": own(title)}});
    let compaction = json!({"type": "compaction", "tool_changes": [addition("new")]});
    for (api, more) in [
        (Responses, json!({"tools": [tool("old")], "input": [update("add", "new")]})),
        (
            Responses,
            json!({"input": [listed("additional_tools", "old"), update("replace", "new")]}),
        ),
        (Responses, json!({"input": [update("add", "old"), listed("tool_search_output", "new")]})),
        (
            Anthropic,
            json!({"messages": [{"role": "system", "content": [addition("old"), addition("new")]}]}),
        ),
        (
            Anthropic,
            json!({"tools": [own("old")], "messages": [{"role": "assistant", "content": [compaction]}]}),
        ),
        (
            Interactions,
            json!({"tools": [tool("old")], "input": [{"type": "system_input", "added_tools": [tool("new")]}]}),
        ),
    ] {
        let request = whole(api).request_with(more.clone());
        assert!(request.ask().offers_tools && request.tool_names() == ["t"], "{more}");
        assert_eq!(request.tool("t").unwrap().json_schema().unwrap()["title"], "new", "{more}");
    }
}

#[test]
fn a_call_names_the_tool_that_was_declared() {
    let called = |wire: Wire, mark: &str| {
        let request = wire.tool_request(false);
        let came = wire.script(&[Call("save", "{}")], false).concat();
        let first = wire.read(&request, &came.replace(r#""name":"#, &format!(r#"{mark},"name":"#)));
        assert!(held(&first, [(0, replaced("{}"))]).contains(mark));
        first.answers()[0].kind.clone()
    };
    assert_eq!(called(stream(Responses), r#""namespace":"save""#), Kind::Call("save".into()));
    assert_eq!(called(stream(Responses), r#""namespace":"ns""#), Kind::Call("ns.save".into()));
    assert_eq!(called(stream(Anthropic), r#""toolset_name":"ns""#), Kind::Call("ns.save".into()));
}

#[test]
fn an_update_outranks_the_requests_format() {
    let schema = |name| json!({"format": {"type": "json_schema", "name": name, "schema": {}}});
    let after = |texts: &[Value]| {
        let updates =
            texts.iter().map(|text| json!({"type": "configuration_update", "text": text}));
        whole(Responses)
            .request_with(json!({"text": schema("old"), "input": Value::from_iter(updates)}))
    };
    let name = |request: Request| match &request.ask().output {
        Output::Schema(schema) => schema.name.clone(),
        _ => None,
    };
    assert_eq!(name(after(&[schema("a"), schema("b"), Value::Null])).unwrap(), "b");
    assert_eq!(name(after(&[schema("a"), json!({"format": {"type": "text"}})])), None);
    assert!(!after(&[schema("a")]).ask().offers_tools);
}

#[test]
fn a_request_that_warms_a_cache_or_resumes_a_turn_has_no_whole_answer() {
    for (api, more, why) in [
        (
            Responses,
            json!({"prompt_cache_options": {"prewarm": true}}),
            Some(Unjudgeable::NoAnswer),
        ),
        (Responses, json!({"prompt_cache_options": {"prewarm": false}}), None),
        (
            Anthropic,
            json!({"resumption": {"type": "enabled", "token": "t"}}),
            Some(Unjudgeable::Fragment),
        ),
        (Anthropic, json!({"resumption": {"type": "enabled"}}), None),
    ] {
        assert_eq!(whole(api).request_with(more).ask().unjudgeable, why);
    }
}

#[test]
fn a_reask_keeps_what_the_provider_needs_and_drops_what_it_refuses() {
    let again = |api, more| body(&whole(api).request_with(more).again(None));
    assert!(
        again(Anthropic, json!({"fallback_credit_token": "t"}))
            .get("fallback_credit_token")
            .is_none()
    );
    let referring = json!({"store": true, "input": [{"type": "item_reference", "id": "rs_0"}]});
    assert_eq!(again(Responses, referring)["store"], true);
    let offering = json!({"store": true, "tools": [{"type": "function", "name": "save"}]});
    assert_eq!(again(Responses, offering)["store"], true);

    let request =
        whole(Chat).request_with(json!({"messages": [{"role": "tool", "content": "ok"}]}));
    let sent = body(&request.with_feedback(&whole(Chat).reply(&request, &[]), 0, &[]));
    assert_eq!([1, 2].map(|at| sent["messages"][at]["role"].clone()), ["assistant", "user"]);
}

#[test]
fn a_prefill_that_the_provider_repeats_is_not_added_again() {
    for (prefill, said, lacks) in [
        ("{", r#"{"n":1}"#, ""),
        ("{", r#""n":1}"#, "{"),
        ("{", r#"{"n":1,}}"#, ""),
        (r#"{"n": "#, r#" {"n":1}"#, ""),
        (r#"{"n":"#, r#"{"n":1}}"#, r#"{"n":"#),
        ("[", "[1,2]", ""),
        ("[", "[1],[2]]", "["),
        ("[", "[1],[2,]]", "["),
        ("```json\n", "```json\n{}\n```", ""),
    ] {
        for wire in wires(&[Chat, Anthropic]) {
            let begun = json!({"role": "assistant", "content": prefill, "prefix": true});
            let request = wire.request_with(json!({"messages": [begun]}));
            let reply = wire.reply(&request, &[Text(said)]);
            assert_eq!(reply.prefill(0).as_str(), lacks, "{said}");
            let turn = &body(&request.with_feedback(&reply, 0, &[]))["messages"][0]["content"];
            assert_eq!(*turn.pointer("/0/text").unwrap_or(turn), [lacks, said].concat());
        }
    }
}
