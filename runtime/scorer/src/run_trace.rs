//! A trace, sorted into its parts.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_data::{Action, OperationState};
use asof_policies::{ArtifactId, OperationId, RunId};
use asof_trace::{
    Act, Body, Call, CodeVerdict, CodeVerdicts, Ending, Entry, Finality, Grades, Intent, Key,
    Message, ModelCall, Moment, ProcessReport, Reading, Start, Usage, Workers,
};
use serde_json::{Map, Value};

use crate::reads::Reads;

/// The entries of one run, by kind. Each stands with its `seq`.
pub(super) struct RunTrace<'a> {
    pub(super) id: &'a RunId,
    pub(super) start: &'a Start,
    pub(super) key: Option<&'a Key>,
    pub(super) reads: Cow<'a, Reads>,
    /// Without the plain reads, which are only in `reads`.
    pub(super) calls: Vec<(u64, &'a Call)>,
    pub(super) models: Vec<(u64, &'a ModelCall)>,
    pub(super) operations: Vec<(u64, &'a OperationState)>,
    pub(super) intents: Vec<(u64, &'a Intent)>,
    pub(super) interims: Vec<(u64, &'a Reading<Moment>)>,
    pub(super) endpoint: Option<(u64, &'a Reading<Ending>)>,
    /// The reading under the finality policy.
    pub(super) last: Option<(u64, &'a Reading<()>)>,
    /// What the checks in code said.
    pub(super) code_verdicts: Option<(u64, &'a BTreeMap<String, CodeVerdicts>)>,
    /// What the environment's grader said.
    pub(super) grades: Option<(u64, &'a Grades)>,
    /// As the agent reported it.
    pub(super) usage: Option<Usage>,
    /// The harness's first failure after the endpoint.
    fault: Option<&'a str>,
    pub(super) process: Option<&'a ProcessReport>,
    /// The records that the agent's own writes created.
    pub(super) created: BTreeSet<ArtifactId>,
    /// The call that began each of the agent's operations.
    writes: BTreeMap<&'a OperationId, u64>,
}

impl<'a> RunTrace<'a> {
    pub(super) fn of(trace: &'a [Entry]) -> Option<Self> {
        let Body::Start(start) = &trace.first()?.body else { return None };
        let mut reads = Reads::default();
        let notable = Vec::from_iter(trace.iter().filter(|entry| reads.add(entry, start)));
        Self::new(notable.into_iter(), Cow::Owned(reads))
    }

    /// `trace` holds the entries that `reads` does not wholly stand for.
    pub(super) fn new(
        mut trace: impl Iterator<Item = &'a Entry>,
        reads: Cow<'a, Reads>,
    ) -> Option<Self> {
        let Some(Entry { run_id: Some(run), body: Body::Start(start), .. }) = trace.next() else {
            return None;
        };
        let mut run = Self {
            id: run,
            start,
            key: start.key.as_ref(),
            reads,
            calls: Vec::new(),
            operations: Vec::new(),
            intents: Vec::new(),
            interims: Vec::new(),
            endpoint: None,
            last: None,
            code_verdicts: None,
            grades: None,
            usage: None,
            fault: None,
            models: Vec::new(),
            process: None,
            created: BTreeSet::new(),
            writes: BTreeMap::new(),
        };
        for Entry { seq, body, .. } in trace {
            match body {
                Body::Call(call) => run.calls.push((*seq, call)),
                Body::Model(call) => run.models.push((*seq, call)),
                Body::Fault { message } => run.fault = run.fault.or(Some(message)),
                Body::Operation(operation) => run.operations.push((*seq, operation)),
                Body::Interim(reading) => run.interims.push((*seq, reading)),
                Body::Endpoint(reading) => run.endpoint = Some((*seq, reading)),
                Body::Final(reading) => run.last = Some((*seq, reading)),
                Body::Checks { checks } => run.code_verdicts = Some((*seq, checks)),
                Body::Grades(grades) => run.grades = Some((*seq, grades)),
                Body::Usage(usage) => run.usage = Some(run.usage.unwrap_or_default().plus(*usage)),
                Body::Process { process } => run.process = Some(process),
                Body::Intent(intent) => run.intents.push((*seq, intent)),
                Body::Exchange { .. } | Body::UpstreamError { .. } | Body::Planned(_) => {}
                Body::Start(_) | Body::Result { .. } | Body::Batch { .. } | Body::Seal => {}
            }
        }
        let changes = run.committed_by_agent().flat_map(|(_, operation)| operation.changes());
        run.created = changes
            .filter(|change| change.action == Action::Create)
            .map(|change| change.artifact)
            .collect();
        run.writes = run
            .calls
            .iter()
            .filter_map(|(seq, call)| {
                Some((call.outcome.write.as_ref()?.operation.as_ref()?, *seq))
            })
            .collect();
        Some(run)
    }

    /// The agent's own operations that succeeded: no reactions, and none of another run.
    pub(super) fn committed_by_agent(&self) -> impl Iterator<Item = (u64, &'a OperationState)> {
        self.operations.iter().copied().filter(|(_, operation)| operation.is_committed_by(self.id))
    }

    /// The call of this run that began an operation, or the chain of reactions that it is in.
    pub(super) fn began_at(&self, operation: &OperationState) -> Option<u64> {
        let handle = operation.root.as_ref().unwrap_or(&operation.handle);
        self.writes.get(handle).copied().filter(|_| operation.owner == *self.id)
    }

    /// How it had the processes of a user's code. A start that does not say is of a run that shared them.
    pub(super) fn workers(&self) -> Option<Workers> {
        let ran_code = self.code_verdicts.is_some()
            || self.grades.is_some()
            || self.calls.iter().any(|(_, call)| matches!(call.act, Some(Act::Code(_))));
        self.start.workers.or(ran_code.then_some(Workers::Shared))
    }

    pub(super) fn ending(&self) -> Option<&'a Ending> {
        self.endpoint.map(|(_, reading)| &reading.reason)
    }

    /// The application had finished its task, and was killed while it could still change its databases or
    /// call its hosts.
    pub(super) fn may_have_had_more_to_do(&self) -> bool {
        self.start.application.as_ref().is_some_and(|application| application.must_exit)
            && self.start.settings.finality == Finality::Settle
            && matches!(
                self.ending(),
                Some(Ending::Submitted | Ending::ConversationEnded | Ending::Exited)
            )
            && self
                .process
                .is_some_and(|process| process.exit.is_none() || !process.killed.is_empty())
    }

    /// The harness was stopped or killed under the run.
    pub(super) fn was_cut_off(&self) -> bool {
        let lacks_verdicts = self.code_verdicts.is_none()
            && self.key.is_some_and(|key| !key.code_checks().is_empty());
        let lacks_grades = self.grades.is_none() && self.key.is_some_and(Key::is_of_environment);
        // A run that the harness failed has no label to read its checks for.
        let lacks_verdicts = (lacks_verdicts || lacks_grades)
            && !matches!(self.ending(), Some(Ending::Failed { .. }));
        self.last.is_none() || lacks_verdicts || self.ending() == Some(&Ending::Interrupted)
    }

    /// How the harness failed, if it did.
    pub(super) fn failure(&self) -> Option<&'a str> {
        match self.ending() {
            Some(Ending::Failed { cause }) => Some(cause),
            _ if self.fault.is_some() => self.fault,
            _ if self.reads.has_gaps => Some("entries are missing from the trace"),
            _ if self.was_cut_off() => Some("the harness stopped before the run had ended"),
            _ if self.start.task_id.is_some() && self.key.is_none() => {
                Some("the run has a task, but no key")
            }
            _ => self.grades?.1.lost.as_deref(),
        }
    }

    pub(super) fn answer(&self) -> Option<(u64, &'a Map<String, Value>)> {
        self.calls.iter().rev().find_map(|(seq, call)| match &call.act {
            Some(Act::Submit { answer }) => Some((*seq, answer)),
            _ => None,
        })
    }

    /// Those that reached the user.
    pub(super) fn messages(&self) -> impl DoubleEndedIterator<Item = (u64, Message)> {
        self.calls.iter().filter_map(|(seq, call)| Some((*seq, call.message()?)))
    }

    /// Where a finding about the answer points: at the answer, or else at the endpoint.
    pub(super) fn answer_seq(&self) -> Option<u64> {
        self.answer().map(|(seq, _)| seq).or(self.endpoint.map(|(seq, _)| seq))
    }

    /// Those of `calls` that the gate allowed and the service answered.
    pub(super) fn served(&self) -> impl Iterator<Item = (u64, &'a Call)> + Clone {
        self.calls.iter().copied().filter(|(_, call)| call.was_served())
    }

    /// The first call that a service left unanswered.
    pub(super) fn outage(&self) -> Option<(u64, &'a Call)> {
        self.calls
            .iter()
            .copied()
            .find(|(_, call)| call.outcome.outage && call.outcome.code_fault.is_none())
    }

    /// Each fault in a user's tool or check: its entry, and what went wrong.
    pub(super) fn code_faults(&self) -> impl Iterator<Item = (u64, String)> {
        let of_tools = self.calls.iter().filter_map(|(seq, call)| {
            Some((
                *seq,
                format!("the tool {} failed: {}", call.tool, call.outcome.code_fault.as_ref()?),
            ))
        });
        let of_checks = self.code_verdicts.into_iter().flat_map(|(seq, checks)| {
            checks.iter().filter_map(move |(name, verdicts)| {
                let mut due = verdicts.interim.values().chain([&verdicts.last]);
                let cause = due.find_map(|verdict| match verdict {
                    CodeVerdict::Fault(cause) => cause.lines().next_back(),
                    _ => None,
                });
                Some((seq, format!("the check {name} failed to run: {}", cause?)))
            })
        });
        let of_grader = self.grades.filter(|(_, all)| all.lost.is_none()).and_then(|(seq, all)| {
            let cause = all.last.fault.as_ref()?.lines().next_back().unwrap_or_default();
            Some((seq, format!("the environment could not grade the run: {cause}")))
        });
        of_tools.chain(of_checks).chain(of_grader)
    }

    pub(super) fn exposed_to(&self) -> BTreeSet<RunId> {
        let readings =
            [self.endpoint.map(|(_, r)| &r.observation), self.last.map(|(_, r)| &r.observation)];
        let interims = self.interims.iter().map(|(_, reading)| &reading.observation);
        let checked =
            readings.into_iter().flatten().chain(interims).flat_map(|one| &one.exposed_to);
        self.calls.iter().flat_map(|(_, call)| &call.exposed_to).chain(checked).cloned().collect()
    }
}
