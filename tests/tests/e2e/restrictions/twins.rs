//! Worlds that differ only in hidden rows and hidden fields give a run the same bytes.

use std::cell::Cell;

use asof_tests::{Run, Value, World, json};
use proptest::{collection::vec, option, prelude::*, sample::select};

use super::{AS_OF, TOOLSET, task, update, world};
use crate::model::for_all;

const WORDS: [&str; 5] = ["pump", "valve", "gasket", "pump valve", "Café"];
/// Records `C-0` and so on. Those past the visible ones are hidden, or do not exist.
const IDS: usize = 10;
const VISIBLE: usize = 6;

/// What Eva sees of a record: its plan on day 1, and a change of it on an even day.
type Visible = (&'static str, Option<(u8, &'static str)>);

/// All that one twin has to itself, for one id.
#[derive(Clone, Debug)]
struct Hidden {
    first: Option<Value>,
    /// On an odd day. It may restate the plan.
    revision: Option<(u8, Value, bool)>,
    fact: Option<&'static str>,
    /// What the task's `setup` does to the hidden fields.
    setup: Option<Value>,
    /// For a hidden row. Without one, the record does not exist.
    region: Option<Value>,
}

fn hidden_fields() -> impl Strategy<Value = Value> {
    let score = prop_oneof![
        (0..100).prop_map(Value::from),
        select(&WORDS[..]).prop_map(Value::from),
        Just(Value::Null)
    ];
    (select(&["risk_score", "Risk Score", "name"][..]), score)
        .prop_map(|(name, value)| json!({name: value}))
}

fn hidden() -> impl Strategy<Value = Vec<Hidden>> {
    let revision = option::of((1..9_u8, hidden_fields(), any::<bool>()));
    let region = option::of(select(vec![json!("us"), json!(null), json!(["ca", "europe"])]));
    let parts = (
        option::of(hidden_fields()),
        revision,
        option::of(select(&WORDS[..])),
        option::weighted(0.2, hidden_fields()),
        region,
    );
    vec(
        parts.prop_map(|(first, revision, fact, setup, region)| Hidden {
            first,
            revision,
            fact,
            setup,
            region,
        }),
        IDS,
    )
}

fn calls() -> impl Strategy<Value = (&'static str, Value)> {
    let id = prop_oneof![6 => (0..IDS).prop_map(|n| format!("C-{n}")), 1 => (1..4).prop_map(|n| format!("asof-{n}"))];
    let fields = prop_oneof![
        3 => select(&WORDS[..]).prop_map(|plan| json!({"plan": plan})),
        2 => hidden_fields(),
        1 => select(vec![json!({"region": "eu"}), json!({"region": "us"}), json!({"risk_scor": 1})]),
    ];
    (0..17, id, fields, select(&WORDS[..]), 1..18_u8).prop_map(|(kind, id, fields, word, on)| {
        match kind {
            0 | 1 => ("fetch_artifact", json!({"artifact_id": id})),
            2 => ("search_artifacts", json!({"query": word, "limit": 2})),
            3 => ("search_artifacts", json!({"where": fields})),
            4 => (
                "search_artifacts",
                json!({"from_date": day(on), "where": {"risk_score": {"$not": {"$lt": 50}}}}),
            ),
            5 => ("search_artifacts", json!({"query": word, "actor": "max"})),
            6 => ("update_artifact", update(&id, &fields)),
            7 => ("create_artifact", json!({"artifact_type": "customers", "fields": fields})),
            8 => ("customers_upgrade", json!({"artifact_id": id})),
            9 if on < 6 => ("delete_artifact", json!({"artifact_id": id})),
            9 if on < 12 => ("customers_rate", json!({"artifact_id": id, "score": on})),
            9 => ("customers_move", json!({"artifact_id": id, "region": "us"})),
            10 => ("get", json!({"id": id})),
            11 => ("find", json!({"fields": fields})),
            12 => ("look", json!({"query": word})),
            13 => ("put", json!({"id": id, "fields": fields})),
            14 => ("add", json!({"fields": fields})),
            _ => ("wait", json!({"seconds": on})),
        }
    })
}

fn day(day: u8) -> String {
    format!("2026-03-{day:02}T00:00:00Z")
}

fn twin(visible: &[Visible], hidden: &[Hidden]) -> World {
    let (mut records, mut events, mut setup) = (Vec::new(), Vec::new(), Vec::new());
    let joined = |a: Value, b: Value| -> Value {
        [a, b].iter().flat_map(Value::as_object).flat_map(Clone::clone).collect()
    };
    for (n, own) in hidden.iter().enumerate() {
        let Some(region) = (n < VISIBLE).then(|| json!("eu")).or(own.region.clone()) else {
            continue;
        };
        let (id, (plan, change)) = (format!("C-{n}"), visible[n % VISIBLE]);
        let changed =
            change.map(|(on, plan)| json!({"timestamp": day(2 * on), "set": {"plan": plan}}));
        let unseen = own.revision.clone().map(|(on, set, restates)| {
            let plan = change.filter(|(changed, _)| *changed <= on).map_or(plan, |(_, plan)| plan);
            json!({"timestamp": day(2 * on + 1), "set": joined(set, json!(restates.then(|| json!({"plan": plan}))))})
        });
        let revisions = Vec::from_iter(changed.into_iter().chain(unseen));
        let record = json!({"id": id, "subsystem": "customers", "timestamp": day(1), "region": region, "plan": plan, "revisions": revisions});
        records.push(joined(json!(own.first), record));
        let facts = joined(
            json!(own.fact.map(|word| json!({"risk_score": word}))),
            json!({"model": "quarterly"}),
        );
        events.push(json!({"id": format!("e-{n}"), "type": "scored", "timestamp": day(2), "actors": ["max"], "artifact_ids": {"customers": id}, "facts": facts}));
        setup.extend(own.setup.iter().map(|fields| json!({"artifact": id, "fields": fields})));
    }
    let config = format!(
        "{TOOLSET}delays: {{default: {{latency: 1s, commit: 5s}}, customers: {{latency: 2s}}}}"
    );
    world(&config)
        .artifacts(records)
        .events(events)
        .tasks(&task(&format!("setup: {}", json!(setup))))
}

/// Every byte that the run is sent, but for the `Date` header.
fn transcript(run: &Run<'_>, calls: &[(&str, Value)]) -> Vec<String> {
    let replies = calls.iter().map(|(tool, arguments)| run.call(tool, arguments.clone()));
    let all = [run.get("/brief"), run.get("/tools")].into_iter().chain(replies);
    all.map(|mut reply| {
        reply.headers.remove("date");
        format!("{} {:?} {}", reply.status, reply.headers, reply.body)
    })
    .collect()
}

#[test]
fn hidden_rows_and_fields_never_change_a_reply() {
    let (served, revealing) = (Cell::new(0), Cell::new(0));
    let visible = vec((select(&WORDS[..]), option::of((1..9_u8, select(&WORDS[..])))), VISIBLE);
    for_all(
        8,
        &(visible, hidden(), hidden(), vec(calls(), 120)),
        |(visible, ours, theirs, calls)| {
            let [ours, theirs] = [ours, theirs].map(|hidden| {
                let world = twin(&visible, &hidden);
                let server = world.serve(&[]);
                let mut eva = transcript(&server.start("t"), &calls);
                eva.push(
                    world
                        .asof("tasks")
                        .args(["--mode", "context", "--task", "t"])
                        .json()
                        .to_string(),
                );
                (eva, transcript(&server.explore("max", AS_OF), &calls[..30]))
            });
            for (n, (ours, theirs)) in ours.0.iter().zip(&theirs.0).enumerate() {
                assert_eq!(ours, theirs, "{:?}", calls.get(n.wrapping_sub(2)));
            }
            served.update(|count| {
                count + ours.0.iter().filter(|reply| reply.starts_with("200")).count()
            });
            revealing.update(|count| {
                count + ours.1.iter().zip(&theirs.1).filter(|(a, b)| a != b).count()
            });
        },
    );
    // The same calls tell the twins apart for a role with no restriction.
    assert!(served.get() > 400 && revealing.get() > 60, "{served:?}, {revealing:?}");
}
