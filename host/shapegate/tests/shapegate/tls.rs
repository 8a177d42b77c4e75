//! HTTPS on both sides. One shapegate serves TLS, as the upstream of another.

mod http2;

use std::{
    io,
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use serde_json::json;

use crate::kit::*;

/// A self-signed certificate and its key.
pub fn identity(host: &str) -> (String, String) {
    let made = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

/// A proxy that serves TLS as `localhost` and judges nothing, with its certificate and URL.
fn secure(upstream: &Upstream) -> (Proxy, String, String) {
    let (cert, key) = identity("localhost");
    let folder = Folder::new()
        .file("cert.pem", cert.replace('\n', "\r\n"))
        .file("key.pem", format!("\u{feff}{key}"));
    let proxy = folder.start(
        upstream,
        "tls = { cert_file = 'cert.pem', key_file = 'key.pem' }\ndefaults.mode = 'observe'",
    );
    let url = format!("https://{}", proxy.address.replace("127.0.0.1", "localhost"));
    (proxy, cert, url)
}

#[test]
fn a_private_authority_or_the_systems_roots_are_trusted() {
    let upstream = Upstream::says(&[BAD, GOOD]);
    let (_inner, cert, url) = secure(&upstream);
    let private = Folder::new()
        .file("ca.pem", &cert)
        .file("shapegate.toml", "upstreams.default.ca_file = 'ca.pem'");
    assert_eq!(private.serve(&["serve", "--upstream", &url]).ask(&review()).outcome(), "reasked");
    let system = Folder::new().file("ca.pem", &cert).env("SSL_CERT_FILE", "ca.pem");
    assert_eq!(system.serve(&["serve", "--upstream", &url]).ask(&review()).outcome(), "valid");
}

#[test]
fn a_bad_certificate_is_a_502_and_nothing_is_sent() {
    let upstream = Upstream::says(&[GOOD]);
    let (inner, cert, url) = secure(&upstream);
    for (trusted, url) in
        [(identity("localhost").0, url), (cert, format!("https://{}", inner.address))]
    {
        let reply = Folder::new()
            .file("ca.pem", trusted)
            .env("SSL_CERT_FILE", "ca.pem")
            .serve(&["serve", "--upstream", &url])
            .ask(&review());
        assert!(reply.status() == 502 && reply.error().contains("certificate"), "{}", reply.text());
    }
    assert_eq!(upstream.calls(), 0);
}

#[test]
fn https_proxy_is_used_and_http2_carries_all_calls_on_one_connection() {
    let latch = Latch::default();
    let upstream = Upstream::plays([Script::default()
        .wait(&latch)
        .and(Script::json(200, &completion(json!({ "content": GOOD }), "stop")))]);
    let (inner, cert, url) = secure(&upstream);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let via = format!("http://user:pass@{}", listener.local_addr().unwrap());
    let (seen, tunnels) = mpsc::channel();
    let target = inner.address.clone();
    thread::spawn(move || {
        for app in listener.incoming().flatten() {
            let mut app = Connection::new(app);
            seen.send(app.read_head().unwrap()).unwrap();
            app.write("HTTP/1.1 200 OK\r\n\r\n");
            let (app, far) = (app.0.into_inner(), TcpStream::connect(&target).unwrap());
            for (mut from, mut to) in
                [(app.try_clone().unwrap(), far.try_clone().unwrap()), (far, app)]
            {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });

    let folder = Folder::new().file("ca.pem", cert).file("shapegate.toml", "workers = 1");
    let proxy = folder.env("SSL_CERT_FILE", "ca.pem").env("HTTPS_PROXY", &via).serve(&[
        "serve",
        "--upstream",
        &url,
    ]);
    let apps = [1, 2, 3].map(|calls| {
        let app = proxy.begin(&asking(&review()));
        eventually("it has arrived", || upstream.calls() == calls);
        app
    });
    latch.open();
    assert_eq!(apps.map(|mut app| app.read().unwrap().ending()), ["200 valid"; 3]);
    let tunnels: Vec<_> = tunnels.try_iter().collect();
    assert_eq!(tunnels.len(), 1);
    assert_eq!(Some(tunnels[0].target()), url.strip_prefix("https://"));
    assert_eq!(tunnels[0].header("proxy-authorization"), Some("Basic dXNlcjpwYXNz"));
}
