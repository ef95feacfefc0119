//! Takes a role's hidden fields out of a record, so that it looks as if it had never had them.

use std::{borrow::Cow, collections::BTreeMap};

use asof_data::Event;
use asof_policies::{Instant, Subsystem};
use serde_json::Value;

use crate::{
    Artifact, UngatedWorld, View, VisibleRecord,
    restriction::{HiddenFields, RoleRestrictions},
};

impl<'a> View<'a> {
    /// Whether the role's `hide` lists this field.
    pub fn hides(&self, subsystem: &Subsystem, field: &str) -> bool {
        self.hidden_fields(subsystem).is_some_and(|hidden| hidden.contains(field))
    }

    /// The names of those of the event's facts that the role is not shown.
    pub fn hidden_facts<'e>(&self, event: &'e Event) -> Vec<&'e str> {
        let facts = self.restrictions().and_then(|role| {
            let home = self.world.artifact(event.home.as_ref()?)?;
            Some(role.hidden_facts(event, &home.subsystem))
        });
        facts.into_iter().flatten().collect()
    }

    pub(crate) fn hidden_fields(&self, subsystem: &Subsystem) -> Option<&'a HiddenFields> {
        self.restrictions()?.hidden.get(subsystem)
    }

    fn restrictions(&self) -> Option<&'a RoleRestrictions> {
        self.world.config.restrictions.of(self.viewpoint)
    }

    /// Whether [`Self::without_hidden`] would take anything out.
    pub(crate) fn has_hidden(&self, record: &VisibleRecord<'_>) -> bool {
        self.restrictions().is_some_and(|role| {
            let has_facts = |event: &Cow<'_, Event>| {
                role.hidden_facts(event, record.subsystem).next().is_some()
            };
            record.fields.iter().any(|(name, _)| self.hides(record.subsystem, name))
                || record.events.iter().any(has_facts)
        })
    }

    /// The record without its hidden fields, the facts of their names, or the times at which they changed.
    pub(crate) fn without_hidden(&self, mut record: VisibleRecord<'a>) -> VisibleRecord<'a> {
        let Some(role) = self.restrictions() else { return record };
        if let Some(hidden) = role.hidden.get(record.subsystem) {
            record.fields.hide(hidden);
            let written = self.layer.get(record.id).and_then(|layer| layer.last_write(hidden));
            let base =
                || Some(self.artifact(record.id)?.last_change(self.viewpoint.as_of(), hidden));
            record.updated = written.or_else(base).unwrap_or(record.created);
        }
        for event in &mut record.events {
            let hidden: Vec<_> = role.hidden_facts(event, record.subsystem).collect();
            if !hidden.is_empty() {
                *event = Cow::Owned(without_facts(event, &hidden));
            }
        }
        record
    }
}

impl UngatedWorld {
    /// The event without the facts that any role is not shown.
    pub fn without_hidden_facts<'e>(&self, event: &'e Event) -> Cow<'e, Event> {
        let roles = self.config.restrictions.roles.values();
        let facts = roles
            .filter_map(|role| Some(role.hidden_facts(event, &self.home_of(event)?.subsystem)));
        let hidden: Vec<_> = facts.flatten().collect();
        if hidden.is_empty() {
            Cow::Borrowed(event)
        } else {
            Cow::Owned(without_facts(event, &hidden))
        }
    }
}

fn without_facts(event: &Event, names: &[&str]) -> Event {
    let mut facts = (*event.facts).clone();
    facts.retain(|name, _| !names.contains(&name.as_str()));
    Event { facts: facts.into(), ..event.clone() }
}

impl Artifact {
    /// The time of the last revision up to `as_of` that gave the audience, or a field that is not
    /// hidden, another value.
    fn last_change(&self, as_of: Instant, hidden: &HiddenFields) -> Instant {
        let history = self.history(as_of);
        if history.len() < 2 {
            return self.created;
        }
        let (mut values, mut audience, mut last) = (BTreeMap::new(), &None, self.created);
        for revision in history {
            let mut is_change = std::mem::replace(&mut audience, &revision.visible_to) != audience;
            for (name, value) in revision.set.iter().filter(|(name, _)| !hidden.contains(name)) {
                is_change |= values.insert(name, value).unwrap_or(&Value::Null) != value;
            }
            if is_change {
                last = revision.at;
            }
        }
        last
    }
}
