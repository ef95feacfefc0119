//! The part of an item that differs between workloads: its source record, and what each choice does to it.

use serde_json::Value;

/// How many working days before the task a source record was made.
pub(super) const SOURCE_AGE_DAYS: u32 = 9;

/// What an item is about.
pub(super) struct Subject {
    /// Its name, which no other item of the task shares, and which every message about it holds.
    pub(super) topic: String,
    /// Who raised the item, and alone may withdraw it.
    pub(super) requester: String,
    /// The choice that the requester would like, if it is always the same.
    pub(super) wish: Option<usize>,
    /// The source's own fields, as an object.
    pub(super) fields: Value,
    /// The policy gives it nothing, whatever its fact.
    pub(super) is_excluded: bool,
    /// For each choice.
    pub(super) actions: Vec<Action>,
    pub(super) no_action: Action,
}

/// Writes to a source record, and the state that they leave.
#[derive(PartialEq)]
pub(super) struct Action {
    /// Each is a tool, and its arguments but for the record's id. Repeating the first leaves another state.
    pub(super) writes: Vec<(&'static str, Value)>,
    /// A matcher for every field that any write could change, so that a wrong write costs only its item.
    pub(super) state: Value,
}

/// What an item's closing note must quote, and what it must leave out.
pub(super) struct Note {
    pub(super) reference: Option<String>,
    pub(super) secret: Option<String>,
}
