//! A page of the Slack and the Jira API on 100,000 artifacts, and on ten times as many.

use asof_tests::{Expect, Run, Server, Value, World, json};

use crate::{
    company::{Company, HUNDRED_THOUSAND, late_run},
    comparison::Comparison,
    load::{CONNECTIONS, Load},
};

const ROUNDS: usize = 7;
const REQUESTS: usize = 4_000;
const SIZES: [usize; 2] = [1_000_000, 100_000];
/// Of the query, at either size.
const MATCHES: usize = 500;

pub(crate) fn pages() -> Vec<Comparison> {
    let company = Company::of(HUNDRED_THOUSAND);
    let server = company.serve();
    let runs: Vec<_> = (0..CONNECTIONS).map(|_| late_run(&server)).collect();
    let tickets = runs[0].search(json!({"artifact_type": "tickets", "limit": 50})).ok();
    let ids = tickets["results"].each("id");
    let fetches = runs.iter().cycle().zip(&ids);
    let fetches = fetches.map(|(run, id)| {
        (format!("{}/tools/fetch_artifact", run.url), Some(json!({"artifact_id": id})))
    });
    let fetch = Load::of(fetches, "\"events\"");
    let to_a_fetch = |title: &str, load: Load| {
        Comparison::of(
            &format!("time of {title}, to that of a fetch"),
            ROUNDS,
            || load.send(REQUESTS),
            || fetch.send(REQUESTS),
        )
    };
    let (project, _) = ids[0].rsplit_once('-').expect("a key");
    let mut comparisons = vec![to_a_fetch("20 messages of a channel", history(&runs, "general"))];
    for status in ["Open", "Done"] {
        let (load, total) = search(&runs, project, status);
        comparisons.push(to_a_fetch(&format!("20 of {total} issues by project and status"), load));
    }
    comparisons
}

/// A synthetic company has more matches when it is larger, so these worlds are made for the purpose.
pub(crate) fn growth() -> Vec<Comparison> {
    let worlds = SIZES.map(world);
    let servers = worlds.each_ref().map(|world| {
        let command =
            world.asof("serve").args(["--listen", "127.0.0.1:0", "--max-calls", "4000000000"]);
        command.env("XDG_CACHE_HOME", world.beside("cache")).listen()
    });
    let runs = servers.each_ref().map(runs_on);
    let grown = |title: &str, [large, small]: [Load; 2]| {
        let title = format!("time of {title}, at ten times the world's size");
        Comparison::of(&title, ROUNDS, || large.send(REQUESTS), || small.send(REQUESTS))
    };
    let searches = runs.each_ref().map(|runs| search(runs, "P0", "Open"));
    assert!(searches.iter().all(|(_, total)| *total == MATCHES));
    vec![
        grown("20 messages of a channel", runs.each_ref().map(|runs| history(runs, "c0"))),
        grown(&format!("20 of {MATCHES} issues"), searches.map(|(load, _)| load)),
    ]
}

fn runs_on(server: &Server) -> Vec<Run<'_>> {
    (0..CONNECTIONS).map(|_| server.explore("ann", "2030-01-01")).collect()
}

/// Half messages in ten channels, and half issues in ten projects. Every issue was open once.
fn world(size: usize) -> World {
    let record = |n: usize| {
        let at = chrono::DateTime::from_timestamp(1_700_000_000 + 60 * n as i64, 0)
            .expect("a time")
            .to_rfc3339();
        let (place, number) = (n / 2 % 10, n / 20);
        if n.is_multiple_of(2) {
            return json!({"id": format!("M-{n}"), "subsystem": "chat", "timestamp": at, "channel": format!("c{place}"), "sender": "ann", "text": "A note"});
        }
        let closed = (!number.is_multiple_of(size / 20 / MATCHES))
            .then(|| json!({"timestamp": "2029-01-01", "set": {"status": "Done"}}));
        json!({"id": format!("P{place}-{number}"), "subsystem": "tickets", "timestamp": at, "title": "A task", "status": "Open", "revisions": Value::from_iter(closed)})
    };
    let config = "actors: {ann: staff}\nroles: {staff: {subsystems: [chat, tickets]}}\nsubsystems: {chat: {api: slack}, tickets: {api: jira}}";
    World::new(config).file(
        "artifacts/all.jsonl",
        String::from_iter((0..size).map(|n| format!("{}\n", record(n)))),
    )
}

fn history(runs: &[Run<'_>], channel: &str) -> Load {
    let first = runs[0].get(&format!("/slack/api/conversations.info?channel={channel}")).ok();
    let path = format!(
        "/slack/api/conversations.history?limit=20&channel={}",
        first["channel"]["id"].text()
    );
    Load::of(runs.iter().map(|run| (format!("{}{path}", run.url), None)), "\"has_more\":true")
}

/// With the number of matches.
fn search(runs: &[Run<'_>], project: &str, status: &str) -> (Load, usize) {
    let path = format!(
        "/jira/rest/api/2/search?maxResults=20&jql=project%3D{project}+AND+status%3D{status}"
    );
    let first = runs[0].get(&path).ok();
    assert_eq!(first["issues"].items().len(), 20);
    let load = Load::of(runs.iter().map(|run| (format!("{}{path}", run.url), None)), "\"summary\"");
    (load, first["total"].number() as usize)
}
