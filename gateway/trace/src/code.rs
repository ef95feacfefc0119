//! What the trace keeps of a user's own code: the steps of a tool, and the verdicts of a check.

use std::collections::BTreeMap;

use asof_policies::{ArtifactId, Subsystem};
use serde::{Deserialize, Serialize};

use crate::Code;

/// A call of a tool that a toolset serves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CodeCall {
    /// The reads and writes that the code made, in order.
    pub steps: Vec<CodeStep>,
    /// The tool is a write tool, whether or not this call changed anything.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub writes: bool,
}

/// One read or write by a tool's code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeStep {
    /// `fetch`, `find`, `search`, `create`, `update` or `delete`.
    pub method: String,
    /// It was made without the actor's limits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub system: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subsystem: Option<Subsystem>,
    /// The records that it named, found or created.
    pub records: Vec<ArtifactId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Code>,
}

/// What a check in code said at each reading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeVerdicts {
    /// After the task's `setup`, with no answer.
    pub initial: CodeVerdict,
    /// At the readings in the middle of the run that it is checked at, by their `seq`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub interim: BTreeMap<u64, CodeVerdict>,
    pub endpoint: CodeVerdict,
    #[serde(rename = "final")]
    pub last: CodeVerdict,
}

/// What a check in code said of one state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CodeVerdict {
    Holds,
    Fails,
    /// The code raised an exception, hung or crashed.
    Fault(String),
}
