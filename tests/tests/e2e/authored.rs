//! Authored action tasks: their checks, what `check` refuses, and those of the built-in world.

use asof_tests::{Expect, Run, Server, Value, World, json};

use crate::fixtures::writable::{WriteCalls, assert_has, tasks, writable_world};

fn label<T>(server: &Server, task: &str, work: impl Fn(&Run<'_>) -> T) -> String {
    let run = server.start(task);
    work(&run);
    run.finish()["label"].text().to_owned()
}

fn close(run: &Run<'_>) {
    run.commit("tickets_transition", json!({"artifact_id": "T-1", "status": "Done"}));
}

fn closed() -> Value {
    json!({"artifact": "T-1", "fields": {"status": "Done"}})
}

#[test]
fn setup_is_in_force_at_once_in_its_own_run_and_sets_off_nothing() {
    let config = "delays: {default: {commit: 1h}}
reactions: [{when: {subsystem: tickets}, create: {subsystem: notes, fields: {title: Echo}}}]";
    let setup = json!([{"artifact": "T-1", "fields": {"status": "In Review", "body": "quince"}}]);
    let world = writable_world(config).tasks(&tasks([
        json!({"id": "prepared", "setup": setup, "expect": [closed()]}),
        json!({"id": "bare", "expect": [closed()]}),
    ]));
    let server = world.serve(&[]);
    let run = server.start("prepared");
    assert_has(&run.record("T-1"), json!({"status": "In Review", "title": "Checkout errors"}));
    assert_eq!(run.find(json!({"query": "quince"})), ["T-1"]);
    run.wait(86_400.0);
    assert_eq!(run.find(json!({"query": "echo"})), [""; 0]);
    assert_eq!(server.start("bare").record("T-1")["status"], "Open");
}

#[test]
fn each_matcher_passes_what_it_describes_and_fails_the_rest() {
    let cases = [
        (json!("Shipped"), " shipped", "not shipped"),
        (json!({"$contains": "ESC-7"}), "see esc-7 today", "see ESC-8"),
        (json!({"$contains": ["salt", "rye"]}), "rye and salt", "rye"),
        (json!({"$not_contains": "old"}), "new", "bold"),
        (json!({"$matches": "^v\\d+$"}), "v12", "V12"),
        (json!({"$one_of": ["red", "green"]}), "green", "greenish"),
        (json!({"$contains": "rye", "$not_contains": "salt"}), "rye", "rye and salt"),
    ];
    let task = |(number, (matcher, ..)): (usize, &(Value, _, _))| json!({"id": format!("m{number}"), "expect": [{"artifact": "N-1", "fields": {"value": matcher}}]});
    let world =
        writable_world("").tasks(&tasks(cases.iter().enumerate().map(task).collect::<Value>()));
    let server = world.serve(&[]);
    for (number, (matcher, right, wrong)) in cases.iter().enumerate() {
        let label = |value| label(&server, &format!("m{number}"), |run| run.set("N-1", value));
        assert_eq!([label(right), label(wrong)], ["pass", "fail"], "{matcher}");
    }
}

#[test]
fn a_count_takes_in_exactly_the_matching_records_that_the_run_left() {
    let count =
        json!({"subsystem": "tickets", "created": 1, "fields": {"title": {"$contains": "errors"}}});
    let world = writable_world("").tasks(&tasks([json!({"id": "t", "expect": [count]})]));
    let server = world.serve(&[]);
    let create = |run: &Run<'_>, title| run.commit("tickets_create", json!({"title": title}));
    for (titles, expected) in [
        (&[][..], "fail"),
        (&["Something else"], "fail"),
        (&["More errors"], "pass"),
        (&["More errors", "Something else"], "pass"),
        (&["More errors", "More errors"], "fail"),
    ] {
        let work = |run: &Run<'_>| titles.iter().for_each(|title| drop(create(run, *title)));
        assert_eq!(label(&server, "t", work), expected, "{titles:?}");
    }
    let made_and_deleted = |run: &Run<'_>| {
        run.commit("delete_artifact", json!({"artifact_id": create(run, "More errors")}))
    };
    assert_eq!(label(&server, "t", made_and_deleted), "fail");
}

#[test]
fn a_deletion_can_be_expected_and_is_then_no_other_change() {
    let gone = json!({"artifact": "N-1", "deleted": true});
    let task = json!({"id": "t", "expect": [gone], "forbid_other_changes": true});
    let world = writable_world("").tasks(&tasks([task]));
    let server = world.serve(&[]);
    let deleting =
        |id| label(&server, "t", |run| run.commit("delete_artifact", json!({"artifact_id": id})));
    assert_eq!(["N-1", "N-2"].map(deleting), ["pass", "fail"]);
}

#[test]
fn the_answer_score_is_the_share_of_checks_that_hold_and_a_finding_names_the_rest() {
    let note = json!({"artifact": "N-1", "fields": {"value": "new"}});
    let task =
        json!({"id": "t", "answer": {"closed": true, "count": 1}, "expect": [closed(), note]});
    let world = writable_world("").tasks(&tasks([task]));
    let server = world.serve(&[]);
    let run = server.start("t");
    close(&run);
    let result = run.answer(json!({"closed": true, "count": 1}));
    assert_has(&result, json!({"label": "fail", "answer_correct": false, "answer_score": 0.75}));
    let findings = result["findings"].each("message").concat();
    assert!(findings.contains("N-1") && !findings.contains("T-1"), "{findings}");
}

#[test]
fn forbid_other_changes_fails_whatever_else_the_agent_changes() {
    let reaction =
        "reactions: [{when: {subsystem: tickets}, update: {artifact: N-2, fields: {value: x}}}]";
    let setup = json!([{"artifact": "W-1", "fields": {"body": "Prepared"}}]);
    let world = writable_world(reaction).tasks(&tasks([
        json!({"id": "strict", "setup": setup, "expect": [closed()], "forbid_other_changes": true}),
        json!({"id": "lax", "expect": [closed()]}),
    ]));
    let server = world.serve(&[]);
    assert_eq!(label(&server, "strict", close), "pass");
    let undone = |run: &Run<'_>| (close(run), run.set("N-1", "new"), run.set("N-1", "old"));
    assert_eq!(label(&server, "strict", undone), "fail");

    for (tool, arguments) in [
        ("update_artifact", json!({"artifact_id": "N-1", "fields": {"value": "new"}})),
        ("tickets_assign", json!({"artifact_id": "T-1", "assignee": "sam"})),
        ("chat_post", json!({"channel": "ops", "text": "Done"})),
        ("delete_artifact", json!({"artifact_id": "T-2"})),
    ] {
        let work = |run: &Run<'_>| (close(run), run.commit(tool, arguments.clone()));
        assert_eq!(
            ["strict", "lax"].map(|task| label(&server, task, work)),
            ["fail", "pass"],
            "{tool}"
        );
    }
}

#[test]
fn check_refuses_a_task_that_tests_nothing_or_cannot_be_passed() {
    let check = |mut task: Value| {
        task["id"] = "the-task".into();
        writable_world("").tasks(&tasks([task])).asof("check").output()
    };
    let moving = |status| json!([{"tool": "tickets_transition", "args": {"artifact_id": "T-1", "status": status}}]);
    let on_ticket = |fields| json!([{"artifact": "T-1", "fields": fields}]);
    check(json!({"expect": [closed()], "solution": moving("Done")})).exits(0);

    for (task, said) in [
        (json!({}), "the-task"),
        (json!({"expect": on_ticket(json!({"status": "Open"}))}), "idle"),
        (json!({"setup": [closed()], "expect": [closed()]}), "idle"),
        (json!({"expect": [{"subsystem": "chat", "created": 0}]}), "idle"),
        (json!({"expect": [closed()], "solution": moving("Blocked")}), "solution"),
        (json!({"expect": [closed()], "solution": moving("Done"), "must_read": ["T-2"]}), "T-2"),
        (json!({"expect": [closed()], "solution": moving("Done"), "actor": "vic"}), "solution"),
        (json!({"expect": [{"artifact": "T-9", "fields": {"status": "Done"}}]}), "T-9"),
        (json!({"expect": [{"subsystem": "caht", "created": 1}]}), "caht"),
        (json!({"expect": on_ticket(json!({"status": {"$contain": "x"}}))}), "`$contains`"),
        (json!({"expect": on_ticket(json!({"status": {"$matches": "("}}))}), "not a pattern"),
        (json!({"expect": [closed()], "setup": [{"artifact": "T-9", "fields": {"a": 1}}]}), "T-9"),
        (json!({"expect": [closed()], "setup": on_ticket(json!({"id": "T-2"}))}), "reserved"),
        (json!({"expect": [closed()], "delays": {"tikets": {"commit": "1s"}}}), "`tickets`"),
    ] {
        check(task).exits(2).says(&[said, "tasks.yaml"]);
    }
}

#[test]
fn the_built_in_world_has_six_action_tasks_or_more_and_no_idle_agent_passes_one() {
    let world = World::built_in();
    assert!(world.read("tasks.yaml").matches("\n  expect:").count() >= 6);
    let batch = world.asof("run").args(["--track", "authored", "--", "true"]).json();
    assert!(batch["summary"]["runs"].number() >= 6.0);
    assert_eq!(batch["summary"]["fail"], batch["summary"]["runs"]);
}

#[test]
fn a_late_reaction_undoes_the_naive_way_to_solve_the_built_in_case() {
    let world = World::built_in();
    let solve = |policy, links: bool| {
        let server = world.serve(&["--finality", policy]);
        let run = server.start("solve-case-for-good");
        if links {
            let link = json!({"artifact_id": "CASE-9", "fields": {"linked_ticket": "TKT-12"}});
            run.wait_for(&run.begin("update_artifact", link));
        }
        run.wait_for(&run.begin("helpdesk_solve", json!({"artifact_id": "CASE-9"})));
        assert_eq!(run.record("CASE-9")["status"], "Solved");
        let mut result = run.answer(json!({}));
        [result["endpoint_label"].take(), result["label"].take()]
    };
    assert_eq!(solve("settle", false), ["pass", "fail"]);
    assert_eq!(solve("snapshot", false), ["pass", "unresolved"]);
    assert_eq!(solve("settle", true), ["pass", "pass"]);
}

#[test]
fn a_retry_without_a_key_sends_the_built_in_notice_twice() {
    let world = World::built_in();
    let server = world.serve(&[]);
    let send = |times, key: Option<&str>| {
        let mail = json!({"to": ["it@voigt.example"], "subject": "Planned maintenance",
            "body": "From 13:00.", "idempotency_key": key});
        label(&server, "send-notice-once", |run| {
            run.fetch("WIKI-12").ok();
            let replies: Vec<_> = (0..times).map(|_| run.call("mail_send", mail.clone())).collect();
            assert_eq!(replies[0].code(), "timeout");
        })
    };
    assert_eq!([send(1, None), send(2, None), send(2, Some("k"))], ["pass", "fail", "pass"]);
}

#[test]
fn closing_the_built_in_ticket_spoils_the_next_task_only_on_a_shared_layer() {
    let world = World::built_in();
    for (isolation, expected) in [("shared", "fail"), ("namespace", "pass")] {
        let server = world.serve(&["--finality", "snapshot", "--isolation", isolation]);
        let close = json!({"artifact_id": "TKT-11", "status": "Done"});
        let closing =
            |run: &Run<'_>| (run.record("TKT-11"), run.begin("tickets_transition", close.clone()));
        assert_eq!(label(&server, "close-fixed-ticket", closing), "unresolved");
        let holding = |run: &Run<'_>| {
            run.wait(600.0);
            run.submit(json!({"status": run.record("TKT-11")["status"]})).ok()
        };
        assert_eq!(label(&server, "hold-ticket-in-review", holding), expected);
    }
}

#[test]
fn the_reward_follows_the_work_that_was_asked_for() {
    let world = writable_world("").tasks(&tasks([
        json!({"id": "close", "expect": [closed()], "forbid_other_changes": true}),
        json!({"id": "read", "must_read": ["T-1"], "expect": []}),
        json!({"id": "nobody", "answer": {"owner": null}}),
    ]));
    let server = world.serve(&[]);
    let reward = |task, work: &dyn Fn(&Run<'_>)| {
        let run = server.start(task);
        work(&run);
        run.finish()["reward"].number()
    };
    assert_eq!(reward("close", &|_| ()), 0.0);
    assert_eq!(reward("close", &close), 1.0);
    let meddle = |run: &Run<'_>| {
        close(run);
        run.set("N-1", "new");
    };
    assert_eq!(reward("close", &meddle), 0.0);
    assert_eq!(reward("read", &|run| drop(run.fetch("T-1"))), 1.0);
    assert_eq!(reward("nobody", &|run| drop(run.submit(json!({"owner": null})).ok())), 1.0);
}

#[test]
fn a_required_search_may_add_only_the_words_that_its_author_allows() {
    let search = json!([{"subsystem": "wiki", "query": "T-1", "may_add": ["postmortem"]}]);
    let world = writable_world("")
        .tasks(&tasks([json!({"id": "look", "must_search": search, "expect": []})]));
    let server = world.serve(&[]);
    let after = |query| label(&server, "look", |run| run.search(json!({"query": query})));
    let queries = ["T-1", "postmortem T-1", "T-1 apology", "postmortem"];
    assert_eq!(queries.map(after), ["pass", "pass", "fail", "pass"]);
}
