//! One whole confined trial of an agent that does nothing, against bubblewrap starting that agent.
//!
//! Needs bubblewrap (`bwrap`), and a kernel that allows its namespaces.

use std::{
    fs,
    process::{Command, Stdio},
};

use asof_tests::{Expect, Scratch, Value, World, binary, json};

use crate::comparison::Comparison;

const ROUNDS: usize = 15;
/// The difference between two batches leaves out what a batch costs only once.
const SIZES: [usize; 2] = [20, 220];
const AGENT: &str = "true";

pub(crate) fn measure() -> Vec<Comparison> {
    let folder = Scratch::new();
    if !bubblewrap(&folder).status().is_ok_and(|status| status.success()) {
        println!("  NOT MEASURED: this needs bubblewrap (`bwrap`) and working namespaces");
        return Vec::new();
    }
    let record = json!({"id": "T-1", "subsystem": "jira", "timestamp": "2026-03-01"});
    let world = World::new("{actors: {maria: engineer}, roles: {engineer: {subsystems: [jira]}}}")
        .artifacts(json!([record]))
        .tasks("[{id: ask, actor: maria, as_of: 2026-03-03, prompt: Well?, answer: {ok: true}}]");
    let starts = |count| {
        for _ in 0..count {
            assert!(bubblewrap(&folder).status().is_ok_and(|status| status.success()));
        }
    };
    let trials = |count| batch(&world, &folder, count);
    let title = "a confined trial against a start under bubblewrap (target: at most 3x)";
    vec![Comparison::marginal(title, ROUNDS, SIZES, trials, starts)]
}

/// The namespaces and the throw-away folders that asof gives an agent, though empty.
fn bubblewrap(folder: &Scratch) -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent"]);
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    command.args(["--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--tmpfs", folder.root(), AGENT]);
    command.current_dir(folder.root());
    command
}

/// Not through the harness, whose polling for the end would be timed too.
#[expect(clippy::expect_used, reason = "a benchmark that cannot run has nothing to report")]
fn batch(world: &World, folder: &Scratch, trials: usize) {
    let store = folder.path("runs.db");
    let output = Command::new(binary())
        .args(["run", &world.path(), "--json", "--jobs", "1", "--store", &store])
        .args(["--trials", &trials.to_string(), "--", AGENT])
        .current_dir(folder.root())
        .stderr(Stdio::null())
        .output()
        .expect("asof starts");
    fs::remove_file(store).expect("there is a store");
    let batch: Value = serde_json::from_slice(&output.stdout).expect("asof prints its results");
    assert_eq!(batch["summary"]["fail"], trials);
    let confinement = batch["runs"][0]["isolation"]["confinement"].text();
    assert_eq!(confinement, "namespaces", "a weaker confinement would not be comparable");
}
