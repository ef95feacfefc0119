//! A tool in Python, with the gate and the durable trace on.

use std::{fs, time::Instant};

use asof_tests::{Expect, Scratch, Server, asof, json};

use crate::{
    comparison::Comparison,
    load::{CONNECTIONS, Load},
    throughput::{python_echo, rpc},
};

const ROUNDS: usize = 7;
const CALLS: usize = 4_000;
const RUNS: usize = 1_000;

pub(crate) fn measure() -> Vec<Comparison> {
    let folder = Scratch::new();
    asof(["init", folder.root(), "--example", "refunds"]).succeeds();
    let server = asof(["serve", folder.root(), "--max-calls", "4000000000"]).listen();
    let open = || server.start("refund-settles");
    let lookup = rpc("lookup_order", &json!({"order_id": "O-1"}));
    let calls = (0..CONNECTIONS).map(|_| (format!("{}/mcp", open().url), Some(lookup.clone())));
    let coded = Load::of(calls, "\"isError\":false");
    let (_echo_server, echo) = python_echo();
    let title = "rate of a coded fetch over MCP, to that of the Python SDK's echo";
    let rate = Comparison::of(title, ROUNDS, || echo.send(CALLS), || coded.send(CALLS));

    let before = children(&server);
    (0..RUNS).for_each(|_| drop(open()));
    let mut ever = [before.clone(), children(&server)].concat();
    ever.sort();
    ever.dedup();
    let title = "processes seen after 1,000 more runs have started, to those before";
    vec![
        rate,
        Comparison::of_figures(title, "processes", [[ever.len() as f64, before.len() as f64]]),
        own_workers(&folder),
    ]
}

/// No agent is started, so the worker and the few calls of a solution are all that a trial costs.
fn own_workers(folder: &Scratch) -> Comparison {
    let batch = |trials: &str| {
        let start = Instant::now();
        let report =
            asof(["run", folder.root(), "--solutions", "--jobs", "1", "--trials", trials]).json();
        (start.elapsed().as_secs_f64() * 1e3, report["summary"]["pass"].number())
    };
    let round = |_| {
        let [(short, few), (long, many)] = ["1", "41"].map(batch);
        [(long - short) / (many - few), 10.0]
    };
    Comparison::of_figures(
        "a whole trial with a worker of its own, to 10 ms",
        "ms",
        (0..ROUNDS).map(round),
    )
}

/// The ids of the server's child processes.
fn children(server: &Server) -> Vec<String> {
    let parent = format!("\nPPid:\t{}\n", server.process.id());
    let processes = fs::read_dir("/proc").expect("Linux").flatten();
    let children = processes.filter(|process| {
        fs::read_to_string(process.path().join("status"))
            .is_ok_and(|status| status.contains(&parent))
    });
    children.map(|process| process.file_name().to_string_lossy().into_owned()).collect()
}
