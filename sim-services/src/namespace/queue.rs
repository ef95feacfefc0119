//! Operations, from their acceptance to their end, and the reactions that they set off.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use asof_data::{Action, Chance, OperationState, OperationStatus, RecordChange};
use asof_policies::{ArtifactId, Instant, Member, OperationId, Subsystem};
use serde_json::json;

use super::operation::{Operation, Slot, Work};
use super::{Namespace, Participant};
use crate::{
    Fault, Profile, Reaction, Rejection, WriteRequest, layer::WritePlan, reaction::Effect,
    template, write::reach_of,
};

/// When an operation that hangs is due.
pub(super) const NEVER: Duration = Duration::MAX;
/// Reactions may form a cycle. One write's chain stops at this depth, or at this many in all.
const MAX_CHAIN_DEPTH: usize = 16;
const MAX_CHAIN_REACTIONS: usize = 100;

/// A write that a service has accepted.
#[derive(Debug)]
pub struct Accepted {
    pub handle: OperationId,
    pub subsystem: Subsystem,
    pub artifact: ArtifactId,
    /// Of a private record that it creates. Otherwise, whoever may read the record sees the write.
    pub audience: Option<Vec<Member>>,
}

impl Accepted {
    pub(super) fn of(handle: OperationId, plan: &WritePlan) -> Self {
        let audience = plan.audience.clone().filter(|_| plan.action == Action::Create);
        Self { handle, subsystem: plan.subsystem.clone(), artifact: plan.target.clone(), audience }
    }
}

impl Namespace {
    /// When a write that is accepted now will be due.
    pub(super) fn due(&self, profile: &Profile, chance: Chance) -> Duration {
        match profile.strikes(Fault::Hangs, chance) {
            true => NEVER,
            false => self.clock.now().saturating_add(profile.commit(chance)),
        }
    }

    /// Accepts a write, or refuses it and changes nothing. One with no delay commits at once.
    pub fn write(
        &mut self,
        participant: &Arc<Participant>,
        request: WriteRequest,
        profile: &Profile,
        chance: Chance,
    ) -> Result<Accepted, Rejection> {
        let now = self.clock.now();
        let number =
            self.participants.get(&participant.ordinal).map_or(0, |state| state.writes) + 1;
        let fresh = participant.fresh_id(number);
        let plan = self.view(participant).plan(&request, &fresh, participant.clock_at(now))?;
        self.participants.entry(participant.ordinal).or_default().writes = number;

        let handle = OperationId::from(format!("op-{number}"));
        let operation = Operation {
            state: self.first_state(handle.clone(), None, &plan, participant, now),
            participant: participant.clone(),
            work: Work::Agent(request),
            fresh,
            fails: profile.strikes(Fault::Fails, chance),
            cancellable: profile.cancellable(),
            chance,
            depth: 0,
        };
        self.enqueue(self.due(profile, chance), operation);
        self.catch_up();
        Ok(Accepted::of(handle, &plan))
    }

    /// Commits what has come due, in order, each at its own time.
    pub fn catch_up(&mut self) {
        let now = self.clock.now();
        while let Some((slot, operation)) = self.queue.pop_due(now) {
            self.commit(operation, slot);
        }
        if self.queue.len() == 0 {
            self.chains.clear();
        }
    }

    /// One of the run's own writes. It is not told of reactions.
    pub fn operation(&self, participant: &Participant, handle: &str) -> Option<&OperationState> {
        let ended = self.participants.get(&participant.ordinal)?.ended.get(handle);
        let pending = || Some(&self.queue.of(&participant.run, Some(handle)).next()?.1.state);
        ended.or_else(pending).filter(|state| state.root.is_none())
    }

    /// Every pending operation, whoever began it.
    pub fn pending(&self) -> impl Iterator<Item = &OperationState> {
        self.queue.iter().map(|(_, operation)| &operation.state)
    }

    /// The run's pending operations, reactions included.
    pub fn pending_of(&self, participant: &Participant) -> impl Iterator<Item = &OperationState> {
        self.queue.of(&participant.run, None).map(|(_, operation)| &operation.state)
    }

    /// How long until `handle` is due or, without one, the run's next operation. `None` if that
    /// will never be.
    pub fn due_in(&self, participant: &Participant, handle: Option<&str>) -> Option<Duration> {
        let ((due, _), _) = self.queue.of(&participant.run, handle).next()?;
        (due != NEVER).then(|| due.saturating_sub(self.clock.now()))
    }

    /// Asks the service to cancel `handle` or, without one, all of the run's pending operations.
    pub fn cancel(&mut self, participant: &Participant, handle: Option<&str>) {
        let clock = self.now(participant);
        let slots: Vec<_> = self.queue.of(&participant.run, handle).map(|(slot, _)| slot).collect();
        let (mut cancelled, mut targets) = (BTreeSet::new(), BTreeSet::new());
        for slot in slots {
            let Some(mut operation) = self.queue.remove(slot) else { continue };
            operation.state.clock = clock;
            if operation.cancellable {
                operation.state.status = OperationStatus::Cancelled;
            } else {
                operation.state.cancel_requested = true;
            }
            self.record_state_change(&operation);
            if !operation.cancellable {
                self.queue.insert(slot, operation);
            } else if matches!(operation.work, Work::Transaction { .. }) {
                cancelled.insert(slot);
                targets.extend(operation.targets().cloned());
            }
        }
        self.fail_dependants(cancelled, targets);
    }

    pub(super) fn first_state(
        &self,
        handle: OperationId,
        root: Option<OperationId>,
        plan: &WritePlan,
        participant: &Participant,
        now: Duration,
    ) -> OperationState {
        OperationState {
            handle,
            owner: participant.run.clone(),
            root,
            action: plan.action,
            subsystem: plan.subsystem.clone(),
            artifact: plan.target.clone(),
            status: OperationStatus::Pending,
            cause: None,
            cancel_requested: false,
            chain_cut: false,
            changed: None,
            further: Vec::new(),
            delay_ms: None,
            hangs: false,
            reach: reach_of(plan, &participant.behaviour.reactions, &self.world),
            clock: participant.clock_at(now),
        }
    }

    /// Adds a further change to the state of an operation that makes several.
    pub(super) fn add_change(
        &self,
        state: &mut OperationState,
        plan: &WritePlan,
        participant: &Participant,
    ) {
        let reach = reach_of(plan, &participant.behaviour.reactions, &self.world);
        state.reach.artifacts.extend(reach.artifacts);
        state.reach.subsystems.extend(reach.subsystems);
        state.reach.anywhere |= reach.anywhere;
        let (subsystem, artifact) = (plan.subsystem.clone(), plan.target.clone());
        state.further.push(RecordChange {
            action: plan.action,
            subsystem,
            artifact,
            changed: None,
        });
    }

    pub(super) fn enqueue(&mut self, due: Duration, mut operation: Operation) -> Slot {
        let Operation { state, participant, .. } = &mut operation;
        state.hangs = due == NEVER;
        state.delay_ms =
            (!state.hangs).then(|| participant.clock_at(due).since(state.clock).as_millis() as u64);
        self.record_state_change(&operation);
        self.accepted += 1;
        self.queue.insert((due, self.accepted), operation);
        (due, self.accepted)
    }

    pub(super) fn record_state_change(&mut self, Operation { state, participant, .. }: &Operation) {
        let Some(owner) = self.participants.get_mut(&participant.ordinal) else {
            return self.unclaimed_changes.push(state.clone());
        };
        owner.operation_changes.push(state.clone());
        if state.status != OperationStatus::Pending && state.root.is_none() {
            owner.ended.insert(state.handle.clone(), state.clone());
        }
    }

    fn commit(&mut self, mut operation: Operation, slot: Slot) {
        let (due, _) = slot;
        let participant = operation.participant.clone();
        operation.state.clock = participant.clock_at(due);
        let mut reactions = Vec::new();
        match self.replan(&operation, operation.state.clock) {
            Ok(plans) => {
                let at = match &operation.work {
                    Work::Steps(steps) => steps.accepted_at,
                    _ => operation.state.clock,
                };
                for (part, plan) in plans.iter().enumerate() {
                    let changed = self.apply(plan, &participant, at);
                    *match part.checked_sub(1) {
                        None => &mut operation.state.changed,
                        Some(later) => &mut operation.state.further[later].changed,
                    } = (plan.action == Action::Update).then_some(changed);
                    reactions.extend(self.reactions_to(plan, part, &operation, due));
                }
                operation.state.status = OperationStatus::Succeeded;
            }
            Err(cause) => {
                (operation.state.status, operation.state.cause) =
                    (OperationStatus::Failed, Some(cause));
            }
        }
        if !reactions.is_empty() {
            let root = operation.state.root.as_ref().unwrap_or(&operation.state.handle);
            let length = self.chains.entry((participant.ordinal, root.clone())).or_default();
            let room =
                if operation.depth < MAX_CHAIN_DEPTH { MAX_CHAIN_REACTIONS - *length } else { 0 };
            operation.state.chain_cut = reactions.len() > room;
            reactions.truncate(room);
            *length += reactions.len();
        }
        self.record_state_change(&operation);
        reactions.into_iter().for_each(|(due, reaction)| _ = self.enqueue(due, reaction));
        let targets = operation.targets().cloned();
        match (&operation.work, operation.state.status) {
            (Work::Transaction { .. }, OperationStatus::Failed) => {
                self.fail_dependants([slot].into(), targets.collect());
            }
            // A record that later transactions change holds this one's changes already.
            (Work::Transaction { .. }, _) => {
                self.restage(
                    &targets.filter(|id| self.queue.writers_of(id).next().is_none()).collect(),
                );
            }
            _ => self.restage(&[operation.state.artifact.clone()].into()),
        }
    }

    fn replan(&self, operation: &Operation, at: Instant) -> Result<Vec<WritePlan>, String> {
        let view = self.view(&operation.participant);
        let gone = || format!("{} no longer exists", operation.state.artifact);
        let cause = |why| match why {
            Rejection::Invalid(cause) | Rejection::Conflict(cause) => cause,
            Rejection::Withheld(_) | Rejection::Forbidden(..) => gone(),
        };
        let plan = match &operation.work {
            _ if operation.fails => Err("the service failed to apply it".into()),
            Work::Transaction { writes, .. } => {
                let plans = writes.iter().map(|write| write.plan.clone());
                return self
                    .conflict(&operation.participant, writes)
                    .map_or(Ok(plans.collect()), Err);
            }
            Work::Steps(steps) => return self.replan_steps(operation, steps).map_err(cause),
            Work::Agent(request) => view.plan(request, &operation.fresh, at).map_err(cause),
            Work::Reaction(plan) if plan.action == Action::Create => Ok((**plan).clone()),
            Work::Reaction(plan) => {
                view.state(&plan.target).map(|_| (**plan).clone()).ok_or_else(gone)
            }
        };
        plan.map(|plan| vec![plan])
    }

    fn reactions_to(
        &self,
        plan: &WritePlan,
        part: usize,
        cause: &Operation,
        now: Duration,
    ) -> Vec<(Duration, Operation)> {
        let participant = &cause.participant;
        let root = cause.state.root.as_ref().unwrap_or(&cause.state.handle);
        let start = |(index, reaction): (usize, &Reaction)| {
            let index = part * participant.behaviour.reactions.len() + index;
            // Ids follow the lineage, so that no id tells how many other reactions there were.
            let handle = format!("{}.r{index}", cause.state.handle).into();
            let fresh = ArtifactId::from(format!("{}.r{index}", cause.fresh));
            let plan =
                self.plan_reaction(reaction, plan, participant, &fresh, cause.state.clock)?;
            let chance = cause.chance.of("reaction").nth(index as u64);
            let operation = Operation {
                state: self.first_state(handle, Some(root.clone()), &plan, participant, now),
                participant: participant.clone(),
                cancellable: participant.behaviour.delays.profile([&*plan.subsystem]).cancellable(),
                work: Work::Reaction(Box::new(plan)),
                fresh,
                fails: false,
                chance,
                depth: cause.depth + 1,
            };
            Some((now.saturating_add(reaction.after.draw(chance)), operation))
        };
        participant.behaviour.reactions.iter().enumerate().filter_map(start).collect()
    }

    /// What `reaction` would write, if the committed `cause` sets it off.
    fn plan_reaction(
        &self,
        reaction: &Reaction,
        cause: &WritePlan,
        participant: &Participant,
        fresh: &ArtifactId,
        now: Instant,
    ) -> Option<WritePlan> {
        let view = self.view(participant);
        let record = view.state(&cause.target)?.fields;
        if !reaction.is_set_off_by(cause, &record) {
            return None;
        }
        let lookup = |name: &str| match name {
            "id" => Some(json!(cause.target)),
            "actor" => Some(json!(participant.viewpoint.actor())),
            "now" => Some(json!(now)),
            field => record.get(field).cloned(),
        };
        let fields = template::fill_fields(&reaction.fields, &lookup);
        match &reaction.effect {
            Effect::Update(target) => {
                let target = view.state(&template::fill_text(target, &lookup))?;
                let (subsystem, id) = (target.subsystem.clone(), target.id.clone());
                Some(WritePlan::unchecked(Action::Update, subsystem, id, fields))
            }
            Effect::Create(subsystem) => {
                let mut audience = view.recipients(&fields);
                if audience.is_empty() {
                    audience.push(Member::Actor(participant.viewpoint.actor().clone()));
                }
                let plan =
                    WritePlan::unchecked(Action::Create, subsystem.clone(), fresh.clone(), fields);
                Some(WritePlan {
                    audience: self.world.is_private(subsystem).then_some(audience),
                    ..plan
                })
            }
        }
    }
}
