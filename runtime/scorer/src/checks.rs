//! An authored task's checks, held against one reading of the services.

use asof_data::{Action, Change, Matchers, Observation, OperationState, Reach, text};
use asof_trace::{Check, Finding, FindingKind, Key};
use serde_json::{Map, Value};

/// A key's checks, each with its verdict.
pub(super) struct Checks<'a>(Vec<Checked<'a>>);

struct Checked<'a> {
    check: &'a Check,
    /// What is wrong, if it does not hold.
    fault: Option<String>,
    /// A pending operation could still change that.
    open: bool,
}

impl<'a> Checks<'a> {
    pub(super) fn read(
        key: &'a Key,
        observation: Option<&Observation>,
        pending: &[OperationState],
    ) -> Self {
        let read = |check: &'a Check| Checked {
            check,
            fault: observation.map_or(Some("the state was never read".into()), |state| {
                failure(check, state, key)
            }),
            open: pending.iter().any(|operation| is_within(check, &operation.reach))
                && !observation.is_some_and(|state| is_beyond_repair(check, state, key, pending)),
        };
        Self(key.expect.iter().map(read).collect())
    }

    /// How many hold, of those that count towards the score. Leaving all else alone earns nothing
    /// beside other work, since an idle agent does that too.
    pub(super) fn points(&self, key: &Key) -> [f64; 2] {
        let has_other_work = self.0.len() > 1 || !key.answer.is_empty();
        let is_free = |checked: &&Checked<'_>| {
            has_other_work
                && checked.fault.is_none()
                && matches!(checked.check, Check::NoOtherChanges)
        };
        let counted = || self.0.iter().filter(|checked| !is_free(checked));
        [
            counted().filter(|checked| checked.fault.is_none()).count() as f64,
            counted().count() as f64,
        ]
    }

    pub(super) fn all_hold(&self) -> bool {
        self.0.iter().all(|checked| checked.fault.is_none())
    }

    pub(super) fn have_failed_for_good(&self) -> bool {
        self.0.iter().any(|checked| checked.fault.is_some() && !checked.open)
    }

    pub(super) fn are_open(&self) -> bool {
        self.0.iter().any(|checked| checked.open)
    }

    pub(super) fn are_within(&self, reach: &Reach) -> bool {
        self.0.iter().any(|checked| is_within(checked.check, reach))
    }

    pub(super) fn report(&self, seq: Option<u64>, findings: &mut Vec<Finding>) {
        for Checked { fault, open, .. } in &self.0 {
            let (kind, lead) = if *open {
                (FindingKind::Unresolved, "so far, ")
            } else {
                (FindingKind::CheckFailed, "")
            };
            findings.extend(fault.as_ref().map(|fault| kind.at(seq, format!("{lead}{fault}"))));
        }
    }
}

fn mismatch<'a>(matchers: &'a Matchers, record: &Map<String, Value>) -> Option<&'a String> {
    matchers.iter().find(|(name, matcher)| !matcher.holds(record.get(*name))).map(|(name, _)| name)
}

fn unexpected(change: &Change, checks: &[Check]) -> Option<String> {
    let Change { artifact, subsystem, .. } = change;
    let is_named = |name: &&String| {
        checks.iter().any(|check| matches!(check, Check::Record { artifact: id, fields } if id == artifact && fields.contains_key(*name)))
    };
    let what = match change.action {
        _ if checks.iter().any(|check| covers(check, change)) => return None,
        Action::Create => format!("{artifact} was created in {subsystem}"),
        Action::Delete => format!("{artifact} was deleted"),
        Action::Update => format!(
            "`{}` of {artifact} was changed",
            change.fields.keys().find(|name| !is_named(name))?
        ),
    };
    Some(format!("{what}, and the task forbids other changes"))
}

fn is_within(check: &Check, reach: &Reach) -> bool {
    reach.anywhere
        || match check {
            Check::Record { artifact, .. } | Check::Deleted { artifact } => {
                reach.artifacts.contains(artifact)
            }
            Check::Created { subsystem, .. } => reach.subsystems.contains(subsystem),
            Check::NoOtherChanges => true,
        }
}

/// Any operation could break `NoOtherChanges`, but only one on the same record could mend it.
fn is_beyond_repair(
    check: &Check,
    observation: &Observation,
    key: &Key,
    pending: &[OperationState],
) -> bool {
    let stays = |change: &Change| {
        pending.iter().all(|operation| {
            !operation.reach.anywhere && !operation.reach.artifacts.contains(&change.artifact)
        })
    };
    let is_lasting = |change: &Change| {
        change.by_agent && unexpected(change, &key.expect).is_some() && stays(change)
    };
    matches!(check, Check::NoOtherChanges) && observation.changes.iter().any(is_lasting)
}

fn failure(check: &Check, observation: &Observation, key: &Key) -> Option<String> {
    match check {
        Check::Record { artifact, fields } => {
            let Some(record) = observation.records.get(artifact) else {
                return Some(format!("{artifact} no longer exists"));
            };
            let name = mismatch(fields, record)?;
            let actual = record
                .get(name)
                .map_or("unset".into(), |value| text::clip(&value.to_string(), 120));
            Some(format!("`{name}` of {artifact} is {actual}, which is not what the task expects"))
        }
        Check::Deleted { artifact } => {
            observation.records.contains_key(artifact).then(|| format!("{artifact} still exists"))
        }
        Check::Created { subsystem, count, .. } => {
            let found = observation.changes.iter().filter(|change| covers(check, change)).count();
            (found != *count).then(|| {
                format!("{found} matching record(s) were created in {subsystem}, not {count}")
            })
        }
        Check::NoOtherChanges => {
            let mut by_agents = observation.changes.iter().filter(|change| change.by_agent);
            by_agents.find_map(|change| unexpected(change, &key.expect))
        }
    }
}

/// Whether this check asks for that creation or deletion.
fn covers(check: &Check, change: &Change) -> bool {
    match (check, change.action) {
        (Check::Created { subsystem, fields, .. }, Action::Create) => {
            change.subsystem == *subsystem && mismatch(fields, &change.fields).is_none()
        }
        (Check::Deleted { artifact }, Action::Delete) => change.artifact == *artifact,
        _ => false,
    }
}

#[cfg(test)]
mod tests;
