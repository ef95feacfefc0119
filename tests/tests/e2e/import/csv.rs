//! Tables as people and spreadsheets save them.

use std::path::Path;

use asof_tests::{Output, Scratch, Value, asof, json};

use super::{import, seen, serve};

const CLEAN: &str = "id,timestamp,title,phone\n\
                     007,2026-03-14T08:30:00Z,\"Zoë, \"\"VIP\"\"\",00491701234567890123\n\
                     008,2026-03-04T15:00:00Z,\"Two\nlines\",\n";

pub(super) fn artifacts(file: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    import("csv", &scratch.write("Calls.csv", file), &scratch).args(flags).succeeds();
    let lines = scratch.read("world/artifacts/csv-1.jsonl");
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[track_caller]
pub(super) fn refusal(file: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let scratch = Scratch::new();
    let output = import("csv", &scratch.write("f.csv", file), &scratch).args(flags).output();
    assert!(!Path::new(&scratch.path("world")).exists(), "{output}");
    output.exits(2)
}

#[test]
fn a_table_gives_the_same_records_however_it_was_saved() {
    let expected = json!([
        {"id": "007", "subsystem": "calls", "timestamp": "2026-03-14T08:30:00Z",
         "title": "Zoë, \"VIP\"", "phone": "00491701234567890123"},
        {"id": "008", "subsystem": "calls", "timestamp": "2026-03-04T15:00:00Z",
         "title": "Two\nlines"},
    ]);
    let by = |mark: &str| CLEAN.replace(',', mark).replace(&format!("Zoë{mark}"), "Zoë,");
    let header = |header| CLEAN.replace("id,timestamp,title,phone", header);
    let times = |a, b| CLEAN.replace("2026-03-14T08:30:00Z", a).replace("2026-03-04T15:00:00Z", b);
    for file in [
        CLEAN.to_owned(),
        by(";"),
        by("\t"),
        by("|"),
        by(" , "),
        format!("\u{feff}sep=;\r\n{}", by(";").replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("Calls, March\nDate:;2026-04-01\n;;;\n\n{};;;\n", by(";")),
        CLEAN.replace("\n008", "\n,,,\n\nid,timestamp,title,phone\n008"),
        CLEAN.replace("007", "=\"007\""),
        header(" ID ,Created At,SUBJECT,Phone,,").replace("0123\n", "0123,,\n"),
        times("2026-03-14T09:30:00.000+0100", "2026-03-04 10:00 -05:00"),
        times("14/03/2026 08:30", "04/03/2026 15:00"),
        times("3/14/26 8:30\u{202f}AM", "3/4/26 3:00 PM"),
        times("14.03.2026 08:30", "4.3.2026 15:00"),
        times("14/Mar/26 8:30 AM", "\"Wednesday, March 4th, 2026 at 3:00 PM\""),
        times("1773477000", "1772636400000"),
    ] {
        assert_eq!(artifacts(&file, &[]), expected, "{file}");
    }
    let utf16 = format!("\u{feff}{}", by("\t"));
    let utf16: Vec<_> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(artifacts(utf16, &[]), expected);
}

#[test]
fn day_and_month_are_never_guessed() {
    let file = "id,date\na,04/04/2026\nb,03/04/2026\n";
    refusal(file, &[]).says(&["f.csv:3", "2026-04-03 or 2026-03-04", "--date-order"]);
    for (order, day) in [("dmy", "2026-04-03"), ("mdy", "2026-03-04")] {
        let read = artifacts(file, &["--date-order", order]);
        assert_eq!(read[1]["timestamp"], format!("{day}T23:59:59.999999Z"));
    }
    refusal("id,date\na,14/03/2026\nb,03/15/2026\n", &[]).says(&["f.csv:3", "on line 2"]);
    refusal("id,date\na,14/03/26\n", &[]).says(&["2026-03-14 or 2014-03-26"]);
    refusal("id,date\na,14/03/2026\n", &["--date-order", "mdy"]).says(&["`14/03/2026`"]);
}

#[test]
fn flags_map_columns_and_no_other_column_is_lost() {
    let file = "Ref,id,Day,Clock,Tag,Tag,,deleted,Cost\nR1,9,2026-03-14,09:30,a,b,x,no,12\n";
    let flags = "--id ref --timestamp day --time clock --skip cost --into crm \
                 --timezone Europe/Berlin";
    assert_eq!(
        artifacts(file, &flags.split(' ').collect::<Vec<_>>()),
        json!([{"id": "R1", "subsystem": "crm", "timestamp": "2026-03-14T08:30:00Z",
                "csv_id": "9", "tag": ["a", "b"], "column_7": "x", "csv_deleted": "no"}])
    );
}

#[test]
fn a_bad_table_is_refused_with_its_place_and_cause() {
    let cases: [(&[u8], &[&str]); 11] = [
        (b"", &["is empty"]),
        (b"id,date\n", &["no records"]),
        (b"id;when\na;2026-03-14\n", &["f.csv:1", "--timestamp", "`id`, `when`"]),
        (b"id,date,created\n", &["`date`, `created`", "--timestamp"]),
        (b"Title\n\nid,date\n\n\na,soon\n", &["f.csv:6", "`soon`"]),
        (b"id,date\na,46095\n", &["count of days"]),
        (b"id,date\n1.23E+15,2026-03-14\n", &["rounded"]),
        (b"id,date,title\na,2026-03-14,\"open\nb,2026-03-15,x\n", &["f.csv:2", "quote"]),
        (b"id,date,title\na,2026-03-14,one, two\n", &["f.csv:2", "4 cell(s)"]),
        (b"id,date,n\na,2026-03-14,1\na,2026-03-14,2\n", &["f.csv:3", "f.csv:2", "`a`"]),
        (b"id,date\nZo\xeb,2026-03-14\n", &["f.csv:2", "UTF-8"]),
    ];
    for (file, says) in cases {
        refusal(file, &[]).says(says);
    }
    refusal("id,date,visible_to\na,2026-03-14\n", &[]).says(&["2 cell(s)"]);
    refusal(CLEAN, &["--title", "titel"]).says(&["did you mean `title`?"]);
    assert!(!refusal("id,date\na,\u{1b}[2J\n", &[]).mentions("\u{1b}"));
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let scratch = Scratch::new();
    let path = scratch.path("huge.csv");
    std::fs::File::create(&path).unwrap().set_len(1 << 40).unwrap();
    import("csv", &path, &scratch).output().exits(2).says(&["larger than 256 MiB"]);
}

#[test]
fn audiences_and_update_times_hold_rows_back() {
    let scratch = Scratch::new();
    let file = "id,created,updated,status,author,Visible To\n\
                a,2026-03-01,,Open,\"Doe, Jane\",\"Maria; true; role:Legal\"\n\
                b,2026-03-01,2026-03-05,Done,007,\n";
    let report = import("csv", &scratch.write("f.csv", file), &scratch).json();
    assert_eq!(report["added"], json!({"artifacts": 2, "events": 2}));
    let check = asof(["check", &scratch.path("world")]).json();
    assert_eq!((&check["counts"]["actors"], &check["warnings"]), (&json!(4), &json!([])));

    let server = serve(&scratch);
    assert_eq!(seen(&server, "maria", "2026-03-02", "a")["author"], "Doe, Jane");
    assert_eq!(seen(&server, "007", "2026-03-02", "a"), Value::Null);
    let early = seen(&server, "007", "2026-03-02", "b");
    assert_eq!((&early["id"], &early["status"]), (&json!("b"), &Value::Null));
    assert_eq!(seen(&server, "007", "2026-03-06", "b")["status"], "Done");
}

#[test]
fn a_name_in_two_encodings_is_one_actor() {
    let scratch = Scratch::new();
    let table = "id,timestamp,visible_to\n1,2026-03-01,Jos\u{e9}\n2,2026-03-01,Jose\u{301}\n";
    import("csv", &scratch.write("f.csv", table), &scratch).succeeds();
    assert_eq!(asof(["check", &scratch.path("world")]).json()["counts"]["actors"], 1);
}

#[test]
fn the_time_of_the_last_change_is_found_in_any_vendors_spelling() {
    let row = |header: &str, cell: &str| {
        let file = format!(
            "id,created,status,LastModifiedById,SystemModstamp,{header}\n\
                            a,2026-03-01,Closed,005A,2026-03-25T09:00:00Z,{cell}\n"
        );
        artifacts(file, &[])[0]["revisions"][0]["timestamp"].clone()
    };
    for header in [
        "LastModifiedDate",
        "sys_updated_on",
        "Last Modified Date/Time",
        "Modified On",
        "Last edited time",
        "Last modified time",
        "Latest update",
        "date_updated",
        "Changed Date",
        "updatedAt",
    ] {
        assert_eq!(row(header, "2026-03-20 09:00"), "2026-03-20T09:00:00Z", "{header}");
    }
    for (header, cell) in
        [("Last update", "Rang them"), ("Next update", "2026-03-20"), ("sys_mod_count", "4")]
    {
        assert_eq!(row(header, cell), "2026-03-25T09:00:00Z", "{header}");
    }
}

#[test]
fn servicenows_number_is_the_id_and_another_tables_is_not() {
    let rows = "INC1,2026-03-02 09:15:00,Resolved\nINC2,2026-03-03 09:15:00,New\n";
    for (header, state) in [
        ("number,opened_at,state", json!("Resolved")),
        ("Number,Opened,State", json!("Resolved")),
        ("number,date,state", json!(null)),
    ] {
        let scratch = Scratch::new();
        scratch.write("list.csv", format!("{header}\n{rows}"));
        import("csv", &scratch.path("list.csv"), &scratch).succeeds();
        assert_eq!(
            seen(&serve(&scratch), "auditor", "2026-03-03", "INC1")["state"],
            state,
            "{header}"
        );
    }
}
