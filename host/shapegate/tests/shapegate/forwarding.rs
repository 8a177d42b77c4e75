//! Traffic that is none of shapegate's business, and where it may go.

use std::io::Read;

use async_compression::tokio::bufread::{BrotliEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder};
use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::kit::*;

pub fn compress(coding: &str, bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let packing = async {
        match coding {
            "gzip" => GzipEncoder::new(bytes).read_to_end(&mut packed).await,
            "deflate" => ZlibEncoder::new(bytes).read_to_end(&mut packed).await,
            "br" => BrotliEncoder::new(bytes).read_to_end(&mut packed).await,
            _ => ZstdEncoder::new(bytes).read_to_end(&mut packed).await,
        }
    };
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(packing).unwrap();
    packed
}

#[test]
fn only_hop_by_hop_headers_host_and_our_own_differ() {
    let reply_headers = "connection: x-hop\r\nx-hop: 1\r\nx-shapegate-outcome: valid\r\nset-cookie: a\r\nset-cookie: b\r\n";
    let upstream = Upstream::plays([Script::http(200, reply_headers, "not even JSON")]);
    let proxy = Proxy::start(&upstream, "");
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let kept = [
        ("authorization", "Bearer k"),
        ("accept-encoding", "br"),
        ("traceparent", trace),
        ("tracestate", "a=1"),
    ];
    let dropped = [
        ("connection", "x-a"),
        ("connection", "x-b"),
        ("x-a", "1"),
        ("x-b", "1"),
        ("te", "trailers"),
        ("x-shapegate-x", "1"),
    ];
    for (start, body) in [
        ("POST /v1/chat/completions", r#"{ "model" : "m", "n": 1.0 }"#),
        ("POST /v1/chat/completions", "{"),
        ("PUT /v1/files?a=%2F", "x"),
    ] {
        let reply = proxy.request(start, &[&kept[..], &dropped].concat(), body);
        assert_eq!(
            (reply.ending().as_str(), reply.text().as_str(), reply.header("x-hop")),
            ("200", "not even JSON", None)
        );
        assert_eq!(reply.headers.iter().filter(|(name, _)| name == "set-cookie").count(), 2);

        let mut sent = upstream.requests().pop().unwrap();
        assert_eq!(
            (sent.line.clone(), sent.text()),
            (format!("{start} HTTP/1.1"), body.to_owned())
        );
        assert_eq!(sent.header("host"), upstream.url.strip_prefix("http://"));
        sent.headers.retain(|(name, _)| name != "host" && name != "content-length");
        let mut wanted = kept.map(|(name, value)| (name.to_owned(), value.to_owned()));
        sent.headers.sort();
        wanted.sort();
        assert_eq!(sent.headers, wanted);
    }
    assert_eq!(proxy.metric("shapegate_exchanges_total", &[]), 0.0);
}

#[test]
fn replies_flow_unbuffered_when_unmatched_or_observed() {
    for (request, config) in [(plain(), ""), (asking(&review()), "defaults.mode = 'observe'")] {
        let latch = Latch::default();
        let upstream =
            Upstream::plays([Script::stream().text("one").wait(&latch).text("two").finish("stop")]);
        let proxy = Proxy::start(&upstream, config);
        let mut connection = proxy.begin(&with(request, "stream", true));
        let mut reply = connection.read_head().unwrap();
        connection.read_until(&mut reply, "one");
        latch.open();
        connection.read_rest(&mut reply);
        assert_eq!((reply.content().as_str(), reply.complete), ("onetwo", true));
    }
}

#[test]
fn an_upload_flows_unbuffered() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Folder::new().serve(&[
        "serve",
        "--upstream",
        &format!("http://{}", listener.local_addr().unwrap()),
    ]);
    let mut app = proxy.connect();
    app.write(
        "POST /v1/files HTTP/1.1\r\nhost: x\r\ntransfer-encoding: chunked\r\n\r\n5\r\nfirst\r\n",
    );
    let mut upstream = Connection::new(listener.accept().unwrap().0);
    let mut upload = upstream.read_head().unwrap();
    upstream.read_until(&mut upload, "first");
    app.write("4\r\nlast\r\n0\r\n\r\n");
    upstream.read_rest(&mut upload);
    assert_eq!((upload.text().as_str(), upload.complete), ("firstlast", true));
}

#[test]
fn a_websocket_flows_both_ways() {
    let accepted =
        "HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\nupgrade: websocket\r\n\r\n";
    // Inside the tunnel, the test speaks what the scripted upstream can read.
    let upstream =
        Upstream::plays([Script::default().raw(accepted), Script::default().raw("pong").close()]);
    let proxy = Proxy::start(&upstream, "");
    let mut app = proxy.connect();
    app.send("GET /v1/realtime", &[("connection", "Upgrade"), ("upgrade", "websocket")], "");
    let head = app.read_head().unwrap();
    assert_eq!((head.status(), head.header("upgrade")), (101, Some("websocket")));
    app.write("ping 1\r\n\r\n");
    let mut rest = String::new();
    app.0.read_to_string(&mut rest).unwrap();
    assert_eq!((rest.as_str(), upstream.requests()[1].line.as_str()), ("pong", "ping 1"));
    assert_eq!(upstream.requests()[0].header("upgrade"), Some("websocket"));
}

#[test]
fn an_upgrade_does_not_get_a_request_past_its_contract() {
    let upstream = Upstream::says(&[BAD]);
    let proxy = Proxy::start(&upstream, "");
    let offer =
        [("connection", "Upgrade, HTTP2-Settings"), ("upgrade", "h2c"), ("http2-settings", "")];
    assert_eq!(
        proxy.request(&format!("POST {CHAT}"), &offer, asking(&review()).to_string()).outcome(),
        "rejected"
    );
    proxy.request("GET /v1/models", &offer, "");
    assert!(upstream.requests().iter().all(|request| request.header("upgrade").is_none()));
}

#[test]
fn compressed_replies_are_judged() {
    let body = completion(json!({ "content": format!("Sure: {GOOD}") }), "stop").to_string();
    for coding in ["gzip", "deflate", "br", "zstd"] {
        let headers = format!("content-type: application/json\r\ncontent-encoding: {coding}\r\n");
        let packed = compress(coding, body.as_bytes());
        let proxy = Proxy::start(
            &Upstream::plays([Script::http(200, &headers, &packed)]),
            "contracts.watched.mode = 'observe'",
        );
        let reply = proxy.ask(&review());
        assert_eq!(
            (reply.outcome(), reply.answer(), reply.header("content-encoding")),
            ("repaired", parse(GOOD), None)
        );

        assert_eq!(proxy.under("watched", &asking(&review())).body, packed);
        eventually(coding, || {
            proxy.metric("shapegate_exchanges_total", &[r#"outcome="repaired""#]) == 2.0
        });
    }
}

#[test]
fn a_compressed_request_is_marked_as_not_judged() {
    let proxy = Proxy::start(&Upstream::says(&[BAD]), "");
    let body = compress("gzip", asking(&review()).to_string().as_bytes());
    let reply = proxy.request(&format!("POST {CHAT}"), &[("content-encoding", "gzip")], body);
    assert_eq!(reply.ending(), "200 skipped unreadable-request");
}

#[test]
fn a_request_cannot_choose_a_host_or_leave_the_base_path() {
    let (upstream, other) = (Upstream::says(&[GOOD]), Upstream::says(&[GOOD]));
    let elsewhere = other.url.strip_prefix("http://").unwrap();
    let proxy = Folder::new().serve(&["serve", "--upstream", &format!("{}/base", upstream.url)]);
    for target in [
        "/../x",
        "/v1/./x",
        "/%2e%2E/x",
        "/a/..%2fx",
        "/a/..%5cx",
        "/..;/x",
        "/upstreams/default/..",
        &format!("{}/x", other.url),
    ] {
        assert_eq!(proxy.request(&format!("GET {target}"), &[], "").status(), 400, "{target}");
    }
    assert_eq!(proxy.request(&format!("CONNECT {elsewhere}"), &[], "").status(), 405);
    assert_eq!(upstream.calls(), 0);

    for target in
        [format!("//{elsewhere}/x"), format!("/@{elsewhere}"), "/v1/gpt-4.1/a..b?up=../".into()]
    {
        proxy.request(&format!("GET {target}"), &[("host", elsewhere)], "");
        assert_eq!(upstream.requests().pop().unwrap().target(), format!("/base{target}"));
    }
    assert_eq!(other.connections(), 0);
}

#[test]
fn a_redirect_is_handed_back() {
    let other = Upstream::says(&[GOOD]);
    let upstream =
        Upstream::plays([Script::http(307, &format!("location: {}\r\n", other.url), "")]);
    let reply = Proxy::start(&upstream, "").ask(&review());
    assert_eq!(
        (reply.status(), reply.header("location"), other.connections()),
        (307, Some(other.url.as_str()), 0)
    );
}

#[test]
fn upstream_connections_are_pooled() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "workers = 1");
    for _ in 0..5 {
        assert_eq!(proxy.ask(&review()).outcome(), "valid");
    }
    assert_eq!(upstream.connections(), 1);
}
