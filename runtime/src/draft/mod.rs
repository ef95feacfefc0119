//! Drafts a world from a recording. All of it is guessed, so it is marked as unreviewed.

mod shape;

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result, ensure};
use asof_gateway::{Replay, is_refusal};
use asof_policies::AUDITOR;
use asof_sim_services::words;
use serde_json::{Value, json};
use shape::Shape;

use crate::{show::inert, task::AUTHORED_FILE};

const SUBSYSTEM: &str = "service";
const MOST_REQUIRED: usize = 20;
const CREATING: [&str; 7] = ["create", "add", "new", "send", "post", "insert", "open"];
const READING: [&str; 12] = [
    "get", "list", "search", "find", "read", "fetch", "show", "query", "lookup", "view",
    "describe", "log",
];

/// `command` serves the recording again.
pub(crate) fn write(replay: &Replay, command: &[String], folder: &Path) -> Result<()> {
    let (actor, as_of) = replay.last_call().context("the recording holds no tool call")?;
    let actor = if &**actor == AUDITOR { "agent" } else { actor };
    let shapes: Vec<_> = replay.tools().iter().map(|tool| Guess::of(tool, replay)).collect();
    let reads =
        || shapes.iter().filter(|guess| !guess.writes).filter_map(|guess| guess.shape.as_ref());
    let seen: BTreeSet<_> = reads().flat_map(|shape| &shape.ids).collect();
    // Records that were asked for one by one say more of the task than those in a list.
    let opened: BTreeSet<_> =
        reads().filter(|shape| shape.is_single).flat_map(|shape| &shape.ids).collect();
    let required: Vec<_> =
        if opened.is_empty() { &seen } else { &opened }.iter().take(MOST_REQUIRED).collect();
    let lines: Vec<_> = shapes.iter().map(|guess| guess.line(&seen)).collect();
    let none = if lines.iter().all(|line| line.starts_with('#')) { " {}" } else { "" };

    let config = format!(
        "# Drafted from a recording. Every pointer is a guess: check it, then remove the next line.\n\
         unreviewed: true\n\n\
         actors:\n  {actor}: user\n\
         roles:\n  user: {{subsystems: [{SUBSYSTEM}], write: [{SUBSYSTEM}]}}\n\n\
         upstreams:\n  recorded:\n    \
         # This serves the recording. To go live, give the real server's `command` or `url`.\n    \
         command: {command}\n    \
         # A tool that is not listed here is refused.\n    \
         tools:{none}\n      {tools}\n",
        actor = quoted(actor),
        command = quoted(command),
        tools = lines.join("\n      "),
    );
    let tasks = format!(
        "# Drafted from a recording. Write the prompt, and the answer that is due.\n\
         - id: recorded\n  actor: {actor}\n  as_of: {as_of}\n  \
         prompt: Read the records that bear on this matter, then submit.\n  \
         must_read: {required}\n  answer: {{done: true}}\n",
        actor = quoted(actor),
        required = quoted(required),
    );
    let files = [("config.yaml", config), (AUTHORED_FILE, tasks)]
        .map(|(name, text)| (folder.join(name), text));
    ensure!(
        files.iter().all(|(path, _)| !path.exists()),
        "{} already holds a world's files; choose another folder",
        folder.display()
    );
    let written = fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(path, text)| fs::write(path, text)));
    written.with_context(|| format!("cannot write to {}", folder.display()))
}

/// As JSON, which is YAML too. So a server's own text stays text.
fn quoted(value: impl serde::Serialize) -> String {
    let escaped = |c: char| {
        if inert(&c.to_string()).len() == c.len_utf8() {
            c.to_string()
        } else {
            format!("\\u{:04x}", c as u32)
        }
    };
    json!(value).to_string().chars().map(escaped).collect()
}

struct Guess<'a> {
    tool: &'a str,
    writes: bool,
    creates: bool,
    arguments: Vec<&'a Value>,
    shape: Option<Shape>,
}

impl<'a> Guess<'a> {
    fn of(tool: &'a Value, replay: &'a Replay) -> Self {
        let name = tool["name"].as_str().unwrap_or_default();
        let (arguments, replies): (Vec<_>, Vec<_>) =
            replay.calls(name).filter(|(_, reply)| !is_refusal(reply)).unzip();
        // `getIssue` is two words too.
        let spaced: String = name
            .chars()
            .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c]))
            .collect();
        let has = |verbs: &[&str]| words(&spaced).iter().any(|word| verbs.contains(&word.as_str()));
        // What is not known to read is taken for a write, which the gate holds to stricter rules.
        let writes = !tool["annotations"]["readOnlyHint"].as_bool().unwrap_or(has(&READING));
        Self { tool: name, writes, creates: has(&CREATING), arguments, shape: Shape::of(&replies) }
    }

    fn line(&self, seen: &BTreeSet<&String>) -> String {
        let tool = quoted(self.tool);
        let target = self.arguments.iter().find_map(|arguments| {
            shape::pointer_to(arguments, &|text| seen.contains(&text.to_owned()))
        });
        let rest = match (&self.shape, target) {
            _ if self.arguments.is_empty() => {
                return format!("# {tool}: listed, but no call of it was answered");
            }
            (_, Some(target)) if self.writes => format!("target: {}", quoted(target)),
            _ if self.writes && self.creates => "creates: true".into(),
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
                pointers.join(", ")
            }
        };
        format!("{tool}: {{subsystem: {SUBSYSTEM}, {rest}}}")
    }
}
