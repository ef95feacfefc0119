//! The path of an application's request: admit, answer, trace, reply.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use asof_dialects::Provider;
use asof_gateway::{Aside, Gateway, Run};
use asof_trace::{Encoding, Ending, ModelCall};
use axum::{
    Router,
    body::{HttpBody, to_bytes},
    http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::Response,
    routing::any,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Models,
    client::{Client, refusal},
    exchange::{Break, Exchange, MAX_REQUEST_BYTES, Request},
    models::Answerer,
    noting::{Requests, note_reply, note_request},
    payload,
    replay::{Asker, Replay},
};

/// A provider that was silent for less than this, when the application gave up, was not to blame.
const MIN_HANG: Duration = Duration::from_millis(100);
const OVER: &str = "this run has ended";

/// Why a request is not passed on.
enum Refused {
    Over,
    TooMany,
    /// The harness has failed, with this cause.
    Fault(String),
}

impl Models {
    /// The providers' routes under the URL of each of the gateway's runs.
    pub fn router(self: &Arc<Self>, gateway: &Arc<Gateway>) -> Router {
        Provider::ALL.into_iter().fold(Router::new(), |router, provider| {
            let (models, gateway) = (self.clone(), gateway.clone());
            let path = format!("/r/{{secret}}/{}/{{*path}}", Self::base(provider));
            router.route(&path, any(move |request| models.accept(gateway, provider, request)))
        })
    }

    async fn accept(
        self: Arc<Self>,
        gateway: Arc<Gateway>,
        provider: Provider,
        request: axum::extract::Request,
    ) -> Response {
        let (parts, body) = request.into_parts();
        let target = parts.uri.path_and_query().map_or("", |target| target.as_str());
        let (secret, rest) = target.trim_start_matches("/r/").split_once('/').unwrap_or_default();
        let Some(run) = gateway.run_at(secret) else {
            return refusal(StatusCode::NOT_FOUND, "there is no open run at this URL");
        };
        let is_announced_too_large = body.size_hint().lower() > MAX_REQUEST_BYTES as u64;
        let body = if is_announced_too_large {
            None
        } else {
            to_bytes(body, MAX_REQUEST_BYTES).await.ok()
        };
        let path = rest.get(Self::base(provider).len()..).unwrap_or_default().to_owned();
        let is_whole = body.is_some();
        let request = Request {
            provider,
            method: parts.method,
            path,
            headers: parts.headers,
            body: body.unwrap_or_default(),
        };
        let ((client, response), aside) = (Client::new(), run.begin_aside());
        // In a task of its own, so that a request is traced even if the application hangs up.
        tokio::spawn(async move { self.serve(&run, &request, is_whole, client, aside).await });
        response.await.unwrap_or_else(|_| refusal(StatusCode::BAD_REQUEST, OVER))
    }

    async fn serve(
        &self,
        run: &Arc<Run>,
        request: &Request,
        is_whole: bool,
        mut client: Client,
        aside: Aside,
    ) {
        let (began, mut call, stopped) = (Instant::now(), request.entry(), &aside.stopped.clone());
        run.synchronize().await;
        let admitted = run.observe(|context| {
            call.clock = context.now();
            let count = context.local().with(|run: &mut Requests| {
                run.count += 1;
                run.count
            });
            if stopped.is_cancelled() {
                return Err(Refused::Over);
            }
            note_request(&self.config, request, &mut call, context).map_err(Refused::Fault)?;
            (count <= self.config.max_requests).then(|| Asker::of(context)).ok_or(Refused::TooMany)
        });
        let answered = match admitted.await.unwrap_or(Err(Refused::Over)) {
            Ok(_) if !is_whole => {
                let cause = format!(
                    "the request is larger than {} MiB, or broke off",
                    MAX_REQUEST_BYTES >> 20
                );
                client.refuse(StatusCode::PAYLOAD_TOO_LARGE, &cause);
                (call.request_as, call.outage) =
                    (Encoding::Omitted, Some(format!("was not asked: {cause}")));
                Ok(None)
            }
            Ok(asker) => self
                .answer(request, &mut call, asker, &mut client, stopped)
                .await
                .map_err(Refused::Fault),
            Err(refused) => Err(refused),
        };
        call.ms = began.elapsed().as_millis() as u64;
        if !matches!(answered, Err(Refused::Over | Refused::TooMany)) {
            let trace = run.observe(|context| {
                note_reply(&self.config, request, call, !stopped.is_cancelled(), context)
            });
            if trace.await.is_err() {
                return;
            }
        }
        let rest = match answered {
            Ok(rest) => rest,
            Err(Refused::Over) => return,
            Err(Refused::TooMany) => {
                run.end(Ending::TooManyRequests);
                let cause = format!(
                    "all {} requests of `max_requests` are spent",
                    self.config.max_requests
                );
                client.refuse(StatusCode::BAD_REQUEST, &cause);
                None
            }
            Err(Refused::Fault(cause)) => {
                client.refuse(
                    StatusCode::BAD_REQUEST,
                    "the harness failed, and this run ends in error",
                );
                run.fail(cause);
                None
            }
        };
        drop(aside);
        let deliver = async {
            client.release().await;
            if let Some(exchange) = rest {
                exchange.drain(&mut client).await;
            }
            client.close().await;
        };
        stopped.run_until_cancelled(deliver).await;
    }

    /// Puts the reply into `call`, and gives the client all of it but its end. What is returned may have
    /// more for the client. An error is the harness's.
    pub(crate) async fn answer<'a>(
        &'a self,
        request: &'a Request,
        call: &mut ModelCall,
        asker: Asker,
        client: &mut Client,
        stopped: &CancellationToken,
    ) -> Result<Option<Exchange<'a>>, String> {
        let providers = match self.answerer().ok_or("no model can be reached here")? {
            Answerer::Providers(providers) => providers,
            Answerer::Replay(replay) => {
                return self
                    .replay(replay, request, call, asker, client, stopped)
                    .await
                    .map(|()| None);
            }
        };
        let mut exchange = Exchange::new(providers, request, self.config.timeout);
        let end = stopped
            .run_until_cancelled(exchange.forward(client))
            .await
            .unwrap_or(Err(Break::Abandoned));
        exchange.read_into(call, &end);
        // If replies came at their usual pace, it was the application's choice or its own slowness.
        let usual = asker.local.with(|run: &mut Requests| run.slowest);
        if call.abandoned && exchange.silence() > MIN_HANG.max(2 * usual) {
            call.outage = Some(format!(
                "had sent nothing for {:.1?} when the wait for it ended",
                exchange.silence()
            ));
        }
        match end {
            Ok(()) => return Ok(Some(exchange)),
            Err(Break::Outage(status, cause)) => {
                client.refuse(status, &format!("the model's provider {cause}"))
            }
            Err(Break::Abandoned) => client.refuse(StatusCode::BAD_REQUEST, OVER),
        }
        Ok(None)
    }

    async fn replay(
        &self,
        replay: &Replay,
        request: &Request,
        call: &mut ModelCall,
        asker: Asker,
        client: &mut Client,
        stopped: &CancellationToken,
    ) -> Result<(), String> {
        tokio::task::block_in_place(|| replay.answer(&self.config.ignored, call, &asker))?;
        call.replayed = true;
        let status = call.status.and_then(|status| StatusCode::from_u16(status).ok());
        match (status, &call.outage) {
            // The application did not wait for this reply then, and is not expected to now.
            _ if call.abandoned => {
                stopped.run_until_cancelled(client.gone()).await;
                client.refuse(StatusCode::BAD_REQUEST, OVER);
            }
            (_, Some(cause)) => client.refuse(
                StatusCode::BAD_REQUEST,
                &format!("in the recording, the provider {cause}"),
            ),
            (status, None) => {
                let (kind, body) = match request.api().filter(|_| call.streamed) {
                    Some(api) => ("text/event-stream", Some(api.stream_of(&call.reply).into())),
                    None => (
                        call.content_type.as_deref().unwrap_or("application/json"),
                        payload::bytes(&call.reply, call.reply_as),
                    ),
                };
                let headers = HeaderMap::from_iter(
                    HeaderValue::try_from(kind).ok().map(|kind| (CONTENT_TYPE, kind)),
                );
                client.begin(
                    status.ok_or("the recording has no reply to this request")?,
                    headers,
                    false,
                );
                client.hold(&body.ok_or("the recording did not keep the reply to this request")?);
            }
        }
        Ok(())
    }
}
