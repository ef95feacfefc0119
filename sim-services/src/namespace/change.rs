//! A change: one or more writes that commit together or not at all, with their author and what they read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use asof_data::{Chance, OperationState};
use asof_policies::{ArtifactId, OperationId};

use super::participant::{Horizon, Participant};
use crate::{
    Fault, Profile, Search, Step,
    layer::{Layer, WritePlan},
};

/// When an operation is due, and its number in the order of acceptance, which breaks ties.
pub(super) type Slot = (Duration, u64);
/// When an operation that hangs is due.
pub(super) const NEVER: Duration = Duration::MAX;

/// Who makes a change. That decides what it sees, and which pending writes it commits after.
#[derive(Clone, Debug)]
pub enum Author {
    /// The agent, with a built-in tool. It sees what is committed, and waits for nothing.
    Agent,
    /// A client that takes a write for done once it is accepted. It sees the pending writes, commits after
    /// those to its record, and bears the time of its acceptance.
    Client,
    /// A user's code. It sees the pending writes, commits after those that it met, and fails with them.
    /// It also fails if any other write changes what it read.
    Code,
    /// The agent, in its own database. It has happened already.
    Application,
    /// This tool of a backend that keeps the state itself. Nothing tells what it read, so it builds on all
    /// of its run's pending writes.
    Elsewhere(ArtifactId),
    /// The world, at this time, in the chain that the operation `root` began. `depth` reactions lie between.
    /// With `by_world`, that operation is the world's own, and not the agent's.
    Reaction { root: OperationId, by_world: bool, depth: usize, at: Duration },
}

/// What a run asks to have committed as one operation.
#[derive(Clone, Debug)]
pub struct Change {
    pub(super) author: Author,
    pub(super) participant: Arc<Participant>,
    pub(super) handle: OperationId,
    /// The stem of the ids of all that it and its reactions create.
    pub(super) fresh: ArtifactId,
    /// Each with the id of its record.
    pub(super) steps: Vec<(Step, ArtifactId)>,
    pub(super) draft: Draft,
    /// The pending operations that it commits after, and fails with.
    pub(super) builds_on: BTreeSet<Slot>,
    pub(super) read: Reads,
}

/// What a change's steps come to on one state.
#[derive(Clone, Debug, Default)]
pub(super) struct Draft {
    pub(super) plans: Vec<WritePlan>,
    /// The first `laid` plans. A plan is laid only when something will read it, since that copies its record.
    pub(super) layer: Layer,
    pub(super) laid: usize,
    pub(super) created: usize,
    /// By project, the number in the last key that it gave.
    pub(super) keys: BTreeMap<String, u64>,
}

/// What code has read, each with the number of operations that had been accepted by then.
#[derive(Clone, Debug)]
pub(super) struct Reads {
    /// A whole record, or one field that it sets. The record may not exist.
    pub(super) records: BTreeMap<(ArtifactId, Option<String>), u64>,
    /// With whether it was made without the actor's limits.
    pub(super) searches: Vec<(Search, bool, u64)>,
    /// How far history had arrived when the change began.
    pub(super) horizon: Arc<Horizon>,
    /// Some read was made without the actor's limits.
    pub(super) as_system: bool,
}

impl Change {
    /// The id that its operation will have.
    pub fn handle(&self) -> &OperationId {
        &self.handle
    }

    pub fn author(&self) -> &Author {
        &self.author
    }

    /// The records that it writes to.
    pub(super) fn targets(&self) -> impl Iterator<Item = &ArtifactId> {
        self.steps.iter().map(|(_, id)| id)
    }

    pub(super) fn is_reaction(&self) -> bool {
        matches!(self.author, Author::Reaction { .. })
    }
}

/// The delay and the faults that were drawn for a change.
#[derive(Clone, Copy, Debug)]
pub struct Fate {
    pub(super) delay: Duration,
    pub(super) fails: bool,
    pub(super) cancellable: bool,
    pub(super) chance: Chance,
}

impl Fate {
    pub fn drawn(profile: &Profile, chance: Chance) -> Self {
        let hangs = profile.strikes(Fault::Hangs, chance);
        Self {
            delay: if hangs { NEVER } else { profile.commit(chance) },
            fails: profile.strikes(Fault::Fails, chance),
            cancellable: profile.cancellable(),
            chance,
        }
    }

    /// That of a change which has happened already, or which the world makes now.
    pub(super) fn certain(chance: Chance) -> Self {
        Self { delay: Duration::ZERO, fails: false, cancellable: false, chance }
    }

    /// Whether the change succeeds as soon as nothing is ahead of it.
    pub fn is_immediate(&self) -> bool {
        self.delay.is_zero() && !self.fails
    }
}

/// A change between its acceptance and its end.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub(super) state: OperationState,
    pub(super) change: Change,
    pub(super) fate: Fate,
    pub(super) accepted_at: Duration,
    /// Why its backend will refuse it when it is due, if it will.
    pub(super) refusal: Option<String>,
}
