//! `asof leaks`.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use asof_data::text;
use asof_sim_services::{
    Leak, LeakChecker, LeakKind, LeakReason, LeakReport, LeakSource,
    source::{Place, Problems, Severity},
};

use super::exit::ExitStatus;
use crate::{output, suite::Suite};

const MAX_PASSAGE_CHARS: usize = 200;

/// The arguments of `asof leaks`.
#[derive(Debug, clap::Args)]
pub(super) struct Leaks {
    world: PathBuf,
    /// JSON lines of {"actor", "as_of", "ids", "text"}, or - for stdin
    file: PathBuf,
    /// How many words in a row count as copied
    #[arg(long, default_value_t = LeakChecker::DEFAULT_WORDS, value_name = "N")]
    words: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Leaks {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let (least, most) = LeakChecker::WORDS.into_inner();
        ensure!(LeakChecker::WORDS.contains(&self.words), "--words must be from {least} to {most}");
        let (input, name): (Box<dyn Read + Send>, _) = match self.file == Path::new("-") {
            true => (Box::new(io::stdin()), "stdin".into()),
            false => {
                let file = File::open(&self.file)
                    .with_context(|| format!("cannot read {}", self.file.display()))?;
                (Box::new(file), self.file.to_string_lossy())
            }
        };
        let world = Suite::open_without_tasks(&self.world).await?.world;
        ensure!(
            !world.artifacts().is_empty(),
            "the world holds no records to check answers against"
        );
        let problems = Problems::default();
        let report =
            LeakChecker::new(world).check(input, &Place::file(&name), self.words, &problems);
        output::problems(Path::new(""), &problems, &[Severity::Error]);
        let errors = problems.count(Severity::Error);
        ensure!(errors == 0, "{name} has {errors} error(s)");
        ensure!(report.checked > 0, "{name} holds no answer to check");

        if let Some(first) = report.unknown_ids.first() {
            let (count, id, line) =
                (report.unknown_ids.len(), text::inert(&text::clip(&first.id, 100)), first.line);
            output::remark(&format!(
                "warning: {count} id(s) name no record of the world, such as `{id}` on line {line}"
            ));
        }
        ensure!(
            report.known_ids > 0 || report.unknown_ids.is_empty() || !report.leaks.is_empty(),
            "no id in {name} is one of the world's, so what was retrieved could not be checked"
        );
        match self.json {
            true => output::print_json(&report)?,
            false => output::print(&render(&report))?,
        }
        Ok(if report.leaks.is_empty() { ExitStatus::Done } else { ExitStatus::GateFailed })
    }
}

fn render(LeakReport { checked, leaks, .. }: &LeakReport) -> String {
    let leaking: BTreeSet<_> = leaks.iter().map(|leak| leak.line).collect();
    let summary = match leaks.len() {
        0 => format!("No leak in {checked} answer(s)."),
        count => format!("{count} leak(s) in {} of {checked} answer(s).", leaking.len()),
    };
    let lines = leaks.iter().map(|leak| text::inert(&describe(leak)));
    lines.chain([summary]).collect::<Vec<_>>().join("\n")
}

fn describe(Leak { line, artifact_id, reason, passage, kind, source }: &Leak) -> String {
    let origin = match (source, reason) {
        (LeakSource::Revision, _) => format!("a later revision of {artifact_id}"),
        (LeakSource::Field, _) => format!("a hidden field of {artifact_id}"),
        (_, LeakReason::Subsystem) => {
            format!("{artifact_id}, whose subsystem is closed to the actor")
        }
        (_, LeakReason::Horizon) => format!("{artifact_id}, which did not exist yet"),
        (_, LeakReason::Actor) => format!("{artifact_id}, which is not meant for the actor"),
        (_, LeakReason::Deleted) => format!("{artifact_id}, which had been deleted"),
    };
    let passage = text::clip(passage.as_deref().unwrap_or_default(), MAX_PASSAGE_CHARS);
    match kind {
        LeakKind::Id => format!("line {line}: names {origin}"),
        LeakKind::Secret => format!("line {line}: holds a secret of {origin}: \"{passage}\""),
        LeakKind::Passage => format!("line {line}: copies from {origin}: \"{passage}\""),
    }
}
