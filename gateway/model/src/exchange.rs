//! One request to a provider: its reply is passed on as it comes, and read on the way.

use std::time::{Duration, Instant};

use asof_data::{text, typed};
use asof_dialects::{Api, Provider, Stream, has_no_credit};
use asof_trace::{Code, Encoding, ModelCall};
use axum::{
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, header::CONTENT_TYPE},
};
use tokio::time::timeout;

use crate::{client::Client, key::Masker, payload, provider::Providers};

pub(crate) const MAX_REQUEST_BYTES: usize = 32 << 20;
/// A larger reply passes, and is not kept.
const MAX_KEPT_REPLY_BYTES: usize = 64 << 20;
/// After its last event, how long a stream has to end, so that its connection can be used again.
const TRAILER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_CAUSE_CHARS: usize = 300;

/// A request as the application sent it.
pub(crate) struct Request {
    pub(crate) provider: Provider,
    pub(crate) method: Method,
    /// What follows the base URL, with any query.
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

/// A request on its way, and what has come of its reply.
pub(crate) struct Exchange<'a> {
    providers: &'a Providers,
    request: &'a Request,
    /// How long the provider may be silent.
    patience: Duration,
    last_heard: Instant,
    response: Option<reqwest::Response>,
    masker: Masker<'a>,
    stream: Option<Stream>,
    /// `None` once it is too large.
    body: Option<Vec<u8>>,
}

/// Why a reply is not whole.
pub(crate) enum Break {
    /// The application hung up, or its run is over.
    Abandoned,
    /// With the status for an application that has had none.
    Outage(StatusCode, String),
}

impl Request {
    pub(crate) fn api(&self) -> Option<Api> {
        Api::of(&self.path).filter(|_| self.method == Method::POST)
    }

    /// Its entry, with no reply yet.
    pub(crate) fn entry(&self) -> ModelCall {
        let (request, request_as) = payload::kept(Some(&self.body), &self.headers);
        ModelCall {
            provider: self.provider.name().into(),
            method: (self.method != Method::POST).then(|| self.method.to_string()),
            path: self.path.clone(),
            model: request["model"].as_str().map(|name| text::clip(name, MAX_CAUSE_CHARS)),
            request,
            request_as,
            ..ModelCall::default()
        }
    }
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(providers: &'a Providers, request: &'a Request, patience: Duration) -> Self {
        let (last_heard, masker, body) =
            (Instant::now(), providers.keys.masker(), Some(Vec::new()));
        Self {
            providers,
            request,
            patience,
            last_heard,
            response: None,
            masker,
            stream: None,
            body,
        }
    }

    /// Gives the client all of the reply but its end. It may be dropped at any point.
    pub(crate) async fn forward(&mut self, client: &mut Client) -> Result<(), Break> {
        let sent = self.providers.send(self.request);
        let mut response = wait_for(sent, self.patience, client).await?;
        self.last_heard = Instant::now();
        self.providers.keys.mask_headers(response.headers_mut());
        let (status, headers) = (response.status(), response.headers().clone());
        let is_stream =
            status.is_success() && content_type(&headers).starts_with("text/event-stream");
        let is_plain = !headers.contains_key("content-encoding");
        self.stream = self.request.api().filter(|_| is_stream && is_plain).map(Stream::new);
        // A short reply is stored first, and then sent as one piece.
        let is_short = response.content_length().is_some_and(|length| length <= 1 << 20);
        client.begin(status, headers, is_stream || (status.is_success() && !is_short));
        let response = self.response.insert(response);
        loop {
            let next = async { response.chunk().await.map_err(asof_live::outage) };
            let piece = wait_for(next, self.patience, client).await?;
            self.last_heard = Instant::now();
            let is_over = piece.is_none() || response.content_length() == Some(0);
            let mut piece = self.masker.push(piece.unwrap_or_default());
            if is_over {
                piece = [piece, self.masker.finish()].concat().into();
            }
            self.body.take_if(|body| body.len() + piece.len() > MAX_KEPT_REPLY_BYTES);
            match &mut self.body {
                Some(body) => body.extend_from_slice(&piece),
                None if client.has_begun() => self.stream = None,
                None => {
                    return Err(Break::Outage(
                        StatusCode::BAD_GATEWAY,
                        "sent an endless error".into(),
                    ));
                }
            }
            self.stream.iter_mut().for_each(|stream| stream.push(&piece));
            client.hold(&piece);
            if is_over || self.stream.as_ref().is_some_and(Stream::has_ended) {
                return Ok(());
            }
            // Or the application could call a tool before the trace says that the model asked for it.
            if client.has_begun() && !self.stream.as_ref().is_some_and(Stream::is_whole) {
                client.release().await;
            }
        }
    }

    /// Passes on whatever follows the last event.
    pub(crate) async fn drain(mut self, client: &mut Client) {
        let Some(response) = &mut self.response else { return };
        let rest = async {
            while let Ok(Some(piece)) = response.chunk().await {
                client.hold(&self.masker.push(piece));
                client.release().await;
            }
        };
        drop(timeout(TRAILER_TIMEOUT, rest).await);
        client.hold(&self.masker.finish());
        client.release().await;
    }

    /// How long the provider has sent nothing.
    pub(crate) fn silence(&self) -> Duration {
        self.last_heard.elapsed()
    }

    /// Puts the reply into the entry, and says there whether the provider failed.
    pub(crate) fn read_into(&mut self, call: &mut ModelCall, end: &Result<(), Break>) {
        call.abandoned = matches!(end, Err(Break::Abandoned));
        if let Err(Break::Outage(_, cause)) = end {
            call.outage = Some(cause.clone());
        }
        let Some(response) = &self.response else { return };
        let (status, headers) = (response.status(), response.headers());
        call.status = Some(status.as_u16());
        let mut is_whole = end.is_ok();
        match self.stream.take().and_then(Stream::finish) {
            Some((reply, has_ended)) => {
                (call.reply, call.streamed, is_whole) = (reply, true, has_ended)
            }
            None => (call.reply, call.reply_as) = payload::kept(self.body.as_deref(), headers),
        }
        if call.reply_as != Encoding::Json {
            call.content_type =
                Some(content_type(headers).into()).filter(|kind: &String| !kind.is_empty());
        }
        // Only the count of its tokens may be missing.
        call.abandoned &= !is_whole;
        if is_whole || end.is_ok() {
            call.outage = outage(status, call, self.request.api().is_some());
        }
        if end.is_ok() && !is_whole {
            call.outage = Some("cut its stream short".into());
        }
    }
}

/// How a whole reply shows that the provider failed, and not the application.
fn outage(status: StatusCode, call: &ModelCall, is_chat: bool) -> Option<String> {
    let failure = Api::failure(&call.reply).map(|cause| text::clip(&cause, MAX_CAUSE_CHARS));
    let is_callers = match status.as_u16() {
        200..=299 => {
            return failure
                .filter(|_| is_chat)
                .map(|cause| format!("failed in its reply: {cause}"));
        }
        400 | 409 | 413 | 422 => !has_no_credit(&call.reply.to_string().to_lowercase()),
        // For a chat, the base URL or the model's name is wrong, and no run has had its chance.
        404 | 405 => !is_chat,
        _ => false,
    };
    let cause = failure.map(|cause| format!(": {cause}")).unwrap_or_default();
    (!is_callers).then(|| format!("answered {}{cause}", status.as_u16()))
}

async fn wait_for<T>(
    step: impl Future<Output = Result<T, asof_trace::Refusal>>,
    patience: Duration,
    client: &mut Client,
) -> Result<T, Break> {
    tokio::select! {
        biased;
        stepped = timeout(patience, step) => match stepped {
            Ok(Ok(got)) => Ok(got),
            Ok(Err(refusal)) if refusal.code == Code::Unavailable => {
                let cause = refusal.message.trim_start_matches("the upstream ").to_owned();
                Err(Break::Outage(StatusCode::BAD_GATEWAY, cause))
            }
            Ok(Err(refusal)) => {
                Err(Break::Outage(asof_gateway::status_of(refusal.code), format!("was not asked: {refusal}")))
            }
            Err(_) => {
                let cause = format!("sent nothing for {}", typed::written(patience));
                Err(Break::Outage(StatusCode::GATEWAY_TIMEOUT, cause))
            }
        },
        () = client.gone() => Err(Break::Abandoned),
    }
}

fn content_type(headers: &HeaderMap) -> &str {
    headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default()
}
