//! A proxy between a client on stdio and a live server. It passes messages on unchanged, and traces
//! them.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use asof_gateway::{InputLine, log_line, read_lines};
use asof_policies::Instant;
use asof_store::{Journal, Receipt, Store, StoreError, wall_clock};
use asof_trace::{Body, Call, Code, Ending, Refusal};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, sync::mpsc, time::Instant as Moment};
use tokio_util::sync::CancellationToken;

use crate::{
    Address, Environment, LiveError,
    link::{Incoming, RpcMessage, UpstreamLink},
    recorded::{
        ENDED_UNANSWERED, MAX_IN_FLIGHT_REQUESTS, Recording, end_recording, record_request,
        recorded_call,
    },
    replay::Fingerprinter,
};

/// How many lines that are not MCP are traced between two requests. A server may print without end.
const MAX_NON_MCP_LINES: usize = 16;
/// How long an answer is still waited for, once its request is cancelled or its client has left.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
/// This method has no timeout, since its response comes only when the subscription ends.
const SUBSCRIBE_METHOD: &str = "subscriptions/listen";
const NO_TIMEOUT: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

/// A running proxy that traces the traffic between one client and one server.
pub struct Recorder {
    link: UpstreamLink,
    store: Store,
    journal: Journal,
    fingerprinter: Fingerprinter,
    server: String,
    timeout: Duration,
    /// The requests that await a response, by the JSON text of their ids.
    in_flight: HashMap<String, PendingRequest>,
    /// The ids of the latest requests that the recorder itself answered with an error.
    failed_ids: VecDeque<String>,
    /// Messages for the client, each to be sent once its entry is committed.
    outbox: Vec<(Receipt, String)>,
    non_mcp_lines: usize,
}

/// A client's request that the server has not yet answered.
struct PendingRequest {
    request: Value,
    at: Instant,
    deadline: Moment,
    /// The client no longer wants the answer.
    cancelled: bool,
}

impl Recorder {
    pub async fn start(recording: Recording, store: Store) -> Result<Self, LiveError> {
        let mut environment = Environment::default();
        let link = UpstreamLink::open(&match &recording.address {
            // The words are the client's own, which a `${…}` may be part of.
            Address::Command { words, .. } => {
                environment.note_command(words);
                recording.address.clone()
            }
            Address::Url { .. } => environment.resolve(&recording.address)?,
        })?;
        let (journal, fingerprinter) = match recording.begin(&environment.secrets, &store).await {
            Ok(begun) => begun,
            Err(cause) => {
                link.close().await;
                return Err(cause);
            }
        };
        Ok(Self {
            link,
            store,
            journal,
            fingerprinter,
            server: recording.server_name(),
            timeout: recording.timeout,
            in_flight: HashMap::new(),
            failed_ids: VecDeque::new(),
            outbox: Vec::new(),
            non_mcp_lines: 0,
        })
    }

    /// Serves until the client or the server is gone, and says which. No child is left.
    pub async fn serve(mut self, interrupt: &CancellationToken) -> Result<Ending, StoreError> {
        let (lines, mut from_client) = mpsc::channel(32);
        tokio::spawn(read_lines(tokio::io::stdin(), lines, |line| line));
        let (to_client, queue) = mpsc::channel(256);
        let writer = tokio::spawn(write_to_client(queue));

        let relayed = interrupt.run_until_cancelled(self.relay(&mut from_client, &to_client)).await;
        let ending = relayed.unwrap_or(Ending::ServerStopped);
        let cause = match &ending {
            Ending::Failed { cause } => cause.as_str(),
            _ => ENDED_UNANSWERED,
        };
        self.fail(|_| true, &Code::Unavailable.because(cause));
        let stored = end_recording(&mut self.journal, ending.clone(), &self.store);

        let outbox = self.outbox;
        let flushed = async move {
            for message in outbox {
                drop(to_client.send(message).await);
            }
            drop(to_client);
            writer.await.unwrap_or(Ok(()))
        };
        let ((), flushed) =
            tokio::join!(self.link.close(), tokio::time::timeout(DRAIN_TIMEOUT, flushed));
        flushed.unwrap_or(Ok(())).and(stored.await).map(|()| ending)
    }

    async fn relay(
        &mut self,
        from_client: &mut mpsc::Receiver<InputLine>,
        to_client: &mpsc::Sender<(Receipt, String)>,
    ) -> Ending {
        let (mut client_closed, mut expiry_check) =
            (false, tokio::time::interval(Duration::from_millis(100)));
        while !client_closed || !self.in_flight.is_empty() {
            tokio::select! {
                line = from_client.recv(), if !client_closed => match line {
                    Some(line) => match self.admit(line) {
                        Ok(message) => self.link.send(message),
                        Err(refusal) => self.send_to_client(refusal.text),
                    },
                    None => {
                        client_closed = true;
                        self.shorten_deadlines();
                    }
                },
                incoming = self.link.incoming.recv() => match incoming.unwrap_or(Incoming::Closed("the upstream is gone".into())) {
                    Incoming::Message(message) => self.handle_server_message(message, None),
                    Incoming::Outage(message, refusal) => {
                        self.record_upstream_error(&refusal.message);
                        self.handle_server_message(message, Some(&refusal));
                    }
                    Incoming::Failed(id, refusal) => {
                        self.record_upstream_error(&refusal.message);
                        self.fail(|pending| id.as_ref().is_none_or(|id| *id == pending.request["id"]), &refusal);
                    }
                    Incoming::NotMcp(_) if self.non_mcp_lines >= MAX_NON_MCP_LINES => {}
                    Incoming::NotMcp(message) => {
                        self.non_mcp_lines += 1;
                        self.record_upstream_error(&message);
                    }
                    Incoming::Log(line) => log_line(&self.server, &self.journal.redactor.text(&line)),
                    Incoming::Closed(cause) => {
                        self.record_upstream_error(&cause);
                        return Ending::Failed { cause };
                    }
                },
                _ = expiry_check.tick(), if !self.in_flight.is_empty() => self.expire_overdue(client_closed),
                // The client has stopped reading, or the store has failed.
                () = to_client.closed() => break,
            }
            for message in std::mem::take(&mut self.outbox) {
                drop(to_client.send(message).await);
            }
        }
        Ending::Exited
    }

    /// Called when the client closes stdin. Waits briefly for the responses that it may still read,
    /// and not at all for the others.
    fn shorten_deadlines(&mut self) {
        for pending in self.in_flight.values_mut() {
            pending.cancelled |= pending.request["method"] == SUBSCRIBE_METHOD;
            let grace = if pending.cancelled { Duration::ZERO } else { DRAIN_TIMEOUT };
            pending.deadline = pending.deadline.min(Moment::now() + grace);
        }
    }

    /// The message to forward to the server, or the refusal of a line that could not be traced.
    fn admit(&mut self, line: InputLine) -> Result<RpcMessage, RpcMessage> {
        let invalid = |id: Option<&Value>, cause| RpcMessage::error(id, INVALID_REQUEST, cause);
        let text = match line {
            InputLine::Text(text) => text,
            InputLine::TooLong(id) => {
                Err(invalid(id.as_ref(), "the message is larger than 16 MiB"))?
            }
        };
        let message = RpcMessage::parse(text).map_err(|text| {
            let envelope = asof_gateway::Envelope::of(text.as_bytes());
            match serde_json::from_str::<IgnoredAny>(&text) {
                Ok(_) => invalid(envelope.request_id(), "this is not one JSON-RPC message"),
                Err(_) => RpcMessage::error(envelope.request_id(), PARSE_ERROR, "this is not JSON"),
            }
        })?;
        match (message.method(), message.id()) {
            (None, _) => {}
            // A lax server would carry it out, and give no answer to trace.
            (Some(method), None) if !method.starts_with("notifications/") => {
                return Err(invalid(None, "a request needs an id"));
            }
            (Some(method), Some(id)) => {
                let is_full = self.in_flight.len() >= MAX_IN_FLIGHT_REQUESTS;
                if is_full || self.in_flight.contains_key(&id.to_string()) {
                    let cause = "this id is in use, or too many requests are under way";
                    return Err(invalid(Some(id), cause));
                }
                self.non_mcp_lines = 0;
                self.journal.redactor.learn_from(&message.json["params"]["arguments"]);
                let timeout = if method == SUBSCRIBE_METHOD { NO_TIMEOUT } else { self.timeout };
                let pending = PendingRequest {
                    request: message.json.clone(),
                    at: wall_clock(),
                    deadline: Moment::now() + timeout.min(NO_TIMEOUT),
                    cancelled: false,
                };
                self.in_flight.insert(id.to_string(), pending);
            }
            (Some(_), None) => {
                let cancelled = message.cancelled_id();
                if let Some(pending) = cancelled.and_then(|id| self.in_flight.get_mut(&id)) {
                    pending.cancelled = true;
                    pending.deadline = pending.deadline.min(Moment::now() + DRAIN_TIMEOUT);
                }
            }
        }
        Ok(message)
    }

    fn handle_server_message(&mut self, mut message: RpcMessage, outage: Option<&Refusal>) {
        let text = std::mem::take(&mut message.text);
        if let Some(method) = message.method() {
            // An audit must see whatever may carry content to the client.
            let params = &message.json["params"];
            let has_content = match method {
                "ping" | "roots/list" => false,
                "notifications/message" => true,
                _ => message.id().is_some() || params["message"].is_string(),
            };
            if has_content {
                let (method, params) = (method.to_owned(), params.clone());
                self.journal.record(Body::Exchange { method, params, reply: Value::Null });
            }
        } else {
            let id = message.id().map(Value::to_string).unwrap_or_default();
            match self.in_flight.remove(&id) {
                Some(pending) => self.record(pending, Ok(message.into_reply()), outage),
                // The client has already received an error for this request, and must not get a
                // second response.
                None if self.failed_ids.contains(&id) => {
                    return self.record_upstream_error(&format!(
                        "the answer to request {id} came too late"
                    ));
                }
                // Whatever reaches the client is in the trace, even an answer to nothing.
                None => self.journal.record(Body::Exchange {
                    method: String::new(),
                    params: Value::Null,
                    reply: message.into_reply(),
                }),
            }
        }
        self.send_to_client(text);
    }

    fn expire_overdue(&mut self, client_closed: bool) {
        let now = Moment::now();
        self.fail(
            |pending| pending.deadline <= now && pending.cancelled,
            &Code::Timeout.because("the client cancelled the request"),
        );
        self.in_flight
            .values()
            // A handshake may not be cancelled.
            .filter(|pending| pending.deadline <= now && pending.request["method"] != "initialize")
            .for_each(|pending| self.link.cancel(&pending.request["id"]));
        let waited = if client_closed { DRAIN_TIMEOUT.min(self.timeout) } else { self.timeout };
        self.fail(|pending| pending.deadline <= now, &super::timed_out(waited));
    }

    /// Answers the selected requests with an error. For a tool call the error is sent as a tool
    /// result, so that the model can read it.
    fn fail(&mut self, which: impl Fn(&PendingRequest) -> bool, refusal: &Refusal) {
        let mut failed: Vec<_> = self.in_flight.extract_if(|_, pending| which(pending)).collect();
        failed.sort_by_key(|(_, pending)| pending.at);
        for (_, pending) in failed {
            let id = &pending.request["id"];
            self.failed_ids.push_front(id.to_string());
            self.failed_ids.truncate(MAX_IN_FLIGHT_REQUESTS);
            let answer = match pending.request["method"] == "tools/call" {
                true => RpcMessage::result(id, &super::tool_error(&refusal.body())),
                false => RpcMessage::error(Some(id), INTERNAL_ERROR, &refusal.message),
            };
            let answer = (!pending.cancelled).then_some(answer.text);
            self.record(pending, Err(refusal), Some(refusal));
            answer.into_iter().for_each(|answer| self.send_to_client(answer));
        }
        drop(self.journal.send(&self.store));
    }

    fn record(
        &mut self,
        PendingRequest { mut request, at, .. }: PendingRequest,
        reply: Result<Value, &Refusal>,
        outage: Option<&Refusal>,
    ) {
        let (method, mut params) =
            (request["method"].as_str().unwrap_or_default().to_owned(), request["params"].take());
        let body = match (method.as_str(), params["name"].as_str()) {
            ("ping", _) => return,
            ("tools/call", Some(tool)) => {
                let tool = tool.to_owned();
                let arguments = params.get_mut("arguments").map_or_else(|| json!({}), Value::take);
                Body::Call(recorded_call(Call::new(tool, arguments, at), reply, outage).into())
            }
            _ => Body::Exchange { method, params, reply: reply.unwrap_or_else(Refusal::body) },
        };
        record_request(&mut self.journal, &self.fingerprinter, body);
    }

    fn record_upstream_error(&mut self, message: &str) {
        let message = self.journal.redactor.excerpt(message);
        tracing::warn!("{}", message.escape_debug());
        self.journal.record(Body::UpstreamError { upstream: self.server.clone(), message });
        drop(self.journal.send(&self.store));
    }

    fn send_to_client(&mut self, text: String) {
        self.outbox.push((self.journal.send(&self.store), text));
    }
}

/// Stops at the first message whose entry could not be stored, so that none goes out untraced.
async fn write_to_client(mut queue: mpsc::Receiver<(Receipt, String)>) -> Result<(), StoreError> {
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
