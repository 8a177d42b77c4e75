//! HTTP/2 upstreams. Each test plays the upstream frame by frame.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::json;

use super::identity;
use crate::kit::*;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
/// END_STREAM, or on SETTINGS and PING, ACK.
const END: u8 = 1;
const END_HEADERS: u8 = 4;
const INTERNAL_ERROR: u32 = 2;
const REFUSED_STREAM: u32 = 7;
const CANCEL: u32 = 8;

/// An HTTPS upstream, and a proxy with one worker before it.
struct Provider {
    listener: TcpListener,
    tls: Arc<ServerConfig>,
}

impl Provider {
    fn start(protocol: &str, config: &str) -> (Self, Proxy) {
        let (cert, key) = identity("127.0.0.1");
        #[expect(deprecated, reason = "it is the provider that the proxy is built with")]
        let mut tls = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(
                vec![CertificateDer::from_pem_slice(cert.as_bytes()).unwrap()],
                PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap(),
            )
            .unwrap();
        tls.alpn_protocols = vec![protocol.into()];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let proxy = Folder::new()
            .file("ca.pem", cert)
            .env("SSL_CERT_FILE", "ca.pem")
            .file("shapegate.toml", format!("workers = 1\n{config}"))
            .serve(&["serve", "--upstream", &url]);
        (Self { listener, tls: tls.into() }, proxy)
    }

    #[track_caller]
    fn accept_tls(&self) -> StreamOwned<ServerConnection, TcpStream> {
        let mut accepted = None;
        eventually("a connection comes", || {
            accepted = self.listener.accept().ok();
            accepted.is_some()
        });
        let (socket, _) = accepted.unwrap();
        socket.set_nonblocking(false).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), socket)
    }

    #[track_caller]
    fn accept(&self, most_streams: u32) -> Peer {
        let mut socket = self.accept_tls();
        socket.read_exact(&mut [0; 24]).unwrap();
        let windows = HashMap::from([(0, 65_535)]);
        let mut peer = Peer { socket, windows, stream_window: 65_535, bodies: HashMap::new() };
        peer.send(SETTINGS, 0, 0, &[&[0, 3][..], &most_streams.to_be_bytes()].concat());
        peer
    }

    fn has_caller(&self) -> bool {
        self.listener.accept().is_ok()
    }
}

/// The upstream's end of one connection.
struct Peer {
    socket: StreamOwned<ServerConnection, TcpStream>,
    /// What may still be sent on each stream. Stream 0 is the connection.
    windows: HashMap<u32, isize>,
    stream_window: isize,
    bodies: HashMap<u32, Vec<u8>>,
}

impl Peer {
    fn send(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        let length = (payload.len() as u32).to_be_bytes();
        let frame = [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat();
        self.socket.write_all(&frame).unwrap();
    }

    /// The next frame's kind, flags, stream and first word.
    fn read(&mut self) -> (u8, u8, u32, u32) {
        let word = |bytes: &[u8]| bytes.iter().take(4).fold(0, |sum, it| sum << 8 | u32::from(*it));
        let mut head = [0; 9];
        self.socket.read_exact(&mut head).unwrap();
        let (kind, flags, stream) = (head[3], head[4], word(&head[5..]));
        let mut payload = vec![0; word(&head[..3]) as usize];
        self.socket.read_exact(&mut payload).unwrap();
        match kind {
            SETTINGS if flags != END => {
                let window = payload.chunks(6).find(|setting| setting[..2] == [0, 4]);
                let change = word(&window.unwrap()[2..]) as isize - self.stream_window;
                self.stream_window += change;
                let streams = self.windows.iter_mut().filter(|(stream, _)| **stream > 0);
                streams.for_each(|(_, window)| *window += change);
                self.send(SETTINGS, END, 0, &[]);
            }
            WINDOW_UPDATE => *self.windows.get_mut(&stream).unwrap() += word(&payload) as isize,
            HEADERS => drop(self.windows.entry(stream).or_insert(self.stream_window)),
            DATA if !payload.is_empty() => {
                self.bodies.entry(stream).or_default().extend(&payload);
                for stream in [0, stream] {
                    self.send(WINDOW_UPDATE, 0, stream, &(payload.len() as u32).to_be_bytes());
                }
            }
            _ => {}
        }
        (kind, flags, stream, word(&payload))
    }

    /// Reads to the end of the next request, and returns its stream.
    fn request(&mut self) -> u32 {
        loop {
            if let (DATA | HEADERS, flags, stream, _) = self.read()
                && flags & END != 0
            {
                return stream;
            }
        }
    }

    /// Reads all that the proxy has sent so far.
    fn catch_up(&mut self) {
        self.send(PING, 0, 0, &[0; 8]);
        while self.read().0 != PING {}
    }

    fn begin_reply(&mut self, stream: u32) {
        // HPACK: entry 8 is the status 200, and entry 31 is the name `content-type`.
        self.send(HEADERS, END_HEADERS, stream, b"\x88\x0f\x10\x10application/json");
    }

    fn data(&mut self, stream: u32, flags: u8, bytes: &[u8]) {
        for stream in [0, stream] {
            let window = self.windows.get_mut(&stream).unwrap();
            *window -= bytes.len() as isize;
            assert!(*window >= 0 || bytes.is_empty(), "the window has no room");
        }
        self.send(DATA, flags, stream, bytes);
    }

    fn answer(&mut self, stream: u32) {
        self.begin_reply(stream);
        self.data(stream, END, good().as_bytes());
    }

    /// Answers the next request, and returns its body.
    fn serve(&mut self) -> Vec<u8> {
        let stream = self.request();
        self.answer(stream);
        self.bodies.remove(&stream).unwrap_or_default()
    }

    fn go_away(&mut self, last_stream: u32, code: u32) {
        self.send(GOAWAY, 0, 0, &[last_stream.to_be_bytes(), code.to_be_bytes()].concat());
    }

    fn reset(&mut self, stream: u32, code: u32) {
        self.send(RST_STREAM, 0, stream, &code.to_be_bytes());
    }

    /// Closes without losing what was sent, as a close with unread bytes might.
    fn close(mut self) {
        self.socket.sock.shutdown(std::net::Shutdown::Write).unwrap();
        let _ = io::copy(&mut self.socket.sock, &mut io::sink());
    }
}

fn good() -> String {
    completion(json!({ "content": GOOD }), "stop").to_string()
}

fn ask(proxy: &Proxy) -> Connection {
    proxy.begin(&asking(&review()))
}

fn ending(mut app: Connection) -> String {
    app.read().unwrap().ending()
}

#[test]
fn a_burst_runs_at_once_on_as_few_connections_as_the_upstreams_limit_allows() {
    let (provider, proxy) = Provider::start("h2", "");
    let apps: Vec<_> = (0..30).map(|_| ask(&proxy)).collect();
    let mut peers = [(); 3].map(|()| provider.accept(10));
    let streams = peers.each_mut().map(|peer| [(); 10].map(|()| peer.request()));
    for (peer, streams) in peers.iter_mut().zip(streams) {
        streams.into_iter().for_each(|stream| peer.answer(stream));
    }
    assert!(apps.into_iter().all(|app| ending(app) == "200 valid"));

    let later = ask(&proxy);
    peers[0].serve();
    assert_eq!(ending(later), "200 valid");
    assert!(!provider.has_caller());
}

#[test]
fn a_call_waits_its_turn_when_the_upstream_takes_no_more_connections() {
    let (provider, proxy) = Provider::start("h2", "");
    let first = ask(&proxy);
    let mut peer = provider.accept(1);
    let stream = peer.request();
    let second = ask(&proxy);
    drop(provider.accept_tls());
    peer.answer(stream);
    peer.serve();
    assert_eq!([first, second].map(ending), ["200 valid"; 2]);
}

#[test]
fn a_hang_up_cancels_its_stream_and_frees_its_room() {
    let (provider, proxy) = Provider::start("h2", "");
    let mut app = Some(ask(&proxy));
    let mut peer = provider.accept(1);
    for has_begun in [false, true] {
        let stream = peer.request();
        if has_begun {
            peer.begin_reply(stream);
            peer.catch_up();
        }
        drop(app.take());
        while peer.read() != (RST_STREAM, 0, stream, CANCEL) {}
        app = Some(ask(&proxy));
    }
    peer.serve();
    assert_eq!(ending(app.unwrap()), "200 valid");
}

#[test]
fn only_the_calls_above_a_goaways_last_stream_are_sent_again() {
    for code in [0, INTERNAL_ERROR] {
        let (provider, proxy) = Provider::start("h2", "");
        let answered = ask(&proxy);
        let mut old = provider.accept(10);
        assert_eq!(old.request(), 1);
        let [lost, untaken] = [3, 5].map(|stream| {
            let app = proxy.begin(&with(asking(&review()), "seed", stream));
            assert_eq!(old.request(), stream);
            app
        });
        old.go_away(3, code);

        let mut new = provider.accept(10);
        assert_eq!(new.serve(), old.bodies[&5]);
        old.answer(1);
        old.close();
        let untaken = { untaken }.read().unwrap();
        assert_eq!(untaken.ending(), "200 valid");
        assert_eq!(untaken.header("x-shapegate-attempts"), Some("1"));
        assert_eq!(ending(answered), "200 valid");
        assert_eq!({ lost }.read().unwrap().status(), 502);
        new.catch_up();
        assert!(new.bodies.is_empty() && !provider.has_caller());
    }
}

#[test]
fn a_connection_that_is_going_away_gets_no_new_call() {
    let (provider, proxy) = Provider::start("h2", "");
    let first = ask(&proxy);
    let mut old = provider.accept(10);
    let stream = old.request();
    old.go_away(u32::MAX >> 1, 0);
    old.catch_up();
    let second = ask(&proxy);
    let mut new = provider.accept(10);
    new.serve();
    old.answer(stream);
    assert_eq!([first, second].map(ending), ["200 valid"; 2]);
}

#[test]
fn a_refused_stream_is_sent_again_and_no_other_reset_is() {
    let (provider, proxy) = Provider::start("h2", "");
    let app = ask(&proxy);
    let mut refusing = provider.accept(10);
    let stream = refusing.request();
    refusing.reset(stream, REFUSED_STREAM);
    let mut peer = provider.accept(10);
    assert_eq!(peer.serve(), refusing.bodies[&stream]);
    assert_eq!(ending(app), "200 valid");

    // A refusal after the reply has begun is not true.
    for (has_begun, code) in
        [(false, 0), (false, INTERNAL_ERROR), (false, CANCEL), (true, REFUSED_STREAM)]
    {
        let mut app = ask(&proxy);
        let stream = peer.request();
        if has_begun {
            peer.begin_reply(stream);
        }
        peer.reset(stream, code);
        assert_eq!(app.read().unwrap().status(), 502);
    }
    assert!(!provider.has_caller());
}

#[test]
fn an_upstream_that_refuses_every_call_is_tried_five_times() {
    let (provider, proxy) = Provider::start("h2", "");
    let mut app = ask(&proxy);
    for _ in 0..5 {
        let mut peer = provider.accept(10);
        let stream = peer.request();
        peer.reset(stream, REFUSED_STREAM);
        peer.close();
    }
    let reply = app.read().unwrap();
    assert!(reply.status() == 502 && reply.error().contains("refused stream"), "{}", reply.text());
    assert!(!provider.has_caller());
}

#[test]
fn a_forwarded_body_is_sent_again_whole_unless_it_was_too_large_to_keep() {
    let (provider, proxy) = Provider::start("h2", "");
    for (size, status) in [(3 << 20, 200), (18 << 20, 502)] {
        let body: Vec<_> = (0..size).map(|index| (index % 251) as u8).collect();
        thread::scope(|scope| {
            let app = scope.spawn(|| proxy.request("POST /v1/files", &[], &body));
            let mut old = provider.accept(10);
            if status == 200 {
                // Turned away in the middle of the body.
                while old.bodies.get(&1).is_none_or(|sent| sent.len() < 1 << 20) {
                    old.read();
                }
            } else {
                old.request();
            }
            old.go_away(0, 0);
            if status == 200 {
                let mut new = provider.accept(10);
                assert!(new.serve() == body);
                new.close();
            }
            assert_eq!(app.join().unwrap().status(), status);
        });
    }
}

#[test]
fn a_request_goes_on_after_its_reply_has_begun() {
    let (provider, proxy) = Provider::start("h2", "");
    let mut app = proxy.connect();
    app.write("POST /v1/files HTTP/1.1\r\nhost: x\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n");
    let mut peer = provider.accept(10);
    while peer.read().0 != DATA {}
    peer.begin_reply(1);
    let mut reply = app.read_head().unwrap();
    app.write("1\r\nb\r\n0\r\n\r\n");
    assert_eq!((peer.request(), &*peer.bodies[&1]), (1, &b"ab"[..]));
    peer.data(1, END, b"{}");
    app.read_rest(&mut reply);
    assert!(reply.complete && reply.text() == "{}");
}

/// Four downloads that no app reads, with the bytes that the upstream could send on each stream.
fn stall(provider: &Provider, proxy: &Proxy) -> (Peer, Vec<Connection>, HashMap<u32, usize>) {
    let download = || {
        let mut app = proxy.connect();
        app.send("GET /v1/files/1/content", &[], "");
        app
    };
    let mut stalled = vec![download()];
    let mut peer = provider.accept(100);
    let mut sent = HashMap::from([(peer.request(), 0)]);
    for _ in 0..3 {
        stalled.push(download());
        sent.insert(peer.request(), 0);
    }
    sent.keys().for_each(|stream| peer.begin_reply(*stream));
    // Until the sockets to the apps are full, and the windows stay shut.
    let mut quiet_rounds = 0;
    while quiet_rounds < 20 {
        quiet_rounds += 1;
        for (stream, sent) in &mut sent {
            while let size @ 1.. = peer.windows[stream].min(16_384) {
                peer.data(*stream, 0, &vec![b'x'; size as usize]);
                (*sent, quiet_rounds) = (*sent + size as usize, 0);
            }
            assert!(*sent < 64 << 20, "the proxy takes what the app does not read");
        }
        peer.catch_up();
    }
    (peer, stalled, sent)
}

#[test]
fn apps_that_stop_reading_hold_up_no_other_and_lose_nothing() {
    let (provider, proxy) = Provider::start("h2", "");
    let (mut peer, mut stalled, sent) = stall(&provider, &proxy);
    assert_eq!(peer.stream_window, 256 << 10);
    assert!(peer.windows[&0] > 1000 * peer.stream_window);

    let app = ask(&proxy);
    peer.serve();
    assert_eq!(ending(app), "200 valid");
    peer.data(1, END, b"");
    let reply = stalled[0].read().unwrap();
    assert!(reply.complete && reply.body.len() == sent[&1]);
}

#[test]
fn unread_replies_count_as_buffered_and_narrow_the_windows_until_they_are_gone() {
    let (provider, proxy) = Provider::start("h2", "limits.buffered = '1 MiB'");
    let (mut peer, mut stalled, sent) = stall(&provider, &proxy);
    assert_eq!(peer.stream_window, 16 << 10);

    peer.data(1, END, b"");
    let reply = stalled[0].read().unwrap();
    assert!(reply.complete && reply.body.len() == sent[&1]);
    stalled.clear();
    eventually("the windows are wide again", || {
        peer.catch_up();
        peer.stream_window == 256 << 10
    });
}

#[test]
fn an_upstream_that_never_sends_its_settings_times_out() {
    let (provider, proxy) = Provider::start("h2", "limits.upstream_connect = '2s'");
    let mut app = ask(&proxy);
    let mut silent = provider.accept_tls();
    let _ = io::copy(&mut silent, &mut io::sink());
    let reply = app.read().unwrap();
    assert!(reply.status() == 504 && reply.error().contains("upstream_connect"));
}

#[test]
fn an_upstream_that_chooses_http1_gets_its_calls_on_the_same_connection() {
    let (provider, proxy) = Provider::start("http/1.1", "");
    let mut socket = None;
    for _ in 0..2 {
        let app = ask(&proxy);
        let socket = socket.get_or_insert_with(|| provider.accept_tls());
        let (mut head, mut byte) = (String::new(), [0]);
        while !head.ends_with("\r\n\r\n") {
            socket.read_exact(&mut byte).unwrap();
            head.push(byte[0].into());
        }
        assert!(head.contains(&format!("host: {}", provider.listener.local_addr().unwrap())));
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        socket.read_exact(&mut vec![0; length.unwrap().parse().unwrap()]).unwrap();
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        write!(socket, "{head}: {}\r\n\r\n{}", good().len(), good()).unwrap();
        assert_eq!(ending(app), "200 valid");
    }
    assert!(!provider.has_caller());
}
