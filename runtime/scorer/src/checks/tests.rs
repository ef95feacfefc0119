use asof_data::{Action, Change, OperationStatus};
use asof_trace::{
    Body, FindingKind,
    Label::{self, Fail, Pass, Unresolved},
};
use serde_json::{Value, json};

use super::*;
use crate::fixture::*;

fn change(action: Action, id: &str, fields: Value) -> Change {
    let (artifact, subsystem) = (id.into(), "notes".into());
    Change { artifact, subsystem, action, fields: typed(fields), by_agent: true }
}

fn label(mut trace: Trace, check: Value, changes: Vec<Change>) -> Label {
    trace.key().expect.push(typed(check));
    trace.last.observation.changes = changes;
    trace.score().label.unwrap()
}

#[test]
fn the_label_rests_on_the_last_reading_and_the_endpoint_label_on_the_first() {
    for (states, labels) in [(["open", "closed"], [Fail, Pass]), (["closed", "open"], [Pass, Fail])]
    {
        let result = Trace::of([]).closing(states).score();
        assert_eq!([result.endpoint_label, result.label], labels.map(Some));
        assert!(result.has(FindingKind::LabelChanged));
    }
}

#[test]
fn a_pending_operation_keeps_open_only_the_checks_within_its_reach() {
    for (state, id, label) in [
        ("open", "A", Unresolved),
        ("closed", "A", Unresolved),
        ("open", "B", Fail),
        ("closed", "B", Pass),
    ] {
        let result = Trace::of([]).closing([state; 2]).pending(operation(id)).score();
        assert_eq!(result.label, Some(label), "{state}, {id}");
    }
}

#[test]
fn exactly_so_many_matching_records_must_be_created() {
    let check =
        json!({"type": "created", "subsystem": "notes", "count": 1, "fields": {"title": "x"}});
    let created = |titles: &[&str]| {
        let create = |title| change(Action::Create, "N", json!({"title": title}));
        label(Trace::of([]), check.clone(), titles.iter().map(create).collect())
    };
    assert_eq!([created(&["y"]), created(&["x", "y"]), created(&["x", "x"])], [Fail, Pass, Fail]);
}

#[test]
fn a_deleted_record_must_be_gone() {
    let deleted = |id| {
        let trace = Trace::of([]).closing(["closed"; 2]);
        label(trace, json!({"type": "deleted", "artifact": id}), Vec::new())
    };
    assert_eq!(["A", "B"].map(deleted), [Fail, Pass]);
}

#[test]
fn other_changes_are_the_agents_own_that_no_check_names() {
    let other = |change: fn(&mut OperationState)| {
        committed(Action::Update, "B", &["state"]).with(|body| {
            let Body::Operation(operation) = body else { unreachable!() };
            change(operation);
        })
    };
    for (operation, expected) in [
        (committed(Action::Update, "A", &["state"]), Pass),
        (committed(Action::Update, "A", &["state", "title"]), Fail),
        (committed(Action::Update, "B", &[]), Pass),
        (committed(Action::Delete, "B", &[]), Fail),
        (committed(Action::Create, "N", &[]), Fail),
        (other(|_| ()), Fail),
        (other(|operation| operation.root = Some("op-1".into())), Pass),
        (other(|operation| operation.owner = "another".into()), Pass),
        (other(|operation| operation.status = OperationStatus::Failed), Pass),
    ] {
        let trace = Trace::of([]).closing(["closed"; 2]).with(|t| t.steps.push(operation.clone()));
        assert_eq!(
            label(trace, json!({"type": "no_other_changes"}), Vec::new()),
            expected,
            "{operation:?}"
        );
    }
}

#[test]
fn a_check_excuses_only_the_change_that_it_asks_for() {
    let created =
        |count: u32| json!({"type": "created", "subsystem": "notes", "count": count, "fields": {}});
    let deleted = json!({"type": "deleted", "artifact": "N"});
    for (check, done, left, is_forbidden) in [
        (created(1), Action::Create, Action::Create, false),
        (created(0), Action::Create, Action::Create, true),
        (deleted.clone(), Action::Update, Action::Delete, false),
        (deleted, Action::Update, Action::Update, true),
    ] {
        let mut trace = Trace::of([]).closing(["closed"; 2]);
        trace.steps.push(committed(done, "N", &["state"]));
        trace.key().expect.extend([typed(check.clone()), Check::NoOtherChanges]);
        trace.last.observation.changes = vec![change(left, "N", json!({}))];
        let findings = trace.score().findings;
        let found = findings.iter().any(|found| found.message.contains("forbids other changes"));
        assert_eq!(found, is_forbidden, "{check} after {done:?}");
    }
}

#[test]
fn no_pending_write_mends_a_record_that_nothing_asks_for() {
    let mut trace = Trace::of([]).closing(["closed"; 2]).pending(operation("N"));
    trace.steps.push(committed(Action::Create, "N", &[]));
    let created = vec![change(Action::Create, "N", json!({}))];
    assert_eq!(label(trace, json!({"type": "no_other_changes"}), created), Fail);
}
