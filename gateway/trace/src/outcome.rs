//! What a call did, in types. The scorer, the report and the exports read this, and not the reply.

use std::{collections::BTreeSet, ops::Not};

use asof_policies::{ArtifactId, Denial, Instant, OperationId, Subsystem};
use serde::{Deserialize, Serialize};

use crate::{Refusal, RuleMatch};

/// What a call did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    /// The service gave no usable answer, through no fault of the agent.
    #[serde(skip_serializing_if = "Not::not")]
    pub outage: bool,
    /// A user's code raised an exception, hung or crashed, with this cause. That is an outage too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_fault: Option<String>,
    /// In a recording: the server answered with an error of its own.
    #[serde(skip_serializing_if = "Not::not")]
    pub server_error: bool,
    /// The records that it showed whole or as hits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<ShownRecord>,
    /// Under `--gate monitor`: the records that it showed in a state from after the as-of time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later_revisions: Vec<ArtifactId>,
    /// Under `--gate monitor`: the records of which it showed fields that the role's `hide` lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_fields: Vec<ArtifactId>,
    /// Other ids that it rightly gave, and that an answer may cite: those of events, of the records
    /// that events refer to, and of a record that was written.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub referenced: BTreeSet<ArtifactId>,
    /// Hidden records whose ids stand in text that the agent did not write itself.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub mentioned: BTreeSet<ArtifactId>,
    /// Ids that it marked as out of bounds.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unavailable: BTreeSet<ArtifactId>,
    /// The records that the gate kept from the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<Withholding>,
    /// An earlier reply had named the withheld record. It stands in for that reply's `mentioned`
    /// where an outside service holds the record, whose id was then not known to be one.
    #[serde(skip_serializing_if = "Not::not")]
    pub mentioned_earlier: bool,
    /// Set if more pages follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// Set if a service accepted a new write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<Written>,
    /// The patterns of rules that it fits. One that several of its writes fit is here once for each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleMatch>,
    /// Under a rule with `after`: the `seq` of the first entry that was made after the call arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrived_at: Option<u64>,
    /// The entry was stored without an outcome, and none has been derived yet.
    #[serde(skip)]
    pub is_missing: bool,
}

/// A record that a reply showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownRecord {
    pub id: ArtifactId,
    pub detail: Detail,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subsystem: Option<Subsystem>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Instant>,
    /// The time of the revision that was shown, unless that is the record as it was created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Instant>,
}

/// How much of a record was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// It counts as fetched.
    Whole,
    /// It was listed, as by a search.
    Hit,
}

/// A record that did not pass the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withholding {
    pub id: Option<ArtifactId>,
    /// `None` if a live record's pointers miss.
    pub denial: Option<Denial>,
}

/// A write that a service accepted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Written {
    /// `None` for a live service, which has no operations of ours.
    pub operation: Option<OperationId>,
    pub subsystem: Option<Subsystem>,
    pub records: Vec<ArtifactId>,
    /// The audience of a private record. Otherwise, whoever may read the record sees the write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readers: Option<Vec<String>>,
}

impl Outcome {
    pub(crate) fn missing() -> Self {
        Self { is_missing: true, ..Self::default() }
    }

    /// The ids of the records that were shown in this detail.
    pub fn ids(&self, detail: Detail) -> impl Iterator<Item = &ArtifactId> {
        self.shown.iter().filter(move |record| record.detail == detail).map(|record| &record.id)
    }
}

impl ShownRecord {
    /// A record whose times are not known.
    pub fn undated(id: ArtifactId, detail: Detail, subsystem: Option<Subsystem>) -> Self {
        Self { id, detail, subsystem, created: None, revision: None }
    }
}
