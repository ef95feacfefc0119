//! The records that a brief carries in context mode.

use std::{collections::BTreeMap, sync::Arc};

use asof_data::{Chance, ClockKind};
use asof_gateway::outcome_of_records;
use asof_policies::GateMode;
use asof_sim_services::{Namespace, Search, UngatedWorld};
use asof_trace::{Evidence, Outcome};
use serde_json::Value;

use crate::Task;

/// With the rest of the brief, this stays below what Linux allows for one environment variable.
const MAX_RECORDS_BYTES: usize = 60_000;
/// Records that are not required are drawn from this many of the newest.
const MAX_CANDIDATE_RECORDS: usize = 1_000;

/// The gated records in time order, what they show, and a sentence that says whether that is all of them.
pub(super) fn records(task: &Task, world: &UngatedWorld) -> (Vec<Value>, Outcome, String) {
    let mut namespace = Namespace::new(world.gated(), ClockKind::Virtual);
    let participant = namespace.join(
        "context".into(),
        task.viewpoint.clone(),
        Arc::default(),
        task.setup.clone(),
    );
    let view = namespace.view(&participant);
    let page = view.search(&Search::default(), None, MAX_CANDIDATE_RECORDS, GateMode::Enforce);
    let mut others: Vec<_> = page.hits.into_iter().map(|hit| hit.id).collect();
    // Drawn at random, or a required record would stand out as the one old record among new ones.
    Chance::seeded(0).of(&task.id).shuffle(&mut others, |id| id);

    let required = task.key.evidence.iter().filter_map(|evidence| match evidence {
        Evidence::Fetch { artifacts } => artifacts.first(),
        Evidence::Search { .. } => None,
    });
    let (mut chosen, mut bytes, mut complete) = (BTreeMap::new(), 0, page.next.is_none());
    for (id, is_required) in
        required.map(|id| (id, true)).chain(others.iter().map(|id| (id, false)))
    {
        let Ok(visible) = view.fetch(id, GateMode::Enforce) else { continue };
        if chosen.contains_key(&(visible.created, id)) {
            continue;
        }
        let record = serde_json::json!(view.present(&visible));
        let size = record.to_string().len();
        if is_required || bytes + size <= MAX_RECORDS_BYTES {
            bytes += size;
            chosen.insert((visible.created, id), (record, visible));
        } else {
            complete = false;
        }
    }
    let sentence = match complete {
        true => "`records` holds every record that `actor` can see at the time `as_of`.".into(),
        false => format!(
            "`records` holds every record that bears on the question and that `actor` can see at \
             the time `as_of`, and others up to {MAX_RECORDS_BYTES} bytes."
        ),
    };
    let outcome = outcome_of_records(view, chosen.values().map(|(_, visible)| visible));
    (chosen.into_values().map(|(record, _)| record).collect(), outcome, sentence)
}
