//! `asof init --database`.

use std::fs;

use asof_tests::{Command, Scratch, asof};

use super::*;

fn project(schema: &str) -> Scratch {
    let scratch = Scratch::new();
    Connection::open(scratch.path("shop.db")).unwrap().execute_batch(schema).unwrap();
    scratch
}

fn init(scratch: &Scratch, database: &str) -> Command {
    asof(["init", "evals", "--database", database]).in_folder(scratch.root())
}

/// As it was written, and then with its role.
fn assert_sound(scratch: &Scratch) {
    let check = || {
        let report = asof(["check", &scratch.path("evals")]).json();
        assert_eq!([&report["errors"], &report["warnings"]], [&json!([]); 2]);
    };
    check();
    let config = scratch.read("evals/config.yaml");
    assert!(config.contains("\n# roles:") && config.contains("network: gateway-only"), "{config}");
    scratch.write("evals/config.yaml", config.replace("\n# ", "\n"));
    scratch.write("evals/tasks.yaml", scratch.read("evals/tasks.yaml") + "  actor: \"1\"\n");
    check();
}

#[test]
fn a_draft_guesses_from_the_schema_and_passes_the_check() {
    let more = "CREATE TABLE alembic_version (version_num); CREATE TABLE notes (created_at); INSERT INTO notes VALUES ('soon');
        INSERT INTO customers VALUES ('1', NULL)";
    let scratch = project(&format!("{SHOP}{more}"));
    let before = fs::read(scratch.path("shop.db")).unwrap();
    init(&scratch, "shop.db").succeeds();
    let config = scratch.read("evals/config.yaml");
    let guesses = r#"
    sqlite: "../shop.db"
    tables:
      customers: {secrets: [address]}
      orders: {timestamp: placed_at}
    ignore: [alembic_version, "*.updated_at"]
"#;
    assert!(
        config.contains(guesses) && config.contains(r#"refunds: {customer_id: "{actor}"}"#),
        "{config}"
    );
    assert_sound(&scratch);
    assert!(fs::read(scratch.path("shop.db")).unwrap() == before);
}

#[test]
fn names_stay_text_in_a_draft() {
    let scratch = project(
        "CREATE TABLE \"a: [b\n# c'\"\"\" (user_id, \"x}, y: email\"); CREATE TABLE \"null\" (created_at, user_id);
        CREATE TABLE \"12\" (\"*phone\"); INSERT INTO \"12\" VALUES (5)",
    );
    init(&scratch, "shop.db").succeeds();
    assert_sound(&scratch);
}

#[test]
fn a_draft_overwrites_nothing_and_holds_no_password() {
    let scratch = project(SHOP);
    scratch.write("notes.txt", "These are no rows.");
    scratch.write("empty.db", "");
    for (database, cause) in [
        ("gone.db", "No such file"),
        ("notes.txt", "not a SQLite database"),
        ("empty.db", "no table"),
        ("postgres://me:hunter2@db.example/shop", "'${TEMPLATE_URL}'"),
        ("${ASOF_UNSET}", "ASOF_UNSET is not set"),
    ] {
        assert!(!init(&scratch, database).output().exits(2).says(&[cause]).mentions("hunter2"));
        assert!(!fs::exists(scratch.path("evals")).unwrap());
    }
    scratch.write("evals/adapter.py", "mine");
    init(&scratch, "shop.db").output().exits(2).says(&["already holds adapter.py"]);
    assert_eq!(fs::read_dir(scratch.path("evals")).unwrap().count(), 1);
}
