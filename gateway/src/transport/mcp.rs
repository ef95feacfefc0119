//! MCP, over streamable HTTP and over stdio. A run is known by its URL alone, so no session is kept.

use std::sync::Arc;

use asof_data::Lazy;
use asof_trace::Code;
use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, Service, ServiceExt,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, MetaObject, PaginatedRequestParams, ServerCapabilities,
        ServerConfig, Tool,
    },
    service::{RequestContext, ServerInitializeError},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Map, Value};

use super::handle::RunHandle;
use crate::call::{
    arguments::{Arguments, MAX_ARGUMENT_BYTES},
    reply::Delivered,
};

/// A result has this key in its `_meta`, set to `true`, if its call has ended the run or found it over.
const RUN_ENDED_KEY: &str = "asof/run_ended";

struct McpServer(RunHandle);

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("asof", env!("CARGO_PKG_VERSION")))
            .with_instructions("Call get_brief for your task. End with submit_answer.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = match self.0.tools().await {
            Ok(tools) => tools,
            // Clients list the tools again to check a result, even that of the call that ended the run.
            Err(refusal) if refusal.code == Code::RunFinished => Vec::new(),
            Err(refusal) => return Err(ErrorData::internal_error(refusal.message, None)),
        };
        let tools = tools.into_iter().map(|spec| {
            let mut tool = Tool::new(spec.name, spec.description, spec.input_schema);
            tool.annotations =
                spec.annotations.and_then(|all| serde_json::from_value(all.into()).ok());
            tool.title = tool.annotations.as_ref().and_then(|all| all.title.clone());
            tool
        });
        Ok(ListToolsResult::with_all_items(tools.collect())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    /// A refusal is a result, since some clients give up on a JSON-RPC error.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let fits = arguments.to_string().len() <= MAX_ARGUMENT_BYTES;
        let arguments = if fits { Arguments::Json(arguments) } else { Arguments::TooLarge };
        let Delivered { reply, run_ended } = self.0.call(&request.name, arguments).await;
        let mut result = match reply.map(Lazy::into_parsed) {
            Ok(reply) if reply.is_object() => CallToolResult::structured(reply),
            // Before 2026-07-28, structured content must be an object.
            Ok(reply) => CallToolResult::success(vec![ContentBlock::text(reply.to_string())]),
            Err(refusal) => CallToolResult::structured_error(refusal.body()),
        };
        result.meta =
            run_ended.then(|| MetaObject(Map::from_iter([(RUN_ENDED_KEY.into(), true.into())])));
        Ok(result.into())
    }
}

pub(super) async fn handle(run: RunHandle, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(super::unreadable::MAX_BODY_BYTES)
        // The guard in front of every route has checked `Host` and `Origin`.
        .disable_allowed_hosts();
    let server = move || Ok(McpServer(run.clone()));
    let service =
        StreamableHttpService::new(server, Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.into_response()
}

/// Serves until stdin closes.
pub async fn serve_stdio(run: RunHandle) -> std::io::Result<()> {
    serve_on_stdio(McpServer(run)).await
}

/// Serves any MCP service until stdin closes.
pub async fn serve_on_stdio(server: impl Service<RoleServer>) -> std::io::Result<()> {
    match server.serve(super::stdio::Stdio::open()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(std::io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(std::io::Error::other(cause)),
    }
}
