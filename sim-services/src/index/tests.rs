//! The candidates of a search are the records in which the viewpoint can read the word, and no others.

use std::fs;

use asof_data::{Chance, Query, words};
use asof_policies::{GateMode, Instant, Viewpoint};
use serde_json::{Value, json};

use super::Within;
use crate::{
    Search, UngatedWorld,
    source::{Problems, Severity},
};

const CONFIG: &str = "
actors: {ann: clerk, bob: chief, cy: [{role: clerk, until: 2026-01-05}]}
roles:
  clerk: {subsystems: [docs, mail], where: {docs: {owner: ann}}, hide: {docs: [risk]}}
  chief: {subsystems: [docs, mail, board], broadcast_event_types: [notice]}
subsystems: {mail: {audience: participants}}
";
const WORDS: [&str; 4] = ["falcon", "osprey", "heron", "plover"];

/// A record with two revisions, and an event of it.
fn record(chance: Chance, id: &str) -> [Value; 2] {
    let pick = |what: &str, of: &[&str]| of[chance.of(what).bits() as usize % of.len()].to_owned();
    let day = |what: &str, from: u64| format!("2026-01-{:02}", from + chance.of(what).bits() % 3);
    let fields = |when: &str| {
        let mut fields = json!({"owner": pick(&format!("{when} owner"), &["ann", "bob"])});
        fields[pick(when, &["body", "risk"])] = pick(&format!("{when} word"), &WORDS).into();
        match pick(&format!("{when} audience"), &["", "", "ann", "role:chief"]) {
            name if name.is_empty() => {}
            name => fields["visible_to"] = json!([name]),
        }
        fields
    };
    let mut last = json!({"timestamp": day("third", 7)});
    match chance.of("end").bits() % 3 {
        0 => last["deleted"] = true.into(),
        _ => last["set"] = fields("third"),
    }
    let mut record = fields("first");
    (record["id"], record["timestamp"]) = (id.into(), day("first", 1).into());
    record["subsystem"] = pick("subsystem", &["docs", "mail", "board"]).into();
    record["revisions"] = json!([{"timestamp": day("second", 4), "set": fields("second")}, last]);
    let event = json!({
        "id": format!("e{id}"), "type": pick("type", &["notice", "note"]), "home": id,
        "timestamp": day("event", 4), "actors": [pick("actor", &["ann", "bob", "cy"])],
        "facts": {pick("fact", &["text", "risk"]): pick("said", &WORDS)},
    });
    [record, event]
}

fn world() -> UngatedWorld {
    let (folder, problems) = (tempfile::tempdir().unwrap(), Problems::default());
    let all = Vec::from_iter((0..300).map(|n| record(Chance::seeded(n), &format!("R-{n}"))));
    let lines = |part: usize| String::from_iter(all.iter().map(|both| format!("{}\n", both[part])));
    fs::create_dir(folder.path().join("artifacts")).unwrap();
    for (name, text) in [
        ("config.yaml", CONFIG.into()),
        ("artifacts/a.jsonl", lines(0)),
        ("events.jsonl", lines(1)),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (world, ()) = UngatedWorld::load(folder.path(), None, &problems, &[], |_| ()).unwrap();
    assert_eq!(problems.count(Severity::Error), 0);
    world
}

/// Each actor's, at the end of each day.
fn viewpoints(world: &UngatedWorld) -> impl Iterator<Item = (&str, u32, Viewpoint)> {
    let all =
        ["ann", "bob", "cy", "auditor"].into_iter().flat_map(|a| (1..=10).map(move |d| (a, d)));
    all.map(|(actor, day)| {
        let as_of: Instant =
            serde_json::from_value(json!(format!("2026-01-{day:02}T23:59:59.999999Z"))).unwrap();
        (actor, day, world.config.policy.viewpoint(actor, as_of).unwrap())
    })
}

#[test]
fn a_preview_has_the_pages_of_the_search() {
    let (world, mut pages) = (world(), 0);
    for (actor, day, viewpoint) in viewpoints(&world) {
        let view = world.view(&viewpoint);
        for (word, by) in WORDS.into_iter().zip([None, Some("ann"), None, Some("cy")]) {
            let search = Search {
                query: Query::parse(word),
                actor: by.map(Into::into),
                ..Search::default()
            };
            let mut after = None;
            loop {
                let page = view.search(&search, after.as_ref(), 9, GateMode::Enforce);
                let preview = view.preview_search(&search, after.as_ref(), 9);
                assert_eq!(format!("{preview:?}"), format!("{page:?}"), "{actor} {day} {word}");
                (after, pages) = (page.next, pages + 1);
                if after.is_none() {
                    break;
                }
            }
        }
    }
    assert!(pages > 300, "{pages}");
}

#[test]
fn no_hidden_record_field_or_revision_makes_a_candidate() {
    let (world, mut found) = (world(), 0);
    for (actor, day, viewpoint) in viewpoints(&world) {
        let view = world.view(&viewpoint);
        let sight = view.sight(GateMode::Enforce);
        for word in WORDS {
            let candidates = sight.holding(sight.records.clone(), [word], Within::Text);
            for (at, artifact) in world.artifacts().iter().enumerate() {
                let record = view.fetch(&artifact.id, GateMode::Enforce).ok();
                assert_eq!(
                    sight.records.has(at),
                    record.is_some(),
                    "{actor} {day} {}",
                    artifact.id
                );
                let is_readable = record.is_some_and(|record| {
                    let events = record.events.iter().flat_map(|event| event.texts());
                    record.texts().into_iter().chain(events).any(|text| words(&text) == [word])
                });
                assert_eq!(candidates.has(at), is_readable, "{actor} {day} {word} {}", artifact.id);
                found += usize::from(is_readable);
            }
        }
    }
    assert!(found > 1000, "{found}");
}
