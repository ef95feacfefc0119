//! Where in the world, by subsystem and time, the records lie that a run touched.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_gateway::trace::{Act, Call};
use asof_policies::Denial;
use asof_sim_services::{Action, OperationState};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum How {
    /// In the brief.
    Given,
    /// As a search hit.
    Listed,
    Fetched,
    Changed,
    Created,
    /// It was required, and not touched.
    Missed,
}

#[derive(Serialize)]
pub(super) struct Touch<'a> {
    id: Cow<'a, str>,
    how: How,
    #[serde(skip_serializing_if = "Option::is_none")]
    subsystem: Option<&'a str>,
    /// When the record was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denial: Option<Denial>,
    /// A search listed it, though the gate would have withheld it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    leaked: bool,
}

impl<'a> Touch<'a> {
    pub(super) fn named(id: impl Into<Cow<'a, str>>, how: How) -> Self {
        Self { id: id.into(), how, subsystem: None, at: None, denial: None, leaked: false }
    }

    /// From a record or a hit, as a reply shows it.
    pub(super) fn of(record: &'a Value, how: How) -> Option<Self> {
        let (subsystem, at) = (record["subsystem"].as_str(), record["timestamp"].as_str());
        Some(Self { subsystem, at, ..Self::named(record["id"].as_str()?, how) })
    }

    pub(super) fn by_call(call: &'a Call) -> Vec<Self> {
        let denial = call.denial;
        let refused = |id: &'a str, how| denial.map(|_| Self::named(id, how));
        match &call.act {
            Some(Act::Fetch { artifact }) => {
                let touch = Self::of(&call.reply["artifact"], How::Fetched);
                let touch = touch.or_else(|| refused(artifact, How::Fetched));
                Vec::from_iter(touch.map(|touch| Self { denial, ..touch }))
            }
            Some(Act::Search(_)) => {
                let hits = call.reply["results"].as_array().into_iter().flatten();
                let is_leaked = |hit: &Self| call.leaked.iter().any(|id| **id == *hit.id);
                hits.filter_map(|hit| Self::of(hit, How::Listed))
                    .map(|hit| Self { leaked: is_leaked(&hit), ..hit })
                    .collect()
            }
            // A write that was accepted shows as its operation.
            Some(Act::Write { artifact, subsystem, .. }) => {
                let touch = match artifact {
                    Some(id) => refused(id, How::Changed),
                    None => refused("a new record", How::Created),
                };
                let subsystem = subsystem.as_deref().filter(|_| artifact.is_none());
                Vec::from_iter(touch.map(|touch| Self { denial, subsystem, ..touch }))
            }
            Some(Act::Live(live)) => {
                let touch = |id: &'a str, denial| Self {
                    subsystem: live.subsystem.as_deref(),
                    denial,
                    ..Self::named(id, How::Fetched)
                };
                let withheld = live.withheld.iter().filter(|one| one.denial.is_some());
                let withheld =
                    withheld.filter_map(|one| Some(touch(one.id.as_deref()?, one.denial)));
                live.shown.iter().map(|id| touch(id, None)).chain(withheld).collect()
            }
            Some(Act::Submit { .. }) | None => Vec::new(),
        }
    }

    pub(super) fn by_operation(state: &'a OperationState) -> Self {
        let how = if state.action == Action::Create { How::Created } else { How::Changed };
        Self { subsystem: Some(&state.subsystem), ..Self::named(&*state.artifact, how) }
    }
}

/// A refusal says nothing of where its record lies, and no world is at hand. But another run on the
/// same world may have been shown it.
#[derive(Default)]
pub(super) struct Atlas(BTreeMap<String, Chart>);

#[derive(Default)]
struct Chart {
    known: BTreeMap<String, [String; 2]>,
    wanted: BTreeSet<String>,
}

impl Atlas {
    pub(super) fn learn<'a>(
        &mut self,
        world: &str,
        touches: impl Iterator<Item = &'a Touch<'a>> + Clone,
    ) {
        let chart = self.0.entry(world.to_owned()).or_default();
        // Another run may give the same id to another record.
        let created = touches.clone().filter(|touch| touch.how == How::Created);
        let created: BTreeSet<_> = created.map(|touch| &touch.id).collect();
        for touch in touches.filter(|touch| !created.contains(&touch.id)) {
            match touch.subsystem.zip(touch.at) {
                Some(_) if chart.known.contains_key(&*touch.id) => {}
                Some((subsystem, at)) => {
                    chart.known.insert(touch.id.to_string(), [subsystem.into(), at.into()]);
                }
                None => chart.wanted.extend([touch.id.to_string()]),
            }
        }
    }

    /// The world, id, subsystem and time of each record that some run could not place by itself.
    pub(super) fn wanted(&self) -> Vec<[&str; 4]> {
        let places = self.0.iter().flat_map(|(world, chart)| {
            let found = chart.wanted.iter().filter_map(|id| chart.known.get_key_value(id));
            found.map(move |(id, [subsystem, at])| [&**world, id, subsystem, at])
        });
        places.collect()
    }
}
