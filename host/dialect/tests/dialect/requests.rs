use bytes::Bytes;
use serde_json::{Value, json};
use shapegate_dialect::{
    Conversation, Failure, Instruction, Output, Request, ToolChoice, Unjudgeable, find, named,
};

use crate::kit::{Api::*, *};

const PROMPT: Instruction<'_> = Instruction::Both { prompt: "Shape" };

fn schema_of(request: &Request) -> Option<Value> {
    let Output::Schema(schema) = &request.ask().output else { return None };
    schema.json_schema().ok()
}

fn plain() -> Value {
    json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": false})
}

#[test]
fn a_path_names_its_dialect() {
    let vertex = "/v1/projects/p/locations/l";
    for (path, name) in [
        ("/chat/completions", "openai-chat"),
        ("/openai/deployments/d/chat/completions", "openai-chat"),
        ("/v1beta/openai/chat/completions/", "openai-chat"),
        ("/openai/responses", "openai-responses"),
        ("/a-gateway/responses", "openai-responses"),
        ("/messages", "anthropic"),
        ("/anthropic/v1/messages", "anthropic"),
        (&format!("{vertex}/publishers/anthropic/models/m@1:streamRawPredict"), "anthropic"),
        (&format!("{vertex}/publishers/google/models/m:generateContent"), "gemini"),
        (&format!("{vertex}/interactions"), "gemini-interactions"),
        ("/api/chat", "ollama"),
        ("/api/generate", "ollama-generate"),
        ("/completion", "llama-completion"),
    ] {
        assert_eq!(find(path).map(|dialect| dialect.name()), Some(name), "{path}");
        assert_eq!(named(name).unwrap().name(), name);
    }
    for path in [
        "/v1/threads/x/messages",
        "/threads/v1abc/messages",
        "/v1/messages/count_tokens",
        "/v1/messages/batches",
        "/v1/chat/completions/id",
        "/v1/completions",
        "/v1/responses/input_tokens",
        "/v1/responses/id/cancel",
        "/v1/models/m:countTokens",
        "/v1/models/m:batchGenerateContent",
        &format!("{vertex}/publishers/anthropic/models/count-tokens:rawPredict"),
        &format!("{vertex}/publishers/mistralai/models/m:rawPredict"),
    ] {
        assert!(find(path).is_none(), "{path}");
    }
}

#[test]
fn a_schema_is_found_in_every_spelling_and_prompt_delivery_removes_it() {
    let s = plain();
    for (api, more) in [
        (
            Chat,
            json!({"response_format": {"type": "json_schema", "json_schema": {"name": "N", "schema": s}}}),
        ),
        (Chat, json!({"response_format": {"type": "json_object", "schema": s}})),
        (Chat, json!({"response_format": {"type": "json_schema", "json_schema": s}})),
        (Chat, json!({"structured_outputs": {"json": s}})),
        (Chat, json!({"guided_json": s.to_string()})),
        (Chat, json!({"json_schema": s})),
        (Responses, json!({"text": {"format": {"type": "json_schema", "name": "N", "schema": s}}})),
        (Anthropic, json!({"output_config": {"format": {"type": "json_schema", "schema": s}}})),
        (Anthropic, json!({"output_format": {"type": "json_schema", "schema": s}})),
        (
            Gemini,
            json!({"generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": s}}),
        ),
        (Gemini, json!({"generation_config": {"response_schema": s}})),
        (
            Gemini,
            json!({"generationConfig": {"responseFormat": {"text": {"mimeType": "APPLICATION_JSON", "schema": s}}}}),
        ),
        (Gemini, json!({"generationConfig": {"responseFormat": [{"text": {"schema": s}}]}})),
        (
            Interactions,
            json!({"response_format": [{"type": "image"}, {"type": "text", "mime_type": "application/json", "schema": s}]}),
        ),
        (Interactions, json!({"response_format": s, "response_mime_type": "application/json"})),
        (Ollama, json!({"Format": s})),
        (Generate, json!({"format": s})),
    ] {
        let request = whole(api).request_with(more.clone());
        assert_eq!(schema_of(&request), Some(plain()), "{more}");
        let sent = request.instructed(Instruction::Prompt { prompt: "Shape" }).unwrap();
        assert_eq!(body(&sent), body(&whole(api).request().instructed(PROMPT).unwrap()), "{more}");
    }
}

#[test]
fn a_native_schema_reads_back_as_the_requests_own() {
    for wire in ALL.map(whole) {
        let sent = wire
            .request()
            .instructed(Instruction::Native { name: "review@1", schema: &plain() })
            .unwrap();
        assert!(matches!(sent.ask().output, Output::Text));
        assert_eq!(schema_of(&parse(sent.target(), &text(sent.body()))), Some(plain()), "{wire:?}");
        assert!(!text(sent.body()).contains('@'));
        let unlowered = json!({"type": "object", "properties": {"n": {"type": "string", "pattern": "a"}}, "maxProperties": 3});
        assert_eq!(
            schema_of(&wire.request().with_own_schema("n", &unlowered).unwrap()),
            Some(unlowered),
            "{wire:?}"
        );
    }
}

#[test]
fn an_edit_leaves_all_else_as_it_was_written() {
    let sent = r#" { "z":1.10, "messages":[ {"role":"system","content":"Be \ud83d"}, {"content":"a\"]}\\","role":"user"} ], "a":1E5 }"#;
    let request = parse("/v1/chat/completions", sent);
    assert_eq!(request.body(), sent);
    let expected = r#"{"z":1.10,"messages":[ {"role":"system","content":"Be \ud83d\n\nShape"}, {"content":"a\"]}\\","role":"user"} ],"a":1E5}"#;
    assert_eq!(request.instructed(PROMPT).unwrap().body(), expected);
    assert_eq!(request.source_text(), "a\"]}\\");
}

#[test]
fn of_a_repeated_key_the_provider_sees_only_the_value_that_is_enforced() {
    let request = parse(
        "/v1/chat/completions",
        r#"{"json_schema":{"type":"string"},"json\u005fschema":{"type":"null"}}"#,
    );
    assert_eq!(
        (schema_of(&request), body(&request)),
        (Some(json!({"type": "null"})), json!({"json_schema": {"type": "null"}}))
    );
    let request = parse(
        "/v1/models/m:generateContent",
        r#"{"generationConfig":{"responseSchema":{}},"generation_config":{}}"#,
    );
    assert_eq!((schema_of(&request), body(&request)), (None, json!({"generation_config": {}})));
}

#[test]
fn a_body_that_is_not_an_object_is_malformed() {
    for sent in
        ["", "[]", "{", r#"{"a":}"#, r#"{"a":1 "b":2}"#, r#"{"a":"}"#, r#"{"a":1}{"a":2}"#, "{a:1}"]
    {
        assert!(
            Request::parse(named("ollama").unwrap(), "/api/chat", Bytes::from(sent)).is_err(),
            "{sent}"
        );
    }
    assert_eq!(parse("/api/chat", "\u{feff}{\"model\":\"m\"}\r\n").ask().model, "m");
}

#[test]
fn the_prompt_goes_after_the_apps_system_text_and_where_the_provider_allows() {
    let cached = json!({"type": "text", "text": "Be", "cache_control": {"type": "ephemeral"}});
    let block = json!({"type": "text", "text": "Shape"});
    for (api, more, pointer, expected) in [
        (
            Chat,
            json!({"messages": [{"role": "developer", "content": [cached]}]}),
            "/messages/0/content",
            json!([cached, block]),
        ),
        (Responses, json!({"instructions": "Be"}), "/instructions", json!("Be\n\nShape")),
        (Anthropic, json!({"system": [cached]}), "/system", json!([cached, block])),
        (
            Gemini,
            json!({"system_instruction": {"parts": {"text": "Be"}}}),
            "/system_instruction/parts",
            json!([{"text": "Be"}, {"text": "Shape"}]),
        ),
        (Gemini, json!({"cachedContent": "c"}), "/contents/0/parts/1/text", json!("Shape")),
        (
            Interactions,
            json!({"system_instruction": "Be"}),
            "/system_instruction",
            json!("Be\n\nShape"),
        ),
        (Ollama, json!({}), "/messages", json!([{"role": "user", "content": "Hi\n\nShape"}])),
        (Generate, json!({}), "/prompt", json!("Hi\n\nShape")),
    ] {
        let sent = body(&whole(api).request_with(more).instructed(PROMPT).unwrap());
        assert_eq!(sent.pointer(pointer), Some(&expected), "{api:?}");
    }
    assert!(whole(Generate).request_with(json!({"raw": true})).instructed(PROMPT).is_none());
    assert!(whole(Llama).request().instructed(PROMPT).is_none());
}

#[test]
fn a_hidden_tool_is_used_only_where_it_is_accepted_and_stops_no_other() {
    let takes = |request: Request| {
        request.instructed(Instruction::Tool { name: "n", schema: &plain() }).is_some()
    };
    assert!(
        !ALL.iter().any(|&api| WITH_TOOLS.contains(&api) && takes(whole(api).tool_request(false)))
    );
    for (api, more, expected) in [
        (Ollama, json!({}), false),
        (Chat, json!({"model": "deepseek-v4"}), false),
        (Chat, json!({"model": "deepseek-v4", "thinking": {"type": "disabled"}}), true),
        (Responses, json!({"store": null}), false),
        (Interactions, json!({"store": true}), false),
        (Gemini, json!({"cached_content": "c"}), false),
        (Anthropic, json!({"thinking": {"type": "enabled"}}), false),
        (Anthropic, json!({"model": "claude-opus-5-5"}), false),
        (Anthropic, json!({"model": "claude-fable-5-1"}), false),
        (Anthropic, json!({"model": "claude-haiku-5-5"}), true),
        (Anthropic, json!({"model": "claude-opus-5-20260101"}), true),
        (Anthropic, json!({"model": "claude-3-5-haiku-20241022"}), true),
    ] {
        assert_eq!(takes(whole(api).request_with(more.clone())), expected, "{api:?} {more}");
    }
}

#[test]
fn a_tools_schema_is_found_wherever_it_is_declared() {
    let tool = json!({"type": "function", "name": "t", "parameters": plain()});
    for (api, more, name) in [
        (
            Chat,
            json!({"tools": [{"type": "custom", "custom": {"name": "free"}}, {"function": tool}]}),
            "t",
        ),
        (Chat, json!({"functions": [tool]}), "t"),
        (Chat, json!({"tools": [{"function": {"name": "t", "input_schema": plain()}}]}), "t"),
        (
            Responses,
            json!({"tools": [{"type": "custom", "name": "free"}, {"type": "namespace", "name": "ns", "tools": [tool]}]}),
            "ns.t",
        ),
        (Responses, json!({"input": [{"type": "additional_tools", "tools": [tool]}]}), "t"),
        (
            Anthropic,
            json!({"tools": [{"type": "bash_20250124", "name": "free"}, {"name": "t", "input_schema": plain()}]}),
            "t",
        ),
        (
            Gemini,
            json!({"tools": [{"function_declarations": [{"name": "t", "parameters_json_schema": plain()}]}]}),
            "t",
        ),
        (Interactions, json!({"input": [{"type": "system_input", "added_tools": [tool]}]}), "t"),
        (Ollama, json!({"tools": [{"function": tool}]}), "t"),
    ] {
        let request = whole(api).request_with(more);
        assert!(
            request.ask().offers_tools
                && request.tool("free").is_none()
                && request.tool_names().contains(&name.into()),
            "{api:?}"
        );
        assert_eq!(request.tool(name).unwrap().json_schema().unwrap(), plain(), "{api:?}");
    }
    assert_eq!(
        whole(Responses).tool_request(false).tool("save").unwrap().json_schema().unwrap(),
        json!({"type": "object"})
    );
}

#[test]
fn a_forced_tool_is_named() {
    for (api, more) in [
        (Chat, json!({"tool_choice": {"type": "function", "function": {"name": "t"}}})),
        (Chat, json!({"function_call": {"name": "t"}})),
        (Responses, json!({"tool_choice": {"type": "function", "name": "t"}})),
        (Anthropic, json!({"tool_choice": {"type": "tool", "name": "t"}})),
        (
            Gemini,
            json!({"tool_config": {"function_calling_config": {"mode": "any", "allowed_function_names": ["t"]}}}),
        ),
        (
            Interactions,
            json!({"generation_config": {"tool_choice": {"allowed_tools": {"mode": "any", "tools": ["t"]}}}}),
        ),
    ] {
        assert_eq!(
            whole(api).request_with(more).ask().tool_choice,
            ToolChoice::Forced("t".into()),
            "{api:?}"
        );
    }
}

#[test]
fn what_cannot_be_judged_or_repeated_says_so() {
    let paused =
        json!({"messages": [{"role": "assistant", "content": [{"type": "server_tool_use"}]}]});
    for (api, more, why) in [
        (Chat, json!({"structured_outputs": {"regex": "a+"}}), Unjudgeable::NoAnswer),
        (Responses, json!({"background": true}), Unjudgeable::Background),
        (Anthropic, json!({"max_tokens": 0}), Unjudgeable::NoAnswer),
        (Anthropic, paused, Unjudgeable::Fragment),
        (Gemini, json!({"continuationToken": "t"}), Unjudgeable::Fragment),
        (
            Gemini,
            json!({"generationConfig": {"responseMimeType": "text/x.enum"}}),
            Unjudgeable::NoAnswer,
        ),
        (Interactions, json!({"continuation_token": "t"}), Unjudgeable::Fragment),
        (Ollama, json!({"messages": []}), Unjudgeable::NoAnswer),
        (Llama, json!({"grammar": "root ::= x"}), Unjudgeable::NoAnswer),
    ] {
        assert_eq!(
            (
                whole(api).request().ask().unjudgeable,
                whole(api).request_with(more).ask().unjudgeable
            ),
            (None, Some(why)),
            "{api:?}"
        );
    }
    for (api, more) in [
        (Responses, json!({"conversation": "c"})),
        (Responses, json!({"tools": [{"type": "mcp"}]})),
        (Anthropic, json!({"thread": {"type": "create"}})),
        (Gemini, json!({"tools": [{"mcp_servers": [{}]}]})),
        (Interactions, json!({"agent": "a"})),
        (Llama, json!({"prompt": ["a", "b"]})),
    ] {
        assert!(
            !whole(api).tool_request(false).ask().unrepeatable
                && whole(api).request_with(more).ask().unrepeatable,
            "{api:?}"
        );
    }
}

#[test]
fn the_source_text_is_what_users_and_tools_said() {
    let image = json!({"type": "image", "source": {"type": "base64", "data": "AAAA"}});
    let result = json!({"type": "tool_result", "content": [{"type": "text", "text": "B"}]});
    let said = json!({"role": "assistant", "content": "No"});
    for (api, more, expected) in [
        (
            Chat,
            json!({"messages": [{"role": "user", "content": [{"type": "text", "text": "A"}]}, said, {"role": "tool", "content": "B"}]}),
            "A\nB",
        ),
        (
            Responses,
            json!({"input": [{"role": "user", "content": "A"}, said, {"type": "function_call_output", "output": "B"}]}),
            "A\nB",
        ),
        (Anthropic, json!({"messages": [said, {"role": "user", "content": [image, result]}]}), "B"),
        (
            Gemini,
            json!({"contents": [{"parts": [{"text": "A"}, {"function_response": {"response": {"b": 1}}}]}]}),
            "A\n{\"b\":1}",
        ),
        (
            Interactions,
            json!({"input": [{"type": "model_output", "content": "No"}, {"type": "function_result", "result": "B"}]}),
            "B",
        ),
    ] {
        assert_eq!(whole(api).request_with(more).source_text(), expected, "{api:?}");
    }
    assert!(ALL.iter().all(|&api| whole(api).request().source_text() == "Hi"));
}

#[test]
fn a_conversation_is_composed_in_four_dialects() {
    let messages = [("system", "Be"), ("user", "A"), ("assistant", "No"), ("user", "B")]
        .map(|(role, text)| (role.into(), text.into()));
    let conversation =
        Conversation { model: "../m?x".into(), messages: messages.into(), max_tokens: Some(7) };
    for (name, target, system) in [
        ("openai-chat", "/v1/chat/completions", "/messages/0/content"),
        ("anthropic", "/v1/messages", "/system"),
        ("gemini", "/v1beta/models/..%2Fm%3Fx:generateContent", "/systemInstruction/parts/0/text"),
        ("ollama", "/api/chat", "/messages/0/content"),
    ] {
        let request = Request::compose(named(name).unwrap(), &conversation).unwrap();
        assert_eq!(
            (request.target(), &*request.source_text(), request.ask().streamed),
            (target, "A\nB", false)
        );
        assert_eq!(body(&request).pointer(system).unwrap(), "Be");
        assert_eq!(request.ask().token_limit.unwrap().1, 7);
    }
    assert!(Request::compose(named("ollama-generate").unwrap(), &conversation).is_none());
}

#[test]
fn an_error_has_the_dialects_shape() {
    let failure = Failure { status: 422, code: "rejected", message: "No \"good\" answer".into() };
    for api in ALL {
        let error: Value =
            serde_json::from_slice(&whole(api).request().dialect().error(&failure, Some(&mark())))
                .unwrap();
        let message = if matches!(api, Ollama | Generate) {
            &error["error"]
        } else {
            &error["error"]["message"]
        };
        assert_eq!(
            (message, &error["shapegate"]["outcome"]),
            (&json!(failure.message), &json!("reasked")),
            "{api:?}"
        );
        assert_eq!(error["type"] == "error", api == Anthropic);
        assert_eq!(error["error"]["code"] == 422, matches!(api, Gemini | GeminiList | Llama));
    }
}
