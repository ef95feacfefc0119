//! A live service, as a world's config describes it: where it is, and what its replies mean.

use std::{path::PathBuf, time::Duration};

use asof_data::value;
use asof_gateway::Access;
use asof_policies::{ArtifactId, Subsystem};
use asof_sim_services::{
    OtherSections,
    source::{Node, Place, Table},
};
use serde_json::Value;

/// One of a config's `upstreams`.
#[derive(Clone, Debug)]
pub struct Upstream {
    pub name: String,
    pub address: Address,
    pub timeout: Duration,
    pub tools: Vec<Mapping>,
}

/// How to start or reach a server. Any text in it may hold `${VARIABLES}`.
#[derive(Clone, Debug)]
pub enum Address {
    Command { words: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Url { url: String, headers: Vec<(String, String)> },
}

/// What one live tool reads or writes. Each path is a JSON pointer.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub tool: String,
    pub subsystem: Subsystem,
    /// Where the reply holds its records. A write need not have any.
    pub records: Option<RecordPointers>,
    /// Into the arguments, for a write that changes a record.
    pub target: Option<String>,
    pub creates: bool,
    pub place: Place,
}

/// Where a reply holds its records, and a record its id, time and audience.
#[derive(Clone, Debug)]
pub struct RecordPointers {
    /// To a list of records, or to one. The others point into a record.
    pub at: String,
    pub id: String,
    /// Without it, the horizon is not checked.
    pub timestamp: Option<String>,
    /// Without it, a record is for everyone.
    pub visible_to: Option<String>,
}

impl Mapping {
    pub fn writes(&self) -> bool {
        self.creates || self.target.is_some()
    }

    /// What a call with these arguments needs leave for.
    pub(crate) fn access(&self, arguments: &Value) -> Access {
        let named = self.target.as_ref().and_then(|pointer| all_at(arguments, pointer));
        let records = value::texts(named.unwrap_or_default())
            .iter()
            .map(|id| ArtifactId::from(&**id))
            .collect();
        Access {
            writes: self.writes(),
            subsystem: Some(self.subsystem.clone()),
            records,
            external: true,
        }
    }

    /// The `target` pointer, if the tool needs one and it has found no record in a call's arguments.
    pub(crate) fn missed_target(&self, targets: &[ArtifactId]) -> Option<&str> {
        self.target.as_deref().filter(|_| targets.is_empty() && !self.creates)
    }
}

/// What a pointer leads to, where a step of `*` stands for every item of a list. `None` if it misses
/// in any of them.
fn all_at<'a>(value: &'a Value, pointer: &str) -> Option<Vec<&'a Value>> {
    let Some((list, rest)) = value::split_at_star(pointer) else {
        return Some(vec![value.pointer(pointer)?]);
    };
    let items = value.pointer(list)?.as_array()?.iter();
    let found: Option<Vec<_>> = items.map(|item| all_at(item, rest)).collect();
    Some(found?.concat())
}

impl Upstream {
    /// The config's key.
    pub const KEY: &str = "upstreams";

    pub fn read_all(sections: &mut OtherSections<'_>) -> Vec<Self> {
        let entries = sections.table.entries(Self::KEY).into_iter();
        let upstreams: Vec<_> =
            entries.filter_map(|(name, node)| upstream(sections, name, node)).collect();
        if !upstreams.is_empty() {
            sections.declare_external_records();
        }
        upstreams
    }
}

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

fn upstream(sections: &mut OtherSections<'_>, name: &str, node: Node<'_>) -> Option<Upstream> {
    let table = node.table(&["command", "env", "url", "headers", "timeout", "tools"]);
    let tools = table.need("tools").map(Node::entries).unwrap_or_default();
    let tools =
        tools.into_iter().filter_map(|(tool, node)| mapping(sections, tool, node)).collect();
    let pairs = |key| {
        table
            .entries(key)
            .into_iter()
            .filter_map(|(name, node)| Some((name.to_owned(), text_or_blank(node)?)))
            .collect()
    };
    let address = match ["command", "env", "url", "headers"].map(|key| table.get(key)) {
        [Some(command), _, None, None]
            if command.json().as_array().is_some_and(|words| !words.is_empty()) =>
        {
            let words = value::texts([&command.json()]).into_iter().map(Into::into).collect();
            Address::Command { words, env: pairs("env"), folder: sections.folder.to_owned() }
        }
        [None, None, Some(url), _] => Address::Url { url: url.text()?, headers: pairs("headers") },
        _ => {
            let hint = "give `command: [program, argument]`, perhaps with `env`; or `url`, perhaps with `headers`";
            node.error(format!("it is not clear how to reach `{name}`"), hint);
            return None;
        }
    };
    let timeout = table.get("timeout").and_then(Node::duration).unwrap_or(DEFAULT_TIMEOUT);
    Some(Upstream { name: name.to_owned(), address, timeout, tools })
}

/// A variable or a header may be set to nothing.
fn text_or_blank(node: Node<'_>) -> Option<String> {
    match node.json() {
        Value::String(text) if text.trim().is_empty() => Some(text),
        _ => node.text(),
    }
}

fn mapping(sections: &mut OtherSections<'_>, tool: &str, node: Node<'_>) -> Option<Mapping> {
    let table =
        node.table(&["subsystem", "records", "id", "timestamp", "visible_to", "target", "creates"]);
    let (target, creates) = (pointer(&table, "target"), table.flag("creates"));
    let reads = !(creates || target.is_some())
        || table.get("records").is_some()
        || table.get("id").is_some();
    let records = || {
        table.need("id")?;
        Some(RecordPointers {
            at: pointer(&table, "records").unwrap_or_default(),
            id: pointer(&table, "id")?,
            timestamp: pointer(&table, "timestamp"),
            visible_to: pointer(&table, "visible_to"),
        })
    };
    Some(Mapping {
        tool: tool.to_owned(),
        subsystem: sections.subsystem(&table.need("subsystem")?.text()?),
        records: if reads { Some(records()?) } else { None },
        target,
        creates,
        place: node.place(),
    })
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
