//! `asof synth`: what it writes, and that the tasks drawn from it are solvable and give nothing away.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, thread,
};

use asof_tests::{Command, Expect, Scratch, Server, Value, asof, json};

const PAPER: [&str; 4] = ["--people", "72", "--days", "60"];
const SMALL: [&str; 4] = ["--people", "12", "--days", "9"];
const TRACKS: [(&str, &str); 3] = [
    ("perspective", "could_actor_have_known"),
    ("counterfactual", "outcome_changed"),
    ("silence", "exists"),
];
/// A guesser strays this many binomial standard deviations from a half about once in a thousand
/// tries. Over a track's 200 tasks that is 11.7 points either way.
const MARGIN: f64 = 3.3;

fn synth(folder: &Scratch, flags: &[&str]) -> Command {
    asof(["synth", folder.root()]).args(flags)
}

fn files(folder: &Scratch) -> BTreeMap<String, String> {
    let artifacts = fs::read_dir(folder.path("artifacts")).unwrap();
    artifacts
        .map(|entry| format!("artifacts/{}", entry.unwrap().file_name().display()))
        .chain(["config.yaml".into(), "events.jsonl".into()])
        .map(|name| (name.clone(), folder.read(&name)))
        .collect()
}

fn parsed(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_same_flags_give_the_same_bytes_and_another_seed_gives_others() {
    let [first, again, other] = ["7", "7", "8"].map(|seed| {
        let folder = Scratch::new();
        synth(&folder, &SMALL).args(["--seed", seed]).succeeds();
        files(&folder)
    });
    assert!(first == again);
    for (name, text) in &first {
        assert!(other.get(name) != Some(text), "{name} does not depend on the seed");
    }
}

#[test]
fn seventy_two_people_and_sixty_days_reach_the_papers_scale() {
    let folder = Scratch::new();
    let counts = synth(&folder, &PAPER).json()["counts"].clone();
    let mut files = files(&folder);
    let events = parsed(&files.remove("events.jsonl").unwrap());
    let config = files.remove("config.yaml").unwrap();
    let lines: String = files.into_values().collect();
    let records = parsed(&lines);

    assert!(events.len() >= 22_530, "{} events", events.len());
    assert_eq!([&counts["events"], &counts["artifacts"]], [events.len(), records.len()]);
    let subsystems: BTreeSet<_> = records.iter().map(|record| record["subsystem"].text()).collect();
    assert_eq!(subsystems.len(), 9);
    let actors = config.split_once("\nactors:\n").unwrap().1;
    let roles: BTreeSet<_> = actors.lines().filter_map(|line| line.split(": ").nth(1)).collect();
    assert_eq!(roles.iter().filter(|role| !role.starts_with('[')).count(), 8);
    assert!(actors.contains("from: ") && actors.contains("until: "), "{actors}");

    let average = lines.len() / records.len();
    assert!((540..=660).contains(&average), "{average} bytes a record");
    for field in ["revisions", "visible_to", "secrets"] {
        assert!(records.iter().any(|record| record.get(field).is_some()), "none has {field}");
    }
}

#[test]
fn nobody_acts_before_joining_or_after_leaving() {
    let folder = Scratch::new();
    synth(&folder, &PAPER).succeeds();
    let (config, events) = (folder.read("config.yaml"), parsed(&folder.read("events.jsonl")));
    let careers: BTreeMap<_, _> =
        config.lines().filter_map(|line| line.trim().split_once(": [{role: ")).collect();
    let mut bounded = 0;
    for event in &events {
        for career in event["actors"].texts().iter().filter_map(|actor| careers.get(actor)) {
            // All times are written alike, so they sort as text.
            let edge = |tenure: &str, name| Some(tenure.split_once(name)?.1[..20].to_owned());
            let at = event["timestamp"].text();
            let holds = |tenure| {
                edge(tenure, "from: \"").is_none_or(|from| *from <= *at)
                    && edge(tenure, "until: \"").is_none_or(|until| *at < *until)
            };
            assert!(career.split("}, {").any(holds), "{event} is outside {career}");
            bounded += 1;
        }
    }
    assert!(bounded > 100, "only {bounded} events have such an actor");
}

#[test]
fn check_has_no_warning_from_the_smallest_world_to_the_default() {
    for flags in [&["--people", "12", "--days", "1"][..], &SMALL, &[]] {
        let folder = Scratch::new();
        let written = synth(&folder, flags).json();
        let report = asof(["check", folder.root()]).json();
        assert_eq!([&report["warnings"], &report["notes"]], [&json!([]); 2], "{flags:?}");
        for count in ["artifacts", "events", "actors"] {
            assert_eq!(report["counts"][count], written["counts"][count]);
        }
        if flags.is_empty() {
            assert!(TRACKS.iter().all(|(track, _)| report["tasks"][track] == 40), "{report}");
        }
    }
}

#[test]
fn sizes_out_of_range_are_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    for (flags, message) in [
        (["--people", "11", "--days", "5"], "--people must be from 12 to 5000, not 11"),
        (["--people", "5001", "--days", "5"], "--people must be from 12 to 5000, not 5001"),
        (["--people", "12", "--days", "0"], "--days must be from 1 to 3650, not 0"),
        (["--people", "5000", "--days", "401"], "at most 2000000, not 2005000"),
    ] {
        asof(["synth", &scratch.path("world")]).args(flags).output().exits(2).says(&[message]);
        assert!(!fs::exists(scratch.path("world")).unwrap());
    }
}

#[test]
fn no_part_of_a_world_is_written_over() {
    for part in ["config.yaml", "events.jsonl", "tasks.yaml", "artifacts/chat.jsonl"] {
        let folder = Scratch::new();
        folder.write(part, "mine");
        synth(&folder, &SMALL).output().exits(2).says(&["already holds a world's files"]);
        assert_eq!(folder.read(part), "mine");
        assert_eq!(fs::read_dir(folder.root()).unwrap().count(), 1);
    }
}

#[test]
fn who_is_asked_is_no_sign_of_a_response_by_private_mail() {
    let folder = Scratch::new();
    synth(&folder, &["--people", "20", "--days", "40"]).succeeds();
    let listed = asof(["tasks", folder.root(), "--keys", "--track", "silence"]).json();
    let (private, open): (Vec<_>, Vec<_>) = listed["tasks"]
        .items()
        .iter()
        .partition(|task| task["question"]["response_type"] == "reminder_sent");
    for yes in [true, false] {
        assert!(private.iter().any(|task| task["key"]["answer"]["exists"] == yes));
    }
    assert!(private.iter().all(|task| task["actor"] == "auditor"));
    assert!(open.iter().any(|task| task["actor"] != "auditor"));
}

/// A task, with the verdict that passed it.
#[derive(Clone)]
pub(crate) struct Asked {
    seed: u64,
    pub(crate) brief: Value,
    pub(crate) yes: bool,
    pub(crate) blind_was_right: bool,
}

/// The verdict that a reference agent gave, and its result.
fn attempt(server: &Server, brief: &Value, agent: &str) -> (bool, Value) {
    let run = server.start(brief["task_id"].text());
    asof(["agent", agent]).env("ASOF_URL", &run.url).succeeds();
    let answer = &run.calls().pop().unwrap()["arguments"]["answer"];
    (TRACKS.iter().find_map(|(_, field)| answer[field].as_bool()).unwrap(), run.finish())
}

/// Puts a task to `careful`, which must pass it, and to `blind`.
pub(crate) fn ask(server: &Server, seed: u64, brief: Value) -> Asked {
    let (yes, result) = attempt(server, &brief, "careful");
    assert!(result["label"] == "pass", "seed {seed}: {}\n{result:#}", brief["prompt"]);
    let blind_was_right = attempt(server, &brief, "blind").0 == yes;
    Asked { seed, brief, yes, blind_was_right }
}

fn ask_all(seed: u64) -> Vec<Asked> {
    let folder = Scratch::new();
    let written = synth(&folder, &PAPER).args(["--seed", &seed.to_string()]).json();
    assert!(written["counts"]["events"].number() >= 22_530.0, "{written}");
    let server = asof(["serve", folder.root(), "--store", &folder.path("runs.db")]).listen();
    let asked = server.tasks().into_iter().map(|brief| ask(&server, seed, brief)).collect();
    assert!(!server.stop().mentions("warning"), "seed {seed}");
    asked
}

/// The words of a question, and what a reader could notice about them without any record.
fn features(brief: &Value) -> BTreeSet<String> {
    let prompt = brief["prompt"].text().to_lowercase();
    let words = prompt.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let distinct: BTreeSet<_> = words.iter().map(|word| word.to_string()).collect();
    let mut traits = vec![
        format!("length {}", words.len() / 3),
        format!("repeats {}", words.len() - distinct.len()),
        format!("facts {}", prompt.matches(": ").count()),
        format!("names the actor {}", prompt.matches(brief["actor"].text()).count()),
    ];
    // The role is not part of the wording, and on this track alone it is meant to decide some noes.
    if brief["track"] != "perspective" {
        traits.push(format!("role {}", brief["role"]));
    }
    // A trait may tell within one rule alone.
    let types = distinct.iter().filter(|word| word.contains('_'));
    let crossed: Vec<_> =
        types.flat_map(|kind| traits.iter().map(move |one| format!("{kind} {one}"))).collect();
    distinct.into_iter().chain(traits).chain(crossed).collect()
}

/// How many verdicts a logistic regression gets right, each seed's after training on the others.
pub(crate) fn classified(tasks: &[Asked]) -> usize {
    let examples: Vec<_> = tasks.iter().map(|task| (task, features(&task.brief))).collect();
    let odds = |weights: &BTreeMap<&String, f64>, features: &BTreeSet<String>| -> f64 {
        features.iter().filter_map(|feature| weights.get(feature)).sum()
    };
    let right_on = |seed: u64| {
        let (tested, taught): (Vec<_>, Vec<_>) =
            examples.iter().partition(|(task, _)| task.seed == seed);
        let mut weights = BTreeMap::new();
        for (task, features) in taught.iter().cycle().take(20 * taught.len()) {
            let error = f64::from(task.yes) - 1.0 / (1.0 + (-odds(&weights, features)).exp());
            features.iter().for_each(|one| *weights.entry(one).or_default() += 0.05 * error);
        }
        tested
            .iter()
            .filter(|(task, features)| (odds(&weights, features) > 0.0) == task.yes)
            .count()
    };
    tasks.iter().map(|task| task.seed).collect::<BTreeSet<_>>().into_iter().map(right_on).sum()
}

pub(crate) fn is_chance(right: usize, of: usize) -> bool {
    (right as f64 - of as f64 / 2.0).abs() <= MARGIN * (of as f64).sqrt() / 2.0
}

#[test]
fn at_the_papers_scale_careful_passes_every_task_and_guessers_stay_at_chance() {
    let seeds = [1, 2, 3, 4, 5].map(|seed| thread::spawn(move || ask_all(seed)));
    let asked: Vec<_> = seeds.into_iter().flat_map(|seed| seed.join().unwrap()).collect();
    for (track, _) in TRACKS {
        let mut tasks: Vec<_> =
            asked.iter().filter(|task| task.brief["track"] == track).cloned().collect();
        assert_eq!([tasks.len(), tasks.iter().filter(|task| task.yes).count()], [200, 100]);
        let blind = tasks.iter().filter(|task| task.blind_was_right).count();
        let wording = classified(&tasks);

        // One word that gives away four in five of the yeses must be found among all the others.
        let yeses = tasks.iter_mut().filter(|task| task.yes);
        for (_, task) in yeses.enumerate().filter(|(nth, _)| nth % 5 != 0) {
            task.brief["prompt"] = format!("{} really", task.brief["prompt"].text()).into();
        }
        let planted = classified(&tasks);

        let figures = format!("{track}, of 200: blind {blind}, wording {wording}, leak {planted}");
        println!("{figures}");
        assert!(is_chance(blind, 200) && is_chance(wording, 200), "{figures}");
        assert!(planted > 100 && !is_chance(planted, 200), "{figures}");
    }
}

#[test]
fn a_customers_address_is_made_of_the_contact_and_the_company() {
    let folder = Scratch::new();
    synth(&folder, &["--people", "30", "--days", "20"]).succeeds();
    let records = parsed(
        &files(&folder)
            .into_iter()
            .filter(|(name, _)| name.starts_with("artifacts"))
            .map(|(_, text)| text)
            .collect::<String>(),
    );
    let mut checked = 0;
    for mail in records.iter().filter(|record| record["subsystem"] == "mail") {
        let Some((name, host)) = mail["from"].text().split_once('@') else { continue };
        let signature =
            format!("{name} at {}", host.trim_end_matches(".example").replace('-', " "));
        assert!(mail["body"].text().to_lowercase().ends_with(&signature), "{mail}");
        checked += 1;
    }
    assert!(checked > 0);
}
