//! The path of every write: accepted into the timed queue, and then committed, failed or cancelled.

use std::{collections::BTreeSet, time::Duration};

use asof_data::{Action, OperationState, OperationStatus, Reach, RecordChange};
use asof_policies::{ArtifactId, Member, OperationId, Subsystem};

use super::{
    change::{Author, Change, Fate, NEVER, Operation, Slot},
    participant::Participant,
    state::Namespace,
};
use crate::{
    Rejection,
    layer::{Layers, WritePlan},
    write::add_reach,
};

/// What stands for the subsystem of a write to state that is kept elsewhere.
const ELSEWHERE: &str = "environment";
const BASE_FAILED: &str = "it built on an earlier write, which did not succeed";

/// A change that has become an operation.
#[derive(Debug)]
pub struct Accepted {
    pub handle: OperationId,
    /// That of its first record.
    pub subsystem: Option<Subsystem>,
    pub records: Vec<ArtifactId>,
    /// Set if it only creates private records. Otherwise, whoever may read a record sees the write.
    pub audience: Option<Vec<Member>>,
}

impl Namespace {
    /// Queues a change behind those that it must follow. `None` if it changes nothing. One that is due at
    /// once commits at the next [`Self::catch_up`].
    pub fn accept(&mut self, mut change: Change, fate: Fate) -> Option<Accepted> {
        let draft = std::mem::take(&mut change.draft);
        let now = match change.author {
            Author::Reaction { at, .. } => at,
            _ => self.clock.now(),
        };
        // One may have ended while the code ran. If it failed, so does this.
        let failed = change.builds_on.intersection(&self.failed).copied().collect();
        change.builds_on.retain(|slot| self.queue.contains(slot) || self.failed.contains(slot));
        let mut ahead = Vec::from_iter(
            change.builds_on.iter().filter(|slot| self.queue.contains(slot)).copied(),
        );
        if let Author::Client = change.author {
            // One that hangs holds up no other.
            let writers = change
                .targets()
                .flat_map(|id| self.queue.writers_of(id).rfind(|((due, _), _)| *due != NEVER));
            ahead.extend(writers.map(|(slot, _)| slot));
        }
        let due = ahead.iter().map(|(due, _)| *due).fold(now.saturating_add(fate.delay), Ord::max);
        let state = self.first_state(&change, &draft.plans, now, due)?;
        let private =
            |plan: &WritePlan| plan.audience.clone().filter(|_| plan.action == Action::Create);
        let audiences: Option<Vec<_>> = draft.plans.iter().map(private).collect();
        let accepted = Accepted {
            handle: change.handle.clone(),
            subsystem: draft.plans.first().map(|plan| plan.subsystem.clone()),
            records: change.targets().cloned().collect(),
            audience: audiences.filter(|all| !all.is_empty()).map(|all| all.concat()),
        };

        self.accepted += 1;
        self.last_keys.extend(draft.keys);
        let slot = (due, self.accepted);
        let operation = Operation { state, change, fate, accepted_at: now, refusal: None };
        if !operation.change.is_reaction() {
            let owner = self.participants.get_mut(&operation.change.participant.ordinal);
            owner.into_iter().for_each(|owner| owner.writes += 1);
            self.add_to_pending_layer(&operation, slot);
        }
        self.record_state_change(&operation);
        self.queue.insert(slot, operation);
        self.fail_dependants(failed);
        Some(accepted)
    }

    /// Commits what has come due, in order, each at its own time.
    pub fn catch_up(&mut self) {
        let now = self.clock.now();
        while let Some(due) = self.next_due().filter(|due| *due <= now) {
            self.let_history_arrive(due);
            match self.queue.pop_due(due) {
                Some((slot, operation)) => self.commit(operation, slot),
                None => self.carry_out_next(),
            }
            self.read_before_deadlines(due);
        }
        self.let_history_arrive(now);
        if self.queue.len() == 0 {
            self.chains.clear();
        }
    }

    /// The [age](Self::age) at which the next operation, reaction or notice is due.
    pub fn next_due(&self) -> Option<Duration> {
        self.queue.next_due().into_iter().chain(self.schedule.next_due()).min()
    }

    /// One of the run's own writes. It is not told of reactions.
    pub fn operation(&self, participant: &Participant, handle: &str) -> Option<&OperationState> {
        let ended = self.participants.get(&participant.ordinal)?.ended.get(handle);
        let pending = || Some(&self.queue.of(&participant.run, Some(handle)).next()?.1.state);
        ended.or_else(pending).filter(|state| state.root.is_none())
    }

    /// Every pending operation, whichever run began it.
    pub fn pending(&self) -> impl Iterator<Item = &OperationState> {
        self.queue.iter().map(|operation| &operation.state).filter(|state| !state.by_world)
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

    /// Says why a backend will refuse a pending write when it is due, or that it no longer will.
    pub fn foresee(&mut self, participant: &Participant, handle: &str, refusal: Option<String>) {
        let slot = self.queue.of(&participant.run, Some(handle)).next().map(|(slot, _)| slot);
        if let Some(operation) = slot.and_then(|slot| self.queue.get_mut(&slot)) {
            operation.refusal = refusal;
        }
    }

    /// Asks the service to cancel `handle` or, without one, all of the run's pending operations.
    pub fn cancel(&mut self, participant: &Participant, handle: Option<&str>) {
        let clock = self.now(participant);
        let slots: Vec<_> = self.queue.of(&participant.run, handle).map(|(slot, _)| slot).collect();
        let mut cancelled = BTreeSet::new();
        for slot in slots {
            let Some(mut operation) = self.queue.remove(slot) else { continue };
            operation.state.clock = clock;
            if operation.fate.cancellable {
                operation.state.status = OperationStatus::Cancelled;
                cancelled.insert(slot);
            } else {
                operation.state.cancel_requested = true;
            }
            self.record_state_change(&operation);
            if !operation.fate.cancellable {
                self.queue.insert(slot, operation);
            }
        }
        self.fail_dependants(cancelled);
    }

    /// Commits one operation, and none of the reactions to it.
    pub(super) fn commit_now(&mut self, participant: &Participant, handle: &str) {
        let slot = self.queue.of(&participant.run, Some(handle)).next().map(|(slot, _)| slot);
        if let Some((slot, operation)) =
            slot.and_then(|slot| Some((slot, self.queue.remove(slot)?)))
        {
            self.commit(operation, slot);
        }
    }

    fn commit(&mut self, mut operation: Operation, slot @ (due, number): Slot) {
        let participant = operation.change.participant.clone();
        operation.state.clock = participant.clock_at(due);
        let at = match operation.change.author {
            Author::Client => participant.clock_at(operation.accepted_at),
            _ => operation.state.clock,
        };
        let plans = match self.final_plans(&operation, at) {
            Ok(plans) => plans,
            Err(cause) => {
                self.fail(operation, cause);
                return self.fail_dependants([slot].into());
            }
        };
        // Nobody has seen a reaction before it commits, so it counts as the latest write.
        let is_reaction = operation.change.is_reaction();
        self.accepted += u64::from(is_reaction);
        let number = if is_reaction { self.accepted } else { number };
        let mut reactions = Vec::new();
        let mut notices = Vec::new();
        for (part, plan) in plans.iter().enumerate() {
            let changed = self.apply(plan, &participant, at, number);
            if !matches!(operation.change.author, Author::Application) {
                self.note_unwritten(&participant, plan);
            }
            *match part.checked_sub(1) {
                None => &mut operation.state.changed,
                Some(later) => &mut operation.state.further[later].changed,
            } = (plan.action == Action::Update).then_some(changed);
            reactions.extend(self.reactions_to(plan, part, &operation, due, &mut notices));
            // A record that later writes change holds an agent's write already.
            match (
                self.queue.writers_of(&plan.target).next().is_some(),
                self.pending_layer.get_mut(),
            ) {
                (false, Some(pending)) => pending.remove(&plan.target),
                (true, _) if is_reaction => drop(self.pending_layer.take()),
                _ => {}
            }
        }
        operation.state.status = OperationStatus::Succeeded;
        operation.state.chain_cut = self.cut_chain(&operation, &mut reactions);
        self.record_state_change(&operation);
        reactions.into_iter().for_each(|(reaction, fate)| drop(self.accept(reaction, fate)));
        notices.into_iter().for_each(|(due, text)| self.schedule.notify(&participant, due, text));
    }

    /// What the operation comes to on the committed state, or why it fails.
    fn final_plans(
        &self,
        Operation { change, state, fate, refusal, .. }: &Operation,
        at: asof_policies::Instant,
    ) -> Result<Vec<WritePlan>, String> {
        // It names no record, since `ctx.system` may have used a hidden one.
        let conflict = || "another write changed or deleted one of its records first".to_owned();
        if fate.fails {
            return Err("the service failed to apply it".into());
        } else if self.has_conflict(change) || self.is_overtaken(change) {
            return Err(conflict());
        }
        refusal.clone().map_or(Ok(()), Err)?;
        self.replan(change, Layers::of(&self.layer), at).map_err(|why| match why {
            _ if matches!(change.author, Author::Code) => conflict(),
            Rejection::Invalid(cause) | Rejection::Conflict(cause) => cause,
            Rejection::Withheld(_) | Rejection::Forbidden(..) => {
                format!("{} no longer exists", state.artifact)
            }
        })
    }

    fn fail(&mut self, mut operation: Operation, cause: String) {
        (operation.state.status, operation.state.cause) = (OperationStatus::Failed, Some(cause));
        self.record_state_change(&operation);
    }

    /// Ends each pending operation that built on one of `failed`, which have left the queue without
    /// committing.
    fn fail_dependants(&mut self, mut failed: BTreeSet<Slot>) {
        while let Some(slot) = failed.pop_first() {
            self.pending_layer.take();
            self.failed.insert(slot);
            failed.extend(self.queue.dependants_of(slot));
            if let Some(mut operation) = self.queue.remove(slot) {
                operation.state.clock = self.now(&operation.change.participant);
                self.fail(operation, BASE_FAILED.into());
            }
        }
    }

    /// The layer is in the order of the slots, so it is made anew after an operation that overtakes another.
    fn add_to_pending_layer(&mut self, operation: &Operation, slot @ (due, _): Slot) {
        let Some(mut pending) = self.pending_layer.take() else { return };
        let last_writer =
            |id: &ArtifactId| self.queue.writers_of(id).next_back().map(|(last, _)| last);
        match operation.change.targets().filter_map(last_writer).max() {
            Some(last) if last > slot => return,
            None if due <= self.clock.now() => {}
            _ => self.lay_over(&mut pending, operation),
        }
        self.pending_layer = pending.into();
    }

    fn first_state(
        &self,
        Change { author, participant, handle, .. }: &Change,
        plans: &[WritePlan],
        now: Duration,
        due: Duration,
    ) -> Option<OperationState> {
        let stand_in;
        let plans = match author {
            Author::Elsewhere(tool) => {
                stand_in = [WritePlan::unchecked(
                    Action::Update,
                    ELSEWHERE.into(),
                    tool.clone(),
                    Default::default(),
                )];
                &stand_in[..]
            }
            _ => plans,
        };
        let (first, rest) = plans.split_first()?;
        let further = |WritePlan { action, subsystem, target, .. }: &WritePlan| RecordChange {
            action: *action,
            subsystem: subsystem.clone(),
            artifact: target.clone(),
            changed: None,
        };
        let (mut reach, clock) = (Reach::default(), participant.clock_at(now));
        for plan in plans {
            add_reach(&mut reach, plan, &participant.behaviour.reactions, &self.world);
        }
        Some(OperationState {
            handle: handle.clone(),
            owner: participant.run.clone(),
            root: if let Author::Reaction { root, .. } = author {
                Some(root.clone())
            } else {
                None
            },
            by_world: matches!(author, Author::Reaction { by_world: true, .. }),
            action: first.action,
            subsystem: first.subsystem.clone(),
            artifact: first.target.clone(),
            status: OperationStatus::Pending,
            cause: None,
            cancel_requested: false,
            chain_cut: false,
            changed: None,
            further: rest.iter().map(further).collect(),
            delay_ms: (due != NEVER)
                .then(|| participant.clock_at(due).since(clock).as_millis() as u64),
            hangs: due == NEVER,
            reach,
            clock,
        })
    }

    fn record_state_change(&mut self, Operation { state, change, .. }: &Operation) {
        let Some(owner) = self.participants.get_mut(&change.participant.ordinal) else {
            return self.unclaimed_changes.push(state.clone());
        };
        owner.operation_changes.push(state.clone());
        if state.status != OperationStatus::Pending && state.root.is_none() {
            owner.ended.insert(state.handle.clone(), state.clone());
        }
    }
}
