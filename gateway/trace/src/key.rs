//! All that the scorer needs to know of a task. It is stored with each run.

use std::collections::BTreeSet;

use asof_data::WatchList;
use asof_policies::{Actor, ArtifactId, Denial, Instant, Subsystem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{Display, IntoStaticStr};

use crate::{CallRule, Check};

/// A task's secret: the answer, the evidence and the checks that are due.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub track: Track,
    /// For an authored task, each value is a literal or a matcher.
    pub answer: Map<String, Value>,
    /// The trajectory has the rest.
    pub answer_weight: f64,
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expect: Vec<Check>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mechanism_aliases: Vec<String>,
    /// The task's own. Those of the config are in the run's start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<CallRule>,
    /// The ids that the brief's templates spell. Whatever the answer, they count as mentioned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spelled: Vec<ArtifactId>,
    /// Shared by the two perspective tasks about one event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pair: Option<String>,
    /// Why a perspective task's answer is no.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Denial>,
    /// Why a hard task's answer is no.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub near_miss: Option<NearMiss>,
}

/// The one condition of a rule that an event fails, although it looks like the effect or response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NearMiss {
    /// It is the first that joins the cause, but comes after the gap.
    Late,
    /// It comes in time and shares a value with the cause, but not one that the rule joins on.
    Neighbour,
    /// It joins the cause in time, but another event did so before it.
    Rival,
}

/// Something that the trace must show.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Evidence {
    /// A fetch of any one of these.
    Fetch { artifacts: Vec<ArtifactId> },
    /// Every one of these probes. There are several where a join has several values.
    Search { probes: Vec<Probe> },
}

/// What a search must be like to show that something is not there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub scope: Scope,
    /// What was to be looked for, in words for a finding.
    pub sought: String,
    /// The missing record would have held these, so a search may ask for any part of them.
    pub texts: Vec<String>,
    /// A search that has a word of these is aimed.
    pub aims: Vec<String>,
    /// The missing event would have had these actors, so a search may filter by one of them.
    pub actors: Vec<Actor>,
    /// Date filters must take in all of this span.
    pub earliest: Instant,
    pub latest: Instant,
    /// A fetch of one of these serves too, even if it finds nothing.
    pub records: Vec<ArtifactId>,
}

/// Where a search must look.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    In(Subsystem),
    /// The right subsystem is closed, so any open one serves.
    Any,
    /// Only a search of them all serves.
    All,
}

impl Key {
    /// With no checks, and the track's usual weight.
    pub fn new(track: Track, answer: Map<String, Value>, evidence: Vec<Evidence>) -> Self {
        Self {
            answer_weight: track.answer_weight(),
            track,
            answer,
            evidence,
            expect: Vec::new(),
            mechanism_aliases: Vec::new(),
            rules: Vec::new(),
            spelled: Vec::new(),
            pair: None,
            reason: None,
            near_miss: None,
        }
    }

    /// The checks, with its members in the place of each group.
    pub fn single_checks(&self) -> impl Iterator<Item = &Check> {
        self.expect.iter().flat_map(Check::members)
    }

    /// The same, without their turns and deadlines.
    pub fn conditions(&self) -> impl Iterator<Item = &Check> {
        self.single_checks().map(Check::condition)
    }

    /// The names of the checks in code.
    pub fn code_checks(&self) -> BTreeSet<&str> {
        self.single_checks().filter_map(Check::code_name).collect()
    }

    /// Whether the task is an environment's, whose state and grader are its own.
    pub fn is_of_environment(&self) -> bool {
        self.expect.iter().any(|check| matches!(check, Check::Environment { .. }))
    }

    /// Whether a rule has `at_least`, which is a check that only calls can meet.
    pub fn demands_calls(&self) -> bool {
        self.rules.iter().any(|rule| rule.at_least.is_some())
    }

    /// What the checks read.
    pub fn watch(&self) -> WatchList {
        let mut watch = WatchList::default();
        for check in self.conditions() {
            match check {
                Check::Record { artifact, fields } => {
                    watch
                        .records
                        .entry(artifact.clone())
                        .or_default()
                        .extend(fields.keys().cloned());
                }
                Check::Deleted { artifact } => {
                    watch.records.entry(artifact.clone()).or_default().extend([])
                }
                Check::Created { subsystem, fields, .. } => {
                    let matched = watch.subsystems.entry(subsystem.clone()).or_default();
                    matched.extend(fields.keys().cloned());
                }
                Check::Sql { query, .. } => drop(watch.queries.insert(query.clone())),
                Check::NoOtherChanges | Check::Code { .. } => watch.everything = true,
                _ => {}
            }
        }
        watch
    }
}

impl Evidence {
    pub fn fetch(artifact: &ArtifactId) -> Self {
        Self::Fetch { artifacts: vec![artifact.clone()] }
    }
}

/// The kind of a task.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Track {
    Perspective,
    Counterfactual,
    Silence,
    Authored,
}

impl Track {
    pub const ALL: [Self; 4] =
        [Self::Perspective, Self::Counterfactual, Self::Silence, Self::Authored];

    /// The answer's weight in the combined score, unless the world sets another.
    pub fn answer_weight(self) -> f64 {
        match self {
            Self::Perspective => 0.4,
            Self::Silence => 0.3,
            Self::Counterfactual | Self::Authored => 0.5,
        }
    }
}
