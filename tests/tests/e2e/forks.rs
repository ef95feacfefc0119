//! Forks and peeks: what carries over, what is refused, and what the store makes of them.

use std::{fs, thread};

use asof_tests::{Expect, Server, Value, asof, eventually, json};

use crate::fixtures::{
    gated,
    ledger::ledger,
    shop::{self, shop},
    writable::{WriteCalls, maria, writable_world},
};

fn abort(server: &Server, id: &str) {
    server.post(&format!("/v1/runs/{id}/abort"), json!({"cause": "pruned"})).ok();
}

#[test]
fn evidence_violations_and_the_budget_carry_over() {
    let world = gated::world();
    let server = world.serve(&["--max-calls", "2"]);
    let parent = server.start(gated::TASK);
    let unread = parent.fork();
    parent.fetch("T-1").ok();
    let read = parent.fork();
    assert_eq!(parent.fetch("T-9").code(), "not_found");
    let snooped = parent.fork();
    assert_eq!(snooped.state()["forked_from"], *parent.id);
    assert_eq!(parent.finish()["forked_from"], Value::Null);

    assert_eq!(snooped.fetch("W-1").code(), "budget_exhausted");
    assert_eq!(read.fetch("W-1").ok()["calls_left"], 0);
    let [unread, read, snooped] =
        [unread, read, snooped].map(|fork| fork.answer(gated::right_answer()));
    assert_eq!(unread["findings"][0]["kind"], "missing_evidence");
    assert_eq!((read["label"].text(), read["forked_from"].text()), ("pass", &*parent.id));
    assert_eq!(snooped["violations"]["horizon"], 1);
    // A fork takes no trial of its own.
    assert_eq!(server.start(gated::TASK).finish()["trial"], 1);
}

#[test]
fn a_peek_settles_a_copy_and_stores_nothing() {
    let expect =
        json!([{"id": "set", "expect": [{"artifact": "N-1", "fields": {"value": "new"}}]}]);
    let world = writable_world("delays: {default: {commit: 1h}}")
        .tasks(&crate::fixtures::writable::tasks(expect));
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    let run = server.start("set");
    assert_eq!(run.peek().ok()["reward"].number(), 0.0);
    run.set("N-1", "new");
    let entries = || asof(["verify", &store]).json()["entries"].number();
    let (before, peeked) = (entries(), run.peek().ok());
    assert_eq!((peeked["label"].text(), peeked["endpoint_label"].text()), ("pass", "fail"));
    assert_eq!(entries(), before);
    assert_eq!((run.clock(), run.record("N-1")["value"].text()), (0, "old"));
}

#[test]
fn what_cannot_be_copied_is_refused_with_its_cause() {
    let (plain, with_environment) = (gated::world(), ledger(""));
    for (world, flags, task, cause) in [
        (&plain, &["--clock", "real"][..], gated::TASK, "--clock virtual"),
        (&plain, &["--isolation", "shared"], gated::TASK, "--isolation namespace"),
        (&plain, &["--isolation", "reset"], gated::TASK, "--isolation namespace"),
        (&with_environment, &[], "rent", "environment"),
    ] {
        let server = world.serve(flags);
        let run = server.start(task);
        for reply in [server.post("/v1/runs", json!({"fork": run.id})), run.peek()] {
            assert_eq!(reply.code(), "invalid_arguments");
            assert!(reply.message().contains(cause), "{}", reply.body);
        }
        assert_eq!(run.state()["state"], "open");
    }

    let server = plain.serve(&["--max-runs", "2"]);
    let refusal = |body: Value| server.post("/v1/runs", body).code().to_owned();
    let run = server.start(gated::TASK);
    assert_eq!(refusal(json!({"fork": "run-0"})), "not_found");
    assert_eq!(refusal(json!({"fork": run.id, "trial": 1})), "invalid_arguments");
    assert_eq!(refusal(json!({"fork": run.id, "task_id": gated::TASK})), "invalid_arguments");
    run.fork();
    assert_eq!(refusal(json!({"fork": run.id})), "rate_limited");
    run.submit(gated::right_answer()).ok();
    for _ in ["ended", "graded"] {
        assert_eq!(refusal(json!({"fork": run.id})), "run_finished");
        assert_eq!(run.peek().code(), "run_finished");
        run.finish();
    }
}

#[test]
fn a_run_is_not_copied_in_the_middle_of_a_call() {
    let world = shop("");
    let [begun, go_on] = ["begun", "go-on"].map(|name| world.beside(name));
    let pause = format!(
        "@write\ndef pause(ctx: Context) -> None:\n    'Stop halfway.'\n    ctx.update('O-1', {{'total': 1}})\n    \
         open({begun:?}, 'w').close()\n    while not os.path.exists({go_on:?}): time.sleep(0.01)\n"
    );
    let world = world.file("shop.py", format!("{}{pause}", shop::CODE));
    let server = world.serve(&[]);
    let run = server.explore("eva", shop::AS_OF);
    thread::scope(|scope| {
        scope.spawn(|| run.call("pause", json!({})).ok());
        eventually("the tool has begun", || fs::metadata(&begun).ok());
        assert_eq!(server.post("/v1/runs", json!({"fork": run.id})).code(), "conflict");
        assert_eq!(run.peek().code(), "conflict");
        fs::write(&go_on, "").unwrap();
    });
    assert_eq!(run.fork().record("O-1")["total"], 1);
}

#[test]
fn a_chain_of_forks_has_a_limit() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let first = maria(&server);
    first.set("N-1", "new");
    let last = (0..1000).fold(first, |run, _| run.fork());
    let refused = server.post("/v1/runs", json!({"fork": last.id}));
    assert!(refused.message().contains("at most 1000"), "{}", refused.body);
    assert_eq!(last.finish()["calls"], 1);
}

#[test]
fn a_fork_stores_neither_its_own_url_nor_what_its_parent_kept_out() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let parent = maria(&server);
    let fields = json!({"value": parent.url, "password": "correct horse"});
    parent.commit("update_artifact", json!({"artifact_id": "N-1", "fields": fields}));
    let fork = parent.fork();
    assert!(fork.fetch("N-1").body.contains("correct horse"));
    fork.set("N-2", &fork.url);
    let trace = json!(fork.trace()).to_string();
    let signature = |url: &str| url.rsplit('-').next().unwrap().to_owned();
    for secret in [signature(&parent.url), signature(&fork.url), "correct horse".into()] {
        assert!(!trace.contains(&secret), "{secret} is in {trace}");
    }
}

#[test]
fn a_store_with_forks_verifies_scores_and_exports_and_counts_none_of_them() {
    let world = gated::world();
    let [forked, plain] = ["forked.db", "plain.db"].map(|name| world.beside(name));
    let server = world.serve(&["--store", &plain]);
    gated::solve(&server.start(gated::TASK));
    server.stop();

    let server = world.serve(&["--store", &forked]);
    let parent = server.start(gated::TASK);
    parent.fetch("T-1").ok();
    let (snooping, pruned) = (parent.fork(), parent.fork());
    let passed = parent.answer(gated::right_answer());
    snooping.fetch("T-9");
    abort(&server, &pruned.id);
    let results = json!([passed, snooping.finish(), pruned.finish()]);
    assert_eq!(results.each("label"), ["pass", "fail", "error"]);
    let (served, fork) = (snooping.trace(), snooping.id.clone());
    let parent = parent.id.clone();
    server.stop().exits(0);

    // The parent has 6 entries, and the forks 5 and 4: the fetch of T-1 is there once.
    assert_eq!(asof(["verify", &forked]).json()["entries"], 6 + 5 + 4 + 1);
    let gates = ["--min-pass", "1", "--fail-on", "violation,agent_error"];
    let mut scored = asof(["score", &forked]).args(gates).json();
    assert_eq!(scored["runs"], results);
    assert_eq!(scored["summary"]["forks"].take(), 2);
    scored["summary"]["forks"] = 0.into();
    assert_eq!(scored["summary"], asof(["score", &plain]).json()["summary"]);
    let compared = |new: &str| asof(["compare", &plain, new, "--max-drop", "0"]).json();
    assert_eq!(compared(&forked), compared(&plain));

    let trace =
        |format: &str| asof(["trace", &forked, "--run", &fork, "--format", format]).succeeds();
    let entries = trace("jsonl").json_lines();
    assert_eq!(entries, served);
    assert_eq!(entries[0]["fork"], json!({"parent": parent, "seq": 2}));
    assert_eq!(entries[1]["reply"]["artifact"]["id"], "T-1");
    assert!(entries.iter().zip(0..).all(|(one, seq)| one["seq"] == seq && one["run_id"] == *fork));
    assert!(trace("text").stdout.contains(&format!("forked from {parent} before entry 2")));
    assert!(trace("otlp").stdout.contains(&parent));
    let steps = trace("atif").json_lines()[0]["steps"].take();
    let copied = steps.items().iter().map(|step| step["is_copied_context"] == true);
    assert_eq!(Vec::from_iter(copied), [true, true, false]);

    let [html, junit, csv] = ["r.html", "r.xml", "r.csv"].map(|name| world.beside(name));
    let files = ["--html", &html, "--junit", &junit, "--csv", &csv];
    assert!(asof(["report", &forked]).args(files).succeeds().stdout.contains("2 forks"));
    let [html, junit, csv] = [html, junit, csv].map(|path| fs::read_to_string(path).unwrap());
    assert!(html.contains(&format!(r#""parent":"{parent}""#)) && html.contains(&fork));
    assert!(html.contains(r#""summary":{"runs":1,"#), "the page counts a fork as a run");
    assert!(junit.contains(r#"tests="1" failures="0" errors="0""#), "{junit}");
    assert_eq!(csv.lines().filter(|row| row.ends_with(&format!("\"{parent}\""))).count(), 2);
}

#[test]
fn a_fork_does_not_replace_its_parents_error() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    let parent = server.start(gated::TASK);
    let fork = parent.fork();
    abort(&server, &parent.id);
    assert_eq!(gated::solve(&fork)["label"], "pass");
    let scored = asof(["score", &store, "--json"]).output().exits(3).json();
    assert_eq!(
        ["runs", "error", "earlier_attempts"].map(|name| scored["summary"][name].number()),
        [1.0, 1.0, 0.0]
    );
}
