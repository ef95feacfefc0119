//! The gate's connection to an upstream, in either protocol.

use asof_data::did_you_mean;
use asof_gateway::ToolSpec;
use asof_trace::{Code, Refusal};
use serde_json::{Value, json};

use crate::{
    Address, Environment, LiveError, Mapping, Source, Upstream,
    answer::Answer,
    http::{GatedRequest, HttpPeer, Links},
    peer::Peer,
    replay::RUN_KEY,
};

/// A server that has been reached.
pub(crate) enum Connection {
    /// With its tools as it describes them.
    Mcp(Box<Peer>, Vec<ToolSpec>),
    Http(HttpPeer),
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
            Source::Mcp(address) => Self::to_mcp(upstream, address, environment).await,
            Source::Http(address) => {
                HttpPeer::live(address, upstream.timeout, environment).map(Self::Http)
            }
            Source::Replay { store, run } => {
                HttpPeer::replay(store, run.as_deref()).map(Self::Http)
            }
        }
    }

    async fn to_mcp(
        upstream: &Upstream,
        address: &Address,
        environment: &mut Environment,
    ) -> Result<Self, LiveError> {
        let peer = Peer::new(upstream, environment.resolve(address)?, &environment.secrets);
        let listed = peer.tools().await.map_err(|refusal| LiveError(refusal.message));
        let checked = listed.and_then(|tools| {
            let names = || tools.iter().map(|spec| &spec.name);
            match upstream.tools.iter().find(|mapping| names().all(|name| *name != mapping.tool)) {
                Some(Mapping { tool, .. }) => Err(LiveError(format!(
                    "it has no tool `{tool}`: {}",
                    did_you_mean(tool, names())
                ))),
                None => Ok(tools),
            }
        });
        match checked {
            Ok(tools) => Ok(Self::Mcp(peer.into(), tools)),
            Err(cause) => {
                peer.close().await;
                Err(cause)
            }
        }
    }

    /// A refusal is an outage in which no answer came. A replay keeps a place for each `run`.
    pub(crate) async fn send(&self, call: Outgoing, run: &str) -> Result<Answer, Refusal> {
        match (self, call) {
            (Self::Http(peer), Outgoing::Http(request)) => {
                peer.send(request, run).await.map(Answer::Http)
            }
            (Self::Mcp(peer, _), Outgoing::Mcp(mut params)) => {
                params["_meta"][RUN_KEY] = run.into();
                let result = peer.request("tools/call", params).await?;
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
            Self::Http(peer) => peer.links(),
        }
    }

    pub(crate) fn spec(&self, tool: &str) -> Option<ToolSpec> {
        let Self::Mcp(_, tools) = self else { return None };
        tools.iter().find(|spec| spec.name == tool).cloned()
    }

    /// What the server has done wrong outside any call, since this was last asked.
    pub(crate) fn take_faults(&self) -> Vec<String> {
        match self {
            Self::Mcp(peer, _) => peer.take_faults(),
            Self::Http(_) => Vec::new(),
        }
    }

    /// Returns once a server that was started has ended.
    pub(crate) async fn close(&self) {
        if let Self::Mcp(peer, _) = self {
            peer.close().await;
        }
    }
}
