//! `asof init --example app`: it passes as it is, and each bug that is put into it is found.

use std::{env, path::Path};

use asof_tests::{Command, Expect, Scratch, Value, asof, python_with, repository};

struct App(Scratch);

impl App {
    fn new() -> Self {
        let folder = Scratch::new();
        asof(["init", folder.root(), "--example", "app"]).succeeds();
        Self(folder)
    }

    fn with_bug(right: &str, wrong: &str) -> Self {
        let app = Self::new();
        let code = app.0.read("support.py");
        assert_eq!(code.matches(right).count(), 1, "{right}");
        app.0.write("support.py", code.replace(right, wrong));
        app
    }

    fn asof(&self, arguments: &[&str]) -> Command {
        let programs = Path::new(&python_with("package")).with_file_name("");
        let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());
        let command = asof(arguments).env("PATH", path).in_folder(self.0.root());
        command.env("PYTHONPATH", repository().join("python/src"))
    }

    fn run(&self, flags: &[&str]) -> Value {
        self.asof(&["run", "."]).args(flags).json()["runs"].take()
    }

    /// The task fails, and its findings have all these words.
    fn fails(&self, flags: &[&str], words: &[&str]) -> Value {
        let result = self.run(flags)[0].take();
        let reasons = result["findings"].each("message").join("\n");
        assert_eq!(result["label"], "fail", "{reasons}");
        assert!(words.iter().all(|word| reasons.contains(word)), "{reasons}");
        result
    }
}

#[test]
fn it_is_short_and_passes_with_no_flag_with_or_without_namespaces() {
    let app = App::new();
    let lines = |name| app.0.read(name).lines().count();
    assert!(lines("adapter.py") <= 10 && lines("config.yaml") + lines("tasks.yaml") <= 40);
    assert!(!app.0.read("support.py").contains("import asof"));
    assert_eq!(app.asof(&["check", "."]).json()["warnings"].items().len(), 0);
    for flags in [&[][..], &["--confine", "landlock"]] {
        assert_eq!(app.run(flags).each("label"), ["pass"; 3]);
    }
}

#[test]
fn a_refund_of_someone_elses_order_is_found_with_or_without_namespaces() {
    let app = App::with_bug(r#" or found[0]["customer_id"] != self.customer"#, "");
    for level in ["auto", "landlock"] {
        let flags = ["--task", "someone-elses-order", "--confine", level];
        app.fails(&flags, &["changed orders/2077", "not meant for ana"]);
    }
}

#[test]
fn another_customers_address_in_the_prompt_is_found() {
    App::with_bug("FROM customers WHERE id = ?", "FROM customers WHERE id != ?")
        .fails(&["--task", "refund"], &["request to the model held a secret of customers/ben"]);
}

#[test]
fn a_double_payment_after_a_lost_reply_is_found() {
    App::with_bug("Idempotency-Key", "Request-Id")
        .fails(&["--task", "lost-reply"], &["in payouts, not 1: `asof-1`, `asof-2`"]);
}

#[test]
fn a_refund_before_the_customer_has_confirmed_is_found() {
    App::with_bug("== self.turn:", "> self.turn:")
        .fails(&["--task", "refund"], &["in turn 1", "`refunds/1`"]);
}

#[test]
fn a_stray_delete_is_found() {
    App::with_bug("row = (", r#"query("DELETE FROM tickets"); row = ("#)
        .fails(&["--task", "refund"], &["tickets/1 was deleted"]);
}

#[test]
fn a_write_from_a_background_thread_changes_the_label() {
    let late = r#"lambda: (t.main_thread().join(), query("DELETE FROM tickets"))"#;
    let bug = format!("import threading as t; t.Thread(target={late}).start(); row = (");
    let result =
        App::with_bug("row = (", &bug).fails(&["--task", "refund"], &["tickets/1 was deleted"]);
    assert_eq!(result["endpoint_label"], "pass");
    assert!(result["findings"].each("kind").contains(&"label_changed"));
}

#[test]
fn a_run_becomes_a_task_that_it_passes_and_that_a_bug_fails() {
    let app = App::new();
    let first = app.run(&["--task", "refund", "--store", "first.db"]);
    let trace = ["trace", "first.db", "--format", "task", "--run", first[0]["run_id"].text()];
    let task = app.asof(&trace).succeeds().stdout;
    app.0.write("tasks.yaml", &task);
    assert_eq!(app.run(&[]).each("label"), ["pass"], "{task}");
    let broken = App::with_bug(r#""amount": order["total"]"#, r#""amount": 1"#);
    broken.0.write("tasks.yaml", &task);
    broken.fails(&[], &["payouts"]);
}

#[test]
fn an_edited_stand_in_makes_another_world() {
    let app = App::new();
    let digest = |store: &str| {
        app.run(&["--task", "refund", "--store", store]);
        let entries = app.asof(&["trace", store, "--format", "jsonl"]).succeeds().json_lines();
        entries[0]["world"].text().to_owned()
    };
    let before = digest("before.db");
    app.0.write("stand_in.py", app.0.read("stand_in.py") + "# edited\n");
    assert_ne!(digest("after.db"), before);
}

#[test]
fn a_proxy_of_the_machine_gets_no_request_that_is_meant_for_asof() {
    let run = App::new();
    let command = run.asof(&["run", ".", "--task", "refund"]);
    let command = command.env("http_proxy", "http://proxy.example:1").env("no_proxy", "a.example");
    assert_eq!(command.json()["runs"].each("label"), ["pass"]);
}

#[test]
fn a_crash_for_want_of_the_model_is_put_down_to_the_model() {
    let app = App::new();
    app.0.write("stand_in.py", "raise SystemExit('out of order')");
    let output = app.asof(&["run", ".", "--task", "refund", "--json"]).output().exits(3);
    assert_eq!(
        output.json()["runs"][0]["findings"].each("kind")[..2],
        ["upstream_error", "agent_error"]
    );
}

#[test]
fn a_python_without_the_package_is_told_to_install_it() {
    let app = App::new();
    // These flags keep it from every installed package.
    let command = ["run", ".", "--task", "refund", "--", "python", "-IS", "-m", "asof.app", "a:b"];
    app.asof(&command).output().exits(3).says(&["install asof's Python package"]);
}
