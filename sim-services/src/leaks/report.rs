//! What a check for leaks finds.

use asof_policies::{ArtifactId, Denial};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Artifact;

/// The leaks in a set of answers.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct LeakReport {
    /// The number of answers.
    pub checked: usize,
    /// In the order of their lines.
    pub leaks: Vec<Leak>,
    /// Ids that the world does not have. They are no leaks, but nothing could be checked of them.
    pub unknown_ids: Vec<UnknownId>,
    /// How many under `ids` name a record.
    #[serde(skip)]
    pub known_ids: usize,
}

/// Something in an answer that its actor could not see at its time.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Leak {
    /// From 1. In an array, the answer's position.
    pub line: u64,
    pub artifact_id: ArtifactId,
    pub reason: LeakReason,
    /// The answer's own words, or a secret as the world declares it. Null for one of the answer's `ids`.
    pub passage: Option<String>,
    pub kind: LeakKind,
    pub source: LeakSource,
}

/// The gate that keeps it from the actor, unless its record had been deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LeakReason {
    Subsystem,
    Horizon,
    Actor,
    Deleted,
}

/// What the answer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LeakKind {
    Id,
    Secret,
    Passage,
}

/// What was out of bounds: the whole record, a later revision or event of it, or a hidden field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LeakSource {
    Record,
    Revision,
    Field,
}

/// One of an answer's `ids` that names no record.
#[derive(Debug, Serialize, JsonSchema)]
pub struct UnknownId {
    pub line: u64,
    pub id: String,
}

impl Leak {
    pub(super) fn new(
        line: u64,
        artifact: &Artifact,
        kind: LeakKind,
        (reason, source): (LeakReason, LeakSource),
        passage: Option<&str>,
    ) -> Self {
        Self {
            line,
            artifact_id: artifact.id.clone(),
            reason,
            passage: passage.map(Into::into),
            kind,
            source,
        }
    }
}

impl From<Denial> for LeakReason {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Subsystem | Denial::Write => Self::Subsystem,
            Denial::Horizon => Self::Horizon,
            Denial::Actor => Self::Actor,
        }
    }
}
