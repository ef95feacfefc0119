//! SIGKILL at seeded moments.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::{Duration, Instant},
};

use asof_tests::{Expect, Request, Signal, Value, World, asof, eventually, json};

use super::entries;
use crate::fixtures::gated;

fn draw(purpose: &str, round: u32, below: u32) -> u32 {
    let hash = blake3::hash(format!("{purpose} {round}").as_bytes());
    u32::from_le_bytes(*hash.as_bytes().first_chunk().unwrap()) % below
}

/// What the clients were told before the kills.
#[derive(Default)]
struct Acknowledged {
    /// A run's id, a tool and its reply.
    calls: Vec<String>,
    results: Vec<Value>,
}

struct Client<'a> {
    url: &'a str,
    bearer: &'a str,
    replies: &'a AtomicU32,
    acknowledged: Acknowledged,
}

impl Client<'_> {
    fn post(&self, url: &str, body: &Value) -> Option<Value> {
        let request = Request::post(url, body.to_string()).header("authorization", self.bearer);
        let reply = request.try_send().ok().filter(|reply| reply.status == 200)?;
        self.replies.fetch_add(1, Ordering::Relaxed);
        Some(reply.json)
    }

    /// `None` once the server is gone.
    fn solve(&mut self) -> Option<()> {
        let run = self.post(&format!("{}/v1/runs", self.url), &json!({"task_id": gated::TASK}))?;
        let (id, url) = (run["run_id"].text(), run["url"].text());
        // Long enough to take several pages of the store.
        let fields = json!({"title": "Pump log", "body": "drip ".repeat(2000)});
        for (tool, arguments) in [
            ("search_artifacts", json!({"query": "pump"})),
            ("fetch_artifact", json!({"artifact_id": "T-1"})),
            ("create_artifact", json!({"artifact_type": "tickets", "fields": fields})),
            ("submit_answer", json!({"answer": gated::right_answer()})),
        ] {
            let reply = self.post(&format!("{url}/tools/{tool}"), &arguments)?;
            self.acknowledged.calls.push(json!([id, tool, reply]).to_string());
        }
        let result = self.post(&format!("{}/v1/runs/{id}/finish", self.url), &json!({}))?;
        self.acknowledged.results.push(result);
        Some(())
    }
}

fn kill_under_load(world: &World, store: &str, round: u32, acknowledged: &mut Acknowledged) {
    let server = world.serve(&["--store", store]);
    let (url, bearer) = (server.url.clone(), format!("Bearer {}", server.admin_token));
    let replies = AtomicU32::new(0);
    let load = || {
        let acknowledged = Acknowledged::default();
        let mut client = Client { url: &url, bearer: &bearer, replies: &replies, acknowledged };
        while client.solve().is_some() {}
        client.acknowledged
    };
    thread::scope(|scope| {
        let clients = [(); 3].map(|()| scope.spawn(load));
        let enough = 1 + draw("replies", round, 30);
        eventually("the load", || (replies.load(Ordering::Relaxed) >= enough).then_some(()));
        thread::sleep(Duration::from_micros(draw("pause", round, 2000).into()));
        assert_eq!(server.end(Signal::SIGKILL).code, None, "it had ended by itself");
        for client in clients {
            let Acknowledged { calls, results } = client.join().unwrap();
            acknowledged.calls.extend(calls);
            acknowledged.results.extend(results);
        }
    });
}

#[test]
fn a_hundred_kills_under_load_lose_no_answered_call_and_the_store_always_verifies() {
    let world = gated::world();
    let (mut calls, mut results, mut cut_off) = (0, 0, 0);
    // Each store is killed five times, so that most servers start on what a kill left.
    for first in (0..100).step_by(5) {
        let (store, mut acknowledged) =
            (world.beside(&format!("{first}.db")), Acknowledged::default());
        for round in first..first + 5 {
            kill_under_load(&world, &store, round, &mut acknowledged);
            asof(["verify", &store]).succeeds();
        }
        let call =
            |entry: &Value| json!([entry["run_id"], entry["tool"], entry["reply"]]).to_string();
        let stored: BTreeSet<_> = entries(&store).iter().map(call).collect();
        for call in &acknowledged.calls {
            assert!(stored.contains(call), "answered but not stored: {call:.300}");
        }
        let scored = asof(["score", &store, "--json"]).output().json();
        let labels = scored["runs"].each("label");
        assert!(labels.iter().all(|label| ["pass", "error"].contains(label)), "{labels:?}");
        for result in &acknowledged.results {
            assert!(scored["runs"].items().contains(result), "graded otherwise: {result}");
        }
        (calls, results) = (calls + acknowledged.calls.len(), results + acknowledged.results.len());
        cut_off += labels.iter().filter(|label| **label == "error").count();
    }
    assert!(calls > 500 && results > 20 && cut_off > 50, "{calls} {results} {cut_off}");
}

#[test]
fn a_kill_while_the_store_is_opened_or_sealed_leaves_it_sound() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let start = Instant::now();
    let server = world.serve(&["--store", &store]);
    let starting = start.elapsed();
    gated::solve(&server.start(gated::TASK));
    server.stop().exits(0);

    for round in 0..8 {
        let mut process = world.asof("serve").args(["--store", &store]).spawn();
        thread::sleep(starting * (50 + draw("start", round, 50)) / 100);
        process.signal(Signal::SIGKILL);
        process.wait();
        asof(["verify", &store]).succeeds();

        let mut server = world.serve(&["--store", &store]);
        gated::solve(&server.start(gated::TASK));
        server.process.signal(Signal::SIGTERM);
        thread::sleep(Duration::from_micros(draw("stop", round, 8000).into()));
        server.end(Signal::SIGKILL);
        asof(["verify", &store]).succeeds();
    }
    assert_eq!(asof(["score", &store]).json()["summary"]["pass"], 9);
}

/// A kill would leave that journal behind, and no command that only reads could open the store.
#[test]
fn neither_opening_nor_sealing_a_store_makes_a_rollback_journal() {
    let world = gated::world();
    let store = world.beside("runs.db");
    for _ in 0..2 {
        let server = world.serve(&["--store", &store]);
        gated::solve(&server.start(gated::TASK));
        // SQLite follows no link to a journal, so it cannot make one here.
        drop(std::os::unix::fs::symlink("nowhere", format!("{store}-journal")));
        server.stop().exits(0);
        assert_eq!(std::fs::read(&store).unwrap()[18..20], [1, 1], "it is still in WAL mode");
    }
}
