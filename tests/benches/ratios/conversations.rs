//! What a turn costs, and what `until` adds to the start of a run.

use asof_tests::{Expect, Server, World, json};

use crate::{
    company::{Company, HUNDRED_THOUSAND, THOUSAND},
    comparison::Comparison,
    load::{CONNECTIONS, Load},
};

const ROUNDS: usize = 7;
const TURNS: usize = 1000;

pub(crate) fn turns() -> Vec<Comparison> {
    let turn = json!({"say": "And now?", "reply": {"$contains": "open"},
        "expect": [{"artifact": "N-1", "fields": {"state": "open"}}]});
    let task =
        json!({"id": "t", "actor": "ann", "as_of": "2026-03-02", "turns": vec![turn; TURNS]});
    let world = World::new("actors: {ann: staff}\nroles: {staff: {subsystems: [notes]}}")
        .artifacts([
            json!({"id": "N-1", "subsystem": "notes", "timestamp": "2026-03-01", "state": "open"}),
        ])
        .tasks(&json!([task]).to_string());
    let server = world.serve(&["--max-calls", "4000000000"]);
    let runs = Vec::from_iter((0..CONNECTIONS).map(|_| server.start("t")));
    let load = |tool: &str, arguments: asof_tests::Value, expected| {
        Load::of(
            runs.iter().map(|run| (format!("{}/tools/{tool}", run.url), Some(arguments.clone()))),
            expected,
        )
    };
    let talk = load("message_user", json!({"text": "It is still open."}), "And now?");
    let fetch = load("fetch_artifact", json!({"artifact_id": "N-1"}), "open");
    let count = CONNECTIONS * (TURNS / (ROUNDS + 1));
    let title = "time of a turn with two checks over a fetch";
    vec![Comparison::of(title, ROUNDS, || talk.send(count), || fetch.send(count)).each([count; 2])]
}

pub(crate) fn until() -> Vec<Comparison> {
    let companies = [HUNDRED_THOUSAND, THOUSAND].map(Company::of);
    let [large, small] = companies.each_ref().map(|company| {
        let task = "{id: t, actor: auditor, as_of: 2000-01-01, until: 2100-01-01, prompt: Go, answer: {a: 1}}";
        company.write_tasks(task);
        company.asof("serve").args(["--listen", "127.0.0.1:0"]).listen()
    });
    let start = |server: &Server| {
        for _ in 0..100 {
            let run = server.start("t");
            assert!(
                run.call("wait", json!({"seconds": 3600})).ok()["now"].text().starts_with("2000")
            );
        }
    };
    let title =
        "starting a run with `until` and waiting an hour, in a large world over a small one";
    vec![Comparison::of(title, ROUNDS, || start(&large), || start(&small)).each([100; 2])]
}
