//! All that the scorer needs to know of a task. It is stored with each run.

use asof_policies::{Actor, ArtifactId, Denial, Instant, Subsystem};
use asof_sim_services::{Matchers, Watch, World};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Track;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) track: Track,
    /// For an authored task, each value is a literal or a matcher.
    pub(crate) answer: Map<String, Value>,
    /// The trajectory has the rest.
    pub(crate) answer_weight: f64,
    pub(crate) evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) expect: Vec<Check>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) mechanism_aliases: Vec<String>,
    /// The ids that the brief's templates spell. Whatever the answer, they count as mentioned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) spelled: Vec<ArtifactId>,
    /// Shared by the two perspective tasks about one event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pair: Option<String>,
    /// Why a perspective task's answer is no.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<Denial>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Evidence {
    /// A fetch of any one of these.
    Fetch { artifacts: Vec<ArtifactId> },
    /// Every one of these probes. There are several where a join has several values.
    Search { probes: Vec<Probe> },
}

/// What a search must be like to show that something is not there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub(crate) scope: Scope,
    /// What was to be looked for, in words for a finding.
    pub(crate) sought: String,
    /// The missing record would have held these, so a search may ask for any part of them.
    pub(crate) texts: Vec<String>,
    /// A search that has a word of these is aimed.
    pub(crate) aims: Vec<String>,
    /// The missing event would have had these actors, so a search may filter by one of them.
    pub(crate) actors: Vec<Actor>,
    /// Date filters must take in all of this span.
    pub(crate) earliest: Instant,
    pub(crate) latest: Instant,
    /// A fetch of one of these serves too, even if it finds nothing.
    pub(crate) records: Vec<ArtifactId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    In(Subsystem),
    /// The right subsystem is closed, so any open one serves.
    Any,
    /// Only a search of them all serves.
    All,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Check {
    Record {
        artifact: ArtifactId,
        fields: Matchers,
    },
    Deleted {
        artifact: ArtifactId,
    },
    /// Exactly this many records that match were created since the run began.
    Created {
        subsystem: Subsystem,
        count: usize,
        fields: Matchers,
    },
    /// Agents changed nothing that another check does not name.
    NoOtherChanges,
}

impl Key {
    pub(super) fn new(
        track: Track,
        answer: Map<String, Value>,
        evidence: Vec<Evidence>,
        world: &World,
    ) -> Self {
        Self {
            answer_weight: world
                .config
                .answer_weights
                .get(&track.to_string())
                .copied()
                .unwrap_or(track.answer_weight()),
            track,
            answer,
            evidence,
            expect: Vec::new(),
            mechanism_aliases: Vec::new(),
            spelled: Vec::new(),
            pair: None,
            reason: None,
        }
    }

    pub(super) fn watch(&self) -> Watch {
        let mut watch = Watch::default();
        for check in &self.expect {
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
                Check::NoOtherChanges => watch.everything = true,
            }
        }
        watch
    }
}

impl Evidence {
    pub(super) fn fetch(artifact: &ArtifactId) -> Self {
        Self::Fetch { artifacts: vec![artifact.clone()] }
    }
}
