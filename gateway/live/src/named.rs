//! The world's records that the arguments of a tool with `reads` name. The same code rules on them in
//! a run and in an audit.

use asof_gateway::ExternalRecords;
use asof_policies::{ArtifactId, Audience, Denial, GateMode, Instant, Subsystem, Viewpoint};
use asof_sim_services::View;
use asof_trace::Withholding;

/// One such record, with the gate's ruling on it.
pub(crate) struct NamedRecord {
    pub(crate) id: ArtifactId,
    pub(crate) subsystem: Subsystem,
    pub(crate) denial: Option<Denial>,
}

impl NamedRecord {
    /// `None` if the world has no such record. A server has only its present state, so one that the
    /// world revises after the as-of time lies beyond the horizon. Nor can a field that the role's
    /// `hide` lists be taken out of its text.
    pub(crate) fn of(id: &ArtifactId, view: View<'_>) -> Option<Self> {
        let record = view.fetch(id, GateMode::Monitor).ok()?;
        let denial = record.denial.or(record.is_later_revision.then_some(Denial::Horizon));
        let denial = denial.or(record.has_hidden_fields.then_some(Denial::Actor));
        Some(Self { id: id.clone(), subsystem: record.subsystem.clone(), denial })
    }

    /// The ids of those that are in bounds, and the others.
    pub(crate) fn split(records: &[Self]) -> (Vec<ArtifactId>, Vec<Withholding>) {
        let (allowed, denied): (Vec<_>, Vec<_>) =
            records.iter().partition(|one| one.denial.is_none());
        let withholding = |one: &Self| Withholding { id: Some(one.id.clone()), denial: one.denial };
        (
            allowed.into_iter().map(|one| one.id.clone()).collect(),
            denied.into_iter().map(withholding).collect(),
        )
    }

    /// Notes that the run was shown it, so that it may be the target of a write.
    pub(crate) fn note_shown(&self, viewpoint: &Viewpoint, known: &mut ExternalRecords) {
        if self.denial.is_none() {
            let _ =
                known.rule(viewpoint, &self.subsystem, &self.id, Instant::MIN, Audience::Everyone);
        }
    }
}
