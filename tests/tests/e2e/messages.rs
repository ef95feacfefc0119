//! A summary says what happened, and does not alarm where nothing is wrong.

use std::fs;

use asof_tests::{Output, World, asof, json, repository};

const AS_OF: &str = "2026-03-05T09:00:00Z";

/// Its one task passes when its one write has committed, a minute after the agent stops.
fn world() -> World {
    let config = "
actors: {eva: support}
roles: {support: {subsystems: [orders], write: [orders]}}
delays: {orders: {commit: 1m}}";
    let tasks = "
- id: close
  actor: eva
  as_of: 2026-03-05
  prompt: Close O-1.
  expect: [{artifact: O-1, fields: {open: false}}]
  solution: [{tool: update_artifact, args: {artifact_id: O-1, fields: {open: false}}}]";
    World::new(config).tasks(tasks).artifacts(json!([
        {"id": "O-1", "subsystem": "orders", "timestamp": "2026-03-01", "open": true},
        {"id": "P-1", "subsystem": "payroll", "timestamp": "2026-03-01"},
    ]))
}

fn solutions(flags: &[&str]) -> Output {
    world().asof("run").args(["--solutions", "--trials", "2"]).args(flags).output()
}

#[test]
fn a_perfect_batch_reads_as_one() {
    solutions(&[]).exits(0).says(&[
        "Valid     no right answer was reached by an invalid path. Not checked: whether the agent read the keys\n",
        "Final     no label can still change; 2 runs passed once pending writes had settled\n",
        "Separate  no two scored runs shared state (--isolation namespace). Not checked: what the agent keeps on its \
         machine; what the agent keeps on the network\n",
    ]);
}

#[test]
fn a_pass_that_settling_undoes_is_told_as_a_failure() {
    let world = world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    let run = server.start("close");
    for (open, seconds) in [(false, 60), (true, 0)] {
        run.call("update_artifact", json!({"artifact_id": "O-1", "fields": {"open": open}})).ok();
        run.call("wait", json!({"seconds": seconds})).ok();
    }
    run.finish();
    server.stop();
    asof(["score", &store]).succeeds().says(&["; 1 run failed once pending writes had settled\n"]);
    asof(["trace", &store]).succeeds().says(&[", with 1 operation pending\n"]);
}

#[test]
fn shared_state_is_named() {
    solutions(&["--isolation", "shared"])
        .says(&["runs shared state, so 2 count as 1 independent unit (--isolation shared)"]);
}

#[test]
fn an_open_route_is_no_accusation() {
    let run = world().asof("run").args(["--confine", "none", "--", "true"]).output();
    run.says(&["Routes    left open to the agent, whether or not it used them: ", "network"]);
}

#[test]
fn a_failed_gate_says_how_it_counts_runs_with_no_verdict() {
    solutions(&["--finality", "snapshot", "--min-pass", "50%"])
        .exits(1)
        .says(&["0.0%, is below 50.0%, counting 2 runs with no verdict as not passed"]);
}

#[test]
fn a_store_with_no_scored_run_shows_its_findings_in_place_of_zeros() {
    let world = world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    assert_eq!(server.explore("eva", AS_OF).fetch("P-1").code(), "not_found");
    server.stop();
    let id = asof(["score", &store]).json()["runs"][0]["run_id"].as_str().unwrap().to_owned();

    let gated = asof(["score", &store, "--fail-on", "violation", "--min-pass", "1"]).output();
    let gated = gated.exits(1).says(&[
        "1 run with no task",
        &format!("gate failed: 1 run had the finding violation, starting with {id}"),
        "gate failed: --min-pass needs runs of a task, and this store has none",
    ]);
    assert!(gated.stdout.starts_with("No run was scored"), "{gated}");
    assert!(gated.stdout.lines().any(|row| row.contains(&id) && row.contains("P-1")), "{gated}");
    assert!(!gated.mentions("Valid") && !gated.mentions("0.0%"), "{gated}");
    asof(["verify", &store]).succeeds().says(&["entries, all covered by the seal"]);
    assert!(!asof(["trace", &store]).succeeds().says(&["endpoint: "]).mentions("pending"));
}

#[test]
fn check_says_whether_it_found_anything() {
    let world = World::built_in();
    world.asof("check").succeeds().says(&["\nProblems none"]);
    let config = world.read("config.yaml") + "\nunreviewed: true\n";
    world.file("config.yaml", config).asof("check").succeeds().says(&["\nProblems 1 warning"]);
}

#[test]
fn check_says_that_it_drops_candidates_and_not_data() {
    world().asof("check").succeeds().says(&["Dropped  candidates for generated tasks: none"]);
}

#[test]
fn a_hint_to_install_a_benchmark_names_what_its_extra_installs() {
    let read = |path: &str| fs::read_to_string(repository().join("python").join(path)).unwrap();
    for (name, part) in [("agentdojo", "banking"), ("tau2", "retail")] {
        let init = asof(["init", "new", "--benchmark", &format!("{name}/{part}")]).succeeds();
        let hint = init.stdout.lines().find_map(|line| line.trim().strip_prefix("pip install "));
        let package = hint.unwrap();
        assert!(read("pyproject.toml").contains(&format!("{name} = [\"{package}\"]")));
        let module = read(&format!("src/asof/benchmarks/{name}.py"));
        assert!(module.contains(&format!("`pip install {package}`")));
    }
}
