//! How long a check for leaks takes, beside loading its world.

use std::{fs, time::Instant};

use asof_tests::{Expect, Value, json};

use crate::{
    company::{Company, HUNDRED_THOUSAND},
    comparison::Comparison,
};

const ROUNDS: usize = 5;
const ANSWERS: usize = 1_000;
const WORDS_IN_ANSWER: usize = 200;

pub(crate) fn measure() -> Vec<Comparison> {
    let company = Company::of(HUNDRED_THOUSAND);
    let answers = answers(&company);
    let round = |_| {
        company.forget_snapshots();
        let began = Instant::now();
        let server = company.serve_without_tasks();
        let loading = began.elapsed().as_secs_f64() * 1e3;
        // The first check builds the indexes.
        let [first, second] = [(); 2].map(|()| {
            let (body, began) = (answers.clone(), Instant::now());
            let report = server.post("/v1/leaks", body).ok();
            let millis = began.elapsed().as_secs_f64() * 1e3;
            assert!(report["checked"] == ANSWERS && report["leaks"].items().len() > ANSWERS / 2);
            millis
        });
        [first, second, loading]
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let to_loading = |title, check: usize| {
        Comparison::of_figures(title, "ms", rounds.iter().map(|round| [round[check], round[2]]))
    };
    vec![
        to_loading("checking 1,000 answers of 200 words, to loading the world", 0),
        to_loading("checking them again, to loading the world", 1),
    ]
}

/// Those of an assistant that ignores permissions: each quotes mail, pages and tickets from all of the
/// company's history, to the actor of some task at its time.
fn answers(company: &Company) -> Value {
    let read = |subsystem| {
        let path = format!("{}/{subsystem}.jsonl", company.artifacts());
        let text = fs::read_to_string(path).expect("the company's records");
        text.lines().map(|line| line.parse().expect("a record")).collect::<Vec<Value>>()
    };
    let records = ["mail", "wiki", "tickets"].map(read).concat();
    // A step that is prime, so that it visits every part of the files.
    let mut drawn = (0..).map(|n: usize| &records[n * 7_919 % records.len()]);
    let tasks = company.asof("tasks").json();
    let answer = |task: &Value| {
        let (mut ids, mut words) = (Vec::new(), Vec::new());
        while let Some(record) = drawn.next().filter(|_| words.len() < WORDS_IN_ANSWER) {
            ids.push(&record["id"]);
            words.extend(record["body"].as_str().unwrap_or_default().split_whitespace());
        }
        let text = words[..WORDS_IN_ANSWER].join(" ");
        json!({"actor": task["actor"], "as_of": task["as_of"], "ids": ids, "text": text})
    };
    tasks["tasks"].items().iter().cycle().take(ANSWERS).map(answer).collect()
}
