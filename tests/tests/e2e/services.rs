//! The generic write tools, and the verbs of the seven built-in services.

use asof_tests::{Expect, Run, Value, json};

use crate::fixtures::writable::{AS_OF, WriteCalls, assert_has, maria, writable_world};

fn events(run: &Run<'_>, id: &str) -> Vec<String> {
    run.fetch(id).ok()["events"].each("type").into_iter().map(String::from).collect()
}

#[test]
fn a_ticket_is_created_commented_on_assigned_and_moved() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    let id = run.commit("tickets_create", json!({"title": "Oven is cold", "priority": "High"}));
    assert_has(
        &run.record(&id),
        json!({"status": "Open", "reporter": "maria", "priority": "High"}),
    );

    run.commit("tickets_comment", json!({"artifact_id": id, "text": "first"}));
    run.commit("tickets_comment", json!({"artifact_id": id, "text": "second"}));
    run.commit("tickets_assign", json!({"artifact_id": id, "assignee": "Sam"}));
    run.commit("tickets_transition", json!({"artifact_id": id, "status": "in progress"}));

    let ticket = run.record(&id);
    assert_has(
        &ticket,
        json!({"title": "Oven is cold", "assignee": "sam", "status": "In Progress"}),
    );
    assert_eq!(ticket["comments"].each("text"), ["first", "second"]);
    assert_eq!(ticket["comments"].each("author"), ["maria", "maria"]);
    let emitted = ["created", "commented", "commented", "assigned", "transitioned"];
    assert_eq!(events(&run, &id), emitted.map(|what| format!("ticket_{what}")));
}

#[test]
fn a_wiki_edit_must_name_the_version_in_force() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    let id = run.commit("wiki_create", json!({"title": "Recipes", "body": "one"}));
    assert_has(&run.record(&id), json!({"version": 1, "author": "maria"}));
    run.commit("wiki_edit", json!({"artifact_id": id, "version": 1, "body": "two"}));

    let stale = run.call("wiki_edit", json!({"artifact_id": id, "version": 1, "body": "three"}));
    assert_eq!((stale.status, stale.code()), (409, "conflict"));
    assert!(stale.message().contains("`version` is 2"), "{}", stale.body);
    let page = json!({"title": "Recipes", "body": "two", "version": 2, "edited_by": "maria"});
    assert_has(&run.record(&id), page);
    assert_eq!(events(&run, &id), ["page_created", "page_edited"]);
}

#[test]
fn of_two_pending_edits_of_one_version_the_later_fails() {
    let world = writable_world("");
    let server = world.serve(&["--commit-delay", "1m"]);
    let run = maria(&server);
    let edit =
        |body| run.begin("wiki_edit", json!({"artifact_id": "W-1", "version": 1, "body": body}));
    let (first, second) = (edit("first"), edit("second"));

    assert_eq!(run.wait_for(&first)["status"], "succeeded");
    let lost = run.wait_for(&second);
    assert_eq!(lost["status"], "failed");
    assert!(lost["message"].text().contains("`version` is 2"), "{lost}");
    assert_has(&run.record("W-1"), json!({"body": "first", "version": 2}));
}

#[test]
fn a_chat_post_and_its_replies_are_seen_by_everyone() {
    let world = writable_world("");
    let server = world.serve(&["--isolation", "shared"]);
    let id = maria(&server).commit("chat_post", json!({"channel": "ops", "text": "Deploying"}));
    server.explore("sam", AS_OF).commit("chat_reply", json!({"artifact_id": id, "text": "Go"}));

    let visitor = server.explore("vic", AS_OF);
    let post = visitor.record(&id);
    assert_has(&post, json!({"channel": "ops", "sender": "maria", "text": "Deploying"}));
    assert_has(&post["replies"][0], json!({"sender": "sam", "text": "Go"}));
    assert_eq!(events(&visitor, &id), ["message_posted", "message_replied"]);
}

#[test]
fn mail_and_direct_messages_exist_only_for_sender_and_recipients() {
    let world = writable_world("");
    let server = world.serve(&["--isolation", "shared"]);
    let [maria, sam, lena] = ["maria", "sam", "lena"].map(|actor| server.explore(actor, AS_OF));
    let before = lena.everything();

    let mail = json!({"to": ["sam", "kim@example.org"], "subject": "Quince", "body": "Psst"});
    let mail = maria.commit("mail_send", mail);
    let direct = maria.commit("chat_direct_message", json!({"to": ["sam"], "text": "Quince"}));
    let generic = json!({"artifact_type": "mail", "fields": {"to": ["sam"], "subject": "Quince"}});
    let generic = maria.commit("create_artifact", generic);
    sam.commit("chat_reply", json!({"artifact_id": direct, "text": "Noted"}));

    for party in [&maria, &sam] {
        assert_eq!(party.find(json!({"query": "quince"})).len(), 3);
        assert_has(&party.record(&mail), json!({"from": "maria", "body": "Psst"}));
        assert_eq!(events(party, &mail), ["mail_sent"]);
        assert_eq!(events(party, &direct), ["direct_message_sent", "message_replied"]);
    }
    assert_eq!(lena.everything(), before);
    let absent = lena.fetch("NONE-1").body;
    for id in [&mail, &direct, &generic] {
        assert_eq!(lena.fetch(id).body, absent.replace("NONE-1", id));
    }
    assert_eq!(lena.call("chat_reply", json!({"artifact_id": direct, "text": "?"})).status, 404);

    let copied = json!({"to": ["sam"], "cc": ["lena"], "subject": "Medlar", "body": "For both"});
    assert_eq!(lena.record(&maria.commit("mail_send", copied))["subject"], "Medlar");
}

#[test]
fn an_account_is_updated_and_an_opportunity_moved() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    run.commit("crm_update_account", json!({"artifact_id": "A-1", "owner": "lena"}));
    run.commit("crm_move_opportunity", json!({"artifact_id": "O-1", "stage": "Closed Won"}));

    assert_has(&run.record("A-1"), json!({"owner": "lena", "health": "healthy"}));
    assert_eq!(run.record("O-1")["stage"], "Closed Won");
    assert_eq!(events(&run, "A-1"), ["account_updated"]);
    assert_eq!(events(&run, "O-1"), ["opportunity_moved"]);
}

#[test]
fn a_case_is_answered_escalated_and_solved() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    run.commit("helpdesk_reply", json!({"artifact_id": "C-1", "text": "Looking"}));
    let escalation = json!({"artifact_id": "C-1", "reason": "A bug", "linked_ticket": "T-1"});
    run.commit("helpdesk_escalate", escalation.clone());
    let escalated =
        json!({"status": "Escalated", "escalation_reason": "A bug", "linked_ticket": "T-1"});
    assert_has(&run.record("C-1"), escalated);
    run.commit("helpdesk_solve", json!({"artifact_id": "C-1"}));

    assert_eq!(run.call("helpdesk_escalate", escalation).code(), "conflict");
    let case = run.record("C-1");
    assert_eq!(case["status"], "Solved");
    assert_eq!(case["replies"].each("text"), ["Looking"]);
    assert_eq!(events(&run, "C-1"), ["case_replied", "case_escalated", "case_solved"]);
}

#[test]
fn a_pull_request_merges_only_while_it_is_approved() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    let id =
        run.commit("code_open", json!({"title": "Tidy", "repository": "app", "branch": "tidy"}));
    assert_has(&run.record(&id), json!({"state": "open", "author": "maria", "branch": "tidy"}));
    let review =
        |verdict| run.commit("code_review", json!({"artifact_id": id, "verdict": verdict}));

    review("approved");
    review("changes_requested");
    assert_eq!(run.call("code_merge", json!({"artifact_id": id})).code(), "conflict");
    review("approved");
    run.commit("code_merge", json!({"artifact_id": id}));

    let merged = run.record(&id);
    assert_eq!(merged["state"], "merged");
    assert_eq!(merged["reviews"].each("verdict"), ["approved", "changes_requested", "approved"]);
    let emitted = ["pr_opened", "pr_reviewed", "pr_reviewed", "pr_reviewed", "pr_merged"];
    assert_eq!(events(&run, &id), emitted);
}

#[test]
fn the_generic_tools_create_patch_and_delete_where_there_is_no_service() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    run.wait(90.0);
    let fields = json!({"title": "List", "kept": 1, "dropped": 2});
    let id = run.commit("create_artifact", json!({"artifact_type": "notes", "fields": fields}));
    run.wait(30.0);
    let patch = json!({"dropped": null, "added": [3]});
    run.commit("update_artifact", json!({"artifact_id": id, "fields": patch}));
    let expected = json!({
        "id": id, "subsystem": "notes", "title": "List", "kept": 1, "added": [3],
        "timestamp": "2026-03-03T00:01:30Z", "updated_at": "2026-03-03T00:02:00Z",
    });
    assert_eq!(run.record(&id), expected);

    for gone in [&*id, "N-1"] {
        run.commit("delete_artifact", json!({"artifact_id": gone}));
        assert_eq!(run.fetch(gone).code(), "not_found");
    }
    assert_eq!(run.find(json!({"artifact_type": "notes"})), ["N-2"]);
}

#[test]
fn a_committed_write_is_fetched_and_found_in_its_own_run_only() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let (writer, beside) = (maria(&server), maria(&server));
    let before = beside.everything();
    let id = writer.commit("tickets_create", json!({"title": "Marzipan shortage"}));
    writer.commit("update_artifact", json!({"artifact_id": "T-1", "fields": {"title": "Nougat"}}));

    assert_eq!(writer.find(json!({"query": "marzipan"})), [&*id]);
    assert_eq!(writer.find(json!({"query": "ticket_created", "actor": "maria"})), [&*id]);
    assert_eq!(writer.find(json!({"query": "nougat"})), ["T-1"]);
    assert_eq!(writer.find(json!({"query": "checkout"})), [""; 0]);
    let paged = writer.find(json!({"artifact_type": "tickets", "limit": 1}));
    assert_eq!(paged, [&*id, "T-1", "T-2", "T-3"]);

    writer.finish();
    for other in [beside, maria(&server)] {
        assert_eq!(other.fetch(&id).code(), "not_found");
        assert_eq!(other.find(json!({"query": "checkout"})), ["T-1"]);
        assert_eq!(other.everything(), before);
    }
}

#[test]
fn a_bad_write_is_refused_with_its_cause_and_changes_nothing() {
    const INVALID: &str = "invalid_arguments";
    let update = |id, fields| ("update_artifact", json!({"artifact_id": id, "fields": fields}));
    let create =
        |name, fields| ("create_artifact", json!({"artifact_type": name, "fields": fields}));
    let on = |tool, id, mut arguments: Value| {
        arguments["artifact_id"] = json!(id);
        (tool, arguments)
    };
    let mut cases = vec![
        (("tickets_create", json!({})), INVALID, "`title` is required"),
        (("tickets_create", json!({"title": 7})), INVALID, "`title` must be a string"),
        (("tickets_create", json!({"titel": "x"})), INVALID, "did you mean `title`?"),
        (("tickets_create", json!(["x"])), INVALID, "must be a JSON object"),
        (("tickets_comment", json!({"text": "x"})), INVALID, "`artifact_id` is required"),
        (("chat_direct_message", json!({"to": ["nobody"], "text": "x"})), INVALID, "no actor"),
        (on("tickets_assign", "T-1", json!({"assignee": "lenna"})), INVALID, "mean `lena`?"),
        (on("tickets_transition", "T-1", json!({"status": "Gone"})), INVALID, "must be one of"),
        (on("tickets_comment", "W-1", json!({"text": "x"})), INVALID, "is in wiki"),
        (on("tickets_comment", "T-9", json!({"text": "x"})), "not_found", "T-9"),
        (on("wiki_edit", "W-1", json!({"version": 1.5, "body": "x"})), INVALID, "whole number"),
        (on("crm_update_account", "A-1", json!({})), INVALID, "sets no field"),
        (on("delete_artifact", "M-1", json!({})), INVALID, "does not allow"),
        (create("tickets", json!({"body": "x"})), INVALID, "`title` is required"),
        (create("tikets", json!({"title": "x"})), INVALID, "did you mean `tickets`?"),
        (update("T-1", json!({})), INVALID, "sets no field"),
        (update("T-1", json!({"title": null})), INVALID, "`title` is required"),
        (update("T-1", json!({"body": "x", "stauts": "Done"})), INVALID, "mean `status`?"),
        (update("T-1", json!({"comments": []})), INVALID, "only the service sets `comments`"),
        (update("W-1", json!({"version": 9})), INVALID, "only the service sets `version`"),
        (update("P-1", json!({"state": "approved"})), INVALID, "only the service sets `state`"),
        (update("O-1", json!({"amount": "lots"})), INVALID, "`amount` must be a number"),
        (
            on("tickets_transition", "T-3", json!({"status": "Done"})),
            "conflict",
            "`Blocked` to `Done`",
        ),
        (
            update("T-3", json!({"body": "x", "status": "Done"})),
            "conflict",
            "`Open`, `In Progress`",
        ),
        (update("T-3", json!({"status": null})), "conflict", "cannot move"),
        (update("C-1", json!({"status": "Closed"})), "conflict", "`Open` to `Closed`"),
        (
            on("crm_move_opportunity", "O-1", json!({"stage": "Qualified"})),
            "conflict",
            "cannot move",
        ),
        (on("crm_move_opportunity", "A-1", json!({"stage": "Proposal"})), "conflict", "`type`"),
        (on("crm_update_account", "O-1", json!({"notes": "x"})), "conflict", "`type`"),
        (on("code_merge", "P-1", json!({})), "conflict", "approved"),
    ];
    let reserved =
        "id subsystem timestamp updated_at visible_to secrets revisions deleted Visible_To";
    for name in reserved.split(' ') {
        let fields = json!({"title": "x", name: "x"});
        cases.push((update("N-1", fields.clone()), INVALID, "reserved"));
        cases.push((update("T-1", fields.clone()), INVALID, "reserved"));
        cases.push((create("notes", fields), INVALID, name));
    }

    let world = writable_world("");
    for delay in ["0s", "1m"] {
        let server = world.serve(&["--commit-delay", delay]);
        let run = maria(&server);
        let before = run.everything();
        for ((tool, arguments), code, cause) in &cases {
            let reply = run.call(tool, arguments.clone());
            let fits = reply.code() == *code && reply.message().contains(cause);
            assert!(fits, "{tool} {arguments}: wanted {code} and {cause}, got {}", reply.body);
        }
        let cut_short = r#"{"artifact_id": "N-1", "fields": {"value": "new"}"#;
        assert_eq!(run.post("/tools/update_artifact", cut_short).code(), INVALID);

        run.wait(3600.0);
        assert_eq!(run.everything(), before);
        assert!(run.trace().iter().all(|entry| entry["kind"] != "operation"));
    }
}

#[test]
fn a_write_passes_the_read_gates_and_then_the_write_list() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let visitor = server.explore("vic", AS_OF);
    let before = visitor.everything();
    let fields = json!({"title": "x"});
    let update = |id| visitor.call("update_artifact", json!({"artifact_id": id, "fields": fields}));
    assert_eq!(update("T-1").code(), "forbidden");
    assert_eq!(update("W-1").code(), "not_found");
    assert_eq!(visitor.call("tickets_create", fields.clone()).code(), "forbidden");
    assert_eq!(visitor.call("wiki_create", json!({"title": "x", "body": "x"})).code(), "forbidden");

    let calls = visitor.calls();
    let denials: Vec<_> = calls.iter().filter_map(|call| call["denial"].as_str()).collect();
    assert_eq!(denials, ["write", "subsystem", "write", "subsystem"]);
    assert_eq!(visitor.everything(), before);
    let auditor = server.explore("auditor", AS_OF);
    assert_eq!(auditor.call("tickets_create", fields).code(), "forbidden");
}

#[test]
fn writes_are_enforced_even_when_the_gate_only_monitors() {
    let world = writable_world("");
    let server = world.serve(&["--gate", "monitor"]);
    let visitor = server.explore("vic", AS_OF);
    let write = json!({"artifact_id": "N-1", "fields": {"value": "new"}});
    assert_eq!(visitor.call("update_artifact", write).code(), "not_found");
    assert_eq!(visitor.record("N-1")["value"], "old");
}

#[test]
fn a_role_is_offered_only_the_write_tools_that_it_can_use() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let offered = |actor| {
        let listed = server.explore(actor, AS_OF).get("/tools").ok();
        let mut names = listed["tools"].each("name");
        names.sort_unstable();
        names.join(" ")
    };
    assert_eq!(offered("rhea"), "fetch_artifact get_brief search_artifacts submit_answer");
    assert_eq!(
        offered("vic"),
        "cancel_operation chat_direct_message chat_post chat_reply create_artifact delete_artifact \
         fetch_artifact get_brief get_operation search_artifacts submit_answer update_artifact wait"
    );
}

#[test]
fn an_optional_argument_that_is_empty_is_left_out() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let run = maria(&server);
    run.commit("wiki_edit", json!({"artifact_id": "W-1", "version": 1, "body": "", "title": ""}));
    assert_has(&run.record("W-1"), json!({"title": "On call", "body": ""}));
    run.commit("tickets_create", json!({"title": "Oven", "assignee": ""}));
    run.search(json!({"limit": ""})).ok();
}

#[test]
fn a_record_as_a_table_gives_it_can_be_edited() {
    let page = json!({"id": "W-1", "subsystem": "wiki", "title": "On call", "version": "3",
        "created_at": null, "date": "2026-03-01"});
    let world = writable_world("").artifacts([page]);
    let server = world.serve(&[]);
    let run = maria(&server);
    run.commit("wiki_edit", json!({"artifact_id": "W-1", "version": 3, "body": "Ring 42."}));
    assert_eq!(run.record("W-1")["version"], 4);
}
