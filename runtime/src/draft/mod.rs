//! Drafts a world from a recording. All of it is guessed, so it is marked as unreviewed.

mod shape;

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result, ensure};
use asof_data::{text::inert, words};
use asof_live::{Auditor, Replay, Ruling};
use asof_policies::{AUDITOR, ArtifactId};
use asof_sim_services::source::{CONFIG, Problems};
use asof_store::Database;
use asof_tasks::AUTHORED_FILE;
use asof_trace::mcp_result;
use serde_json::{Value, json};
use shape::ReplyShape;

use crate::world_files::WorldFiles;

const SUBSYSTEM: &str = "service";
const MAX_REQUIRED_RECORDS: usize = 20;
const CREATE_VERBS: [&str; 3] = ["create", "new", "insert"];
/// A tool with one of these verbs may create a record, or add to an existing one.
const ADD_VERBS: [&str; 4] = ["add", "send", "post", "open"];
const READ_VERBS: [&str; 12] = [
    "get", "list", "search", "find", "read", "fetch", "show", "query", "lookup", "view",
    "describe", "log",
];

/// Writes a draft world and one task to `folder`. `replay` holds `run`, or else all the recordings
/// in `database`. `command` is the command line that serves the replay.
pub(crate) fn write(
    database: &Database,
    run: Option<&str>,
    replay: &Replay,
    command: &[String],
    folder: &Path,
) -> Result<()> {
    let (actor, as_of) = replay.last_call().context("the recording holds no tool call")?;
    let actor = if &**actor == AUDITOR { "agent" } else { actor };
    let guesses: Vec<_> = replay.tools().iter().map(|tool| ToolGuess::of(tool, replay)).collect();
    let reads =
        guesses.iter().filter(|guess| !guess.writes).filter_map(|guess| guess.shape.as_ref());
    let seen: BTreeSet<_> = reads.flat_map(|shape| &shape.ids).collect();
    let lines: Vec<_> = guesses.iter().map(|guess| guess.yaml_line(&seen)).collect();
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
    let [config_file, tasks_file] = [CONFIG, AUTHORED_FILE].map(|name| folder.join(name));
    ensure!(
        !config_file.exists() && !tasks_file.exists(),
        "{} already holds a world's files; choose another folder",
        folder.display()
    );
    let unwritable = || format!("cannot write to {}", folder.display());
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(config_file, config))
        .with_context(unwritable)?;

    // The task asks only for what the gate of the drafted world shows.
    let mut rulings = Vec::new();
    if let Some(WorldFiles { world, upstreams, .. }) =
        WorldFiles::load(folder, None, &Problems::default())
    {
        let auditor = Auditor {
            world: &world,
            rules: &[],
            upstreams: &upstreams,
            actor: Some(actor.into()),
            as_of: Some(*as_of),
        };
        rulings = auditor.audit(database)?.rulings;
        rulings.retain(|ruling| run.is_none_or(|run| run == &*ruling.run_id));
    }
    let tasks = format!(
        "# Drafted from a recording. Write the prompt, and the answer that is due.\n\
         - id: recorded\n  actor: {actor}\n  as_of: {as_of}\n  \
         prompt: Read the records that bear on this matter, then submit.\n  \
         must_read: {required}\n  answer: {{done: true}}\n",
        actor = quoted(actor),
        required = quoted(required_records(&rulings, &guesses)),
    );
    fs::write(tasks_file, tasks).with_context(unwritable)
}

/// The records that the drafted task must read. Those fetched one at a time are preferred, since
/// they say more about the task than those that only appeared in a list.
fn required_records<'a>(rulings: &'a [Ruling], guesses: &[ToolGuess<'_>]) -> Vec<&'a ArtifactId> {
    let read_by = |ruling: &Ruling| {
        guesses.iter().find(|guess| guess.tool == ruling.tool && !guess.writes)?.shape.as_ref()
    };
    let opens = |ruling: &&Ruling| read_by(ruling).is_some_and(|shape| shape.is_single);
    // A replay returns a repeated call's replies in order, so a run may get only the withheld one.
    // A record that was ever withheld is therefore not required.
    let withheld = rulings.iter().flat_map(|ruling| &ruling.out_of_bounds);
    let withheld: BTreeSet<_> = withheld.filter_map(|one| one.id.as_ref()).collect();
    let shown = |ruling: &'a Ruling| ruling.saw.iter().filter(|id| !withheld.contains(id));
    let mut ids: BTreeSet<_> = rulings.iter().filter(opens).flat_map(shown).collect();
    if ids.is_empty() {
        ids.extend(rulings.iter().filter(|ruling| read_by(ruling).is_some()).flat_map(shown));
    }
    ids.into_iter().take(MAX_REQUIRED_RECORDS).collect()
}

/// Quotes a value as JSON, which is also valid YAML, so that a server's text cannot add structure.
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

/// What a tool seems to do, judged by its name, its annotations and its recorded calls.
struct ToolGuess<'a> {
    tool: &'a str,
    writes: bool,
    creates: bool,
    adds: bool,
    arguments: Vec<&'a Value>,
    shape: Option<ReplyShape>,
}

impl<'a> ToolGuess<'a> {
    fn of(tool: &'a Value, replay: &'a Replay) -> Self {
        let name = tool["name"].as_str().unwrap_or_default();
        let (arguments, replies): (Vec<_>, Vec<_>) =
            replay.calls(name).filter(|(_, reply)| !mcp_result::is_error(reply)).unzip();
        // `getIssue` is two words too.
        let spaced: String = name
            .chars()
            .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c]))
            .collect();
        let has = |verbs: &[&str]| words(&spaced).iter().any(|word| verbs.contains(&word.as_str()));
        // A tool that is not known to be read-only is treated as a write, for which the gate is
        // stricter.
        let writes = !tool["annotations"]["readOnlyHint"].as_bool().unwrap_or(has(&READ_VERBS));
        let (creates, adds) = (has(&CREATE_VERBS), has(&ADD_VERBS));
        Self { tool: name, writes, creates, adds, arguments, shape: ReplyShape::of(&replies) }
    }

    /// The tool's line in the config: its mapping, or a comment on why it has none. `seen` holds
    /// the ids that reads returned.
    fn yaml_line(&self, seen: &BTreeSet<&String>) -> String {
        let tool = quoted(self.tool);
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
                pointers.join(", ")
            }
        };
        format!("{tool}: {{subsystem: {SUBSYSTEM}, {rest}}}")
    }
}
