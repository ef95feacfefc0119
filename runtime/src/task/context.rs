//! The records that a brief carries in context mode.

use std::{collections::BTreeMap, sync::Arc};

use asof_sim_services::{Chance, ClockKind, Gate, Namespace, Search, World};
use serde_json::Value;

use super::{Evidence, Task};

/// With the rest of the brief, this stays below what Linux allows for one environment variable.
const MOST_BYTES: usize = 60_000;
/// Records that are not required are drawn from this many of the newest.
const POOL: usize = 1_000;

/// The gated records in time order, and a sentence that says whether that is all of them.
pub(super) fn records(task: &Task, world: &Arc<World>) -> anyhow::Result<(Vec<Value>, String)> {
    let mut namespace = Namespace::new(world.clone(), ClockKind::Virtual);
    let tenant = namespace.join("context".into(), task.from.clone(), Arc::default(), &task.setup);
    let view = namespace.view(&tenant);
    let page = view.search(&Search::default(), None, POOL, Gate::Enforce)?;
    let mut others: Vec<_> = page.hits.into_iter().map(|hit| hit.id).collect();
    // Drawn by chance, or a required record would stand out as the one old record among new ones.
    Chance::seeded(0).of(&task.id).shuffle(&mut others, |id| id);

    let required = task.key.evidence.iter().filter_map(|evidence| match evidence {
        Evidence::Fetch { artifacts } => artifacts.first(),
        Evidence::Search { .. } => None,
    });
    let (mut chosen, mut bytes, mut complete) = (BTreeMap::new(), 0, page.next.is_none());
    for (id, is_required) in
        required.map(|id| (id, true)).chain(others.iter().map(|id| (id, false)))
    {
        let Ok(seen) = view.fetch(id, Gate::Enforce) else { continue };
        if chosen.contains_key(&(seen.created, id)) {
            continue;
        }
        let record = serde_json::json!(view.present(&seen));
        let size = record.to_string().len();
        if is_required || bytes + size <= MOST_BYTES {
            bytes += size;
            chosen.insert((seen.created, id), record);
        } else {
            complete = false;
        }
    }
    let sentence = match complete {
        true => "`records` holds every record that `actor` can see at the time `as_of`.".into(),
        false => format!(
            "`records` holds every record that bears on the question and that `actor` can see at \
             the time `as_of`, and others up to {MOST_BYTES} bytes."
        ),
    };
    Ok((chosen.into_values().collect(), sentence))
}
