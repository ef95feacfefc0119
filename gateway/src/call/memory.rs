//! What the call path remembers of a run's earlier calls.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{ArtifactId, OperationId};
use asof_sim_services::{Interim, Version};
use asof_store::Journal;
use asof_trace::{Body, Call, Moment, Reading};

use super::{reader::History, shared::RunContext};
use crate::{
    conversation::transcript::Transcript, gate::ExternalRecords, grader::InterimState,
    writes::idempotency::UsedKeys,
};

#[derive(Clone, Default)]
pub(crate) struct Memory {
    pub(crate) external: ExternalRecords,
    pub(crate) history: History,
    pub(crate) keys: UsedKeys,
    /// The run's writes that have failed since its last `wait`.
    pub(crate) failed: Vec<OperationId>,
    pub(crate) transcript: Transcript,
    /// What its user and the world's notices have told it, which is no secret from it.
    pub(crate) told: Vec<String>,
    /// For rules with `fresh`: each record as it was last shown whole, by the digest of its id.
    pub(crate) versions: BTreeMap<String, (ArtifactId, Version)>,
    /// The places of the reactions that a call has set off.
    pub(crate) set_off: BTreeSet<usize>,
    pub(crate) interims: Vec<InterimState>,
    /// The calls of the application's own tools that have no result yet.
    pub(crate) attempts: Vec<Call>,
}

impl Memory {
    /// Traces a reading in the middle of the run, and keeps its state for the checks in code.
    pub(crate) fn record_interim(
        &mut self,
        reason: Moment,
        Interim { clock, observation, state }: Interim,
        run: &RunContext,
        journal: &mut Journal,
    ) {
        let all = run.interim_key.iter().flat_map(|key| key.single_checks());
        let due = all.filter(|check| check.is_read_at(&reason));
        let checks = due.filter_map(|check| Some(check.code_name()?.to_owned())).collect();
        let seq = journal.next_seq();
        self.interims.extend(state.map(|state| InterimState { seq, checks, state }));
        journal.record(Body::Interim(Reading { reason, clock, observation, pending: Vec::new() }));
    }
}
