//! Finds generic writes that have nothing to do with a task.

use std::{cmp::Reverse, collections::BTreeSet};

use asof_data::value;
use asof_gateway::Catalog;
use asof_policies::{GateMode, Subsystem};
use asof_sim_services::{UngatedWorld, VisibleRecord};
use serde_json::json;

use super::playback::PlayedCall;
use crate::{SolutionCall, Task};

const TEXT: &str = "Changed by mistake.";
/// How many records of a subsystem, and how many fields of each, are tried.
const MAX_TRIES: usize = 3;

/// For each subsystem that the task's actor may write to, the writes to try in turn, since its
/// service may refuse some.
pub(super) fn choices(
    world: &UngatedWorld,
    catalog: &Catalog,
    task: &Task,
    reference: &[PlayedCall],
) -> Vec<Vec<PlayedCall>> {
    let written = reference.iter().map(|step| &step.call.args).chain([&task.source]);
    let named = value::texts(written).into_iter().flat_map(|text| world.named_in(&text));
    let related: BTreeSet<_> = named.map(|artifact| &artifact.id).collect();
    let view = task.setup.view(world, &task.viewpoint);

    let in_subsystem = |subsystem: &Subsystem| {
        let unrelated = (world.artifacts().iter())
            .filter(|artifact| artifact.subsystem == *subsystem && !related.contains(&artifact.id))
            .filter_map(|artifact| view.fetch(&artifact.id, GateMode::Enforce).ok());
        let records: Vec<_> = unrelated.take(MAX_TRIES).collect();
        let delete = |record: &VisibleRecord<'_>| {
            SolutionCall::new("delete_artifact", json!({"artifact_id": record.id}))
        };
        let create = json!({"artifact_type": subsystem, "fields": {"title": TEXT}});
        (records.iter().flat_map(updates))
            .chain(records.first().map(delete))
            .chain([SolutionCall::new("create_artifact", create)])
            .filter(|call| catalog.offers(&call.tool, task.tools.clone(), &task.viewpoint))
            .map(PlayedCall::new)
            .collect()
    };
    let writable = world.subsystems().filter(|subsystem| task.viewpoint.write(subsystem).is_ok());
    writable.map(in_subsystem).collect()
}

/// The longest texts come first, as the least likely to be a state or a name. Last is a new field.
fn updates(record: &VisibleRecord<'_>) -> Vec<SolutionCall> {
    let lengths =
        record.fields.iter().filter_map(|(name, held)| Some((name, held.as_str()?.len())));
    let mut texts: Vec<_> = lengths.collect();
    texts.sort_by_key(|(_, length)| Reverse(*length));
    let names = texts.into_iter().take(MAX_TRIES).map(|(name, _)| name).chain(["note"]);
    let update = |name: &str| json!({"artifact_id": record.id, "fields": {name: TEXT}});
    names.map(|name| SolutionCall::new("update_artifact", update(name))).collect()
}
