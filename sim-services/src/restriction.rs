//! A role's `where` and `hide`: which records of a subsystem it sees, and which of their fields.

use std::{collections::BTreeMap, ops::Range};

use asof_data::{Event, Matcher};
use asof_policies::{Actor, Instant, RoleName, Subsystem, Viewpoint, same_name};
use serde_json::{Map, Value};

use crate::{
    VisibleRecord,
    source::{Place, same_key},
};

/// The `where` and `hide` of a world's roles.
#[derive(Debug, Default)]
pub struct Restrictions {
    /// Only the roles that have either.
    pub(crate) roles: BTreeMap<RoleName, RoleRestrictions>,
    /// For each time that an actor holds a role with a `where`, that `where` with the actor's attributes.
    pub(crate) filters: BTreeMap<Actor, Vec<(Range<Instant>, RowFilters)>>,
    /// For each time that an actor holds a role with attributes, those.
    pub(crate) attributes: BTreeMap<Actor, Vec<(Range<Instant>, Attributes)>>,
}

type Attributes = Map<String, Value>;
pub(crate) type RowFilters = BTreeMap<Subsystem, Vec<FieldTest>>;

/// One role's `where` and `hide`, as they are written.
#[derive(Debug, Default)]
pub(crate) struct RoleRestrictions {
    pub(crate) conditions: BTreeMap<Subsystem, Vec<Condition>>,
    pub(crate) hidden: BTreeMap<Subsystem, HiddenFields>,
}

/// One field of a `where`, with its placeholders still in it.
#[derive(Debug)]
pub(crate) struct Condition {
    pub(crate) field: String,
    pub(crate) template: Value,
    pub(crate) place: Place,
}

/// A [`Condition`] for one actor.
#[derive(Debug)]
pub(crate) struct FieldTest {
    pub(crate) field: String,
    /// `None` if the actor lacks an attribute, so that no record meets it.
    pub(crate) matcher: Option<Matcher>,
    /// It is written as a value, which one item of a list may meet too.
    pub(crate) is_literal: bool,
}

/// The names that a role's `hide` lists for one subsystem.
#[derive(Debug, Default)]
pub(crate) struct HiddenFields(pub(crate) Vec<(String, Place)>);

impl HiddenFields {
    /// In any spelling, so that `Risk Score` does not get past `risk_score`.
    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|(hidden, _)| same_field(hidden, name))
    }
}

pub(crate) fn same_field(a: &str, b: &str) -> bool {
    same_key(a, b) || same_name(a, b)
}

impl Restrictions {
    /// `None` for a role with no `where` or `hide`, and so for the auditor.
    pub(crate) fn of(&self, viewpoint: &Viewpoint) -> Option<&RoleRestrictions> {
        self.roles.get(viewpoint.role()?)
    }

    pub fn attributes(&self, viewpoint: &Viewpoint) -> Attributes {
        let mut tenures = self.attributes.get(viewpoint.actor()).into_iter().flatten();
        let held = tenures.find(|(held, _)| held.contains(&viewpoint.as_of()));
        held.map(|(_, attributes)| attributes.clone()).unwrap_or_default()
    }

    /// Whether the role's `where` lets the viewpoint see a record. `record` is read only if there is one.
    pub(crate) fn admits<'a>(
        &self,
        viewpoint: &Viewpoint,
        subsystem: &Subsystem,
        record: impl FnOnce() -> Option<VisibleRecord<'a>>,
    ) -> bool {
        if self.of(viewpoint).is_none_or(|role| !role.conditions.contains_key(subsystem)) {
            return true;
        }
        let mut tenures = self.filters.get(viewpoint.actor()).into_iter().flatten();
        let filters = tenures.find(|(held, _)| held.contains(&viewpoint.as_of()));
        let tests = filters.and_then(|(_, filters)| filters.get(subsystem));
        tests.zip(record()).is_some_and(|(tests, record)| tests.iter().all(|t| t.holds(&record)))
    }

    /// Each subsystem that some `where` or `hide` names, with a place that does.
    pub fn subsystems(&self) -> impl Iterator<Item = (&Subsystem, &Place)> {
        self.roles.values().flat_map(|role| {
            let filtered =
                role.conditions.iter().filter_map(|(name, all)| Some((name, &all.first()?.place)));
            let hidden =
                role.hidden.iter().filter_map(|(name, all)| Some((name, &all.0.first()?.1)));
            filtered.chain(hidden)
        })
    }
}

impl RoleRestrictions {
    /// The names of the facts that the role is not shown: the hidden fields of the subsystem in which the
    /// event is written down, and of each that its `artifact_ids` names.
    pub(crate) fn hidden_facts<'e>(
        &self,
        event: &'e Event,
        home: &Subsystem,
    ) -> impl Iterator<Item = &'e str> + use<'e, '_> {
        let is_about = |subsystem: &Subsystem| {
            let mut named = event.artifact_ids.as_object().into_iter().flat_map(|ids| ids.keys());
            subsystem == home || named.any(|name| same_name(name, subsystem))
        };
        let lists: Vec<_> = self.hidden.iter().filter(|(name, _)| is_about(name)).collect();
        let facts = (!lists.is_empty()).then(|| event.facts.keys()).into_iter().flatten();
        facts
            .map(String::as_str)
            .filter(move |name| lists.iter().any(|(_, list)| list.contains(name)))
    }
}

impl FieldTest {
    /// A record that lacks the field meets no test, not even one with `$not`.
    fn holds(&self, record: &VisibleRecord<'_>) -> bool {
        let Some(matcher) = &self.matcher else { return false };
        // A row may have a column of that name.
        if same_key(&self.field, "id") && record.fields.get(&self.field).is_none() {
            return matcher.holds(Some(&Value::from(&**record.id)));
        }
        let respelled = || record.fields.iter().find(|(name, _)| same_field(name, &self.field));
        record.fields.get(&self.field).or_else(|| Some(respelled()?.1)).is_some_and(|actual| {
            let mut items = actual.as_array().filter(|_| self.is_literal).into_iter().flatten();
            matcher.holds(Some(actual)) || items.any(|item| matcher.holds(Some(item)))
        })
    }
}
