//! Each limit, just under and just over. Those on plugins are with the containment tests.

use serde_json::{Value, json};

use crate::kit::*;

fn saying(schema: Value, text: &str) -> Value {
    with(asking(&schema), "say", text)
}

#[test]
fn a_request_past_its_limit_is_forwarded_whole_and_marked() {
    let body = asking(&review()).to_string();
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(
        &upstream,
        &format!("limits.request_size = {}\ncontracts.app = {{}}", body.len()),
    );
    let (start, over) = (format!("POST {CHAT}"), format!("{body} "));
    assert_eq!(proxy.request(&start, &[], &body).ending(), "200 valid");
    assert_eq!(proxy.request(&start, &[], &over).ending(), "200 skipped request-limit");

    let mut app = proxy.connect();
    app.write(format!("{start} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n1\r\n \r\n0\r\n\r\n", body.len()));
    assert_eq!(app.read().unwrap().ending(), "200 skipped request-limit");
    assert_eq!([1, 2].map(|call| upstream.requests()[call].text()), [over.clone(), over.clone()]);

    let reply = proxy.request(&start, &[("x-shapegate-contract", "app")], &over);
    assert_eq!(reply.ending(), "422 rejected request-limit");
    assert!(reply.error().contains("limits.request_size"));
}

#[test]
fn a_schema_past_its_size_or_time_is_skipped() {
    let fields: serde_json::Map<_, _> = (0..500).map(|n| (format!("f{n}"), review())).collect();
    let schema = json!({ "properties": fields });
    let size = schema.to_string().len();
    for (limits, ending) in [
        (format!("schema_size = {size}, schema_time = '1m'"), "200 valid"),
        (format!("schema_size = {}", size - 1), "200 skipped schema-limit"),
        ("schema_time = '1ns'".into(), "200 skipped schema-limit"),
    ] {
        let proxy = Proxy::start(&Upstream::says(&[GOOD]), &format!("limits = {{ {limits} }}"));
        assert_eq!(proxy.ask(&schema).ending(), ending, "{limits}");
    }
}

#[test]
fn an_answer_past_a_limit_is_rejected_with_no_reask() {
    let upstream = Upstream::parrot();
    let proxy = Proxy::start(&upstream, "limits.answer_size = '1 KiB'");
    let string = |size: usize| format!("\"{}\"", "a".repeat(size - 2));
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    for streamed in [false, true] {
        let ending =
            |text: String| proxy.chat(&with(saying(json!({}), &text), "stream", streamed)).ending();
        assert_eq!([string(1024), nested(100)].map(ending), ["200 valid"; 2]);
        assert_eq!([string(1025), nested(101)].map(ending), ["422 rejected answer-limit"; 2]);
    }
    assert_eq!(upstream.calls(), 8);

    let long = json!(vec![1; 20_000]).to_string();
    let request = saying(json!({ "items": { "minimum": 0 } }), &long);
    assert_eq!(
        Proxy::start(&upstream, "limits.judging_time = '1ns'").chat(&request).ending(),
        "422 rejected answer-limit"
    );
    assert_eq!(
        Proxy::start(&upstream, "limits.judging_time = '1m'").chat(&request).ending(),
        "200 valid"
    );
}

#[test]
fn an_endless_answer_is_stopped_at_its_limit_and_gets_the_fallback() {
    let upstream = Upstream::plays([Script::stream().text(&"so ".repeat(400)).stall()]);
    let config = "limits.answer_size = '1 KiB'\ncontracts.r.fallback = { sentiment = 'positive', score = 0.9 }";
    let reply =
        Proxy::start(&upstream, config).under("r", &with(asking(&review()), "stream", true));
    assert_eq!(
        (reply.ending().as_str(), reply.answer()),
        ("200 degraded answer-limit", parse(GOOD))
    );
}

#[test]
fn a_reply_past_its_limit_is_rejected() {
    let size = completion(json!({ "content": GOOD }), "stop").to_string().len();
    let ending = |limit| {
        Proxy::start(&Upstream::says(&[GOOD]), &format!("limits.reply_size = {limit}"))
            .ask(&review())
            .ending()
    };
    assert_eq!([size, size - 1].map(ending), ["200 valid", "422 rejected reply-limit"]);
}

#[test]
fn a_reply_lists_twenty_violations() {
    let proxy = Proxy::start(&Upstream::parrot(), "defaults.attempts = 1");
    let listed = |failing: usize| {
        let reply = proxy.chat(&saying(
            json!({ "type": "array", "items": { "maximum": 0 } }),
            &json!(vec![1; failing]).to_string(),
        ));
        reply.json()["shapegate"]["violations"].as_array().unwrap().len()
    };
    assert_eq!([19, 20, 21].map(listed), [19, 20, 20]);
}

#[test]
fn overload_is_shed_with_a_503_and_service_recovers() {
    let padded = with(with(plain(), "stream", true), "padding", "x".repeat(40_000));
    for (limit, request) in [
        ("open_requests = 2", &padded),
        (
            "buffered = '540 KB'",
            &with(padded.clone(), "response_format", json!({ "type": "json_object" })),
        ),
    ] {
        let latch = Latch::default();
        let upstream = Upstream::plays([Script::stream().wait(&latch).text(GOOD).finish("stop")]);
        let proxy = Proxy::start(&upstream, &format!("limits.{limit}"));
        let apps = [proxy.begin(request), proxy.begin(request)];
        eventually("both are open", || upstream.calls() == 2);

        let reply = proxy.chat(request);
        assert_eq!(
            (reply.status(), reply.header("retry-after"), upstream.calls()),
            (503, Some("1"), 2),
            "{limit}"
        );
        assert!(reply.error().contains(limit.split(' ').next().unwrap()));
        assert_eq!(proxy.metric("shapegate_shed_total", &[]), 1.0);

        latch.open();
        assert_eq!(apps.map(|mut app| app.read().unwrap().content()), [GOOD; 2]);
        eventually("it serves again", || proxy.chat(request).status() == 200);
    }
}

#[test]
fn a_silence_under_the_limit_is_waited_out_however_long_the_reply_takes() {
    let slow = GOOD
        .split_inclusive(' ')
        .fold(Script::stream(), |script, piece| script.sleep(700).text(piece));
    let proxy =
        Proxy::start(&Upstream::plays([slow.finish("stop")]), "limits.upstream_silence = '2500ms'");
    assert_eq!(proxy.chat(&with(asking(&review()), "stream", true)).outcome(), "valid");
}

#[test]
fn an_upstream_that_never_shakes_hands_is_a_504() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "limits.upstream_connect = '200ms'\nupstreams.default = {{ url = 'https://{}', ca_file = 'ca.pem' }}",
        listener.local_addr().unwrap()
    );
    let folder = Folder::new()
        .file("ca.pem", crate::tls::identity("localhost").0)
        .file("shapegate.toml", config);
    let reply = folder.serve(&["serve"]).ask(&review());
    assert!(
        reply.status() == 504 && reply.error().contains("limits.upstream_connect"),
        "{}",
        reply.text()
    );
}

#[test]
fn other_exchanges_go_on_while_an_answer_takes_its_whole_time() {
    let doubled = |level: usize| {
        (
            format!("d{level}"),
            json!({ "allOf": vec![json!({ "$ref": format!("#/$defs/d{}", level + 1) }); 2] }),
        )
    };
    let mut defs: serde_json::Map<_, _> = (0..40).map(doubled).collect();
    defs.insert(
        "d40".into(),
        json!({ "type": "object", "properties": { "a": { "type": "integer" } } }),
    );
    let heavy = saying(json!({ "$defs": defs, "$ref": "#/$defs/d0" }), r#"{"a": 1}"#);

    let upstream = Upstream::parrot();
    let proxy = Proxy::start(&upstream, "workers = 1\nlimits.judging_time = '1h'");
    let _app = proxy.begin(&heavy);
    eventually("the heavy answer has come", || upstream.calls() == 1);
    for _ in 0..20 {
        assert_eq!(proxy.chat(&saying(review(), GOOD)).outcome(), "valid");
    }
    let ending = Proxy::start(&upstream, "").chat(&heavy).ending();
    assert!(["200 valid", "422 rejected answer-limit"].contains(&ending.as_str()), "{ending}");
}
