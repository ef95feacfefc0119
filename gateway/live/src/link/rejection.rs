//! An HTTP response that serves no request, and what it says about whose failure that is.

use asof_trace::{Code, Refusal};
use reqwest::{Response, StatusCode};

use super::{
    body::{ResponseReader, ResumePoint},
    incoming::Incoming,
    message::RpcMessage,
};

const WITH_STATUS: &str = "the upstream answered with HTTP status ";

/// The status of a response, and the first message of its body.
pub(super) struct Rejection {
    pub(super) status: StatusCode,
    text: String,
}

impl Rejection {
    pub(super) async fn read(response: Response) -> Self {
        let status = response.status();
        let text = ResponseReader::of(response).next(&mut ResumePoint::default()).await;
        Self { status, text: text.ok().flatten().unwrap_or_default() }
    }

    /// Whether a server that has forgotten the session might answer so. The specification says 404,
    /// and many servers say 400.
    pub(super) fn suggests_lost_session(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 404 | 410) || names_session(&self.text)
    }

    /// Given that the session is lost: whether the server turned the request away for that reason,
    /// and so has not carried it out.
    pub(super) fn is_for_lost_session(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
            || (self.status.is_client_error() && names_session(&self.text))
    }

    /// What the sender of `request` is told. The server's own error is kept, where there is one.
    pub(super) fn answer(self, request: &RpcMessage, is_session_lost: bool) -> Incoming {
        let response = RpcMessage::parse(self.text).ok();
        let Some(response) = response.filter(|response| response.error_object().is_some()) else {
            return Incoming::Failed(request.id().cloned(), no_reply(self.status));
        };
        let was_read = response.id() == request.id();
        let response = response.answering(request);
        // From 2026-07-28 on, ordinary errors come with these statuses. So does the refusal of a
        // revision, after which a client tries another.
        let is_ordinary = match request.method() {
            Some("tools/call") => was_read && self.status == StatusCode::BAD_REQUEST,
            _ => matches!(self.status.as_u16(), 400 | 404),
        };
        if is_ordinary && !is_session_lost {
            return Incoming::Message(response);
        }
        let error = response.json["error"].to_string();
        Incoming::Outage(response, failure(self.status, &error))
    }
}

/// Whether an error's text speaks of the session, or of the handshake that begins one.
pub(super) fn names_session(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("session") || text.contains("not initialized")
}

pub(super) fn no_reply(status: StatusCode) -> Refusal {
    failure(status, "no MCP reply")
}

fn failure(status: StatusCode, body: &str) -> Refusal {
    let hint = match status.as_u16() {
        300..=399 => "; give the URL that it redirects to",
        401 | 403 => "; check the headers that carry its credential",
        404 | 405 => "; give the URL of its streamable HTTP endpoint, which often ends in /mcp",
        _ => "",
    };
    Code::Unavailable.because(format!("{WITH_STATUS}{status}, and {body}{hint}"))
}

/// The HTTP status of the response, if that is what the refusal tells of.
pub(crate) fn rejected_status(refusal: &Refusal) -> Option<u16> {
    refusal.message.strip_prefix(WITH_STATUS)?.get(..3)?.parse().ok()
}
