//! Fetch and search on 100,000 artifacts, with the gate and the durable trace on.

use std::cell::RefCell;

use asof_tests::{Command, Expect, Process, Run, Value, json, python_with, repository};

use crate::{
    company::{Company, HUNDRED_THOUSAND, late_run},
    comparison::Comparison,
    load::{CONNECTIONS, Load},
};

const ROUNDS: usize = 7;
const REQUESTS: usize = 20_000;
const MCP_REQUESTS: usize = 4_000;
const SEARCHES_PER_SCAN: usize = 2_000;

pub(crate) fn measure() -> Vec<Comparison> {
    let company = Company::of(HUNDRED_THOUSAND);
    let server = company.serve();
    let runs: Vec<_> = (0..CONNECTIONS).map(|_| late_run(&server)).collect();
    let words = company.words();
    let (common, rare) = (&words[..20], &words[words.len() - 200..]);
    let hits = |query: &String| {
        runs[0].search(json!({"query": query, "limit": 50})).ok()["results"].items().to_vec()
    };
    let ids: Vec<_> = words.iter().step_by(5).flat_map(hits).map(|hit| hit["id"].clone()).collect();
    let rare: Vec<_> = rare.iter().filter(|word| !hits(word).is_empty()).collect();
    let pairs = common
        .iter()
        .flat_map(|a| common.iter().filter(move |b| a < *b).map(move |b| format!("{a} {b}")));
    let pairs: Vec<_> = pairs.filter(|pair| hits(pair).len() > 10).collect();

    let calls = |path: &str, bodies: Vec<Value>, expected| {
        let urls = runs.iter().cycle().map(|run: &Run<'_>| format!("{}/{path}", run.url));
        Load::of(urls.zip(bodies.into_iter().map(Some)), expected)
    };
    let fetches = || ids.iter().map(|id| json!({"artifact_id": id}));
    let health = Load::of([(format!("{}/healthz", server.url), None)], "ok");
    let fetch = calls("tools/fetch_artifact", fetches().collect(), "\"events\"");
    let over_mcp = calls(
        "mcp",
        fetches().map(|arguments| rpc("fetch_artifact", &arguments)).collect(),
        "\"isError\":false",
    );
    let two_words = calls(
        "tools/search_artifacts",
        pairs.iter().map(|pair| json!({"query": pair})).collect(),
        "\"snippet\"",
    );
    let one_rare = calls(
        "tools/search_artifacts",
        rare.iter().map(|word| json!({"query": word})).collect(),
        "\"snippet\"",
    );

    let (_echo_server, echo) = python_echo();
    let scanner = RefCell::<Process>::new(python("scan.py").arg(company.artifacts()).spawn());
    let scan = || {
        scanner.borrow_mut().send(rare[0]);
        assert_ne!(scanner.borrow_mut().line(), "0");
    };

    vec![
        Comparison::of(
            "rate of fetches over HTTP, to that of /healthz",
            ROUNDS,
            || health.send(REQUESTS),
            || fetch.send(REQUESTS),
        ),
        Comparison::of(
            "rate of fetches over MCP, to that of the Python SDK's echo",
            ROUNDS,
            || echo.send(MCP_REQUESTS),
            || over_mcp.send(MCP_REQUESTS),
        ),
        Comparison::of(
            "time of a search for two common words, to that of a fetch",
            ROUNDS,
            || two_words.send(REQUESTS),
            || fetch.send(REQUESTS),
        ),
        Comparison::of(
            "rate of rare-word searches, to that of a Python scan",
            ROUNDS,
            scan,
            || one_rare.send(SEARCHES_PER_SCAN),
        )
        .each([1, SEARCHES_PER_SCAN]),
    ]
}

/// An echo tool on the Python MCP SDK's server, and calls of it.
pub(crate) fn python_echo() -> (Process, Load) {
    let mut server = python("echo_server.py").spawn();
    let call = (server.line(), Some(rpc("echo", &json!({"text": "hello"}))));
    (server, Load::of([call], "hello"))
}

pub(crate) fn rpc(tool: &str, arguments: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

fn python(script: &str) -> Command {
    Command::new(python_with("mcp")).arg(repository().join("tests/python/baselines").join(script))
}
