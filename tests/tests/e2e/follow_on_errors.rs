//! One mistake in a world is one error, however many other lines depend on what it spoils.

use asof_tests::{Expect, World, json};

const CONFIG: &str = "
actors: {eva: support}
roles: {support: {subsystems: [orders, mail], write: [orders, mail]}}
subsystems: {mail: {service: mail, audience: participants}}
delays: {default: {first_attempt: {O-1: reply_lost}}}
reactions: [{when: {subsystem: mail}, update: {artifact: O-1, fields: {seen: true}}}]
";
const RECORDS: &str = r#"{"id": "O-1", "subsystem": "orders", "timestamp": "2026-03-01"}
{"id": "M-1", "subsystem": "mail", "timestamp": "2026-02-01"}"#;
const EVENTS: &str = r#"{"id": "e1", "type": "placed", "timestamp": "2026-03-01", "home": "O-1"}
{"id": "e2", "type": "paid", "timestamp": "2026-03-01", "artifact_ids": {"orders": "O-1"}}
{"id": "e3", "type": "sent", "timestamp": "2026-02-01", "actors": ["eva"], "home": "M-1"}"#;
const TASKS: &str = "
- id: close
  actor: eva
  as_of: 2026-03-05
  prompt: Close both orders.
  setup:
    - create: {id: O-2, subsystem: orders}
    - {artifact: O-1, fields: {open: true}}
    - {artifact: O-2, fields: {open: true}}
  must_read: [O-1, O-2, M-1]
  must_search: [{subsystem: orders, query: open}]
  expect: [{artifact: O-1, fields: {open: false}}, {subsystem: mail, created: 1}]
  rules: [{name: once, call: {tool: mail_send}, at_most: 1}]
";

/// The errors and warnings of the world after each text has been replaced.
fn problems_after(edits: &[(&str, &str)]) -> Vec<String> {
    let edited =
        |text: &str| edits.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let world = World::new(&edited(CONFIG))
        .file("artifacts/all.jsonl", edited(RECORDS))
        .file("events.jsonl", edited(EVENTS))
        .tasks(&edited(TASKS));
    let report = world.asof("check").arg("--json").output();
    let json = report.json();
    assert_eq!(report.code, Some(if json["errors"] == json!([]) { 0 } else { 2 }));
    let lines = json["errors"].items().iter().chain(json["warnings"].items());
    lines.map(|line| line.text().to_owned()).collect()
}

#[test]
fn one_mistake_is_one_error() {
    let usual = problems_after(&[]);
    for (old, new, message) in [
        (r#""subsystem": "orders", "#, "", "all.jsonl:1: `subsystem` is missing"),
        (r#""subsystem": "orders""#, r#""subsystem": []"#, "all.jsonl:1: `subsystem` must be text"),
        (r#""orders", "timestamp": "2026-03-01""#, r#""orders""#, "`timestamp` is missing"),
        (r#""id": "O-1", "#, "", "all.jsonl:1: `id` is missing"),
        (r#""id": "O-1","#, r#""id": "O-1""#, "all.jsonl:1: this is not valid JSON"),
        (r#""type": "sent""#, r#""type": {}"#, "events.jsonl:3: `type` must be text"),
        ("O-2, subsystem: orders}", "O-2}", "`subsystem` is missing"),
        ("O-2, subsystem: orders}", "O-2, subsystem: ordres}", "`ordres`"),
        ("eva: support", "eva: suport", "the role `suport`, which is not defined"),
        ("service: mail", "service: mial", "neither a built-in service nor a file"),
        ("prompt:", "promt:", "unknown key `promt`"),
        ("{subsystem: mail, created", "{subsytem: mail, created", "unknown key `subsytem`"),
    ] {
        let mut found = problems_after(&[(old, new)]);
        found.retain(|problem| !usual.contains(problem));
        assert!(matches!(&found[..], [only] if only.contains(message)), "{message}: {found:#?}");
    }
}

#[test]
fn a_second_mistake_is_still_reported() {
    let found = problems_after(&[(r#""subsystem": "orders", "#, ""), ("O-2, M-1]", "O-2, M-9]")]);
    for message in ["`subsystem` is missing", "there is no artifact `M-9`"] {
        assert!(found.iter().any(|problem| problem.contains(message)), "{found:#?}");
    }
}
