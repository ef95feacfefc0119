//! Lists and counts agree with a plain scan, whatever has been written.

use std::{collections::BTreeSet, fs, sync::Arc, time::Duration};

use asof_data::{Chance, ClockKind};
use asof_policies::{ArtifactId, GateMode, Subsystem};
use serde_json::{Value, from_value, json};

use super::{Among, Facet, Listed, Selection};
use crate::{
    Author, Checked, Fate, Namespace, Profile, Step, UngatedWorld, View, WriteRequest,
    source::Problems,
};

const CONFIG: &str = "
actors: {ann: staff, bob: limited, cy: blind}
roles:
  staff: {subsystems: [tickets]}
  limited: {subsystems: [tickets], where: {tickets: {priority: a}}}
  blind: {subsystems: [tickets], hide: {tickets: [status]}}
subsystems: {tickets: {api: jira}}
";
const FIELDS: [&str; 3] = ["status", "priority", "labels"];

fn fields(chance: Chance) -> Value {
    let values = [json!("a"), json!("B"), json!(["a", "c"]), Value::Null];
    let drawn = FIELDS.map(|name| (name, values.get(chance.of(name).bits() as usize % 7)));
    drawn.into_iter().filter_map(|(name, value)| Some((name, value?.clone()))).collect()
}

fn record(n: u64) -> Value {
    let mut record = json!({
        "id": format!("P{}-{n}", n % 2), "subsystem": "tickets", "timestamp": format!("2026-01-0{}", 1 + n % 5),
        "title": "A task", "priority": "a",
        "revisions": [
            {"timestamp": "2026-01-10", "set": fields(Chance::seeded(n))},
            {"timestamp": "2026-03-01", "set": fields(Chance::seeded(n).nth(1))},
        ],
    });
    if n.is_multiple_of(7) {
        record["visible_to"] = json!(["ann"]);
    }
    record
}

fn check(view: View<'_>, ids: &BTreeSet<ArtifactId>, gate: GateMode) -> usize {
    let subsystem = Subsystem::from("tickets");
    let [status, priority, labels] = FIELDS.map(Facet::Field);
    let (mut found, all) = (0, Vec::from_iter(ids.iter().flat_map(|id| view.fetch(id, gate))));
    let values_of = |record: &crate::VisibleRecord<'_>, facet: Facet| {
        facet.values(record.id, record.created, facet.field().and_then(|f| record.fields.get(f)))
    };
    for equal in [
        vec![],
        vec![(status, vec!["a"])],
        vec![(status, vec!["", "b"]), (labels, vec!["c"])],
        vec![(Facet::IdPrefix, vec!["p1", "asof"]), (priority, vec!["a", "c"])],
    ] {
        let owned =
            equal.iter().map(|(facet, all)| (*facet, all.iter().map(|&v| v.into()).collect()));
        let selection = Selection::new(&subsystem, gate, owned.collect());
        for among in [Among::All, Among::World, Among::Added] {
            let due = all.iter().filter(|record| {
                (among == Among::All || view.is_added(record.id) == (among == Among::Added))
                    && equal.iter().all(|(facet, wanted)| {
                        values_of(record, *facet).iter().any(|value| wanted.contains(&&**value))
                    })
            });
            let mut due =
                Vec::from_iter(due.map(|r| Listed { id: r.id, created: r.created }.order()));
            due.sort();
            let selection = Selection { among, ..selection.clone() };
            let listed = Vec::from_iter(view.select(&selection).map(|one| one.order()));
            assert_eq!((view.count(&selection), &listed), (due.len(), &due), "{selection:?}");
            found += due.len();
        }
    }
    if gate == GateMode::Enforce {
        let due = BTreeSet::from_iter(all.iter().flat_map(|record| values_of(record, status)));
        assert_eq!(BTreeSet::from_iter(view.values(&subsystem, status, |_| true).into_keys()), due);
    }
    found
}

#[test]
fn lists_and_counts_agree_with_a_plain_scan_after_any_writes() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("artifacts")).unwrap();
    fs::write(folder.path().join("config.yaml"), CONFIG).unwrap();
    let records = Value::from_iter((0..80).map(record)).to_string();
    fs::write(folder.path().join("artifacts/all.json"), records).unwrap();
    let (world, ()) =
        UngatedWorld::load(folder.path(), None, &Problems::default(), &[], |_| ()).unwrap();
    for actor in ["ann", "bob", "cy"] {
        let as_of = from_value(json!("2026-02-01T00:00:00Z")).unwrap();
        let viewpoint = world.config.policy.viewpoint(actor, as_of).unwrap();
        let mut namespace = Namespace::new(world.gated(), ClockKind::Virtual);
        let behaviour = world.config.behaviour.clone().into();
        let run = namespace.join("run".into(), viewpoint, behaviour, Arc::default());
        let mut ids = BTreeSet::from_iter(world.artifacts().iter().map(|one| one.id.clone()));
        for chance in (0..60).map(|n| Chance::seeded(n).of(actor)) {
            let draw = |name: &str, below: usize| chance.of(name).bits() as usize % below;
            let target = ids.iter().nth(draw("target", ids.len())).unwrap().clone();
            let fields = from_value(fields(chance)).unwrap();
            let request = match draw("kind", 5) {
                0 => WriteRequest::Delete { target },
                1 | 2 => WriteRequest::Create { subsystem: "tickets".into(), fields },
                _ => WriteRequest::Update { target, fields },
            };
            let mut change = namespace.begin(&run, Author::Client);
            ids.extend(
                namespace.stage(&mut change, Step { checked: Checked::Not, ..request.into() }),
            );
            // A write that is accepted and not yet caught up with is pending.
            namespace.accept(change, Fate::drawn(&Profile::default(), chance));
            namespace.pass(Duration::from_secs(draw("pause", 2) as u64));
            if draw("commit", 4) == 0 {
                namespace.catch_up();
            }
            for gate in [GateMode::Enforce, GateMode::Monitor] {
                for pending in [false, true] {
                    assert!(check(namespace.view_with(&run, pending), &ids, gate) > 0);
                }
            }
        }
    }
}
