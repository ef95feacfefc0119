//! Writes through a vendor's API, whose clients take a write for done once it is accepted.
//!
//! Such a write is held against the run's own pending writes too, commits after those to the same
//! record, and bears the time at which it was accepted. Like any other, it is held against the
//! committed state again when it is due.

use std::sync::Arc;

use asof_data::{Chance, OperationState};
use asof_policies::{ArtifactId, Instant, OperationId};

use super::{
    Accepted, Namespace, Participant,
    operation::{Operation, Steps, Work},
    queue::NEVER,
};
use crate::{
    Fault, Profile, Rejection, Step, View,
    api::FIRST_NEW_KEY,
    layer::{Layer, Layers, WritePlan},
};

/// Some of a run's pending writes, as if they had committed.
pub struct OwnWrites(Layer);

impl Namespace {
    /// Those that are `wanted`. One that is going to fail is among them, since nobody knows that yet.
    pub fn own_writes(
        &self,
        participant: &Participant,
        wanted: impl Fn(&OperationState) -> bool,
    ) -> OwnWrites {
        let mut own = OwnWrites(Layer::EMPTY);
        for (_, Operation { state, work, fresh, .. }) in self.queue.of(&participant.run, None) {
            match work {
                _ if !wanted(state) => {}
                Work::Steps(steps) => drop(self.stage_steps(participant, steps, fresh, &mut own)),
                Work::Agent(request) => {
                    if let Ok(plan) =
                        self.view_with(participant, &own).plan(request, fresh, state.clock)
                    {
                        own.0.apply_over(
                            Layers::of(&self.layer),
                            &plan,
                            &participant.run,
                            state.clock,
                        );
                    }
                }
                _ => {}
            }
        }
        own
    }

    pub fn view_with<'a>(&'a self, participant: &'a Participant, own: &'a OwnWrites) -> View<'a> {
        participant.view(&self.world, Layers { staged: &own.0, ..Layers::of(&self.layer) }, false)
    }

    /// Accepts the steps as one operation, and says at what time. If one is refused, all are.
    pub fn write_steps(
        &mut self,
        participant: &Arc<Participant>,
        steps: Vec<Step>,
        profile: &Profile,
        chance: Chance,
    ) -> Result<(Accepted, Instant), Rejection> {
        let nothing = || Rejection::Invalid("the request changes nothing".into());
        let now = self.clock.now();
        let number =
            self.participants.get(&participant.ordinal).map_or(0, |state| state.writes) + 1;
        let (fresh, first) = (participant.fresh_id(number), steps.first().ok_or_else(nothing)?);
        let key =
            first.project.clone().map(|project| (self.next_key(participant, &project), project));
        let record = match (first.request.target(), &key) {
            (Some(target), _) => target.clone(),
            (None, Some((number, project))) => format!("{project}-{number}").into(),
            (None, None) => fresh.clone(),
        };
        let is_before = |state: &OperationState| state.root.is_none() && state.artifact == record;
        let mut own = self.own_writes(participant, is_before);
        let earlier =
            self.queue.of(&participant.run, None).filter(|(_, one)| is_before(&one.state));
        // One that hangs holds up no other.
        let earlier = earlier.map(|((due, _), _)| due).filter(|due| *due != NEVER);
        let due = earlier.fold(self.due(profile, chance), Ord::max);

        let accepted_at = participant.clock_at(now);
        let steps = Steps { steps, record, accepted_at };
        let plans = self.stage_steps(participant, &steps, &fresh, &mut own)?;
        let (first, rest) = plans.split_first().ok_or_else(nothing)?;
        self.participants.entry(participant.ordinal).or_default().writes = number;
        self.last_keys.extend(key.map(|(number, project)| (project, number)));

        let handle = OperationId::from(format!("op-{number}"));
        let mut state = self.first_state(handle.clone(), None, first, participant, now);
        rest.iter().for_each(|plan| self.add_change(&mut state, plan, participant));
        let operation = Operation {
            state,
            participant: participant.clone(),
            work: Work::Steps(steps),
            fresh,
            fails: profile.strikes(Fault::Fails, chance),
            cancellable: profile.cancellable(),
            chance,
            depth: 0,
        };
        self.enqueue(due, operation);
        self.catch_up();
        Ok((Accepted::of(handle, first), accepted_at))
    }

    /// The steps as they would apply to the committed state.
    pub(super) fn replan_steps(
        &self,
        operation: &Operation,
        steps: &Steps,
    ) -> Result<Vec<WritePlan>, Rejection> {
        self.stage_steps(
            &operation.participant,
            steps,
            &operation.fresh,
            &mut OwnWrites(Layer::EMPTY),
        )
    }

    /// Plans each step on top of `own`, and adds it there.
    fn stage_steps(
        &self,
        participant: &Participant,
        Steps { steps, record, accepted_at }: &Steps,
        fresh: &ArtifactId,
        own: &mut OwnWrites,
    ) -> Result<Vec<WritePlan>, Rejection> {
        let stage = |(step, number): (&Step, u32)| {
            let stem = if number == 1 { fresh.clone() } else { format!("{fresh}-{number}").into() };
            let plan =
                self.view_with(participant, own).plan_step(step, record, &stem, *accepted_at)?;
            own.0.apply_over(Layers::of(&self.layer), &plan, &participant.run, *accepted_at);
            Ok(plan)
        };
        steps.iter().zip(1..).map(stage).collect()
    }

    /// A key is never given twice, even if its issue was deleted or never came to be.
    fn next_key(&self, participant: &Participant, project: &str) -> u64 {
        let mut number = self.last_keys.get(project).map_or(FIRST_NEW_KEY, |last| last + 1);
        let view = self.view(participant);
        let is_taken = |id: &str| view.artifact(id).is_some() || self.layer.get(id).is_some();
        while is_taken(&format!("{project}-{number}")) {
            number += 1;
        }
        number
    }
}
