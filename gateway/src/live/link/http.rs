//! A server behind a URL, over streamable HTTP.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use serde_json::json;
use tokio::{
    sync::{Notify, mpsc},
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};

use super::{
    Incoming, LiveError, Message,
    body::{Body, Bookmark},
    headers::{Headers, SESSION, named_version},
    unreadable,
};
use crate::{Code, Refusal, http_client};

/// How long a message that those after it depend on may hold them up.
const PATIENCE: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 3;
const INITIALIZED: &str = "notifications/initialized";

pub(super) struct Session {
    client: Client,
    url: Url,
    headers: Mutex<Headers>,
    incoming: mpsc::Sender<Incoming>,
    /// Held while a session that the server has forgotten is replaced.
    renewal: tokio::sync::Mutex<()>,
    /// A handshake is complete.
    greeted: Notify,
}

impl Session {
    pub(super) fn new(
        url: &str,
        headers: &[(String, String)],
        incoming: mpsc::Sender<Incoming>,
    ) -> Result<Arc<Self>, LiveError> {
        let url = Url::parse(url).map_err(|cause| LiveError(cause.to_string()))?;
        let mut fixed = HeaderMap::new();
        for (name, value) in headers {
            let (Ok(header), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(LiveError(format!(
                    "the header `{name}` has a name or a value that HTTP does not allow"
                )));
            };
            value.set_sensitive(true);
            fixed.append(header, value);
        }
        // Servers redirect `/mcp` to `/mcp/`. To another origin, those headers must not follow.
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |next| {
            let keeps_body = matches!(next.status().as_u16(), 307 | 308);
            match keeps_body
                && next.url().origin() == origin
                && next.previous().len() <= MOST_REDIRECTS
            {
                true => next.follow(),
                false => next.stop(),
            }
        });
        let client = http_client(&url).default_headers(fixed).redirect(redirects);
        let client = client.build().map_err(|cause| LiveError(cause.to_string()))?;
        let (headers, renewal, greeted) = Default::default();
        Ok(Arc::new(Self { client, url, headers, incoming, renewal, greeted }))
    }

    pub(super) async fn drive(self: Arc<Self>, mut outgoing: mpsc::UnboundedReceiver<Message>) {
        let mut tasks = JoinSet::new();
        let sending = async {
            // From 2026-07-28 on, a request is cancelled by closing its stream.
            let mut closable: HashMap<String, AbortHandle> = HashMap::new();
            while let Some(message) = outgoing.recv().await {
                while tasks.try_join_next().is_some() {}
                closable.retain(|_, task| !task.is_finished());
                if let Some(id) = message.cancels() {
                    let closed = closable.remove(&id).map(|task| task.abort());
                    if closed.is_some() || self.headers.lock().hello.is_none() {
                        continue;
                    }
                }
                let asks = message.method().filter(|method| *method != "initialize");
                let id = asks.and(message.id()).map(ToString::to_string);
                let is_closable = named_version(&message).is_some();
                let mut task = Box::pin(self.clone().post(message));
                match id {
                    Some(id) if is_closable => drop(closable.insert(id, tasks.spawn(task))),
                    None if timeout(PATIENCE, &mut task).await.is_ok() => {}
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
            let headers = self.headers.lock().of_session();
            drop(
                timeout(Duration::from_secs(1), self.request(Method::DELETE, headers).send()).await,
            );
        }
    }

    fn request(&self, method: Method, headers: Vec<(String, String)>) -> RequestBuilder {
        let request = self
            .client
            .request(method, self.url.clone())
            .header(ACCEPT, "application/json, text/event-stream");
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    async fn post(self: Arc<Self>, message: Message) {
        let asked = message.method().and(message.id()).map(|_| &message);
        if let Err(refusal) = self.exchange(&message, asked).await {
            self.pass_on(match asked {
                Some(asked) => Incoming::Failed(asked.id().cloned(), refusal),
                None => Incoming::Noise(refusal.message),
            })
            .await;
        }
    }

    async fn exchange(&self, message: &Message, asked: Option<&Message>) -> Result<(), Refusal> {
        let session = {
            let _settled = self.renewal.lock().await;
            self.headers.lock().session.clone()
        };
        let mut response = self.send(message).await?;
        // The server has forgotten the session, and so has not acted on the request.
        if response.status() == StatusCode::NOT_FOUND && session.is_some() && asked.is_some() {
            self.renew(session).await?;
            response = self.send(message).await?;
        } else if response.status() == StatusCode::BAD_REQUEST && self.lacked_headers(message).await
        {
            response = self.send(message).await?;
        }
        let mut mark = Bookmark::default();
        loop {
            let status = response.status();
            let received = self.receive(response, asked, &mut mark).await;
            let can_resume = asked.is_some_and(|asked| named_version(asked).is_none())
                && status.is_success()
                && mark.last_event.is_some();
            match received {
                Ok(true) => return Ok(()),
                Ok(false) if asked.is_none() && status.is_success() => return Ok(()),
                Err(refusal) if !can_resume || refusal.code == Code::TooLarge => {
                    return Err(refusal);
                }
                Ok(false) if !can_resume => return Err(no_reply(status)),
                _ => sleep(mark.pause()).await,
            }
            response = self.get(&mark).await?;
        }
    }

    async fn send(&self, message: &Message) -> Result<Response, Refusal> {
        let begins = message.method() == Some("initialize");
        let headers = if begins { Vec::new() } else { self.headers.lock().of(message) };
        let request = self.request(Method::POST, headers).header(CONTENT_TYPE, "application/json");
        let response = request.body(message.text.clone()).send().await.map_err(unreachable)?;
        if begins && response.status().is_success() {
            let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok());
            let mut headers = self.headers.lock();
            (headers.session, headers.hello) = (session.map(Into::into), Some(message.clone()));
        } else if message.method() == Some(INITIALIZED) {
            self.greeted.notify_one();
        }
        Ok(response)
    }

    async fn get(&self, mark: &Bookmark) -> Result<Response, Refusal> {
        let mut headers = self.headers.lock().of_session();
        headers.extend(mark.last_event.clone().map(|id| ("Last-Event-ID".into(), id)));
        self.request(Method::GET, headers).send().await.map_err(unreachable)
    }

    /// Repeats the handshake, unless another request has done so since it used `forgotten`.
    async fn renew(&self, forgotten: Option<String>) -> Result<(), Refusal> {
        let _renewing = self.renewal.lock().await;
        let hello = {
            let headers = self.headers.lock();
            headers.hello.clone().filter(|_| headers.session == forgotten)
        };
        let Some(hello) = hello else { return Ok(()) };
        let handshake = async {
            let (mut reply, mut mark) = (Body::of(self.send(&hello).await?), Bookmark::default());
            reply.next(&mut mark).await?;
            self.send(&Message::new(json!({"jsonrpc": "2.0", "method": INITIALIZED}))).await
        };
        let shaken = timeout(PATIENCE, handshake).await;
        shaken.map_err(|_| crate::live::timed_out(PATIENCE))?.map(drop)
    }

    /// Lists the tools again, and says whether a refused call now gets other headers. A client on
    /// stdio knows nothing of those, and need not have listed the tools itself.
    async fn lacked_headers(&self, call: &Message) -> bool {
        if call.method() != Some("tools/call") || named_version(call).is_none() {
            return false;
        }
        let sent = self.headers.lock().of(call);
        let mut params = json!({"_meta": call.json["params"]["_meta"]});
        let listing = async {
            loop {
                let list = json!({"jsonrpc": "2.0", "id": "asof", "method": "tools/list", "params": params});
                let mut body = Body::of(self.send(&Message::new(list)).await.ok()?);
                let page = loop {
                    let text = body.next(&mut Bookmark::default()).await.ok()??;
                    if let Ok(response) = Message::parse(text)
                        && response.method().is_none()
                    {
                        break response.into_reply();
                    }
                };
                self.headers.lock().learn("tools/list", &page);
                params["cursor"] = page["nextCursor"].as_str()?.into();
            }
        };
        let _: Result<Option<()>, _> = timeout(PATIENCE, listing).await;
        self.headers.lock().of(call) != sent
    }

    /// Hears what the server sends unasked, in each session. Not every server offers that.
    async fn listen(&self) {
        loop {
            self.greeted.notified().await;
            let mut mark = Bookmark::default();
            while let Ok(response) = self.get(&mark).await
                && response.status().is_success()
                && Body::streams(&response)
            {
                drop(self.receive(response, None, &mut mark).await);
                sleep(mark.pause()).await;
            }
        }
    }

    /// Passes on the messages of a response, and says whether one answered what was `asked`.
    async fn receive(
        &self,
        response: Response,
        asked: Option<&Message>,
        mark: &mut Bookmark,
    ) -> Result<bool, Refusal> {
        let streams = Body::streams(&response);
        let mut body = Body::of(response);
        while let Some(text) = body.next(mark).await? {
            let message = match (Message::parse(text), asked) {
                (_, None) if !streams => break,
                // A server that refuses a request unread cannot name its id.
                (Ok(Message { mut json, .. }), Some(asked))
                    if !streams && json.get("error").is_some() && json.get("id") != asked.id() =>
                {
                    json["id"] = asked.json["id"].clone();
                    Message::new(json)
                }
                (Ok(message), _) => message,
                (Err(text), _) => match unreadable(&text) {
                    Incoming::Failed(_, refusal) => {
                        // That was the answer, so there is no more to ask for.
                        mark.last_event = None;
                        return Err(refusal);
                    }
                    noise if streams => {
                        self.pass_on(noise).await;
                        continue;
                    }
                    _ => break,
                },
            };
            if self.deliver(message, asked).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the message answers what was `asked`.
    async fn deliver(&self, message: Message, asked: Option<&Message>) -> bool {
        let answered =
            asked.filter(|asked| message.method().is_none() && message.id() == asked.id());
        if let Some(method) = answered.and_then(Message::method) {
            self.headers.lock().learn(method, &message.json["result"]);
        }
        self.pass_on(Incoming::Message(message)).await;
        answered.is_some()
    }

    async fn pass_on(&self, incoming: Incoming) {
        // Nobody listens once the link is closed.
        drop(self.incoming.send(incoming).await);
    }
}

fn no_reply(status: StatusCode) -> Refusal {
    let hint = match status.as_u16() {
        300..=399 => "; give the URL that it redirects to",
        401 | 403 => "; check the headers that carry its credential",
        404 | 405 => "; give the URL of its streamable HTTP endpoint, which often ends in /mcp",
        _ => "",
    };
    let message =
        format!("the upstream answered with HTTP status {status}, and no MCP reply{hint}");
    Code::Unavailable.because(message)
}

fn unreachable(cause: reqwest::Error) -> Refusal {
    let cause = cause.without_url();
    let root =
        std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source())
            .last();
    Code::Unavailable.because(format!("cannot reach the upstream: {}", root.unwrap_or(&cause)))
}
