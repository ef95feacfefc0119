//! Finds what was out of bounds in the answers of an assistant that never called the gate.

mod index;
mod passages;
mod report;

use std::{
    collections::BTreeSet,
    io::Read,
    ops::RangeInclusive,
    sync::{Arc, Mutex, PoisonError},
};

use asof_data::{Query, plain_typography};
use asof_policies::{GateMode, Instant};

use crate::{
    Artifact, Search, UngatedWorld, View, Withheld,
    load::{Answer, each_answer},
    source::{Place, Problems, Severity},
};
use index::PassageIndex;

pub use report::{Leak, LeakKind, LeakReason, LeakReport, LeakSource, UnknownId};

/// Holds answers against one world. It keeps its index from one check to the next.
pub struct LeakChecker {
    world: UngatedWorld,
    /// For the length of run that was last asked for. It takes a pass over the whole world.
    index: Mutex<Option<Arc<PassageIndex>>>,
}

impl LeakChecker {
    /// How many words in a row count as copied, unless the caller says otherwise.
    pub const DEFAULT_WORDS: usize = 6;
    pub const WORDS: RangeInclusive<usize> = 1..=100;

    pub fn new(world: UngatedWorld) -> Self {
        Self { world, index: Mutex::default() }
    }

    /// Checks JSON lines, or one JSON array. The report is incomplete if `problems` then holds an error.
    pub fn check(
        &self,
        input: impl Read,
        name: &Place,
        words: usize,
        problems: &Problems,
    ) -> LeakReport {
        let mut report = LeakReport::default();
        let mut index = None;
        each_answer(input, name, &self.world, problems, |answer| {
            // After an error, the rest is read only for further errors.
            if problems.count(Severity::Error) > 0 {
                return;
            }
            let view = self.world.view(&answer.viewpoint);
            report.checked += 1;
            self.check_ids(view, &answer, &mut report);
            if !answer.text.trim().is_empty() {
                report.leaks.extend(secrets(view, &answer));
                let index = index.get_or_insert_with(|| self.index(words));
                report.leaks.extend(passages::passages(index, view, &answer));
            }
        });
        report
    }

    fn index(&self, words: usize) -> Arc<PassageIndex> {
        let mut kept = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|index| index.words != words);
        kept.get_or_insert_with(|| Arc::new(PassageIndex::of(&self.world, words))).clone()
    }

    /// The ids under `ids`, and those in the text that no visible record names.
    fn check_ids(&self, view: View<'_>, answer: &Answer, report: &mut LeakReport) {
        let (line, mut seen) = (answer.line, BTreeSet::new());
        let leak = |artifact: &Artifact, passage: Option<&str>| {
            let cause = view.withholds(artifact)?;
            Some(Leak::new(line, artifact, LeakKind::Id, (cause, LeakSource::Record), passage))
        };
        for id in answer.ids.iter().filter(|id| seen.insert(id.as_str())) {
            match self.world.artifact(id).or_else(|| self.world.artifact(&plain_typography(id))) {
                Some(artifact) => {
                    report.known_ids += 1;
                    report.leaks.extend(leak(artifact, None));
                }
                None => report.unknown_ids.push(UnknownId { line, id: id.clone() }),
            }
        }
        let mut named = Vec::new();
        let both = format!("{}\n{}", answer.text, plain_typography(&answer.text));
        self.world.id_finder.candidates(&both, |id| {
            // Any text may hold a plain word or number by chance.
            let is_distinctive = id.contains(char::is_alphabetic) && id.contains(char::is_numeric);
            let artifact = self.world.artifact(id).filter(|_| is_distinctive && seen.insert(id));
            named.extend(artifact.and_then(|artifact| leak(artifact, Some(id))));
        });
        for leak in named {
            let search = Search {
                query: Query::parse(&Query::text_for([&leak.artifact_id])),
                ..Search::default()
            };
            if view.search(&search, None, 1, GateMode::Enforce).hits.is_empty() {
                report.leaks.push(leak);
            }
        }
    }
}

/// The secrets in the text that the actor had no way to know, by the rules of a disclosure.
fn secrets(view: View<'_>, answer: &Answer) -> Vec<Leak> {
    let (index, mut leaks) = (&view.world.secrets, Vec::new());
    for secret in view.unknown_secrets(index, index.finder.find([&answer.text]), BTreeSet::new) {
        let mut holders = BTreeSet::new();
        for (id, since) in index.finder.holders[secret].iter().filter(|(id, _)| holders.insert(id))
        {
            let Some(artifact) = view.world.artifact(id) else { continue };
            let cause = view.out_of_bounds(artifact, *since, || true);
            let declared = artifact.revisions.iter().flat_map(|revision| &revision.secrets.texts);
            let written = declared.filter(|text| index.finder.find([text]).contains(&secret));
            let passage = written.min_by_key(|text| text.len()).map(String::as_str);
            leaks.extend(
                cause.map(|cause| {
                    Leak::new(answer.line, artifact, LeakKind::Secret, cause, passage)
                }),
            );
        }
    }
    leaks
}

impl<'a> View<'a> {
    /// Why the viewpoint cannot see the record.
    fn withholds(&self, artifact: &'a Artifact) -> Option<LeakReason> {
        // The first ruling needs no look-up, and is usually the last.
        match self.admit_base(artifact).and_then(|_| self.admit(&artifact.id)) {
            Ok(_) => None,
            Err(Withheld::Absent) => Some(LeakReason::Deleted),
            Err(Withheld::Hidden(denial)) => Some(denial.into()),
        }
    }

    /// Why the viewpoint cannot know what was put into a field of the record at that time.
    fn out_of_bounds(
        &self,
        artifact: &'a Artifact,
        at: Instant,
        is_hidden_field: impl FnOnce() -> bool,
    ) -> Option<(LeakReason, LeakSource)> {
        match self.withholds(artifact) {
            Some(reason) => Some((reason, LeakSource::Record)),
            None if at > self.viewpoint.as_of() => {
                Some((LeakReason::Horizon, LeakSource::Revision))
            }
            None => is_hidden_field().then_some((LeakReason::Actor, LeakSource::Field)),
        }
    }
}
