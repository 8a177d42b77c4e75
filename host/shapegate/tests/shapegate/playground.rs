//! The console's playground, held to the proxy.

use serde_json::{Value, json};

use crate::kit::*;

const MIXED: &str = r#"{"sentiment": "mixed", "score": 0.5}"#;
const SLOPPY: &str = r#"{"sentiment": "POSITIVE", "score": "0.50",}"#;
const FALLBACK: &str = r#"{"sentiment":"neutral","score":0}"#;
/// One contract for each, or for a setting's value that is not the default.
const SETTINGS: &[&str] = &[
    "",
    "fallback = { sentiment = 'neutral', score = 0 }",
    "match = { tool = 'rate' }",
    "rules = [{ plugin = 'grounded', settings = { paths = ['/sentiment'] } }]",
    "mode = 'observe'",
    "delivery = 'prompt'",
    "delivery = 'native'",
    "delivery = 'tool'",
    "stream = 'live'",
    "attempts = 1",
    "attempts = 4",
    "reask = 'feedback'",
    "reask = 'resample'",
    "escalate_to = 'large'",
    "on_failure = 'forward'",
    "prose = 'reject'",
    "drop_unknown = true",
    "formats = false",
    "capture = true",
    "capture_valid = 1",
    "shadow = 'c0'",
];

fn schema() -> Value {
    let mut schema = review();
    schema["properties"]["day"] = json!({ "type": "string", "format": "date" });
    schema
}

fn play(proxy: &Proxy, input: Value) -> Message {
    let mut whole = json!({ "schema": schema().to_string(), "model": "m", "source": "I love it" });
    whole.as_object_mut().unwrap().extend(input.as_object().unwrap().clone());
    let headers = [("content-type", "application/json")];
    proxy.admin_request("POST /api/playground", &headers, &whole.to_string())
}

/// A proxy with a contract for each of [`SETTINGS`]. Its model gives the answers in a request's
/// `say` key in turn, counting from the call in its `from` key.
fn start() -> (Upstream, Proxy) {
    let upstream = Upstream::new(|request, index| {
        let body = request.json();
        let answers = body["say"].as_array().unwrap();
        let turn = index - body["from"].as_u64().unwrap() as usize;
        let text = answers[turn.min(answers.len() - 1)].as_str().unwrap();
        match body["tool_choice"]["function"]["name"] == "rate" {
            true => calling("a", &[("rate", text)]),
            false => Script::chat(request, text, "stop"),
        }
    });
    let contract = |(n, line)| format!("[contracts.c{n}]\nschema = 'day.json'\n{line}\n");
    let config: String = SETTINGS.iter().enumerate().map(contract).collect();
    let proxy = Folder::new().file("day.json", schema().to_string()).start(&upstream, &config);
    (upstream, proxy)
}

#[test]
fn every_setting_is_compared() {
    let config = parse(&Folder::new().run(&["config-schema"]).stdout);
    let keys = config["$defs"]["ContractConfig"]["properties"].as_object().unwrap().keys();
    let compared =
        |key: &&String| *key == "schema" || SETTINGS.iter().any(|line| line.starts_with(*key));
    // The playground has no second model, and says so.
    assert_eq!(keys.filter(|key| !compared(key)).collect::<Vec<_>>(), ["confirm"]);
}

#[test]
fn it_ends_as_the_proxy_does_under_each_setting_and_leaves_no_record() {
    let (upstream, proxy) = start();
    let (chatty, odd) = (format!("Here it is:\n{GOOD}"), GOOD.replace('}', r#", "x": 1}"#));
    let undated = GOOD.replace('}', r#", "day": "soon"}"#);
    let runs: [&[&str]; 9] = [
        &[GOOD],
        &[SLOPPY],
        &[&chatty],
        &[&odd],
        &[&undated],
        &["", GOOD],
        &[BAD, SLOPPY],
        &[BAD],
        &[BAD, MIXED, "no"],
    ];
    let mut sent = 0;
    for (n, setting) in SETTINGS.iter().enumerate() {
        for answers in runs {
            let (name, from, case) =
                (format!("c{n}"), upstream.calls(), format!("{setting}: {answers:?}"));
            let mut request = with(with(plain(), "say", answers), "from", from);
            let is_tool = setting.starts_with("match");
            if is_tool {
                request["tools"] = json!([tool("rate", &json!({ "type": "object" }))]);
                request["tool_choice"] =
                    json!({ "type": "function", "function": { "name": "rate" } });
            }
            let real = proxy.under(&name, &request);
            sent += 1;
            let fallback = if setting.starts_with("fallback") { FALLBACK } else { "" };
            let input = json!({ "contract": name, "answers": answers, "fallback": fallback });
            let played = play(&proxy, input).json();

            let (reply, body) = (&played["reply"], real.json());
            let message = &body["choices"][0]["message"];
            let content = if is_tool {
                &message["tool_calls"][0]["function"]["arguments"]
            } else {
                &message["content"]
            };
            assert_eq!(
                [&reply["status"], &reply["content"]],
                [&json!(real.status()), content],
                "{case}"
            );
            assert_eq!(played["mode"] == "observe", real.header("x-shapegate-outcome").is_none());
            assert!(played["mode"] == "observe" || reply["outcome"] == real.outcome(), "{case}");
            let without_usage = |mut mark: Value| {
                mark.as_object_mut().map(|mark| mark.shift_remove("usage"));
                mark
            };
            let mark = reply["mark"].as_str().map_or(Value::Null, parse);
            assert_eq!(without_usage(mark), without_usage(body["shapegate"].clone()), "{case}");

            let first = upstream.body(from);
            let has_prompt = first["messages"] != plain()["messages"];
            let told = [
                ("prompt", has_prompt),
                ("native", first.get("response_format").is_some()),
                ("tool", first["tools"] != request["tools"]),
            ];
            let told = told.iter().find(|(_, holds)| *holds).map_or("nothing", |(told, _)| told);
            assert_eq!(played["told"], told, "{case}");

            let attempts = played["attempts"].as_array().unwrap();
            assert_eq!(attempts.len(), upstream.calls() - from, "{case}");
            for (tried, call) in attempts.iter().zip(from + 1..upstream.calls()) {
                let (reask, real) = (&tried["reask"], upstream.body(call));
                let last = real["messages"].as_array().unwrap().last().unwrap()["content"]
                    .as_str()
                    .unwrap();
                match reask["text"].as_str() {
                    Some(feedback) => assert!(last.ends_with(feedback), "{case}"),
                    None => assert_eq!(real["messages"], first["messages"], "{case}"),
                }
                assert_eq!(reask["escalated_to"].as_str().unwrap_or("m"), real["model"], "{case}");
            }
        }
    }
    proxy.report_of(sent);
}

#[test]
fn the_requests_own_schema_counts_beside_the_contracts() {
    let (_upstream, proxy) = start();
    let stricter = json!({ "properties": { "score": { "maximum": 0.5 } } }).to_string();
    let outcome = |own: &str| {
        let input = json!({ "contract": "c0", "request_schema": own, "answers": [GOOD] });
        play(&proxy, input).json()["reply"]["outcome"].clone()
    };
    assert_eq!([outcome(""), outcome(&stricter)], ["valid", "rejected"]);
}

#[test]
fn it_says_whether_the_example_passes_the_rules_too() {
    let (_upstream, proxy) = start();
    let passes = |name| play(&proxy, json!({ "contract": name })).json()["example_passes"].clone();
    assert_eq!([passes("c0"), passes("c3")], [true, false]);
}

#[test]
fn it_says_what_it_cannot_take() {
    let (_upstream, proxy) = start();
    for (input, status, why) in [
        (json!({ "schema": "{" }), 422, "The schema is not JSON"),
        (json!({ "schema": " " }), 422, "There is no schema"),
        (json!({ "schema": "{'type': 'object'}" }), 422, "Python dict"),
        (json!({ "schema": "7" }), 422, "The schema cannot be used"),
        (json!({ "contract": "c0", "schema": r#"{"type": 7}"# }), 422, "The schema cannot be used"),
        (
            json!({ "contract": "c0", "schema": r#"{"$ref": "day.json"}"# }),
            422,
            "The schema cannot be used",
        ),
        (json!({ "contract": "gone" }), 422, "no contract \"gone\""),
        (json!({ "fallback": BAD }), 422, "The fallback does not meet the contract"),
        (json!({ "answers": vec![BAD; 6] }), 422, "up to 5 answers"),
        (json!({ "answers": ["x".repeat(1 << 20)] }), 413, "limit"),
    ] {
        let reply = play(&proxy, input);
        assert!(reply.status() == status && reply.text().contains(why), "{why}: {}", reply.text());
    }
    let unread = |answer| {
        play(&proxy, json!({ "answers": [answer] })).json()["attempts"][0]["unread"] == true
    };
    let twice = format!("{GOOD} or {MIXED}");
    assert_eq!([" ", "prose", r#"{"score": 0."#, r#"{"score": @}"#, &twice].map(unread), [true; 5]);
    let (taken_back, echo) = (format!("{GOOD}\nWait, I misread it."), schema().to_string());
    assert_eq!([&*taken_back, &echo].map(unread), [true; 2]);
    assert_eq!([BAD, "[]", "{}"].map(unread), [false; 3]);
}
