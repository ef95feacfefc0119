//! The ways by which an agent's process could reach the key or another run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    WorldAndStore,
    FileWrites,
    Descendants,
    OtherProcesses,
    Network,
    ContainerSocket,
}

impl Route {
    const ALL: [Self; 6] = [
        Self::WorldAndStore,
        Self::FileWrites,
        Self::Descendants,
        Self::OtherProcesses,
        Self::Network,
        Self::ContainerSocket,
    ];

    fn name(self) -> String {
        String::from(match self {
            Self::WorldAndStore => "world_and_store",
            Self::FileWrites => "file_writes",
            Self::Descendants => "descendants",
            Self::OtherProcesses => "other_processes",
            Self::Network => "network",
            Self::ContainerSocket => "container_socket",
        })
    }
}

/// Which routes a run's confinement closed. Every route is in exactly one of the lists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Routes {
    pub(crate) confinement: String,
    pub(crate) closed: Vec<String>,
    pub(crate) open: Vec<String>,
}

impl Routes {
    pub(super) fn new(confinement: &str, is_closed: impl Fn(Route) -> bool) -> Self {
        let names = |closed| {
            Route::ALL
                .into_iter()
                .filter(|&route| is_closed(route) == closed)
                .map(Route::name)
                .collect()
        };
        Self { confinement: confinement.to_owned(), closed: names(true), open: names(false) }
    }

    pub(super) fn reopen(&mut self, route: Route) {
        *self = Self::new(&self.confinement, |other| {
            other != route && self.closed.contains(&other.name())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reopened_route_is_listed_once_and_as_open() {
        let mut routes = Routes::new("namespaces", |route| route != Route::Network);
        routes.reopen(Route::Descendants);
        routes.reopen(Route::Network);
        assert_eq!(routes.open, ["descendants", "network"]);
        assert_eq!(routes.closed.len(), Route::ALL.len() - 2);
    }
}
