//! Worlds as their authors write and save them, and what `asof check` has to say about them.

use asof_tests::{Expect, Value, World, json};

use crate::fixtures::gated;

/// The warnings, as one text.
fn warnings(world: &World) -> String {
    world.asof("check").json()["warnings"].to_string()
}

#[test]
fn the_built_in_world_is_clean_and_has_tasks_on_every_track() {
    let world = World::built_in();
    let report = world.asof("check").json();
    assert_eq!(report["warnings"], json!([]));
    assert_eq!(report["counts"]["events"], world.read("events.jsonl").lines().count());
    let tasks = world.asof("tasks").json();
    for track in ["perspective", "counterfactual", "silence", "authored"] {
        let listed = tasks["tasks"].each("track").into_iter().filter(|t| *t == track).count();
        assert!(listed >= 8, "{track}: {listed}");
        assert_eq!(report["tasks"][track], listed);
    }
}

#[test]
fn check_warns_of_a_role_that_sees_nothing() {
    assert_eq!(warnings(&gated::world()), "[]");
    let config = format!("{}  visitor: {{subsystems: []}}\n", gated::CONFIG);
    assert!(warnings(&gated::world().file("config.yaml", config)).contains("visitor"));
}

#[test]
fn check_warns_of_a_rule_that_yields_no_task() {
    let rules = "causal_links:
  - {name: rain_floods_dock, cause_event_type: rain_fell, effect_event_type: ticket_opened}
silence_pairs:
  - {trigger_event_type: storm_forecast, response_event_type: ticket_opened}
";
    let warnings =
        warnings(&gated::world().file("config.yaml", format!("{}{rules}", gated::CONFIG)));
    assert!(warnings.contains("rain_f") && warnings.contains("storm_forecast"), "{warnings}");
}

#[test]
fn check_warns_of_a_record_that_names_a_later_one_but_not_of_a_later_revision() {
    let page = json!({"timestamp": "2026-03-01T10:00:00Z", "body": "Solved by T-9."});
    let warned = warnings(&gated::world().file("artifacts/wiki/W-5.json", page.to_string()));
    assert!(["W-5", "T-9", "W-5.json"].iter().all(|name| warned.contains(name)), "{warned}");

    let revision = json!({"timestamp": "2026-03-10T10:00:00Z", "set": {"body": "Solved by T-9."}});
    let page =
        json!({"timestamp": "2026-03-01T10:00:00Z", "body": "See T-90.", "revisions": [revision]});
    assert_eq!(warnings(&gated::world().file("artifacts/wiki/W-5.json", page.to_string())), "[]");
}

#[test]
fn check_warns_of_an_event_with_no_home() {
    let event = json!({"id": "e-lost", "type": "seen", "timestamp": "2026-03-02"});
    assert!(warnings(&gated::world().events([event])).contains("e-lost"));
}

#[test]
fn check_refuses_a_task_that_an_idle_agent_passes_or_that_cannot_be_solved() {
    let fetch = "{tool: fetch_artifact, args: {artifact_id: T-1}}";
    let submit =
        |status| format!("{{tool: submit_answer, args: {{answer: {{status: {status}}}}}}}");
    let solved = |status| {
        format!(
            "must_read: [T-1], answer: {{status: Triaged}}, solution: [{fetch}, {}]",
            submit(status)
        )
    };
    let check = |rest: &str| {
        let task =
            format!("- {{id: lazy-one, actor: ada, as_of: 2026-03-05, prompt: Go., {rest}}}");
        gated::world().tasks(&task).asof("check").output()
    };
    check(&solved("Triaged")).exits(0);
    for (rest, cause) in [
        ("expect: [{artifact: T-1, fields: {status: Triaged}}]", "lazy-one"),
        ("must_read: [T-9], answer: {status: Triaged}", "T-9"),
        (&solved("Done"), "solution"),
    ] {
        check(rest).exits(2).says(&["tasks.yaml:1", cause]);
    }
}

#[test]
fn an_artifact_may_leave_its_id_and_subsystem_to_its_path_and_lie_at_any_depth() {
    let world = World::new(gated::CONFIG)
        .file("artifacts/wiki/W-1.json", r#"{"created_at": "2026-03-01T10:00:00Z"}"#)
        .file(
            "artifacts/old exports/März/tickets/list.json",
            r#"[{"id": "T-1", "date": "2026-03-02"}, {"id": 2, "timestamp": "2026-03-03 08:00"}]"#,
        );
    let server = world.serve(&[]);
    let page = server.explore("ada", gated::NOON).search(json!({})).ok();
    assert_eq!(page["results"].each("id"), ["2", "T-1", "W-1"]);
    assert_eq!(page["results"].each("subsystem"), ["tickets", "tickets", "wiki"]);
}

#[test]
fn the_order_of_lines_in_a_world_changes_no_task() {
    let mut world = World::built_in();
    let tasks = world.asof("tasks").arg("--keys").json();
    for name in ["events.jsonl", "artifacts/tickets.jsonl", "artifacts/mail.jsonl"] {
        let reversed = world.read(name).lines().rev().collect::<Vec<_>>().join("\n");
        world = world.file(name, reversed);
    }
    assert_eq!(world.asof("tasks").arg("--keys").json(), tasks);
}

#[test]
fn a_record_in_a_dated_folder_belongs_to_the_subsystem_above_it() {
    let config = format!("{}subsystems: {{wiki: {{}}}}\n", gated::CONFIG);
    let world =
        World::new(&config).file("artifacts/wiki/2026/W-1.json", r#"{"date": "2026-03-01"}"#);
    let server = world.serve(&[]);
    let page = server.explore("ada", gated::NOON).fetch("W-1").ok();
    assert_eq!(page["artifact"]["subsystem"], "wiki");
}

#[test]
fn check_warns_of_slips_that_would_silently_change_who_sees_a_record() {
    let record = |subsystem: &str, more: Value| {
        let mut record = json!({"id": "X-1", "subsystem": subsystem, "date": "2026-03-01"});
        record.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        gated::world().file("artifacts/x.json", record.to_string())
    };
    let participants =
        format!("{}subsystems: {{mail: {{audience: participants}}}}\n", gated::CONFIG);
    let event = json!({"id": "e", "type": "read", "timestamp": "2026-03-02", "home": "W-1", "actors": ["benn"]});
    for (world, hint) in [
        (record("wiki", json!({"visibl_to": ["ben"]})), "visible_to"),
        (record("wikki", json!({})), "did you mean `wiki`"),
        (record("mail", json!({})).file("config.yaml", participants), "no event names any"),
        (gated::world().events([event]), "did you mean `ben`"),
    ] {
        let warned = warnings(&world);
        assert!(warned.contains(hint), "{warned}");
    }
}

#[test]
fn a_solution_need_not_repeat_a_literal_answer() {
    let task = "- {id: plain, actor: ada, as_of: 2026-03-05, prompt: Go., must_read: [T-1],
   answer: {status: Triaged}, solution: [{tool: fetch_artifact, args: {artifact_id: T-1}}]}";
    gated::world().tasks(task).asof("check").succeeds();
}
