//! A server behind a URL, over streamable HTTP.

use std::{collections::HashMap, sync::Arc, time::Duration};

use asof_gateway::http_client;
use asof_trace::{Code, Refusal};
use parking_lot::Mutex;
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_TYPE},
    redirect,
};
use serde_json::json;
use tokio::{
    sync::{Notify, mpsc},
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};

use super::{
    body::{ResponseReader, ResumePoint},
    headers::{HeaderState, SESSION, request_version},
    incoming::{Incoming, unreadable},
    message::RpcMessage,
    rejection::{Rejection, names_session, no_reply},
};
use crate::{
    environment::header_map,
    failure::{LiveError, root_cause, timed_out},
};

/// How long a handshake, a notification or a listing of tools may delay the messages after it.
const SETUP_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 3;
const INITIALIZED: &str = "notifications/initialized";

/// A connection to one server over streamable HTTP.
pub(super) struct HttpSession {
    client: Client,
    url: Url,
    headers: Mutex<HeaderState>,
    incoming: mpsc::Sender<Incoming>,
    /// Held while a session that the server has forgotten is replaced.
    renewal: tokio::sync::Mutex<()>,
    /// Notified each time a handshake completes.
    initialized: Notify,
}

impl HttpSession {
    pub(super) fn new(
        url: &str,
        headers: &[(String, String)],
        incoming: mpsc::Sender<Incoming>,
    ) -> Result<Arc<Self>, LiveError> {
        let url = Url::parse(url).map_err(LiveError::of)?;
        let fixed = header_map(headers)?;
        // Servers redirect `/mcp` to `/mcp/`. To another origin, those headers must not follow.
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |next| {
            let keeps_body = matches!(next.status().as_u16(), 307 | 308);
            let is_near = next.url().origin() == origin && next.previous().len() <= MAX_REDIRECTS;
            if keeps_body && is_near { next.follow() } else { next.stop() }
        });
        let client = http_client(&url).default_headers(fixed).redirect(redirects);
        let client = client.build().map_err(LiveError::of)?;
        let (headers, renewal, initialized) = Default::default();
        Ok(Arc::new(Self { client, url, headers, incoming, renewal, initialized }))
    }

    pub(super) async fn drive(self: Arc<Self>, mut outgoing: mpsc::UnboundedReceiver<RpcMessage>) {
        let mut tasks = JoinSet::new();
        let sending = async {
            // From 2026-07-28 on, a request is cancelled by closing its stream.
            let mut closable: HashMap<String, AbortHandle> = HashMap::new();
            while let Some(message) = outgoing.recv().await {
                while tasks.try_join_next().is_some() {}
                closable.retain(|_, task| !task.is_finished());
                if let Some(id) = message.cancelled_id() {
                    let closed = closable.remove(&id).map(|task| task.abort());
                    if closed.is_some() || self.headers.lock().initialize.is_none() {
                        continue;
                    }
                }
                let id = message.request_id().filter(|_| message.method() != Some("initialize"));
                let id = id.map(ToString::to_string);
                let is_closable = request_version(&message).is_some();
                let mut task = Box::pin(self.clone().post(message));
                match id {
                    Some(id) if is_closable => drop(closable.insert(id, tasks.spawn(task))),
                    None if timeout(SETUP_TIMEOUT, &mut task).await.is_ok() => {}
                    _ => drop(tasks.spawn(task)),
                }
            }
        };
        tokio::select! {
            () = sending => {}
            () = self.listen() => {}
            () = self.incoming.closed() => {}
        }
        tasks.shutdown().await;
        if self.headers.lock().session.is_some() {
            let request = self.request(Method::DELETE, self.headers.lock().of_session());
            drop(request.timeout(Duration::from_secs(1)).send().await);
        }
    }

    fn request(&self, method: Method, headers: Vec<(String, String)>) -> RequestBuilder {
        let request = self.client.request(method, self.url.clone());
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    async fn post(self: Arc<Self>, message: RpcMessage) {
        let Err(refusal) = self.exchange(&message).await else { return };
        let failure = match message.request_id() {
            Some(id) => Incoming::Failed(Some(id.clone()), refusal),
            None => Incoming::NotMcp(refusal.message),
        };
        self.pass_on(failure).await;
    }

    async fn exchange(&self, request: &RpcMessage) -> Result<(), Refusal> {
        let session = {
            let _settled = self.renewal.lock().await;
            self.headers.lock().of_session()
        };
        let mut response = self.send(request).await?;
        if request.request_id().is_none() {
            return match response.status() {
                status if !status.is_success() => Err(no_reply(status)),
                _ => self.receive(response, None, &mut ResumePoint::default()).await.map(drop),
            };
        }
        if !response.status().is_success() {
            let rejection = Rejection::read(response).await;
            let is_session_lost =
                rejection.suggests_lost_session() && self.replace_if_lost(request, session).await?;
            // A tool call is sent again only if it cannot have been carried out.
            let resends = match is_session_lost {
                true => rejection.is_for_lost_session() || request.method() != Some("tools/call"),
                false => {
                    rejection.status == StatusCode::BAD_REQUEST
                        && self.refresh_tool_headers(request).await
                }
            };
            if !resends {
                self.pass_on(rejection.answer(request, is_session_lost)).await;
                return Ok(());
            }
            response = self.send(request).await?;
        }
        let mut resume_point = ResumePoint::default();
        while response.status().is_success() {
            let status = response.status();
            let received = self.receive(response, Some(request), &mut resume_point).await;
            let can_resume =
                request_version(request).is_none() && resume_point.last_event.is_some();
            match received {
                Ok(true) => return Ok(()),
                Err(refusal) if !can_resume || refusal.code == Code::TooLarge => {
                    return Err(refusal);
                }
                Ok(false) if !can_resume => return Err(no_reply(status)),
                _ => sleep(resume_point.reconnect_delay()).await,
            }
            response = self.get(&resume_point).await?;
        }
        self.pass_on(Rejection::read(response).await.answer(request, false)).await;
        Ok(())
    }

    async fn send(&self, message: &RpcMessage) -> Result<Response, Refusal> {
        let begins = message.method() == Some("initialize");
        let headers = if begins { Vec::new() } else { self.headers.lock().of(message) };
        let request = self.request(Method::POST, headers).header(CONTENT_TYPE, "application/json");
        let response = request.body(message.text.clone()).send().await.map_err(unreachable)?;
        if begins && response.status().is_success() {
            let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok());
            let mut headers = self.headers.lock();
            (headers.session, headers.initialize) =
                (session.map(Into::into), Some(message.clone()));
        } else if message.method() == Some(INITIALIZED) {
            self.initialized.notify_one();
        }
        Ok(response)
    }

    async fn get(&self, resume_point: &ResumePoint) -> Result<Response, Refusal> {
        let mut headers = self.headers.lock().of_session();
        headers.extend(resume_point.last_event.clone().map(|id| ("Last-Event-ID".into(), id)));
        self.request(Method::GET, headers).send().await.map_err(unreachable)
    }

    /// Begins a new session if the server has forgotten the one that `request` was sent in, with the
    /// headers `session`, and says whether it had. A ping tells that from a fault of the request.
    async fn replace_if_lost(
        &self,
        request: &RpcMessage,
        session: Vec<(String, String)>,
    ) -> Result<bool, Refusal> {
        let id = session.iter().find(|(name, _)| name == SESSION).map(|(_, id)| id.clone());
        if id.is_none()
            || request.method() == Some("initialize")
            || request_version(request).is_some()
        {
            return Ok(false);
        }
        let ping = json!({"jsonrpc": "2.0", "id": "asof", "method": "ping"}).to_string();
        let ping =
            self.request(Method::POST, session).header(CONTENT_TYPE, "application/json").body(ping);
        let Ok(response) = ping.timeout(SETUP_TIMEOUT).send().await else { return Ok(false) };
        let is_lost = Rejection::read(response).await.suggests_lost_session();
        if is_lost {
            self.renew(id).await?;
        }
        Ok(is_lost)
    }

    /// Repeats the handshake, unless another request has already replaced the `expired` session.
    async fn renew(&self, expired: Option<String>) -> Result<(), Refusal> {
        let _renewing = self.renewal.lock().await;
        let initialize = {
            let headers = self.headers.lock();
            headers.initialize.clone().filter(|_| headers.session == expired)
        };
        let Some(initialize) = initialize else { return Ok(()) };
        let handshake = async {
            let response = self.send(&initialize).await?;
            if !response.status().is_success() {
                return Err(no_reply(response.status()));
            }
            ResponseReader::of(response).next(&mut ResumePoint::default()).await?;
            self.send(&RpcMessage::new(json!({"jsonrpc": "2.0", "method": INITIALIZED}))).await
        };
        let renewed = timeout(SETUP_TIMEOUT, handshake).await;
        renewed.map_err(|_| timed_out(SETUP_TIMEOUT))?.map(drop)
    }

    /// Lists the tools again, and says whether a refused call now gets other headers. A client on
    /// stdio knows nothing of those, and need not have listed the tools itself.
    async fn refresh_tool_headers(&self, call: &RpcMessage) -> bool {
        if call.method() != Some("tools/call") || request_version(call).is_none() {
            return false;
        }
        let sent = self.headers.lock().of(call);
        let mut params = json!({"_meta": call.json["params"]["_meta"]});
        let listing = async {
            loop {
                let list = json!({"jsonrpc": "2.0", "id": "asof", "method": "tools/list", "params": params});
                let mut body = ResponseReader::of(self.send(&RpcMessage::new(list)).await.ok()?);
                let page = loop {
                    let text = body.next(&mut ResumePoint::default()).await.ok()??;
                    if let Ok(response) = RpcMessage::parse(text)
                        && response.method().is_none()
                    {
                        break response.into_reply();
                    }
                };
                self.headers.lock().learn("tools/list", &page);
                params["cursor"] = page["nextCursor"].as_str()?.into();
            }
        };
        let _: Result<Option<()>, _> = timeout(SETUP_TIMEOUT, listing).await;
        self.headers.lock().of(call) != sent
    }

    /// Receives the messages that the server sends on its own, in each session. Not every server
    /// offers this stream.
    async fn listen(&self) {
        loop {
            self.initialized.notified().await;
            let mut resume_point = ResumePoint::default();
            while let Ok(response) = self.get(&resume_point).await
                && response.status().is_success()
                && ResponseReader::is_event_stream(&response)
            {
                drop(self.receive(response, None, &mut resume_point).await);
                sleep(resume_point.reconnect_delay()).await;
            }
        }
    }

    /// Passes on the messages of a response, and returns whether one of them answered `request`.
    async fn receive(
        &self,
        response: Response,
        request: Option<&RpcMessage>,
        resume_point: &mut ResumePoint,
    ) -> Result<bool, Refusal> {
        let is_event_stream = ResponseReader::is_event_stream(&response);
        let mut body = ResponseReader::of(response);
        while let Some(text) = body.next(resume_point).await? {
            let message = match (RpcMessage::parse(text), request) {
                (_, None) if !is_event_stream => break,
                (Ok(message), Some(request))
                    if !is_event_stream && message.error_object().is_some() =>
                {
                    message.answering(request)
                }
                (Ok(message), _) => message,
                (Err(text), _) => match unreadable(&text) {
                    Incoming::Failed(_, refusal) => {
                        // The unreadable message was the response, so resuming the stream would not
                        // help.
                        resume_point.last_event = None;
                        return Err(refusal);
                    }
                    noise if is_event_stream => {
                        self.pass_on(noise).await;
                        continue;
                    }
                    _ => break,
                },
            };
            if self.deliver(message, request).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Passes on one message, and returns whether it answers `request`.
    async fn deliver(&self, message: RpcMessage, request: Option<&RpcMessage>) -> bool {
        let answered =
            request.filter(|request| message.method().is_none() && message.id() == request.id());
        if let Some(method) = answered.and_then(RpcMessage::method) {
            self.headers.lock().learn(method, &message.json["result"]);
        }
        // Some servers report a lost session under status 200.
        let session = self.headers.lock().of_session();
        let incoming = match answered.zip(message.error_object()) {
            Some((request, error))
                if names_session(&error.to_string())
                    && self.replace_if_lost(request, session).await != Ok(false) =>
            {
                let cause = Code::Unavailable.because("the upstream has forgotten the session");
                Incoming::Outage(message, cause)
            }
            _ => Incoming::Message(message),
        };
        self.pass_on(incoming).await;
        answered.is_some()
    }

    async fn pass_on(&self, incoming: Incoming) {
        // Nobody listens once the link is closed.
        drop(self.incoming.send(incoming).await);
    }
}

fn unreachable(cause: reqwest::Error) -> Refusal {
    Code::Unavailable.because(format!("cannot reach the upstream: {}", root_cause(cause)))
}
