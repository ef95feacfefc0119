//! Works out what each field held when.

use std::collections::BTreeMap;

use asof_policies::{Instant, Tz};
use serde_json::Value;

use super::{
    fields::{ChangeSide, TrackedField},
    issue::Issue,
    people::People,
    scalars::{count, instant},
};

/// One entry of a changelog.
pub(super) struct ChangelogEntry<'a> {
    pub(super) at: Instant,
    pub(super) author: &'a Value,
    pub(super) items: &'a [Value],
}

/// An issue's changelog in time order, and what is known about its gaps.
pub(super) struct IssueHistory<'a> {
    issue: &'a Issue,
    pub(super) created: Instant,
    /// The time from which the exported values are known to hold.
    current_since: Instant,
    resolved: Option<Instant>,
    /// In time order, each once.
    pub(super) changes: Vec<ChangelogEntry<'a>>,
    pub(super) is_complete: bool,
}

impl<'a> IssueHistory<'a> {
    pub(super) fn of(issue: &'a Issue, zone: Tz) -> Result<Self, String> {
        let time = |value: &Value, name: &str| {
            instant(&value[name], zone).map_err(|cause| format!("`{name}` {cause}"))
        };
        let optional = |name: &str| {
            (!issue.fields[name].is_null()).then(|| time(&issue.fields, name)).transpose()
        };
        let created = time(&issue.fields, "created")?;
        // Cloud gives the newest first and Server the oldest, and pages may overlap.
        let mut changes = BTreeMap::new();
        for (position, entry) in issue.histories.iter().enumerate() {
            let at = time(entry, "created").map_err(|cause| format!("a change's {cause}"))?;
            let items = entry["items"].as_array().ok_or("a change has no list of `items`")?;
            let id = count(&entry["id"]).unwrap_or(position as u64);
            changes.insert((at, id), ChangelogEntry { at, author: &entry["author"], items });
        }
        let is_complete = issue.total.is_some_and(|total| changes.len() as u64 >= total);
        let (updated, resolved) = (optional("updated")?, optional("resolutiondate")?);
        if updated.is_none() && !is_complete {
            return Err("it has neither `updated` nor a whole changelog to date its fields".into());
        }
        let last = changes.keys().next_back().map(|(at, _)| *at);
        let current_since = updated.max(last).max(resolved).map_or(created, |at| at.max(created));
        let changes = changes.into_values().collect();
        Ok(Self { issue, created, current_since, resolved, changes, is_complete })
    }

    /// Each field's name and values, in time order.
    pub(super) fn fields(
        &self,
        people: &People,
    ) -> impl Iterator<Item = (&'static str, Vec<(Instant, Value)>)> {
        TrackedField::all().map(|field| (field.0.stored, self.values(field, people)))
    }

    fn values(&self, field: TrackedField, people: &People) -> Vec<(Instant, Value)> {
        let items = self.changes.iter().flat_map(|c| c.items.iter().map(|item| (c.at, item)));
        let (times, items): (Vec<_>, Vec<_>) =
            items.filter(|(_, item)| field.is_changed_by(item)).unzip();
        let current = field.current(&self.issue.fields, people);
        let mut value = field.first(&items, &self.issue.fields, people);
        let mut since = self.created;
        if field.is_security() && !self.is_complete {
            // Where changes are missing, any level that it is known to have had may have held.
            let ever =
                items.iter().map(|item| field.at(ChangeSide::To, item, &Value::Null, people));
            let level = [current.clone(), value].into_iter().chain(ever).find(|v| !v.is_null());
            return vec![(since, level.map(|_| "unknown").into()), (self.current_since, current)];
        } else if !self.is_complete {
            // A missing change may lie before any that is here, so only what one sets is sure.
            value = Value::Null;
        } else if items.is_empty() && ["status", "resolution"].contains(&field.0.id) {
            // An issue migrated from another tracker is resolved with no change to say so.
            since = self.resolved.map_or(since, |resolved| resolved.max(since));
        }
        let is_current =
            items.last().is_some_and(|last| field.is_still_set_by(last, &self.issue.fields));
        let mut values = vec![(since, value.clone())];
        for (at, item) in times.into_iter().zip(items) {
            value = field.at(ChangeSide::To, item, &value, people);
            values.push((at, value.clone()));
        }
        // A field that the search did not ask for keeps what the changelog last said.
        if self.issue.fields.get(field.0.id).is_some() && !is_current {
            values.push((self.current_since, current));
        }
        values
    }
}
