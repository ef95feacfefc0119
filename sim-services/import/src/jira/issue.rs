//! One exported issue.

use asof_sim_services::source::Place;
use serde_json::Value;

/// An issue with the fields that are imported, and all exported entries of its changelog.
pub(super) struct Issue {
    pub(super) key: String,
    pub(super) place: Place,
    pub(super) fields: Value,
    pub(super) histories: Vec<Value>,
    /// How many changes Jira says there are. `None` if no changelog was exported.
    pub(super) total: Option<u64>,
    /// Its number, by which a page of its changelog or comments may name it.
    pub(super) id: String,
}
