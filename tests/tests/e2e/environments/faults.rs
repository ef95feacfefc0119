//! An environment that raises, hangs or dies.

use asof_tests::{Expect, json};

use super::{balance, finding, pay};
use crate::fixtures::{ledger::ledger, writable::assert_has};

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
fn a_worker_that_ends_takes_only_its_own_runs() {
    for (how, cause) in [("exit", "exit status: 7"), ("hang", "did not answer within 3s")] {
        let world = ledger("  workers: 2\n  timeout: 3s");
        let server = world.serve(&[]);
        let runs = [(); 6].map(|()| server.start("rent"));
        let pids = runs.each_ref().map(|run| {
            pay(run, "landlord", 30).ok();
            run.call("break_down", json!({"how": "pid"})).ok()
        });
        assert!(pids[0] != pids[1] && pids[0] == pids[2] && pids[0] == pids[4], "{pids:?}");
        let [culprit, apart, calls_again, _, only_ends, _] = &runs;

        assert_eq!(culprit.call("break_down", json!({"how": how})).code(), "internal");
        let result = culprit.finish();
        assert_has(&result, json!({"label": "error", "reward": 0.0}));
        assert!(finding(&result, "code_error").contains(cause), "{result:#}");
        assert_eq!(calls_again.call("statement", json!({})).code(), "internal");
        for run in [calls_again, only_ends] {
            let result = run.finish();
            assert_has(&result, json!({"label": "error", "reward": null}));
            assert!(result["findings"][0]["message"].text().contains("worker"), "{result:#}");
        }
        assert_eq!(apart.finish()["label"], "pass");
        assert_eq!(balance(&server.start("rent")), 100);
    }
}
