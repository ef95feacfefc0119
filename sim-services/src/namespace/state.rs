//! What a namespace holds, and how runs join and leave it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use asof_data::{Action, Baseline, ClockKind, OperationState, QueryResult, SqlQuery, value};
use asof_policies::{ArtifactId, Instant, OperationId, RunId, Subsystem, Viewpoint};
use serde_json::Value;

use super::{
    change::Slot,
    change_log::ChangeLog,
    interim::Deadline,
    participant::{Horizon, Participant},
    pending::PendingOperations,
    schedule::Schedule,
};
use crate::{
    Behaviour, RowWrite, Setup, View, World,
    clock::Clock,
    layer::{Layer, Layers, WritePlan},
    setup::SetupStep,
};

/// What is kept for a run while it is there.
#[derive(Clone, Default)]
pub(super) struct ParticipantState {
    pub(super) writes: usize,
    /// Its finished operations.
    pub(super) ended: BTreeMap<OperationId, OperationState>,
    pub(super) operation_changes: Vec<OperationState>,
    pub(super) changes: ChangeLog,
    /// The notices that have come, and that the agent has not been given yet.
    pub(super) notices: Vec<String>,
    pub(super) deadline: Option<Deadline>,
    /// The writes that its copies of the databases lack.
    pub(super) unwritten: Vec<RowWrite>,
    pub(super) queries: Vec<(SqlQuery, QueryResult)>,
}

/// The committed writes, the clock and the pending operations of the runs that share it.
///
/// A clone shares only what never changes: the world, and its participants' descriptions.
#[derive(Clone)]
pub struct Namespace {
    pub(super) world: Arc<World>,
    pub(super) layer: Layer,
    /// What the agents' pending writes will make of their records. It is worked out when first read, and
    /// then kept up to date for as long as they commit in order.
    pub(super) pending_layer: OnceLock<Layer>,
    pub(super) clock: Clock,
    pub(super) queue: PendingOperations,
    pub(super) schedule: Schedule,
    /// Of the runs with an `until`.
    pub(super) horizons: BTreeMap<u64, (Arc<Participant>, Arc<Horizon>)>,
    /// Counts the writes, each from the moment at which a change can see it.
    pub(super) accepted: u64,
    /// By record and field, the highest such number of a committed write that changed it. No field stands
    /// for the record's creation or deletion.
    pub(super) changed: BTreeMap<ArtifactId, BTreeMap<Option<String>, u64>>,
    pub(super) last_changed: u64,
    /// The slots of the operations that failed or were cancelled.
    pub(super) failed: BTreeSet<Slot>,
    /// How many reactions each agent's operation has led to, while any of them is pending.
    pub(super) chains: BTreeMap<(u64, OperationId), usize>,
    pub(super) participants: BTreeMap<u64, ParticipantState>,
    /// Changes to the operations of runs that have left.
    pub(super) unclaimed_changes: Vec<OperationState>,
    pub(super) joined: u64,
    /// By project, the number in the last key that a new issue was given.
    pub(super) last_keys: BTreeMap<String, u64>,
}

impl Namespace {
    /// Costs the same whatever the size of the world.
    pub fn new(world: Arc<World>, clock: ClockKind) -> Self {
        Self {
            world,
            layer: Layer::EMPTY,
            pending_layer: OnceLock::new(),
            clock: Clock::start(clock),
            queue: PendingOperations::default(),
            schedule: Schedule::default(),
            horizons: BTreeMap::new(),
            accepted: 0,
            changed: BTreeMap::new(),
            last_changed: 0,
            failed: BTreeSet::new(),
            chains: BTreeMap::new(),
            participants: BTreeMap::new(),
            unclaimed_changes: Vec::new(),
            joined: 0,
            last_keys: BTreeMap::new(),
        }
    }

    pub fn baseline(&self) -> Baseline {
        Baseline::of(&serde_json::json!(self.layer).to_string(), self.queue.len())
    }

    pub fn is_occupied(&self) -> bool {
        !self.participants.is_empty()
    }

    /// Discards the queue and the layer, as far as the services allow. Check [`Self::baseline`].
    pub fn reset(&mut self) {
        let subsystems = &self.world.config.subsystems;
        let survives = |name: &Subsystem| subsystems.get(name).is_some_and(|s| s.survives_reset);
        self.queue.retain(|operation| survives(&operation.state.subsystem));
        self.layer.retain(survives);
        self.pending_layer.take();
        self.chains.clear();
        self.horizons.clear();
        self.unclaimed_changes.clear();
        self.joined = 0;
        self.last_keys.clear();
    }

    /// Admits a run, and applies its task's set-up at once.
    pub fn join(
        &mut self,
        run: RunId,
        viewpoint: Viewpoint,
        behaviour: Arc<Behaviour>,
        setup: Arc<Setup>,
    ) -> Arc<Participant> {
        self.catch_up();
        let participant = Arc::new(Participant {
            run,
            first_horizon: Arc::new(viewpoint.clone().into()),
            viewpoint,
            behaviour,
            setup,
            ordinal: self.joined,
            joined: self.clock.now(),
        });
        self.joined += 1;
        for step in &participant.setup.steps {
            match step {
                SetupStep::Create(artifact) => {
                    self.layer.add(artifact, &participant.run);
                    self.layer.list(&artifact.id, &self.world);
                }
                SetupStep::Update(plan) => {
                    self.accepted += 1;
                    self.apply(plan, &participant, participant.viewpoint.as_of(), self.accepted);
                }
            }
        }
        self.pending_layer.take();
        self.participants.insert(participant.ordinal, ParticipantState::default());
        for step in &participant.setup.steps {
            match step {
                SetupStep::Create(new) if self.world.config.table(&new.subsystem).is_some() => {
                    let fields = new.changes().flat_map(|(_, set)| set.into_owned()).collect();
                    let (table, id) = (new.subsystem.clone(), new.id.clone());
                    self.note_unwritten(
                        &participant,
                        &WritePlan::unchecked(Action::Create, table, id, fields),
                    );
                }
                SetupStep::Create(_) => {}
                SetupStep::Update(plan) => self.note_unwritten(&participant, plan),
            }
        }
        if participant.behaviour.until.is_some() {
            let first = participant.first_horizon.clone();
            self.horizons.insert(participant.ordinal, (participant.clone(), first));
        }
        participant
    }

    /// The run's writes and pending operations stay. What its world had yet to do never happens.
    pub fn leave(&mut self, participant: &Participant) {
        self.participants.remove(&participant.ordinal);
        self.schedule.forget(participant);
        if self.queue.iter().any(|operation| operation.state.by_world) {
            self.queue.retain(|one| !one.state.by_world || one.state.owner != participant.run);
        }
        // A pending write may be to a record that arrived during the run.
        self.horizons.retain(|ordinal, (left, _)| {
            self.participants.contains_key(ordinal)
                || self.queue.of(&left.run, None).next().is_some()
        });
    }

    pub fn view<'a>(&'a self, participant: &'a Participant) -> View<'a> {
        self.view_on(participant, Layers::of(&self.layer), false)
    }

    pub(super) fn view_on<'a>(
        &'a self,
        participant: &'a Participant,
        layers: Layers<'a>,
        system: bool,
    ) -> View<'a> {
        participant.view(&self.world, self.horizon(participant), layers, system)
    }

    pub(super) fn horizon<'a>(&'a self, participant: &'a Participant) -> &'a Arc<Horizon> {
        self.horizons.get(&participant.ordinal).map_or(&participant.first_horizon, |(_, now)| now)
    }

    /// The time since it was opened.
    pub fn age(&self) -> Duration {
        self.clock.now()
    }

    /// Moves the clock on at once, even the real one, and commits what comes due.
    pub fn skip(&mut self, span: Duration) {
        self.clock.skip(span);
        self.catch_up();
    }

    /// The run's clock, which started at its as-of time.
    pub fn now(&self, participant: &Participant) -> Instant {
        participant.clock_at(self.clock.now())
    }

    /// Lets `span` pass. The caller sleeps for as long as this returns, then calls
    /// [`Self::catch_up`].
    pub fn pass(&mut self, span: Duration) -> Duration {
        self.clock.pass(span)
    }

    /// Each change of an operation since the last call: the run's own, and those of runs now gone.
    pub fn take_operation_changes(&mut self, participant: &Participant) -> Vec<OperationState> {
        let mut changes = std::mem::take(&mut self.unclaimed_changes);
        changes.extend(
            self.participants
                .get_mut(&participant.ordinal)
                .into_iter()
                .flat_map(|p| p.operation_changes.drain(..)),
        );
        changes
    }

    /// Gives the fields that now have another value. `number` is the write's in [`Self::accepted`].
    pub(super) fn apply(
        &mut self,
        plan: &WritePlan,
        by: &Participant,
        at: Instant,
        number: u64,
    ) -> Vec<String> {
        let horizon = self.horizon(by).clone();
        let before = by.view(&self.world, &horizon, Layers::of(&self.layer), false);
        let before = before.state(&plan.target).map(|visible| visible.fields).unwrap_or_default();
        let differs = |(name, value): &(&String, &Value)| {
            plan.appended.contains(*name)
                || !value::same(before.get(name).unwrap_or(&Value::Null), value)
        };
        let changed: Vec<_> =
            plan.fields.iter().filter(differs).map(|(name, _)| name.clone()).collect();
        for (ordinal, state) in &mut self.participants {
            let record =
                state.changes.record(plan, &before, by.setup.record(&plan.target).is_some());
            for name in changed.iter().filter(|_| !plan.by_agent || *ordinal != by.ordinal) {
                *record.by_others.entry(name.clone()).or_default() += 1;
            }
        }
        let whole = (plan.action != Action::Update).then_some(None);
        for field in changed.iter().cloned().map(Some).chain(whole) {
            let last =
                self.changed.entry(plan.target.clone()).or_default().entry(field).or_default();
            (*last, self.last_changed) = (number.max(*last), number.max(self.last_changed));
        }
        self.layer.apply(plan, &by.run, at);
        self.layer.list(&plan.target, &self.world);
        changed
    }
}
