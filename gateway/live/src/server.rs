//! A world's upstreams: their tools, and the connections that all runs share.

use std::sync::{Arc, OnceLock};

use asof_gateway::{RestApi, Tool};
use asof_sim_services::source::Place;
use asof_store::Redactor;

use crate::{
    Environment, LiveError, Upstream, backend::LiveTool, connection::Connection, http::GatedApi,
};

/// The live servers of a world. Until they are connected, their tools are unavailable.
pub struct LiveServers {
    pub upstreams: Vec<Upstream>,
    connections: Vec<Arc<OnceLock<Connection>>>,
}

impl LiveServers {
    pub fn new(upstreams: Vec<Upstream>) -> Self {
        Self { connections: upstreams.iter().map(|_| Arc::default()).collect(), upstreams }
    }

    /// Each mapped tool and route, with the place of its mapping.
    pub fn tools(&self) -> Vec<(Tool, Place)> {
        let mut tools = Vec::new();
        for (upstream, server) in self.upstreams.iter().zip(&self.connections) {
            let upstream = Arc::new(upstream.clone());
            tools.extend(upstream.tools.iter().map(|mapping| {
                let backend = LiveTool {
                    mapping: Arc::new(mapping.clone()),
                    upstream: upstream.clone(),
                    server: server.clone(),
                };
                let tool = match mapping.route {
                    Some(_) => Tool::route(&upstream.name, &mapping.tool, backend),
                    None => Tool::external(&mapping.tool, backend),
                };
                (tool, mapping.place.clone())
            }));
        }
        tools
    }

    /// Each HTTP service, as it is served under a run's URL.
    pub fn apis(&self) -> Vec<Arc<dyn RestApi>> {
        let services = self.upstreams.iter().filter(|upstream| upstream.is_http());
        services.map(|upstream| Arc::new(GatedApi::of(upstream)) as _).collect()
    }

    /// Starts or reaches each server. [`Self::disconnect`] ends them.
    pub async fn connect(&self) -> Result<Environment, LiveError> {
        let mut environment = Environment::default();
        for (upstream, slot) in self.upstreams.iter().zip(&self.connections) {
            match Connection::open(upstream, &mut environment).await {
                Ok(connected) => drop(slot.set(connected)),
                Err(LiveError(cause)) => {
                    self.disconnect().await;
                    let cause = Redactor::new(&environment.secrets).text(&cause);
                    let name = &upstream.name;
                    return Err(LiveError(format!("cannot use the upstream `{name}`: {cause}")));
                }
            }
        }
        Ok(environment)
    }

    /// Returns once every server that was started has ended.
    pub async fn disconnect(&self) {
        let connected = self.connections.iter().filter_map(|slot| slot.get());
        futures_util::future::join_all(connected.map(Connection::close)).await;
    }
}
