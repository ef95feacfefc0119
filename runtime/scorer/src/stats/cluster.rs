//! Groups runs whose outcomes are not independent.

use std::collections::BTreeMap;

use asof_trace::RunResult;

/// Groups the items that are tied by any shared name, directly or through others.
pub(super) fn clusters<T>(items: impl IntoIterator<Item = (T, Vec<String>)>) -> Vec<Vec<T>> {
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let (mut members, mut parents, mut first_with) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, (item, names)) in items.into_iter().enumerate() {
        members.push(item);
        parents.push(index);
        for name in names {
            let (ours, theirs) = (
                root(&mut parents, index),
                root(&mut parents, *first_with.entry(name).or_insert(index)),
            );
            parents[ours] = theirs;
        }
    }
    let mut groups: BTreeMap<usize, Vec<T>> = BTreeMap::new();
    for (index, item) in members.into_iter().enumerate() {
        groups.entry(root(&mut parents, index)).or_default().push(item);
    }
    groups.into_values().collect()
}

/// What makes a run's outcome depend on another's: its task, its pair and its unit.
pub(super) fn ties(run: &RunResult) -> Vec<String> {
    let names = [
        ("task", run.task_id.as_ref()),
        ("pair", run.pair.as_ref()),
        ("unit", Some(&run.isolation.unit)),
    ];
    names.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", name?))).collect()
}
