//! Commentary, and text before a tool that the provider runs.

use serde_json::{Value, json};

use crate::kit::{Message, Proxy, Script, Upstream, plain, with};

const OSLO: &str = r#"{"city":"Oslo"}"#;
const ROME: &str = r#"{"city":"Rome"}"#;
/// Stands for a tool in a list of texts.
const TOOL: &str = "";

fn exchange(target: &str, request: &Value, reply: Value) -> Message {
    let upstream = Upstream::new(move |_, _| Script::json(200, &reply));
    Proxy::start(&upstream, "").post(target, request)
}

fn responses_request() -> Value {
    json!({ "model": "m", "input": "Hi", "text": { "format": { "type": "json_object" } } })
}

fn message(id: &str, phase: &str, text: &str) -> Value {
    json!({ "type": "message", "id": id, "phase": phase, "content": [{ "type": "output_text", "text": text }] })
}

fn response(output: &[Value]) -> Value {
    json!({ "id": "r", "status": "completed", "output": output })
}

/// The outcome in each of five dialects, with the texts that the app gets.
fn outcomes(texts: &[&str]) -> [(String, Vec<String>); 5] {
    let blocks = |tool: Value, text: fn(&str) -> Value| -> Vec<Value> {
        texts.iter().map(|it| if *it == TOOL { tool.clone() } else { text(it) }).collect()
    };
    let format = json!({ "format": { "type": "json_schema", "schema": { "type": "object" } } });
    let content =
        blocks(json!({ "type": "server_tool_use" }), |it| json!({ "type": "text", "text": it }));
    let parts = blocks(json!({ "executableCode": { "code": "1" } }), |it| json!({ "text": it }));
    let output =
        blocks(json!({ "type": "web_search_call" }), |it| message("m", "final_answer", it));
    let tool = json!({ "toolUse": { "type": "server_tool_use", "toolUseId": "s", "name": "n", "input": {} } });
    let converse = blocks(tool, |it| json!({ "text": it }));
    let structure = json!({ "jsonSchema": { "name": "A", "schema": r#"{"type":"object"}"# } });
    let steps = blocks(
        json!({ "type": "google_search_call" }),
        |it| json!({ "type": "model_output", "content": [{ "type": "text", "text": it }] }),
    );
    [
        (
            "/model/m/converse",
            json!({ "messages": [{ "role": "user", "content": [{ "text": "Hi" }] }], "outputConfig": { "textFormat": { "type": "json_schema", "structure": structure } } }),
            json!({ "output": { "message": { "role": "assistant", "content": converse } }, "stopReason": "end_turn" }),
            "/output/message/content",
        ),
        (
            "/v1beta/interactions",
            json!({ "model": "m", "input": "Hi", "store": false, "response_format": { "type": "text", "mime_type": "application/json", "schema": { "type": "object" } } }),
            json!({ "id": "i", "status": "completed", "steps": steps }),
            "/steps",
        ),
        (
            "/v1/messages",
            with(plain(), "output_config", format),
            json!({ "content": content, "stop_reason": "end_turn" }),
            "/content",
        ),
        (
            "/v1beta/models/m:generateContent",
            json!({ "contents": [{ "parts": [{ "text": "Hi" }] }], "generationConfig": { "responseMimeType": "application/json" } }),
            json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }] }),
            "/candidates/0/content/parts",
        ),
        ("/v1/responses", responses_request(), response(&output), "/output"),
    ]
    .map(|(target, request, reply, list)| {
        let reply = exchange(target, &request, reply);
        let body = reply.json();
        let blocks = body.pointer(list).and_then(Value::as_array).into_iter().flatten();
        let texts = blocks.filter_map(|it| it["text"].as_str().or(it["content"][0]["text"].as_str()));
        (reply.outcome().into(), texts.map(String::from).collect())
    })
}

#[test]
fn the_answer_is_the_text_after_the_last_tool() {
    for texts in [
        &["I'll look it up.", TOOL, OSLO][..],
        &["調べます", TOOL, "One more search.", TOOL, &OSLO[..5], &OSLO[5..]],
        &[OSLO, TOOL, OSLO],
        &["Let me search for it", TOOL, OSLO, TOOL],
    ] {
        for got in outcomes(texts) {
            assert_eq!(got, ("repaired".into(), vec![OSLO.into()]), "{texts:?}");
        }
    }
}

#[test]
fn the_record_of_a_tool_may_follow_the_answer() {
    for got in outcomes(&[OSLO, TOOL]) {
        assert_eq!(got, ("valid".into(), vec![OSLO.into()]));
    }
    let output = [message("m", "final_answer", OSLO), json!({ "type": "web_search_call" })];
    let cut = with(response(&output), "status", "incomplete");
    assert_eq!(exchange("/v1/responses", &responses_request(), cut).outcome(), "rejected");
}

#[test]
fn text_before_a_tool_is_judged_with_the_answer() {
    for texts in [
        &["I can't access the records, so I will make up a fictional example.", TOOL, OSLO][..],
        &[r#"{"city":"Os"#, TOOL, r#"lo"}"#],
        &[ROME, TOOL, "It is Oslo."],
        &[ROME, TOOL, OSLO],
        &["So far: { 'city': 'Rome' }", TOOL, OSLO],
        &["From memory: [\"Rome\", \"Bern\"]. Searching for the rest.", TOOL, OSLO],
        &["Here: {\n  \"city\": \"Rome\", \"next\":", TOOL, " {\"city\": \"Oslo\"}\n}"],
        &[r#"{"days":3"#, TOOL, "4}"],
    ] {
        for (outcome, _) in outcomes(texts) {
            assert_eq!(outcome, "rejected", "{texts:?}");
        }
    }
}

#[test]
fn commentary_with_json_is_left_out_and_reasoning_keeps_the_item_that_follows_it() {
    let reasoning = json!({ "type": "reasoning", "id": "rs", "summary": [] });
    let (aside, answer) = (message("a", "commentary", ROME), message("b", "final_answer", OSLO));
    let emptied = with(aside.clone(), "content", json!([]));
    let plain = message("c", "commentary", "I'm not sure yet, so I'll check the text.");
    for (came, outcome, expected) in [
        (vec![aside.clone(), answer.clone()], "repaired", json!([answer])),
        (vec![answer.clone(), aside.clone()], "repaired", json!([answer])),
        (vec![plain.clone(), answer.clone()], "valid", json!([plain, answer])),
        (vec![plain.clone(), aside.clone(), answer.clone()], "repaired", json!([plain, answer])),
        (
            vec![reasoning.clone(), aside, answer.clone()],
            "repaired",
            json!([reasoning, emptied, answer]),
        ),
    ] {
        let reply = exchange("/v1/responses", &responses_request(), response(&came));
        assert_eq!((reply.outcome(), &reply.json()["output"]), (outcome, &expected));

        let items = came.iter().enumerate().flat_map(|(index, item)| {
            ["added", "done"].map(|step| json!({ "type": format!("response.output_item.{step}"), "output_index": index, "item": item }))
        });
        let created = json!({ "type": "response.created", "response": { "id": "r" } });
        let completed = json!({ "type": "response.completed", "response": response(&came) });
        let events = [created].into_iter().chain(items).chain([completed]);
        let body: String = events.map(|event| format!("data: {event}\n\n")).collect();
        let upstream = Upstream::plays([Script::http(200, "", body)]);
        let proxy = Proxy::start(&upstream, "[defaults]\nstream = \"live\"");
        let reply = proxy.post("/v1/responses", &with(responses_request(), "stream", true));
        assert!(!reply.text().contains("Rome"), "{}", reply.text());
        assert_eq!(reply.events().last().unwrap()["response"]["output"], expected);
    }
}

#[test]
fn commentary_alone_is_no_answer() {
    let replies = [message("a", "commentary", ROME), message("b", "final_answer", OSLO)];
    let upstream = Upstream::plays(replies.map(|it| Script::json(200, &response(&[it]))));
    let reply = Proxy::start(&upstream, "").post("/v1/responses", &responses_request());
    assert_eq!(reply.outcome(), "reasked");
    assert!(!reply.text().contains("Rome") && !reply.text().contains("commentary"));
    assert_eq!(reply.json()["output"][0]["content"][0]["text"], OSLO);
}

#[test]
fn commentary_without_json_casts_no_doubt_and_stays() {
    let answer = message("b", "final_answer", OSLO);
    for text in ["I'll return only the JSON.", "I can't browse, so I'll use [1].", "Done.", ""] {
        let aside = message("a", "commentary", text);
        for output in [[aside.clone(), answer.clone()], [answer.clone(), aside]] {
            let reply = exchange("/v1/responses", &responses_request(), response(&output));
            assert_eq!((reply.outcome(), &reply.json()["output"]), ("valid", &json!(output)));
        }
    }
}

#[test]
fn the_parts_of_one_message_do_not_make_one_number() {
    let schema = json!({ "type": "integer" });
    let format = json!({ "format": { "type": "json_schema", "name": "A", "schema": schema } });
    let config = json!({ "responseMimeType": "application/json", "responseJsonSchema": schema });
    for (texts, expected) in [(["42", "42"], "rejected"), (["42", "\n"], "valid")] {
        let parts = texts.map(|text| json!({ "type": "output_text", "text": text }));
        let reply = response(&[json!({ "type": "message", "content": parts })]);
        let request = with(responses_request(), "text", format.clone());
        assert_eq!(exchange("/v1/responses", &request, reply).outcome(), expected);

        let content = json!({ "parts": texts.map(|text| json!({ "text": text })) });
        let reply = json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] });
        let request =
            json!({ "contents": [{ "parts": [{ "text": "Hi" }] }], "generationConfig": config });
        assert_eq!(
            exchange("/v1beta/models/m:generateContent", &request, reply).outcome(),
            expected
        );
    }
}

#[test]
fn messages_run_together_only_within_json() {
    let format = json!({ "format": { "type": "json_schema", "name": "A", "schema": { "type": ["object", "integer"] } } });
    let request = with(responses_request(), "text", format);
    for (texts, expected) in [
        (["42", "42"], "rejected"),
        (["Let me work this out.", OSLO], "repaired"),
        ([r#"{"a":"Go."#, r#"{b}"}"#], "valid"),
    ] {
        let output = texts.map(|text| message("m", "final_answer", text));
        assert_eq!(exchange("/v1/responses", &request, response(&output)).outcome(), expected);
    }
}

#[test]
fn reasoning_before_a_tool_is_no_answer() {
    let thought =
        json!({ "type": "reasoning", "content": [{ "type": "reasoning_text", "text": OSLO }] });
    let output = [thought, json!({ "type": "web_search_call" })];
    for (output, expected) in [(&output[..1], "repaired"), (&output[..], "rejected")] {
        let reply = exchange("/v1/responses", &responses_request(), response(output));
        assert_eq!(reply.outcome(), expected);
    }
}
