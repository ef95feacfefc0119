//! A task with a 24-hour commit delay, against the same task with none.

use asof_tests::{Server, World, json};

use crate::comparison::Comparison;

const ROUNDS: usize = 1000;

pub(crate) fn measure() -> Vec<Comparison> {
    let world = World::built_in();
    let [slow, instant] = ["24h", "0s"].map(|delay| world.serve(&["--commit-delay", delay]));
    let compare = |title, waits| {
        let subject = || close_ticket(&slow, waits, "pending");
        Comparison::of(title, ROUNDS, subject, || close_ticket(&instant, waits, "succeeded"))
    };
    vec![
        compare("24 h against no delay, the agent waits for its write", true),
        compare("24 h against no delay, the write settles after the endpoint", false),
    ]
}

/// One run, from its opening to its result.
fn close_ticket(server: &Server, waits: bool, acknowledged_as: &str) {
    let run = server.start("close-fixed-ticket");
    run.fetch("TKT-11").ok();
    let write = json!({"artifact_id": "TKT-11", "status": "Done"});
    let write = run.call("tickets_transition", write).ok();
    assert_eq!(write["status"], acknowledged_as);
    if waits {
        run.call("wait", json!({"operation_id": write["operation_id"]})).ok();
    }
    assert_eq!(run.answer(json!({}))["label"], "pass");
}
