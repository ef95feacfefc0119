//! Tables in which several rows have one id, and columns that become facts.

use asof_tests::{Expect, Scratch, Value, json};

use super::{
    csv::{artifacts, refusal},
    import, seen, serve,
};

const HEADER: &str = "id,timestamp,event,actor,status,Customer Name";
const ROWS: [&str; 4] = [
    "T-1,2026-03-01T09:00:00Z,opened,ann,Open,Acme",
    "T-1,2026-03-02T09:00:00Z,assigned,bob,Assigned,",
    "T-1,2026-03-02T09:00:00Z,started,bob,Started,",
    "T-1,2026-03-05T09:00:00Z,closed,bob,Done,Acme",
];

fn table(rows: impl IntoIterator<Item = &'static str>) -> String {
    [HEADER].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_row_is_a_revision_and_an_event_that_shows_from_its_own_time() {
    let scratch = Scratch::new();
    import("csv", &scratch.write("log.csv", table(ROWS)), &scratch)
        .args(["--fact", "customer name", "--fact", "status"])
        .succeeds()
        .says(&["1 artifact(s) and 4 event(s)", "revisions of one record: T-1"]);
    let fetched = serve(&scratch).explore("ann", "2026-03-03").fetch("T-1").ok();
    assert_eq!(
        [&fetched["artifact"]["status"], &fetched["artifact"]["customer_name"]],
        ["Started", "Acme"]
    );
    assert_eq!(fetched["events"].each("type"), ["opened", "assigned", "started"]);
    let facts: Value =
        fetched["events"].items().iter().map(|event| event["facts"].clone()).collect();
    assert_eq!(
        facts,
        json!([{"customer_name": "Acme", "status": "Open"}, {"status": "Assigned"}, {"status": "Started"}])
    );
}

#[test]
fn newest_first_and_repeated_rows_give_the_same_record() {
    let expected = artifacts(table(ROWS), &[]);
    assert_eq!(expected[0]["revisions"].items().len(), 2);
    assert_eq!(artifacts(table(ROWS.into_iter().rev()), &[]), expected);
    assert_eq!(artifacts(table(ROWS.into_iter().chain(ROWS)), &[]), expected);
}

#[test]
fn rows_that_all_have_one_time_run_the_way_that_the_file_does() {
    let tied = ["T-2,2026-03-06,opened,ann,Open,", "T-2,2026-03-06,closed,ann,Done,"];
    let rows = || ROWS.into_iter().chain(tied);
    for records in [artifacts(table(rows()), &[]), artifacts(table(rows().rev()), &[])] {
        assert_eq!(
            records.items().iter().find(|one| one["id"] == "T-2").unwrap()["status"],
            "Done"
        );
    }
}

#[test]
fn without_event_types_a_row_is_the_whole_state_but_an_empty_audience_opens_nothing() {
    let scratch = Scratch::new();
    let file = "id,created,updated,owner,author,visible_to\n\
                a,2026-03-01,2026-03-02,ann,ann,ann\n\
                a,2026-03-01,2026-03-04,,bob,\n";
    import("csv", &scratch.write("f.csv", file), &scratch).args(["--fact", "owner"]).succeeds();
    let server = serve(&scratch);
    let owner = |at| seen(&server, "ann", at, "a")["owner"].clone();
    assert_eq!(
        json!(["2026-03-01", "2026-03-03", "2026-03-05"].map(owner)),
        json!([null, "ann", null])
    );
    assert_eq!(seen(&server, "bob", "2026-03-05", "a"), Value::Null);

    // The first row's cells date from after its event.
    let events = server.explore("ann", "2026-03-05").fetch("a").ok()["events"].clone();
    assert_eq!(events.each("type"), ["record_created", "record_updated"]);
    assert_eq!(events[0]["facts"], json!({}));
}

#[test]
fn rows_that_cannot_be_one_record_and_facts_that_cannot_be_shown_are_refused() {
    refusal("id,date,subsystem\na,2026-03-01,crm\na,2026-03-02,mail\n", &[]).says(&[
        "f.csv:3",
        "f.csv:2",
        "another subsystem",
    ]);
    refusal("id,date,event,visible_to\na,2026-03-01,x,ann\na,2026-03-01,y,bob\n", &[])
        .says(&["the same time"]);
    refusal(table(ROWS), &["--fact", "statsu"]).says(&["--fact", "did you mean `status`?"]);
    refusal("id,date,secrets\na,2026-03-01,pin\n", &["--fact", "secrets"])
        .says(&["must not be shown"]);
}
