//! The workloads, and what their YAML files say.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::error::{Result, SynthError};

const SHARED_TEXTS: &str = include_str!("definitions/shared.yaml");

/// How many values a fact can have, and so how many rows a policy's table has.
pub(super) const FACT_VALUES: usize = 4;

/// A kind of work that `asof synth` writes tasks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workload {
    Refunds,
    Offboarding,
    Incidents,
}

/// A workload's names and prose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Definition {
    pub(super) workload: Workload,
    pub(super) queue: RecordType,
    pub(super) source: RecordType,
    /// The field of an item that names its source.
    pub(super) source_field: String,
    /// The field of a source that holds its fact.
    pub(super) fact_field: String,
    pub(super) fact_values: [String; FACT_VALUES],
    /// The definition of the source's service, as it is written to the world.
    pub(super) service: String,
    /// The tools of that service.
    pub(super) tools: Vec<String>,
    /// For each name, the templates to choose from.
    pub(super) texts: BTreeMap<String, Vec<String>>,
}

/// Where a kind of record is kept, and how its ids start.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordType {
    pub(super) subsystem: String,
    pub(super) prefix: String,
}

impl Workload {
    pub const ALL: [Self; 3] = [Self::Refunds, Self::Offboarding, Self::Incidents];
}

impl Definition {
    pub(super) fn of(workload: Workload) -> Result<Self> {
        let mut definition: Self = parse(match workload {
            Workload::Refunds => include_str!("definitions/refunds.yaml"),
            Workload::Offboarding => include_str!("definitions/offboarding.yaml"),
            Workload::Incidents => include_str!("definitions/incidents.yaml"),
        })?;
        definition.texts.extend(parse::<BTreeMap<_, _>>(SHARED_TEXTS)?);
        Ok(definition)
    }
}

fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T> {
    serde_saphyr::from_str(yaml).map_err(|cause| SynthError::InvalidStories(cause.to_string()))
}
