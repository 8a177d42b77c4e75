//! Replies whose content type is missing or wrong.

use serde_json::json;

use crate::kit::*;

const MENDABLE: &str = r#"{"sentiment": "POSITIVE", "score": 0.9}"#;
const HEADERS: [&str; 4] = [
    "",
    "content-type: application/json\r\n",
    "content-type: text/event-stream\r\n",
    "content-type: text/plain\r\n",
];

#[test]
fn a_reply_is_judged_as_what_its_body_is() {
    let events = [chunk(json!({ "content": MENDABLE }), None), chunk(json!({}), Some("stop"))];
    let stream = events.map(|event| format!("data: {event}\n\n")).concat();
    let whole = completion(json!({ "content": MENDABLE }), "stop").to_string();
    let upstream = Upstream::new(|request, _| {
        let [headers, body] = ["headers", "body"].map(|key| request.json()[key].clone());
        Script::http(200, headers.as_str().unwrap(), body.as_str().unwrap())
    });
    for config in ["", "defaults.stream = 'live'"] {
        let proxy = Proxy::start(&upstream, config);
        for (headers, streams) in HEADERS.iter().flat_map(|line| [(line, false), (line, true)]) {
            let request = with(with(asking(&review()), "stream", streams), "headers", *headers);

            let reply = proxy.chat(&with(request.clone(), "body", &*whole));
            let text = reply.json()["choices"][0]["message"]["content"].take();
            assert_eq!((reply.outcome(), parse(text.as_str().unwrap())), ("repaired", parse(GOOD)));

            let events = proxy.chat(&with(request, "body", &*stream)).events();
            let deltas = events.iter().map(|event| &event["choices"][0]["delta"]["content"]);
            let text: String = deltas.filter_map(|delta| delta.as_str()).collect();
            assert_eq!(parse(&text), parse(GOOD), "{headers} {streams}");
            assert_eq!(events.last().unwrap()["shapegate"]["outcome"], "repaired");
        }
    }
}
