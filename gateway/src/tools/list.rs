//! The `tools` lists of a config and of a task, which say what a run is offered.

use std::{collections::BTreeMap, sync::Arc};

use asof_sim_services::source::{Node, Place, Table, same_key};

/// The tools that are named in one list, each with its place.
#[derive(Clone, Debug)]
pub struct ToolList(Arc<BTreeMap<String, Place>>);

impl ToolList {
    /// The key, in a config, a role or a task.
    pub const KEY: &str = "tools";

    pub fn read(node: Node<'_>) -> Self {
        Self(Arc::new(node.names().into_iter().map(|(name, node)| (name, node.place())).collect()))
    }

    /// A list that no file spells out. Its problems are reported at `place`.
    pub fn of(names: impl IntoIterator<Item = String>, place: &Place) -> Self {
        Self(Arc::new(names.into_iter().map(|name| (name, place.clone())).collect()))
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.0.iter().map(|(name, place)| (name.as_str(), place))
    }
}

/// The lists of a config.
#[derive(Clone, Debug, Default)]
pub struct WorldToolLists {
    for_everyone: Option<ToolList>,
    by_role: BTreeMap<String, ToolList>,
}

impl WorldToolLists {
    pub fn read(config: &Table<'_>) -> Self {
        let of_role = |(name, role): (&str, Node<'_>)| {
            let (_, list) =
                role.entries().into_iter().find(|(key, _)| same_key(key, ToolList::KEY))?;
            Some((name.trim().to_owned(), ToolList::read(list)))
        };
        let roles = config
            .get("roles")
            .filter(|roles| roles.is_map())
            .map(Node::entries)
            .unwrap_or_default();
        Self {
            for_everyone: config.get(ToolList::KEY).map(ToolList::read),
            by_role: roles
                .into_iter()
                .filter(|(_, role)| role.is_map())
                .filter_map(of_role)
                .collect(),
        }
    }

    pub(crate) fn of_role(&self, role: Option<&str>) -> Option<&ToolList> {
        role.and_then(|role| self.by_role.get(role)).or(self.for_everyone.as_ref())
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &ToolList> {
        self.for_everyone.iter().chain(self.by_role.values())
    }
}
