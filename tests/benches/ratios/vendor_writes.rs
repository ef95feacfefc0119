//! How processor time grows with a run's writes through the Slack and the Jira API.

use asof_tests::{Request, Run, Value, World, json};

use crate::{comparison::Comparison, growth::processor_time};

const ROUNDS: usize = 3;
const WRITES: [usize; 2] = [5_000, 500];

/// A write, which is given the `ts` of the run's first post and its own number.
type Kind = (&'static str, fn(&Run<'_>, &Value, usize));

const KINDS: [Kind; 7] = [
    ("Slack posts", |run, _, _| drop(post(run, &Value::Null))),
    ("replies in one thread", |run, first, _| drop(post(run, first))),
    ("posts, each with a reaction", |run, _, _| {
        slack(run, "reactions.add", json!({"timestamp": post(run, &Value::Null), "name": "eyes"}));
    }),
    ("posts, each with an edit", |run, _, _| {
        slack(run, "chat.update", json!({"ts": post(run, &Value::Null), "text": "Edited"}));
    }),
    ("comments on one issue", |run, _, _| {
        jira(run, "POST", "/TKT-11/comment", &json!({"body": "A note"}));
    }),
    ("new issues", |run, _, _| {
        let fields = json!({"project": "TKT", "summary": "A task", "priority": "High"});
        jira(run, "POST", "", &json!({"fields": fields}));
    }),
    ("edits of one issue", |run, _, number| {
        jira(run, "PUT", "/TKT-11", &json!({"fields": {"summary": format!("Take {number}")}}));
    }),
];

/// Whole runs, with their settling and grading.
pub(crate) fn measure() -> Vec<Comparison> {
    let (world, mut comparisons) = (World::built_in(), Vec::new());
    for delay in ["0s", "1h"] {
        let server = world.serve(&["--commit-delay", delay, "--max-calls", "4000000000"]);
        comparisons.extend(KINDS.map(|(name, write)| {
            let cost = |count| {
                let run = server.explore("farid", "2026-04-15T09:00:00Z");
                let first = post(&run, &Value::Null);
                processor_time(&server, || {
                    (0..count).for_each(|number| write(&run, &first, number));
                    run.finish();
                })
            };
            let title = format!("processor time for ten times the {name}, committed after {delay}");
            Comparison::of_figures(&title, "ms", (0..ROUNDS).map(|_| WRITES.map(cost)))
        }));
    }
    comparisons
}

fn post(run: &Run<'_>, thread: &Value) -> Value {
    slack(run, "chat.postMessage", json!({"text": "A note", "thread_ts": thread}))["ts"].take()
}

fn slack(run: &Run<'_>, method: &str, mut arguments: Value) -> Value {
    arguments["channel"] = "general".into();
    let reply = run.post(&format!("/slack/api/{method}"), arguments.to_string()).ok();
    assert_eq!(reply["ok"], true, "{reply}");
    reply
}

fn jira(run: &Run<'_>, method: &str, path: &str, body: &Value) {
    let url = format!("{}/jira/rest/api/2/issue{path}", run.url);
    let reply = Request::of(method, &url, body.to_string()).send();
    assert!(reply.status < 300, "{}", reply.body);
}
