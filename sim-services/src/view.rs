//! The world and a layer of writes, as one viewpoint sees them.

use std::borrow::Cow;

use asof_data::{
    Event,
    value::{self, Spelling},
};
use asof_policies::{ArtifactId, Audience, Denial, GateMode, Instant, Subsystem, Viewpoint};

use crate::{Artifact, Fields, NEW_ID_PREFIX, Setup, World, layer::Layers};

/// Why a read gives nothing. Only the trace may tell the two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withheld {
    Absent,
    Hidden(Denial),
}

impl World {
    /// The world as `viewpoint` sees it, before any write.
    pub fn view<'a>(&'a self, viewpoint: &'a Viewpoint) -> View<'a> {
        static UNTOUCHED: Setup = Setup::NONE;
        UNTOUCHED.view(self, viewpoint)
    }
}

impl Withheld {
    pub fn denial(self) -> Option<Denial> {
        match self {
            Self::Absent => None,
            Self::Hidden(denial) => Some(denial),
        }
    }
}

/// A record at one revision, as a [`View`] gives it.
#[derive(Debug)]
pub struct VisibleRecord<'a> {
    pub id: &'a ArtifactId,
    pub subsystem: &'a Subsystem,
    pub created: Instant,
    pub updated: Instant,
    pub fields: Fields<'a>,
    /// The events written down here.
    pub events: Vec<Cow<'a, Event>>,
    /// The gate's ruling, where [`GateMode::Monitor`] served the record in spite of it.
    pub denial: Option<Denial>,
    /// [`GateMode::Monitor`] served a revision from after the as-of time.
    pub is_later_revision: bool,
    /// [`GateMode::Monitor`] served fields or facts that the role's `hide` lists.
    pub has_hidden_fields: bool,
}

impl<'a> VisibleRecord<'a> {
    /// Whether the event is the world's, and lies after `as_of`.
    pub fn is_later(event: &Event, as_of: Instant) -> bool {
        event.at > as_of && !event.id.starts_with(NEW_ID_PREFIX)
    }

    /// What a search looks at in the revision.
    pub fn texts(&self) -> Vec<Cow<'a, str>> {
        self.spelled_texts(Spelling::Every)
    }

    pub fn spelled_texts(&self, spelling: Spelling) -> Vec<Cow<'a, str>> {
        let mut texts = value::spelled_texts(self.fields.iter().map(|(_, value)| value), spelling);
        texts.push(Cow::Borrowed(self.id));
        texts
    }
}

/// The only way to read records on an agent's behalf: every read passes the gate of one viewpoint.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) world: &'a World,
    pub(crate) layer: Layers<'a>,
    /// Of the run's task. Its changes are in `layer` too.
    pub(crate) setup: &'a Setup,
    pub(crate) viewpoint: &'a Viewpoint,
}

impl<'a> View<'a> {
    pub fn fetch(&self, id: &str, gate: GateMode) -> Result<VisibleRecord<'a>, Withheld> {
        let (denial, horizon) = match (self.admit(id), gate) {
            (Ok(_), GateMode::Enforce) => (None, self.viewpoint.as_of()),
            (Ok(_), GateMode::Monitor) => (None, Instant::MAX),
            (Err(Withheld::Hidden(denial)), GateMode::Monitor) => (Some(denial), Instant::MAX),
            (Err(withheld), _) => return Err(withheld),
        };
        let record = self.compose(id, horizon).ok_or(Withheld::Absent)?;
        let record = VisibleRecord { denial, events: self.events(id, horizon), ..record };
        Ok(match gate {
            GateMode::Enforce => self.without_hidden(record),
            GateMode::Monitor => {
                VisibleRecord { has_hidden_fields: self.has_hidden(&record), ..record }
            }
        })
    }

    /// The gate's ruling on an artifact, and its subsystem if it passes.
    pub fn admit(&self, id: &str) -> Result<&'a Subsystem, Withheld> {
        let subsystem = self.admit_by_audience(id)?;
        let restrictions = &self.world.config.restrictions;
        if restrictions
            .admits(self.viewpoint, subsystem, || self.compose(id, self.viewpoint.as_of()))
        {
            return Ok(subsystem);
        }
        // A record that a write has moved out of reach is like a deleted one: to ask for it is no violation.
        let is_written =
            self.layer.get(id).is_some() && !std::ptr::eq(self.layer.committed, &self.setup.layer);
        match is_written && !matches!(self.at_start().admit(id), Err(Withheld::Hidden(_))) {
            true => Err(Withheld::Absent),
            false => Err(Withheld::Hidden(Denial::Actor)),
        }
    }

    /// What the run found, before any write.
    pub(crate) fn at_start(&self) -> Self {
        self.setup.view(self.world, self.viewpoint)
    }

    /// A record of the world, or one that a task's `setup` added to it.
    pub(crate) fn artifact(&self, id: &str) -> Option<&'a Artifact> {
        self.world.artifact(id).or_else(|| self.layer.get(id)?.added())
    }

    /// The ruling of every gate but the role's `where`.
    fn admit_by_audience(&self, id: &str) -> Result<&'a Subsystem, Withheld> {
        let written = self.layer.get(id);
        if written.is_some_and(|written| written.deleted_by.is_some()) {
            return Err(Withheld::Absent);
        }
        match written.and_then(|written| Some((&written.subsystem, written.origin.as_ref()?))) {
            Some((subsystem, origin)) => {
                let audience =
                    origin.audience.as_deref().map_or(Audience::Everyone, Audience::Listed);
                // What a run writes is exempt from the horizon.
                let ruling = self.viewpoint.read(subsystem, Instant::MIN, audience);
                ruling.map(|()| subsystem).map_err(Withheld::Hidden)
            }
            None => self.admit_base(self.artifact(id).ok_or(Withheld::Absent)?),
        }
    }

    /// As [`Self::admit_by_audience`], for a record that has had no write.
    pub(crate) fn admit_base(&self, artifact: &'a Artifact) -> Result<&'a Subsystem, Withheld> {
        let as_of = self.viewpoint.as_of();
        if artifact.is_deleted_by(as_of) {
            return Err(Withheld::Absent);
        }
        let listed = artifact.history(as_of).last().and_then(|last| last.visible_to.as_deref());
        let mut references = artifact.referenced_by.iter().flatten().map(|position| {
            let event = &self.world.events[*position as usize];
            (event.at, &event.kind, event.actors.as_slice())
        });
        let audience = match (listed, &artifact.referenced_by) {
            (Some(members), _) => Audience::Listed(members),
            (None, Some(_)) => Audience::Participants(&mut references),
            (None, None) => Audience::Everyone,
        };
        let ruling = self.viewpoint.read(&artifact.subsystem, artifact.created, audience);
        ruling.map(|()| &artifact.subsystem).map_err(Withheld::Hidden)
    }

    pub fn world(&self) -> &'a World {
        self.world
    }

    pub fn viewpoint(&self) -> &'a Viewpoint {
        self.viewpoint
    }

    /// Visits the ids of hidden records that stand in `text`. Only the trace may be told of them.
    pub fn hidden_ids_in<'t>(&self, text: &'t str, mut visit: impl FnMut(&'t str)) {
        let added = self.setup.indexes.iter().map(|(_, ids)| ids);
        for finder in [&self.world.id_finder].into_iter().chain(added) {
            finder.candidates(text, |id| {
                if self.is_hidden(id) {
                    visit(id);
                }
            });
        }
    }

    pub fn is_hidden(&self, id: &str) -> bool {
        matches!(self.admit(id), Err(Withheld::Hidden(_)))
    }

    /// An event is visible when its time has come and its home is visible.
    pub fn shows(&self, event: &Event) -> bool {
        event.at <= self.viewpoint.as_of()
            && event.home.as_ref().is_some_and(|id| self.admit(id).is_ok())
    }

    pub fn open_subsystems(&self) -> Vec<&'a Subsystem> {
        self.world
            .subsystems()
            .filter(|subsystem| self.viewpoint.enter(subsystem).is_ok())
            .collect()
    }

    /// A record as the services hold it, whoever may see it: what checks and reactions read.
    /// Its events are left out, so that a write does not cost more for each one before it.
    pub(crate) fn state(&self, id: &str) -> Option<VisibleRecord<'a>> {
        (self.admit_by_audience(id) != Err(Withheld::Absent))
            .then(|| self.compose(id, self.viewpoint.as_of()))?
    }

    /// The events written down in a record up to `horizon`, with those of runs.
    fn events(&self, id: &str, horizon: Instant) -> Vec<Cow<'a, Event>> {
        let homed = self.world.artifact(id).into_iter().flat_map(|artifact| &artifact.homed);
        let base = homed.map(|at| &self.world.events[*at as usize]);
        let written = self.layer.get(id).into_iter().flat_map(|written| &written.events);
        let all = base.take_while(|event| event.at <= horizon).chain(written.map(|(one, _)| one));
        let mut all = Vec::from_iter(all.map(Cow::Borrowed));
        all.sort_by_key(|event| event.at);
        all
    }

    /// The base revision in force at `horizon`, with the layer's writes on top, and no events.
    fn compose(&self, id: &str, horizon: Instant) -> Option<VisibleRecord<'a>> {
        let written = self.layer.get_with_id(id);
        let mut visible = match written.and_then(|(id, new)| Some((id, new, new.origin.as_ref()?)))
        {
            Some((id, new, origin)) => VisibleRecord {
                id,
                subsystem: &new.subsystem,
                created: origin.at,
                updated: origin.at,
                fields: Fields::default(),
                events: Vec::new(),
                denial: None,
                is_later_revision: false,
                has_hidden_fields: false,
            },
            None => {
                let artifact = self.artifact(id)?;
                let history = artifact.history(horizon);
                VisibleRecord {
                    id: &artifact.id,
                    subsystem: &artifact.subsystem,
                    created: artifact.created,
                    updated: history.last()?.at,
                    fields: Fields::of(history.iter().map(|revision| &*revision.set)),
                    events: Vec::new(),
                    denial: None,
                    is_later_revision: history.last()?.at > self.viewpoint.as_of(),
                    has_hidden_fields: false,
                }
            }
        };
        if let Some((_, written)) = written {
            visible.fields.overlay(&written.patch);
            visible.updated = written.updated.unwrap_or(visible.updated);
        }
        Some(visible)
    }
}
