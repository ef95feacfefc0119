//! Accepts connections, and closes those whose clients have stopped taking part.
//!
//! hyper's own time-out covers only a request's head, and counts the pause between two requests
//! against it. An agent may think for minutes between two calls, and a call may take hours.

use std::{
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
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use nix::errno::Errno;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

/// For a request to arrive whole, and for a client to take any more of its reply.
const STALL: Duration = Duration::from_secs(30);
/// Between two requests.
const REST: Duration = Duration::from_secs(3600);
/// In place of both, while new connections cannot be accepted.
const CROWDED: Duration = Duration::from_secs(1);

/// Never returns. Connections that are open outlive the future.
pub(super) async fn accept(listener: TcpListener, router: Router) {
    let crowded = Arc::new(Notify::new());
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(serve(stream, router.clone(), crowded.clone()))),
            Err(cause) => {
                if let Some(Errno::EMFILE | Errno::ENFILE) =
                    cause.raw_os_error().map(Errno::from_raw)
                {
                    crowded.notify_waiters();
                }
                sleep(CROWDED / 20).await;
            }
        }
    }
}

async fn serve(mut stream: TcpStream, router: Router, crowded: Arc<Notify>) {
    // Without this, a reply sent in two pieces waits for the client's delayed acknowledgement.
    drop(stream.set_nodelay(true));
    let (turn, router) = (Turn::new(), TowerToHyperService::new(router));
    let service = service_fn(|request: Request<Incoming>| {
        let begun = turn.serve();
        let reply = router.call(request.map(|body| Watched { body, begun, turn: turn.clone() }));
        async {
            let reply = reply.await;
            turn.wait(Awaited::NextRequest(Instant::now()));
            reply
        }
    });
    let converse = async {
        let socket = TokioIo::new(Socket { stream: &mut stream, turn: &turn });
        // An error here is the client's, and only ends its connection.
        drop(http1::Builder::new().serve_connection(socket, service).await);
        // To close on unread bytes resets the connection, and the refusal of an oversized body is lost.
        turn.wait(Awaited::Request(Instant::now()));
        drop(stream.shutdown().await);
        drop(tokio::io::copy(&mut stream, &mut tokio::io::sink()).await);
    };
    tokio::select! {
        biased;
        () = converse => {}
        () = turn.forfeited(&crowded) => {}
    }
}

/// What the client has yet to send, and since when.
#[derive(Clone, Copy)]
enum Awaited {
    Nothing,
    Request(Instant),
    NextRequest(Instant),
}

struct Waits {
    awaited: Awaited,
    /// Since when the client has taken nothing of its reply.
    blocked: Option<Instant>,
}

/// Whether it is the client's turn to act.
#[derive(Clone)]
struct Turn(Arc<Mutex<Waits>>);

impl Turn {
    fn new() -> Self {
        let awaited = Awaited::Request(Instant::now());
        Self(Arc::new(Mutex::new(Waits { awaited, blocked: None })))
    }

    fn wait(&self, awaited: Awaited) {
        self.0.lock().awaited = awaited;
    }

    /// Takes the turn, and says when the request began.
    fn serve(&self) -> Instant {
        match std::mem::replace(&mut self.0.lock().awaited, Awaited::Nothing) {
            Awaited::Request(begun) => begun,
            _ => Instant::now(),
        }
    }

    fn deadline(&self, stall: Duration, rest: Duration) -> Option<Instant> {
        let waits = self.0.lock();
        let to_send = match waits.awaited {
            Awaited::Nothing => None,
            Awaited::Request(since) => Some(since + stall),
            Awaited::NextRequest(since) => Some(since + rest),
        };
        to_send.into_iter().chain(waits.blocked.map(|since| since + stall)).min()
    }

    /// Returns once the client has been waited for too long.
    async fn forfeited(&self, crowded: &Notify) {
        loop {
            // A wait that begins after this moment lasts beyond `soonest`.
            let soonest = Instant::now() + STALL;
            let check = self.deadline(STALL, REST).map_or(soonest, |due| due.min(soonest));
            let deadline = match timeout_at(check, crowded.notified()).await {
                Ok(()) => self.deadline(CROWDED, CROWDED),
                Err(_) => self.deadline(STALL, REST),
            };
            if deadline.is_some_and(|due| due <= Instant::now()) {
                return;
            }
        }
    }
}

/// A request's body, which gives the turn back while it is waited for.
struct Watched {
    body: Incoming,
    begun: Instant,
    turn: Turn,
}

impl Body for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(context);
        self.turn.wait(if frame.is_ready() {
            Awaited::Nothing
        } else {
            Awaited::Request(self.begun)
        });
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
struct Socket<'a> {
    stream: &'a mut TcpStream,
    turn: &'a Turn,
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        let mut waits = self.turn.0.lock();
        if read.is_ready() && matches!(waits.awaited, Awaited::NextRequest(_)) {
            waits.awaited = Awaited::Request(Instant::now());
        }
        read
    }
}

impl AsyncWrite for Socket<'_> {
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
        let mut waits = self.turn.0.lock();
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
