//! The listeners, the threads behind them, and the drain.

use std::{
    convert::Infallible,
    net::SocketAddr,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use futures_util::FutureExt;
use http::{Request, Response};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::{Service, service_fn},
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::{self, Handle},
    time::{Instant, sleep, timeout},
};
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    admin,
    config::Options,
    memory::{self, MEMORY},
    net::body::Body,
    offload::Movable,
    proxy, reload,
    services::Services,
};

/// A drain closes idle HTTP/1 connections only once no request has been open for this long. An
/// app that has just had its reply may send the next request, and it would cross with the close.
const LINGER: Duration = Duration::from_millis(250);

/// A running proxy. Dropping it stops it at once.
pub struct Server {
    pub services: Arc<Services>,
    pub proxy_url: String,
    pub admin_url: String,
    _running: DropGuard,
}

impl Server {
    /// Loads the config and listens. The admin listener and reloads run on the current runtime.
    pub async fn start(options: Options) -> Result<Self> {
        let options = options.located();
        let (services, sources) = Services::open(&options).await?;
        let state = services.state();
        let config = &state.file.config;
        let apps = listen(config.listen, "--listen")?;
        let operators = listen(config.admin, "--admin")?;
        let proxy = apps.local_addr()?;
        let proxy_url = format!("{}://{proxy}", if state.tls.is_some() { "https" } else { "http" });
        let admin_url = format!("http://{}", operators.local_addr()?);

        let stopped = CancellationToken::new();
        let workers = (0..config.worker_count())
            .map(|_| start_worker(stopped.clone()))
            .collect::<Result<_>>()?;
        let reloads = reload::watch(services.clone(), options, sources)?;
        tokio::spawn(stopped.clone().run_until_cancelled_owned(reloads));
        tokio::spawn(stopped.clone().run_until_cancelled_owned(admin::serve(
            operators,
            proxy,
            services.clone(),
        )));
        let accepting = services.work.track_future(accept(apps, services.clone(), workers));
        tokio::spawn(stopped.clone().run_until_cancelled_owned(accepting));
        Ok(Self { services, proxy_url, admin_url, _running: stopped.drop_guard() })
    }

    /// Turns `/readyz` off, stops listening, and waits for what is open, up to the drain limit
    /// or until `impatience` ends.
    pub async fn drain(self, impatience: impl Future) {
        self.services.draining.cancel();
        self.services.work.close();
        let close_idle = async {
            let mut busy = Instant::now();
            while busy.elapsed() < LINGER {
                sleep(LINGER / 25).await;
                if !self.services.open_requests.is_empty() {
                    busy = Instant::now();
                }
            }
            self.services.drained.cancel();
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = self.services.work.wait() => {}
            () = close_idle => {}
            () = sleep(self.services.state().limits().drain) => tracing::warn!("limits.drain has passed with requests still open"),
            _ = impatience => {}
        }
        // Stopping the workers cancels those, and each leaves its record.
        drop(self._running);
        self.services.drained.cancel();
        self.services.work.wait().await;
        self.services.journal.flush().await;
    }
}

fn listen(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    bind()
        .with_context(|| format!("cannot listen on {address} (choose another address with {flag})"))
}

/// A connection and its upstream calls stay on one thread, which costs far less CPU than handing
/// each request between the threads of a shared runtime.
fn start_worker(stopped: CancellationToken) -> Result<Handle> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("worker".into())
        .spawn(move || runtime.block_on(stopped.cancelled()))?;
    Ok(handle)
}

async fn accept(listener: TcpListener, services: Arc<Services>, workers: Vec<Handle>) {
    let accepting = async {
        for (worker, handle) in workers.iter().enumerate().cycle() {
            match listener.accept().await.and_then(|(stream, _)| stream.into_std()) {
                Ok(stream) => drop(
                    services.work.spawn_on(connection(stream, services.clone(), worker), handle),
                ),
                Err(error) => {
                    // Most likely out of file descriptors, which only time can mend.
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    services.draining.run_until_cancelled(accepting).await;
    // Those that the kernel has already accepted would be reset.
    let Ok(listener) = listener.into_std() else { return };
    while let Ok((stream, _)) = listener.accept() {
        services.work.spawn_on(connection(stream, services.clone(), 0), &workers[0]);
    }
}

async fn connection(
    stream: std::net::TcpStream,
    services: Arc<Services>,
    worker: usize,
) -> Option<()> {
    let state = services.state();
    let (tls, patience) = (state.tls.clone(), state.limits().app_silence);
    // With no room even to refuse a request, the connection is closed.
    let mut memory = MEMORY.holding(state.limits().buffered);
    if !memory.try_add(if tls.is_some() { memory::TLS_CONNECTION } else { memory::CONNECTION }) {
        services.metrics.shed("buffered");
        return None;
    }
    drop(state);
    stream.set_nonblocking(true).ok()?;
    stream.set_nodelay(true).ok()?;
    let stream = TcpStream::from_std(stream).ok()?;
    let mut stream = Box::pin(TimeoutStream::new(stream));
    stream.as_mut().set_write_timeout_pinned(Some(patience));
    let service = service_fn({
        let services = services.clone();
        move |request| {
            Movable::new(proxy::handle(services.clone(), worker, request).map(Ok::<_, Infallible>))
        }
    });
    // An error below is the app's own: it hung up, or does not speak HTTP.
    let Some(tls) = tls else { return http1(stream, service, &services, patience).await };
    let secure = async {
        let stream = timeout(patience, tls.accept(stream)).await.ok()?.ok()?;
        if stream.get_ref().1.alpn_protocol() != Some(b"h2") {
            return http1(stream, service, &services, patience).await;
        }
        let mut http = http2::Builder::new(TokioExecutor::new());
        http.timer(TokioTimer::new()).keep_alive_interval(patience);
        let connection = http.serve_connection(TokioIo::new(stream), service);
        // GOAWAY tells the app which requests were not taken, so it need not wait.
        until(&services.draining, connection, |connection| connection.graceful_shutdown()).await
    };
    // Boxed, so that plain connections do not carry the room for it.
    Box::pin(secure).await
}

async fn http1<S>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: S,
    services: &Services,
    patience: Duration,
) -> Option<()>
where
    S: Service<Request<Incoming>, Response = Response<Body>, Error = Infallible>,
{
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
    until(&services.drained, connection, |connection| connection.graceful_shutdown()).await
}

async fn until<C>(
    closing: &CancellationToken,
    connection: C,
    shut_down: fn(Pin<&mut C>),
) -> Option<()>
where
    C: Future<Output = hyper::Result<()>>,
{
    // Each poll locks the token, so each connection has its own.
    let (mut connection, closing) = (pin!(connection), closing.child_token());
    tokio::select! {
        biased;
        ended = connection.as_mut() => return ended.ok(),
        () = closing.cancelled() => shut_down(connection.as_mut()),
    }
    connection.await.ok()
}
