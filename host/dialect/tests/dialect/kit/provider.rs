//! Replies as each provider sends them. Every one reads 10 tokens and writes 5.

use serde_json::{Value, json};

use super::{Api::*, Part, Wire};

impl Wire {
    /// The frames of a reply, which the token limit cuts off if `cut`.
    pub fn script(self, parts: &[Part<'_>], cut: bool) -> Vec<String> {
        let script = Script { parts, cut, streamed: self.streamed };
        let frames = match self.api {
            Chat => script.chat(),
            Responses => script.responses(),
            Anthropic => script.anthropic(),
            Gemini | GeminiList => script.gemini(),
            Interactions => script.interactions(),
            Ollama => script.ollama(true),
            Generate => script.ollama(false),
            Llama => script.llama(),
        };
        let framed = frames.iter().enumerate().map(|(number, frame)| match self.api {
            _ if !self.streamed => format!("{frame:#}\n"),
            Ollama | Generate => format!("{frame}\n"),
            GeminiList => format!("{}{frame:#}\n", if number == 0 { "[" } else { ",\r\n" }),
            Gemini => format!("data: {frame}\r\n\r\n"),
            Chat | Llama => format!("data: {frame}\n\n"),
            _ => format!(
                "event: {}\ndata: {frame}\n\n",
                frame["type"].as_str().or(frame["event_type"].as_str()).unwrap()
            ),
        });
        let end = match self.api {
            Chat if self.streamed => Some("data: [DONE]\n\n".into()),
            GeminiList if self.streamed => Some("]".into()),
            _ => None,
        };
        framed.chain(end).collect()
    }
}

struct Script<'a> {
    parts: &'a [Part<'a>],
    cut: bool,
    streamed: bool,
}

fn value(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap()
}

impl Script<'_> {
    fn deltas(&self, text: &str) -> Vec<String> {
        let letters: Vec<_> = text.chars().collect();
        letters.chunks(if self.streamed { 4 } else { usize::MAX }).map(String::from_iter).collect()
    }

    fn reason<'r>(&self, stop: &'r str, calls: &'r str, cut: &'r str) -> &'r str {
        match self.parts.iter().any(|part| matches!(part, Part::Call(..))) {
            _ if self.cut => cut,
            true => calls,
            false => stop,
        }
    }

    /// Joins deltas into one message.
    fn merged(deltas: Vec<Value>) -> Value {
        let mut message = json!({});
        for (key, more) in deltas.iter().flat_map(|delta| delta.as_object().unwrap()) {
            match (&mut message[key], more) {
                (Value::Array(all), Value::Array(more)) => all.extend(more.clone()),
                (Value::String(all), Value::String(more)) if key != "role" => all.push_str(more),
                (slot, more) => *slot = more.clone(),
            }
        }
        message
    }

    fn chat(&self) -> Vec<Value> {
        let (mut deltas, mut calls) = (vec![json!({"role": "assistant", "content": null})], 0..);
        for (number, part) in self.parts.iter().enumerate() {
            match *part {
                Part::Think(text) => deltas.extend(
                    self.deltas(text).iter().map(|text| json!({"reasoning_content": text})),
                ),
                Part::Text(text) => {
                    deltas.extend(self.deltas(text).iter().map(|text| json!({"content": text})))
                }
                Part::Call(name, arguments) => {
                    let mut call = json!({"id": format!("id{number}"), "type": "function", "function": {"name": name, "arguments": arguments}});
                    let mut rest = Vec::new();
                    if self.streamed {
                        (call["index"], call["function"]["arguments"]) =
                            (json!(calls.next()), json!(""));
                        rest.extend(self.deltas(arguments).iter().map(
                            |text| json!({"index": call["index"], "function": {"arguments": text}}),
                        ));
                    }
                    deltas.extend(
                        [call].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})),
                    );
                }
            }
        }
        let (reason, usage) = (
            self.reason("stop", "tool_calls", "length"),
            json!({"prompt_tokens": 10, "completion_tokens": 5}),
        );
        if !self.streamed {
            let choice =
                json!({"index": 0, "message": Self::merged(deltas), "finish_reason": reason});
            return vec![
                json!({"id": "first", "object": "chat.completion", "choices": [choice], "usage": usage}),
            ];
        }
        let chunk = |choices: Value, usage: &Value| json!({"id": "first", "object": "chat.completion.chunk", "choices": choices, "usage": usage});
        let choices =
            deltas.iter().map(|delta| json!([{"index": 0, "delta": delta, "finish_reason": null}]));
        let choices = choices.chain([json!([{"index": 0, "delta": {}, "finish_reason": reason}])]);
        choices
            .map(|choices| chunk(choices, &Value::Null))
            .chain([chunk(json!([]), &usage)])
            .collect()
    }

    fn responses(&self) -> Vec<Value> {
        let mut response = json!({"id": "first", "status": "in_progress", "output": [], "tools": [{"name": "hidden"}], "tool_choice": {"name": "hidden"}});
        let mut frames = vec![json!({"type": "response.created", "response": response})];
        for (index, part) in self.parts.iter().enumerate() {
            let id = format!("item{index}");
            let event = |name: &str, key: &str, value: Value| json!({"type": format!("response.{name}"), "output_index": index, "item_id": id, "content_index": 0, key: value});
            let output_text =
                |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
            let (item, emptied, empty, delta, text) = match *part {
                Part::Think(text) => {
                    let item = json!({"type": "reasoning", "id": id, "summary": [{"text": text}], "encrypted_content": "sealed"});
                    (item, "summary", json!([]), "reasoning_summary_text.delta", text)
                }
                Part::Text(text) => {
                    let item = json!({"type": "message", "id": id, "role": "assistant", "content": [output_text(text)]});
                    (item, "content", json!([]), "output_text.delta", text)
                }
                Part::Call(name, text) => {
                    let item = json!({"type": "function_call", "id": id, "call_id": format!("id{index}"), "name": name, "arguments": text});
                    (item, "arguments", json!(""), "function_call_arguments.delta", text)
                }
            };
            let mut opened = item.clone();
            opened[emptied] = empty;
            frames.push(event("output_item.added", "item", opened));
            frames.extend(
                (emptied == "content")
                    .then(|| event("content_part.added", "part", output_text(""))),
            );
            frames.extend(self.deltas(text).iter().map(|text| event(delta, "delta", json!(text))));
            match part {
                Part::Think(_) => {}
                Part::Text(_) => frames.extend([
                    event("output_text.done", "text", json!(text)),
                    event("content_part.done", "part", output_text(text)),
                ]),
                Part::Call(..) => {
                    frames.push(event("function_call_arguments.done", "arguments", json!(text)))
                }
            }
            frames.push(event("output_item.done", "item", item.clone()));
            response["output"].as_array_mut().unwrap().push(item);
        }
        let status = self.reason("completed", "completed", "incomplete");
        (response["status"], response["usage"]) =
            (json!(status), json!({"input_tokens": 10, "output_tokens": 5}));
        response["incomplete_details"] =
            json!(self.cut.then(|| json!({"reason": "max_output_tokens"})));
        frames.push(json!({"type": format!("response.{status}"), "response": response}));
        frames
            .iter_mut()
            .enumerate()
            .for_each(|(number, frame)| frame["sequence_number"] = json!(number));
        if self.streamed { frames } else { vec![response] }
    }

    fn anthropic(&self) -> Vec<Value> {
        let mut message = json!({"id": "first", "type": "message", "content": [], "stop_reason": null, "usage": {"input_tokens": 10, "output_tokens": 1}});
        let mut frames =
            vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
        for (index, part) in self.parts.iter().enumerate() {
            let (block, opened, delta, key, text) = match *part {
                Part::Think(text) => {
                    let block = |text, signature| json!({"type": "thinking", "thinking": text, "signature": signature});
                    (block(text, "sealed"), block("", ""), "thinking_delta", "thinking", text)
                }
                Part::Text(text) => (
                    json!({"type": "text", "text": text}),
                    json!({"type": "text", "text": ""}),
                    "text_delta",
                    "text",
                    text,
                ),
                Part::Call(name, text) => {
                    let block = |input| json!({"type": "tool_use", "id": format!("id{index}"), "name": name, "input": input});
                    (block(value(text)), block(json!({})), "input_json_delta", "partial_json", text)
                }
            };
            let deltas =
                self.deltas(text).into_iter().map(|text| json!({"type": delta, key: text}));
            let deltas = deltas.chain(
                (key == "thinking")
                    .then(|| json!({"type": "signature_delta", "signature": "sealed"})),
            );
            frames.push(
                json!({"type": "content_block_start", "index": index, "content_block": opened}),
            );
            frames.extend(deltas.map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            frames.push(json!({"type": "content_block_stop", "index": index}));
            message["content"].as_array_mut().unwrap().push(block);
        }
        let reason = self.reason("end_turn", "tool_use", "max_tokens");
        frames.extend([json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}), json!({"type": "message_stop"})]);
        (message["stop_reason"], message["usage"]["output_tokens"]) = (json!(reason), json!(5));
        if self.streamed { frames } else { vec![message] }
    }

    fn gemini(&self) -> Vec<Value> {
        let parts = self.parts.iter().enumerate().flat_map(|(number, part)| match *part {
            Part::Think(text) => self.deltas(text).iter().map(|text| json!({"text": text, "thought": true, "thoughtSignature": "sealed"})).collect(),
            Part::Text(text) => self.deltas(text).iter().map(|text| json!({"text": text})).collect(),
            Part::Call(name, arguments) => vec![json!({"functionCall": {"id": format!("id{number}"), "name": name, "args": value(arguments)}})],
        });
        let parts: Vec<_> = parts.collect();
        let chunk = |parts: &[Value]| json!({"candidates": [{"content": {"role": "model", "parts": parts}}], "usageMetadata": {"promptTokenCount": 10}, "responseId": "first"});
        let mut frames: Vec<_> =
            parts.chunks(if self.streamed { 1 } else { usize::MAX }).map(chunk).collect();
        let mut last = frames.pop().unwrap_or_else(
            || json!({"candidates": [{}], "usageMetadata": {"promptTokenCount": 10}}),
        );
        last["candidates"][0]["finishReason"] = json!(self.reason("STOP", "STOP", "MAX_TOKENS"));
        last["usageMetadata"]["candidatesTokenCount"] = json!(5);
        frames.into_iter().chain([last]).collect()
    }

    fn interactions(&self) -> Vec<Value> {
        let mut interaction = json!({"id": "first", "status": "in_progress"});
        let (mut frames, mut steps) = (
            vec![json!({"event_type": "interaction.created", "interaction": interaction})],
            Vec::new(),
        );
        for (index, part) in self.parts.iter().enumerate() {
            let content = |text: &str| json!({"type": "text", "text": text});
            let (step, opened, deltas): (_, _, Vec<_>) = match *part {
                Part::Think(text) => {
                    let deltas = self
                        .deltas(text)
                        .into_iter()
                        .map(|text| json!({"type": "thought_summary", "content": content(&text)}));
                    let deltas =
                        deltas.chain([json!({"type": "thought_signature", "signature": "sealed"})]);
                    (
                        json!({"type": "thought", "summary": [content(text)], "signature": "sealed"}),
                        json!({"type": "thought"}),
                        deltas.collect(),
                    )
                }
                Part::Text(text) => {
                    let deltas = self.deltas(text).iter().map(|text| content(text)).collect();
                    (
                        json!({"type": "model_output", "content": [content(text)]}),
                        json!({"type": "model_output"}),
                        deltas,
                    )
                }
                Part::Call(name, text) => {
                    let step = |arguments| json!({"type": "function_call", "id": format!("id{index}"), "name": name, "arguments": arguments});
                    (
                        step(value(text)),
                        step(json!({})),
                        self.deltas(text)
                            .iter()
                            .map(|text| json!({"type": "arguments_delta", "arguments": text}))
                            .collect(),
                    )
                }
            };
            frames.push(json!({"event_type": "step.start", "index": index, "step": opened}));
            frames.extend(
                deltas.iter().map(
                    |delta| json!({"event_type": "step.delta", "index": index, "delta": delta}),
                ),
            );
            frames.push(json!({"event_type": "step.stop", "index": index}));
            steps.push(step);
        }
        interaction["status"] = json!(self.reason("completed", "requires_action", "incomplete"));
        interaction["usage"] = json!({"total_input_tokens": 10, "total_output_tokens": 5});
        frames.push(json!({"event_type": "interaction.completed", "interaction": interaction}));
        interaction["steps"] = json!(steps);
        if self.streamed { frames } else { vec![interaction] }
    }

    fn ollama(&self, chat: bool) -> Vec<Value> {
        let key = if chat { "content" } else { "response" };
        let deltas = self.parts.iter().enumerate().flat_map(|(number, part)| match *part {
            Part::Think(text) => self.deltas(text).iter().map(|text| json!({key: "", "thinking": text})).collect(),
            Part::Text(text) => self.deltas(text).iter().map(|text| json!({key: text})).collect(),
            Part::Call(name, arguments) => vec![json!({key: "", "tool_calls": [{"id": format!("id{number}"), "function": {"name": name, "arguments": value(arguments)}}]})],
        });
        let deltas: Vec<_> = deltas.chain([json!({key: ""})]).collect();
        let deltas = if self.streamed { deltas } else { vec![Self::merged(deltas)] };
        let line = |delta: Value| {
            Self::merged(vec![
                if chat { json!({"message": delta}) } else { delta },
                json!({"model": "m", "done": false}),
            ])
        };
        let mut frames: Vec<_> = deltas.into_iter().map(line).collect();
        let end = json!({"done": true, "done_reason": self.reason("stop", "stop", "length"), "prompt_eval_count": 10, "eval_count": 5, "context": [1, 2]});
        let last = Self::merged(vec![frames.pop().unwrap(), end]);
        frames.into_iter().chain([last]).collect()
    }

    fn llama(&self) -> Vec<Value> {
        let text: String = self
            .parts
            .iter()
            .map(|part| if let Part::Text(text) = part { text } else { "" })
            .collect();
        let mut frames: Vec<_> = self
            .deltas(&text)
            .iter()
            .map(|text| json!({"index": 0, "content": text, "stop": false}))
            .collect();
        frames.push(json!({"index": 0, "content": "", "stop": true, "stop_type": self.reason("eos", "eos", "limit"), "tokens_evaluated": 10, "tokens_predicted": 5}));
        if self.streamed { frames } else { vec![Self::merged(frames)] }
    }
}
