//! Hands each workload's own part to its file.

use super::{
    Workload,
    composer::Composer,
    incidents, offboarding, refunds,
    setting::Setting,
    subject::{Note, Subject},
};
use crate::{error::Result, vocabulary::Slots};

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
