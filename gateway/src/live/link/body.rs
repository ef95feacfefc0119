//! The body of an HTTP response, as the texts of its messages.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use reqwest::{Response, header::CONTENT_TYPE};
use sse_stream::{Sse, SseStream};

use super::{LARGEST_MESSAGE, too_large};
use crate::{Code, Refusal};

const USUAL_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

/// Where a stream of events can be taken up again, if the server breaks it off.
#[derive(Default)]
pub(super) struct Bookmark {
    pub(super) last_event: Option<String>,
    retry: Option<u64>,
}

impl Bookmark {
    pub(super) fn pause(&self) -> Duration {
        self.retry.map_or(USUAL_PAUSE, Duration::from_millis).max(SHORTEST_PAUSE)
    }
}

pub(super) struct Body {
    /// A plain body is one event.
    events: BoxStream<'static, Result<Sse, String>>,
    /// The bytes since the last event.
    unparsed: Arc<AtomicUsize>,
}

impl Body {
    pub(super) fn streams(response: &Response) -> bool {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
    }

    pub(super) fn of(response: Response) -> Self {
        let is_stream = Self::streams(&response);
        let unparsed = Arc::new(AtomicUsize::new(0));
        let chunks = stream::try_unfold((response, unparsed.clone()), |mut state| async move {
            let chunk = state.0.chunk().await;
            let chunk = chunk.map_err(|cause| io::Error::other(cause.without_url()))?;
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            match state.1.fetch_add(length, Ordering::Relaxed) + length > LARGEST_MESSAGE {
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

    pub(super) async fn next(&mut self, mark: &mut Bookmark) -> Result<Option<String>, Refusal> {
        while let Some(event) = self.events.next().await {
            let unparsed = self.unparsed.swap(0, Ordering::Relaxed);
            let event = event.map_err(|cause| match unparsed > LARGEST_MESSAGE {
                true => too_large(),
                false => {
                    Code::Unavailable.because(format!("the upstream's reply broke off: {cause}"))
                }
            })?;
            mark.last_event = event.id.or(mark.last_event.take());
            mark.retry = event.retry.or(mark.retry);
            // Events of other types, such as a server's `ping`, carry no message.
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            if let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }
}
