//! Stands between a client on stdio and a live server. It changes nothing, and keeps a trace.

use std::{
    collections::{HashMap, VecDeque},
    path::Path,
    time::Duration,
};

use asof_policies::{Actor, Instant, RunId};
use asof_sim_services::Address;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, sync::mpsc, time::Instant as Moment};
use tokio_util::sync::CancellationToken;

use super::{
    Environment, LiveError, excerpt,
    link::{Incoming, Line, Link, Message, read_lines},
};
use crate::{
    Code, Refusal, Store, StoreError,
    journal::{Journal, Receipt},
    random_token,
    redact::Redactor,
    trace::{self, Act, Body, Call, Ending, Live, Reading, Start},
};

const MOST_IN_FLIGHT: usize = 4096;
/// Lines of noise that are traced between two requests. A server may print without end.
const MOST_NOISE: usize = 16;
/// How long an answer is still waited for, once its request is cancelled or its client has left.
const LINGER: Duration = Duration::from_secs(5);
/// Its response comes only when the subscription ends.
const ENDLESS: &str = "subscriptions/listen";
const FOR_EVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

pub struct Recording {
    pub address: Address,
    pub actor: Actor,
    /// JSON pointers to further fields that the store must not hold.
    pub redact: Vec<String>,
    /// How long the server has for one request.
    pub timeout: Duration,
}

pub struct Recorder {
    link: Link,
    store: Store,
    journal: Journal,
    server: String,
    timeout: Duration,
    /// By the JSON of their ids.
    in_flight: HashMap<String, Asked>,
    /// The latest ids that were answered in the server's place.
    given_up: VecDeque<String>,
    /// Messages for the client, each to be sent once its entry is committed.
    outbox: Vec<(Receipt, String)>,
    noise: usize,
}

struct Asked {
    request: Value,
    at: Instant,
    deadline: Moment,
    /// The client no longer wants the answer.
    cancelled: bool,
}

impl Recorder {
    pub async fn start(recording: Recording, store: Store) -> Result<Self, LiveError> {
        let Recording { address, actor, redact, timeout } = recording;
        let (server, mut environment) = (server_name(&address), Environment::default());
        let link = Link::open(&match &address {
            // The words are the client's own, which a `${…}` may be part of.
            Address::Command { words, .. } => {
                environment.note_command(words);
                address
            }
            Address::Url { .. } => environment.resolve(&address)?,
        })?;
        let run = RunId::from(format!(
            "run-{}",
            random_token(8).map_err(|cause| LiveError(cause.to_string()))?
        ));
        let mut journal = Journal::new(run, Redactor::of_recording(&environment.secrets, redact));
        journal.record(Body::Start(Start::of_recording(actor, server.clone()).into()));
        if let Err(cause) = journal.send(&store).await {
            link.close().await;
            return Err(LiveError(cause.to_string()));
        }
        Ok(Self {
            link,
            store,
            journal,
            server,
            timeout,
            in_flight: HashMap::new(),
            given_up: VecDeque::new(),
            outbox: Vec::new(),
            noise: 0,
        })
    }

    /// Serves until the client or the server is gone, and says which. No child is left.
    pub async fn serve(mut self, interrupt: &CancellationToken) -> Result<Ending, StoreError> {
        let (lines, mut from_client) = mpsc::channel(32);
        tokio::spawn(read_lines(tokio::io::stdin(), lines, |line| line));
        let (to_client, queue) = mpsc::channel(256);
        let writer = tokio::spawn(write_out(queue));

        let relayed = interrupt.run_until_cancelled(self.relay(&mut from_client, &to_client)).await;
        let ending = relayed.unwrap_or(Ending::ServerStopped);
        let cause = match &ending {
            Ending::Failed { cause } => cause.as_str(),
            _ => "the recording ended before the upstream had answered",
        };
        self.fail(|_| true, &Code::Unavailable.because(cause));
        self.journal.record(Body::Endpoint(Reading::bare(ending.clone())));
        self.journal.record(Body::Final(Reading::bare(())));
        let stored = self.journal.send(&self.store);

        let outbox = self.outbox;
        let flushed = async move {
            for message in outbox {
                drop(to_client.send(message).await);
            }
            drop(to_client);
            writer.await.unwrap_or(Ok(()))
        };
        let ((), flushed) = tokio::join!(self.link.close(), tokio::time::timeout(LINGER, flushed));
        flushed.unwrap_or(Ok(())).and(stored.await).map(|()| ending)
    }

    async fn relay(
        &mut self,
        from_client: &mut mpsc::Receiver<Line>,
        to_client: &mpsc::Sender<(Receipt, String)>,
    ) -> Ending {
        let (mut has_left, mut sweep) = (false, tokio::time::interval(Duration::from_millis(100)));
        while !has_left || !self.in_flight.is_empty() {
            tokio::select! {
                line = from_client.recv(), if !has_left => match line {
                    Some(line) => self.hear_client(line),
                    None => {
                        has_left = true;
                        self.wind_down();
                    }
                },
                incoming = self.link.incoming.recv() => match incoming.unwrap_or(Incoming::Closed("the upstream is gone".into())) {
                    Incoming::Message(message) => self.hear_server(message),
                    Incoming::Failed(id, refusal) => {
                        self.fault(&refusal.message);
                        self.fail(|asked| id.as_ref().is_none_or(|id| *id == asked.request["id"]), &refusal);
                    }
                    Incoming::Noise(_) if self.noise >= MOST_NOISE => {}
                    Incoming::Noise(message) => {
                        self.noise += 1;
                        self.fault(&message);
                    }
                    Incoming::Log(line) => super::log(&self.server, &self.journal.redactor.text(&line)),
                    Incoming::Closed(cause) => {
                        self.fault(&cause);
                        return Ending::Failed { cause };
                    }
                },
                _ = sweep.tick(), if !self.in_flight.is_empty() => self.give_up_on_the_overdue(has_left),
                // The client has stopped reading, or the store has failed.
                () = to_client.closed() => break,
            }
            for message in std::mem::take(&mut self.outbox) {
                drop(to_client.send(message).await);
            }
        }
        Ending::Exited
    }

    /// The client has left. Only the answers that it may still read are waited for.
    fn wind_down(&mut self) {
        for asked in self.in_flight.values_mut() {
            asked.cancelled |= asked.request["method"] == ENDLESS;
            let patience = if asked.cancelled { Duration::ZERO } else { LINGER };
            asked.deadline = asked.deadline.min(Moment::now() + patience);
        }
    }

    /// What cannot be traced is not passed on.
    fn hear_client(&mut self, line: Line) {
        let refusal = |id, code, cause| Message::error(id, code, cause).text;
        let message = match line {
            Line::Text(text) => Message::parse(text).map_err(|text| {
                match serde_json::from_str::<IgnoredAny>(&text) {
                    Ok(_) => refusal(None, INVALID_REQUEST, "this is not one JSON-RPC message"),
                    Err(_) => refusal(None, PARSE_ERROR, "this is not JSON"),
                }
            }),
            Line::TooLong => {
                Err(refusal(None, INVALID_REQUEST, "the message is larger than 16 MiB"))
            }
        };
        let message = match message {
            Ok(message) => message,
            Err(refusal) => return self.tell_client(refusal),
        };
        match (message.method(), message.id()) {
            (None, _) => {}
            // A lax server would carry it out, and give no answer to trace.
            (Some(method), None) if !method.starts_with("notifications/") => {
                return self.tell_client(refusal(None, INVALID_REQUEST, "a request needs an id"));
            }
            (Some(_), Some(id))
                if self.in_flight.len() >= MOST_IN_FLIGHT
                    || self.in_flight.contains_key(&id.to_string()) =>
            {
                let cause = "this id is in use, or too many requests are under way";
                return self.tell_client(refusal(Some(id), INVALID_REQUEST, cause));
            }
            (Some(method), Some(id)) => {
                self.noise = 0;
                self.journal.redactor.learn_from(&message.json["params"]["arguments"]);
                let asked = Asked {
                    request: message.json.clone(),
                    at: trace::wall_clock(),
                    deadline: Moment::now()
                        + if method == ENDLESS { FOR_EVER } else { self.timeout.min(FOR_EVER) },
                    cancelled: false,
                };
                self.in_flight.insert(id.to_string(), asked);
            }
            (Some(_), None) => {
                if let Some(asked) = message.cancels().and_then(|id| self.in_flight.get_mut(&id)) {
                    (asked.cancelled, asked.deadline) =
                        (true, asked.deadline.min(Moment::now() + LINGER));
                }
            }
        }
        self.link.send(message);
    }

    fn hear_server(&mut self, mut message: Message) {
        let text = std::mem::take(&mut message.text);
        if message.method().is_none() {
            let id = message.id().map(Value::to_string).unwrap_or_default();
            match self.in_flight.remove(&id) {
                Some(asked) => self.record(asked, message.into_reply(), false),
                // A request has one response, and this one has had it.
                None if self.given_up.contains(&id) => {
                    return self.fault(&format!("the answer to request {id} came too late"));
                }
                // Whatever reaches the client is in the trace, even an answer to nothing.
                None => self.journal.record(Body::Exchange {
                    method: String::new(),
                    params: Value::Null,
                    reply: message.into_reply(),
                }),
            }
        }
        self.tell_client(text);
    }

    fn give_up_on_the_overdue(&mut self, has_left: bool) {
        let now = Moment::now();
        self.fail(
            |asked| asked.deadline <= now && asked.cancelled,
            &Code::Timeout.because("the client cancelled the request"),
        );
        self.in_flight
            .values()
            // A handshake may not be cancelled.
            .filter(|asked| asked.deadline <= now && asked.request["method"] != "initialize")
            .for_each(|asked| self.link.cancel(&asked.request["id"]));
        self.fail(
            |asked| asked.deadline <= now,
            &super::timed_out(if has_left { LINGER.min(self.timeout) } else { self.timeout }),
        );
    }

    /// Answers in the server's place. A tool's failure is a result, which the model gets to read.
    fn fail(&mut self, which: impl Fn(&Asked) -> bool, refusal: &Refusal) {
        let mut failed: Vec<_> =
            self.in_flight.extract_if(|_, asked| which(asked)).map(|(_, asked)| asked).collect();
        failed.sort_by_key(|asked| asked.at);
        for asked in failed {
            let id = &asked.request["id"];
            self.given_up.push_front(id.to_string());
            self.given_up.truncate(MOST_IN_FLIGHT);
            let answer = match asked.request["method"] == "tools/call" {
                true => {
                    let result = super::tool_error(&refusal.body());
                    Message::new(json!({"jsonrpc": "2.0", "id": id, "result": result}))
                }
                false => Message::error(Some(id), INTERNAL_ERROR, &refusal.message),
            };
            let answer = (!asked.cancelled).then_some(answer.text);
            self.record(asked, refusal.body(), true);
            answer.into_iter().for_each(|answer| self.tell_client(answer));
        }
        drop(self.journal.send(&self.store));
    }

    fn record(&mut self, Asked { mut request, at, .. }: Asked, reply: Value, failed: bool) {
        let (method, mut params) =
            (request["method"].as_str().unwrap_or_default().to_owned(), request["params"].take());
        match (method.as_str(), params["name"].as_str()) {
            ("ping", _) => {}
            ("tools/call", Some(tool)) => {
                let (tool, act) =
                    (tool.to_owned(), Act::Live(Live { failed, ..Live::default() }.into()));
                let arguments = params.get_mut("arguments").map_or_else(|| json!({}), Value::take);
                self.journal.record(Body::Call(
                    Call { reply: reply.into(), act: Some(act), ..Call::new(tool, arguments, at) }
                        .into(),
                ));
            }
            _ => self.journal.record(Body::Exchange { method, params, reply }),
        }
    }

    fn fault(&mut self, message: &str) {
        let message = excerpt(&self.journal.redactor.text(message));
        tracing::warn!("{}", message.escape_debug());
        self.journal.record(Body::UpstreamError { upstream: self.server.clone(), message });
        drop(self.journal.send(&self.store));
    }

    fn tell_client(&mut self, text: String) {
        self.outbox.push((self.journal.send(&self.store), text));
    }
}

/// Stops at the first message whose entry could not be stored, so that none goes out untraced.
async fn write_out(mut queue: mpsc::Receiver<(Receipt, String)>) -> Result<(), StoreError> {
    let (mut stdout, mut messages) = (tokio::io::stdout(), Vec::new());
    while queue.recv_many(&mut messages, 64).await > 0 {
        let mut lines = String::new();
        for (receipt, text) in messages.drain(..) {
            receipt.await?;
            lines.extend([text.as_str(), "\n"]);
        }
        if stdout.write_all(lines.as_bytes()).await.and(stdout.flush().await).is_err() {
            break;
        }
    }
    Ok(())
}

/// The program's or the host's name. The rest of an address may hold a credential.
fn server_name(address: &Address) -> String {
    let name = match address {
        Address::Command { words, .. } => words
            .first()
            .and_then(|program| Path::new(program).file_name()?.to_str().map(Into::into)),
        Address::Url { url, .. } => {
            reqwest::Url::parse(url).ok().and_then(|url| url.host_str().map(Into::into))
        }
    };
    name.unwrap_or_else(|| "upstream".into())
}
