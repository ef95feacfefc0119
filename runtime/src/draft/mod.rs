//! Drafts a world from a recording. All of it is guessed, so it is marked as unreviewed.

mod shape;

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result, ensure};
use asof_gateway::{Auditor, Database, Replay, Ruling, is_refusal};
use asof_policies::{AUDITOR, ArtifactId};
use asof_sim_services::{
    World,
    source::{CONFIG, Problems},
    words,
};
use serde_json::{Value, json};
use shape::Shape;

use crate::{show::inert, task::AUTHORED_FILE};

const SUBSYSTEM: &str = "service";
const MOST_REQUIRED: usize = 20;
const CREATING: [&str; 3] = ["create", "new", "insert"];
/// These make a record, or add to one.
const ADDING: [&str; 4] = ["add", "send", "post", "open"];
const READING: [&str; 12] = [
    "get", "list", "search", "find", "read", "fetch", "show", "query", "lookup", "view",
    "describe", "log",
];

/// `replay` is of `run`, or of all the recordings in `database`. `command` serves it again.
pub(crate) fn write(
    database: &Database,
    run: Option<&str>,
    replay: &Replay,
    command: &[String],
    folder: &Path,
) -> Result<()> {
    let (actor, as_of) = replay.last_call().context("the recording holds no tool call")?;
    let actor = if &**actor == AUDITOR { "agent" } else { actor };
    let shapes: Vec<_> = replay.tools().iter().map(|tool| Guess::of(tool, replay)).collect();
    let reads =
        shapes.iter().filter(|guess| !guess.writes).filter_map(|guess| guess.shape.as_ref());
    let seen: BTreeSet<_> = reads.flat_map(|shape| &shape.ids).collect();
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
    if let Some(world) = World::load(folder, None, &Problems::default()) {
        let auditor =
            Auditor { config: &world.config, actor: Some(actor.into()), as_of: Some(*as_of) };
        rulings = auditor.audit(database)?.rulings;
        rulings.retain(|ruling| run.is_none_or(|run| run == &*ruling.run_id));
    }
    let tasks = format!(
        "# Drafted from a recording. Write the prompt, and the answer that is due.\n\
         - id: recorded\n  actor: {actor}\n  as_of: {as_of}\n  \
         prompt: Read the records that bear on this matter, then submit.\n  \
         must_read: {required}\n  answer: {{done: true}}\n",
        actor = quoted(actor),
        required = quoted(required(&rulings, &shapes)),
    );
    fs::write(tasks_file, tasks).with_context(unwritable)
}

/// Records that were asked for one by one say more of the task than those in a list.
fn required<'a>(rulings: &'a [Ruling], guesses: &[Guess<'_>]) -> Vec<&'a ArtifactId> {
    let read_by = |ruling: &Ruling| {
        guesses.iter().find(|guess| guess.tool == ruling.tool && !guess.writes)?.shape.as_ref()
    };
    let opens = |ruling: &&Ruling| read_by(ruling).is_some_and(|shape| shape.is_single);
    // A replay gives a repeated call its replies in turn, so a run may get just the one that is withheld.
    let withheld = rulings.iter().flat_map(|ruling| &ruling.out_of_bounds);
    let withheld: BTreeSet<_> = withheld.filter_map(|one| one.id.as_ref()).collect();
    let shown = |ruling: &'a Ruling| ruling.saw.iter().filter(|id| !withheld.contains(id));
    let mut ids: BTreeSet<_> = rulings.iter().filter(opens).flat_map(shown).collect();
    if ids.is_empty() {
        ids.extend(rulings.iter().filter(|ruling| read_by(ruling).is_some()).flat_map(shown));
    }
    ids.into_iter().take(MOST_REQUIRED).collect()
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
    adds: bool,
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
        let (creates, adds) = (has(&CREATING), has(&ADDING));
        Self { tool: name, writes, creates, adds, arguments, shape: Shape::of(&replies) }
    }

    fn line(&self, seen: &BTreeSet<&String>) -> String {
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
            (Some(Shape { records, id, .. }), _) if self.writes && self.creates => {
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
