//! The store: what is in it before a reply is sent, what is kept out, and what can be read back.

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use asof_tests::{Expect, Request, Scratch, Signal, Value, World, asof, eventually, json};

use crate::fixtures::gated;

fn entries(store: &str) -> Vec<Value> {
    asof(["trace", store, "--format", "jsonl"]).succeeds().json_lines()
}

#[test]
fn score_reproduces_every_result_with_the_world_deleted_and_changes_nothing() {
    let kept = Scratch::new();
    for (agent, gate) in [("careful", "enforce"), ("hasty", "enforce"), ("snoop", "monitor")] {
        let (world, store) = (World::built_in(), kept.path(&format!("{agent}.db")));
        let flags = ["--agent", agent, "--gate", gate, "--sample", "16", "--store", &store];
        let batch = world.asof("run").args(flags).json();
        assert_eq!(batch["runs"].items().len(), 16);
        drop(world);
        let bytes = fs::read(&store).unwrap();
        let scored = asof(["score", &store]).json();
        for part in ["runs", "summary", "by_track", "seal"] {
            assert_eq!(scored[part], batch[part], "{agent}: {part}");
        }
        assert!(fs::read(&store).unwrap() == bytes, "scoring changed the store");
    }
}

#[test]
fn an_episode_adds_at_most_five_kilobytes_and_a_record_is_stored_once() {
    let world = World::built_in();
    let store = world.beside("runs.db");
    let [few, many] = [1, 40].map(|episodes| {
        let server = world.serve(&["--store", &store]);
        for _ in 0..episodes {
            let run = server.start("order-cut-off");
            run.call("get_brief", json!({})).ok();
            run.search(json!({"query": "order"})).ok();
            run.fetch("WIKI-2").ok();
            assert_eq!(run.answer(json!({"cut_off": "17:15"}))["label"], "pass");
        }
        server.stop().exits(0);
        fs::read(&store).unwrap()
    });
    assert!(many.len() - few.len() <= 40 * 5000, "{} after {}", many.len(), few.len());
    let fact = "daily deadline for amendments";
    assert_eq!(String::from_utf8_lossy(&many).matches(fact).count(), 1);
    assert_eq!(json!(entries(&store)).to_string().matches(fact).count(), 41);
}

#[test]
fn every_call_that_got_its_reply_survives_a_kill() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store, "--max-calls", "4000"]);
    let url = format!("{}/tools/search_artifacts", server.start(gated::TASK).url);
    let replies = AtomicUsize::new(0);
    let caller = |name: usize| {
        let queries = (0..1000).map(|n| format!("q{name}x{n}"));
        let is_answered = |query: &String| {
            let reply = Request::post(&url, json!({"query": query}).to_string()).try_send();
            replies.fetch_add(1, Ordering::Relaxed);
            reply.is_ok_and(|reply| reply.status == 200)
        };
        queries.take_while(is_answered).collect::<Vec<_>>()
    };
    let answered = thread::scope(|scope| {
        let callers = [0, 1, 2, 3].map(|name| scope.spawn(move || caller(name)));
        eventually("200 replies", || (replies.load(Ordering::Relaxed) >= 200).then_some(()));
        server.end(Signal::SIGKILL);
        callers.map(|caller| caller.join().unwrap()).concat()
    });
    assert!(answered.len() >= 200);

    let entries = entries(&store);
    let stored: Vec<_> = entries.iter().filter_map(|e| e["arguments"]["query"].as_str()).collect();
    for query in answered {
        assert!(stored.contains(&&*query), "{query} was answered but not stored");
    }
    let scored = asof(["score", &store, "--json"]).output().exits(3).json();
    assert_eq!(scored["runs"].each("label"), ["error"]);
}

#[test]
fn no_credential_reaches_the_store_or_any_output() {
    const SENTINEL: &str = "hunter2-7f3a9c41";
    let (world, kept) = (gated::world(), Scratch::new());
    let store = kept.path("runs.db");
    let server = world.serve(&["--store", &store]);
    let run = server.start(gated::TASK);
    let (signature, token) = (run.url[run.url.len() - 32..].to_owned(), server.admin_token.clone());
    let update = |fields| json!({"artifact_id": "T-1", "fields": fields});
    run.post("/tools/search_artifacts", format!(r#"{{"password": "{SENTINEL}", "que"#));
    run.search(json!({"query": "ordinary words", "api_key": SENTINEL}));
    let nested = json!({"hook": [{"headers": {"Authorization": format!("Bearer {SENTINEL}")}}]});
    run.call("update_artifact", update(nested)).ok();
    run.call("update_artifact", update(json!({"body": format!("{} {token}", run.url)}))).ok();
    assert!(run.search(json!({"artifact_type": SENTINEL})).message().contains(SENTINEL));
    Request::get(&format!("{}/brief", run.url)).header("x-api-key", SENTINEL).send().ok();
    let result = run.answer(json!({"status": "Triaged", "reasoning": run.url}));

    let mut outputs = vec![result.to_string(), json!(run.trace()).to_string()];
    outputs.push(server.stop().stderr);
    for command in [&["trace", "--keys"][..], &["trace", "--format", "jsonl"], &["score", "--json"]]
    {
        outputs.push(asof(command).arg(&store).succeeds().to_string());
    }
    let stored = kept.read("runs.db");
    assert!(stored.contains("ordinary words"));
    for output in outputs.iter().chain([&stored]) {
        for secret in [SENTINEL, &signature, &token] {
            let around = output
                .find(secret)
                .map(|at| &output[output.floor_char_boundary(at.saturating_sub(200))..]);
            assert!(around.is_none(), "a secret got out: {:.400}", around.unwrap());
        }
    }
}

#[test]
fn keys_are_printed_only_with_the_flag() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    let run = server.start(gated::TASK);
    let served = json!([server.tasks(), run.brief(), run.get("/tools").ok(), run.trace()]);
    assert!(!served.to_string().contains("Triaged"), "{served}");
    server.stop();
    let path = world.path();
    for command in [
        &["tasks", &path][..],
        &["tasks", &path, "--json"],
        &["trace", &store],
        &["trace", &store, "--format", "jsonl"],
    ] {
        assert!(!asof(command).succeeds().mentions("Triaged"), "{command:?}");
        asof(command).arg("--keys").succeeds().says(&["Triaged"]);
    }
}

#[test]
fn trace_prints_what_the_server_served_for_one_run_or_all() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    let (honest, nosy) = (server.start(gated::TASK), server.start(gated::TASK));
    gated::solve(&honest);
    nosy.fetch("T-9");
    nosy.finish();

    let one = asof(["trace", &store, "--run", &nosy.id, "--format", "jsonl"]).succeeds();
    assert_eq!(one.json_lines(), nosy.trace());
    let kinds = json!(one.json_lines());
    assert_eq!(kinds.each("kind")[..3], ["start", "call", "endpoint"]);
    assert!(one.json_lines().iter().all(|entry| entry["version"] == 1 && entry["at"].is_string()));

    asof(["trace", &store]).succeeds().says(&[&honest.id, &nosy.id, "submit_answer"]);
    let text = asof(["trace", &store, "--run", &nosy.id]).succeeds();
    assert!(!text.says(&["fetch_artifact", "T-9", "horizon"]).mentions(&honest.id));
    asof(["trace", &store, "--run", "run-none"]).output().exits(2).says(&["run-none"]);
}

#[test]
fn several_servers_append_to_one_store() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let servers = [(); 2].map(|()| world.serve(&["--store", &store]));
    thread::scope(|scope| {
        for (server, first) in servers.iter().zip([10, 20]) {
            scope.spawn(move || {
                for trial in first..first + 5 {
                    gated::solve(&server.open(json!({"task_id": gated::TASK, "trial": trial})));
                }
            });
        }
    });
    for server in servers {
        server.stop().exits(0);
    }
    assert_eq!(asof(["score", &store]).json()["summary"]["pass"], 10);
}
