//! The body of an HTTP response, as the texts of its messages.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use asof_trace::{Code, Refusal};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use reqwest::{Response, header::CONTENT_TYPE};
use sse_stream::{Sse, SseStream};

use super::incoming::{MAX_MESSAGE_BYTES, too_large};

const DEFAULT_RECONNECT_DELAY: Duration = Duration::from_secs(1);
const MIN_RECONNECT_DELAY: Duration = Duration::from_millis(50);

/// Where and when to resume an event stream if the server breaks it off.
#[derive(Default)]
pub(super) struct ResumePoint {
    pub(super) last_event: Option<String>,
    retry: Option<u64>,
}

impl ResumePoint {
    pub(super) fn reconnect_delay(&self) -> Duration {
        self.retry.map_or(DEFAULT_RECONNECT_DELAY, Duration::from_millis).max(MIN_RECONNECT_DELAY)
    }
}

/// Reads the messages of a response, whether it is an event stream or plain JSON.
pub(super) struct ResponseReader {
    /// A plain body is one event.
    events: BoxStream<'static, Result<Sse, String>>,
    /// The bytes since the last event.
    unparsed: Arc<AtomicUsize>,
}

impl ResponseReader {
    pub(super) fn is_event_stream(response: &Response) -> bool {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
    }

    pub(super) fn of(response: Response) -> Self {
        let is_stream = Self::is_event_stream(&response);
        let unparsed = Arc::new(AtomicUsize::new(0));
        let chunks = stream::try_unfold((response, unparsed.clone()), |mut state| async move {
            let chunk = state.0.chunk().await;
            let chunk = chunk.map_err(|cause| io::Error::other(cause.without_url()))?;
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            match state.1.fetch_add(length, Ordering::Relaxed) + length > MAX_MESSAGE_BYTES {
                true => Err(io::Error::other("too large")),
                false => Ok(chunk.map(|chunk| (chunk, state))),
            }
        });
        let events = if is_stream {
            SseStream::from_bytes_stream(chunks).map_err(|cause| cause.to_string()).boxed()
        } else {
            let whole = stream::once(chunks.try_collect::<Vec<_>>());
            let whole =
                whole.map_ok(|all| Sse::default().data(String::from_utf8_lossy(&all.concat())));
            whole.map_err(|cause| cause.to_string()).boxed()
        };
        Self { events, unparsed }
    }

    pub(super) async fn next(
        &mut self,
        resume_point: &mut ResumePoint,
    ) -> Result<Option<String>, Refusal> {
        while let Some(event) = self.events.next().await {
            let unparsed = self.unparsed.swap(0, Ordering::Relaxed);
            let event = event.map_err(|cause| match unparsed > MAX_MESSAGE_BYTES {
                true => too_large(),
                false => {
                    Code::Unavailable.because(format!("the upstream's reply broke off: {cause}"))
                }
            })?;
            resume_point.last_event = event.id.or(resume_point.last_event.take());
            resume_point.retry = event.retry.or(resume_point.retry);
            // Events of other types, such as a server's `ping`, carry no message.
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            if let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }
}
