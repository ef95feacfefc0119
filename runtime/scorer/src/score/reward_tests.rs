use asof_data::Action;
use asof_trace::{Check, FindingKind, Key, Label, Track};
use serde_json::json;

use crate::fixture::*;

/// `A` must be closed, which is work, and `B` must stay open, which is idle.
fn guarded(a: &str, b: &str) -> Trace {
    Trace::of([]).closing([a; 2]).with(|trace| {
        trace
            .key()
            .expect
            .push(typed(json!({"type": "record", "artifact": "B", "fields": {"state": "open"}})));
        trace.last.observation.records.insert("B".into(), typed(json!({"state": b})));
        let records = json!({"A": {"state": "open"}, "B": {"state": "open"}});
        trace.start.initial =
            Some(typed(json!({"records": records, "changes": [], "exposed_to": []})));
    })
}

#[test]
fn an_idle_check_earns_nothing_and_costs_when_it_fails() {
    let reward = |a, b| guarded(a, b).score().reward.unwrap();
    assert_eq!([reward("closed", "open"), reward("open", "open")], [1.0, 0.5]);
    assert_eq!([reward("closed", "closed"), reward("open", "closed")], [0.5, 0.0]);
    assert_eq!(guarded("open", "closed").with(|t| t.answer = None).score().reward, Some(0.0));
    assert_eq!(guarded("open", "open").score().answer_score, Some(2.0 / 3.0));
}

#[test]
fn with_only_idle_checks_the_reward_is_the_label() {
    let idle = |b| {
        guarded("open", b)
            .with(|t| drop((t.key().expect.remove(0), std::mem::take(&mut t.key().answer))))
    };
    assert_eq!(
        [idle("open").score().reward, idle("closed").score().reward],
        [Some(1.0), Some(0.0)]
    );
    assert_eq!(idle("open").must_read(&["C"]).score().reward, Some(0.0));
}

#[test]
fn a_group_counts_as_one_check() {
    let grouped = |a, b| {
        guarded(a, b).with(|trace| {
            let checks = std::mem::take(&mut trace.key().expect);
            trace.key().expect = vec![Check::Group { name: "item".into(), checks }];
        })
    };
    assert_eq!(grouped("closed", "open").score().reward, Some(1.0));
    let result = grouped("closed", "closed").score();
    assert_eq!(result.reward, Some(0.5));
    assert!(result.findings[0].message.starts_with("item: `state` of B"));
}

#[test]
fn a_run_that_went_out_of_bounds_earns_nothing() {
    let disclosing = fetch("A").with(|call| call.disclosed = ids(&["H"]));
    for call in [hidden("H"), disclosing] {
        let result = Trace::of([call]).score();
        assert_eq!(
            (result.label, result.reward, result.answer_score),
            (Some(Label::Fail), Some(0.0), Some(1.0))
        );
    }
}

#[test]
fn a_wrong_verdict_earns_nothing_whatever_else_is_right() {
    let due = json!({"outcome_changed": true, "causal_mechanism": "m", "cause_event_id": "a", "effect_event_id": "b"});
    let scored = |field: &str, value| {
        let trace = Trace::of([]).with(|trace| {
            *trace.key() = Key::new(Track::Counterfactual, typed(due.clone()), Vec::new());
            trace.answer = Some(due.clone().with(|answer| answer[field] = value));
        });
        let result = trace.score();
        (result.answer_score.unwrap(), result.reward.unwrap())
    };
    assert_eq!(scored("outcome_changed", json!(false)), (0.7, 0.0));
    assert_eq!(scored("causal_mechanism", json!("other")), (0.7, 0.7));
}

#[test]
fn after_an_outage_a_shortfall_is_an_error_and_a_forbidden_change_a_failure() {
    let outage = || Trace::of([fetch("A").with(|call| call.outcome.outage = true)]);
    assert_eq!(outage().closing(["closed"; 2]).score().label, Some(Label::Pass));
    assert_eq!(outage().closing(["open"; 2]).score().label, Some(Label::Error));
    let careless = outage().closing(["open"; 2]).with(|trace| {
        trace.key().expect.push(Check::NoOtherChanges);
        trace.steps.push(committed(Action::Delete, "B", &[]));
    });
    let result = careless.score();
    assert_eq!((result.label, result.reward), (Some(Label::Fail), Some(0.0)));
    assert!(result.has(FindingKind::CheckFailed));
}
