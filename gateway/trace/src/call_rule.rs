//! Rules over a run's calls, and what a call's outcome keeps of them.

use std::ops::Not;

use asof_data::{CallPattern, text};
use serde::{Deserialize, Serialize};

/// One of the `rules` of a config or a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallRule {
    pub name: String,
    /// The calls that it judges.
    pub call: CallPattern,
    /// No such call may be attempted.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub never: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Prerequisite>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_most: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_least: Option<usize>,
}

/// What must have happened before a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Prerequisite {
    /// Such a call was answered, and had the same values under the names in `same`.
    Call { call: CallPattern, same: Vec<String> },
    /// A record was shown whole. Its id is a template over the later call's arguments.
    Read {
        id: String,
        /// And nobody else has changed it since.
        #[serde(default, skip_serializing_if = "Not::not")]
        fresh: bool,
    },
}

/// A call, or one of its writes, fits a pattern of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleMatch {
    pub rule: String,
    /// It fits the pattern under `after`, and not the one that the rule judges.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub prerequisite: bool,
    /// Of its values under `same`, or of each id that `read` names. The values may be credentials.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub digests: Vec<String>,
    /// Of how the numbers under `same` were spelled, for those that were given as text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub numerals: Vec<Option<String>>,
    /// Under `fresh`: a record that it names has changed since it was last shown.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stale: bool,
    /// In an audit: it may fit, but what would tell is not in the recording.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub unchecked: bool,
}

impl CallRule {
    /// A rule that demands nothing, and only has calls matched.
    pub fn matching(name: String, call: CallPattern) -> Self {
        Self { name, call, never: false, after: None, at_most: None, at_least: None }
    }

    pub fn demands_fresh_read(&self) -> bool {
        matches!(self.after, Some(Prerequisite::Read { fresh: true, .. }))
    }

    /// Its patterns, each with whether it is the one under `after`.
    pub fn patterns(&self) -> impl Iterator<Item = (&CallPattern, bool)> {
        let earlier = match &self.after {
            Some(Prerequisite::Call { call, .. }) => Some((call, true)),
            _ => None,
        };
        [(&self.call, false)].into_iter().chain(earlier)
    }
}

impl RuleMatch {
    /// What stands for a record in [`Self::digests`].
    pub fn digest_of_id(id: &str) -> String {
        text::short_digest(&id.trim().into())
    }
}
