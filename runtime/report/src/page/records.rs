//! Where in the world, by subsystem and time, the records lie that a run touched.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_data::{Action, OperationState};
use asof_policies::{Denial, Instant};
use asof_trace::{Act, Call, Detail, ShownRecord};
use serde::Serialize;

/// What a run did with a record.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum UseKind {
    /// In the brief.
    Given,
    /// As a search hit.
    Listed,
    Fetched,
    Changed,
    Created,
    /// The target of a write that a live service did not say it made.
    Tried,
    /// It was required, and not touched.
    Missed,
}

/// A record that a run read, wrote or missed.
#[derive(Serialize)]
pub(super) struct RecordUse<'a> {
    pub(super) id: Cow<'a, str>,
    how: UseKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    subsystem: Option<&'a str>,
    /// When the record was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Instant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denial: Option<Denial>,
    /// A search listed it, though the gate would have withheld it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    leaked: bool,
}

impl<'a> RecordUse<'a> {
    pub(super) fn named(id: impl Into<Cow<'a, str>>, how: UseKind) -> Self {
        Self { id: id.into(), how, subsystem: None, at: None, denial: None, leaked: false }
    }

    pub(super) fn shown(record: &'a ShownRecord, how: UseKind) -> Self {
        Self {
            subsystem: record.subsystem.as_deref(),
            at: record.created,
            ..Self::named(&*record.id, how)
        }
    }

    pub(super) fn by_call(call: &'a Call, is_write: bool) -> Vec<Self> {
        let named = call.act.as_ref().and_then(|act| act.subject().1).map(|name| &**name);
        let shown = call.outcome.shown.iter().map(|record| match record.detail {
            Detail::Whole if call.live().is_some() => Self::shown(record, UseKind::Fetched),
            Detail::Whole => Self { denial: call.denial, ..Self::shown(record, UseKind::Fetched) },
            Detail::Hit => Self {
                leaked: call.leaked.contains(&record.id),
                ..Self::shown(record, UseKind::Listed)
            },
        });
        let withheld =
            call.outcome.withheld.iter().filter(|one| one.denial.is_some()).filter_map(|one| {
                Some(Self {
                    subsystem: named,
                    denial: one.denial,
                    ..Self::named(one.id.as_deref()?, UseKind::Fetched)
                })
            });
        // A write that was accepted shows as its operation.
        let refused_write = match &call.act {
            _ if call.denial.is_none() => None,
            Some(Act::Write { artifact: Some(id), .. }) => {
                Some(Self::named(&**id, UseKind::Changed))
            }
            Some(Act::Write { .. }) => {
                Some(Self { subsystem: named, ..Self::named("a new record", UseKind::Created) })
            }
            _ => None,
        };
        // A live service has no operations of ours.
        let live_writes = call.live().into_iter().flat_map(|live| &live.targets).map(|id| Self {
            subsystem: named,
            denial: call.denial,
            ..Self::named(
                &**id,
                if call.outcome.write.is_some() { UseKind::Changed } else { UseKind::Tried },
            )
        });
        shown
            .chain(withheld)
            .chain(refused_write.map(|one| Self { denial: call.denial, ..one }))
            .chain(live_writes.filter(|_| is_write))
            .collect()
    }

    pub(super) fn by_row(call: &'a Call, id: &'a str) -> Self {
        let how = if call.tool == "insert" { UseKind::Created } else { UseKind::Changed };
        let subsystem = call.act.as_ref().and_then(|act| act.subject().1).map(|name| &**name);
        Self { subsystem, denial: call.denial, ..Self::named(id, how) }
    }

    pub(super) fn by_operation(state: &'a OperationState) -> Vec<Self> {
        let change = |action, subsystem: &'a str, id: &'a str| {
            let how = if action == Action::Create { UseKind::Created } else { UseKind::Changed };
            Self { subsystem: Some(subsystem), ..Self::named(id, how) }
        };
        let further =
            state.further.iter().map(|one| change(one.action, &one.subsystem, &one.artifact));
        [change(state.action, &state.subsystem, &state.artifact)]
            .into_iter()
            .chain(further)
            .collect()
    }
}

/// A refusal says nothing of where its record lies, and no world is at hand. But another run on the
/// same world may have been shown it.
#[derive(Default)]
pub(super) struct RecordLocations(BTreeMap<String, WorldLocations>);

#[derive(Default)]
struct WorldLocations {
    known: BTreeMap<String, [String; 2]>,
    wanted: BTreeSet<String>,
}

impl RecordLocations {
    pub(super) fn learn<'a>(
        &mut self,
        world: &str,
        touches: impl Iterator<Item = &'a RecordUse<'a>> + Clone,
    ) {
        let locations = self.0.entry(world.to_owned()).or_default();
        // Another run may give the same id to another record.
        let created = touches.clone().filter(|touch| touch.how == UseKind::Created);
        let created: BTreeSet<_> = created.map(|touch| &touch.id).collect();
        for touch in touches.filter(|touch| !created.contains(&touch.id)) {
            match touch.subsystem.zip(touch.at) {
                Some(_) if locations.known.contains_key(&*touch.id) => {}
                Some((subsystem, at)) => {
                    locations
                        .known
                        .insert(touch.id.to_string(), [subsystem.into(), at.to_string()]);
                }
                None => locations.wanted.extend([touch.id.to_string()]),
            }
        }
    }

    /// The world, id, subsystem and time of each record that some run could not place by itself.
    pub(super) fn wanted(&self) -> Vec<[&str; 4]> {
        let places = self.0.iter().flat_map(|(world, locations)| {
            let found = locations.wanted.iter().filter_map(|id| locations.known.get_key_value(id));
            found.map(move |(id, [subsystem, at])| [&**world, id, subsystem, at])
        });
        places.collect()
    }
}
