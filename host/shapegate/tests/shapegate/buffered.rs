//! `limits.buffered` bounds the process, and costs open requests nothing but time.

use serde_json::{Value, json};

use crate::kit::*;

fn streaming(schema: &Value) -> Value {
    with(asking(schema), "stream", true)
}

/// In KiB: `VmRSS` for now, or `VmHWM` for the most so far.
#[cfg(target_os = "linux")]
fn resident(proxy: &Proxy, key: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", proxy.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn streams_that_outgrow_the_limit_all_end_within_it_while_new_requests_are_shed() {
    const STREAMS: usize = 96;
    let piece = |first: usize| (first..first + 5000).map(|n| format!("word {n} ")).collect();
    let pieces: Vec<String> = (0..10).map(|n| piece(5000 * n)).collect();
    let (answer, [begin, end]) =
        (format!("\"{}\"", pieces.concat()), [(); 2].map(|()| Latch::default()));
    let script = Script::stream().wait(&begin).text("\"");
    let script = pieces
        .iter()
        .fold(script, |script, piece| script.event(chunk(json!({ "content": piece }), None)));
    let script = script.wait(&end).text("\"").finish("stop");
    let upstream = Upstream::new(move |request, _| match request.text().contains("stream") {
        true => script.clone(),
        false => Script::chat(request, "\"a\"", "stop"),
    });
    let config =
        "workers = 1\ndefaults.rules = []\nlimits = { buffered = '64 MiB', judging_time = '1m' }";
    let (proxy, schema) = (Proxy::start(&upstream, config), json!({ "type": "string" }));
    assert_eq!(proxy.ask(&schema).outcome(), "valid");
    let idle = resident(&proxy, "VmRSS");

    let mut late = proxy.connect();
    let apps: Vec<_> = (0..STREAMS).map(|_| proxy.begin(&streaming(&schema))).collect();
    eventually("all are open", || upstream.calls() == 1 + STREAMS);
    begin.open();
    eventually("new requests are shed", || {
        late.send(&format!("POST {CHAT}"), &[], "");
        late.read().unwrap().status() == 503
    });
    end.open();
    std::thread::scope(|scope| {
        for mut app in apps {
            let answer = &answer;
            scope.spawn(move || assert!(app.read().unwrap().content() == *answer));
        }
    });
    let grown = resident(&proxy, "VmHWM") - idle;
    assert!(grown <= 80 << 10, "it grew by {grown} KiB");
    eventually("it serves again", || proxy.ask(&schema).status() == 200);
}

#[test]
fn an_answer_whose_tree_could_never_fit_is_past_a_limit() {
    let proxy = Proxy::start(&Upstream::parrot(), "limits.buffered = '2 MiB'");
    let ending =
        |answer: Value| proxy.chat(&with(asking(&json!({})), "say", answer.to_string())).ending();
    assert_eq!(ending(json!("long text ".repeat(8000))), "200 valid");
    assert_eq!(ending(json!(vec![json!({ "a": 1 }); 10_000])), "422 rejected answer-limit");
}

#[test]
fn idle_connections_count() {
    let proxy = Proxy::start(&Upstream::says(&[GOOD]), "limits.buffered = '1 MiB'");
    let mut app = proxy.connect();
    let mut status = || {
        app.send("GET /v1/models", &[], "");
        app.read().unwrap().status()
    };
    assert_ne!(status(), 503);
    let idle: Vec<_> = (0..60).map(|_| proxy.connect()).collect();
    eventually("requests are shed", || status() == 503);
    drop(idle);
    eventually("it serves again", || status() != 503);
}

#[test]
fn cached_schemas_make_way_and_a_large_one_is_not_compiled_for_each_request() {
    let folder = Folder::new().env("SHAPEGATE_LOG_LEVEL", "debug");
    let proxy = folder.start(&Upstream::says(&["1"]), "limits.buffered = '2 MiB'");
    let ending = |members: u32| proxy.ask(&json!({ "enum": Vec::from_iter(0..members) })).ending();
    for members in 200..240 {
        assert_eq!(ending(members), "200 valid");
    }
    // The first is larger than the cache, and the second than a quarter of the limit.
    assert_eq!([800; 5].map(ending), ["200 valid"; 5]);
    assert_eq!([1200; 5].map(ending), ["200 skipped schema-limit"; 5]);
    ending(2);
    eventually("the log is written", || proxy.log().matches("will be judged").count() == 46);
    // A full cache may turn a large newcomer away once.
    assert!(proxy.log().matches("a schema was compiled").count() <= 44);
}

#[test]
fn a_stream_whose_framing_is_past_the_limit_leaves_room_for_others() {
    let (schema, padding) = (json!({ "type": "object" }), "p".repeat(12_000));
    let tools = with(with(plain(), "stream", true), "tools", json!([tool("save", &schema)]));
    let text: fn(&str) -> Value = |text| json!({ "content": text });
    let arguments: fn(&str) -> Value =
        |text| json!({ "tool_calls": [call(0, "a", ("save", text))] });
    for (contract, request, delta) in [
        ("", &tools, text),
        ("", &tools, arguments),
        ("defaults.stream = 'live'", &streaming(&schema), text),
        ("defaults.mode = 'observe'", &streaming(&schema), text),
    ] {
        let event = |text: &str| with(chunk(delta(text), None), "padding", &*padding);
        let script = Script::stream().event(event("{\"a\":\""));
        let script = (0..400).fold(script, |script, n| script.event(event(&format!("{n} "))));
        // Prose overtakes a held call, so each app sees when all has been read.
        let script = script.text("last").stall();
        let upstream = Upstream::new(move |request, _| match request.json()["stream"] == true {
            true => script.clone(),
            false => Script::chat(request, "{}", "stop"),
        });
        let proxy = Proxy::start(&upstream, &format!("limits.buffered = '4 MiB'\n{contract}"));
        let mut app = proxy.begin(request);
        let mut reply = app.read_head().unwrap();
        app.read_until(&mut reply, "last");
        assert_eq!(proxy.ask(&schema).status(), 200, "{contract} {}", delta(""));
    }
}
