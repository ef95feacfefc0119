//! Bodies on their way through the proxy, and the copy of one that the store gets.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use asof_gateway::MAX_LINE_BYTES;
use axum::body::{Body, Bytes, HttpBody};
use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::body::Frame;
use parking_lot::Mutex;
use tokio::sync::mpsc;

/// The most that is held of one body, with or without its content coding.
pub(super) const MAX_BODY_BYTES: usize = MAX_LINE_BYTES;

pub(super) fn too_large() -> String {
    format!("it is larger than {} MiB", MAX_BODY_BYTES >> 20)
}

/// What has passed of a body, as long as that is within the limit.
#[derive(Default)]
pub(super) struct BodyCopy {
    bytes: Vec<u8>,
    pub(super) length: usize,
}

impl BodyCopy {
    pub(super) fn push(&mut self, piece: &[u8]) {
        self.length = self.length.saturating_add(piece.len());
        match self.is_too_large() {
            true => self.bytes = Vec::new(),
            false => self.bytes.extend_from_slice(piece),
        }
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.length > MAX_BODY_BYTES
    }

    pub(super) fn bytes(&self) -> Option<&[u8]> {
        (!self.is_too_large()).then_some(&self.bytes)
    }
}

/// What is known of a request's body.
pub(crate) enum RequestBody {
    Whole(Bytes),
    /// It is past the limit. This is the hash of as much as has been sent on.
    Large(Arc<Mutex<blake3::Hasher>>),
}

/// Reads a request's body up to the limit. Also gives all of it, to be sent on.
pub(super) async fn read_request(body: Body) -> Result<(RequestBody, reqwest::Body), axum::Error> {
    let (mut pieces, mut start) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        start.extend_from_slice(&piece?);
        if start.len() > MAX_BODY_BYTES {
            let hasher = Arc::new(Mutex::new(blake3::Hasher::new()));
            let known = RequestBody::Large(hasher.clone());
            let all = stream::iter([Ok(Bytes::from(start))]).chain(pieces);
            let all = all.inspect_ok(move |piece| _ = hasher.lock().update(piece));
            return Ok((known, reqwest::Body::wrap(SyncBody(Body::from_stream(all).into()))));
        }
    }
    let whole = Bytes::from(start);
    Ok((RequestBody::Whole(whole.clone()), whole.into()))
}

/// reqwest takes only a body that is `Sync`.
struct SyncBody(Mutex<Body>);

impl HttpBody for SyncBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(self.0.get_mut()).poll_frame(context)
    }
}

/// A body of the pieces that are sent, up to a `None`. If the sender is dropped before that, the body
/// fails, so that a client cannot take a part for the whole.
pub fn streamed() -> (mpsc::Sender<Option<Bytes>>, Body) {
    let (sender, pieces) = mpsc::channel(2);
    let pieces = stream::unfold(pieces, |mut pieces| async {
        let Some(piece) = pieces.recv().await else {
            // hyper drops what it has not yet written when a body fails.
            tokio::task::yield_now().await;
            return Some((Err(io::Error::other("the reply broke off")), pieces));
        };
        Some((Ok(piece?), pieces))
    });
    (sender, Body::from_stream(pieces))
}
