//! One subsystem as one run sees it.

use std::{borrow::Cow, iter};

use asof_data::value;
use asof_policies::{Actor, GateMode, Instant, Subsystem, Tz, same_name};
use asof_sim_services::{Facet, Selection, Service, View, VisibleRecord};
use serde_json::Value;

/// What a request is answered from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) view: View<'a>,
    pub(crate) subsystem: &'a Subsystem,
    pub(crate) gate: GateMode,
    /// The run's clock.
    pub(crate) now: Instant,
}

impl<'a> Source<'a> {
    /// For what names no record, such as a list of channels, so that no leak goes unnoted.
    pub(crate) fn enforced(self) -> Self {
        Self { gate: GateMode::Enforce, ..self }
    }

    /// With the hidden records too. Only the gate may be told what this finds.
    pub(crate) fn ungated(self) -> Self {
        Self { gate: GateMode::Monitor, ..self }
    }

    /// It may lack its events.
    pub(crate) fn record(&self, id: &str) -> Option<VisibleRecord<'a>> {
        self.view.fetch_fields(id, self.gate).ok().filter(|one| one.subsystem == self.subsystem)
    }

    pub(crate) fn record_with_events(&self, id: &str) -> Option<VisibleRecord<'a>> {
        self.view.fetch(id, self.gate).ok().filter(|record| record.subsystem == self.subsystem)
    }

    pub(crate) fn selection(&self, equal: Vec<(Facet, Vec<String>)>) -> Selection<'a> {
        Selection::new(self.subsystem, self.gate, equal)
    }

    /// Newest first.
    pub(crate) fn records(
        self,
        selection: &Selection<'_>,
    ) -> impl Iterator<Item = VisibleRecord<'a>> + use<'a> {
        self.view.select(selection).filter_map(move |listed| self.record(listed.id))
    }

    /// The records with this value, newest first.
    pub(crate) fn having(
        &self,
        facet: Facet,
        value: &str,
    ) -> impl Iterator<Item = VisibleRecord<'a>> + use<'a> {
        self.records(&self.selection(vec![(facet, vec![value.to_owned()])]))
    }

    /// For each `wanted` value, the newest visible record that has it.
    pub(crate) fn newest_by(
        self,
        facet: Facet,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<VisibleRecord<'a>> {
        let newest = self.view.values(self.subsystem, facet, wanted);
        newest.values().filter_map(|listed| self.record(listed.id)).collect()
    }

    pub(crate) fn service(&self) -> Option<&'a Service> {
        self.view.world().config.subsystems.get(self.subsystem)?.service.as_ref()
    }

    pub(crate) fn zone(&self) -> Tz {
        self.view.world().config.timezone
    }

    pub(crate) fn actor(&self) -> &'a Actor {
        self.view.viewpoint().actor()
    }

    /// The run's actor and all who have joined by the as-of time, by name.
    pub(crate) fn users(&self) -> Vec<&'a Actor> {
        let (policy, as_of) = (&self.view.world().config.policy, self.view.viewpoint().as_of());
        let joined = policy.actors().filter(|actor| !policy.joins_after(actor, as_of));
        let mut users: Vec<_> = joined.chain(iter::once(self.actor())).collect();
        users.sort();
        users.dedup();
        users
    }

    pub(crate) fn user(&self, name: &str) -> Option<&'a Actor> {
        self.users().into_iter().find(|user| same_name(user, name))
    }

    /// The role that the user holds at the as-of time. One who has left has none.
    pub(crate) fn role_of(&self, user: &str) -> Option<String> {
        let policy = &self.view.world().config.policy;
        policy.viewpoint(user, self.view.viewpoint().as_of())?.role().map(Into::into)
    }

    /// The `at` of an item in a list of replies or comments.
    pub(crate) fn time_of(&self, item: &Value) -> Option<Instant> {
        let written = item.get("at")?.as_str()?;
        Instant::parse(written, self.zone(), asof_policies::DayEdge::Start).ok()
    }
}

/// A field's value as text. The items of a list have commas between them.
pub(crate) fn text_of(field: Option<&Value>) -> Option<Cow<'_, str>> {
    let text = value::text(field?).unwrap_or_else(|| value::texts(field).join(", ").into());
    Some(text).filter(|text| !text.trim().is_empty())
}

/// The items of a field's list. Any other value is the only one.
pub(crate) fn items_of(field: Option<&Value>) -> &[Value] {
    match field {
        Some(Value::Array(items)) => items,
        other => other.map_or(&[], std::slice::from_ref),
    }
}
