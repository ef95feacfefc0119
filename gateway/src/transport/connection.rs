//! Accepts connections, and closes those whose clients have stalled or stay idle too long.
//!
//! hyper's own time-out covers only a request's head, and counts the pause between two requests
//! against it. An agent may think for minutes between two calls, and a call may take hours.

use std::{
    convert::Infallible,
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::Router;
use hyper::{
    Request,
    body::{Body, Bytes, Frame, Incoming, SizeHint},
    header::{CONNECTION, HeaderValue},
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use nix::errno::Errno;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf},
    net::TcpListener,
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

/// How long a request may take to arrive, and how long a client may read none of its reply.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a connection may be idle between two requests.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3600);
/// Replaces both timeouts while the process has no descriptors left for new connections.
const OVERLOAD_TIMEOUT: Duration = Duration::from_secs(1);

/// Never returns. Connections that are open outlive the future.
pub(super) async fn accept(listener: TcpListener, router: Router) {
    let overloaded = Arc::new(Notify::new());
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // Without this, a reply sent in two pieces waits for the client's delayed acknowledgement.
                drop(stream.set_nodelay(true));
                drop(tokio::spawn(serve(stream, router.clone(), overloaded.clone())))
            }
            Err(cause) => {
                if let Some(Errno::EMFILE | Errno::ENFILE) =
                    cause.raw_os_error().map(Errno::from_raw)
                {
                    overloaded.notify_waiters();
                }
                sleep(OVERLOAD_TIMEOUT / 20).await;
            }
        }
    }
}

/// Serves one connection that was accepted elsewhere, with the same timeouts. `Host` is not checked.
pub async fn serve_stream(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) {
    serve(stream, router, Arc::default()).await
}

async fn serve(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    overloaded: Arc<Notify>,
) {
    let (timer, router) = (ClientTimer::new(), TowerToHyperService::new(router));
    let service = service_fn(|request: Request<Incoming>| {
        let begun = timer.begin_request();
        timer.0.lock().has_unread_body = !request.body().is_end_stream();
        let reply =
            router.call(request.map(|body| TimedBody { body, begun, timer: timer.clone() }));
        async {
            let Ok(mut reply) = reply.await;
            timer.set_awaited(Awaited::NextRequest(Instant::now()));
            // hyper would close it unannounced, and the client would lose its next request.
            if timer.0.lock().has_unread_body {
                reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(reply)
        }
    });
    let serving = async {
        let socket = TokioIo::new(TimedSocket { stream: &mut stream, timer: &timer });
        // An error here is the client's, and only ends its connection.
        drop(http1::Builder::new().serve_connection(socket, service).await);
        // Drain the socket. Closing it with unread bytes resets the connection, and the client
        // would lose the refusal of an oversized body.
        timer.set_awaited(Awaited::Request(Instant::now()));
        drop(stream.shutdown().await);
        drop(tokio::io::copy(&mut stream, &mut tokio::io::sink()).await);
    };
    tokio::select! {
        biased;
        () = serving => {}
        () = timer.expired(&overloaded) => {}
    }
}

/// What the client has yet to send, and since when.
#[derive(Clone, Copy)]
enum Awaited {
    Nothing,
    Request(Instant),
    NextRequest(Instant),
}

/// What the server is waiting for the client to send or to read.
struct ClientWaits {
    awaited: Awaited,
    /// The current request's body has not been read to its end.
    has_unread_body: bool,
    /// Since when the client has taken nothing of its reply.
    blocked: Option<Instant>,
}

/// Measures how long one connection has been waiting for its client. Time spent serving a request
/// does not count.
#[derive(Clone)]
struct ClientTimer(Arc<Mutex<ClientWaits>>);

impl ClientTimer {
    fn new() -> Self {
        let awaited = Awaited::Request(Instant::now());
        Self(Arc::new(Mutex::new(ClientWaits { awaited, has_unread_body: false, blocked: None })))
    }

    fn set_awaited(&self, awaited: Awaited) {
        self.0.lock().awaited = awaited;
    }

    /// Stops waiting for the client, and returns when its request began to arrive.
    fn begin_request(&self) -> Instant {
        match std::mem::replace(&mut self.0.lock().awaited, Awaited::Nothing) {
            Awaited::Request(begun) => begun,
            _ => Instant::now(),
        }
    }

    fn deadline(&self, stall: Duration, idle: Duration) -> Option<Instant> {
        let waits = self.0.lock();
        let to_send = match waits.awaited {
            Awaited::Nothing => None,
            Awaited::Request(since) => Some(since + stall),
            Awaited::NextRequest(since) => Some(since + idle),
        };
        to_send.into_iter().chain(waits.blocked.map(|since| since + stall)).min()
    }

    /// Returns once the client has been waited for too long.
    async fn expired(&self, overloaded: &Notify) {
        loop {
            // A wait that begins after this moment lasts beyond `soonest`.
            let soonest = Instant::now() + STALL_TIMEOUT;
            let check =
                self.deadline(STALL_TIMEOUT, IDLE_TIMEOUT).map_or(soonest, |due| due.min(soonest));
            let deadline = match timeout_at(check, overloaded.notified()).await {
                Ok(()) => self.deadline(OVERLOAD_TIMEOUT, OVERLOAD_TIMEOUT),
                Err(_) => self.deadline(STALL_TIMEOUT, IDLE_TIMEOUT),
            };
            if deadline.is_some_and(|due| due <= Instant::now()) {
                return;
            }
        }
    }
}

/// A request's body, which runs the client's timer while more of it is awaited.
struct TimedBody {
    body: Incoming,
    begun: Instant,
    timer: ClientTimer,
}

impl Body for TimedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(context);
        let mut waits = self.timer.0.lock();
        waits.awaited =
            if frame.is_ready() { Awaited::Nothing } else { Awaited::Request(self.begun) };
        waits.has_unread_body &= !(matches!(frame, Poll::Ready(None)) || self.body.is_end_stream());
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Notes when a request begins to arrive, and when a reply cannot be sent.
struct TimedSocket<'a, S> {
    stream: &'a mut S,
    timer: &'a ClientTimer,
}

impl<S: AsyncRead + Unpin> AsyncRead for TimedSocket<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        let mut waits = self.timer.0.lock();
        if read.is_ready() && matches!(waits.awaited, Awaited::NextRequest(_)) {
            waits.awaited = Awaited::Request(Instant::now());
        }
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for TimedSocket<'_, S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, pieces);
        let mut waits = self.timer.0.lock();
        waits.blocked = written.is_pending().then(|| waits.blocked.unwrap_or_else(Instant::now));
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
