//! The console's API, and a model whose answers a request dictates.

use serde_json::{Value, json};

use super::{Connection, Message, Proxy, Script, Upstream, eventually, parse};

impl Upstream {
    /// Gives the answers of a [`dictating`] request in turn, and then repeats the last.
    pub fn dictated() -> Self {
        Self::new(|request, _| {
            let body = request.json();
            let answers = parse(body["user"].as_str().unwrap());
            let answers = answers.as_array().unwrap();
            let turns = body["messages"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|message| message["role"] == "assistant");
            Script::chat(
                request,
                answers[turns.count().min(answers.len() - 1)].as_str().unwrap(),
                "stop",
            )
        })
    }
}

pub fn dictating(mut request: Value, answers: &[&str]) -> Value {
    request["user"] = json!(answers).to_string().into();
    request
}

impl Message {
    pub fn id(&self) -> String {
        self.header("x-shapegate-id").unwrap().to_owned()
    }
}

impl Proxy {
    /// Sends `review()` as the request's own schema, to an [`Upstream::dictated`].
    pub fn dictate(&self, answers: &[&str]) -> Message {
        self.chat(&dictating(super::asking(&super::review()), answers))
    }

    pub fn admin_request(&self, start: &str, headers: &[(&str, &str)], body: &str) -> Message {
        let mut connection = Connection::open(&self.admin);
        connection.send(start, headers, body);
        connection.read().unwrap()
    }

    #[track_caller]
    pub fn api(&self, target: &str) -> Value {
        let reply = self.admin_get(&format!("/api/{target}"));
        assert_eq!(reply.status(), 200, "{target}: {}", reply.text());
        reply.json()
    }

    /// The last hour's report, once it counts this many exchanges.
    #[track_caller]
    pub fn report_of(&self, exchanges: u64) -> Value {
        let mut report = Value::Null;
        eventually(&format!("a report of {exchanges} exchanges"), || {
            report = self.api("report?range=1h");
            let outcomes = report["total"]["outcomes"].as_object().unwrap();
            outcomes.values().map(|n| n.as_u64().unwrap()).sum::<u64>() == exchanges
        });
        report
    }

    /// The ids on the first page of the journal's rows.
    pub fn listed(&self, query: &str) -> Vec<String> {
        let listing = self.api(&format!("exchanges?{query}"));
        listing["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["id"].as_str().unwrap().into())
            .collect()
    }

    /// Ends it in good order.
    pub fn stop(self) -> super::Folder {
        self.signal("TERM");
        let (code, folder) = self.wait();
        assert_eq!(code, Some(0));
        folder
    }
}
