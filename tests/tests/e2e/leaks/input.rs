//! The file of answers, as people save it and get it wrong.

use asof_tests::json;

use super::{AS_OF, found, leaks, lines, said, world};

#[test]
fn other_spellings_of_a_file_give_the_same_report() {
    let world = world();
    let answers = [
        said("Hello."),
        json!({"actor": "eva", "as_of": AS_OF, "ids": ["N-1", "N-2"], "text": "Osprey"}),
    ];
    let clean = lines(&answers);
    let expected = leaks(&world, &clean, &["--json"]).exits(1).json();
    assert_eq!(found(&expected, 2).len(), 2);
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")),
        format!("{:#}", json!(answers)),
        json!(answers).to_string(),
        clean
            .replace("as_of", "As Of")
            .replace("eva", " Eva")
            .replace(AS_OF, "10 March 2026 00:00"),
        clean.replace(r#"["N-1","N-2"]"#, r#""N-1, N-2","question":"Who?""#),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(
            leaks(&world, &file, &["--json"]).json(),
            expected,
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
    let spaced = leaks(&world, format!("\n{clean}"), &["--json"]).json();
    assert_eq!((&spaced["checked"], found(&spaced, 3).len()), (&json!(2), 2));
}

#[test]
fn a_line_that_cannot_be_checked_is_an_error_with_its_number() {
    let world = world();
    for (line, cause) in [
        (
            json!({"actor": "eva", "as_of": AS_OF, "answer": "Osprey"}).to_string(),
            "neither `ids` nor `text`",
        ),
        (json!({"actor": "eva", "as_of": AS_OF, "text": null}).to_string(), "neither `ids` nor"),
        (
            json!({"actor": "eva", "as_of": AS_OF, "ids": [], "Response": "Osprey"}).to_string(),
            "rename `response` to `text`",
        ),
        (json!({"as_of": AS_OF, "text": ""}).to_string(), "`actor` is missing"),
        (json!({"actor": "eva", "text": ""}).to_string(), "`as_of` is missing"),
        (json!({"actor": "evy", "as_of": AS_OF, "text": ""}).to_string(), "did you mean `eva`?"),
        (json!({"actor": "eva", "as_of": "03/04/2026", "text": ""}).to_string(), "03/04/2026"),
        (
            json!({"actor": "eva", "as_of": AS_OF, "ids": [{"id": "N-2"}]}).to_string(),
            "must be a list of ids",
        ),
        (r#"{"actor": "eva", "as_of""#.into(), "not valid JSON"),
    ] {
        let output = leaks(&world, format!("{}\n{line}\n", said("Osprey")), &[]).exits(2);
        assert_eq!(output.says(&[cause, "answers.jsonl:2"]).stdout, "");
    }
    leaks(&world, "\n", &[]).exits(2).says(&["holds no answer"]);
    world.asof("leaks").arg("none.jsonl").output().exits(2).says(&["cannot read none.jsonl"]);
}
