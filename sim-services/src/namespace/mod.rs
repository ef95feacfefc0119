//! A layer of writes, a clock and a queue of operations: all the state that runs can change.
//!
//! One run has a namespace to itself, unless isolation is `shared`.

mod ledger;
mod queue;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use asof_policies::{ArtifactId, Instant, OperationId, RunId, Subsystem, Viewpoint};
use ledger::Ledger;
pub use ledger::{Change, Observation, Watch};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Action, ClockKind, Delays, OperationState, Reaction, View, World,
    artifact::NEW_ID_PREFIX,
    clock::Clock,
    layer::Layer,
    source::Node,
    write::{Operation, Plan, refuse_reserved},
};

/// How the services act beyond their rules.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub delays: Delays,
    pub reactions: Vec<Reaction>,
}

/// One step of a task's set-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Patch {
    pub artifact: ArtifactId,
    pub fields: Map<String, Value>,
}

impl Patch {
    pub fn read(node: Node<'_>) -> Option<Self> {
        let table = node.table(&["artifact", "fields"]);
        table
            .need("fields")?
            .entries()
            .iter()
            .for_each(|(name, node)| refuse_reserved(name, *node));
        Some(Self {
            artifact: table.need("artifact")?.text()?.into(),
            fields: table.fields("fields"),
        })
    }
}

/// A run, as its namespace knows it.
#[derive(Debug)]
pub struct Tenant {
    pub run: RunId,
    pub from: Viewpoint,
    pub behaviour: Arc<Behaviour>,
    /// Counts the runs that came before it here.
    ordinal: u64,
    joined: Duration,
}

impl Tenant {
    fn clock_at(&self, time: Duration) -> Instant {
        self.from.as_of().plus(time.saturating_sub(self.joined))
    }

    /// Nothing but the run's own calls decides it, unless the namespace is shared.
    fn fresh_id(&self, number: usize) -> ArtifactId {
        match self.ordinal {
            0 => format!("{NEW_ID_PREFIX}{number}").into(),
            ordinal => format!("{NEW_ID_PREFIX}r{ordinal}-{number}").into(),
        }
    }
}

/// What is kept for a run while it is there.
#[derive(Debug, Default)]
struct Presence {
    writes: usize,
    /// Its finished operations.
    ended: BTreeMap<OperationId, OperationState>,
    news: Vec<OperationState>,
    ledger: Ledger,
}

/// The digest of the layer and the length of the queue: the evidence of what a run starts on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    pub digest: String,
    pub pending: usize,
}

impl Baseline {
    pub fn clean() -> Self {
        Self { digest: Layer::EMPTY.digest(), pending: 0 }
    }
}

pub struct Namespace {
    world: Arc<World>,
    layer: Layer,
    clock: Clock,
    /// Pending operations by when they are due. The order of acceptance breaks ties.
    queue: BTreeMap<(Duration, u64), Operation>,
    accepted: u64,
    /// How many reactions each agent's operation has led to, while any of them is pending.
    chains: BTreeMap<(u64, OperationId), usize>,
    present: BTreeMap<u64, Presence>,
    /// Changes to the operations of runs that have left.
    unclaimed_news: Vec<OperationState>,
    joined: u64,
}

impl Namespace {
    /// Costs the same whatever the size of the world.
    pub fn new(world: Arc<World>, clock: ClockKind) -> Self {
        Self {
            world,
            layer: Layer::EMPTY,
            clock: Clock::start(clock),
            queue: BTreeMap::new(),
            accepted: 0,
            chains: BTreeMap::new(),
            present: BTreeMap::new(),
            unclaimed_news: Vec::new(),
            joined: 0,
        }
    }

    pub fn baseline(&self) -> Baseline {
        Baseline { digest: self.layer.digest(), pending: self.queue.len() }
    }

    pub fn is_occupied(&self) -> bool {
        !self.present.is_empty()
    }

    /// Discards the queue and the layer, as far as the services allow. Check [`Self::baseline`].
    pub fn reset(&mut self) {
        let subsystems = &self.world.config.subsystems;
        let survives = |name: &Subsystem| subsystems.get(name).is_some_and(|s| s.survives_reset);
        self.queue.retain(|_, operation| survives(&operation.state.subsystem));
        self.layer.retain(survives);
        self.chains.clear();
        self.unclaimed_news.clear();
        self.joined = 0;
    }

    /// Admits a run, and applies its task's set-up at once.
    pub fn join(
        &mut self,
        run: RunId,
        from: Viewpoint,
        behaviour: Arc<Behaviour>,
        setup: &[Patch],
    ) -> Arc<Tenant> {
        self.catch_up();
        let tenant =
            Tenant { run, from, behaviour, ordinal: self.joined, joined: self.clock.now() };
        self.joined += 1;
        for Patch { artifact, fields } in setup {
            let Some(base) = self.world.artifact(artifact) else { continue };
            let subsystem = base.subsystem.clone();
            let plan = Plan::unchecked(Action::Update, subsystem, artifact.clone(), fields.clone());
            self.apply(&plan, &tenant, tenant.from.as_of(), false);
        }
        self.present.insert(tenant.ordinal, Presence::default());
        Arc::new(tenant)
    }

    /// The run's writes and pending operations stay.
    pub fn leave(&mut self, tenant: &Tenant) {
        self.present.remove(&tenant.ordinal);
    }

    pub fn view<'a>(&'a self, tenant: &'a Tenant) -> View<'a> {
        View { world: &self.world, layer: &self.layer, from: &tenant.from }
    }

    /// The run's clock, which started at its as-of time.
    pub fn now(&self, tenant: &Tenant) -> Instant {
        tenant.clock_at(self.clock.now())
    }

    /// Lets `span` pass. The caller sleeps for as long as this returns, then calls
    /// [`Self::catch_up`].
    pub fn pass(&mut self, span: Duration) -> Duration {
        self.clock.pass(span)
    }

    /// Each change of an operation since the last call: the run's own, and those of runs now gone.
    pub fn take_news(&mut self, tenant: &Tenant) -> Vec<OperationState> {
        let mut news = std::mem::take(&mut self.unclaimed_news);
        news.extend(
            self.present.get_mut(&tenant.ordinal).into_iter().flat_map(|p| p.news.drain(..)),
        );
        news
    }

    fn apply(&mut self, plan: &Plan, by: &Tenant, at: Instant, by_agent: bool) {
        let before = View { world: &self.world, layer: &self.layer, from: &by.from };
        let before = before.state(&plan.target).map(|seen| seen.fields).unwrap_or_default();
        for presence in self.present.values_mut() {
            presence.ledger.enter(plan, &before, by_agent);
        }
        self.layer.apply(plan, &by.run, at);
    }
}
