//! From an export to tasks: what events say, and the rules that an import suggests.

use asof_tests::{Expect, Scratch, Value, asof, json};

use super::{fixture, import};

/// 50 tickets. Five are never assigned, five after nine days, and the others after two. Every
/// priority also has an audit each week, which has nothing to do with any ticket.
fn ticket_log() -> String {
    let mut rows = vec!["id,timestamp,event,actor,priority,note".to_owned()];
    for n in 0..50 {
        let priority = ["low", "normal", "high"][n % 3];
        let mut row = |id: String, days: usize, event: &str| {
            let at = 1_772_442_000 + 40_000 * n + 86_400 * days;
            rows.push(format!("{id},{at},{event},user{},{priority},{event}{n}", (n + days) % 4));
        };
        row(format!("T-{n}"), 0, "ticket_created");
        match n % 10 {
            0 => row(format!("A-{n}"), 2, "queue_audited"),
            1 => row(format!("T-{n}"), 9, "ticket_assigned"),
            _ => row(format!("T-{n}"), 2, "ticket_assigned"),
        }
    }
    rows.join("\n")
}

/// Adds the YAML in an import's text to the world's config, as its reader would.
fn paste(scratch: &Scratch, printed: &str) {
    let yaml = &printed[printed.find("causal_links:").unwrap()..printed.find("Next: ").unwrap()];
    scratch.write("world/config.yaml", scratch.read("world/config.yaml") + yaml);
}

#[test]
fn the_suggested_rules_are_true_to_the_log_and_give_tasks_once_pasted() {
    let scratch = Scratch::new();
    let log = scratch.write("tickets.csv", ticket_log());
    let import = || import("csv", &log, &scratch).args(["--fact", "priority", "--fact", "note"]);
    let printed = import().succeeds().says(&[
        "# ticket_created was followed by ticket_assigned within 2 days in 40 of 50 cases",
    ]);
    let suggested = &import().json()["suggested_rules"];
    assert_eq!(suggested.each("effect_event_type"), ["ticket_assigned"]);
    assert_eq!(suggested[0]["join"].each("cause"), ["artifact_ids.tickets"]);

    paste(&scratch, &printed.stdout);
    let check = asof(["check", &scratch.path("world")]).json();
    assert_eq!([&check["counts"]["responses"], &check["counts"]["absences"]], [40, 10]);
    assert_eq!(check["warnings"], json!([]));
    assert!(check["tasks"]["counterfactual"] == 40 && check["tasks"]["silence"] == 21, "{check}");
    assert!(check["near_misses"]["late"] == 10, "{check}");
    assert_eq!(import().json()["suggested_rules"], json!([]));
}

#[test]
fn slack_messages_and_their_threads_give_tasks() {
    let scratch = Scratch::new();
    scratch.write("x/users.json", r#"[{"id": "U0", "name": "ann"}, {"id": "U1", "name": "bob"}]"#);
    scratch.write("x/channels.json", r#"[{"id": "C1", "name": "help"}]"#);
    let messages = (0..12).flat_map(|n| {
        let ts = |minutes: u32| format!("{}.000000", 1_772_442_000 + 7_200 * n + 60 * minutes);
        let text = format!("printer{n} jams on floor{n} since day{n}");
        let question = json!({"user": "U0", "ts": ts(0), "text": text});
        let text = format!("tray{n} needs roller{n}");
        let reply = json!({"user": "U1", "ts": ts(90), "thread_ts": ts(0), "text": text});
        [question].into_iter().chain((n % 2 == 0).then_some(reply))
    });
    scratch.write("x/help/2026-03-02.json", Value::from_iter(messages).to_string());
    let printed = import("slack", &scratch.path("x"), &scratch).succeeds();
    paste(&scratch, &printed.stdout);
    let tasks = asof(["tasks", &scratch.path("world")]).json();
    for track in ["perspective", "silence"] {
        let quotes =
            |task: &&Value| task["track"] == track && task["prompt"].text().contains("(text: ");
        assert!(tasks["tasks"].items().iter().filter(quotes).count() >= 10, "{track}");
    }
}

#[test]
fn no_event_quotes_a_message_that_was_edited_or_deleted() {
    let scratch = Scratch::new();
    import("slack", &fixture("slack"), &scratch).succeeds();
    let events = scratch.read("world/events.jsonl");
    assert!(events.contains(r#""text":"Build 41 failed on main""#), "{events}");
    for text in ["Rollback", "Lunch", "Wrong window"] {
        assert!(!events.contains(text), "{text}");
    }
}
