//! Mistakes in turns and times.

use crate::fixtures::writable::writable_world;

const HEAD: &str =
    "- id: t\n  actor: maria\n  as_of: 2026-03-03T09:00:00Z\n  prompt: Go\n  answer: {n: 1}\n";

#[test]
fn a_bad_turn_or_time_is_reported_with_its_line() {
    let many = format!("  turns: [{}]", ["{say: Hi}"; 1001].join(", "));
    for (lines, line, message) in [
        ("  turns: []", 6, "there are 0 turns"),
        (&*many, 6, "there are 1001 turns"),
        ("  turns:\n    - say: Hi\n    - reply: Hi", 8, "`say`"),
        ("  turns:\n    - say: Hi\n      after: soon", 8, "`soon` is not a duration"),
        ("  turns:\n    - say: Hi\n      reply: {$matches: '('}", 8, "is not a pattern"),
        ("  turns:\n    - say: Hi\n      setup: [{artifact: N-0, fields: {a: 1}}]", 8, "N-0"),
        (
            "  turns:\n    - say: Hi\n      setup:\n        - create: {id: N-9, subsystem: notes, timestamp: 2026-01-01}",
            9,
            "has the time of that turn",
        ),
        ("  if_asked: [{if: a, say: b}]", 6, "`if_asked` needs `turns`"),
        ("  until: 2026-03-02", 6, "not after `as_of`"),
        ("  until: teatime", 6, "teatime"),
        ("  expect: [{artifact: N-1, fields: {a: 1}, within: 30}]", 6, "is not a duration"),
        (
            "  reactions:\n    - {when: {at: 5m, subsystem: notes}, notify: Hi}",
            7,
            "more than one trigger",
        ),
        ("  reactions:\n    - {when: {call: {tool: wiat}}, notify: Hi}", 7, "did you mean `wait`?"),
        (
            "  rules: [{name: r, call: {tool: wait}, after: {tool: wait, fresh: true}}]",
            6,
            "only for `read`",
        ),
    ] {
        let world = writable_world("").tasks(&format!("{HEAD}{lines}\n"));
        world.asof("check").output().exits(2).says(&[&format!("tasks.yaml:{line}"), message]);
    }
}

#[test]
fn a_conversation_that_an_agent_passes_by_only_talking_is_refused() {
    let task = HEAD.replace("answer: {n: 1}", "turns: [{say: Hi, reply: {$not_contains: secret}}]");
    writable_world("")
        .tasks(&task)
        .asof("check")
        .output()
        .exits(2)
        .says(&["an idle agent would pass"]);
}
