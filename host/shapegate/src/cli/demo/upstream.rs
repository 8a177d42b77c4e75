//! The upstream that plays the demo's script.

use std::time::Duration;

use anyhow::Result;
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::script::{REFUSAL, SCENES, SECOND_MODEL, TRUE_INVOICE};

/// Starts it on loopback, and returns its URL.
pub async fn serve() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/chat/completions", post(complete)))
            .into_future(),
    );
    Ok(url)
}

async fn complete(Json(request): Json<Value>) -> Json<Value> {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(20..80))).await;
    let said = said(&request);
    let (message, finish) = match request["tools"][0]["function"]["name"].as_str() {
        _ if said == REFUSAL => {
            (json!({ "role": "assistant", "content": null, "refusal": said }), "stop")
        }
        Some(tool) if said.starts_with('{') => {
            let function = json!({ "name": tool, "arguments": said });
            let call = json!({ "id": "call-scripted", "type": "function", "function": function });
            (json!({ "role": "assistant", "content": null, "tool_calls": [call] }), "tool_calls")
        }
        _ => (json!({ "role": "assistant", "content": said }), "stop"),
    };
    let (input, output) = (request["messages"].to_string().len() / 4, said.len() / 4);
    Json(json!({
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": jiff::Timestamp::now().as_second(),
        "model": request["model"],
        "choices": [{ "index": 0, "message": message, "finish_reason": finish }],
        "usage": { "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output },
    }))
}

/// A message that is not in the script gets the answer that needs mending.
fn said(request: &Value) -> &'static str {
    if request["model"] == SECOND_MODEL {
        return TRUE_INVOICE;
    }
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let scene = SCENES.iter().find(|scene| {
        messages.iter().any(|message| {
            message["content"].as_str().is_some_and(|text| text.starts_with(scene.message))
        })
    });
    let attempt = messages.iter().filter(|message| message["role"] == "assistant").count();
    scene.unwrap_or(&SCENES[1]).said(attempt)
}
