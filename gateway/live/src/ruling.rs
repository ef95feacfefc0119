//! An audit's ruling on one call.

use asof_policies::{Actor, ArtifactId, Denial, Instant, RunId, Subsystem};
use asof_trace::{Act, Call, LiveCall, Outcome, Withholding};
use serde::Serialize;
use serde_json::Value;

use crate::backend::note_records;

/// Who saw what and when, for one call.
#[derive(Debug, Serialize)]
pub struct Ruling {
    pub run_id: RunId,
    pub seq: u64,
    pub at: Instant,
    pub actor: Actor,
    /// For an HTTP request, its method and path.
    pub tool: String,
    /// The route that an HTTP request fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    pub subsystem: Option<Subsystem>,
    pub saw: Vec<ArtifactId>,
    pub wrote: Vec<ArtifactId>,
    /// Its tool writes, though it may name no record.
    #[serde(skip)]
    pub is_write: bool,
    /// The records that it was given, and should not have been.
    pub out_of_bounds: Vec<Withholding>,
    pub denial: Option<Denial>,
    /// What could not be checked, and why.
    pub unchecked: Option<String>,
}

/// Makes a recorded call the one that a gate with this ruling would have traced.
pub(crate) fn rewrite(call: &mut Call, ruling: &Ruling, outcome: Outcome) {
    let live = LiveCall {
        subsystem: ruling.subsystem.clone(),
        targets: ruling.wrote.clone(),
        ..LiveCall::default()
    };
    *call = Call {
        denial: ruling.denial,
        outcome,
        act: Some(Act::Live(live.into())),
        ..Call::new(ruling.tool.clone(), Value::Null, call.clock)
    };
    note_records(call, ruling.saw.clone(), ruling.out_of_bounds.clone());
}
