//! What an environment's own grader said of a run. It is stored, so that scoring needs no code.

use std::collections::BTreeSet;

use asof_policies::OperationId;
use serde::{Deserialize, Serialize};

/// The grades of a run's state at each reading.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grades {
    pub endpoint: Grade,
    #[serde(rename = "final")]
    pub last: Grade,
    /// For each write that was still pending then, in order, the grade if it and those before it commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub if_committed: Vec<(OperationId, Grade)>,
    /// The state was lost through no call of this run, with this cause. The grades then say nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<String>,
    /// The grader also passes a run of the task that does nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub idle_passes: bool,
}

/// The grade of one state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grade {
    pub passed: bool,
    /// Why it did not pass, if the grader says.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub rules_broken: BTreeSet<String>,
    /// A sentence for each part of the grader that was left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
    /// Equal for equal states, if the environment gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_digest: Option<String>,
    /// The code raised an exception, hung or crashed, with this traceback or cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl Grade {
    pub fn is_pass(&self) -> bool {
        self.passed && self.fault.is_none() && self.rules_broken.is_empty()
    }
}

impl Grades {
    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Grade> {
        let later = self.if_committed.iter_mut().map(|(_, grade)| grade);
        [&mut self.endpoint, &mut self.last].into_iter().chain(later)
    }
}
