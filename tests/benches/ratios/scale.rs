//! How starting and memory grow with the world, and with the number of runs.

use std::time::Instant;

use asof_tests::{Expect, Server, json};

use crate::{
    company::{Company, HUNDRED_THOUSAND, MILLION, TEN_THOUSAND, THOUSAND, memory},
    comparison::Comparison,
};

const ROUNDS: usize = 5;
const OPEN_RUNS: usize = 10_000;
const FINISHED_RUNS: usize = 100_000;

fn timed(start: impl FnOnce() -> Server) -> (f64, Server) {
    let began = Instant::now();
    let server = start();
    (began.elapsed().as_secs_f64() * 1e3, server)
}

/// The first and the second start in milliseconds, each with and without tasks, and the peak
/// memory in megabytes.
struct Starts {
    first: f64,
    second: f64,
    loading: f64,
    generating: f64,
    peak: f64,
}

fn starts(company: &Company) -> Starts {
    company.forget_snapshots();
    let (first, server) = timed(|| company.serve());
    let peak = memory(&server, "VmHWM") / 1e6;
    drop(server);
    let (second, _) = timed(|| company.serve());
    let (loading, _) = timed(|| company.serve_without_tasks());
    let (reloading, _) = timed(|| company.serve_without_tasks());
    Starts { first, second, loading, generating: second - reloading, peak }
}

pub(crate) fn starting() -> Vec<Comparison> {
    let companies = [HUNDRED_THOUSAND, TEN_THOUSAND].map(Company::of);
    let rounds: Vec<_> = (0..ROUNDS).map(|_| companies.each_ref().map(starts)).collect();
    let tenfold = |title, unit, of: fn(&Starts) -> f64| {
        Comparison::of_figures(title, unit, rounds.iter().map(|sizes| sizes.each_ref().map(of)))
    };
    vec![
        Comparison::of_figures(
            "second start to first",
            "ms",
            rounds.iter().map(|[large, _]| [large.second, large.first]),
        ),
        tenfold("loading, at ten times the size", "ms", |start| start.loading),
        tenfold("generating tasks, at ten times the size", "ms", |start| start.generating),
        tenfold("peak memory, at ten times the size", "MB", |start| start.peak),
    ]
}

pub(crate) fn opening() -> Vec<Comparison> {
    let companies = [MILLION, THOUSAND].map(Company::of);
    let [large, small] = companies.each_ref().map(|company| {
        let server = company.serve();
        let task = server.tasks()[0]["task_id"].text().to_owned();
        move || drop(server.start(&task))
    });
    vec![Comparison::of(
        "starting a run, on a million artifacts to on a thousand",
        2000,
        large,
        small,
    )]
}

pub(crate) fn runs() -> Vec<Comparison> {
    let company = Company::of(HUNDRED_THOUSAND);
    let tasks = |server: &Server| {
        server
            .tasks()
            .into_iter()
            .map(|task| task["task_id"].text().to_owned())
            .collect::<Vec<_>>()
            .into_iter()
            .cycle()
    };
    let listing = json!({"limit": 1});

    // The first start leaves freed memory behind, in which runs would seem to cost nothing.
    drop(company.serve());
    let server = company.serve();
    let (ids, before) = (tasks(&server), memory(&server, "VmRSS"));
    ids.take(OPEN_RUNS).for_each(|task| drop(server.start(&task).search(listing.clone()).ok()));
    let each = (memory(&server, "VmRSS") - before) / OPEN_RUNS as f64 / 1e3;

    let server = company.serve();
    let mut ids = tasks(&server);
    let [early, late] = [FINISHED_RUNS / 10, FINISHED_RUNS - FINISHED_RUNS / 10].map(|count| {
        for task in ids.by_ref().take(count) {
            let run = server.start(&task);
            run.search(listing.clone()).ok();
            run.finish();
        }
        memory(&server, "VmRSS") / 1e6
    });
    vec![
        Comparison::of_figures(
            "memory for each of 10,000 open runs, to 32 KB",
            "KB",
            [[each, 32.0]],
        ),
        Comparison::of_figures(
            "memory after 100,000 finished runs, to that after 10,000",
            "MB",
            [[late, early]],
        ),
    ]
}
