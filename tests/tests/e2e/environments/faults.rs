//! An environment that raises, hangs or dies.

use asof_tests::{Command, Expect, eventually, json};

use super::{balance, finding, has_ended, pay};
use crate::fixtures::{
    ledger::{CODE, ledger},
    writable::assert_has,
};

#[test]
fn an_exception_costs_no_run_its_state() {
    let world = ledger("  workers: 1");
    let server = world.serve(&[]);
    let (run, other) = (server.start("rent"), server.start("rent"));
    pay(&run, "landlord", 30).ok();
    for run in [&run, &other] {
        assert_eq!(run.call("break_down", json!({"how": "raise"})).code(), "internal");
    }
    assert_has(&run.finish(), json!({"label": "pass", "reward": 1.0}));
    let result = other.finish();
    assert_has(&result, json!({"label": "error", "reward": 0.0}));
    assert!(finding(&result, "code_error").contains("KeyError: 'raise'"));

    let result = server.start("rent").answer(json!({"text": "crash the grader"}));
    assert_has(&result, json!({"label": "error", "reward": 0.0}));
    assert!(finding(&result, "code_error").ends_with("RuntimeError: no verdict"));
}

#[test]
fn a_worker_that_ends_takes_only_its_own_run() {
    for (how, cause) in [("exit", "exit status: 7"), ("hang", "did not answer within 3s")] {
        let world = ledger("  workers: 2\n  timeout: 3s");
        let server = world.serve(&[]);
        let runs = [(); 6].map(|()| server.start("rent"));
        let pids = runs.each_ref().map(|run| {
            pay(run, "landlord", 30).ok();
            run.call("break_down", json!({"how": "pid"})).ok().to_string()
        });
        assert_eq!(std::collections::BTreeSet::from(pids).len(), 6);
        let [culprit, others @ ..] = &runs;

        assert_eq!(culprit.call("break_down", json!({"how": how})).code(), "internal");
        let result = culprit.finish();
        assert_has(&result, json!({"label": "error", "reward": 0.0}));
        assert!(finding(&result, "code_error").contains(cause), "{result:#}");
        for run in others {
            assert_eq!((balance(run), &run.finish()["label"]), (json!(70), &json!("pass")));
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_worker_that_is_killed_between_calls_is_not_the_agents_doing() {
    let world = ledger("");
    let server = world.serve(&[]);
    let run = server.start("rent");
    let pid = run.call("break_down", json!({"how": "pid"})).ok().to_string();
    Command::new("sh").args(["-c", "kill -s KILL -- -$0", &pid]).succeeds();
    eventually("it dies", || has_ended(&pid).then_some(()));
    let result = run.finish();
    assert_has(&result, json!({"label": "error", "reward": null}));
    assert!(result["findings"][0]["message"].text().contains("worker"), "{result:#}");
}

#[test]
fn a_task_that_an_idle_agent_passes_is_run_and_marked() {
    let world = ledger("").file("ledger.py", CODE.replace(r#"answer == "100""#, "True"));
    let warnings = world.asof("check").json()["warnings"].take();
    assert!(matches!(&warnings.texts()[..], [one] if one.contains("`balance`")), "{warnings}");
    let report = world.asof("run").arg("--solutions").json();
    assert_has(&report["summary"], json!({"pass": 2, "weak_tasks": 1}));
    assert!(finding(&report["runs"][0], "weak_task").contains("does nothing"));
}
