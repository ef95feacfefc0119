//! Plays calls through the real gateway and scorer, to show what a task does and does not accept.

use std::sync::Arc;

use asof_gateway::{Arguments, Catalog, Gateway, Run, RunSpec, Secrets};
use asof_sim_services::{UngatedWorld, source::Problems};
use asof_store::Store;
use asof_trace::{CallRule, Ending, Label, RunResult, Settings};

use crate::{BriefOptions, SolutionCall, Task, grade};

/// Plays reference solutions on a gateway of its own.
pub struct Prover {
    world: UngatedWorld,
    catalog: Arc<Catalog>,
    pub(super) gateway: Gateway,
}

impl Prover {
    /// Always under the same settings, so that no flag changes which tasks there are.
    pub fn new(world: &UngatedWorld, catalog: &Arc<Catalog>) -> anyhow::Result<Self> {
        let settings = Settings { settle_limit_ms: u64::MAX, ..Settings::default() };
        let gateway = Gateway::new(
            world.gated(),
            catalog.clone(),
            settings,
            Store::in_memory()?,
            Secrets::default(),
        )?;
        Ok(Self { world: world.clone(), catalog: catalog.clone(), gateway })
    }

    /// Holds solutions to the config's rules too.
    pub fn with_rules(self, rules: Vec<CallRule>) -> Self {
        Self { gateway: self.gateway.with_rules(rules), ..self }
    }

    async fn play(
        &self,
        task: &Task,
        steps: &[SolutionCall],
        faults: Faults,
    ) -> anyhow::Result<RunResult> {
        play(&self.gateway, self.spec(task, faults), steps).await
    }

    pub(super) fn spec(&self, task: &Task, faults: Faults) -> RunSpec {
        let mut spec = task.reference_spec(&self.world, 0, BriefOptions::default());
        // Or a shortcut with one more write could fail on the budget alone.
        spec.brief.max_calls = None;
        match faults {
            Faults::None => spec.behaviour = Default::default(),
            Faults::Certain => spec.behaviour.delays.drop_chance_faults(),
        }
        spec
    }

    /// Whether a generated task's reference calls earn full marks.
    pub(super) async fn solves(&self, task: &Task) -> anyhow::Result<bool> {
        let result = self.play(task, &task.solution, Faults::None).await?;
        Ok(result.label == Some(Label::Pass) && result.reward == Some(1.0))
    }

    /// Notes the flaws of an authored task: that an idle agent would pass it, or that its own solution
    /// fails it.
    pub async fn check(&self, task: &mut Task, problems: &Problems) -> anyhow::Result<()> {
        let Some(place) = &task.place else { return Ok(()) };
        let mut flaws = Vec::new();
        let mut report = |message: String, hint: &str| {
            flaws.push(format!("{message}: {hint}"));
            problems.unsound(place, message, hint);
        };
        let idle = self.play(task, &task.idle_calls(), Faults::Certain).await?;
        match (idle.label == Some(Label::Pass), task.idle_passes) {
            (true, false) => report(
                format!("an idle agent would pass task `{}`", task.id),
                "expect a change or an answer, or add `must_read`; if that is meant, add `idle_passes: true`",
            ),
            (false, true) => report(
                format!(
                    "task `{}` says `idle_passes`, and an idle agent does not pass it",
                    task.id
                ),
                &reasons(&idle),
            ),
            _ => {}
        }
        if task.calls_live_service(&self.catalog) {
            let message = format!("the `solution` of task `{}` was not tried", task.id);
            problems.note(place, message, "it calls a live service, which a check never does");
        } else if !task.solution.is_empty() {
            let result = self.play(task, &task.reference_calls(), Faults::Certain).await?;
            if result.label != Some(Label::Pass) {
                let message = format!("task `{}` is not passed by its own `solution`", task.id);
                report(message, &reasons(&result));
            }
        }
        task.flaws = flaws;
        Ok(())
    }
}

fn reasons(result: &RunResult) -> String {
    Vec::from_iter(result.findings.iter().map(|finding| finding.message.as_str())).join("; ")
}

/// Makes a run of exactly these calls.
pub async fn play(
    gateway: &Gateway,
    spec: RunSpec,
    steps: &[SolutionCall],
) -> anyhow::Result<RunResult> {
    let run = gateway.open(spec).await?;
    send(&run, steps).await;
    run.end(Ending::Exited);
    grade(gateway, &run).await
}

/// Makes these calls one after another, whatever their replies.
pub async fn send(run: &Arc<Run>, steps: &[SolutionCall]) {
    for SolutionCall { tool, args } in steps {
        // A refusal may be part of the plan. The trace has it, and the scorer judges.
        drop(run.call(tool, Arguments::Json(args.clone())).await);
    }
}

/// Which of a task's faults a proof meets.
#[derive(Clone, Copy)]
pub(super) enum Faults {
    None,
    /// Only those that always strike, since a fixed list of calls cannot retry.
    Certain,
}
