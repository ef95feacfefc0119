//! The part of an item that differs between workloads: its source record, and what each choice does to it.

use serde_json::Value;

use super::{
    Workload, composer::Composer, incidents, item::Note, offboarding, refunds, setting::Setting,
};
use crate::{error::Result, vocabulary::Slots};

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

/// The words for each of a workload's choices.
pub(super) fn choices(workload: Workload) -> Vec<String> {
    match workload {
        Workload::Refunds => refunds::choices(),
        Workload::Offboarding => offboarding::choices(),
        Workload::Incidents => incidents::choices(),
    }
}

impl Subject {
    pub(super) fn draw(
        composer: &mut Composer<'_>,
        setting: &Setting<'_>,
        note: &Note,
    ) -> Result<Self> {
        let slots = Slots::from([("word", composer.word()?)]);
        match composer.definition.workload {
            Workload::Refunds => refunds::subject(composer, setting, &slots),
            Workload::Offboarding => offboarding::subject(composer, setting, &slots),
            Workload::Incidents => incidents::subject(composer, setting, &slots, note),
        }
    }
}
