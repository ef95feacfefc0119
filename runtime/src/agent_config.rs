//! The `agent` of a config: how the world's application is started, and where it finds what asof stands in for.

use std::time::Duration;

use asof_confine::Network;
use asof_data::{did_you_mean, value};
use asof_sim_services::{
    OtherSections,
    source::{Node, Place, Problems},
};

const DEFAULT_EXIT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server never exits, so every run waits this long.
const SERVER_EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// What the placeholders for addresses begin with.
const ADDRESS_KINDS: [&str; 2] = ["{databases.", "{http."];

pub(crate) const NETWORKS: [(&str, Network); 2] =
    [("open", Network::Open), ("gateway-only", Network::GatewayOnly)];

/// All of it may be left out.
pub(crate) struct AgentConfig {
    /// Empty if there is none.
    pub(crate) command: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    /// It is a server, and is not meant to exit.
    pub(crate) stays: bool,
    /// How long it has after its endpoint, where it may still write.
    pub(crate) exit_timeout: Duration,
    pub(crate) network: Option<Network>,
    place: Option<Place>,
}

impl AgentConfig {
    /// The config's key.
    pub(crate) const KEY: &str = "agent";

    pub(crate) fn read(sections: &mut OtherSections<'_>) -> Self {
        let node = sections.table.get(Self::KEY);
        if node.is_some() {
            sections.declare_application();
        }
        let table =
            node.map(|node| node.table(&["command", "env", "stays", "exit_timeout", "network"]));
        let get = |key| table.as_ref()?.get(key);
        let stays = get("stays").and_then(Node::flag).unwrap_or_default();
        let usual_timeout = if stays { SERVER_EXIT_TIMEOUT } else { DEFAULT_EXIT_TIMEOUT };
        Self {
            command: get("command").map(command).unwrap_or_default(),
            env: get("env").into_iter().flat_map(Node::entries).filter_map(variable).collect(),
            stays,
            exit_timeout: get("exit_timeout").and_then(Node::duration).unwrap_or(usual_timeout),
            network: get("network").and_then(|node| node.choice(&NETWORKS)),
            place: node.map(Node::place),
        }
    }

    /// Reports each placeholder for an address that is not among `known`, which are like `databases.shop`.
    pub(crate) fn check_placeholders(&self, known: &[String], problems: &Problems) {
        let Some(place) = &self.place else { return };
        for text in self.texts() {
            let starts = ADDRESS_KINDS.iter().flat_map(|kind| text.match_indices(kind));
            let names = starts.filter_map(|(start, _)| Some(text[start + 1..].split_once('}')?.0));
            for name in names.filter(|name| known.iter().all(|one| one != name)) {
                problems.error(
                    place,
                    format!("nothing fills `{{{name}}}`"),
                    did_you_mean(name, known),
                );
            }
        }
    }

    /// Whether its variables tell the application this address.
    pub(crate) fn passes(&self, address: &str) -> bool {
        self.env.iter().any(|(_, text)| text.contains(&format!("{{{address}}}")))
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(self.env.iter().map(|(_, text)| text))
    }
}

/// Puts each value, as it is, in the place of its name in braces. Other braces are left alone.
pub(crate) fn fill(text: &str, values: &[(String, String)]) -> String {
    let mut parts = text.split('{');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| {
        let known = part.split_once('}').and_then(|(name, rest)| {
            values.iter().find(|(known, _)| known == name).map(|(_, value)| (value, rest))
        });
        match known {
            Some((value, rest)) => done + value + rest,
            None => done + "{" + part,
        }
    })
}

fn command(node: Node<'_>) -> Vec<String> {
    value::command(&node.json()).unwrap_or_else(|| {
        let hint = "write `[python, -m, asof.app, \"adapter:turn\"]`, with quotes round any braces; no shell reads it";
        node.error("`command` must be a list of words", hint);
        Vec::new()
    })
}

fn variable((name, node): (&str, Node<'_>)) -> Option<(String, String)> {
    let text =
        value::text(&node.json()).map(Into::into).filter(|text: &String| !text.contains('\0'));
    if text.is_none() || name.is_empty() || name.contains(['=', '\0']) {
        node.error(
            format!("`{name}` cannot be set to this"),
            "give one text, with quotes round any braces",
        );
    }
    Some((name.to_owned(), text?))
}

#[cfg(test)]
mod tests {
    use super::fill;

    #[test]
    fn only_known_names_are_filled_and_no_value_is_filled_again() {
        let values =
            [("a", "{b.c}"), ("b.c", "2")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(fill("{a} {{b.c}} {d} {a }{", &values), "{b.c} {2} {d} {a }{");
    }
}
