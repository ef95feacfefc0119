//! Guesses what a recorded tool or route does, and writes its line of the config.

use std::collections::BTreeSet;

use asof_data::{words, yaml::quoted};
use asof_live::Replay;
use asof_trace::{ReplyKind, mcp_result};
use serde_json::Value;

use super::shape::{self, ReplyShape};

pub(super) const SUBSYSTEM: &str = "service";
const CREATE_VERBS: [&str; 3] = ["create", "new", "insert"];
/// A tool with one of these verbs may create a record, or add to an existing one.
const ADD_VERBS: [&str; 4] = ["add", "send", "post", "open"];
const READ_VERBS: [&str; 12] = [
    "get", "list", "search", "find", "read", "fetch", "show", "query", "lookup", "view",
    "describe", "log",
];

/// Whether one of the words of a name is among the verbs. `getIssue` is two words too.
fn has_verb(name: &str, verbs: &[&str]) -> bool {
    let spaced: String =
        name.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    words(&spaced).iter().any(|word| verbs.contains(&word.as_str()))
}

/// What a tool or a route seems to do, judged by its name, its annotations and its recorded calls.
pub(super) struct ToolGuess {
    pub(super) tool: String,
    pub(super) writes: bool,
    creates: bool,
    adds: bool,
    arguments: Vec<Value>,
    pub(super) shape: Option<ReplyShape>,
}

impl ToolGuess {
    pub(super) fn of_tool(tool: &Value, replay: &Replay) -> Self {
        let name = tool["name"].as_str().unwrap_or_default();
        let answered = replay
            .calls(name)
            .filter(|(given, reply)| ReplyKind::of_mcp(reply, given) == ReplyKind::Answered);
        let (arguments, payloads): (Vec<_>, Vec<_>) =
            answered.map(|(given, reply)| (given.clone(), mcp_result::payloads(reply))).unzip();
        let has = |verbs| has_verb(name, verbs);
        // A tool that is not known to be read-only is treated as a write, for which the gate is
        // stricter.
        let writes = !tool["annotations"]["readOnlyHint"].as_bool().unwrap_or(has(&READ_VERBS));
        let (creates, adds, shape) =
            (has(&CREATE_VERBS), has(&ADD_VERBS), ReplyShape::of(&payloads.concat()));
        Self { tool: name.into(), writes, creates, adds, arguments, shape }
    }

    /// `arguments` and `payloads` are those of the requests that succeeded.
    pub(super) fn of_route(
        method: &str,
        path: &str,
        arguments: Vec<Value>,
        payloads: &[Value],
    ) -> Self {
        let is_post = method == "POST";
        let is_search =
            is_post && has_verb(path.rsplit('/').next().unwrap_or_default(), &READ_VERBS);
        Self {
            tool: format!("{method} {path}"),
            writes: !(is_search || ["GET", "HEAD", "OPTIONS"].contains(&method)),
            creates: is_post && !path.contains('{'),
            adds: false,
            arguments,
            shape: ReplyShape::of(payloads),
        }
    }

    /// The tool's line in the config: its mapping, or a comment on why it has none. `seen` holds
    /// the ids that reads returned.
    pub(super) fn yaml_line(&self, seen: &BTreeSet<&String>) -> String {
        let tool = quoted(&self.tool);
        let is_seen = |text: &str| seen.contains(&text.to_owned());
        let target = self.arguments.iter().find_map(|arguments| {
            // A list that is given to a tool that creates holds the new records themselves.
            let listed = || shape::pointer_in_list(arguments, &is_seen).filter(|_| !self.creates);
            shape::pointer_to(arguments, &is_seen).or_else(listed)
        });
        let rest = match (&self.shape, target) {
            _ if self.arguments.is_empty() => {
                return format!("# {tool}: listed, but no call of it was answered");
            }
            (_, Some(target)) if self.writes => format!("target: {}", quoted(target)),
            (Some(ReplyShape { records, id, .. }), _) if self.writes && self.creates => {
                format!("creates: true, records: {}, id: {}", quoted(records), quoted(id))
            }
            _ if self.writes && (self.creates || self.adds) => "creates: true".into(),
            _ if self.writes => {
                return format!(
                    "# {tool}: it may write, and no argument names a record that was read"
                );
            }
            (None, _) => {
                return format!("# {tool}: no records with an id were found in its replies");
            }
            (Some(shape), _) => {
                let pointers = [
                    ("records", Some(&shape.records)),
                    ("id", Some(&shape.id)),
                    ("timestamp", shape.timestamp.as_ref()),
                    ("visible_to", shape.visible_to.as_ref()),
                ];
                let pointers: Vec<_> = pointers
                    .into_iter()
                    .filter_map(|(key, pointer)| Some(format!("{key}: {}", quoted(pointer?))))
                    .collect();
                let keep =
                    (!shape.keep.is_empty()).then(|| format!(", keep: {}", quoted(&shape.keep)));
                pointers.join(", ") + &keep.unwrap_or_default()
            }
        };
        format!("{tool}: {{subsystem: {SUBSYSTEM}, {rest}}}")
    }
}
