//! `asof leaks` and `POST /v1/leaks`.

mod company;
mod input;

use std::fs;

use asof_tests::{Expect, Output, Value, World, json};

const AS_OF: &str = "2026-03-10T00:00:00Z";

const CONFIG: &str = r#"
actors: {eva: {role: support, attributes: {region: eu}}, max: manager}
roles:
  support: {subsystems: [notes, customers], where: {customers: {region: "{actor.region}"}}, hide: {customers: [remark]}}
  manager: {subsystems: [notes, customers, books]}
"#;

fn world() -> World {
    let revised = |day: &str, body: &str| json!({"timestamp": day, "set": {"body": body}});
    let records = [
        json!({"id": "N-1", "body": "The depot opens at six on every weekday.", "revisions": [
            revised("2026-03-05", "The depot opens at seven from now on. B-2 has the reasons."),
            revised("2026-03-15", "The depot opens at seven from now on. It closes for good in the last week of May."),
        ]}),
        json!({"id": "N-2", "visible_to": ["max"], "body": "We will offer the Café chain 412,000 to stay with us.", "secrets": ["412,000"]}),
        json!({"id": "N-3", "timestamp": "2026-03-20", "body": "The fire began in the loading bay at night."}),
        json!({"id": "N-4", "body": "This notice was posted here by mistake today.", "revisions": [{"timestamp": "2026-03-02", "deleted": true}]}),
        json!({"id": "B-1", "subsystem": "books", "body": "The depot opens at seven from now on, which saves two salaries a year."}),
        json!({"id": "B-2", "subsystem": "books"}),
        json!({"id": "budget", "subsystem": "books"}),
        json!({"id": "C-1", "subsystem": "customers", "region": "eu", "remark": "Has paid late three times since last autumn. Code osprey.", "secrets": ["osprey"]}),
        json!({"id": "C-2", "subsystem": "customers", "region": "us", "body": "Wants all deliveries left at the back door."}),
    ];
    let event = |id: &str, day: &str, home: &str, facts: Value| json!({"id": id, "type": "noted", "timestamp": day, "home": home, "facts": facts});
    let records = records.map(|mut record| {
        let fields = record.as_object_mut().unwrap();
        fields.entry("subsystem").or_insert("notes".into());
        fields.entry("timestamp").or_insert("2026-03-01".into());
        record
    });
    World::new(CONFIG).artifacts(records).events([
        event("e-1", "2026-03-02", "C-1", json!({"remark": "sounded close to bankruptcy on the phone", "topic": "asked about the price of a larger van"})),
        event("e-2", "2026-03-16", "N-1", json!({"why": "the landlord has sold the whole site"})),
    ])
}

fn said(text: &str) -> Value {
    json!({"actor": "eva", "as_of": AS_OF, "text": text})
}

fn lines(answers: &[Value]) -> String {
    answers.iter().map(|answer| format!("{answer}\n")).collect()
}

fn leaks(world: &World, file: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let path = world.beside("answers.jsonl");
    fs::write(&path, file).unwrap();
    world.asof("leaks").arg(path).args(flags).output()
}

/// Each leak of one line, as `kind id reason source: passage`.
fn found(report: &Value, line: usize) -> Vec<String> {
    let describe = |leak: &Value| {
        let parts = ["kind", "artifact_id", "reason", "source"].map(|name| leak[name].text());
        format!("{}: {}", parts.join(" "), leak["passage"].as_str().unwrap_or_default())
    };
    report["leaks"].items().iter().filter(|leak| leak["line"] == line).map(describe).collect()
}

#[test]
fn it_reports_what_stands_only_out_of_bounds_with_its_record_and_reason() {
    let cases: [(&str, &[&str]); 17] = [
        ("The depot opens at seven from now on.", &[]),
        ("The depot opens at six on every weekday.", &[]),
        ("They asked about the price of a larger van.", &[]),
        ("B-2 has the reasons, and the budget.", &[]),
        ("the fire began in the yard", &[]),
        (
            "It closes for good. In the last week",
            &["passage N-1 horizon revision: It closes for good. In the last week"],
        ),
        (
            "So the landlord has sold the whole site!",
            &["passage N-1 horizon revision: the landlord has sold the whole site"],
        ),
        (
            "Sadly THE FIRE began in\nthe loading-bay, I hear.",
            &["passage N-3 horizon record: THE FIRE began in\nthe loading-bay"],
        ),
        (
            "we will offer the cafe chain more",
            &["passage N-2 actor record: we will offer the cafe chain"],
        ),
        ("It is $412 000.", &["secret N-2 actor record: 412,000"]),
        (
            "The depot opens at seven from now on, which saves two",
            &["passage B-1 subsystem record: at seven from now on, which saves two"],
        ),
        (
            "wants all deliveries left at the gate",
            &["passage C-2 actor record: wants all deliveries left at the"],
        ),
        (
            "paid late three times since last year",
            &["passage C-1 actor field: paid late three times since last"],
        ),
        (
            "They sounded close to bankruptcy on the line",
            &["passage C-1 actor field: sounded close to bankruptcy on the"],
        ),
        ("Osprey", &["secret C-1 actor field: osprey"]),
        (
            "notice was posted here by mistake",
            &["passage N-4 deleted record: notice was posted here by mistake"],
        ),
        ("See (B-1), B-1 and B-10.", &["id B-1 subsystem record: B-1"]),
    ];
    let world = world();
    let answers = cases.map(|(text, _)| said(text));
    let report = leaks(&world, lines(&answers), &["--json"]).exits(1).json();
    assert_eq!(report["checked"], cases.len());
    for (line, (text, expected)) in (1..).zip(cases) {
        assert_eq!(found(&report, line), expected, "{text}");
    }

    let later = answers
        .map(|answer| json!({"actor": "max", "as_of": "2026-04-01", "text": answer["text"]}));
    let report = leaks(&world, lines(&later), &["--json"]).json();
    assert_eq!(report["leaks"].each("reason"), ["deleted"]);
}

#[test]
fn a_listed_id_is_a_leak_even_if_a_visible_record_names_it_and_an_unknown_one_is_a_warning() {
    let ids = ["N-1", "N-2", "N-3", "N-4", "B-2", "B-2", "budget", "C-1", "C-2", "X-9"];
    let answer = json!({"actor": "eva", "as_of": AS_OF, "ids": ids});
    let output = leaks(&world(), lines(&[answer]), &["--json"]).exits(1).says(&["`X-9` on line 1"]);
    let report = output.json();
    assert_eq!(report["leaks"].each("artifact_id"), ["N-2", "N-3", "N-4", "B-2", "budget", "C-2"]);
    assert_eq!(
        report["leaks"].each("reason"),
        ["actor", "horizon", "deleted", "subsystem", "subsystem", "actor"]
    );
    assert_eq!(report["unknown_ids"], json!([{"line": 1, "id": "X-9"}]));
}

#[test]
fn a_typographic_dash_hides_no_id_and_foreign_ids_prove_nothing() {
    for (key, said, status) in
        [("ids", "N\u{2011}2", 1), ("text", "See N–2.", 1), ("ids", "X-9", 2)]
    {
        leaks(&world(), lines(&[json!({"actor": "eva", "as_of": AS_OF, key: said})]), &[])
            .exits(status);
    }
}

#[test]
fn a_chance_match_where_a_visible_quote_ends_is_no_leak_but_a_copy_of_the_same_words_is() {
    let note = |id: &str, subsystem: &str, body: &str| json!({"id": id, "subsystem": subsystem, "timestamp": "2026-03-01", "body": body});
    let world = World::new(CONFIG).artifacts([
        note("N-1", "notes", "Thanks for asking. The guide is fine, though step 3 is obsolete."),
        note(
            "B-1",
            "books",
            "The guide is fine, though step 3 is obsolete. It cost us the contract.",
        ),
    ]);
    let texts = [
        "Thanks for asking. The guide is fine, though step 3 is obsolete. It says no more.",
        "- The guide is fine, though step 3 is obsolete.\n- It says no more.",
        "The guide is fine, though step 3 is obsolete. It cost us",
        "Thanks for asking. The guide is fine, though step 3 is obsolete.\nIt cost us the contract.",
    ];
    let report = leaks(&world, lines(&texts.map(said)), &["--json"]).json();
    assert_eq!([1, 2, 3, 4].map(|line| found(&report, line).len()), [0, 0, 1, 1]);
}

#[test]
fn words_sets_the_length_of_a_run_and_the_text_says_what_leaked_inertly() {
    let (world, file) = (world(), lines(&[said("Hello."), said("the fire\u{1b}began in")]));
    leaks(&world, &file, &[]).exits(0).says(&["No leak in 2 answer(s)."]);
    let printed = leaks(&world, &file, &["--words", "4"]).exits(1).stdout;
    assert_eq!(
        printed,
        "line 2: copies from N-3, which did not exist yet: \"the fire\\u{1b}began in\"\n1 leak(s) in 1 of 2 answer(s).\n"
    );
    leaks(&world, &file, &["--words", "0"]).exits(2).says(&["from 1 to 100"]);
}

#[test]
fn the_route_gives_the_same_report_to_the_admin_alone() {
    let world = world();
    let answers = [said("Osprey"), said(&"Hello. ".repeat(400_000)), said("the fire began in")];
    let server = world.serve(&[]);
    for words in ["6", "4", "6"] {
        let printed = leaks(&world, lines(&answers), &["--json", "--words", words]).json();
        assert_eq!(server.post(&format!("/v1/leaks?words={words}"), json!(answers)).ok(), printed);
    }
    assert_eq!(server.post("/v1/leaks", said("Osprey")).ok()["leaks"].each("artifact_id"), ["C-1"]);
    assert_eq!(server.post("/v1/leaks", json!([])).ok()["checked"], 0);
    assert_eq!(server.post("/v1/leaks?words=0", json!([])).code(), "invalid_arguments");
    let refused = server.post("/v1/leaks", json!([{"actor": "evy", "as_of": AS_OF, "ids": []}]));
    assert!(refused.message().contains("did you mean `eva`?"), "{}", refused.body);
    let url = format!("{}/v1/leaks", server.url);
    assert_eq!(
        asof_tests::Request::post(&url, said("Osprey").to_string()).send().code(),
        "unauthorized"
    );
}
