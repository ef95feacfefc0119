//! The gateway's connection to an upstream, shared by all runs. It reconnects after a failure.

use std::{collections::HashMap, sync::Arc, time::Duration};

use asof_gateway::{ToolSpec, log_line};
use asof_store::Redactor;
use asof_trace::{Code, Refusal, mcp_result::rpc_error};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

use crate::{
    Address, Upstream,
    link::{Incoming, RpcMessage, UpstreamLink},
};

/// The last revision with a handshake, and the first without.
const HANDSHAKE_REVISION: &str = "2025-11-25";
const STATELESS_REVISION: &str = "2026-07-28";
/// A server may have to be downloaded before it first answers.
const MIN_STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
/// A server of an earlier revision need not answer `server/discover` at all.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_KEPT_FAULTS: usize = 16;
const MAX_TOOL_LIST_PAGES: usize = 1000;

/// Delivers the result of one request to its caller.
type ReplySender = oneshot::Sender<Result<Value, Refusal>>;

/// An MCP client for one upstream, which connects when it is first needed.
pub(super) struct Peer {
    name: String,
    address: Address,
    timeout: Duration,
    redactor: Redactor,
    faults: Arc<Mutex<Vec<String>>>,
    connection: tokio::sync::Mutex<Option<(PeerConnection, JoinHandle<()>)>>,
}

/// A handle on the task that runs one open connection.
#[derive(Clone)]
struct PeerConnection {
    commands: mpsc::UnboundedSender<PeerCommand>,
    is_stateless: bool,
}

/// An instruction to the task that runs a connection.
enum PeerCommand {
    Request(&'static str, Value, ReplySender),
    Notify(&'static str),
    /// Cancel the requests whose callers have stopped waiting.
    CancelAbandoned,
    Close,
}

impl Peer {
    pub(super) fn new(config: &Upstream, address: Address, secrets: &[String]) -> Self {
        Self {
            name: config.name.clone(),
            address,
            timeout: config.timeout,
            redactor: Redactor::new(secrets),
            faults: Arc::default(),
            connection: tokio::sync::Mutex::default(),
        }
    }

    pub(super) async fn call_tool(&self, params: Value) -> Result<Value, Refusal> {
        self.connected().await?.request("tools/call", params, self.timeout).await
    }

    pub(super) async fn tools(&self) -> Result<Vec<ToolSpec>, Refusal> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_TOOL_LIST_PAGES {
            let timeout = self.timeout.max(MIN_STARTUP_TIMEOUT);
            let page = self.connected().await?.request("tools/list", params, timeout).await?;
            let listed = page["tools"].as_array();
            let listed = listed.ok_or_else(|| {
                Code::Unavailable
                    .because(format!("it lists no tools: {}", page["error"]["message"]))
            })?;
            tools.extend(listed.iter().map(tool_spec));
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        Ok(tools)
    }

    pub(super) fn take_faults(&self) -> Vec<String> {
        std::mem::take(&mut self.faults.lock())
    }

    pub(super) async fn close(&self) {
        if let Some((connection, task)) = self.connection.lock().await.take() {
            connection.close(task).await;
        }
    }

    async fn connected(&self) -> Result<PeerConnection, Refusal> {
        let mut slot = self.connection.lock().await;
        if let Some((connection, _)) =
            slot.as_ref().filter(|(connection, _)| !connection.commands.is_closed())
        {
            return Ok(connection.clone());
        }
        let (mut connection, mut task) = self.open()?;
        let probe = connection.probe().await;
        let timeout = self.timeout.max(MIN_STARTUP_TIMEOUT);
        let mut ready = match probe {
            Ok(true) => Ok(true),
            _ => connection.initialize(timeout).await,
        };
        // Some servers exit, or stop reading, at a request that comes before the handshake.
        if probe.is_err() && ready.is_err() && matches!(self.address, Address::Command { .. }) {
            connection.close(task).await;
            (connection, task) = self.open()?;
            ready = connection.initialize(timeout).await;
        }
        match ready {
            Ok(is_stateless) => connection.is_stateless = is_stateless,
            Err(refusal) => {
                connection.close(task).await;
                return Err(refusal);
            }
        }
        *slot = Some((connection.clone(), task));
        Ok(connection)
    }

    fn open(&self) -> Result<(PeerConnection, JoinHandle<()>), Refusal> {
        let link = UpstreamLink::open(&self.address)
            .map_err(|cause| Code::Unavailable.because(cause.to_string()))?;
        let (commands, inbox) = mpsc::unbounded_channel();
        let (faults, redactor) = (self.faults.clone(), self.redactor.clone());
        let task = tokio::spawn(run_connection(link, inbox, faults, self.name.clone(), redactor));
        Ok((PeerConnection { commands, is_stateless: false }, task))
    }
}

fn client_info() -> Value {
    json!({"name": "asof", "version": env!("CARGO_PKG_VERSION")})
}

impl PeerConnection {
    /// Whether the server says that it speaks the stateless revision.
    async fn probe(&self) -> Result<bool, Refusal> {
        let reply = self.stateless().request("server/discover", json!({}), PROBE_TIMEOUT).await?;
        let versions = reply["supportedVersions"].as_array();
        Ok(versions.is_some_and(|versions| versions.contains(&STATELESS_REVISION.into())))
    }

    /// Makes the handshake, and says whether the server turns out to be stateless instead.
    async fn initialize(&self, timeout: Duration) -> Result<bool, Refusal> {
        let params = json!({"protocolVersion": HANDSHAKE_REVISION, "capabilities": {}, "clientInfo": client_info()});
        let reply = self.request("initialize", params, timeout).await?;
        let Some(error) = rpc_error(&reply) else {
            self.send(PeerCommand::Notify("notifications/initialized"));
            return Ok(false);
        };
        // A stateless server may have started too slowly for the probe.
        match self.stateless().request("tools/list", json!({}), PROBE_TIMEOUT).await {
            Ok(page) if page["tools"].is_array() => Ok(true),
            _ => Err(Code::Unavailable.because(format!("it refused `initialize`: {error}"))),
        }
    }

    fn stateless(&self) -> Self {
        Self { is_stateless: true, ..self.clone() }
    }

    async fn close(self, task: JoinHandle<()>) {
        self.send(PeerCommand::Close);
        drop(task.await);
    }

    fn send(&self, command: PeerCommand) {
        // If the task has ended, this drops the request's `ReplySender`, which wakes its caller
        // with an error.
        drop(self.commands.send(command));
    }

    async fn request(
        &self,
        method: &'static str,
        mut params: Value,
        timeout: Duration,
    ) -> Result<Value, Refusal> {
        if self.is_stateless {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS_REVISION.into();
            meta["io.modelcontextprotocol/clientInfo"] = client_info();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        let (answer, answered) = oneshot::channel();
        self.send(PeerCommand::Request(method, params, answer));
        let answered = tokio::time::timeout(timeout, answered).await;
        let answered = answered.map_err(|_| {
            // A handshake may not be cancelled, and nothing else is sent before it.
            if !matches!(method, "initialize" | "server/discover") {
                self.send(PeerCommand::CancelAbandoned);
            }
            super::timed_out(timeout)
        })?;
        answered.unwrap_or_else(|_| Err(Code::Unavailable.because("the upstream is gone")))
    }
}

/// Sends requests and matches responses to them, until either side closes the connection.
async fn run_connection(
    mut link: UpstreamLink,
    mut commands: mpsc::UnboundedReceiver<PeerCommand>,
    faults: Arc<Mutex<Vec<String>>>,
    name: String,
    mut redactor: Redactor,
) {
    let (mut waiting, mut last_id) = (HashMap::<u64, ReplySender>::new(), 0);
    let fault = |message: String| {
        let mut faults = faults.lock();
        faults.push(message);
        faults.truncate(MAX_KEPT_FAULTS);
    };
    let settle = |waiting: &mut HashMap<u64, ReplySender>, id: Option<u64>, result| {
        drop(id.and_then(|id| waiting.remove(&id)).map(|answer| answer.send(result)));
    };
    let cause = loop {
        tokio::select! {
            command = commands.recv() => match command {
                Some(PeerCommand::Request(method, params, answer)) => {
                    redactor.learn_from(&params["arguments"]);
                    last_id += 1;
                    waiting.insert(last_id, answer);
                    link.send(RpcMessage::new(json!({"jsonrpc": "2.0", "id": last_id, "method": method, "params": params})));
                }
                Some(PeerCommand::Notify(method)) => link.send(RpcMessage::new(json!({"jsonrpc": "2.0", "method": method}))),
                Some(PeerCommand::CancelAbandoned) => waiting.extract_if(|_, answer| answer.is_closed()).for_each(|(id, _)| link.cancel(&id.into())),
                Some(PeerCommand::Close) | None => break "the gateway is stopping".to_owned(),
            },
            incoming = link.incoming.recv() => match incoming {
                Some(Incoming::Message(message)) => match (message.method(), message.id()) {
                    (None, Some(id)) => settle(&mut waiting, id.as_u64(), Ok(message.into_reply())),
                    (Some(method), Some(id)) => link.send(answer_to(method, id)),
                    (_, None) => {}
                },
                Some(Incoming::Outage(response, refusal)) => settle(&mut waiting, response.json["id"].as_u64(), Err(refusal)),
                Some(Incoming::Failed(id, refusal)) => {
                    let failed = waiting.extract_if(|waiting, _| id.as_ref().is_none_or(|id| id == waiting));
                    failed.for_each(|(_, answer)| drop(answer.send(Err(refusal.clone()))));
                }
                Some(Incoming::NotMcp(message)) => fault(redactor.excerpt(&message)),
                Some(Incoming::Log(line)) => log_line(&name, &redactor.text(&line)),
                Some(Incoming::Closed(cause)) => break cause,
                None => break "the upstream is gone".to_owned(),
            },
        }
    };
    drop(commands);
    waiting
        .into_values()
        .for_each(|answer| drop(answer.send(Err(Code::Unavailable.because(&cause)))));
    link.close().await;
}

/// The answer to a request of the server's.
fn answer_to(method: &str, id: &Value) -> RpcMessage {
    match method {
        "ping" => RpcMessage::result(id, &json!({})),
        _ => RpcMessage::error(Some(id), -32601, "this client offers no such method"),
    }
}

/// An output schema is left out, since a rebuilt reply need not meet it.
fn tool_spec(tool: &Value) -> ToolSpec {
    let text = |field: &str| tool[field].as_str().unwrap_or_default().to_owned();
    let mut input_schema = tool["inputSchema"].as_object().cloned().unwrap_or_default();
    forget_headers(&mut input_schema);
    let mut annotations = tool["annotations"].as_object().cloned();
    // A client prefers the tool's own title to the one among its annotations.
    if let Some(title) = tool["title"].as_str() {
        annotations.get_or_insert_default().insert("title".into(), title.into());
    }
    ToolSpec { name: text("name"), description: text("description"), input_schema, annotations }
}

/// An `x-mcp-header` is the upstream's demand of the gateway. Listed, it would be ours of the agent.
fn forget_headers(schema: &mut Map<String, Value>) {
    schema.shift_remove("x-mcp-header");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    let properties = properties.into_iter().flat_map(Map::values_mut);
    properties.filter_map(Value::as_object_mut).for_each(forget_headers);
}
