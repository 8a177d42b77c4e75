//! HTTP/1.1 on a bare socket, so that tests can send what no client would and see every byte.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Duration,
};

use serde_json::Value;

use super::parse;

/// A request or a response.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The first line, such as `POST /v1/chat/completions HTTP/1.1`.
    pub line: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Whether the body came to its proper end.
    pub complete: bool,
}

impl Message {
    pub fn status(&self) -> u16 {
        self.target().parse().unwrap()
    }

    pub fn target(&self) -> &str {
        self.line.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        parse(&self.text())
    }

    #[track_caller]
    pub fn outcome(&self) -> &str {
        self.header("x-shapegate-outcome")
            .unwrap_or_else(|| panic!("no outcome: {} {}", self.line, self.text()))
    }

    /// Status, outcome and reason, as in `422 rejected attempts`.
    pub fn ending(&self) -> String {
        let parts = [
            Some(self.target()),
            self.header("x-shapegate-outcome"),
            self.header("x-shapegate-reason"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// The JSON events of a stream.
    pub fn events(&self) -> Vec<Value> {
        self.text()
            .lines()
            .filter_map(|line| line.strip_prefix("data: "))
            .filter(|data| *data != "[DONE]")
            .map(parse)
            .collect()
    }

    /// The text of a chat reply, streamed or not.
    pub fn content(&self) -> String {
        if self.header("content-type") == Some("text/event-stream") {
            return self
                .events()
                .iter()
                .filter_map(|event| event["choices"][0]["delta"]["content"].as_str())
                .collect();
        }
        let json = self.json();
        let message = &json["choices"][0]["message"];
        assert!(message.is_object(), "no message: {json}");
        message["content"].as_str().unwrap_or_default().to_owned()
    }

    pub fn answer(&self) -> Value {
        parse(&self.content())
    }

    pub fn error(&self) -> String {
        self.json()["error"]["message"]
            .as_str()
            .unwrap_or_else(|| panic!("no error: {}", self.text()))
            .to_owned()
    }
}

pub struct Connection(pub BufReader<TcpStream>);

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn open(address: &str) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    /// False if the other side has gone.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.0.get_mut().write_all(bytes.as_ref()).is_ok()
    }

    /// `start` is a method and a target. A `host` among `headers` replaces the usual one.
    pub fn send(&mut self, start: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) {
        let mut head = format!("{start} HTTP/1.1\r\ncontent-length: {}\r\n", body.as_ref().len());
        if !headers.iter().any(|(name, _)| *name == "host") {
            head += &format!("host: {}\r\n", self.0.get_ref().peer_addr().unwrap());
        }
        for (name, value) in headers {
            head += &format!("{name}: {value}\r\n");
        }
        self.write([head.as_bytes(), b"\r\n", body.as_ref()].concat());
    }

    /// A whole message, or None if the connection ends first.
    pub fn read(&mut self) -> Option<Message> {
        let mut message = self.read_head()?;
        self.read_rest(&mut message);
        Some(message)
    }

    pub fn read_head(&mut self) -> Option<Message> {
        let mut message = Message { line: self.line()?, ..Message::default() };
        while let Some((name, value)) = self.line()?.split_once(':') {
            message.headers.push((name.to_lowercase(), value.trim().to_owned()));
        }
        Some(message)
    }

    pub fn read_rest(&mut self, message: &mut Message) {
        if message.header("transfer-encoding").is_some() {
            while self.read_chunk(message) {}
        } else {
            let length =
                message.header("content-length").map_or(0, |length| length.parse().unwrap());
            message.complete = self.take(length, &mut message.body);
        }
    }

    /// Reads a chunked body until it has `wanted` in it.
    #[track_caller]
    pub fn read_until(&mut self, message: &mut Message, wanted: &str) {
        while !message.text().contains(wanted) {
            assert!(self.read_chunk(message), "{wanted:?} never came: {}", message.text());
        }
    }

    fn read_chunk(&mut self, message: &mut Message) -> bool {
        let Some(size) = self.line().and_then(|size| u64::from_str_radix(&size, 16).ok()) else {
            return false;
        };
        let whole = self.take(size, &mut message.body) && self.line().is_some();
        message.complete = whole && size == 0;
        whole && size > 0
    }

    fn take(&mut self, size: u64, into: &mut Vec<u8>) -> bool {
        self.0.by_ref().take(size).read_to_end(into).is_ok_and(|read| read as u64 == size)
    }

    fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        line.strip_suffix("\r\n").map(str::to_owned)
    }
}

impl Message {
    /// The tool and the arguments of each call of a chat reply, gathered as an SDK gathers a stream's.
    pub fn calls(&self) -> Vec<(String, Value)> {
        let is_stream = self.header("content-type") == Some("text/event-stream");
        let (frames, key) =
            if is_stream { (self.events(), "delta") } else { (vec![self.json()], "message") };
        let pieces =
            frames.iter().filter_map(|frame| frame["choices"][0][key]["tool_calls"].as_array());
        let mut calls = Vec::<[String; 3]>::new();
        for (position, piece) in pieces.flatten().enumerate() {
            let index =
                if is_stream { piece["index"].as_u64().unwrap() as usize } else { position };
            calls.extend((index == calls.len()).then(Default::default));
            let function = &piece["function"];
            for (all, more) in calls[index].iter_mut().zip([
                &piece["id"],
                &function["name"],
                &function["arguments"],
            ]) {
                *all += if more.is_null() { "" } else { more.as_str().unwrap() };
            }
        }
        let ids: std::collections::HashSet<_> = calls.iter().map(|[id, ..]| id).collect();
        assert!(ids.len() == calls.len() && !ids.contains(&String::new()), "{}", self.text());
        calls.into_iter().map(|[_, tool, arguments]| (tool, super::parse(&arguments))).collect()
    }

    /// The outcome, from the headers or else from the last event.
    pub fn final_outcome(&self) -> String {
        match self.outcome() {
            "pending" => {
                let mark =
                    self.events().into_iter().rev().find(|event| event.get("shapegate").is_some());
                mark.unwrap()["shapegate"]["outcome"].as_str().unwrap().into()
            }
            outcome => outcome.into(),
        }
    }
}
