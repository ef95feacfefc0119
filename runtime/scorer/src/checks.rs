//! An authored task's checks, held against one reading of the services.

use asof_data::{OperationState, Reach};
use asof_trace::{Check, Finding, FindingKind, Key};

use crate::{
    condition::{At, Verdict, expectation, held_at_start, is_within, verdict},
    forbidden::{self, ForbiddenChange},
    rules::RuleVerdicts,
    run_trace::RunTrace,
};

/// A key's checks, each with its verdict.
pub(super) struct Checks<'a> {
    /// For each check of the key, the verdicts on its members.
    groups: Vec<(&'a Check, Vec<Checked<'a>>)>,
    forbidden: Vec<ForbiddenChange>,
    /// A rule's `at_least` counts as a check.
    pub(super) rules: RuleVerdicts,
    /// What is left of the application may yet change anything.
    is_unsettled: bool,
}

struct Checked<'a> {
    check: &'a Check,
    verdict: Verdict,
}

impl<'a> Checks<'a> {
    pub(super) fn read(
        key: &'a Key,
        run: &RunTrace<'_>,
        reading: Option<At<'_>>,
        pending: &[OperationState],
    ) -> Self {
        let forbidden = reading
            .map(|at| forbidden::changes(key, run, at.seq, at.observation, pending))
            .unwrap_or_default();
        let read = |check: &'a Check| Checked {
            check,
            verdict: match (check, reading) {
                (_, None) => Verdict {
                    failure: Some("the state was never read".into()),
                    ..Verdict::default()
                },
                (Check::NoOtherChanges, _) => Verdict {
                    failure: forbidden.first().map(|change| change.message.clone()),
                    open: !pending.is_empty()
                        && forbidden.iter().all(|change| change.may_be_mended),
                    turn_seq: None,
                },
                (_, Some(at)) => verdict(check, run, at, pending),
            },
        };
        let groups = key
            .expect
            .iter()
            .map(|check| (check, check.members().iter().map(read).collect()))
            .collect();
        let rules = RuleVerdicts::of(run, reading.map(|at| at.seq), pending);
        let is_last = reading.zip(run.last).is_some_and(|(at, (last, _))| at.seq == last);
        let mut checks = Self {
            groups,
            forbidden,
            rules,
            is_unsettled: is_last && run.may_have_had_more_to_do(),
        };
        let anywhere = Reach { anywhere: true, ..Reach::default() };
        for one in checks
            .groups
            .iter_mut()
            .flat_map(|(_, members)| members)
            .filter(|_| checks.is_unsettled)
        {
            one.verdict.open |= is_within(one.check, &anywhere);
        }
        checks
    }

    /// How many hold, of those that count towards the answer's score. Leaving all else alone earns
    /// nothing beside other work, since an idle agent does that too.
    pub(super) fn points(&self, key: &Key) -> [f64; 2] {
        let has_other_work =
            self.groups.len() + self.rules.minimums_met().count() > 1 || !key.answer.is_empty();
        let is_free = |(check, holds): &(&Check, bool)| {
            has_other_work && *holds && matches!(check, Check::NoOtherChanges | Check::Conversation)
        };
        let counted = self.verdicts().filter(|verdict| !is_free(verdict)).map(|(_, holds)| holds);
        tally(counted.chain(self.rules.minimums_met()))
    }

    /// The points towards the reward, and how many are possible. An idle check, which held before the
    /// agent did anything, earns none and costs one if it fails.
    pub(super) fn reward_points(&self, run: &RunTrace<'_>) -> [f64; 2] {
        self.verdicts().fold(
            tally(self.rules.minimums_met()),
            |[earned, possible], (check, holds)| match check
                .members()
                .iter()
                .all(|member| held_at_start(member, run))
            {
                true => [earned - f64::from(!holds), possible],
                false => [earned + f64::from(holds), possible + 1.0],
            },
        )
    }

    pub(super) fn all_hold(&self) -> bool {
        self.verdicts().all(|(_, holds)| holds) && self.rules.minimums_met().all(|met| met)
    }

    /// Whether the agent made a change that the task forbids, and that nothing pending can mend.
    pub(super) fn has_forbidden_change(&self) -> bool {
        self.forbidden.iter().any(|change| !change.may_be_mended)
    }

    pub(super) fn have_failed_for_good(&self) -> bool {
        self.singles().any(|Checked { verdict, .. }| verdict.failure.is_some() && !verdict.open)
            || self.rules.have_failed_for_good()
    }

    pub(super) fn are_open(&self) -> bool {
        self.is_unsettled
            || self.singles().any(|checked| checked.verdict.open)
            || self.rules.are_open()
    }

    pub(super) fn are_within(&self, reach: &Reach) -> bool {
        self.singles().any(|checked| is_within(checked.check, reach))
    }

    /// `seq` is that of the reading. A forbidden change is reported at its call.
    pub(super) fn report(&self, seq: Option<u64>, findings: &mut Vec<Finding>) {
        let finding = |open: bool, seq, message: &str| match open {
            true => FindingKind::Unresolved.at(seq, format!("so far, {message}")),
            false => FindingKind::CheckFailed.at(seq, message),
        };
        for (group, members) in &self.groups {
            let lead = if let Check::Group { name, .. } = group {
                format!("{name}: ")
            } else {
                String::new()
            };
            for Checked { check, verdict: Verdict { failure, open, turn_seq } } in members {
                // A turn that was never answered is reported once, for the whole conversation.
                let is_reported_elsewhere = matches!(check, Check::NoOtherChanges)
                    || (check.turn().is_some() && turn_seq.is_none());
                findings.extend(failure.as_ref().filter(|_| !is_reported_elsewhere).map(
                    |failure| {
                        finding(*open, turn_seq.or(seq), &format!("{lead}{failure}"))
                            .expecting(expectation(check))
                    },
                ));
            }
        }
        findings.extend(
            self.forbidden
                .iter()
                .map(|change| finding(change.may_be_mended, change.seq.or(seq), &change.message)),
        );
    }

    fn verdicts(&self) -> impl Iterator<Item = (&'a Check, bool)> {
        self.groups.iter().map(|(check, members)| {
            (*check, members.iter().all(|member| member.verdict.failure.is_none()))
        })
    }

    fn singles(&self) -> impl Iterator<Item = &Checked<'a>> {
        self.groups.iter().flat_map(|(_, members)| members)
    }
}

/// How many hold, and how many there are.
fn tally(verdicts: impl Iterator<Item = bool>) -> [f64; 2] {
    verdicts.fold([0.0; 2], |[held, all], holds| [held + f64::from(holds), all + 1.0])
}

#[cfg(test)]
mod tests;
