//! Upstreams and apps that misbehave, and the drain.

use std::{
    io::Read,
    net::{TcpListener, TcpStream},
};

use serde_json::json;

use crate::{forwarding::compress, kit::*};

fn good() -> Script {
    Script::json(200, &completion(json!({ "content": GOOD }), "stop"))
}

#[test]
fn an_upstream_fault_is_a_502_or_504_and_the_request_is_not_resent() {
    let body = completion(json!({ "content": GOOD }), "stop").to_string();
    let sized = |length: usize| {
        Script::default().raw(format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{body}"))
    };
    for (fault, script, status) in [
        ("closed", Script::default().close(), 502),
        ("not HTTP", Script::default().raw("SSH-2.0\r\n\r\n"), 502),
        ("stalled", Script::default().stall(), 504),
        ("stalled in the body", sized(9999).stall(), 504),
        ("cut short", sized(9999).close(), 502),
        ("a length too small", sized(20), 502),
        ("HTML", Script::http(200, "content-type: text/html\r\n", "<html>"), 502),
        ("false gzip", Script::http(200, "content-encoding: gzip\r\n", &body), 502),
    ] {
        // The fault comes on a pooled connection, where a resend is most tempting.
        let upstream = Upstream::plays([good(), script, good()]);
        let silence = if status == 504 { "2s" } else { "1m" };
        let proxy =
            Proxy::start(&upstream, &format!("workers = 1\nlimits.upstream_silence = '{silence}'"));
        assert_eq!(proxy.ask(&review()).status(), 200);
        let reply = proxy.ask(&review());
        assert_eq!(
            (reply.status(), reply.outcome(), upstream.calls()),
            (status, "skipped", 2),
            "{fault}"
        );
        assert!(reply.error().contains("upstream"), "{fault}: {}", reply.text());
        assert_eq!(proxy.ask(&review()).status(), 200, "after: {fault}");
    }
}

#[test]
fn a_refused_or_reset_connection_is_a_502_in_the_dialects_shape() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Folder::new().serve(&[
        "serve",
        "--upstream",
        &format!("http://{}", listener.local_addr().unwrap()),
    ]);
    let mut app = proxy.begin(&plain());
    // Closing with the request unread resets the connection.
    listener.accept().unwrap().0.peek(&mut [0]).unwrap();
    assert_eq!(app.read().unwrap().status(), 502);

    drop(listener);
    let reply = proxy.post("/v1/messages", &plain());
    assert_eq!((reply.status(), &reply.json()["type"]), (502, &json!("error")));
    assert!(reply.error().contains("refused"), "{}", reply.text());
}

#[test]
fn a_pooled_connection_that_the_upstream_closed_is_replaced() {
    let upstream = Upstream::plays([good().close()]);
    let proxy = Proxy::start(&upstream, "workers = 1");
    for calls in 1..=3 {
        assert_eq!((proxy.ask(&review()).status(), upstream.calls()), (200, calls));
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
}

#[test]
fn a_connection_is_not_trusted_to_stay_open_after_a_stream_or_with_llama_cpp() {
    let stream = |text| Script::stream().text(text).finish("stop").sleep(500).close();
    let proxy = Proxy::start(&Upstream::plays([stream(BAD), stream(GOOD)]), "");
    assert_eq!(proxy.chat(&with(asking(&review()), "stream", true)).ending(), "200 reasked");

    let body = |text| completion(json!({ "content": text }), "stop").to_string();
    let closing_soon =
        |text| Script::http(200, "server: llama.cpp\r\n", body(text)).sleep(500).close();
    let upstream = Upstream::plays([closing_soon(BAD), closing_soon(BAD), closing_soon(GOOD)]);
    assert_eq!(Proxy::start(&upstream, "").ask(&review()).ending(), "200 reasked");
}

#[test]
fn a_compression_bomb_stops_at_the_limit() {
    let bomb = compress("gzip", &compress("gzip", &vec![b' '; 1 << 20]).repeat(4096));
    let upstream = Upstream::plays([Script::http(200, "content-encoding: gzip, gzip\r\n", bomb)]);
    let reply = Proxy::start(&upstream, "limits.reply_size = '4 MiB'").ask(&review());
    assert_eq!((reply.ending().as_str(), upstream.calls()), ("422 rejected reply-limit", 1));
}

#[test]
fn a_slow_app_is_dropped() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "limits.app_silence = '300ms'");
    for (start, status) in [
        ("", None),
        ("POST /v1/chat/completions HTTP/1.1\r\nhost", None),
        ("POST /v1/chat/completions HTTP/1.1\r\ncontent-length: 9\r\n\r\n{", Some(408)),
    ] {
        let mut app = proxy.connect();
        app.write(start);
        assert_eq!(app.read().map(|reply| reply.status()), status);
        assert_eq!(app.0.read(&mut [0]).unwrap(), 0);
    }
    assert_eq!(upstream.calls(), 0);
}

#[test]
fn an_app_that_stops_reading_gives_its_place_back() {
    let upstream = Upstream::plays([Script::http(200, "", vec![b'x'; 64 << 20]), good()]);
    let proxy = Proxy::start(&upstream, "limits = { app_silence = '2s', open_requests = 1 }");
    let mut app = proxy.begin(&plain());
    let mut reply = app.read_head().unwrap();
    eventually("the place is free", || proxy.ask(&review()).status() == 200);
    app.read_rest(&mut reply);
    assert!(!reply.complete);
}

#[test]
fn a_hang_up_cancels_the_reask() {
    let upstream = Upstream::plays([
        Script::json(200, &completion(json!({ "content": BAD }), "stop")),
        Script::default().stall(),
    ]);
    let proxy = Proxy::start(&upstream, "");
    let app = proxy.begin(&asking(&review()));
    eventually("the re-ask", || upstream.calls() == 2);
    drop(app);
    eventually("the call is cancelled", || upstream.hang_ups() == 1);
    eventually("it is counted", || {
        proxy.metric("shapegate_exchanges_total", &[r#"outcome="cancelled""#]) == 1.0
    });
    assert_eq!(upstream.calls(), 2);
}

#[test]
fn conflicting_lengths_smuggle_nothing() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "");
    let send = |framing: &str| {
        let mut app = proxy.connect();
        app.write(format!(
            "POST /v1/files HTTP/1.1\r\nhost: x\r\n{framing}\r\n\r\n2\r\nab\r\n0\r\n\r\n"
        ));
        app.read().unwrap().status()
    };
    for framing in [
        "content-length: 1\r\ncontent-length: 2",
        "content-length: 1, 2",
        "content-length: -1",
        "transfer-encoding: gzip",
    ] {
        assert_eq!((send(framing), upstream.calls()), (400, 0), "{framing}");
    }
    // RFC 9112 lets the encoding win, provided that the length goes.
    assert_eq!(send("content-length: 1\r\ntransfer-encoding: chunked"), 200);
    let sent = upstream.requests();
    assert_eq!(
        (sent.len(), sent[0].text().as_str(), sent[0].header("content-length")),
        (1, "ab", None)
    );
}

#[test]
fn sigterm_turns_readiness_off_and_finishes_open_streams() {
    let latch = Latch::default();
    let upstream = Upstream::plays([Script::stream()
        .text(&GOOD[..9])
        .wait(&latch)
        .text(&GOOD[9..])
        .finish("stop")]);
    let proxy = Proxy::start(&upstream, "");
    let requests = [plain(), asking(&review())].map(|request| with(request, "stream", true));
    let apps: Vec<_> =
        requests.iter().cycle().take(50).map(|request| proxy.begin(request)).collect();
    let _idle = proxy.connect();
    eventually("all are open", || upstream.calls() == 50);
    assert_eq!(proxy.admin_get("/readyz").status(), 200);

    proxy.signal("TERM");
    eventually("it is not ready", || proxy.admin_get("/readyz").status() == 503);
    eventually("it stops listening", || TcpStream::connect(&proxy.address).is_err());
    assert_eq!(proxy.admin_get("/healthz").status(), 200);
    latch.open();
    for mut app in apps {
        let reply = app.read().unwrap();
        assert_eq!((reply.content().as_str(), reply.complete), (GOOD, true));
    }
    assert_eq!(proxy.wait().0, Some(0));
}

#[test]
fn a_kept_connection_is_told_to_close_before_a_drain_closes_it() {
    let (first, last) = (Latch::default(), Latch::default());
    let held = |latch| Script::stream().wait(latch).finish("stop");
    let upstream = Upstream::plays([held(&first), held(&last), good()]);
    let proxy = Proxy::start(&upstream, "");
    let mut app = proxy.begin(&plain());
    let mut reply = app.read_head().unwrap();
    let mut other = proxy.begin(&plain());
    other.read_head().unwrap();

    proxy.signal("TERM");
    eventually("it is not ready", || proxy.admin_get("/readyz").status() == 503);
    std::thread::sleep(std::time::Duration::from_millis(400));
    first.open();
    app.read_rest(&mut reply);
    app.send(&format!("POST {CHAT}"), &[], asking(&review()).to_string());
    let reply = app.read().unwrap();
    assert_eq!((reply.outcome(), reply.header("connection")), ("valid", Some("close")));
    last.open();
    assert_eq!(proxy.wait().0, Some(0));
}

#[test]
fn the_drain_has_a_limit() {
    let upstream = Upstream::plays([Script::stream().stall()]);
    let proxy = Proxy::start(&upstream, "limits.drain = '200ms'");
    let mut app = proxy.begin(&plain());
    let mut reply = app.read_head().unwrap();
    proxy.signal("TERM");
    app.read_rest(&mut reply);
    assert_eq!((reply.complete, proxy.wait().0), (false, Some(0)));
}
