//! The gate's connection to an upstream, in either protocol.

use std::time::Duration;

use asof_data::did_you_mean;
use asof_gateway::ToolSpec;
use asof_store::Database;
use asof_trace::{Code, Refusal};
use serde_json::{Value, json};

use crate::{
    Environment, LiveError, Mapping, Replay, Source, Upstream,
    answer::Answer,
    http::{GatedRequest, HttpService, Links},
    peer::Peer,
    replay::RUN_KEY,
};

/// A server that has been reached.
pub(crate) enum Connection {
    /// With its tools as it describes them.
    Mcp(Box<Peer>, Vec<ToolSpec>),
    /// With its timeout.
    Http(Box<HttpService>, Duration),
    /// The recording of an HTTP service.
    Replay(Box<Replay>),
}

/// A call that is ready to be sent.
pub(crate) enum Outgoing {
    /// The params of `tools/call`.
    Mcp(Value),
    Http(GatedRequest),
}

impl Outgoing {
    /// An error tells the agent what is wrong with its arguments.
    pub(crate) fn of(
        upstream: &Upstream,
        mapping: &Mapping,
        arguments: &Value,
    ) -> Result<Self, String> {
        Ok(match &mapping.route {
            Some(route) => Self::Http(GatedRequest::of(upstream, route, arguments)?),
            None => Self::Mcp(json!({"name": mapping.tool, "arguments": arguments})),
        })
    }
}

impl Connection {
    pub(crate) async fn open(
        upstream: &Upstream,
        environment: &mut Environment,
    ) -> Result<Self, LiveError> {
        match &upstream.source {
            Source::Mcp(address) => {
                let peer = Peer::new(upstream, environment.resolve(address)?, &environment.secrets);
                let tools = listed_tools(&peer, upstream).await;
                if tools.is_err() {
                    peer.close().await;
                }
                Ok(Self::Mcp(peer.into(), tools?))
            }
            Source::Http(address) => {
                Ok(Self::Http(HttpService::new(address, environment)?.into(), upstream.timeout))
            }
            Source::Replay { store, run } => {
                let replay = Database::read(store).and_then(|all| Replay::of(&all, run.as_deref()));
                let replay = replay.map_err(LiveError::of)?.filter(Replay::has_http);
                let none =
                    || LiveError(format!("{} holds no such recording of HTTP", store.display()));
                Ok(Self::Replay(replay.ok_or_else(none)?.into()))
            }
        }
    }

    /// A refusal is an outage in which no answer came. A replay keeps a place for each `run`.
    pub(crate) async fn send(&self, call: Outgoing, run: &str) -> Result<Answer, Refusal> {
        match (self, call) {
            (Self::Http(service, limit), Outgoing::Http(request)) => {
                let reply = tokio::time::timeout(*limit, request.send(service)).await;
                Answer::of_whole(reply.map_err(|_| crate::timed_out(*limit))??)
            }
            (Self::Replay(replay), Outgoing::Http(request)) => {
                Answer::of_whole(request.replay(replay, run)?)
            }
            (Self::Mcp(peer, _), Outgoing::Mcp(mut params)) => {
                params["_meta"][RUN_KEY] = run.into();
                let result = peer.call_tool(params).await?;
                match result["resultType"].as_str() {
                    None | Some("complete") => Ok(Answer::Mcp(result)),
                    Some(_) => Err(Code::Unavailable.because(
                        "the upstream wants further input, which a gated run cannot give",
                    )),
                }
            }
            _ => Err(Code::Unavailable.because("the upstream speaks another protocol")),
        }
    }

    /// Finds the absolute links to an HTTP service.
    pub(crate) fn links(&self) -> &[Links] {
        match self {
            Self::Mcp(..) => &[],
            Self::Http(service, _) => std::slice::from_ref(&service.links),
            Self::Replay(replay) => &replay.http.links,
        }
    }

    pub(crate) fn spec(&self, tool: &str) -> Option<ToolSpec> {
        let Self::Mcp(_, tools) = self else { return None };
        tools.iter().find(|spec| spec.name == tool).cloned()
    }

    /// What the server has done wrong outside any call, since this was last asked.
    pub(crate) fn take_faults(&self) -> Vec<String> {
        let Self::Mcp(peer, _) = self else { return Vec::new() };
        peer.take_faults()
    }

    /// Returns once a server that was started has ended.
    pub(crate) async fn close(&self) {
        if let Self::Mcp(peer, _) = self {
            peer.close().await;
        }
    }
}

/// The server's tools, if every mapped one is among them.
async fn listed_tools(peer: &Peer, upstream: &Upstream) -> Result<Vec<ToolSpec>, LiveError> {
    let tools = peer.tools().await.map_err(|refusal| LiveError(refusal.message))?;
    let names = || tools.iter().map(|spec| &spec.name);
    let mut mapped = upstream.tools.iter().map(|mapping| &mapping.tool);
    match mapped.find(|tool| names().all(|name| name != *tool)) {
        Some(tool) => {
            Err(LiveError(format!("it has no tool `{tool}`: {}", did_you_mean(tool, names()))))
        }
        None => Ok(tools),
    }
}
