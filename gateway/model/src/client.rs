//! The application's end of one request. It never has a whole reply that the store does not hold.

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

/// Where a reply goes.
pub(crate) struct Client {
    state: State,
    /// What it gets only once the store holds the reply.
    held: Vec<u8>,
    head: (StatusCode, HeaderMap),
    /// Its stream is to break off.
    is_broken: bool,
}

enum State {
    Waiting(oneshot::Sender<Response>),
    Reading(mpsc::Sender<Option<Bytes>>),
    /// There is no application, or it has had its reply.
    Absent,
}

impl Client {
    pub(crate) fn new() -> (Self, oneshot::Receiver<Response>) {
        let (sender, response) = oneshot::channel();
        (Self { state: State::Waiting(sender), ..Self::absent() }, response)
    }

    pub(crate) fn absent() -> Self {
        Self { state: State::Absent, held: Vec::new(), head: Default::default(), is_broken: false }
    }

    /// Returns if it hangs up.
    pub(crate) async fn gone(&mut self) {
        match &mut self.state {
            State::Waiting(sender) => sender.closed().await,
            State::Reading(pieces) => pieces.closed().await,
            State::Absent => std::future::pending().await,
        }
    }

    /// With `at_once` the head is sent now, and each piece as it comes. Otherwise all is held.
    pub(crate) fn begin(&mut self, status: StatusCode, headers: HeaderMap, at_once: bool) {
        self.head = (status, headers);
        if at_once && matches!(self.state, State::Waiting(_)) {
            let (pieces, body) = asof_live::streamed();
            self.respond(body, State::Reading(pieces));
        }
    }

    pub(crate) fn hold(&mut self, piece: &[u8]) {
        self.held.extend_from_slice(piece);
    }

    pub(crate) fn has_begun(&self) -> bool {
        matches!(self.state, State::Reading(_))
    }

    /// Makes an error of asof's own the reply. A stream that has begun can only break off.
    pub(crate) fn refuse(&mut self, status: StatusCode, message: &str) {
        let (parts, _) = refusal(status, message).into_parts();
        match self.state {
            State::Waiting(_) => {
                (self.head, self.held) = ((status, parts.headers), error_body(message).into())
            }
            _ => self.is_broken = true,
        }
    }

    /// Gives it all that was held.
    pub(crate) async fn release(&mut self) {
        let held = Bytes::from(std::mem::take(&mut self.held));
        match &self.state {
            State::Waiting(_) => self.respond(held.into(), State::Absent),
            State::Reading(pieces) if !held.is_empty() => drop(pieces.send(Some(held)).await),
            _ => {}
        }
    }

    /// Without this, a stream breaks off.
    pub(crate) async fn close(self) {
        if let (State::Reading(pieces), false) = (self.state, self.is_broken) {
            drop(pieces.send(None).await);
        }
    }

    fn respond(&mut self, body: Body, next: State) {
        if let State::Waiting(sender) = std::mem::replace(&mut self.state, next) {
            let mut response = Response::new(body);
            (*response.status_mut(), *response.headers_mut()) = std::mem::take(&mut self.head);
            drop(sender.send(response));
        }
    }
}

/// An error in the shape that both vendors' SDKs read. They try again after a 5xx, and after nothing else.
pub(crate) fn refusal(status: StatusCode, message: &str) -> Response {
    let retry = if status.is_server_error() { "true" } else { "false" };
    let headers = [(CONTENT_TYPE.as_str(), "application/json"), ("x-should-retry", retry)];
    (
        status,
        headers.map(|(name, value)| (name, HeaderValue::from_static(value))),
        error_body(message),
    )
        .into_response()
}

fn error_body(message: &str) -> String {
    json!({"type": "error", "error": {"type": "asof", "message": format!("asof: {message}")}})
        .to_string()
}
