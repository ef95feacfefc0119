//! The gateway's own connection to an upstream, which all runs share. It is made again if it breaks.

use std::{collections::HashMap, sync::Arc, time::Duration};

use asof_sim_services::{Address, Upstream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

use super::link::{Incoming, Link, Message};
use crate::{Code, Refusal, ToolSpec, redact::Redactor};

/// The last revision with a handshake, and the first without.
const WITH_HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
/// A server may have to be downloaded before it first answers.
const SHORTEST_START: Duration = Duration::from_secs(60);
const MOST_FAULTS_KEPT: usize = 16;
const MOST_PAGES: usize = 1000;

type Answer = oneshot::Sender<Result<Value, Refusal>>;

pub(super) struct Peer {
    pub(super) name: String,
    address: Address,
    timeout: Duration,
    redactor: Redactor,
    faults: Arc<Mutex<Vec<String>>>,
    connection: tokio::sync::Mutex<Option<(Connection, JoinHandle<()>)>>,
}

#[derive(Clone)]
struct Connection {
    orders: mpsc::UnboundedSender<Order>,
    is_stateless: bool,
}

enum Order {
    Ask(&'static str, Value, Answer),
    Tell(&'static str),
    /// Some caller has stopped waiting.
    Sweep,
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

    pub(super) async fn request(
        &self,
        method: &'static str,
        params: Value,
    ) -> Result<Value, Refusal> {
        self.connected().await?.ask(method, params, self.timeout).await
    }

    pub(super) async fn tools(&self) -> Result<Vec<ToolSpec>, Refusal> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let patience = self.timeout.max(SHORTEST_START);
            let page = self.connected().await?.ask("tools/list", params, patience).await?;
            let listed = page["tools"].as_array();
            let listed = listed.ok_or_else(|| {
                Code::Unavailable
                    .because(format!("it lists no tools: {}", page["error"]["message"]))
            })?;
            tools.extend(listed.iter().map(ToolSpec::from_mcp));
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
            connection.order(Order::Close);
            drop(task.await);
        }
    }

    async fn connected(&self) -> Result<Connection, Refusal> {
        let mut slot = self.connection.lock().await;
        if let Some((connection, _)) =
            slot.as_ref().filter(|(connection, _)| !connection.orders.is_closed())
        {
            return Ok(connection.clone());
        }
        let link = Link::open(&self.address)
            .map_err(|cause| Code::Unavailable.because(cause.to_string()))?;
        let (orders, inbox) = mpsc::unbounded_channel();
        let task = tokio::spawn(pump(
            link,
            inbox,
            self.faults.clone(),
            self.name.clone(),
            self.redactor.clone(),
        ));
        let mut connection = Connection { orders, is_stateless: false };

        let hello = json!({"protocolVersion": WITH_HANDSHAKE, "capabilities": {}, "clientInfo": client_info()});
        match connection.ask("initialize", hello, self.timeout.max(SHORTEST_START)).await {
            // A server of the later revision alone does not know `initialize`.
            Ok(reply) if reply.get("error").is_some() => connection.is_stateless = true,
            Ok(_) => connection.order(Order::Tell("notifications/initialized")),
            Err(refusal) => {
                connection.order(Order::Close);
                drop(task.await);
                return Err(refusal);
            }
        }
        *slot = Some((connection.clone(), task));
        Ok(connection)
    }
}

fn client_info() -> Value {
    json!({"name": "asof", "version": env!("CARGO_PKG_VERSION")})
}

impl Connection {
    fn order(&self, order: Order) {
        // If the pump is gone, an answer's sender is dropped here, and so its caller learns of it.
        drop(self.orders.send(order));
    }

    async fn ask(
        &self,
        method: &'static str,
        mut params: Value,
        patience: Duration,
    ) -> Result<Value, Refusal> {
        if self.is_stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let (answer, answered) = oneshot::channel();
        self.order(Order::Ask(method, params, answer));
        let answered = tokio::time::timeout(patience, answered).await;
        let answered = answered.map_err(|_| {
            // A handshake may not be cancelled.
            if method != "initialize" {
                self.order(Order::Sweep);
            }
            super::timed_out(patience)
        })?;
        answered.unwrap_or_else(|_| Err(Code::Unavailable.because("the upstream is gone")))
    }
}

async fn pump(
    mut link: Link,
    mut orders: mpsc::UnboundedReceiver<Order>,
    faults: Arc<Mutex<Vec<String>>>,
    name: String,
    mut redactor: Redactor,
) {
    let (mut waiting, mut last_id) = (HashMap::<u64, Answer>::new(), 0);
    let fault = |message: String| {
        let mut faults = faults.lock();
        faults.push(message);
        faults.truncate(MOST_FAULTS_KEPT);
    };
    let cause = loop {
        tokio::select! {
            order = orders.recv() => match order {
                Some(Order::Ask(method, params, answer)) => {
                    redactor.learn_from(&params["arguments"]);
                    last_id += 1;
                    waiting.insert(last_id, answer);
                    link.send(Message::new(json!({"jsonrpc": "2.0", "id": last_id, "method": method, "params": params})));
                }
                Some(Order::Tell(method)) => link.send(Message::new(json!({"jsonrpc": "2.0", "method": method}))),
                Some(Order::Sweep) => waiting.extract_if(|_, answer| answer.is_closed()).for_each(|(id, _)| link.cancel(&id.into())),
                Some(Order::Close) | None => break "the gateway is stopping".to_owned(),
            },
            incoming = link.incoming.recv() => match incoming {
                Some(Incoming::Message(message)) => hear(message, &link, &mut waiting),
                Some(Incoming::Failed(id, refusal)) => {
                    let failed = waiting.extract_if(|waiting, _| id.as_ref().is_none_or(|id| id == waiting));
                    failed.for_each(|(_, answer)| drop(answer.send(Err(refusal.clone()))));
                }
                Some(Incoming::Noise(message)) => fault(super::excerpt(&redactor.text(&message))),
                Some(Incoming::Log(line)) => super::log(&name, &redactor.text(&line)),
                Some(Incoming::Closed(cause)) => break cause,
                None => break "the upstream is gone".to_owned(),
            },
        }
    };
    drop(orders);
    waiting
        .into_values()
        .for_each(|answer| drop(answer.send(Err(Code::Unavailable.because(&cause)))));
    link.close().await;
}

fn hear(message: Message, link: &Link, waiting: &mut HashMap<u64, Answer>) {
    match (message.method(), message.id()) {
        (None, Some(id)) => {
            if let Some(answer) = id.as_u64().and_then(|id| waiting.remove(&id)) {
                drop(answer.send(Ok(message.into_reply())));
            }
        }
        (Some("ping"), Some(id)) => {
            link.send(Message::new(json!({"jsonrpc": "2.0", "id": id, "result": {}})))
        }
        (Some(_), Some(id)) => {
            link.send(Message::error(Some(id), -32601, "this client offers no such method"))
        }
        (_, None) => {}
    }
}
