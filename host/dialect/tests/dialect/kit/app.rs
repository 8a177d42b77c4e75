//! Reads a reply as the SDKs do, and panics where one of them would fail.

use serde_json::{Value, json};

use super::{Api::*, Wire};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    pub reasoning: String,
    /// One for each block of text.
    pub texts: Vec<String>,
    /// Ids, tools and arguments.
    pub calls: Vec<[String; 3]>,
    pub end: Option<End>,
    pub output_tokens: Option<u64>,
    pub mark: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Normal,
    Cut,
    Error,
}

pub fn frames(wire: Wire, body: &str) -> Vec<Value> {
    let parse = |json: &str| {
        serde_json::from_str::<Value>(json)
            .unwrap_or_else(|fault| panic!("{wire:?}: {fault} in {json}"))
    };
    match wire.api {
        _ if body.trim().is_empty() => Vec::new(),
        _ if !wire.streamed => vec![parse(body)],
        GeminiList => parse(&format!("{}]", body.strip_suffix(']').unwrap_or(body)))
            .as_array()
            .unwrap()
            .clone(),
        Ollama | Generate => body.trim_end().lines().map(parse).collect(),
        _ => {
            let body = body.replace("\r\n", "\n");
            let event = |event: &str| {
                let field = |name: &str| event.lines().find_map(|line| line.strip_prefix(name));
                let data = parse(field("data: ").filter(|data| *data != "[DONE]")?);
                if matches!(wire.api, Anthropic | Responses) {
                    assert_eq!(field("event: "), data["type"].as_str());
                }
                Some(data)
            };
            body.split("\n\n").filter_map(event).collect()
        }
    }
}

fn string(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn append(slot: &mut Value, more: &Value) {
    *slot = json!(string(slot) + &string(more));
}

impl Wire {
    pub fn see(self, body: &str) -> Seen {
        let (mut seen, mut blocks) = (Seen::default(), Vec::new());
        let frames = frames(self, body);
        for (number, frame) in frames.iter().enumerate() {
            seen.mark = frame.get("shapegate").cloned();
            match self.api {
                _ if !frame["error"].is_null() => seen.end = Some(End::Error),
                Responses if frame["type"] == "response.failed" => {
                    assert!(
                        seen.end == Some(End::Error)
                            && frame["response"]["error"]["code"].is_string()
                    );
                }
                Chat => seen.chat(frame, self.streamed),
                Gemini | GeminiList => seen.gemini(frame),
                Ollama | Generate | Llama => seen.local(frame),
                _ if !self.streamed => seen.snapshot(frame),
                _ => {
                    assert!(self.api != Responses || frame["sequence_number"] == number, "{frame}");
                    seen.block_event(frame, &mut blocks);
                }
            }
        }
        seen.read_blocks(&blocks);
        if self.api == Chat && self.streamed && seen.end.is_some_and(|end| end != End::Error) {
            assert_eq!(
                frames
                    .iter()
                    .filter(|frame| frame["choices"][0]["delta"]["role"].is_string())
                    .count(),
                1
            );
        }
        seen
    }
}

impl Seen {
    pub fn text(&self) -> String {
        self.texts.concat()
    }

    fn grow(&mut self, text: &Value) {
        self.texts =
            Some(self.text() + &string(text)).filter(|text| !text.is_empty()).into_iter().collect();
    }

    fn call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        self.calls.push([id, name, arguments].map(string));
    }

    /// `calls` is the reason that the API gives after calls.
    fn finish(&mut self, reason: &Value, stop: &str, calls: &str) {
        if let Some(reason) = reason.as_str() {
            let is_normal = reason == stop || reason == calls;
            assert!(
                !is_normal || reason == if self.calls.is_empty() { stop } else { calls },
                "{reason} after {self:?}"
            );
            self.end = Some(if is_normal { End::Normal } else { End::Cut });
        }
    }

    fn chat(&mut self, frame: &Value, streamed: bool) {
        assert_eq!(frame["id"], "first");
        assert!(!streamed || frame["object"] == "chat.completion.chunk");
        for choice in list(&frame["choices"]) {
            let message = &choice[if streamed { "delta" } else { "message" }];
            self.reasoning += &string(&message["reasoning_content"]);
            self.grow(&message["content"]);
            for call in list(&message["tool_calls"]) {
                let index = if streamed {
                    call["index"].as_u64().unwrap() as usize
                } else {
                    self.calls.len()
                };
                if index == self.calls.len() {
                    assert_eq!(call["type"], "function");
                    self.calls.push(Default::default());
                }
                let more = [&call["id"], &call["function"]["name"], &call["function"]["arguments"]];
                self.calls[index]
                    .iter_mut()
                    .zip(more)
                    .for_each(|(all, more)| *all += &string(more));
            }
            self.finish(&choice["finish_reason"], "stop", "tool_calls");
        }
        self.output_tokens = frame["usage"]["completion_tokens"].as_u64();
    }

    fn gemini(&mut self, frame: &Value) {
        for part in list(&frame["candidates"][0]["content"]["parts"]) {
            match &part["functionCall"] {
                Value::Null if part["thought"] == true => self.reasoning += &string(&part["text"]),
                Value::Null => self.grow(&part["text"]),
                call => self.call(&call["id"], &call["name"], &call["args"]),
            }
        }
        self.finish(&frame["candidates"][0]["finishReason"], "STOP", "STOP");
        self.output_tokens = frame["usageMetadata"]["candidatesTokenCount"].as_u64();
    }

    fn local(&mut self, frame: &Value) {
        let holder = frame.get("message").unwrap_or(frame);
        self.reasoning += &string(&holder["thinking"]);
        self.grow(holder.get("content").or(holder.get("response")).unwrap());
        list(&holder["tool_calls"]).iter().for_each(|call| {
            self.call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
        });
        if frame["done"] == true || frame["stop"] == true {
            self.finish(&frame["done_reason"], "stop", "stop");
            self.finish(&frame["stop_type"], "eos", "eos");
            self.output_tokens =
                frame["eval_count"].as_u64().or(frame["tokens_predicted"].as_u64());
        }
    }

    fn read_blocks(&mut self, blocks: &[Value]) {
        let texts = |content: &Value| {
            list(content).iter().map(|item| string(&item["text"])).collect::<String>()
        };
        for block in blocks {
            match block["type"].as_str().unwrap() {
                "text" | "message" | "model_output" => {
                    self.texts.push(string(&block["text"]) + &texts(&block["content"]))
                }
                "tool_use" | "function_call" => {
                    let arguments = ["streamed", "input", "arguments"]
                        .iter()
                        .find_map(|key| block.get(key))
                        .unwrap();
                    self.call(
                        block.get("call_id").unwrap_or(&block["id"]),
                        &block["name"],
                        arguments,
                    );
                }
                _ => self.reasoning += &(string(&block["thinking"]) + &texts(&block["summary"])),
            }
        }
    }

    fn snapshot(&mut self, reply: &Value) {
        assert_eq!(reply["id"], "first");
        ["content", "output", "steps"].iter().for_each(|key| self.read_blocks(list(&reply[key])));
        self.finish(&reply["stop_reason"], "end_turn", "tool_use");
        self.finish(
            &reply["status"],
            "completed",
            if reply["output"].is_array() { "completed" } else { "requires_action" },
        );
        self.output_tokens = reply["usage"]["output_tokens"]
            .as_u64()
            .or(reply["usage"]["total_output_tokens"].as_u64());
    }

    fn block_event(&mut self, frame: &Value, blocks: &mut Vec<Value>) {
        let index =
            frame["index"].as_u64().or(frame["output_index"].as_u64()).unwrap_or_default() as usize;
        let kind = frame["type"].as_str().or(frame["event_type"].as_str()).unwrap();
        let (delta, all_closed) =
            (&frame["delta"], blocks.iter().all(|block| block["open"] == false));
        match kind {
            "content_block_start" | "response.output_item.added" | "step.start" => {
                assert!(index == blocks.len() && all_closed, "{frame}");
                blocks.push(
                    ["content_block", "item", "step"]
                        .iter()
                        .find_map(|key| frame.get(key))
                        .unwrap()
                        .clone(),
                );
                blocks[index]["open"] = json!(true);
            }
            "message_delta"
            | "response.completed"
            | "response.incomplete"
            | "interaction.completed" => {
                assert!(all_closed, "{frame}");
                self.read_blocks(&std::mem::take(blocks));
                if let Some(response) = frame.get("response") {
                    let mut repeated = Seen::default();
                    repeated.snapshot(response);
                    assert_eq!(
                        (&repeated.texts, &repeated.calls, &repeated.reasoning),
                        (&self.texts, &self.calls, &self.reasoning)
                    );
                    assert_eq!(kind, format!("response.{}", string(&response["status"])));
                    (self.end, self.output_tokens) = (repeated.end, repeated.output_tokens);
                } else {
                    let message = json!({"id": "first", "stop_reason": delta["stop_reason"], "usage": frame["usage"]});
                    self.snapshot(frame.get("interaction").unwrap_or(&message));
                }
            }
            "message_start"
            | "message_stop"
            | "ping"
            | "response.created"
            | "interaction.created" => {}
            _ => {
                let block = &mut blocks[index];
                assert!(
                    block["open"] == true
                        && frame.get("item_id").is_none_or(|id| *id == block["id"]),
                    "{frame}"
                );
                match kind {
                    "content_block_stop" | "step.stop" => block["open"] = json!(false),
                    "response.output_item.done" => {
                        let (mut grown, mut repeated) = (Seen::default(), Seen::default());
                        grown.read_blocks(std::slice::from_ref(block));
                        repeated.read_blocks(std::slice::from_ref(&frame["item"]));
                        assert_eq!((grown, &block["id"]), (repeated, &frame["item"]["id"]));
                        block["open"] = json!(false);
                    }
                    "response.content_part.added" => block["content"] = json!([frame["part"]]),
                    "response.output_text.delta" => append(&mut block["content"][0]["text"], delta),
                    "response.output_text.done" => {
                        assert_eq!(frame["text"], block["content"][0]["text"])
                    }
                    "response.content_part.done" => {
                        assert_eq!(frame["part"]["text"], block["content"][0]["text"])
                    }
                    "response.function_call_arguments.delta" => {
                        append(&mut block["arguments"], delta)
                    }
                    "response.function_call_arguments.done" => {
                        assert_eq!(frame["arguments"], block["arguments"])
                    }
                    "response.reasoning_summary_text.delta" => {
                        append(&mut block["thinking"], delta)
                    }
                    _ => match delta["type"].as_str().unwrap() {
                        "text_delta" | "text" => append(&mut block["text"], &delta["text"]),
                        "input_json_delta" => {
                            append(&mut block["streamed"], &delta["partial_json"])
                        }
                        "arguments_delta" => append(&mut block["streamed"], &delta["arguments"]),
                        _ => append(
                            &mut block["thinking"],
                            delta.get("thinking").unwrap_or(&delta["content"]["text"]),
                        ),
                    },
                }
            }
        }
    }
}
