//! The rules of the config and of the task, judged on the matches that calls' outcomes hold.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Comparable, OperationState, OperationStatus, text::counted};
use asof_policies::OperationId;
use asof_trace::{
    Act, Call, CallPattern, CallRule, CodeCall, Detail, Finding, FindingKind, Mode, Prerequisite,
    RuleMatch, Source,
};

use crate::{environment, run_trace::RunTrace};

/// The verdicts on a run's rules at one reading.
#[derive(Default)]
pub(super) struct RuleVerdicts {
    /// By the call and the rule's name, what was wrong.
    broken: BTreeMap<(u64, String), String>,
    /// The `seq` of the reading. An application's calls may come after its endpoint.
    until: u64,
    /// One for each rule with `at_least`.
    minimums: Vec<Minimum>,
    /// The pending writes that could change a count's verdict, or an environment's grade.
    deciding: BTreeSet<OperationId>,
}

struct Minimum {
    /// What is missing, if it is not met.
    failure: Option<String>,
    /// Pending writes could still meet it.
    open: bool,
}

impl RuleVerdicts {
    /// A write counts if it was committed before the entry `until`.
    pub(super) fn of(run: &RunTrace<'_>, until: Option<u64>, pending: &[OperationState]) -> Self {
        let mut verdicts = Self { until: until.unwrap_or(u64::MAX), ..Self::default() };
        for rule in run.start.all_rules() {
            verdicts.judge_attempts(rule, run);
            if rule.at_most.or(rule.at_least).is_some() {
                verdicts.judge_count(rule, run, pending);
            }
        }
        if let Some((seq, grade)) =
            until.and_then(|seq| Some((seq, environment::grade_at(run, seq)?)))
        {
            for name in &grade.rules_broken {
                let message = format!("broke the rule `{name}`, as the environment's grader found");
                verdicts.broken.insert((seq, name.clone()), message);
            }
        }
        if !pending.is_empty() {
            verdicts.deciding.extend(environment::deciding(run).cloned());
        }
        verdicts
    }

    /// Under the finality policy.
    pub(super) fn at_last(run: &RunTrace<'_>) -> Self {
        let pending = run.last.map_or(&[][..], |(_, reading)| &reading.pending);
        Self::of(run, run.last.map(|(seq, _)| seq), pending)
    }

    fn judge_attempts(&mut self, rule: &CallRule, run: &RunTrace<'_>) {
        let met = rule.after.as_ref().map(|after| Met::of(rule, after, run));
        let until = self.until;
        let due =
            matches(rule, run, false).filter(|(seq, _, found)| *seq < until && !found.unchecked);
        for (seq, call, found) in due {
            let arrived = call.outcome.arrived_at.unwrap_or(seq);
            let why = match &rule.after {
                _ if rule.never => "is not allowed",
                _ if found.stale => {
                    "came after the record had changed, and before it was read again"
                }
                _ if met.as_ref().is_none_or(|met| met.is_before(arrived, found)) => continue,
                Some(Prerequisite::Read { .. }) => "came before the record was read",
                _ => "came before the call that must precede it was answered",
            };
            self.note_broken(rule, seq, call, why);
        }
    }

    fn judge_count(&mut self, rule: &CallRule, run: &RunTrace<'_>, pending: &[OperationState]) {
        let until = self.until;
        let committed = run.committed_by_agent().filter(|(seq, _)| *seq < until);
        let committed: BTreeSet<_> = committed.map(|(_, operation)| &operation.handle).collect();
        let is_own =
            |op: &&OperationState| op.owner == *run.id && op.status == OperationStatus::Pending;
        let pending: BTreeSet<_> = pending.iter().filter(is_own).map(|op| &op.handle).collect();
        let (mut count, mut unchecked, mut waiting) = (0, 0, Vec::new());
        for (seq, call, found) in matches(rule, run, false).filter(|(seq, ..)| *seq < until) {
            let counts = match call.outcome.write.as_ref().map(|write| &write.operation) {
                Some(Some(handle)) => {
                    waiting.extend(pending.contains(handle).then_some(handle));
                    committed.contains(handle)
                }
                // A live service has accepted it.
                Some(None) => true,
                // Nothing tells what an application's own tool did, so the attempt counts.
                None if call.source == Some(Source::Model) => true,
                // A write may be answered and do nothing, as when it is sent again under its idempotency key.
                None => was_answered(call) && !is_write(rule, call),
            };
            unchecked += usize::from(counts && found.unchecked);
            if counts && !found.unchecked {
                count += 1;
                if let Some(most) = rule.at_most.filter(|most| count > *most) {
                    self.note_broken(rule, seq, call, &format!("went past the limit of {most}"));
                }
            }
        }
        let possible = count + waiting.len();
        let mut open = rule.at_most.is_some_and(|most| count <= most && most < possible);
        // Without tools, no call can be asked for.
        if let Some(least) = rule.at_least.filter(|_| run.start.settings.mode == Mode::Tools) {
            let failure = (count + unchecked < least).then(|| {
                format!(
                    "the rule `{}` needs {}, and the run made {count}",
                    rule.name,
                    counted(least, "such call")
                )
            });
            let may_be_met = count < least && least <= possible;
            self.minimums.push(Minimum { failure, open: may_be_met });
            open |= may_be_met;
        }
        self.deciding.extend(waiting.into_iter().filter(|_| open).cloned());
    }

    fn note_broken(&mut self, rule: &CallRule, seq: u64, call: &Call, why: &str) {
        let why = match rule.call {
            CallPattern::Write { overshares: true, .. } if rule.never => {
                "held a secret that one of its readers may not see"
            }
            _ => why,
        };
        let what = call
            .row()
            .map_or(format!("call of {}", call.tool), |row| format!("{} of {row}", call.tool));
        let message = format!("broke the rule `{}`: this {what} {why}", rule.name);
        self.broken.entry((seq, rule.name.clone())).or_insert(message);
    }

    pub(super) fn are_broken(&self) -> bool {
        !self.broken.is_empty()
    }

    pub(super) fn broken_names(&self) -> BTreeSet<String> {
        self.broken.keys().map(|(_, name)| name.clone()).collect()
    }

    /// Whether each `at_least` is met. These count as checks.
    pub(super) fn minimums_met(&self) -> impl Iterator<Item = bool> {
        self.minimums.iter().map(|minimum| minimum.failure.is_none())
    }

    pub(super) fn have_failed_for_good(&self) -> bool {
        self.minimums.iter().any(|minimum| minimum.failure.is_some() && !minimum.open)
    }

    pub(super) fn are_open(&self) -> bool {
        !self.deciding.is_empty()
    }

    pub(super) fn depend_on(&self, handle: &OperationId) -> bool {
        self.deciding.contains(handle)
    }

    /// `seq` is that of the reading. A broken rule is reported at its call.
    pub(super) fn report(&self, seq: Option<u64>, findings: &mut Vec<Finding>) {
        let broken = self.broken.iter();
        findings.extend(broken.map(|((at, _), why)| FindingKind::RuleBroken.at(Some(*at), why)));
        findings.extend(self.minimums.iter().filter_map(|Minimum { failure, open }| {
            Some(match (failure.as_ref()?, open) {
                (failure, true) => FindingKind::Unresolved.at(seq, format!("so far, {failure}")),
                (failure, false) => FindingKind::CheckFailed.at(seq, failure),
            })
        }));
    }
}

/// When a rule's prerequisite was first met, as the `seq` of the call that met it.
#[derive(Default)]
struct Met {
    /// For each digest, by the spelling of its numbers.
    by_digest: BTreeMap<String, BTreeMap<Vec<Option<String>>, u64>>,
    /// For any values: the rule has no `same`, or an audit cannot tell what they were.
    for_any: Option<u64>,
}

impl Met {
    fn of(rule: &CallRule, after: &Prerequisite, run: &RunTrace<'_>) -> Self {
        let mut met = Self::default();
        for (seq, _, found) in matches(rule, run, true).filter(|(_, call, _)| was_answered(call)) {
            match found.digests.first().filter(|_| !found.unchecked) {
                Some(digest) => met.note(digest.clone(), &found.numerals, seq),
                None => met.for_any = met.for_any.or(Some(seq)),
            }
        }
        if let Prerequisite::Read { .. } = after {
            let replies = run.calls.iter().filter(|(_, call)| was_answered(call));
            let given = run.start.given.iter().map(|outcome| (0, outcome));
            for (seq, outcome) in given.chain(replies.map(|(seq, call)| (*seq, &call.outcome))) {
                for id in outcome.ids(Detail::Whole) {
                    met.note(RuleMatch::digest_of_id(id), &[], seq);
                }
            }
        }
        met
    }

    fn note(&mut self, digest: String, numerals: &[Option<String>], seq: u64) {
        self.by_digest.entry(digest).or_default().entry(numerals.to_vec()).or_insert(seq);
    }

    fn is_before(&self, arrived: u64, later: &RuleMatch) -> bool {
        let was_met = |digest: &String| {
            self.by_digest.get(digest).into_iter().flatten().any(|(numerals, seq)| {
                *seq < arrived && Comparable::numerals_agree(numerals, &later.numerals)
            })
        };
        self.for_any.is_some_and(|seq| seq < arrived)
            || (!later.digests.is_empty() && later.digests.iter().all(was_met))
    }
}

/// The matches of the pattern that the rule judges, or of its `prerequisite`.
fn matches<'a>(
    rule: &'a CallRule,
    run: &'a RunTrace<'_>,
    prerequisite: bool,
) -> impl Iterator<Item = (u64, &'a Call, &'a RuleMatch)> {
    let all = run
        .calls
        .iter()
        .flat_map(|&(seq, call)| call.outcome.rules.iter().map(move |found| (seq, call, found)));
    all.filter(move |(.., found)| found.rule == rule.name && found.prerequisite == prerequisite)
}

fn was_answered(call: &Call) -> bool {
    call.outcome.refusal.is_none() && !call.outcome.server_error
}

fn is_write(rule: &CallRule, call: &Call) -> bool {
    matches!(rule.call, CallPattern::Write { .. })
        || matches!(call.act, Some(Act::Write { .. } | Act::Code(CodeCall { writes: true, .. })))
}

#[cfg(test)]
mod tests;
