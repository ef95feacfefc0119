//! A reverse proxy in front of an HTTP service. It passes requests and replies on unchanged, and traces
//! them.

use std::{sync::Arc, time::Duration};

use asof_data::value;
use asof_gateway::{HttpRefusal, Listener, OwnUrl};
use asof_policies::Instant;
use asof_store::{Journal, Receipt, Store, StoreError, wall_clock};
use asof_trace::{Body, Code, Ending, HttpReply, Refusal};
use axum::{
    Router,
    body::Bytes,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{sync::oneshot, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    body::{BodyCopy, MAX_BODY_BYTES, read_request, streamed},
    request,
    service::{HttpService, outage, remove_connection_headers},
    stored::{plain_reply, stored_call, stored_request},
};
use crate::{
    Environment, LiveError, credentials,
    failure::timed_out,
    recorded::{ENDED_UNANSWERED, MAX_IN_FLIGHT_REQUESTS, Recording, end_recording},
    replay::Fingerprinter,
};

/// A body that is whole within this time is stored, and then sent. Any other is streamed.
const MAX_BUFFERING_TIME: Duration = Duration::from_millis(100);

/// A running proxy that traces the traffic between any clients and one HTTP service.
pub struct HttpRecorder {
    service: HttpService,
    store: Store,
    journal: Mutex<Journal>,
    fingerprinter: Fingerprinter,
    own_url: OwnUrl,
    timeout: Duration,
    /// One for each request, so that a client that hangs up cannot keep it from the trace.
    tasks: TaskTracker,
    stop: CancellationToken,
    failure: Mutex<Option<StoreError>>,
}

/// A request that has arrived whole.
struct Arrived {
    sent: request::Request,
    /// The recorder's URL as the client addressed it.
    own_url: String,
    at: Instant,
}

/// What has come of a reply.
struct Received {
    status: StatusCode,
    headers: HeaderMap,
    body: BodyCopy,
}

impl HttpRecorder {
    pub async fn start(recording: &Recording, store: Store) -> Result<Self, LiveError> {
        let mut environment = Environment::default();
        let service = HttpService::new(&recording.address, &mut environment)?;
        let (journal, fingerprinter) = recording.begin(&environment.secrets, &store).await?;
        let (journal, timeout) = (journal.into(), recording.timeout);
        let (own_url, tasks, stop, failure) = Default::default();
        Ok(Self { service, store, journal, fingerprinter, own_url, timeout, tasks, stop, failure })
    }

    /// Serves until it is interrupted, or the store fails. Requests that are under way are cut short,
    /// and traced.
    pub async fn serve(
        self,
        listener: Listener,
        interrupt: &CancellationToken,
    ) -> Result<Ending, StoreError> {
        let recorder = Arc::new(Self { own_url: listener.own_url(), ..self });
        let router = Router::new().fallback(accept).with_state(recorder.clone());
        let serving = recorder.stop.run_until_cancelled(listener.serve_router(router));
        interrupt.run_until_cancelled(serving).await;
        recorder.stop.cancel();
        recorder.tasks.close();
        recorder.tasks.wait().await;
        if let Some(failure) = recorder.failure.lock().take() {
            return Err(failure);
        }
        let stored =
            end_recording(&mut recorder.journal.lock(), Ending::ServerStopped, &recorder.store);
        stored.await.map(|()| Ending::ServerStopped)
    }

    /// Gives `client` no response, or no end of one, that the store does not hold.
    async fn exchange(
        &self,
        request: Request,
        client: oneshot::Sender<Response>,
    ) -> Result<(), StoreError> {
        let (mut parts, body) = request.into_parts();
        let Some(Ok((copy, body))) = self.stop.run_until_cancelled(read_request(body)).await else {
            let refusal = Code::InvalidArguments.because("the request did not arrive whole");
            drop(client.send(refused(refusal)));
            return Ok(());
        };
        let (own_url, at) = (self.own_url.for_request(&parts.headers), wall_clock());
        remove_connection_headers(&mut parts.headers);
        let (path, query) = (parts.uri.path(), parts.uri.query().unwrap_or_default());
        self.journal.lock().redactor.learn(&credentials::of_message(query, &parts.headers));
        self.journal.lock().redactor.learn_path(path);
        let forwarded = self.forward(&parts, body).await;
        // Only now is the hash of a large body known.
        let sent =
            request::Request::read(parts.method.as_str(), path, query, &parts.headers, &copy);
        let request = Arrived { sent, own_url, at };

        match forwarded {
            Ok((reply, start, None)) => {
                self.record(&request, Ok(self.plain(&reply)), false).await?;
                drop(client.send(self.response(&request, &reply, start.into())));
            }
            Ok((reply, start, Some(rest))) => {
                self.stream(&request, reply, start, rest, client).await?
            }
            Err(refusal) => {
                let is_outage = refusal.code != Code::InvalidArguments;
                self.record(&request, Err(refusal.clone()), is_outage).await?;
                drop(client.send(refused(refusal)));
            }
        }
        Ok(())
    }

    /// Gives the reply, the start of its body, and the rest of that if more is to come.
    async fn forward(
        &self,
        Parts { method, uri, headers, .. }: &Parts,
        body: reqwest::Body,
    ) -> Result<(Received, Bytes, Option<reqwest::Response>), Refusal> {
        if uri.authority().is_some() {
            let cause =
                "this is a reverse proxy: use it as the base URL, and not as a client's proxy";
            return Err(Code::InvalidArguments.because(cause));
        }
        let url = self.service.url(uri.path(), uri.query().unwrap_or_default())?;
        let mut response =
            self.bounded(self.service.send(method.clone(), url, headers.clone(), body)).await?;
        let (status, headers, mut start) =
            (response.status(), response.headers().clone(), Vec::new());
        let gather = async {
            while let Some(piece) = response.chunk().await.map_err(outage)? {
                start.extend_from_slice(&piece);
                if start.len() > MAX_BODY_BYTES {
                    return Ok(false);
                }
            }
            Ok::<_, Refusal>(true)
        };
        let is_whole = timeout(MAX_BUFFERING_TIME, gather).await.unwrap_or(Ok(false))?;
        let mut reply = Received { status, headers, body: BodyCopy::default() };
        reply.body.push(&start);
        Ok((reply, start.into(), (!is_whole).then_some(response)))
    }

    /// Stores the head before the client gets it, and the call before the client gets the end.
    async fn stream(
        &self,
        request: &Arrived,
        mut reply: Received,
        mut piece: Bytes,
        mut rest: reqwest::Response,
        client: oneshot::Sender<Response>,
    ) -> Result<(), StoreError> {
        let (head_seq, stored) = {
            let mut journal = self.journal.lock();
            let (seq, stored) =
                (journal.next_seq(), stored_request(&request.sent, &mut journal.redactor));
            let head = json!({"status": reply.status.as_u16()});
            let (method, params) = (stored.name(), json!(stored.arguments));
            journal.record_redacted(Body::Exchange { method, params, reply: head });
            (seq, journal.send(&self.store))
        };
        stored.await?;
        let (pieces, body) = streamed();
        drop(client.send(self.response(request, &reply, body)));
        // `None` if the client has hung up.
        let end = loop {
            // With the last byte that `Content-Length` promises, the client would have the whole.
            if rest.content_length() == Some(0) {
                break Ok(Some(()));
            }
            let next = self.bounded(async {
                drop(pieces.send(Some(std::mem::take(&mut piece))).await);
                tokio::select! {
                    biased;
                    next = rest.chunk(), if !pieces.is_closed() => next.map(Some).map_err(outage),
                    () = pieces.closed() => Ok(None),
                }
            });
            match next.await {
                Ok(Some(Some(next))) => {
                    reply.body.push(&next);
                    piece = next;
                }
                other => break other.map(|end| end.map(drop)),
            }
        };
        let is_whole = end == Ok(Some(()));
        let stored =
            HttpReply { head_seq: Some(head_seq), broke_off: !is_whole, ..self.plain(&reply) };
        self.record(request, Ok(stored), end.is_err()).await?;
        for last in [Some(piece), None].into_iter().filter(|_| is_whole) {
            drop(self.stop.run_until_cancelled(pieces.send(last)).await);
        }
        Ok(())
    }

    /// One step of the service's, within its timeout and the recording.
    async fn bounded<T>(
        &self,
        step: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let stepped = self.stop.run_until_cancelled(timeout(self.timeout, step)).await;
        let in_time = stepped.ok_or_else(|| Code::Unavailable.because(ENDED_UNANSWERED))?;
        in_time.map_err(|_| timed_out(self.timeout))?
    }

    fn plain(&self, reply: &Received) -> HttpReply {
        let (plain, links) =
            (plain_reply(reply.status, &reply.headers, reply.body.bytes()), &self.service.links);
        let is_linked = value::texts(plain.headers.values()).iter().any(|text| links.are_in(text))
            || plain.body.as_ref().is_some_and(|body| links.are_in(body));
        HttpReply { base: is_linked.then(|| links.base.clone()), ..plain }
    }

    fn response(&self, request: &Arrived, reply: &Received, body: axum::body::Body) -> Response {
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers.clone());
        self.service.links.redirect_headers(response.headers_mut(), &request.own_url);
        response
    }

    /// `is_outage` is set if it was one whatever the reply's status.
    fn record(
        &self,
        Arrived { sent, at, .. }: &Arrived,
        reply: Result<HttpReply, Refusal>,
        is_outage: bool,
    ) -> Receipt {
        let mut journal = self.journal.lock();
        let mut call = stored_call(sent, *at, reply, &mut journal.redactor, &self.fingerprinter);
        call.outcome.outage |= is_outage;
        journal.record_redacted(Body::Call(call.into()));
        journal.send(&self.store)
    }
}

async fn accept(State(recorder): State<Arc<HttpRecorder>>, request: Request) -> Response {
    if recorder.stop.is_cancelled() {
        return refused(Code::Unavailable.because("the recording has ended"));
    } else if recorder.tasks.len() >= MAX_IN_FLIGHT_REQUESTS {
        return refused(Code::RateLimited.because("too many requests are under way"));
    }
    let (client, response) = oneshot::channel();
    recorder.tasks.clone().spawn(async move {
        if let Err(cause) = recorder.exchange(request, client).await {
            recorder.failure.lock().get_or_insert(cause);
            recorder.stop.cancel();
        }
    });
    response
        .await
        .unwrap_or_else(|_| refused(Code::Internal.because("the request could not be stored")))
}

fn refused(refusal: Refusal) -> Response {
    HttpRefusal::from(refusal).into_response()
}
