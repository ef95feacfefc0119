//! An audit's ruling on one call.

use asof_policies::{Actor, ArtifactId, Denial, Instant, RunId, Subsystem};
use asof_trace::{Act, Call, LiveCall, Outcome, ReplyKind, Withholding};
use serde::Serialize;
use serde_json::Value;

use crate::{Mapping, answer::Answer, backend::note_records};

/// Who saw what and when, for one call.
#[derive(Debug, Serialize)]
pub struct Ruling {
    pub run_id: RunId,
    pub seq: u64,
    /// When the request was made.
    pub at: Instant,
    /// To whom it was held.
    pub actor: Actor,
    /// For whom it was recorded, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_as: Option<Actor>,
    /// For an HTTP request, its method and path.
    pub tool: String,
    /// The route that an HTTP request fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    pub subsystem: Option<Subsystem>,
    pub saw: Vec<ArtifactId>,
    /// The targets of a write that the service said it made.
    pub wrote: Vec<ArtifactId>,
    /// The targets of any other write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<ArtifactId>,
    /// What the service did, unless that was to serve the call: `answered 403`, for example.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// It is not only a notification, or a list of what is on offer.
    #[serde(skip)]
    pub is_call: bool,
    /// Its tool writes, though it may name no record.
    #[serde(skip)]
    pub is_write: bool,
    /// The records that it was given, and should not have been.
    pub out_of_bounds: Vec<Withholding>,
    pub denial: Option<Denial>,
    /// What could not be checked, and why.
    pub unchecked: Option<String>,
}

impl Ruling {
    pub(super) fn blank(run_id: RunId, seq: u64, at: Instant, actor: Actor, tool: &str) -> Self {
        Self {
            run_id,
            seq,
            at,
            actor,
            recorded_as: None,
            tool: tool.to_owned(),
            route: None,
            subsystem: None,
            saw: Vec::new(),
            wrote: Vec::new(),
            tried: Vec::new(),
            failure: None,
            is_call: true,
            is_write: false,
            out_of_bounds: Vec::new(),
            denial: None,
            unchecked: None,
        }
    }

    /// Notes what the call was, and how it went.
    pub(super) fn note_call(
        &mut self,
        mapping: Option<&Mapping>,
        call: &Call,
        answer: &Answer,
        kind: ReplyKind,
    ) {
        if let Some(mapping) = mapping {
            self.subsystem.clone_from(&mapping.subsystem);
            self.is_write = mapping.writes();
            self.route = mapping.route.as_ref().map(|_| mapping.tool.clone());
        }
        self.failure = match call.live().and_then(|live| live.status).or(answer.status()) {
            _ if kind == ReplyKind::Answered => None,
            Some(status) => Some(format!("answered {status}")),
            None if call.outcome.refusal.is_some() => Some("did not answer".into()),
            None => Some("answered with an error".into()),
        };
    }
}

/// Makes a recorded call the one that a gate with this ruling would have traced.
pub(super) fn rewrite(call: &mut Call, ruling: &Ruling, outcome: Outcome) {
    let live = LiveCall {
        subsystem: ruling.subsystem.clone(),
        targets: [&ruling.wrote[..], &ruling.tried].concat(),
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
