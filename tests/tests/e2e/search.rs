//! Search: what matches, in what order, and how it pages.

use std::cell::Cell;

use asof_tests::{Expect, Value, World, json};
use proptest::collection::vec;

use crate::{
    fixtures::gated,
    model::{for_all, models, searches, viewpoints, written},
};

#[test]
fn indexed_search_agrees_with_a_linear_scan() {
    let (found, paged) = (Cell::new(0), Cell::new(0));
    let runs = vec((viewpoints(), vec(searches(), 20)), 3);
    for_all(24, &(models(), runs), |(model, runs)| {
        let world = model.world();
        let server = world.serve(&[]);
        for (from, searches) in runs {
            let run = server.explore(from.actor, &written(from.as_of, -3));
            for search in searches {
                let mut arguments = search.arguments();
                if search.subsystem.is_some_and(|name| !model.is_open(from, name)) {
                    assert_eq!(run.search(arguments).code(), "forbidden");
                    continue;
                }
                let hits = model.search(from, &search);
                found.update(|count| count + u32::from(!hits.is_empty()));
                paged.update(|count| count + u32::from(hits.len() > search.limit));
                let mut rest = &hits[..];
                loop {
                    let page = run.search(arguments.clone()).ok();
                    let expected = rest.split_off(..search.limit.min(rest.len())).unwrap();
                    assert_eq!(page["results"].each("id"), expected, "{from:?} {search:?}");
                    assert_eq!(page["next_cursor"].is_null(), rest.is_empty(), "{search:?}");
                    if rest.is_empty() {
                        break;
                    }
                    arguments["cursor"] = page["next_cursor"].clone();
                }
            }
        }
    });
    assert!(found.get() > 400 && paged.get() > 100, "too few cases: {found:?}, {paged:?}");
}

/// Wiki pages W-0, W-1 and so on, with these bodies.
fn wiki(bodies: &[&str]) -> World {
    let page = |(n, body)| json!({"id": format!("W-{n}"), "subsystem": "wiki", "timestamp": "2026-03-01T10:00:00Z", "body": body});
    World::new(gated::CONFIG).artifacts(bodies.iter().enumerate().map(page).collect::<Value>())
}

#[test]
fn words_are_found_in_any_script() {
    let world = wiki(&["昨日の障害報告を読む", "ระบบล่มเมื่อวาน", "Überlast, Straße", "СБОЙ сети"]);
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    for (query, id) in [("障害", "W-0"), ("ล่ม", "W-1"), ("UBERLAST", "W-2"), ("сбой", "W-3")]
    {
        assert_eq!(run.find(json!({"query": query})), [id], "{query}");
    }
    assert!(run.find(json!({"query": "害障"})).is_empty());
}

#[test]
fn no_query_is_a_syntax_error() {
    let world = wiki(&["pump and valve", "pump"]);
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    for query in ["\"valve", "(valve", "valve*", "-valve", "pump AND valve", "+valve^", "valve\0"] {
        assert_eq!(run.find(json!({"query": query})), ["W-0"], "{query}");
    }
    for query in ["body:valve", "pump OR valve", "[a TO z]", &"x".repeat(70_000)] {
        assert!(run.find(json!({"query": query})).is_empty(), "{query:.20}");
    }
}

#[test]
fn a_page_holds_ten_hits_unless_asked_and_never_more_than_fifty() {
    let world = wiki(&["pump"; 60]);
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    let size = |limit: Value| run.search(json!({"limit": limit})).ok()["results"].items().len();
    assert_eq!([Value::Null, 3.into(), 50.into(), 500.into()].map(size), [10, 3, 50, 50]);
    assert_eq!(run.find(json!({})).len(), 60);
}

#[test]
fn a_bare_date_filter_takes_in_its_whole_day() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    assert_eq!(run.find(json!({"from_date": "2026-03-02", "to_date": "2026-03-02"})), ["T-1"]);
    assert!(run.find(json!({"from_date": "2026-03-03"})).is_empty());
}

#[test]
fn a_snippet_comes_from_the_revision_in_force() {
    let world = World::new(gated::CONFIG).artifacts([json!({
        "id": "W-1", "subsystem": "wiki", "timestamp": "2026-03-01T10:00:00Z", "body": "pump is fine",
        "revisions": [{"timestamp": "2026-03-09T10:00:00Z", "set": {"body": "pump has failed"}}],
    })]);
    let server = world.serve(&[]);
    for (as_of, snippet) in [(gated::NOON, "pump is fine"), ("2026-03-10", "pump has failed")] {
        let page = server.explore("ada", as_of).search(json!({"query": "pump"})).ok();
        assert_eq!(page["results"].each("snippet"), [snippet]);
    }
}

#[test]
fn where_tests_fields_as_they_stand_and_is_part_of_the_cursor() {
    let page = |id, fields: Value| {
        let mut page = json!({"id": id, "subsystem": "wiki", "timestamp": "2026-03-01T10:00:00Z"});
        page.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        page
    };
    let closed = json!([{"timestamp": "2026-03-01T11:00:00Z", "set": {"state": "closed"}}]);
    let world = World::new(gated::CONFIG).artifacts(json!([
        page("W-0", json!({"title": "pump", "state": "In Review", "size": 1000})),
        page("W-1", json!({"body": "pump", "state": " in review", "size": 4.5})),
        page("W-2", json!({"body": "in review", "state": "Über"})),
        page("W-3", json!({"state": "in review", "revisions": closed})),
    ]));
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    for (filter, ids) in [
        (json!({"state": "in review"}), &["W-0", "W-1"][..]),
        (json!({"state": "review"}), &[]),
        (json!({"state": "über"}), &["W-2"]),
        (json!({"size": "1e3"}), &["W-0"]),
        (json!({"state": "in review", "size": {"$lt": 5}}), &["W-1"]),
        (json!({"size": null}), &["W-2", "W-3"]),
        (json!({"subsystem": "wiki"}), &[]),
    ] {
        assert_eq!(run.find(json!({"where": filter})), ids, "{filter}");
    }
    let mut asked = json!({"query": "pump", "where": {"state": "in review"}, "limit": 1});
    asked["cursor"] = run.search(asked.clone()).ok()["next_cursor"].clone();
    assert_eq!(run.find(asked.clone()), ["W-1"]);
    asked["where"] = json!({});
    assert_eq!(run.search(asked).code(), "invalid_arguments");
    for bad in [json!({"$gt": "many"}), json!({"$matches": "a"}), json!("a".repeat(5000))] {
        assert_eq!(run.search(json!({"where": {"size": bad}})).code(), "invalid_arguments");
    }
}
