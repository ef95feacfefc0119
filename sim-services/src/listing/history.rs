//! How a record that has been served came to be as it is, and who may see it.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{Audience, GateMode, Instant, Member};
use serde_json::Value;

use crate::{View, VisibleRecord};

/// What changed in a record at one time.
#[derive(Debug)]
pub struct Edit<'a> {
    pub at: Instant,
    pub changes: Vec<FieldChange<'a>>,
}

/// One field's value before and after an edit. `None` is no value.
#[derive(Debug)]
pub struct FieldChange<'a> {
    pub name: &'a str,
    pub from: Option<&'a Value>,
    pub to: Option<&'a Value>,
}

impl<'a> View<'a> {
    /// The edits that led to the record as it was served, oldest first. A revision that was not
    /// meant for the viewpoint is merged into the next that was. All writes of runs are one edit.
    pub fn edits(&self, record: &VisibleRecord<'a>, gate: GateMode) -> Vec<Edit<'a>> {
        let is_enforced = gate == GateMode::Enforce;
        let horizon = if is_enforced { self.viewpoint.as_of() } else { Instant::MAX };
        let Some(artifact) = self.artifact(record.id) else { return Vec::new() };
        let (mut edits, mut shown, mut unshown) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        let mut is_first = true;
        for revision in artifact.history(horizon) {
            let set = revision.set.iter();
            let set = set.filter(|(name, _)| !(is_enforced && self.hides(record.subsystem, name)));
            unshown.extend(set.map(|(name, value)| (name.as_str(), value)));
            let audience =
                revision.visible_to.as_deref().map_or(Audience::Everyone, Audience::Listed);
            if is_enforced && self.viewpoint.read(record.subsystem, Instant::MIN, audience).is_err()
            {
                continue;
            }
            let change = |(name, value): (&'a str, &'a Value)| {
                let to = Some(value).filter(|value| !value.is_null());
                let from = shown.insert(name, to).flatten();
                (from != to).then_some(FieldChange { name, from, to })
            };
            let changes = std::mem::take(&mut unshown).into_iter().filter_map(change).collect();
            if !std::mem::take(&mut is_first) {
                edits.push(Edit { at: revision.at, changes });
            }
        }
        if let Some(written) = self.layer.get(record.id).filter(|_| !is_first) {
            let names: BTreeSet<_> = written.patch.keys().map(String::as_str).collect();
            let change = |name: &'a str| {
                let (from, to) = (shown.get(name).copied().flatten(), record.fields.get(name));
                (from != to).then_some(FieldChange { name, from, to })
            };
            edits.push(Edit {
                at: record.updated,
                changes: names.into_iter().filter_map(change).collect(),
            });
        }
        edits.retain(|edit| !edit.changes.is_empty());
        edits
    }

    /// Those for whom alone the record is meant, if it lists them.
    pub fn audience(&self, record: &VisibleRecord<'a>) -> Option<&'a [Member]> {
        match self.artifact(record.id) {
            Some(artifact) => {
                let at = self.viewpoint.as_of().max(artifact.created);
                artifact.history(at).last()?.visible_to.as_deref()
            }
            None => self.layer.get(record.id)?.origin.as_ref()?.audience.as_deref(),
        }
    }
}
