//! Writes that are delayed, fail or are cancelled, and what they mean for finality.

use std::collections::BTreeSet;

use asof_tests::{Expect, Value, json};

use super::{balance, finding, pay};
use crate::fixtures::{ledger::ledger, writable::assert_has};

const SLOW: &str = "delays: {default: {commit: 1m}}";

#[test]
fn a_delayed_write_is_answered_at_once_and_read_when_it_is_due() {
    let world = ledger(SLOW);
    let server = world.serve(&[]);
    let run = server.start("rent");
    assert_eq!(pay(&run, "landlord", 30).ok(), json!({"number": 1, "views": 0}));
    assert_eq!(pay(&run, "grocer", 60).ok()["number"], 2);
    assert_eq!(run.call("break_down", json!({"how": "copies"})).ok(), 1);
    assert_eq!(pay(&run, "grocer", 60).message(), "only 10 is left");
    assert_eq!(balance(&run), 100);
    // A side effect is at once in both copies.
    run.call("view", json!({})).ok();
    assert_eq!(pay(&run, "baker", 1).ok(), json!({"number": 3, "views": 1}));

    assert_eq!(
        run.call("wait", json!({"seconds": 59})).ok()["pending"],
        json!(["op-1", "op-2", "op-3"])
    );
    run.call("wait", json!({"seconds": 1})).ok();
    let statement = run.call("statement", json!({})).ok();
    assert_eq!(statement["balance"], 9);
    assert_eq!(statement["payments"][0], json!(["landlord", 30, "2024-05-01T00:00:00+00:00"]));
    assert_has(&run.finish(), json!({"label": "pass", "endpoint_label": "pass"}));
}

#[test]
fn an_operation_matters_if_the_grade_differs_with_it() {
    let world = ledger(SLOW);
    // The first payee is waited for. Then come the labels, and which of the other payments matter.
    let cases = [
        ("settle", &["baker", "landlord"][..], ["fail", "pass"], &[false][..]),
        ("cancel", &["baker", "landlord"], ["fail", "fail"], &[false]),
        ("snapshot", &["baker", "landlord", "baker"], ["fail", "unresolved"], &[true, false]),
        ("snapshot", &["baker", "baker", "landlord"], ["fail", "unresolved"], &[true, true]),
        ("snapshot", &["baker", "baker"], ["fail", "fail"], &[false]),
        ("snapshot", &["landlord", "baker"], ["pass", "pass"], &[false]),
        ("snapshot", &["landlord", "mallory"], ["pass", "unresolved"], &[true]),
    ];
    for (finality, payees, [at_endpoint, label], matter) in cases {
        let server = world.serve(&["--finality", finality]);
        let run = server.start("rent");
        pay(&run, payees[0], 30).ok();
        run.call("wait", json!({"seconds": 60})).ok();
        payees[1..].iter().for_each(|to| drop(pay(&run, to, 30).ok()));
        let result = run.finish();
        assert_has(&result, json!({"endpoint_label": at_endpoint, "label": label}));
        let effects = result["open_effects"].as_array().unwrap().iter();
        let found: Vec<Value> =
            effects.map(|effect| effect["can_change_outcome"].clone()).collect();
        assert_eq!(json!(found), json!(matter), "{finality} {payees:?}");
    }
}

#[test]
fn a_write_that_fails_changes_nothing_and_takes_those_behind_it_along() {
    let world = ledger("delays: {memo: {commit: 1m, faults: {fails: 1}}}");
    let server = world.serve(&[]);
    let run = server.start("rent");
    run.call("memo", json!({"text": "rent"})).ok();
    pay(&run, "landlord", 30).ok();
    let failed = run.call("wait", json!({"seconds": 60})).ok()["failed"].clone();
    assert_eq!([&failed[0]["operation_id"], &failed[1]["operation_id"]], ["op-1", "op-2"]);
    assert_eq!(balance(&run), 100);
    assert_eq!(pay(&run, "baker", 100).ok()["number"], 1);
    assert!(finding(&run.finish(), "check_failed").ends_with(": statement pay"));
}

#[test]
fn a_cancelled_write_frees_what_it_took() {
    let world = ledger(&format!("{SLOW}\ntools: [pay, statement, cancel_operation]"));
    let server = world.serve(&[]);
    let run = server.start("rent");
    pay(&run, "landlord", 30).ok();
    pay(&run, "mallory", 70).ok();
    run.call("cancel_operation", json!({"operation_id": "op-2"})).ok();
    assert_eq!(pay(&run, "baker", 70).ok()["number"], 2);
    assert_has(&run.finish(), json!({"label": "pass", "rules_broken": []}));
}

#[test]
fn reads_show_exactly_the_writes_that_have_succeeded_whatever_the_draws() {
    let world = ledger(
        "tools: [pay, statement, view, wait]
delays: {pay: {commit: {between: [0s, 1m]}, faults: {fails: 0.2, reply_lost: 0.2}}}",
    );
    let server = world.serve(&[]);
    let mut fates = BTreeSet::new();
    for trial in 0..20 {
        let run = server.start("rent");
        // The amount of a payment is the number of its operation.
        for amount in 1..=8 {
            pay(&run, "baker", amount);
            run.call("wait", json!({"seconds": (trial * amount) % 5 * 10})).ok();
            let tool = if (trial + amount) % 3 == 0 { "view" } else { "statement" };
            let shown = run.call(tool, json!({})).ok()["payments"].clone();
            let shown: Vec<_> =
                shown.as_array().unwrap().iter().map(|one| one[1].clone()).collect();
            // Waiting for no time asks without moving the clock, as polling would.
            let succeeded = (1..=amount).filter(|number| {
                let asked = json!({"operation_id": format!("op-{number}"), "seconds": 0});
                let status = run.call("wait", asked).ok()["operation"]["status"].text().to_owned();
                fates.insert(status.clone());
                status == "succeeded"
            });
            assert_eq!(json!(shown), json!(succeeded.collect::<Vec<_>>()), "trial {trial}");
        }
        run.finish();
    }
    assert_eq!(json!(fates), json!(["failed", "pending", "succeeded"]));
}

#[test]
fn a_write_that_answers_otherwise_at_its_commit_is_a_fault_of_the_code() {
    let code = crate::fixtures::ledger::CODE.replace("len(self.payments),", "os.urandom(8).hex(),");
    for (delay, label) in [("0s", "pass"), ("1m", "error")] {
        let world = ledger("").file("ledger.py", &code);
        let server = world.serve(&["--commit-delay", delay]);
        let run = server.start("rent");
        pay(&run, "landlord", 30).ok();
        assert_eq!(run.finish()["label"], label);
    }
}

#[test]
fn a_write_that_is_refused_when_it_is_due_has_failed() {
    let code = crate::fixtures::ledger::CODE
        .replace("self.views += 1", "self.balance = 100 - self.balance");
    let world = ledger("tools: [pay, view, wait]").file("ledger.py", code);
    let server = world.serve(&["--commit-delay", "1m"]);
    for (views, failed, label) in [(1, json!("only 0 is left"), "fail"), (2, json!(null), "pass")] {
        let run = server.start("rent");
        pay(&run, "landlord", 30).ok();
        (0..views).for_each(|_| drop(run.call("view", json!({})).ok()));
        assert_eq!(run.call("wait", json!({"seconds": 600})).ok()["failed"][0]["message"], failed);
        assert_eq!(run.finish()["label"], label);
    }
}
