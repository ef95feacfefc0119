//! Whether the time that a search takes tells which of two words hidden records hold.

use std::time::Instant;

use asof_tests::{Run, Value, World, json};

use crate::comparison::Comparison;

const HIDDEN: usize = 5000;
const VISIBLE: usize = 200;
const TRIALS: usize = 200;
/// For each word, in one trial.
const SEARCHES: usize = 10;
const WORDS: [&str; 2] = ["falcon", "osprey"];

const CONFIG: &str = "
actors: {ann: staff, bob: staff}
roles:
  staff:
    subsystems: [docs, rows, chat, tickets]
    where: {rows: {owner: ann}}
    hide: {docs: [risk]}
subsystems: {chat: {api: slack}, tickets: {api: jira}}
";

/// What a record has so that the word in it is hidden, and a search that would find it otherwise.
type Case = (&'static str, fn(&str) -> Value, fn(&Run<'_>, &str));

const CASES: [Case; 9] = [
    ("the subsystem gate", |word| json!({"subsystem": "board", "body": word}), by_tool),
    ("the horizon", |word| json!({"timestamp": "2027-01-01", "body": word}), by_tool),
    ("the actor gate", |word| json!({"visible_to": ["bob"], "body": word}), by_tool),
    ("a role's where", |word| json!({"subsystem": "rows", "owner": "bob", "body": word}), by_tool),
    ("a role's hide", |word| json!({"risk": word}), by_tool),
    (
        "a later revision",
        |word| json!({"revisions": [{"timestamp": "2027-01-01", "set": {"body": word}}]}),
        by_tool,
    ),
    (
        "the actor gate, in Slack",
        |word| json!({"subsystem": "chat", "visible_to": ["bob"], "channel": "a", "text": word}),
        |run, word| drop(run.get(&format!("/slack/api/search.messages?query={word}")).ok()),
    ),
    (
        "the actor gate, in Jira's text",
        |word| json!({"subsystem": "tickets", "visible_to": ["bob"], "body": word}),
        |run, word| drop(run.get(&format!("/jira/rest/api/2/search?jql=text~{word}")).ok()),
    ),
    (
        "the actor gate, in Jira's labels",
        |word| json!({"subsystem": "tickets", "visible_to": ["bob"], "labels": [word]}),
        |run, word| drop(run.get(&format!("/jira/rest/api/2/search?jql=labels%3D{word}")).ok()),
    ),
];

fn by_tool(run: &Run<'_>, word: &str) {
    assert!(run.find(json!({"query": word})).is_empty());
}

/// Half the trials are on a world that hides the one word, and half on one that hides the other, so
/// that neither a word nor its place in the order is of any help.
pub(crate) fn measure() -> Vec<Comparison> {
    let of_case = |(name, hiding, search): &Case| {
        let right: usize = [0, 1].map(|held| right_guesses(held, *hiding, *search)).iter().sum();
        let title =
            format!("share of trials in which timing picks the word behind {name}, to chance");
        Comparison::of_figures(&title, "%", [[100.0 * right as f64 / TRIALS as f64, 50.0]])
    };
    CASES.iter().map(of_case).collect()
}

fn right_guesses(held: usize, hiding: fn(&str) -> Value, search: fn(&Run<'_>, &str)) -> usize {
    let record = |n: usize| {
        let mut record = json!({"id": format!("R-{n}"), "subsystem": "docs", "timestamp": "2026-01-01", "title": "A note"});
        let hidden = (n >= VISIBLE).then(|| hiding(WORDS[held]));
        for (name, value) in hidden.iter().filter_map(Value::as_object).flatten() {
            record[name] = value.clone();
        }
        record
    };
    let world = World::new(CONFIG).artifacts(Vec::from_iter((0..VISIBLE + HIDDEN).map(record)));
    let server = world.serve(&[]);
    let is_right = |trial: &usize| {
        let (run, mut times) = (server.explore("ann", "2026-06-01"), [Vec::new(), Vec::new()]);
        for round in 0..SEARCHES {
            for word in [(trial + round) % 2, 1 - (trial + round) % 2] {
                let start = Instant::now();
                search(&run, WORDS[word]);
                times[word].push(start.elapsed());
            }
        }
        let medians = times.map(|mut times| *times.select_nth_unstable(SEARCHES / 2).1);
        medians[held] > medians[1 - held]
    };
    (0..TRIALS / 2).filter(is_right).count()
}
