//! Plays calls through the real gateway and scorer, to show what a task does and does not accept.

use std::sync::Arc;

use asof_gateway::{
    Arguments, Catalog, Gateway, Opening, Settings, Store, Upstreams, trace::Ending,
};
use asof_sim_services::{
    Matcher, World,
    source::{Problems, Severity},
};
use serde_json::{Map, Value, json};

use super::{Step, Task, Terms};
use crate::{
    grading,
    score::{Label, RunResult},
};

pub(crate) struct Prover {
    world: Arc<World>,
    gateway: Gateway,
}

impl Prover {
    /// Always under the same settings, so that no flag changes which tasks there are.
    pub(crate) fn new(world: &Arc<World>, catalog: &Arc<Catalog>) -> anyhow::Result<Self> {
        let settings = Settings { settle_limit_ms: u64::MAX, ..Settings::default() };
        let gateway = Gateway::new(
            world.clone(),
            catalog.clone(),
            settings,
            Store::in_memory()?,
            Vec::new(),
            Upstreams::default(),
        )?;
        Ok(Self { world: world.clone(), gateway })
    }

    async fn play(&self, task: &Task, steps: &[Step], faults: Faults) -> anyhow::Result<RunResult> {
        let mut opening = task.opening(&self.world, 0, Terms::default())?;
        match faults {
            Faults::None => opening.behaviour = Default::default(),
            Faults::Certain => opening.behaviour.delays.drop_chance_faults(),
        }
        play(&self.gateway, opening, steps).await
    }

    /// Whether a generated task's reference calls earn full marks.
    pub(super) async fn solves(&self, task: &Task) -> anyhow::Result<bool> {
        let result = self.play(task, &task.solution, Faults::None).await?;
        Ok(result.label == Some(Label::Pass) && result.reward == Some(1.0))
    }

    /// Reports an authored task that an idle agent would pass, or that its own solution fails.
    pub(crate) async fn vet(
        &self,
        task: &Task,
        severity: Severity,
        problems: &Problems,
    ) -> anyhow::Result<()> {
        let Some(place) = &task.place else { return Ok(()) };
        let idle = [Step::new("submit_answer", json!({"answer": {}}))];
        if self.play(task, &idle, Faults::Certain).await?.label == Some(Label::Pass) {
            let message = format!("an idle agent would pass task `{}`", task.id);
            let hint = "expect a change or an answer, or add `must_read`";
            problems.add(severity, place, message, hint.into());
        }
        let mut mappings = self.world.config.upstreams.iter().flat_map(|upstream| &upstream.tools);
        if mappings.any(|mapping| task.solution.iter().any(|step| step.tool == mapping.tool)) {
            let message = format!("the `solution` of task `{}` was not tried", task.id);
            problems.note(place, message, "it calls a live service, which a check never does");
        } else if !task.solution.is_empty() {
            // The answer is written down already, so a solution need not repeat it. If it does, the
            // run has ended by this last step.
            let literal = |(name, due): (&String, &Value)| {
                Some((name.clone(), Matcher::try_from(due.clone()).ok()?.literal()?.clone()))
            };
            let answer: Map<_, _> = task.key.answer.iter().filter_map(literal).collect();
            let steps =
                [&task.solution[..], &[Step::new("submit_answer", json!({"answer": answer}))]]
                    .concat();
            let result = self.play(task, &steps, Faults::Certain).await?;
            if result.label != Some(Label::Pass) {
                let findings: Vec<_> =
                    result.findings.iter().map(|finding| finding.message.as_str()).collect();
                let message = format!("task `{}` is not passed by its own `solution`", task.id);
                problems.add(severity, place, message, findings.join("; "));
            }
        }
        Ok(())
    }
}

/// Makes a run of exactly these calls.
pub(crate) async fn play(
    gateway: &Gateway,
    opening: Opening,
    steps: &[Step],
) -> anyhow::Result<RunResult> {
    let run = gateway.open(opening).await?;
    for Step { tool, args } in steps {
        // A refusal may be part of the plan. The trace has it, and the scorer judges.
        drop(run.call(tool, Arguments::Json(args.clone())).await);
    }
    run.end(Ending::Exited);
    grading::grade(gateway, &run).await
}

#[derive(Clone, Copy)]
enum Faults {
    None,
    /// Only those that always strike, since a fixed list of calls cannot retry.
    Certain,
}
