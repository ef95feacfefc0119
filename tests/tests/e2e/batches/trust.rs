//! A batch gives no result that says nothing of the agent: from an old store, or from a broken task.

use asof_tests::{Command, Expect, Signal, json};

use super::{
    project::{Project, STORE, labels, shell, task},
    script_server::ScriptServer,
};

#[test]
fn a_changed_agent_does_not_finish_a_batch() {
    let project = Project::new(2);
    let scripts = ScriptServer::new("pass hang pass");
    let [.., script] = shell("run_next_script");
    for (name, text) in [("agent.sh", &*script), ("lib/prompt.txt", "Be brief."), ("new.txt", "")] {
        project.write(name, text);
    }
    for words in ["init -q", "add agent.sh lib world"] {
        Command::new("git").args(words.split(' ')).in_folder(&project.folder()).succeeds();
    }
    let batch = || {
        let batch =
            project.asof(&format!("run world --json --jobs 1 --store {STORE} -- sh agent.sh"));
        batch.env("SCRIPT_SERVER", &scripts.url)
    };
    let mut first = batch().spawn();
    scripts.wait_for(2);
    first.signal(Signal::SIGKILL);
    first.wait();
    for (name, was, part) in [
        ("agent.sh", &*script, "agent.sh"),
        ("lib/prompt.txt", "Be brief.", "the files that Git tracks"),
        ("new.txt", "", "the files that Git does not track"),
    ] {
        project.write(name, &format!("{was}\n# edited"));
        batch().output().exits(2).says(&["the agent has changed", part]);
        project.write(name, was);
    }
    assert_eq!(labels(&batch().succeeds().json()), ["pass", "pass"]);
}

#[test]
fn a_task_that_check_refuses_is_not_graded() {
    let project = Project::new(0);
    let expect = |status| json!([{"artifact": "T-1", "fields": {"status": status}}]);
    let close = json!([{"tool": "update_artifact", "args": {"artifact_id": "T-1", "fields": {"status": "Done"}}}]);
    project.tasks([
        task("sound", json!({})),
        task("idle", json!({"answer": null, "expect": expect("Open")})),
        task("unsolved", json!({"expect": expect("Dnoe"), "solution": close})),
        task("meant", json!({"answer": null, "expect": expect("Open"), "idle_passes": true})),
    ]);
    let server = project.asof("serve world --listen 127.0.0.1:0").listen();
    for (id, flaw) in [("idle", "an idle agent would pass"), ("unsolved", "its own `solution`")] {
        project.run(&format!("--task {id}"), "pass").output().exits(2).says(&[id, flaw]);
        project.asof(&format!("mcp world --task {id}")).output().exits(2).says(&[id, flaw]);
        assert!(server.post("/v1/runs", json!({"task_id": id})).message().contains(flaw));
    }
    project.run("", "pass").output().exits(2);
    assert!(!project.path(STORE).exists());
    assert_eq!(server.start("meant").finish()["label"], "pass");
    assert_eq!(
        labels(&project.run("--task sound --task meant", "pass").succeeds().json()),
        ["pass"; 2]
    );
}

#[test]
fn claims_name_what_was_not_checked_and_need_a_graded_run() {
    let project = Project::new(1);
    let batch = |script| project.asof("run world --confine none").args(shell(script)).output();
    let crashed = batch("crash").exits(3).says(&["no result to make a claim about"]);
    assert!(!crashed.mentions("Separate"), "{crashed}");
    let failed = batch("fetch HR-1; crash").exits(0).says(&["no result to make a claim about"]);
    assert!(!failed.mentions("Separate"), "{failed}");
    let passed = batch("pass").exits(0);
    let line = |name| passed.stdout.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(line("Valid").ends_with("Not checked: whether the agent read the keys"));
    assert_eq!(line("Final"), "Final     no label can still change");
    assert!(line("Separate").contains("Not checked: what the agent keeps on its machine"));
}

#[test]
fn an_mcp_client_that_never_calls_is_counted_until_it_does() {
    let project = Project::new(2);
    let connect =
        |task: &str| project.asof(&format!("mcp world --task {task} --store {STORE}")).output();
    let answer = |task| {
        let server =
            project.asof(&format!("serve world --listen 127.0.0.1:0 --store {STORE}")).listen();
        server.start(task).answer(json!({"word": "walrus"}));
        server.stop();
    };
    let gate = || project.asof(&format!("score {STORE} --json --min-pass 1")).output();
    answer("t01");
    connect("t02");
    connect("t02");
    assert_eq!(gate().exits(1).json()["summary"]["unstarted"], 1);
    answer("t02");
    assert_eq!(gate().exits(0).json()["runs"].items().len(), 2);
}
