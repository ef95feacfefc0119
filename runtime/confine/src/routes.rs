//! The ways by which an agent's process could reach the key or another run.

use asof_trace::Routes;

/// A way in which an agent's process could reach beyond its run.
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

/// Lists each route as closed or as open.
pub(crate) fn report(confinement: &str, is_closed: impl Fn(Route) -> bool) -> Routes {
    let names = |closed| {
        Route::ALL
            .into_iter()
            .filter(|&route| is_closed(route) == closed)
            .map(Route::name)
            .collect()
    };
    Routes { confinement: confinement.to_owned(), closed: names(true), open: names(false) }
}

pub(crate) fn reopened(routes: &Routes, route: Route) -> Routes {
    report(&routes.confinement, |other| other != route && routes.closed.contains(&other.name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reopened_route_is_listed_once_and_as_open() {
        let routes = report("namespaces", |route| route != Route::Network);
        let routes = reopened(&routes, Route::Descendants);
        let routes = reopened(&routes, Route::Network);
        assert_eq!(routes.open, ["descendants", "network"]);
        assert_eq!(routes.closed.len(), Route::ALL.len() - 2);
    }
}
