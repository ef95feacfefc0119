//! Reads the world for a backend, and notes in the call's outcome what was shown. So a tool earns
//! evidence whatever the shape of its reply.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use asof_data::{Event, value};
use asof_policies::{ArtifactId, GateMode, Instant, Subsystem};
use asof_sim_services::{
    Change, Cursor, Hit, Namespace, Participant, Presented, Search, View, VisibleRecord, World,
};
use asof_trace::{Call, Detail, Outcome, Refusal, ShownRecord};

use super::local::RunLocal;
use crate::gate::Blocked;

/// How much of what a run was shown is kept, to tell whether an outside record had been mentioned.
const MAX_HISTORY_BYTES: usize = 16 << 20;

/// A permitted call's way to the world's records.
pub struct Reader<'a> {
    pub(crate) namespace: &'a Namespace,
    pub(crate) participant: &'a Participant,
    pub(crate) local: &'a RunLocal,
    pub(crate) mode: GateMode,
    pub(crate) history: &'a mut History,
    pub(crate) call: &'a mut Call,
}

impl<'a> Reader<'a> {
    /// One record, which counts as shown whole, with its events.
    pub fn fetch(&mut self, id: &ArtifactId) -> Result<VisibleRecord<'a>, Refusal> {
        Ok(self.fetch_presented(id)?.0)
    }

    /// The same, and its JSON if that is the same for other runs.
    pub(crate) fn fetch_presented(
        &mut self,
        id: &ArtifactId,
    ) -> Result<(VisibleRecord<'a>, Option<Arc<Presented>>), Refusal> {
        let view = self.view();
        let record = view.fetch(id, self.mode).map_err(|withheld| {
            self.call.denial = self.call.denial.or(withheld.denial());
            Blocked::of(id, withheld).refusal(false)
        })?;
        self.call.denial = self.call.denial.or(record.denial);
        note_record(view, &record, &mut self.call.outcome);
        let (presented, outcome) = (view.presented(&record), &mut self.call.outcome);
        match &presented {
            _ if self.history.written.contains(id) => {}
            Some(presented) if self.history.text.is_none() => {
                let ids = presented.candidates.iter().map(|id| &**id);
                let hidden =
                    ids.filter(|id| view.is_hidden(id) && !outcome.unavailable.contains(*id));
                outcome.mentioned.extend(hidden.map(ArtifactId::from));
            }
            _ => {
                let events = record.events.iter().flat_map(|event| event.texts());
                self.history.note_mentions(view, record.texts().into_iter().chain(events), outcome);
            }
        }
        Ok((record, presented))
    }

    /// One page of hits, and the cursor of the next.
    pub fn search(
        &mut self,
        search: &Search,
        after: Option<&Cursor>,
        limit: usize,
    ) -> (Vec<Hit>, Option<String>) {
        let view = self.view();
        let page = view.search(search, after, limit, self.mode);
        self.note_exposure_of(search);
        for hit in &page.hits {
            self.call.outcome.shown.push(shown(
                &hit.id,
                Detail::Hit,
                &hit.subsystem,
                [hit.timestamp, hit.revision],
            ));
            if hit.denial.is_some() {
                self.call.leaked.push(hit.id.clone());
            } else if hit.is_later_revision {
                self.call.outcome.later_revisions.push(hit.id.clone());
            } else if hit.has_hidden_fields {
                self.call.outcome.hidden_fields.push(hit.id.clone());
            } else if !self.is_written(&hit.id) {
                self.history.note_mentions(
                    view,
                    [&hit.title, &hit.snippet],
                    &mut self.call.outcome,
                );
            }
        }
        self.call.outcome.next_cursor = page.next.map(|cursor| cursor.write(search));
        (page.hits, self.call.outcome.next_cursor.clone())
    }

    /// Whether the run has begun a write to the record, which may then hold the agent's own words.
    pub fn is_written(&self, id: &ArtifactId) -> bool {
        self.history.written.contains(id)
    }

    /// The records as the run sees them. What a reply holds of one must be noted with [`Self::show`].
    pub fn view_with(&self, pending: bool) -> View<'a> {
        self.namespace.view_with(self.participant, pending)
    }

    /// What code reads: within its change if it has one, and as the actor unless `system`. Nothing is noted
    /// in the outcome, since the agent sees only what the code passes on.
    pub fn view_for_code<'v>(&self, change: Option<&'v Change>, system: bool) -> View<'v>
    where
        'a: 'v,
    {
        self.namespace.view_of(self.participant, change, system)
    }

    /// Notes that the reply holds these texts of the record, and none of its events.
    pub fn show(
        &mut self,
        record: &VisibleRecord<'_>,
        detail: Detail,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        let (id, view) = (record.id, self.view());
        self.note_exposure(id);
        let outcome = &mut self.call.outcome;
        // The messages of one thread may all be parts of one record.
        let is_new =
            outcome.shown.last().is_none_or(|last| last.id != *id || last.detail != detail);
        if is_new {
            outcome.shown.push(shown(
                id,
                detail,
                record.subsystem,
                [record.created, record.updated],
            ));
        }
        if record.denial.is_some() {
            self.call.leaked.extend((is_new && self.call.denial.is_none()).then(|| id.clone()));
        } else if record.is_later_revision {
            outcome.later_revisions.extend(is_new.then(|| id.clone()));
        } else if record.has_hidden_fields {
            outcome.hidden_fields.extend(is_new.then(|| id.clone()));
        } else if !self.history.written.contains(id) {
            self.history.note_mentions(view, texts, outcome);
        }
    }

    /// Notes that more pages follow. The call that asks for the next has this as its search's cursor.
    pub fn more_follow(&mut self, cursor: String) {
        self.call.outcome.next_cursor = Some(cursor);
    }

    /// Notes the other runs whose writes the call met in this record.
    pub fn note_exposure(&mut self, id: &str) {
        self.call.exposed_to.extend(self.namespace.exposure_of_fetch(
            self.participant,
            id,
            self.mode,
        ));
    }

    /// The same for all that a search finds.
    pub fn note_exposure_of(&mut self, search: &Search) {
        self.call.exposed_to.extend(self.namespace.exposure_of_search(
            self.participant,
            search,
            self.mode,
        ));
    }

    /// Notes the hidden records that these texts of a reply name.
    pub fn note_mentions(&mut self, texts: &[Cow<'_, str>]) {
        self.history.note_mentions(self.view(), texts, &mut self.call.outcome);
    }

    /// The same for an outside service's reply. Once the run has written to such a service, any reply may
    /// hold its own words, which mention nothing.
    pub fn note_external_reply(&mut self, reply: &serde_json::Value) {
        if !self.history.has_written_outside {
            self.note_mentions(&value::texts([reply]));
        }
    }

    pub fn local(&self) -> &'a RunLocal {
        self.local
    }

    pub(crate) fn view(&self) -> View<'a> {
        self.namespace.view(self.participant)
    }
}

/// What these records show, where a brief carries them.
pub fn outcome_of_records<'r>(
    view: View<'_>,
    records: impl IntoIterator<Item = &'r VisibleRecord<'r>>,
) -> Outcome {
    let mut outcome = Outcome::default();
    records.into_iter().for_each(|record| note_record(view, record, &mut outcome));
    outcome
}

fn note_record(view: View<'_>, record: &VisibleRecord<'_>, outcome: &mut Outcome) {
    outcome.shown.push(shown(
        record.id,
        Detail::Whole,
        record.subsystem,
        [record.created, record.updated],
    ));
    let is_later = |event: &Event| VisibleRecord::is_later(event, view.viewpoint().as_of());
    if record.denial.is_none()
        && (record.is_later_revision || record.events.iter().any(|event| is_later(event)))
    {
        outcome.later_revisions.push(record.id.clone());
    }
    if record.denial.is_none() && record.has_hidden_fields {
        outcome.hidden_fields.push(record.id.clone());
    }
    for event in &record.events {
        let is_rightly_shown = !is_later(event);
        if is_rightly_shown {
            outcome.referenced.insert((*event.id).into());
        }
        for id in event.references().iter().filter(|id| **id != **record.id) {
            if view.admit(id).is_err() {
                outcome.unavailable.insert((**id).into());
            } else if is_rightly_shown {
                outcome.referenced.insert((**id).into());
            }
        }
    }
}

fn shown(
    id: &ArtifactId,
    detail: Detail,
    subsystem: &Subsystem,
    [created, updated]: [Instant; 2],
) -> ShownRecord {
    let (subsystem, revision) = (Some(subsystem.clone()), (updated != created).then_some(updated));
    ShownRecord { id: id.clone(), detail, subsystem, created: Some(created), revision }
}

/// What a run has written and been shown so far, as far as mentions depend on it.
#[derive(Clone, Default)]
pub(crate) struct History {
    /// The records of the run's operations and their reactions.
    pub(crate) written: BTreeSet<ArtifactId>,
    pub(crate) has_written_outside: bool,
    /// The text that was shown. It is kept only where outside services hold records, whose ids cannot
    /// be recognised until one is refused.
    text: Option<String>,
}

impl History {
    pub(crate) fn new(world: &World) -> Self {
        Self { text: world.config.has_external_records.then(String::new), ..Self::default() }
    }

    pub(crate) fn note_mentions(
        &mut self,
        view: View<'_>,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
        outcome: &mut Outcome,
    ) {
        for text in texts {
            view.hidden_ids_in(text.as_ref(), |id| {
                if !outcome.unavailable.contains(id) {
                    outcome.mentioned.insert(id.into());
                }
            });
            if let Some(kept) = &mut self.text {
                kept.extend([text.as_ref(), "\n"]);
                if kept.len() > 2 * MAX_HISTORY_BYTES {
                    kept.drain(..kept.ceil_char_boundary(kept.len() - MAX_HISTORY_BYTES));
                }
            }
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Whether the text that was kept names this record of an outside service.
    pub(crate) fn mentions(&self, id: &str) -> bool {
        self.text.as_ref().is_some_and(|text| value::mentions(text, id))
    }
}
