//! The one way by which a call's writes reach the queue.

use asof_policies::ArtifactId;
use asof_sim_services::{
    Accepted, Author, Change, Fate, Namespace, Rejection, Search, Step, Withheld,
};
use asof_trace::{Act, Call, Code, Refusal, Written};

use crate::{
    call::{reply::Reply, shared::RunContext},
    gate::Blocked,
};

/// A permitted call's way to change the world. No other write of its namespace is under way.
pub struct Writer<'a> {
    pub(crate) run: &'a RunContext,
    pub(crate) namespace: &'a mut Namespace,
    pub(crate) fate: Fate,
    pub(crate) call: &'a mut Call,
}

impl Writer<'_> {
    /// Makes the steps one operation. If one is refused, all are.
    pub fn write(mut self, author: Author, steps: Vec<Step>) -> Reply<Accepted> {
        let mut change = self.begin(author);
        steps.into_iter().try_for_each(|step| self.stage(&mut change, step).map(drop))?;
        self.submit(change)
            .ok_or_else(|| Code::InvalidArguments.because("the request changes nothing"))
    }

    pub fn begin(&self, author: Author) -> Change {
        self.namespace.begin(&self.run.participant, author)
    }

    /// Adds a step, and gives its record's id.
    pub fn stage(&mut self, change: &mut Change, step: Step) -> Reply<ArtifactId> {
        let (target, is_code) =
            (step.request.target().cloned(), matches!(change.author(), Author::Code));
        // The steps of other authors are known when their call arrives, and judged then.
        if is_code && self.run.matcher().judges_writes() {
            let view = self.namespace.view_of(&self.run.participant, Some(change), false);
            self.call
                .outcome
                .rules
                .extend(self.run.matcher().of_write(&view.attempt_step(&step), view));
        }
        self.namespace.stage(change, step).map_err(|rejection| match rejection {
            // Whether the agent named a hidden record, or only its code did, is the backend's to say.
            Rejection::Withheld(_) if is_code => {
                self.refusal(Rejection::Withheld(Withheld::Absent), target)
            }
            other => self.refusal(other, target),
        })
    }

    /// Notes what the change's code has read: these records, and what a search would find.
    pub fn note_read<'i>(
        &self,
        change: &mut Change,
        records: impl Iterator<Item = &'i ArtifactId>,
        search: Option<Search>,
        system: bool,
    ) {
        records.for_each(|id| self.namespace.note_read(change, id, system));
        search.into_iter().for_each(|search| self.namespace.note_search(change, search, system));
    }

    /// Whether a change that is submitted now would succeed before any other call is served.
    pub fn commits_at_once(&self) -> bool {
        self.fate.is_immediate()
            && self.namespace.pending_of(&self.run.participant).next().is_none()
    }

    /// Makes the change an operation, and notes that in the outcome. `None` if it changes nothing.
    pub fn submit(self, change: Change) -> Option<Accepted> {
        let accepted = self.namespace.accept(change, self.fate)?;
        self.namespace.catch_up();
        if let Some(Act::Write { operation, .. }) = &mut self.call.act {
            *operation = Some(accepted.handle.clone());
        }
        self.call.outcome.write = Some(Written {
            operation: Some(accepted.handle.clone()),
            subsystem: accepted.subsystem.clone(),
            records: accepted.records.clone(),
            readers: accepted
                .audience
                .as_ref()
                .map(|all| all.iter().map(ToString::to_string).collect()),
        });
        Some(accepted)
    }

    /// The service applies the policy too, in case a backend writes to more than it asked permission for.
    fn refusal(&mut self, rejection: Rejection, target: Option<ArtifactId>) -> Refusal {
        let blocked = match rejection {
            Rejection::Invalid(cause) => return Code::InvalidArguments.because(cause),
            Rejection::Conflict(cause) => return Code::Conflict.because(cause),
            Rejection::Withheld(withheld) => Blocked::of(&target.unwrap_or("".into()), withheld),
            Rejection::Forbidden(subsystem, denial) => Blocked::Forbidden(subsystem, denial),
        };
        if let Some(denial) = blocked.denial() {
            // No mention excuses this.
            (self.call.denial, self.call.outcome.withheld) = (Some(denial), Vec::new());
        }
        blocked.refusal(false)
    }
}
