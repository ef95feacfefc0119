//! An authored task's checks, held against one reading of the services.

use asof_sim_services::{Action, Change, Matchers, Observation, OperationState, Reach};
use serde_json::{Map, Value};

use super::{Finding, Kind};
use crate::{
    task::{Check, Key},
    text::clip,
};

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
            fault: observation
                .map_or(Some("the state was never read".into()), |seen| check.fault(seen, key)),
            open: pending.iter().any(|operation| check.is_within(&operation.reach))
                && !observation.is_some_and(|seen| check.is_beyond_repair(seen, key, pending)),
        };
        Self(key.expect.iter().map(read).collect())
    }

    /// How many hold, of those that count towards the score. Leaving all else alone earns nothing
    /// beside other work, since an idle agent does that too.
    pub(super) fn marks(&self, key: &Key) -> [f64; 2] {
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
        self.0.iter().any(|checked| checked.check.is_within(reach))
    }

    pub(super) fn report(&self, seq: Option<u64>, findings: &mut Vec<Finding>) {
        for Checked { fault, open, .. } in &self.0 {
            let (kind, lead) =
                if *open { (Kind::Unresolved, "so far, ") } else { (Kind::CheckFailed, "") };
            findings.extend(fault.as_ref().map(|fault| kind.at(seq, format!("{lead}{fault}"))));
        }
    }
}

impl Check {
    fn is_within(&self, reach: &Reach) -> bool {
        reach.anywhere
            || match self {
                Self::Record { artifact, .. } | Self::Deleted { artifact } => {
                    reach.artifacts.contains(artifact)
                }
                Self::Created { subsystem, .. } => reach.subsystems.contains(subsystem),
                Self::NoOtherChanges => true,
            }
    }

    /// Any operation could break `NoOtherChanges`, but only one on the same record could mend it.
    fn is_beyond_repair(
        &self,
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
        matches!(self, Self::NoOtherChanges) && observation.changes.iter().any(is_lasting)
    }

    fn fault(&self, observation: &Observation, key: &Key) -> Option<String> {
        match self {
            Self::Record { artifact, fields } => {
                let Some(record) = observation.records.get(artifact) else {
                    return Some(format!("{artifact} no longer exists"));
                };
                let name = mismatch(fields, record)?;
                let actual =
                    record.get(name).map_or("unset".into(), |value| clip(&value.to_string(), 120));
                Some(format!(
                    "`{name}` of {artifact} is {actual}, which is not what the task expects"
                ))
            }
            Self::Deleted { artifact } => observation
                .records
                .contains_key(artifact)
                .then(|| format!("{artifact} still exists")),
            Self::Created { subsystem, count, .. } => {
                let found = observation.changes.iter().filter(|change| self.covers(change)).count();
                (found != *count).then(|| {
                    format!("{found} matching record(s) were created in {subsystem}, not {count}")
                })
            }
            Self::NoOtherChanges => {
                let mut by_agents = observation.changes.iter().filter(|change| change.by_agent);
                by_agents.find_map(|change| unexpected(change, &key.expect))
            }
        }
    }

    /// Whether this check asks for that creation or deletion.
    fn covers(&self, change: &Change) -> bool {
        match (self, change.action) {
            (Self::Created { subsystem, fields, .. }, Action::Create) => {
                change.subsystem == *subsystem && mismatch(fields, &change.fields).is_none()
            }
            (Self::Deleted { artifact }, Action::Delete) => change.artifact == *artifact,
            _ => false,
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
    let deed = match change.action {
        _ if checks.iter().any(|check| check.covers(change)) => return None,
        Action::Create => format!("{artifact} was created in {subsystem}"),
        Action::Delete => format!("{artifact} was deleted"),
        Action::Update => format!(
            "`{}` of {artifact} was changed",
            change.fields.keys().find(|name| !is_named(name))?
        ),
    };
    Some(format!("{deed}, and the task forbids other changes"))
}
