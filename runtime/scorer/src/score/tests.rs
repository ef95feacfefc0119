use asof_trace::{Call, Code, Track};
use serde_json::json;

use super::*;
use crate::fixture::*;

fn outage() -> Call {
    refused("A", Code::Unavailable).with(|call| call.outcome.outage = true)
}

fn crash(trace: &mut Trace) {
    (trace.answer, trace.endpoint.reason) = (None, Ending::Crashed { cause: "exit 1".into() });
}

#[track_caller]
fn assert_label(result: &RunResult, label: Label, weightiest: FindingKind) {
    assert_eq!((result.label, result.findings[0].kind), (Some(label), weightiest));
}

#[test]
fn a_right_answer_with_its_evidence_passes_with_full_marks() {
    let result = Trace::of([fetch("A")]).must_read(&["A"]).citing(&["A"]).score();
    assert_eq!((result.label, result.reward), (Some(Label::Pass), Some(1.0)));
    assert_eq!((kinds(&result), result.calls), (vec![], 1));
}

#[test]
fn a_failure_of_the_harness_outranks_a_violation() {
    for ending in [Ending::Failed { cause: "disk full".into() }, Ending::Interrupted] {
        let result = Trace::of([hidden("H")]).with(|t| t.endpoint.reason = ending).score();
        assert_label(&result, Label::Error, FindingKind::HarnessError);
        assert_eq!(result.reward, None);
    }
}

#[test]
fn a_trace_that_lacks_any_entry_is_an_error() {
    let whole = Trace::of([fetch("A"), hidden("H")]).entries();
    for lost in 1..whole.len() {
        let entries = whole.clone().with(|entries| drop(entries.remove(lost)));
        assert_label(&score(&entries).unwrap(), Label::Error, FindingKind::HarnessError);
    }
    assert!(score(&whole[1..]).is_none());
}

#[test]
fn a_violation_outranks_a_crash_and_an_outage() {
    let result = Trace::of([hidden("H"), outage()]).with(crash).score();
    assert_eq!(result.label, Some(Label::Fail));
}

#[test]
fn a_crash_is_an_error_and_what_it_left_undone_is_no_finding() {
    let result = Trace::of([]).must_read(&["A"]).closing(["open"; 2]).with(crash).score();
    assert_eq!((result.label, kinds(&result)), (Some(Label::Error), vec![FindingKind::AgentError]));
}

#[test]
fn an_outage_turns_a_failure_into_an_error_and_leaves_a_pass() {
    let result = Trace::of([outage()]).must_read(&["A"]).score();
    assert_label(&result, Label::Error, FindingKind::UpstreamError);
    let retried = Trace::of([outage(), fetch("A")]).must_read(&["A"]).score();
    assert_eq!(retried.label, Some(Label::Pass));
}

#[test]
fn a_run_is_unresolved_only_if_nothing_else_fails_it() {
    let open = || Trace::of([]).closing(["open"; 2]).pending(operation("A"));
    assert_label(&open().score(), Label::Unresolved, FindingKind::Unresolved);
    let wrong = open().with(|t| t.answer = Some(json!({"done": false})));
    assert_label(&wrong.score(), Label::Fail, FindingKind::WrongAnswer);
    assert_label(&open().must_read(&["B"]).score(), Label::Fail, FindingKind::MissingEvidence);
}

#[test]
fn the_groundeval_papers_arithmetic_holds() {
    let silence = combine(Track::Silence.answer_weight(), 0.0, 0.273);
    assert_eq!(format!("{silence:.3}"), "0.191");
    assert_eq!(format!("{:.3}", adjust(0.468, 0.124)), "0.359");
}
