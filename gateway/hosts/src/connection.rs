//! Opens what a connection is wrapped in: a proxy's tunnel, TLS, both or neither.

use std::{io, sync::Arc, time::Duration};

use asof_gateway::serve_stream;
use axum::{Router, http::uri};
use rustls::server::Acceptor;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{LazyConfigAcceptor, server::TlsStream};

use crate::{
    authority::Authority,
    config::{self, Target},
    request::Dispatcher,
};

/// How long a client may take to get as far as its first request.
const OPENING_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: u64 = 16 << 10;
const CONNECT: &[u8] = b"CONNECT ";
/// The first byte of TLS.
const HANDSHAKE_RECORD: u8 = 0x16;
/// Stands for the host of a client that named none.
const UNNAMED: &str = "(a host with no name)";

type Socket = BufReader<TcpStream>;

/// A connection on which HTTP comes next.
enum Opened {
    Plain(Socket),
    Secure(Box<TlsStream<Socket>>),
}

pub(crate) async fn serve(
    stream: TcpStream,
    dispatcher: Arc<Dispatcher>,
    authority: Arc<Authority>,
) {
    drop(stream.set_nodelay(true));
    let opened =
        timeout(OPENING_TIMEOUT, open(BufReader::new(stream), &dispatcher, &authority)).await;
    let router = |scheme: &'static str| {
        Router::new()
            .fallback(move |request| async move { dispatcher.answer(scheme, request).await })
    };
    match opened {
        Ok(Ok(Opened::Plain(socket))) => serve_stream(socket, router("http")).await,
        Ok(Ok(Opened::Secure(socket))) => serve_stream(socket, router("https")).await,
        // This only ends the client's connection.
        Ok(Err(_)) | Err(_) => {}
    }
}

async fn open(
    mut socket: Socket,
    dispatcher: &Dispatcher,
    authority: &Authority,
) -> io::Result<Opened> {
    let start = socket.fill_buf().await?;
    let is_tunnel = !start.is_empty() && start.iter().zip(CONNECT).all(|(given, due)| given == due);
    let tunnel = if is_tunnel { Some(open_tunnel(&mut socket, dispatcher).await?) } else { None };
    if socket.fill_buf().await?.first() != Some(&HANDSHAKE_RECORD) {
        return Ok(Opened::Plain(socket));
    }
    let hello = LazyConfigAcceptor::new(Acceptor::default(), socket).await;
    let named = hello
        .as_ref()
        .ok()
        .and_then(|hello| hello.client_hello().server_name().map(config::normal));
    let host = named.or(tunnel).unwrap_or_else(|| UNNAMED.into());
    let Some(target) = dispatcher.map.target(&host) else {
        return Err(io::Error::other(dispatcher.witness.unmapped(&host).await));
    };
    let handshake =
        async { hello?.into_stream(authority.server(&host).map_err(io::Error::other)?).await };
    let secured = handshake.await;
    if let Some(cause) = secured.as_ref().err().filter(|_| *target != Target::Ignore) {
        dispatcher.witness.failed_handshake(&host, &cause.to_string()).await;
    }
    Ok(Opened::Secure(secured?.into()))
}

/// Answers a `CONNECT`, and gives its host.
async fn open_tunnel(socket: &mut Socket, dispatcher: &Dispatcher) -> io::Result<String> {
    let (mut head, mut limited) = (String::new(), socket.take(MAX_HEAD_BYTES));
    while !head.ends_with("\n\r\n") && !head.ends_with("\n\n") {
        if limited.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let named = head.split(' ').nth(1).and_then(|named| named.parse::<uri::Authority>().ok());
    let host = named.map_or(UNNAMED.into(), |named| config::normal(named.host()));
    if dispatcher.map.target(&host).is_some() {
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        return Ok(host);
    }
    let refusal = dispatcher.witness.unmapped(&host).await;
    // Clients show the reason, and never a body.
    let reply =
        "HTTP/1.1 403 Not among asof's hosts\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
    socket.write_all(reply.as_bytes()).await?;
    Err(io::Error::other(refusal))
}
