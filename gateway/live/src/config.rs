//! A live service, as a world's config describes it: where it is, and which tools or routes it has.

use std::{path::PathBuf, time::Duration};

use asof_data::value;
use asof_sim_services::{
    OtherSections,
    source::{Node, Table},
};
use serde_json::{Map, Value};

use crate::Mapping;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// One of a config's `upstreams`.
#[derive(Clone, Debug)]
pub struct Upstream {
    pub name: String,
    pub source: Source,
    pub timeout: Duration,
    /// Its tools, or its routes.
    pub tools: Vec<Mapping>,
}

/// What answers an upstream's calls.
#[derive(Clone, Debug)]
pub enum Source {
    Mcp(Address),
    /// An HTTP service, at an [`Address::Url`].
    Http(Address),
    /// The recordings of an HTTP service in a store, or one of them.
    Replay {
        store: PathBuf,
        run: Option<String>,
    },
}

/// How to start or reach a server. Any text in it may hold `${VARIABLES}`.
#[derive(Clone, Debug)]
pub enum Address {
    Command { words: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Url { url: String, headers: Vec<(String, String)> },
}

impl Upstream {
    /// The config's key.
    pub const KEY: &str = "upstreams";

    pub fn read_all(sections: &mut OtherSections<'_>) -> Vec<Self> {
        let entries = sections.table.entries(Self::KEY).into_iter();
        let mut upstreams: Vec<_> =
            entries.filter_map(|(name, node)| upstream(sections, name, node)).collect();
        if !upstreams.is_empty() {
            sections.declare_external_records();
        }
        qualify_shared_routes(&mut upstreams);
        upstreams
    }

    pub(crate) fn is_http(&self) -> bool {
        !matches!(self.source, Source::Mcp(_))
    }

    /// The route that a request is for, and the values of its parameters.
    pub(crate) fn route(&self, method: &str, path: &str) -> Option<(&Mapping, Map<String, Value>)> {
        let fitting = self.tools.iter().filter_map(|mapping| {
            let route = mapping.route.as_ref()?;
            Some((route.fit(method, path)?, route.specificity(), mapping))
        });
        let best = fitting.max_by(|(_, a, _), (_, b, _)| a.cmp(b));
        best.map(|(parameters, _, mapping)| (mapping, parameters))
    }
}

/// A route is a tool under its own text. Where two services have the same, each gets its service's name.
fn qualify_shared_routes(upstreams: &mut [Upstream]) {
    let all = upstreams.iter().flat_map(|upstream| &upstream.tools);
    let names: Vec<_> = all.map(|mapping| mapping.tool.clone()).collect();
    for Upstream { name, tools, .. } in upstreams {
        for mapping in tools.iter_mut().filter(|mapping| mapping.route.is_some()) {
            if names.iter().filter(|other| **other == mapping.tool).count() > 1 {
                mapping.tool = format!("{name}: {}", mapping.tool);
            }
        }
    }
}

fn upstream(sections: &mut OtherSections<'_>, name: &str, node: Node<'_>) -> Option<Upstream> {
    let table =
        node.table(&["command", "env", "url", "http", "headers", "timeout", "tools", "routes"]);
    let tools = match (table.get("http"), table.get("tools"), table.get("routes")) {
        (Some(_), None, _) => routes(sections, name, node, &table),
        (None, _, None) => {
            let tools = table.need("tools").map(Node::entries).unwrap_or_default().into_iter();
            tools.filter_map(|(tool, node)| Mapping::of_tool(sections, tool, node)).collect()
        }
        _ => {
            let hint = "an HTTP service has `http` and `routes`; an MCP server has `command` or `url`, and `tools`";
            node.error(format!("it is not clear what kind of server `{name}` is"), hint);
            return None;
        }
    };
    let pairs = |key| {
        let entries = table.entries(key).into_iter();
        entries.filter_map(|(name, node)| Some((name.to_owned(), text_or_blank(node)?))).collect()
    };
    let at = |url: Node<'_>| Some(Address::Url { url: url.text()?, headers: pairs("headers") });
    let source = match ["command", "env", "url", "http", "headers"].map(|key| table.get(key)) {
        [Some(command), _, None, None, None]
            if command.json().as_array().is_some_and(|words| !words.is_empty()) =>
        {
            let words = value::texts([&command.json()]).into_iter().map(Into::into).collect();
            let folder = sections.folder.to_owned();
            Source::Mcp(Address::Command { words, env: pairs("env"), folder })
        }
        [None, None, Some(url), None, _] => Source::Mcp(at(url)?),
        [None, None, None, Some(recording), _] if recording.is_map() => {
            let table = recording.table(&["replay", "run"]);
            let store = sections.folder.join(table.need("replay")?.text()?);
            Source::Replay { store, run: table.text("run") }
        }
        [None, None, None, Some(url), _] => Source::Http(at(url)?),
        _ => {
            let hint = "give `command: [program, argument]`, perhaps with `env`; or `url` or `http`, perhaps with `headers`";
            node.error(format!("it is not clear how to reach `{name}`"), hint);
            return None;
        }
    };
    let timeout = table.get("timeout").and_then(Node::duration).unwrap_or(DEFAULT_TIMEOUT);
    Some(Upstream { name: name.to_owned(), source, timeout, tools })
}

fn routes(
    sections: &mut OtherSections<'_>,
    name: &str,
    upstream: Node<'_>,
    table: &Table<'_>,
) -> Vec<Mapping> {
    if let Err(hint) = asof_gateway::ApiAddress::check_name(name) {
        upstream.error(format!("`{name}` cannot be the name of an HTTP service"), hint);
    }
    let mut routes: Vec<Mapping> = Vec::new();
    for (written, node) in table.need("routes").map(Node::entries).unwrap_or_default() {
        let Some(mapping) = Mapping::of_route(sections, written, node) else { continue };
        let is_like = |known: &&Mapping| {
            known.route.as_ref().zip(mapping.route.as_ref()).is_some_and(|(a, b)| a.is_like(b))
        };
        match routes.iter().find(is_like) {
            Some(Mapping { tool, .. }) => {
                node.error(format!("`{written}` fits the same requests as `{tool}`"), "keep one")
            }
            None => routes.push(mapping),
        }
    }
    routes
}

/// A variable or a header may be set to nothing.
fn text_or_blank(node: Node<'_>) -> Option<String> {
    match node.json() {
        Value::String(text) if text.trim().is_empty() => Some(text),
        _ => node.text(),
    }
}
