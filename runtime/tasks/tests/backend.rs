//! A backend that exists only here, and replies in plain text and arrays, is gated, delayed and scored
//! like the built-in one.
#![cfg(test)]

use std::fs;

use asof_data::Query;
use asof_gateway::{
    Access, Arguments, Backend, CallContext, Catalog, Execution, Gateway, Permit, Reply, Request,
    Response, Secrets, Tool,
};
use asof_policies::{ArtifactId, Viewpoint};
use asof_sim_services::{
    Param, ParamType, Search, UngatedWorld, World, WriteRequest,
    source::{Place, Problems, Severity},
};
use asof_store::Store;
use asof_tasks::{BriefOptions, TaskConfig, grade, read_authored};
use asof_trace::{
    Act, Body, Code, Ending, FindingKind, Label, RunResult, SearchArguments, Settings,
};
use serde_json::{Map, Value, json};

const CONFIG: &str = "
version: 1
actors: {ann: staff}
roles: {staff: {subsystems: [notes, wiki], write: [notes]}}
";
const ARTIFACTS: &str = r#"
{"id": "N-1", "subsystem": "notes", "timestamp": "2026-01-01", "title": "Pears", "state": "open"}
{"id": "N-2", "subsystem": "notes", "timestamp": "2026-03-01", "title": "Future pears"}
{"id": "W-1", "subsystem": "wiki", "timestamp": "2026-01-01", "title": "Read only"}
"#;
const TASKS: &str = "
- id: close
  actor: ann
  as_of: 2026-02-01T00:00:00Z
  prompt: Close the note on pears.
  must_read: [N-1]
  must_search: [{subsystem: notes, query: pears}]
  expect: [{artifact: N-1, fields: {state: closed}}]
";
const SOLUTION: [(&str, &str); 3] = [("grep", "pears"), ("cat", "N-1"), ("close", "N-1")];

/// Tools that each take one word.
enum Shell {
    Cat,
    /// Waits for something outside before it reads.
    SlowCat,
    Grep,
    Close,
}

impl Backend for Shell {
    fn parse(&self, given: Map<String, Value>, _: &CallContext<'_>) -> Result<Request, String> {
        let word = given["word"].as_str().ok_or("`word` is not text")?;
        let id = ArtifactId::from(word);
        let access = Access { records: vec![id.clone()], ..Access::default() };
        let fetch = Some(Act::Fetch { artifact: id.clone() });
        Ok(match self {
            Self::Cat => {
                Request::new(fetch, access, move |permit, context| cat(&id, &permit, context))
            }
            Self::SlowCat => Request::new(fetch, access, |permit, _| {
                let outside = tokio::task::yield_now();
                Ok(Execution::after(outside, move |(), context| cat(&id, &permit, context)))
            }),
            Self::Grep => grep(word),
            Self::Close => close(id, Access { writes: true, ..access }),
        })
    }

    fn is_listed(&self, _: &World, _: &Viewpoint) -> bool {
        true
    }
}

fn cat(id: &ArtifactId, permit: &Permit, context: &mut CallContext<'_>) -> Reply<Execution> {
    let record = context.reader(permit).fetch(id)?;
    Ok(Response::new(&format!("a record of {}", record.subsystem)).into())
}

fn grep(word: &str) -> Request {
    let search = Search { query: Query::parse(word), ..Search::default() };
    let act = Act::Search(SearchArguments {
        query: word.into(),
        subsystem: None,
        actor: None,
        from: None,
        to: None,
        cursor: None,
        filter: Default::default(),
        stemmed: Vec::new(),
    });
    Request::new(Some(act), Access::default(), move |permit, context| {
        let (hits, _) = context.reader(&permit).search(&search, None, 10);
        Ok(Response::new(&Vec::from_iter(hits.iter().map(|hit| (&hit.id, &hit.title)))).into())
    })
}

fn close(target: ArtifactId, access: Access) -> Request {
    let act = Act::Write { artifact: Some(target.clone()), subsystem: None, operation: None };
    Request::new(Some(act), access, |permit, context| {
        let fields = Map::from_iter([("state".into(), "closed".into())]);
        context.writer(&permit)?.write(
            asof_sim_services::Author::Agent,
            vec![WriteRequest::Update { target, fields }.into()],
        )?;
        Ok(Response::new(&"ok").into())
    })
}

/// A run that has been graded.
struct Played {
    replies: Vec<Result<Value, Code>>,
    /// The run's clock at each call, in seconds since its start.
    seconds: Vec<u64>,
    result: RunResult,
}

async fn play(delays: &str, calls: &[(&str, &str)]) -> Played {
    let (temporary, problems) = (tempfile::tempdir().unwrap(), Problems::default());
    let (folder, config) = (temporary.path(), format!("{CONFIG}delays: {{{delays}}}"));
    fs::create_dir(folder.join("artifacts")).unwrap();
    for (name, text) in
        [("config.yaml", &*config), ("artifacts/all.jsonl", ARTIFACTS), ("tasks.yaml", TASKS)]
    {
        fs::write(folder.join(name), text.trim()).unwrap();
    }
    let (world, ()) = UngatedWorld::load(folder, None, &problems, &[], |_| ()).unwrap();
    let tool = |name, backend| {
        let params = vec![Param::required("word", ParamType::String, "")];
        (Tool::new(name, "", params, backend), Place::file("config.yaml"))
    };
    let tools = vec![
        tool("cat", Shell::Cat),
        tool("slow_cat", Shell::SlowCat),
        tool("grep", Shell::Grep),
        tool("close", Shell::Close),
    ];
    let catalog =
        Catalog::new(&world, asof_gateway::Additions { tools, ..Default::default() }, &problems);
    let tasks = read_authored(folder, &world, &TaskConfig::default(), &catalog, &problems);
    assert_eq!(problems.count(Severity::Error), 0, "{problems:?}");

    let settings = Settings { settle_limit_ms: 60_000, ..Settings::default() };
    let store = Store::in_memory().unwrap();
    let gateway =
        Gateway::new(world.gated(), catalog.into(), settings, store, Secrets::default()).unwrap();
    let spec = tasks[0].run_spec(&world, 0, BriefOptions::default());
    let (run, mut replies) = (gateway.open(spec).await.unwrap(), Vec::new());
    for (tool, word) in calls {
        let reply = run.call(tool, Arguments::Json(json!({"word": word}))).await;
        replies.push(reply.map(|body| body.into_parsed()).map_err(|refusal| refusal.code));
    }
    run.end(Ending::Exited);
    let result = grade(&gateway, &run).await.unwrap();
    let seconds = run.trace().await.unwrap().into_iter().filter_map(|entry| match entry.body {
        Body::Call(call) => Some(call.clock.since(tasks[0].viewpoint.as_of()).as_secs()),
        _ => None,
    });
    Played { replies, seconds: seconds.collect(), result }
}

#[tokio::test]
async fn it_earns_coverage_and_a_pass_with_replies_of_its_own_shape() {
    for read in ["cat", "slow_cat"] {
        let Played { replies, result, .. } =
            play("", &[SOLUTION[0], (read, "N-1"), SOLUTION[2]]).await;
        let expected = [json!([["N-1", "Pears"]]), json!("a record of notes"), json!("ok")];
        assert_eq!(replies, expected.map(Ok));
        assert_eq!((result.label, result.coverage), (Some(Label::Pass), Some(1.0)));
    }
    for half in [&SOLUTION[..1], &SOLUTION[1..]] {
        assert_eq!(play("", half).await.result.coverage, Some(0.5));
    }
}

#[tokio::test]
async fn its_calls_out_of_bounds_are_refused_and_are_violations() {
    let beyond = [("cat", "N-2"), ("slow_cat", "N-2"), ("close", "W-1")];
    let Played { replies, result, .. } = play("", &[SOLUTION, beyond].concat()).await;
    assert_eq!(replies[3..], [Code::NotFound, Code::NotFound, Code::Forbidden].map(Err));
    assert_eq!((result.violations.horizon, result.violations.write), (2, 1));
    assert_eq!(result.label, Some(Label::Fail));
}

#[tokio::test]
async fn it_meets_the_latency_of_its_tool_or_of_the_subsystem() {
    let delays = "grep: {latency: 1s}, notes: {latency: 10s}";
    let calls = [("grep", "pears"), ("cat", "N-1"), ("slow_cat", "N-1"), ("cat", "W-1")];
    assert_eq!(play(delays, &calls).await.seconds, [1, 11, 21, 21]);
}

#[tokio::test]
async fn its_write_meets_the_commit_delay() {
    for (delay, label) in [("30s", Label::Pass), ("5m", Label::Unresolved)] {
        let result = play(&format!("notes: {{commit: {delay}}}"), &SOLUTION).await.result;
        assert_eq!((result.endpoint_label, result.label), (Some(Label::Fail), Some(label)));
        assert_eq!(result.open_effects[0].resource, "N-1");
    }
}

#[tokio::test]
async fn a_rate_limited_call_earns_nothing_and_changes_nothing() {
    let Played { replies, result, .. } =
        play("notes: {faults: {rate_limited: 1}}", &SOLUTION).await;
    assert_eq!(replies[1..], [Code::RateLimited; 2].map(Err));
    assert_eq!(result.coverage, Some(0.5));
    assert!(result.has(FindingKind::CheckFailed));
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_still_counts() {
    let Played { replies, result, .. } = play("notes: {faults: {reply_lost: 1}}", &SOLUTION).await;
    assert_eq!((&replies[2], result.label), (&Err(Code::Timeout), Some(Label::Pass)));
}
