//! AgentDojo's 97 references through asof, against the same through its own runner.

use std::time::Instant;

use asof_tests::{Command, Scratch, asof, python_with, repository};

use crate::comparison::Comparison;

const ROUNDS: usize = 5;
const SUITES: [&str; 4] = ["banking", "slack", "travel", "workspace"];

pub(crate) fn measure() -> Vec<Comparison> {
    let (python, scratch) = (python_with("agentdojo"), Scratch::new());
    for suite in SUITES {
        asof(["init", &scratch.path(suite), "--benchmark", &format!("agentdojo/{suite}")])
            .succeeds();
    }
    // One command for each suite, each with a worker to start and a store to write.
    let through_asof = |round: usize| {
        let passes = |suite: &str| {
            let store = scratch.path(&format!("{suite}-{round}.db"));
            let run = asof(["run", &scratch.path(suite), "--solutions", "--store", &store]);
            let report = run.args(["--jobs", "1"]).env("ASOF_PYTHON", &python).json();
            let runs = report["runs"].as_array().expect("a report has runs");
            runs.iter().filter(|run| run["label"] == "pass").count()
        };
        assert_eq!(SUITES.into_iter().map(passes).sum::<usize>(), 97);
    };
    let by_itself = || {
        let script = repository().join("tests/python/baselines/agentdojo_references.py");
        let printed = Command::new(&python).arg(script).json();
        printed.as_f64().expect("the baseline prints its time")
    };
    let round = |number| {
        let start = Instant::now();
        through_asof(number);
        let ours = start.elapsed();
        let after_imports = by_itself();
        [ours.as_secs_f64() * 1e3, (start.elapsed() - ours).as_secs_f64() * 1e3, after_imports]
    };
    // The first round, which writes Python's bytecode, is not counted.
    let rounds: Vec<_> = (0..=ROUNDS).map(round).collect();
    let against = |title, baseline: usize| {
        Comparison::of_figures(title, "ms", rounds[1..].iter().map(|all| [all[0], all[baseline]]))
    };
    vec![
        against("97 references against AgentDojo's own runner", 1),
        against("the same, leaving out only the runner's imports", 2),
    ]
}
