//! The MCP server of a replay. rmcp handles the lifecycle. Replies bypass its types, which would
//! drop the fields that they do not know.

use asof_trace::{Refusal, mcp_result::rpc_error};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, Service,
    model::{
        ClientNotification, ClientRequest, CustomResult, DiscoverRequestMethod, Implementation,
        ProtocolVersion, ServerCapabilities, ServerConfig, ServerResult,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::{Map, Value, json};

use super::index::{Replay, mcp_key};
use crate::failure::tool_error;

/// Under this key of a request's `_meta`, the gate names the run that is asking.
pub(crate) const RUN_KEY: &str = "asof/run";

impl Replay {
    pub async fn serve(self) -> std::io::Result<()> {
        let offers =
            ServerCapabilities::builder().enable_tools().enable_prompts().enable_resources();
        let mut config = ServerConfig::new(offers.build())
            .with_server_info(Implementation::new("asof-replay", env!("CARGO_PKG_VERSION")));
        config.instructions.clone_from(&self.instructions);
        let server = ReplayServer { replay: self, lifecycle: Lifecycle(config) };
        asof_gateway::serve_on_stdio(server).await
    }
}

/// Answers requests from a recording.
struct ReplayServer {
    replay: Replay,
    lifecycle: Lifecycle,
}

/// rmcp's default handler, for the handshake and other requests that a recording does not answer.
struct Lifecycle(ServerConfig);

impl ServerHandler for Lifecycle {
    fn get_info(&self) -> ServerConfig {
        self.0.clone()
    }
}

impl ReplayServer {
    /// The recorded result, or error, of a request that a recording can answer.
    fn answer(&self, request: &ClientRequest, run: &str) -> Option<Value> {
        let list = |field: &str| json!({field: self.replay.list(field)});
        let find = |method, name: &str, arguments: Option<&Map<String, Value>>| {
            let key = mcp_key(&Value::Null, &arguments.cloned().unwrap_or_default().into());
            self.replay.reply(method, name, &key, run).cloned()
        };
        let invalid =
            |cause: Refusal| json!({"error": ErrorData::invalid_params(cause.message, None)});
        Some(match request {
            ClientRequest::ListToolsRequest(_) => list("tools"),
            ClientRequest::ListPromptsRequest(_) => list("prompts"),
            ClientRequest::ListResourcesRequest(_) => list("resources"),
            ClientRequest::ListResourceTemplatesRequest(_) => list("resourceTemplates"),
            ClientRequest::CallToolRequest(call) => {
                match find("tools/call", &call.params.name, call.params.arguments.as_ref()) {
                    // The recorder answered in the server's place.
                    Ok(reply)
                        if rpc_error(&reply).is_some_and(|error| error["code"].is_string()) =>
                    {
                        tool_error(&reply)
                    }
                    Ok(reply) => reply,
                    Err(cause) => tool_error(&cause.body()),
                }
            }
            ClientRequest::GetPromptRequest(get) => {
                find("prompts/get", &get.params.name, get.params.arguments.as_ref())
                    .unwrap_or_else(invalid)
            }
            ClientRequest::ReadResourceRequest(read) => {
                let key = mcp_key(&read.params.uri.as_str().into(), &Value::Null);
                self.replay.reply("resources/read", "", &key, run).cloned().unwrap_or_else(invalid)
            }
            // Refuse discovery, so that a client that knows both revisions uses the recorded one.
            ClientRequest::DiscoverRequest(_)
                if self.replay.handshakes.iter().eq(["initialize"]) =>
            {
                json!({"error": ErrorData::method_not_found::<DiscoverRequestMethod>()})
            }
            _ => return None,
        })
    }
}

impl Service<RoleServer> for ReplayServer {
    async fn handle_request(
        &self,
        request: ClientRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        let run = context.meta.get(RUN_KEY).and_then(Value::as_str).unwrap_or_default();
        let Some(mut reply) = self.answer(&request, run) else {
            return self.lifecycle.handle_request(request, context).await;
        };
        if let Some(error) = rpc_error(&reply) {
            let message = error["message"].as_str().unwrap_or_default().to_owned();
            let numbered = serde_json::from_value(error.clone());
            return Err(numbered.unwrap_or_else(|_| ErrorData::internal_error(message, None)));
        }
        let version = context.protocol_version();
        match reply.as_object_mut() {
            Some(result) if version.is_some_and(|one| one >= ProtocolVersion::V_2026_07_28) => {
                adapt_to_stateless(result, &request)
            }
            Some(result) => adapt_to_handshake(result),
            None => {}
        }
        Ok(ServerResult::CustomResult(CustomResult(reply)))
    }

    async fn handle_notification(
        &self,
        _: ClientNotification,
        _: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ServerConfig {
        self.lifecycle.0.clone()
    }
}

/// Adds what 2026-07-28 demands, and a recording of an earlier revision lacks.
fn adapt_to_stateless(result: &mut Map<String, Value>, request: &ClientRequest) {
    result.entry("resultType").or_insert("complete".into());
    if !matches!(request, ClientRequest::CallToolRequest(_) | ClientRequest::GetPromptRequest(_)) {
        result.entry("ttlMs").or_insert(0.into());
        result.entry("cacheScope").or_insert("private".into());
    }
}

/// Before 2026-07-28, structured content and its schema can only be of an object.
fn adapt_to_handshake(result: &mut Map<String, Value>) {
    result.retain(|name, value| name != "structuredContent" || value.is_object());
    let tools = result.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten();
    for tool in tools.filter_map(Value::as_object_mut) {
        tool.retain(|name, schema| name != "outputSchema" || schema["type"] == "object");
    }
}
