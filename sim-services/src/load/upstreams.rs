//! Reads the `upstreams` of `config.yaml`.

use std::time::Duration;

use super::Loader;
use crate::{
    Address, Mapping, Records, Upstream,
    source::{Node, Table},
    value,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

impl Loader<'_> {
    pub(super) fn upstream(&mut self, name: &str, node: Node<'_>) -> Option<Upstream> {
        let table = node.table(&["command", "env", "url", "headers", "timeout", "tools"]);
        let tools = table.need("tools").map(Node::entries).unwrap_or_default();
        let tools = tools.into_iter().filter_map(|(tool, node)| self.mapping(tool, node)).collect();
        let pairs = |key| {
            table
                .entries(key)
                .into_iter()
                .filter_map(|(name, node)| Some((name.to_owned(), node.text()?)))
                .collect()
        };
        let address = match ["command", "env", "url", "headers"].map(|key| table.get(key)) {
            [Some(command), _, None, None]
                if command.json().as_array().is_some_and(|words| !words.is_empty()) =>
            {
                let words = value::texts([&command.json()]).into_iter().map(Into::into).collect();
                Address::Command { words, env: pairs("env"), folder: self.folder.to_owned() }
            }
            [None, None, Some(url), _] => {
                Address::Url { url: url.text()?, headers: pairs("headers") }
            }
            _ => {
                let hint = "give `command: [program, argument]`, perhaps with `env`; or `url`, perhaps with `headers`";
                node.error(format!("it is not clear how to reach `{name}`"), hint);
                return None;
            }
        };
        let timeout = table.get("timeout").and_then(Node::duration).unwrap_or(DEFAULT_TIMEOUT);
        Some(Upstream { name: name.to_owned(), address, timeout, tools })
    }

    fn mapping(&mut self, tool: &str, node: Node<'_>) -> Option<Mapping> {
        let table = node.table(&[
            "subsystem",
            "records",
            "id",
            "timestamp",
            "visible_to",
            "target",
            "creates",
        ]);
        let (target, creates) = (pointer(&table, "target"), table.flag("creates"));
        let reads = !(creates || target.is_some())
            || table.get("records").is_some()
            || table.get("id").is_some();
        let records = || {
            table.need("id")?;
            Some(Records {
                at: pointer(&table, "records").unwrap_or_default(),
                id: pointer(&table, "id")?,
                timestamp: pointer(&table, "timestamp"),
                visible_to: pointer(&table, "visible_to"),
            })
        };
        Some(Mapping {
            tool: tool.to_owned(),
            subsystem: self.subsystems.of(&table.need("subsystem")?.text()?).into(),
            records: if reads { Some(records()?) } else { None },
            target,
            creates,
            place: node.place(),
        })
    }
}

fn pointer(table: &Table<'_>, key: &str) -> Option<String> {
    let node = table.get(key)?;
    let written = node.json();
    let pointer = written.as_str().filter(|text| text.is_empty() || text.starts_with('/'));
    if pointer.is_none() {
        node.error(
            format!("`{key}` must be a JSON pointer"),
            "write it like `/fields/updated`, or `\"\"` for the whole",
        );
    }
    pointer.map(Into::into)
}
