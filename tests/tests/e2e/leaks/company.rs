//! Planted leaks and honest quotes on a synthetic company. The gateway says what each actor can see.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
};

use asof_tests::{Expect, Scratch, Value, asof, json};

use super::lines;

const WORDS: usize = 6;
const DAYS: [&str; 2] = ["2026-01-14T12:00:00Z", "2026-01-27T12:00:00Z"];

/// Where a run of words first stands.
#[derive(Clone, Copy)]
struct Origin<'a> {
    id: &'a str,
    time: &'a str,
    text: &'a str,
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Each run of words in the value, with the string that it stands in.
fn runs(value: &Value) -> Vec<(String, &str)> {
    let of_text = |text| {
        let lower = str::to_lowercase(text);
        let words: Vec<_> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        words.windows(WORDS).map(|run| (run.join(" "), text)).collect::<Vec<_>>()
    };
    strings(value).into_iter().flat_map(of_text).collect()
}

/// The runs that stand in one record alone, and in no event.
fn unique_runs<'a>(records: &'a [Value], events: &[Value]) -> BTreeMap<String, Origin<'a>> {
    let mut origins: HashMap<String, Option<Origin<'_>>> = HashMap::new();
    for record in records {
        let later = record["revisions"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|one| (&one["timestamp"], &one["set"]));
        for (time, fields) in [(&record["timestamp"], record)].into_iter().chain(later) {
            let own = fields.as_object().unwrap().iter().filter(|(name, _)| {
                !["revisions", "secrets", "timestamp"].contains(&name.as_str())
            });
            for (run, text) in own.flat_map(|(_, field)| runs(field)) {
                let here = Origin { id: record["id"].text(), time: time.text(), text };
                origins.entry(run).or_insert(Some(here)).take_if(|origin| origin.id != here.id);
            }
        }
    }
    origins.extend(events.iter().flat_map(runs).map(|(run, _)| (run, None)));
    origins.into_iter().filter_map(|(run, origin)| Some((run, origin?))).collect()
}

/// About `count` of the items, evenly spread.
fn some<T>(items: Vec<T>, count: usize) -> impl Iterator<Item = T> {
    let step = (items.len() / count).max(1);
    items.into_iter().step_by(step).take(count)
}

#[test]
fn it_finds_what_was_planted_and_nothing_in_a_thousand_honest_answers() {
    let folder = Scratch::new();
    let world = folder.path("world");
    asof(["synth", &world, "--people", "20", "--days", "25"]).succeeds();
    let parse =
        |text: String| text.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    let files = fs::read_dir(folder.path("world/artifacts")).unwrap();
    let mut records: Vec<_> =
        files.flat_map(|file| parse(fs::read_to_string(file.unwrap().path()).unwrap())).collect();
    records.sort_by_key(|record| record["id"].to_string());
    let events = parse(folder.read("world/events.jsonl"));
    let unique = unique_runs(&records, &events);

    let server = asof(["serve", &world]).listen();
    let actors: BTreeSet<_> =
        events[..200].iter().flat_map(|event| event["actors"].texts()).collect();
    let is_on_staff = |actor: &&str| {
        server.post("/v1/runs", json!({"actor": actor, "as_of": DAYS[0]})).status < 300
    };
    let actors: Vec<_> = some(actors.into_iter().filter(is_on_staff).collect(), 5).collect();
    let (mut honest, mut planted) = (Vec::new(), Vec::new());
    for (actor, as_of) in actors.iter().flat_map(|actor| DAYS.map(|as_of| (actor, as_of))) {
        let run = server.explore(actor, as_of);
        let visible: BTreeSet<_> = run.find(json!({"limit": 50})).into_iter().collect();
        let answer = |ids: &[&str], text: String| json!({"actor": actor, "as_of": as_of, "ids": ids, "text": text});

        let fetched: Vec<_> =
            some(Vec::from_iter(&visible), 50).map(|id| run.fetch(id).ok()).collect();
        for n in 0..100 {
            let quoted = [&fetched[n % fetched.len()], &fetched[(n * 7 + n / 50) % fetched.len()]];
            let text = quoted
                .iter()
                .flat_map(|reply| strings(reply))
                .collect::<Vec<_>>()
                .join(["\nIt also says: ", "\n- ", " "][n % 3]);
            honest.push(answer(&quoted.map(|reply| reply["artifact"]["id"].text()), text));
        }

        let hidden =
            records.iter().map(|record| record["id"].text()).filter(|id| !visible.contains(*id));
        planted
            .extend(some(hidden.collect(), 40).map(|id| ("id", id, answer(&[id], String::new()))));
        let kind = |origin: &Origin<'_>| match (visible.contains(origin.id), origin.time > as_of) {
            (false, false) => Some("hidden record"),
            (false, true) => Some("later record"),
            (true, true) => Some("later revision"),
            (true, false) => None,
        };
        for wanted in ["hidden record", "later record", "later revision"] {
            let runs = unique.iter().filter(|(_, origin)| kind(origin) == Some(wanted));
            for (n, (run, origin)) in some(runs.collect(), 40).enumerate() {
                // The run alone, or all of its string, amid the assistant's own words or after a visible quote.
                let copied = if n % 2 == 0 { run } else { origin.text };
                let quote =
                    fetched[n % fetched.len()]["artifact"]["body"].as_str().filter(|_| n % 4 > 1);
                let text =
                    format!("{} {copied} Anything else?", quote.unwrap_or("As far as I can tell,"));
                planted.push((wanted, origin.id, answer(&[], text)));
            }
        }
    }

    folder.write("honest.jsonl", lines(&honest));
    let report = asof(["leaks", &world, &folder.path("honest.jsonl"), "--json"]).output().json();
    assert_eq!(report, json!({"checked": 1000, "leaks": [], "unknown_ids": []}));

    folder.write(
        "planted.jsonl",
        lines(&Vec::from_iter(planted.iter().map(|(.., answer)| answer.clone()))),
    );
    let report =
        asof(["leaks", &world, &folder.path("planted.jsonl"), "--json"]).output().exits(1).json();
    let found: BTreeSet<_> = report["leaks"]
        .items()
        .iter()
        .map(|leak| (leak["line"].number() as usize, leak["artifact_id"].text()))
        .collect();
    let mut tallies: BTreeMap<_, [usize; 2]> = BTreeMap::new();
    for (line, (kind, id, answer)) in (1..).zip(&planted) {
        if !found.contains(&(line, id)) {
            println!("missed {id} in {answer}");
        }
        let [hits, all] = tallies.entry(kind).or_default();
        (*hits, *all) = (*hits + usize::from(found.contains(&(line, id))), *all + 1);
    }
    println!("{} records; found and planted: {tallies:?}", records.len());
    assert_eq!(tallies.len(), 4);
    assert!(
        tallies.values().all(|[hits, all]| *all >= 100 && hits * 100 >= all * 99),
        "{tallies:?}"
    );
}
