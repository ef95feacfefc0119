//! The entries that a backend adds beside its call: of outside services, and of a user's code.

use asof_data::text;
use asof_policies::{ArtifactId, Subsystem};
use asof_store::Journal;
use asof_trace::{Body, Call, Code, Intent, Refusal};

use super::{reader::History, reply::Reply};
use crate::gate::{ExternalRecords, Permit};

const MAX_TRACEBACK_BYTES: usize = 16 << 10;

/// A call's way to the run's trace.
pub struct Tracer<'a> {
    pub(super) journal: &'a mut Journal,
    pub(super) external: &'a mut ExternalRecords,
    pub(super) history: &'a mut History,
    pub(super) call: &'a mut Call,
}

impl Tracer<'_> {
    /// Traces a write before it is passed on to an outside service, so that a kill cannot hide it.
    pub fn intent(
        self,
        permit: &Permit,
        subsystem: &Subsystem,
        targets: &[ArtifactId],
    ) -> Reply<()> {
        permit.require_write()?;
        self.history.has_written_outside = true;
        self.external.add_write(subsystem, targets);
        let (tool, arguments) = (self.call.tool.clone(), self.call.arguments.clone());
        let intent =
            Intent { tool, arguments, subsystem: subsystem.clone(), targets: targets.to_vec() };
        self.journal.record(Body::Intent(intent.into()));
        Ok(())
    }

    /// Traces what an outside service did wrong. The agent is not told, since it could reveal hidden records.
    pub fn service_error(self, service: &str, message: &str) {
        self.journal.redactor.learn_from(&self.call.arguments);
        let message = self.journal.redactor.excerpt(message);
        self.journal.record(Body::UpstreamError { upstream: service.to_owned(), message });
    }

    /// Traces a fault of the code, and gives the refusal for the agent. The run goes on.
    pub fn code_fault(self, toolset: &str, traceback: &str) -> Refusal {
        self.journal.redactor.learn_from(&self.call.arguments);
        let traceback = self.journal.redactor.text(traceback);
        // Its cause stands at its end.
        let start =
            traceback.ceil_char_boundary(traceback.len().saturating_sub(MAX_TRACEBACK_BYTES));
        let message = traceback[start..].to_owned();
        let cause =
            message.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no cause was given");
        (self.call.outcome.outage, self.call.outcome.code_fault) =
            (true, Some(text::clip(cause, 500)));
        self.journal.record(Body::UpstreamError { upstream: toolset.to_owned(), message });
        Code::Internal.because("the tool failed, and changed nothing")
    }
}
