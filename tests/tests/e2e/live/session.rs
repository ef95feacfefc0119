//! An MCP client on stdio that sends exactly what a test tells it to.

use asof_tests::{Command, Expect, Output, Process, Value, json};

pub(crate) struct Session {
    pub(super) process: Process,
    last_id: u64,
    /// Sent with each request, from 2026-07-28 on.
    meta: Option<Value>,
}

impl Session {
    /// Of revision 2025-11-25, past the handshake.
    pub(crate) fn greeted(command: Command) -> Self {
        let mut session = Self { process: command.spawn(), last_id: 0, meta: None };
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let reply = session.request("initialize", hello);
        assert!(reply["result"].is_object(), "{reply}");
        session.process.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    /// Of revision 2026-07-28.
    pub(super) fn stateless(command: Command) -> Self {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        Self { process: command.spawn(), last_id: 0, meta: Some(meta) }
    }

    /// Gives the request's id, and does not wait.
    pub(super) fn ask(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        let id = self.last_id;
        self.process.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    pub(super) fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.process
            .send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    }

    /// The whole response. Any other message is passed over.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        loop {
            let message: Value = serde_json::from_str(&self.process.line()).unwrap();
            if message["id"] == id {
                return message;
            }
        }
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: impl Into<Value>) -> Value {
        let params = json!({"name": tool, "arguments": arguments.into()});
        self.request("tools/call", params)["result"].take()
    }

    pub(crate) fn close(self) -> Output {
        self.process.wait()
    }
}

/// Of a tool result in which asof refuses: its `code` and `message`.
#[track_caller]
pub(super) fn refusal(result: &Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    serde_json::from_str::<Value>(result["content"][0]["text"].text()).unwrap()["error"].take()
}
