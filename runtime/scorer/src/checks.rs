//! An authored task's checks, held against one reading of the services.

use asof_data::{Observation, OperationState, Reach, text};
use asof_trace::{Check, CodeVerdict, CodeVerdicts, Finding, FindingKind, Key};
use serde_json::json;

use crate::{
    environment,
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
}

struct Checked<'a> {
    check: &'a Check,
    /// What is wrong, if it does not hold.
    failure: Option<String>,
    /// A pending operation could still change that.
    open: bool,
}

impl<'a> Checks<'a> {
    /// `reading` is an observation, with the `seq` of its entry.
    pub(super) fn read(
        key: &'a Key,
        run: &RunTrace<'_>,
        reading: Option<(u64, &Observation)>,
        pending: &[OperationState],
    ) -> Self {
        let forbidden = reading
            .map(|(seq, observation)| forbidden::changes(key, run, seq, observation, pending))
            .unwrap_or_default();
        let read = |check: &'a Check| Checked {
            check,
            failure: match (check, reading) {
                (_, None) => Some("the state was never read".into()),
                (Check::NoOtherChanges, _) => {
                    forbidden.first().map(|change| change.message.clone())
                }
                (Check::Code { name }, Some((seq, _))) => {
                    let is_last = run.last.is_some_and(|(last, _)| last == seq);
                    let verdict = verdicts_of(name, run)
                        .map(|all| if is_last { &all.last } else { &all.endpoint });
                    (verdict != Some(&CodeVerdict::Holds))
                        .then(|| format!("the check {name} does not hold"))
                }
                (Check::Environment { .. }, Some((seq, _))) => environment::failure(run, seq),
                (_, Some((_, observation))) => failure(check, observation, run),
            },
            open: pending.iter().any(|operation| match check {
                Check::Environment { .. } => environment::is_open(run),
                _ => is_within(check, &operation.reach),
            }) && !(matches!(check, Check::NoOtherChanges)
                && forbidden.iter().any(|change| !change.may_be_mended)),
        };
        let groups = key
            .expect
            .iter()
            .map(|check| (check, check.members().iter().map(read).collect()))
            .collect();
        let rules = RuleVerdicts::of(run, reading.map(|(seq, _)| seq), pending);
        Self { groups, forbidden, rules }
    }

    /// How many hold, of those that count towards the answer's score. Leaving all else alone earns
    /// nothing beside other work, since an idle agent does that too.
    pub(super) fn points(&self, key: &Key) -> [f64; 2] {
        let has_other_work =
            self.groups.len() + self.rules.minimums_met().count() > 1 || !key.answer.is_empty();
        let is_free = |(check, holds): &(&Check, bool)| {
            has_other_work && *holds && matches!(check, Check::NoOtherChanges)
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
                .all(|member| is_idle(member, run))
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
        self.singles().any(|checked| checked.failure.is_some() && !checked.open)
            || self.rules.have_failed_for_good()
    }

    pub(super) fn are_open(&self) -> bool {
        self.singles().any(|checked| checked.open) || self.rules.are_open()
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
            for Checked { check, failure, open } in members {
                let reported = failure.as_ref().filter(|_| !matches!(check, Check::NoOtherChanges));
                findings.extend(reported.map(|failure| {
                    finding(*open, seq, &format!("{lead}{failure}")).expecting(expectation(check))
                }));
            }
        }
        findings.extend(
            self.forbidden
                .iter()
                .map(|change| finding(change.may_be_mended, change.seq.or(seq), &change.message)),
        );
    }

    fn verdicts(&self) -> impl Iterator<Item = (&'a Check, bool)> {
        self.groups
            .iter()
            .map(|(check, members)| (*check, members.iter().all(|member| member.failure.is_none())))
    }

    fn singles(&self) -> impl Iterator<Item = &Checked<'a>> {
        self.groups.iter().flat_map(|(_, members)| members)
    }
}

/// How many hold, and how many there are.
fn tally(verdicts: impl Iterator<Item = bool>) -> [f64; 2] {
    verdicts.fold([0.0; 2], |[held, all], holds| [held + f64::from(holds), all + 1.0])
}

/// The first release did not store what checks read at the start, so its checks on records are never idle.
fn is_idle(check: &Check, run: &RunTrace<'_>) -> bool {
    match check {
        Check::NoOtherChanges => true,
        Check::Environment { .. } => false,
        Check::Created { count, .. } => *count == 0,
        Check::Code { name } => {
            verdicts_of(name, run).is_some_and(|all| all.initial == CodeVerdict::Holds)
        }
        _ => {
            run.start.initial.as_ref().is_some_and(|initial| failure(check, initial, run).is_none())
        }
    }
}

fn verdicts_of<'a>(name: &str, run: &RunTrace<'a>) -> Option<&'a CodeVerdicts> {
    run.code_verdicts?.1.get(name)
}

fn is_within(check: &Check, reach: &Reach) -> bool {
    reach.anywhere
        || match check {
            Check::Record { artifact, .. } | Check::Deleted { artifact } => {
                reach.artifacts.contains(artifact)
            }
            Check::Created { subsystem, .. } => reach.subsystems.contains(subsystem),
            Check::NoOtherChanges | Check::Code { .. } | Check::Group { .. } => true,
            // Its grades say which operations matter.
            Check::Environment { .. } => false,
        }
}

/// What is wrong with the state, for a check that the state alone decides.
fn failure(check: &Check, observation: &Observation, run: &RunTrace<'_>) -> Option<String> {
    match check {
        Check::Record { artifact, fields } => {
            let Some(record) = observation.records.get(artifact) else {
                return Some(format!("{artifact} no longer exists"));
            };
            let (name, _) =
                fields.iter().find(|(name, matcher)| !matcher.holds(record.get(*name)))?;
            let actual = record
                .get(name)
                .map_or("unset".into(), |value| text::clip(&value.to_string(), 120));
            Some(format!("`{name}` of {artifact} is {actual}, which is not what the task expects"))
        }
        Check::Deleted { artifact } => {
            observation.records.contains_key(artifact).then(|| format!("{artifact} still exists"))
        }
        Check::Created { subsystem, count, by_agent, .. } => {
            let found = observation
                .changes
                .iter()
                .filter(|change| forbidden::counts(check, change, run))
                .count();
            let by = if *by_agent { " by the agent" } else { "" };
            (found != *count).then(|| {
                format!("{found} matching record(s) were created in {subsystem}{by}, not {count}")
            })
        }
        Check::NoOtherChanges
        | Check::Code { .. }
        | Check::Environment { .. }
        | Check::Group { .. } => None,
    }
}

fn expectation(check: &Check) -> String {
    match check {
        Check::Record { fields, .. } => json!(fields).to_string(),
        Check::Deleted { .. } => "it to be deleted".into(),
        Check::Created { count, fields, .. } => format!("{count} with {}", json!(fields)),
        Check::Code { .. } => "it to return true".into(),
        Check::Environment { .. } => "it to pass".into(),
        Check::NoOtherChanges | Check::Group { .. } => String::new(),
    }
}

#[cfg(test)]
mod tests;
