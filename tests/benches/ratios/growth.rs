//! How memory and processor time grow with a run's calls, writes, forks and peeks, and with
//! a record's revisions.

use std::fs;

use asof_tests::{Run, Scratch, Server, World, asof, eventually, json};

use crate::{
    company::{Company, TEN_THOUSAND, memory},
    comparison::Comparison,
    load::Load,
};

const ROUNDS: usize = 3;
/// With this many calls a looping agent's run is still open.
const LOOPS: usize = 9_900;
const WRITES: [usize; 2] = [10_000, 1_000];
const FORKS: [usize; 2] = [1_000, 100];
const STEPS: [usize; 2] = [2_000, 200];
const REVISIONS: [usize; 2] = [6_000, 600];
const FETCHES: usize = 200;

pub(crate) fn measure() -> Vec<Comparison> {
    let mut comparisons = looping_agent();
    comparisons.extend([
        writes("processor time for ten times the comments", "0s"),
        writes("processor time for ten times the pending operations", "1h"),
        forks(),
        rewarded_steps(),
        environment_writes("0s"),
        environment_writes("1h"),
        coded_writes("0s"),
        coded_writes("1h"),
        revisions(),
        one_task(),
    ]);
    comparisons
}

fn repeat(run: &Run<'_>, tool: &str, arguments: asof_tests::Value, count: usize) {
    Load::of([(format!("{}/tools/{tool}", run.url), Some(arguments))], "").send(count);
}

/// The milliseconds that the server's threads spend on `work`.
pub(crate) fn processor_time(server: &Server, work: impl FnOnce()) -> f64 {
    let spent = || {
        let threads = fs::read_dir(format!("/proc/{}/task", server.process.id())).expect("Linux");
        let nanos = threads.flatten().filter_map(|thread| {
            let stat = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            stat.split(' ').next()?.parse::<f64>().ok()
        });
        nanos.sum::<f64>() / 1e6
    };
    let before = spent();
    work();
    spent() - before
}

/// A command's peak memory in megabytes, as last seen while it ran.
fn peak_of(args: &[&str]) -> f64 {
    let (mut process, mut peak) = (asof(args).spawn(), 0.0);
    eventually("the command to end", || {
        let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        peak = kib.and_then(|kib| kib.parse().ok()).unwrap_or(peak);
        process.has_ended().then_some(())
    });
    process.wait().exits(0);
    peak * 1024.0 / 1e6
}

fn looping_agent() -> Vec<Comparison> {
    let world = World::built_in();
    let (store, page) = (world.beside("runs.db"), world.beside("page.html"));
    let server = world.serve(&["--store", &store]);
    let run = server.start("order-cut-off");
    repeat(&run, "get_brief", json!({}), LOOPS);
    let before = memory(&server, "VmHWM");
    run.finish();
    let grading = (memory(&server, "VmHWM") - before) / 1e6;
    server.stop();
    let trace = asof(["trace", &store, "--format", "jsonl"]).succeeds().stdout.len() as f64 / 1e6;
    let figures = [
        ("what grading a looping agent adds to peak memory, to its trace", grading),
        ("peak memory of `score`, to that trace", peak_of(&["score", &store])),
        ("peak memory of `report`, to that trace", peak_of(&["report", &store, "--html", &page])),
    ];
    figures.map(|(title, peak)| Comparison::of_figures(title, "MB", [[peak, trace]])).into()
}

/// Whole runs, with their settling and grading.
fn writes(title: &str, commit_delay: &str) -> Comparison {
    let world = World::built_in();
    let server = world.serve(&["--commit-delay", commit_delay]);
    let cost = |count| {
        let run = server.explore("farid", "2026-04-15T09:00:00Z");
        processor_time(&server, || {
            repeat(
                &run,
                "tickets_comment",
                json!({"artifact_id": "TKT-11", "text": "a note"}),
                count,
            );
            run.finish();
        })
    };
    Comparison::of_figures(title, "ms", (0..ROUNDS).map(|_| WRITES.map(cost)))
}

/// Each builds on the one before it.
fn coded_writes(commit_delay: &str) -> Comparison {
    let folder = Scratch::new();
    asof(["init", folder.root(), "--example", "refunds"]).succeeds();
    let flags = ["--commit-delay", commit_delay, "--max-calls", "4000000000"];
    let server = asof(["serve", folder.root()]).args(flags).listen();
    let cost = |count| {
        let run = server.explore("eva", "2026-03-02T09:00:00Z");
        processor_time(&server, || {
            let url = format!("{}/tools/issue_refund", run.url);
            let refund = json!({"order_id": "O-6", "amount": 0.01});
            Load::of([(url, Some(refund))], "\"refund\"").send(count);
            run.finish();
        })
    };
    let title =
        format!("processor time for ten times the writes of a tool in code, after {commit_delay}");
    Comparison::of_figures(&title, "ms", (0..ROUNDS).map(|_| WRITES.map(cost)))
}

/// The server's own time, without that of the environment's worker.
fn environment_writes(commit_delay: &str) -> Comparison {
    let folder = Scratch::new();
    folder.write("bank.py", include_str!("../../../examples/environment.py"));
    folder.write("config.yaml", "environment: {python: bank.py, options: {balance: 1000000}}");
    let flags = ["--commit-delay", commit_delay, "--max-calls", "4000000000"];
    let server = asof(["serve", folder.root()]).args(flags).listen();
    let cost = |count| {
        let run = server.start("rent");
        processor_time(&server, || {
            repeat(&run, "pay", json!({"amount": 1}), count);
            run.finish();
        })
    };
    let title =
        format!("processor time for ten times the writes of an environment, after {commit_delay}");
    Comparison::of_figures(&title, "ms", (0..ROUNDS).map(|_| WRITES.map(cost)))
}

/// Each is forked from the one before it, which is then graded.
fn forks() -> Comparison {
    let world = World::built_in();
    let server = world.serve(&[]);
    let cost = |count| {
        processor_time(&server, || {
            let last = (0..count).fold(server.start("order-cut-off"), |parent, _| {
                let fork = parent.fork();
                parent.finish();
                fork
            });
            last.finish();
        })
    };
    let title = "processor time for a chain of ten times the forks";
    Comparison::of_figures(title, "ms", (0..ROUNDS).map(|_| FORKS.map(cost)))
}

/// Each step is another search, and a peek.
fn rewarded_steps() -> Comparison {
    let world = World::built_in();
    let server = world.serve(&["--max-calls", "5000"]);
    let cost = |count| {
        let run = server.start("order-cut-off");
        processor_time(&server, || {
            for step in 0..count {
                run.search(json!({"query": "order", "limit": step + 1})).ok();
                run.peek().ok();
            }
            run.finish();
        })
    };
    let title = "processor time for ten times the rewarded steps";
    Comparison::of_figures(title, "ms", (0..ROUNDS).map(|_| STEPS.map(cost)))
}

fn revisions() -> Comparison {
    let record = |count: usize| {
        let revision = |n: usize| {
            let at = format!("2026-01-02T{:02}:{:02}:{:02}Z", n / 3600, n / 60 % 60, n % 60);
            json!({"timestamp": at, "set": {format!("note_{n}"): "text"}})
        };
        let revisions = Vec::from_iter((0..count).map(revision));
        json!({"id": format!("D-{count}"), "subsystem": "wiki", "timestamp": "2026-01-01", "revisions": revisions})
    };
    let records = REVISIONS.map(|count| format!("{}\n", record(count))).concat();
    let world = World::built_in().file("artifacts/revised.jsonl", records);
    let server = world.serve(&[]);
    let run = server.explore("auditor", "2026-04-01");
    let cost = |count| {
        let arguments = json!({"artifact_id": format!("D-{count}")});
        processor_time(&server, || repeat(&run, "fetch_artifact", arguments, FETCHES))
    };
    let title = "processor time of a fetch, at ten times the revisions";
    Comparison::of_figures(title, "ms", (0..ROUNDS).map(|_| REVISIONS.map(cost))).each([FETCHES; 2])
}

fn one_task() -> Comparison {
    let company = Company::of(TEN_THOUSAND);
    company.write_tasks(
        "- {id: one, prompt: Say yes., actor: auditor, as_of: 2030-01-01, answer: {said: true}}\n",
    );
    Comparison::of(
        "`run --task` of an authored task, to loading its world",
        ROUNDS,
        || drop(company.asof("run").args(["--task", "one", "--", "true"]).succeeds()),
        || drop(company.serve_without_tasks()),
    )
}
