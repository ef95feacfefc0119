//! The ways by which an agent's process could reach the key or another run.

use asof_trace::Routes;
use strum::{Display, VariantArray};

/// A way in which an agent's process could reach beyond its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Route {
    WorldAndStore,
    FileWrites,
    Descendants,
    OtherProcesses,
    Network,
    ContainerSocket,
}

/// Lists each route as closed or as open.
pub(crate) fn report(confinement: &str, is_closed: impl Fn(Route) -> bool) -> Routes {
    let names = |closed| {
        Route::VARIANTS
            .iter()
            .filter(|route| is_closed(**route) == closed)
            .map(Route::to_string)
            .collect()
    };
    Routes { confinement: confinement.to_owned(), closed: names(true), open: names(false) }
}

pub(crate) fn reopened(routes: &Routes, route: Route) -> Routes {
    report(&routes.confinement, |other| {
        other != route && routes.closed.contains(&other.to_string())
    })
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
        assert_eq!(routes.closed.len(), Route::VARIANTS.len() - 2);
    }
}
