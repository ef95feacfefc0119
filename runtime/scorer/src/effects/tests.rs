use asof_trace::{Act, Body, Intent, Written};
use serde_json::Value;

use super::*;
use crate::fixture::*;

#[track_caller]
fn only_effect(trace: Trace) -> OpenEffect {
    let [effect] = trace.score().open_effects.try_into().unwrap();
    effect
}

#[test]
fn a_pending_operation_is_treated_by_what_it_can_reach() {
    for (id, isolation, treatment, [outcome, others]) in [
        ("A", Isolation::Namespace, Treatment::Unresolved, [true, false]),
        ("B", Isolation::Namespace, Treatment::Bounded, [false, false]),
        ("B", Isolation::Shared, Treatment::Grouped, [false, true]),
    ] {
        let trace = Trace::of([]).closing(["closed"; 2]).pending(operation(id));
        let effect = only_effect(trace.with(|t| t.start.settings.isolation = isolation));
        assert_eq!(effect.treatment, treatment);
        assert_eq!([effect.can_change_outcome, effect.can_reach_other_runs], [outcome, others]);
    }
}

#[test]
fn an_operation_that_ends_after_the_endpoint_is_closed_and_points_at_its_call() {
    let mut write = call(Act::Write { artifact: None, subsystem: None, operation: None });
    write.outcome.write = Some(Written { operation: Some("op-1".into()), ..Written::default() });
    let mut trace = Trace::of([fetch("A"), write]);
    trace.endpoint.pending.push(operation("A"));
    trace.later.push(operation("A").with(|op| op.status = OperationStatus::Succeeded));
    let effect = only_effect(trace);
    assert_eq!(effect.status_at_endpoint, Some(EffectStatus::Pending));
    assert_eq!((effect.status, effect.treatment), (EffectStatus::Succeeded, Treatment::Closed));
    assert_eq!(effect.seq, Some(2));
}

#[test]
fn another_runs_operation_is_listed_only_if_it_can_change_the_label() {
    let theirs = |id| operation(id).with(|op| op.owner = "other".into());
    let trace = |id| Trace::of([]).closing(["closed"; 2]).pending(theirs(id));
    assert_eq!(&*only_effect(trace("A")).owner, "other");
    assert!(trace("B").score().open_effects.is_empty());
}

#[test]
fn a_live_write_stays_open_even_in_a_trace_that_stops_at_its_intent() {
    let (tool, subsystem) = ("close".into(), "jira".into());
    let intent = Intent { tool, arguments: Value::Null, subsystem, targets: ids(&["J-1"]) };
    let entries = Trace::of([]).with(|t| t.steps.push(Body::Intent(intent.into()))).entries();
    for trace in [&entries[..], &entries[..2]] {
        let effect = &crate::score(trace).unwrap().open_effects[0];
        assert_eq!((&*effect.resource, effect.status), ("J-1", EffectStatus::Unknown));
    }
}
