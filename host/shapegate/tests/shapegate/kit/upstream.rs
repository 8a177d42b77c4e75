//! An upstream on loopback that does what a test scripts, byte for byte.

use std::{
    io::Read,
    net::TcpListener,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::{Connection, Message};

/// Holds a script until the test opens it.
#[derive(Clone, Default)]
pub struct Latch(Arc<OnceLock<()>>);

impl Latch {
    pub fn open(&self) {
        self.0.get_or_init(|| ());
    }
}

/// What the upstream does about one request.
#[derive(Clone, Default)]
pub struct Script(Vec<Step>);

#[derive(Clone)]
enum Step {
    Write(Vec<u8>),
    Sleep(Duration),
    Wait(Latch),
    AwaitHangUp,
    Close,
}

impl Script {
    /// `headers` are whole lines, each with its CRLF.
    pub fn http(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Self {
        let head = format!(
            "HTTP/1.1 {status} Scripted\r\n{headers}content-length: {}\r\n\r\n",
            body.as_ref().len()
        );
        Self::default().raw([head.as_bytes(), body.as_ref()].concat())
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::http(status, "content-type: application/json\r\n", body.to_string())
    }

    /// A chat reply, streamed if `request` asks for that.
    pub fn chat(request: &Message, text: &str, finish: &str) -> Self {
        if serde_json::from_slice::<Value>(&request.body).is_ok_and(|body| body["stream"] == true) {
            return Self::stream().text(text).finish(finish);
        }
        Self::json(200, &completion(json!({ "content": text }), finish))
    }

    /// A chat reply with this message, streamed if `request` asks for that.
    pub fn message(request: &Message, message: &Value, finish: &str) -> Self {
        if request.json()["stream"] != true {
            return Self::json(200, &completion(message.clone(), finish));
        }
        let reasoning =
            message.get("reasoning_content").map(|it| json!({ "reasoning_content": it }));
        let script =
            reasoning.into_iter().map(|delta| chunk(delta, None)).fold(Self::stream(), Self::event);
        let calls = message["tool_calls"].as_array().into_iter().flatten().enumerate();
        let calls = calls.map(
            |(index, call)| json!({ "tool_calls": [super::with(call.clone(), "index", index)] }),
        );
        let script = script.text(message["content"].as_str().unwrap_or_default());
        calls.map(|delta| chunk(delta, None)).fold(script, Self::event).finish(finish)
    }

    /// The start of a chat stream.
    pub fn stream() -> Self {
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
        Self::default().raw(head).event(chunk(json!({ "role": "assistant", "content": "" }), None))
    }

    /// More text of a chat stream, a few characters to an event.
    pub fn text(self, text: &str) -> Self {
        let characters: Vec<_> = text.chars().collect();
        characters.chunks(4).fold(self, |script, piece| {
            script.event(chunk(json!({ "content": String::from_iter(piece) }), None))
        })
    }

    pub fn event(self, data: impl std::fmt::Display) -> Self {
        let event = format!("data: {data}\n\n");
        self.raw(format!("{:x}\r\n{event}\r\n", event.len()))
    }

    /// The end of a chat stream.
    pub fn finish(self, reason: &str) -> Self {
        let usage = json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [], "usage": usage() });
        self.event(chunk(json!({}), Some(reason))).event(usage).event("[DONE]").raw("0\r\n\r\n")
    }

    /// Bytes in a row go out in one write.
    pub fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        match self.0.last_mut() {
            Some(Step::Write(before)) => before.extend(bytes.as_ref()),
            _ => self.0.push(Step::Write(bytes.as_ref().to_vec())),
        }
        self
    }

    pub fn sleep(self, millis: u64) -> Self {
        self.then(Step::Sleep(Duration::from_millis(millis)))
    }

    pub fn wait(self, latch: &Latch) -> Self {
        self.then(Step::Wait(latch.clone()))
    }

    /// Stays silent until the proxy hangs up, which [`Upstream::hang_ups`] counts.
    pub fn stall(self) -> Self {
        self.then(Step::AwaitHangUp)
    }

    pub fn close(self) -> Self {
        self.then(Step::Close)
    }

    pub fn and(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    fn then(mut self, step: Step) -> Self {
        self.0.push(step);
        self
    }
}

/// A chat reply that took 10 input and 5 output tokens.
pub fn completion(mut message: Value, finish: &str) -> Value {
    message["role"] = "assistant".into();
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
    json!({ "id": "chatcmpl-1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage() })
}

/// A call whose id is `id` followed by its index.
pub fn call(index: usize, id: &str, (name, arguments): (&str, &str)) -> Value {
    json!({ "index": index, "id": format!("{id}{index}"), "type": "function", "function": { "name": name, "arguments": arguments } })
}

/// A chat reply with these calls, each a name and its arguments.
pub fn calling(id: &str, calls: &[(&str, &str)]) -> Script {
    let calls: Vec<_> =
        calls.iter().enumerate().map(|(index, made)| call(index, id, *made)).collect();
    Script::json(200, &completion(json!({ "content": null, "tool_calls": calls }), "tool_calls"))
}

pub fn chunk(delta: Value, finish: Option<&str>) -> Value {
    let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
    json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "model": "m", "choices": [choice] })
}

fn usage() -> Value {
    json!({ "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15 })
}

pub struct Upstream {
    pub url: String,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    requests: Mutex<Vec<Message>>,
    connections: AtomicUsize,
    hang_ups: AtomicUsize,
}

impl Upstream {
    /// Gives these answers in turn, streamed if asked. The last is repeated.
    pub fn says(answers: &[&str]) -> Self {
        let answers: Vec<_> = answers.iter().map(|answer| answer.to_string()).collect();
        Self::new(move |request, index| {
            Script::chat(request, &answers[index.min(answers.len() - 1)], "stop")
        })
    }

    /// Plays these scripts in turn. The last is repeated.
    pub fn plays(scripts: impl Into<Vec<Script>>) -> Self {
        let scripts = scripts.into();
        Self::new(move |_, index| scripts[index.min(scripts.len() - 1)].clone())
    }

    /// Says what the request's `say` key holds, and ends for the reason in its `finish` key.
    pub fn parrot() -> Self {
        Self::new(|request, _| {
            let body = request.json();
            Script::chat(
                request,
                body["say"].as_str().unwrap(),
                body["finish"].as_str().unwrap_or("stop"),
            )
        })
    }

    /// `script` is given each request and how many came before it.
    pub fn new(script: impl Fn(&Message, usize) -> Script + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let (seen, script) = (upstream.seen.clone(), Arc::new(script));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                seen.connections.fetch_add(1, SeqCst);
                let (seen, script) = (seen.clone(), script.clone());
                thread::spawn(move || serve(Connection::new(stream), &seen, &*script));
            }
        });
        upstream
    }

    pub fn requests(&self) -> Vec<Message> {
        self.seen.requests.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.seen.requests.lock().unwrap().len()
    }

    /// The body of a request that came.
    pub fn body(&self, index: usize) -> Value {
        self.requests()[index].json()
    }

    pub fn connections(&self) -> usize {
        self.seen.connections.load(SeqCst)
    }

    pub fn hang_ups(&self) -> usize {
        self.seen.hang_ups.load(SeqCst)
    }
}

fn serve(
    mut connection: Connection,
    seen: &Seen,
    script: &dyn Fn(&Message, usize) -> Script,
) -> Option<()> {
    loop {
        let request = connection.read()?;
        let index = {
            let mut requests = seen.requests.lock().unwrap();
            requests.push(request.clone());
            requests.len() - 1
        };
        for step in script(&request, index).0 {
            match step {
                Step::Write(bytes) => connection.write(bytes).then_some(())?,
                Step::Sleep(time) => thread::sleep(time),
                Step::Wait(latch) => *latch.0.wait(),
                Step::AwaitHangUp => {
                    let _ = connection.0.read_to_end(&mut Vec::new());
                    seen.hang_ups.fetch_add(1, SeqCst);
                    return None;
                }
                Step::Close => return None,
            }
        }
    }
}
