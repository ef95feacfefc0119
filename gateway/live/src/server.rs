//! A world's upstreams: their tools, and the connections that all runs share.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use asof_data::did_you_mean;
use asof_gateway::Tool;
use asof_sim_services::source::Place;
use asof_store::Redactor;

use crate::{
    Environment, LiveError, Mapping, Upstream,
    backend::{Connected, LiveTool},
    peer::Peer,
};

/// The live servers of a world. Until they are connected, their tools are unavailable.
pub struct LiveServers {
    pub upstreams: Vec<Upstream>,
    connections: Vec<Arc<OnceLock<Connected>>>,
}

/// What connecting has found to be secret.
#[derive(Debug, Default)]
pub struct Credentials {
    /// No trace may hold these.
    pub values: Vec<String>,
    /// No agent may inherit these environment variables.
    pub variables: BTreeSet<String>,
}

impl LiveServers {
    pub fn new(upstreams: Vec<Upstream>) -> Self {
        Self { connections: upstreams.iter().map(|_| Arc::default()).collect(), upstreams }
    }

    /// Each mapped tool, with the place of its mapping.
    pub fn tools(&self) -> Vec<(Tool, Place)> {
        let mut tools = Vec::new();
        for (upstream, server) in self.upstreams.iter().zip(&self.connections) {
            tools.extend(upstream.tools.iter().map(|mapping| {
                let backend =
                    LiveTool { mapping: Arc::new(mapping.clone()), server: server.clone() };
                (Tool::external(&mapping.tool, backend), mapping.place.clone())
            }));
        }
        tools
    }

    /// Starts or reaches each server. [`Self::disconnect`] ends them.
    pub async fn connect(&self) -> Result<Credentials, LiveError> {
        let mut environment = Environment::default();
        for (upstream, slot) in self.upstreams.iter().zip(&self.connections) {
            match connect(upstream, &mut environment).await {
                Ok(connected) => drop(slot.set(connected)),
                Err(LiveError(cause)) => {
                    self.disconnect().await;
                    let cause = Redactor::new(&environment.secrets).text(&cause);
                    return Err(LiveError(format!(
                        "cannot use the upstream `{}`: {cause}",
                        upstream.name
                    )));
                }
            }
        }
        Ok(Credentials { values: environment.secrets, variables: environment.variables })
    }

    /// Returns once every server that was started has ended.
    pub async fn disconnect(&self) {
        let connected = self.connections.iter().filter_map(|slot| slot.get());
        futures_util::future::join_all(connected.map(|server| server.peer.close())).await;
    }
}

async fn connect(
    upstream: &Upstream,
    environment: &mut Environment,
) -> Result<Connected, LiveError> {
    let peer = Peer::new(upstream, environment.resolve(&upstream.address)?, &environment.secrets);
    let listed = peer.tools().await.map_err(|refusal| LiveError(refusal.message));
    let checked = listed.and_then(|tools| {
        let names = || tools.iter().map(|spec| &spec.name);
        match upstream.tools.iter().find(|mapping| names().all(|name| *name != mapping.tool)) {
            Some(Mapping { tool, .. }) => {
                Err(LiveError(format!("it has no tool `{tool}`: {}", did_you_mean(tool, names()))))
            }
            None => Ok(tools),
        }
    });
    match checked {
        Ok(tools) => Ok(Connected { peer, tools }),
        Err(cause) => {
            peer.close().await;
            Err(cause)
        }
    }
}
