//! Drafts a world from a recording. All of it is guessed, so it is marked as unreviewed.

mod guess;
mod routes;
mod shape;

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result, ensure};
use asof_data::yaml::quoted;
use asof_live::{Auditor, Replay, Ruling};
use asof_policies::{AUDITOR, ArtifactId};
use asof_sim_services::source::{CONFIG, Problems};
use asof_store::Database;
use asof_tasks::AUTHORED_FILE;
use guess::{SUBSYSTEM, ToolGuess};
use routes::guess_routes;

use crate::world_files::{Sections, WorldFiles};

const MAX_REQUIRED_RECORDS: usize = 20;

/// Writes a draft world and one task to `folder`. `replay` holds `run`, or else all the recordings
/// in `store`.
pub(crate) fn write(store: &Path, run: Option<&str>, replay: &Replay, folder: &Path) -> Result<()> {
    let (actor, as_of) =
        replay.last_call.as_ref().context("the recording holds no tool call or HTTP request")?;
    let actor = named(actor);
    let actors: BTreeSet<_> = replay.actors.iter().map(|actor| named(actor)).collect();
    let tools = replay.tools().iter().map(|tool| ToolGuess::of_tool(tool, replay));
    let guesses: Vec<_> = tools.chain(guess_routes(replay)).collect();
    let config = format!(
        "# Drafted from a recording. Every pointer is a guess: check it, then remove the next line.\n\
         unreviewed: true\n\n\
         actors:\n{actors}\
         roles:\n  user: {{subsystems: [{SUBSYSTEM}], write: [{SUBSYSTEM}]}}\n\n\
         upstreams:\n{upstreams}",
        actors =
            String::from_iter(actors.iter().map(|actor| format!("  {}: user\n", quoted(actor)))),
        upstreams = upstreams(store, run, replay, &guesses),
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
    if let Some(WorldFiles { world, sections: Sections { upstreams, .. } }) =
        WorldFiles::load(folder, None, &Problems::default())
    {
        let auditor = Auditor {
            world: &world,
            rules: &[],
            upstreams: &upstreams,
            actor: Some(actor.into()),
            as_of: Some(*as_of),
        };
        rulings = auditor.audit(&Database::read(store)?)?.rulings;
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

/// The auditor's name is reserved.
fn named(actor: &str) -> &str {
    if actor == AUDITOR { "agent" } else { actor }
}

/// An upstream for the recording's tools and one for its routes, each served from the store. The
/// guesses are of the tools first.
fn upstreams(store: &Path, run: Option<&str>, replay: &Replay, guesses: &[ToolGuess]) -> String {
    let reads =
        guesses.iter().filter(|guess| !guess.writes).filter_map(|guess| guess.shape.as_ref());
    let seen: BTreeSet<_> = reads.flat_map(|shape| &shape.ids).collect();
    let mappings = |guesses: &[ToolGuess]| {
        let lines: Vec<_> = guesses.iter().map(|guess| guess.yaml_line(&seen)).collect();
        let none = if lines.iter().all(|line| line.starts_with('#')) { " {}" } else { "" };
        format!("{none}\n      {}\n", lines.join("\n      "))
    };
    let (tools, routes) = guesses.split_at(replay.tools().len());
    let store = store.canonicalize().unwrap_or(store.to_owned()).to_string_lossy().into_owned();
    let mut upstreams = String::new();
    if !tools.is_empty() || !replay.has_http() {
        let command = ["asof".into(), "replay".into(), store.clone()];
        let command: Vec<_> =
            command.into_iter().chain(run.map(|run| format!("--run={run}"))).collect();
        upstreams += &format!(
            "  recorded:\n    \
             # This serves the recording. To go live, give the real server's `command` or `url`.\n    \
             command: {}\n    \
             # A tool that is not listed here is refused.\n    \
             tools:{}",
            quoted(command),
            mappings(tools),
        );
    }
    if replay.has_http() {
        upstreams += &format!(
            "  {}:\n    \
             # This serves the recording. To go live, give the service's URL in its place.\n    \
             http: {{replay: {}{}}}\n    \
             # A request that fits no route here is refused.\n    \
             routes:{}",
            if tools.is_empty() { "recorded" } else { "recorded-http" },
            quoted(store),
            run.map(|run| format!(", run: {}", quoted(run))).unwrap_or_default(),
            mappings(routes),
        );
    }
    upstreams
}

/// The records that the drafted task must read. Those fetched one at a time are preferred, since
/// they say more about the task than those that only appeared in a list.
fn required_records<'a>(rulings: &'a [Ruling], guesses: &[ToolGuess]) -> Vec<&'a ArtifactId> {
    let read_by = |ruling: &Ruling| {
        let tool = ruling.route.as_ref().unwrap_or(&ruling.tool);
        guesses.iter().find(|guess| guess.tool == *tool && !guess.writes)?.shape.as_ref()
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
