//! A reverse proxy in front of an HTTP service. It passes requests and replies on unchanged, and traces
//! them.

use std::{sync::Arc, time::Duration};

use asof_data::Lazy;
use asof_gateway::{HttpRefusal, Listener};
use asof_policies::Instant;
use asof_store::{Journal, Receipt, Store, StoreError, wall_clock};
use asof_trace::{Act, Body, Call, Code, Ending, HttpReply, LiveCall, Refusal};
use axum::{
    Router,
    body::Bytes,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    body::{BodyCopy, MAX_BODY_BYTES, read_request, streamed},
    request::Content,
    service::{HttpService, outage, remove_connection_headers},
    stored::{plain_reply, stored_reply, stored_request},
};
use crate::{
    Environment, LiveError, credentials,
    failure::timed_out,
    recorded::{MAX_IN_FLIGHT_REQUESTS, Recording, end_recording},
};

/// A body that is whole within this time is stored, and then sent. Any other is streamed.
const MAX_BUFFERING_TIME: Duration = Duration::from_millis(100);

/// A running proxy that traces the traffic between any clients and one HTTP service.
pub struct HttpRecorder {
    service: HttpService,
    store: Store,
    journal: Mutex<Journal>,
    timeout: Duration,
    /// One for each request, so that a client that hangs up cannot keep it from the trace.
    tasks: TaskTracker,
    stop: CancellationToken,
    failure: Mutex<Option<StoreError>>,
}

/// A request that has arrived whole.
struct Arrived {
    /// The credentials in its headers and its query.
    secrets: Vec<String>,
    /// The call's name and arguments, redacted.
    name: String,
    arguments: Value,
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
        let journal = recording.begin(&environment.secrets, &store).await?.into();
        let (tasks, stop, failure) = Default::default();
        Ok(Self { service, store, journal, timeout: recording.timeout, tasks, stop, failure })
    }

    /// Serves until it is interrupted, or the store fails. Requests that are under way are cut short,
    /// and traced.
    pub async fn serve(
        self,
        listener: Listener,
        interrupt: &CancellationToken,
    ) -> Result<Ending, StoreError> {
        let recorder = Arc::new(self);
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
            drop(
                client.send(refused(
                    Code::InvalidArguments.because("the request did not arrive whole"),
                )),
            );
            return Ok(());
        };
        let content = Content::of(copy.as_deref(), &parts.headers);
        remove_connection_headers(&mut parts.headers);
        let secrets =
            credentials::of_message(parts.uri.query().unwrap_or_default(), &parts.headers);
        let (name, arguments) =
            stored_request(&parts, content, &secrets, &mut self.journal.lock().redactor);
        let request = Arrived { secrets, name, arguments, at: wall_clock() };

        match self.forward(&parts, body).await {
            Ok((reply, start, None)) => {
                self.record(&request, Ok(self.stored(&request, &reply, false)), false).await?;
                drop(client.send(reply.response(start.into())));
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
            let (seq, params) = (journal.next_seq(), request.arguments.clone());
            let head = json!({"status": reply.status.as_u16()});
            journal.record(Body::Exchange { method: request.name.clone(), params, reply: head });
            (seq, journal.send(&self.store))
        };
        stored.await?;
        let (pieces, body) = streamed();
        drop(client.send(reply.response(body)));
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
            HttpReply { head_seq: Some(head_seq), ..self.stored(request, &reply, !is_whole) };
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
        match self.stop.run_until_cancelled(timeout(self.timeout, step)).await {
            Some(in_time) => in_time.unwrap_or_else(|_| Err(timed_out(self.timeout))),
            None => {
                Err(Code::Unavailable
                    .because("the recording ended before the upstream had answered"))
            }
        }
    }

    fn stored(&self, request: &Arrived, reply: &Received, broke_off: bool) -> HttpReply {
        let plain = HttpReply {
            broke_off,
            ..plain_reply(reply.status, &reply.headers, reply.body.bytes())
        };
        stored_reply(&request.secrets, plain, &reply.headers, &mut self.journal.lock().redactor)
    }

    /// `is_outage` is set if it was one whatever the reply's status.
    fn record(
        &self,
        request: &Arrived,
        reply: Result<HttpReply, Refusal>,
        is_outage: bool,
    ) -> Receipt {
        let mut call = Call::new(request.name.clone(), request.arguments.clone(), request.at);
        let live = LiveCall { failed: reply.is_err(), http: true, ..LiveCall::default() };
        call.act = Some(Act::Live(live.into()));
        call.outcome.outage = is_outage || reply.as_ref().is_ok_and(HttpReply::is_outage);
        match reply {
            Ok(reply) => {
                (call.outcome.server_error, call.reply) = (reply.is_error(), Lazy::new(&reply))
            }
            Err(refusal) => call.refuse(refusal),
        }
        let mut journal = self.journal.lock();
        // The reply has been redacted, in a way that keeps its shape.
        journal.record_call(call, &[]);
        journal.send(&self.store)
    }
}

impl Received {
    fn response(&self, body: axum::body::Body) -> Response {
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (self.status, self.headers.clone());
        response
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
