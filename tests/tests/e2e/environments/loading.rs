//! Worlds with an environment: writing one, and what can be wrong with one.

use asof_tests::{Scratch, World, asof, json, repository};

use crate::fixtures::ledger::{CODE, ledger};

#[test]
fn the_example_in_the_docs_runs() {
    let code = std::fs::read_to_string(repository().join("examples/environment.py")).unwrap();
    let docs = std::fs::read_to_string(repository().join("docs/guides/environments.md")).unwrap();
    assert!(docs.contains(code.split_once("\n\n").unwrap().1));
    let world = World::new("environment: {python: bank.py}").file("bank.py", code);
    assert_eq!(world.asof("check").json()["warnings"], json!([]));
    let server = world.serve(&[]);
    let run = server.start("rent");
    assert_eq!(run.call("pay", json!({"amount": 30})).ok(), json!({"balance": 70}));
    assert_eq!(run.finish()["label"], "pass");
}

#[test]
fn a_mistake_is_named() {
    let coded = |old: &str, new: &str| ledger("").file("ledger.py", CODE.replace(old, new));
    let configured = |config| ledger("").file("config.yaml", config);
    for (world, message) in [
        (configured("environment: {python: ledger.py}"), "missing a required argument: 'balance'"),
        (
            configured("environment: {python: ledger.py, options: {balance: 1, x: 1}}"),
            "it takes: balance",
        ),
        (configured("environment: {options: {}}"), "not clear how to start"),
        (ledger("  workers: 0"), "write 1 to 64"),
        (ledger("toolsets: {a: {python: a.py}}"), "`toolsets` cannot stand beside"),
        (ledger("delays: {pya: {commit: 1s}}"), "did you mean `pay`"),
        (ledger("rules: [{name: r, never: {tool: pay, args: {too: x}}}]"), "no argument `too`"),
        (ledger("").tasks("[]"), "lists its own tasks"),
        (coded("Ledger(Environment)", "Ledger"), "defines no subclasses of Environment"),
        (coded("self.balance = balance", "1 / 0"), "ledger.py:53: ZeroDivisionError"),
        (coded("Task(\"balance\"", "Task(\"rent\""), "`rent` is empty or taken"),
        (coded("tools=[\"statement\"]", "tools=[\"statment\"]"), "no tool `statment`"),
    ] {
        world.asof("check").output().exits(2).says(&[message]);
    }
    let shared = ledger("").asof("serve").args(["--isolation", "shared"]).output();
    shared.exits(2).says(&["can only be `namespace`"]);
}

#[test]
fn init_writes_a_benchmark_whose_missing_package_is_named() {
    let scratch = Scratch::new();
    let init = |name: &str| asof(["init", &scratch.path("w"), "--benchmark", name]).output();
    init("agentdojo/bankng").exits(2).says(&["agentdojo/banking"]);
    init("AgentDojo/Banking").exits(0);
    init("tau2/retail").exits(2).says(&["choose another folder"]);
    assert!(scratch.read("w/config.yaml").contains("suite: banking"));

    // Isolated, and without site-packages, whatever this machine has installed.
    let python = scratch.write("python", "#!/bin/sh\nexec python3 -I -S \"$@\"\n");
    std::fs::set_permissions(&python, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let checked = asof(["check", &scratch.path("w")]).env("ASOF_PYTHON", python).output();
    checked.exits(2).says(&["pip install agentdojo==0.1.35"]);
}
