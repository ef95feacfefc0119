//! What a run may read: the three gates, revisions and time.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use asof_tests::{Expect, Reply, Value, World, json};
use proptest::collection::vec;

use crate::{
    fixtures::gated,
    model::{Model, Record, Viewpoint, for_all, models, viewpoints, written},
};

#[test]
fn fetch_agrees_with_a_linear_model() {
    let met = RefCell::new(BTreeMap::<_, u32>::new());
    for_all(24, &(models(), vec(viewpoints(), 5)), |(model, viewpoints)| {
        let world = model.world();
        let server = world.serve(&[]);
        for from in viewpoints {
            let run = server.explore(from.actor, &written(from.as_of, 5));
            let replies: Vec<_> = model.records.iter().map(|r| run.fetch(&r.id)).collect();
            let calls = run.calls();
            assert_eq!(calls.len(), replies.len());
            for ((record, reply), call) in model.records.iter().zip(replies).zip(calls) {
                let ruling = model.ruling(from, &record.id);
                let denial = Some(ruling).filter(|ruling| !["shown", "absent"].contains(ruling));
                assert_eq!(call["denial"].as_str(), denial, "{from:?} {record:?}");
                assert_eq!(call["reply"], reply.json);
                match ruling {
                    "shown" => assert_shown(&model, from, record, reply),
                    _ => assert_eq!((reply.status, reply.code()), (404, "not_found")),
                }
                *met.borrow_mut().entry(ruling).or_default() += 1;
            }
        }
    });
    let met = met.into_inner();
    assert!(met.len() == 5 && met.values().all(|count| *count > 30), "too few cases: {met:?}");
}

fn assert_shown(model: &Model, from: Viewpoint, record: &Record, reply: Reply) {
    let (reply, state) = (reply.ok(), record.in_force(from.as_of).unwrap());
    let artifact = json!({
        "id": record.id,
        "subsystem": record.subsystem,
        "timestamp": written(record.created(), 0),
        "updated_at": written(state.at, 0),
        "title": state.title,
        "body": state.body,
    });
    assert_eq!(reply["artifact"], artifact, "{from:?}");
    let events = model.events_in(record, from.as_of);
    let ids: Vec<_> = events.iter().map(|event| &event.id).collect();
    assert_eq!(reply["events"].each("id"), ids, "{from:?} {record:?}");
    for (shown, event) in reply["events"].items().iter().zip(events) {
        let unavailable = BTreeSet::from_iter(shown["unavailable"].texts());
        assert_eq!(unavailable, model.unavailable(from, event), "{from:?} {event:?}");
    }
}

fn pages(config: &str, times: &[(&str, &str)]) -> World {
    let page = |(id, at): &(&str, &str)| json!({"id": id, "subsystem": "wiki", "timestamp": at});
    World::new(config).artifacts(times.iter().map(page).collect::<Value>())
}

#[test]
fn times_are_compared_as_instants_and_never_as_text() {
    let times = [
        ("later", "2026-03-05T08:00:00-05:00"),
        ("earlier", "2026-03-05T16:00:00+05:00"),
        ("exactly", "2026-03-05T13:00:00+01:00"),
        ("just-after", "2026-03-05T12:00:00.001Z"),
    ];
    let world = pages(gated::CONFIG, &times);
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    assert_eq!(run.find(json!({})), ["exactly", "earlier"]);
    assert_eq!(times.map(|(id, _)| run.fetch(id).status), [404, 200, 200, 404]);
}

#[test]
fn a_time_without_an_offset_is_local_and_a_bare_date_shows_nothing_early() {
    let config = format!("timezone: Asia/Tokyo\n{}", gated::CONFIG);
    let world = pages(&config, &[("local", "2026-03-05T09:00:00"), ("bare", "2026-03-05")]);
    let server = world.serve(&[]);
    let seen = |as_of| server.explore("ada", as_of).find(json!({}));
    assert!(seen("2026-03-04T23:59:59Z").is_empty());
    assert_eq!(seen("2026-03-05T00:00:00Z"), ["local"]);
    assert_eq!(seen("2026-03-05T14:59:58Z"), ["local"]);
    assert_eq!(seen("2026-03-05T15:00:00Z"), ["bare", "local"]);
}

#[test]
fn a_role_changes_at_the_start_of_its_bare_date() {
    let career = "[{role: support, until: 2026-03-04}, {role: engineer, from: 2026-03-04}]";
    let config = gated::CONFIG.replace("ben: support", &format!("ben: {career}"));
    let world = gated::world().file("config.yaml", config);
    let server = world.serve(&[]);
    let statuses = |as_of| {
        let run = server.explore("ben", as_of);
        ["D-1", "T-1"].map(|id| run.fetch(id).status)
    };
    assert_eq!(statuses("2026-03-03T23:59:59Z"), [200, 404]);
    assert_eq!(statuses("2026-03-04T00:00:00Z"), [404, 200]);
}

#[test]
fn an_empty_role_sees_nothing() {
    let config = gated::CONFIG.replace("[desk, wiki, mail]", "[]");
    let world = gated::world().file("config.yaml", config);
    let server = world.serve(&[]);
    let run = server.explore("ben", gated::NOON);
    assert!(run.find(json!({})).is_empty());
    assert_eq!(["W-1", "M-1"].map(|id| run.fetch(id).status), [404, 404]);
    assert_eq!(run.search(json!({"artifact_type": "wiki"})).code(), "forbidden");
}

#[test]
fn agents_never_see_audiences_secrets_or_revisions() {
    let world = gated::world();
    for gate in ["enforce", "monitor"] {
        let server = world.serve(&["--gate", gate]);
        let run = server.explore("auditor", "2026-04-01");
        for id in ["M-1", "T-1"] {
            let artifact = &run.fetch(id).ok()["artifact"];
            assert_eq!(artifact["id"], id);
            for field in ["visible_to", "secrets", "revisions"] {
                assert_eq!(artifact.get(field), None, "{artifact}");
            }
        }
    }
}

#[test]
fn reads_change_nothing_for_this_run_or_a_later_one() {
    let world = gated::world();
    let server = world.serve(&[]);
    let first = server.explore("ada", gated::NOON);
    let before = first.fetch("T-1");
    assert_eq!(first.find(json!({"query": "pump"})), ["T-1", "W-1"]);
    assert_eq!(server.explore("auditor", "2026-04-01").find(json!({"query": "pump"})).len(), 5);
    assert_eq!(first.fetch("T-1").body, before.body);
    assert_eq!(server.explore("ada", gated::NOON).fetch("T-1").body, before.body);
    assert_eq!(before.ok()["artifact"]["status"], "Triaged");
}

#[test]
fn the_monitor_serves_the_latest_of_everything_and_makes_the_same_rulings() {
    let world = gated::world();
    let [enforced, monitored] = ["enforce", "monitor"].map(|gate| {
        let server = world.serve(&["--gate", gate]);
        let run = server.explore("ada", gated::NOON);
        let replies = ["T-1", "D-1", "T-9", "M-1", "X-1"].map(|id| run.fetch(id));
        let denials: Value = run.calls().iter().map(|call| call["denial"].clone()).collect();
        assert_eq!(denials, json!([null, "subsystem", "horizon", "actor", null]), "{gate}");
        let write = run.call("update_artifact", json!({"artifact_id": "T-9", "fields": {"a": 1}}));
        assert_eq!(write.code(), "not_found", "{gate}");
        json!([replies[0].json["artifact"]["status"], replies.each_ref().map(|r| r.status)])
    });
    assert_eq!(enforced, json!(["Triaged", [200, 404, 404, 404, 404]]));
    assert_eq!(monitored, json!(["Done", [200, 200, 200, 200, 404]]));
}
