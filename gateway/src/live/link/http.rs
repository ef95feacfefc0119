//! A server behind a URL, over streamable HTTP.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use sse_stream::SseStream;
use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinSet},
    time::timeout,
};

use super::{
    Incoming, LARGEST_MESSAGE, LiveError, Message,
    headers::{Headers, SESSION, named_version},
    noise, too_large,
};
use crate::{Code, Refusal, http_client};

/// How long a message that those after it depend on may hold them up.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Session {
    client: Client,
    url: Url,
    headers: Mutex<Headers>,
    incoming: mpsc::Sender<Incoming>,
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
        // A redirect could carry those headers to another host.
        let client = http_client(&url).default_headers(fixed).redirect(redirect::Policy::none());
        let client = client.build().map_err(|cause| LiveError(cause.to_string()))?;
        Ok(Arc::new(Self { client, url, headers: Mutex::default(), incoming }))
    }

    pub(super) async fn drive(self: Arc<Self>, mut outgoing: mpsc::UnboundedReceiver<Message>) {
        let mut tasks = JoinSet::new();
        let sending = async {
            // From 2026-07-28 on, a request is cancelled by closing its stream.
            let mut closable: HashMap<String, AbortHandle> = HashMap::new();
            while let Some(message) = outgoing.recv().await {
                while tasks.try_join_next().is_some() {}
                closable.retain(|_, task| !task.is_finished());
                let method = message.method().unwrap_or_default().to_owned();
                let cancelled = (method == "notifications/cancelled")
                    .then(|| message.json["params"]["requestId"].to_string());
                if let Some(task) = cancelled.and_then(|id| closable.remove(&id)) {
                    task.abort();
                    continue;
                }
                let (id, is_closable) =
                    (message.id().map(ToString::to_string), named_version(&message).is_some());
                let task = self.clone().post(message);
                match (method.as_str(), id) {
                    ("initialize", _) | ("", _) | (_, None) => drop(timeout(PATIENCE, task).await),
                    (_, Some(id)) if is_closable => drop(closable.insert(id, tasks.spawn(task))),
                    _ => drop(tasks.spawn(task)),
                }
                if method == "notifications/initialized" {
                    tasks.spawn(self.clone().listen());
                }
            }
        };
        tokio::select! {
            () = sending => {}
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
        let headers = self.headers.lock().of(&message);
        let request = self
            .request(Method::POST, headers)
            .header(CONTENT_TYPE, "application/json")
            .body(message.text.clone());
        let asked = message.method().and(message.id()).map(|_| &message);
        let outcome = match request.send().await {
            Ok(response) => self.receive(response, asked).await,
            Err(cause) => Err(unreachable(cause)),
        };
        if let Err(refusal) = outcome {
            self.pass_on(asked.map_or(Incoming::Noise(refusal.message.clone()), |asked| {
                Incoming::Failed(asked.id().cloned(), refusal)
            }))
            .await;
        }
    }

    /// Hears what the server sends unasked. Not every server offers that.
    async fn listen(self: Arc<Self>) {
        let headers = self.headers.lock().of_session();
        if let Ok(response) =
            self.request(Method::GET, headers).send().await.and_then(Response::error_for_status)
        {
            drop(self.receive(response, None).await);
        }
    }

    /// Passes on the messages of a response, up to the one that answers what was `asked`.
    async fn receive(&self, response: Response, asked: Option<&Message>) -> Result<(), Refusal> {
        let status = response.status();
        let header =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        if status == StatusCode::NOT_FOUND && self.headers.lock().session.take().is_some() {
            self.pass_on(Incoming::Closed("the upstream ended the session".into())).await;
            return Ok(());
        }
        if let Some(session) =
            header(SESSION).filter(|_| asked.and_then(Message::method) == Some("initialize"))
        {
            self.headers.lock().session = Some(session.to_owned());
        }
        let streams = header("content-type")
            .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"));

        let unparsed = AtomicUsize::new(0);
        let chunks = stream::try_unfold(response, async |mut response| {
            match response.chunk().await.map_err(|cause| io::Error::other(cause.without_url()))? {
                Some(chunk)
                    if unparsed.fetch_add(chunk.len(), Ordering::Relaxed) > LARGEST_MESSAGE =>
                {
                    Err(io::Error::other("too large"))
                }
                chunk => Ok(chunk.map(|chunk| (chunk, response))),
            }
        });
        let broken = |cause: &dyn std::fmt::Display| match unparsed.load(Ordering::Relaxed)
            > LARGEST_MESSAGE
        {
            true => too_large(),
            false => Code::Unavailable.because(format!("the upstream's reply broke off: {cause}")),
        };
        if streams {
            let mut events = std::pin::pin!(SseStream::from_bytes_stream(chunks));
            while let Some(event) = events.next().await {
                let event = event.map_err(|cause| broken(&cause))?;
                unparsed.store(0, Ordering::Relaxed);
                let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else {
                    continue;
                };
                match Message::parse(data) {
                    Ok(message) => {
                        let is_answer = self.deliver(message, asked).await;
                        if is_answer {
                            return Ok(());
                        }
                    }
                    Err(text) => self.pass_on(noise(&text)).await,
                }
            }
        } else {
            let body: Vec<_> = chunks.try_collect().await.map_err(|cause| broken(&cause))?;
            let body = Message::parse(String::from_utf8_lossy(&body.concat()).into_owned());
            if let (Ok(mut message), Some(asked)) = (body, asked) {
                // A server that refuses a request unread cannot name its id.
                if message.json.get("error").is_some() && message.id() != asked.id() {
                    message.json["id"] = asked.json["id"].clone();
                    message = Message::new(message.json);
                }
                if self.deliver(message, Some(asked)).await {
                    return Ok(());
                }
            }
        }
        match asked {
            None if status.is_success() => Ok(()),
            _ => Err(Code::Unavailable.because(format!(
                "the upstream answered with HTTP status {status}, and no MCP reply"
            ))),
        }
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

fn unreachable(cause: reqwest::Error) -> Refusal {
    let cause = cause.without_url();
    let root =
        std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source())
            .last();
    Code::Unavailable.because(format!("cannot reach the upstream: {}", root.unwrap_or(&cause)))
}
