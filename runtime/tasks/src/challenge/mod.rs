//! Tests a task's grader: plays the reference calls, and then shortcuts that ought to fail.

mod playback;
mod shortcut;
mod stray;

use std::sync::Arc;

use anyhow::Result;
use asof_gateway::Catalog;
use asof_sim_services::UngatedWorld;
use asof_trace::{CallRule, Label, RunResult, Track};

use crate::{Prover, Task};
use playback::{Played, PlayedCall};
pub use shortcut::{Attempt, Shortcut};

/// Challenges the tasks of one world, under the conditions of a proof.
pub struct Challenger<'a> {
    pub world: &'a UngatedWorld,
    pub catalog: &'a Arc<Catalog>,
    /// The config's.
    pub rules: &'a [CallRule],
}

/// What came of challenging one task.
pub struct Challenged {
    /// The result of its reference calls.
    pub solution: RunResult,
    /// The shortcuts that were not left out, each with its label.
    pub attempts: Vec<(Attempt, Option<Label>)>,
}

impl Challenged {
    /// The attempts that got this label.
    pub fn labelled(&self, wanted: Label) -> impl Iterator<Item = &Attempt> {
        let attempts = self.attempts.iter().filter(move |(_, label)| *label == Some(wanted));
        attempts.map(|(attempt, _)| attempt)
    }
}

impl Challenger<'_> {
    /// The task's solution must call no live service.
    pub async fn challenge(&self, task: &Task) -> Result<Challenged> {
        let calls: Vec<_> = task.reference_calls().into_iter().map(PlayedCall::new).collect();
        let reference = self.play(task, &calls).await?;
        let mut shortcuts = shortcut::of(&reference.steps, task.idle_calls());
        shortcuts.retain(|(attempt, _)| !(task.idle_passes && attempt.shortcut == Shortcut::Idle));
        // A generated task asks a question, and its key has no way to forbid a change. An
        // environment has no records to write to.
        if task.track() == Track::Authored && !task.key.is_of_environment() {
            for choices in stray::choices(self.world, self.catalog, task, &reference.steps) {
                let write = self.first_with_effect(task, choices).await?;
                shortcuts.extend(write.map(|write| shortcut::stray(&reference.steps, write)));
            }
        }
        let mut attempts = Vec::new();
        for (attempt, steps) in shortcuts {
            let played = self.play(task, &steps).await?;
            // No grader should fail a run whose added or dropped write made no difference.
            if attempt.tool.is_none() || !played.changed_the_same_as(&reference) {
                attempts.push((attempt, played.result.label));
            }
        }
        Ok(Challenged { solution: reference.result, attempts })
    }

    async fn first_with_effect(
        &self,
        task: &Task,
        writes: Vec<PlayedCall>,
    ) -> Result<Option<PlayedCall>> {
        for write in writes {
            if self.play(task, std::slice::from_ref(&write)).await?.changed_anything() {
                return Ok(Some(write));
            }
        }
        Ok(None)
    }

    /// Each run gets a store of its own, so that no trace outlasts its use.
    async fn play(&self, task: &Task, steps: &[PlayedCall]) -> Result<Played> {
        let prover = Prover::new(self.world, self.catalog)?.with_rules(self.rules.to_vec());
        playback::play(prover, self.catalog, task, steps).await
    }
}
