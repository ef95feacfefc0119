//! The `tool_aliases` of a config.

use asof_sim_services::source::{Node, Place, Table};
use serde_json::{Map, Value};

/// A tool of the agent's own naming that stands for one of ours.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub tool: String,
    pub description: Option<String>,
    /// From the agent's name for an argument to ours.
    pub renames: Vec<(String, String)>,
    pub fixed: Map<String, Value>,
    pub place: Place,
}

impl Alias {
    /// The config's key.
    pub const KEY: &str = "tool_aliases";

    pub fn read_all(config: &Table<'_>) -> Vec<Self> {
        config.entries(Self::KEY).into_iter().filter_map(alias).collect()
    }
}

fn alias((name, node): (&str, Node<'_>)) -> Option<Alias> {
    let table = node.table(&["use", "args", "fixed", "description"]);
    let rename = |(theirs, ours): (&str, Node<'_>)| Some((theirs.to_owned(), ours.text()?));
    Some(Alias {
        name: name.to_owned(),
        tool: table.need("use")?.text()?,
        description: table.text("description"),
        renames: table.entries("args").into_iter().filter_map(rename).collect(),
        fixed: table.fields("fixed"),
        place: node.place(),
    })
}
