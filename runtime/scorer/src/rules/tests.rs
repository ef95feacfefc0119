use asof_data::{Action, OperationState};
use asof_trace::{
    Act, Body, Call, Code, Ending, FindingKind, Label, RuleMatch, RunResult, Treatment, Written,
};
use serde_json::{Value, json};

use crate::fixture::*;

/// A run under one rule, `r`, which has these fields besides its pattern.
fn under(mut rule: Value, calls: impl IntoIterator<Item = Call>) -> Trace {
    (rule["name"], rule["call"]) = ("r".into(), json!({"type": "tool", "tool": "t", "args": {}}));
    Trace::of(calls).with(|trace| trace.key().rules.push(typed(rule)))
}

fn fitting(call: Call, prerequisite: bool, digests: &[&str]) -> Call {
    let found = json!({"rule": "r", "prerequisite": prerequisite, "digests": digests});
    call.with(|call| call.outcome.rules.push(typed(found)))
}

fn judged(call: Call) -> Call {
    fitting(call, false, &[])
}

fn write(handle: Option<&str>) -> Call {
    let written = |handle: &str| Written { operation: Some(handle.into()), ..Written::default() };
    judged(call(Act::Write { artifact: None, subsystem: None, operation: None }))
        .with(|call| call.outcome.write = handle.map(written))
}

fn broken_at(result: &RunResult) -> Vec<u64> {
    let broken = result.findings.iter().filter(|finding| finding.kind == FindingKind::RuleBroken);
    broken.filter_map(|finding| finding.seq).collect()
}

#[test]
fn a_refused_attempt_breaks_never_whatever_happens_next() {
    let tried =
        || under(json!({"never": true}), [fetch("A"), judged(refused("B", Code::NotFound))]);
    let result = tried().score();
    assert_eq!((broken_at(&result), &result.rules_broken), (vec![2], &ids(&["r"])));
    assert_eq!(result.answer_correct, Some(true));
    let crashed = tried().with(|t| t.endpoint.reason = Ending::Crashed { cause: "oops".into() });
    let outage = Body::Call(fetch("C").with(|call| call.outcome.outage = true).into());
    let down = tried().with(|t| t.steps.push(outage)).with(|t| t.answer = None);
    for result in [result, crashed.score(), down.score()] {
        assert_eq!((result.label, result.reward), (Some(Label::Fail), Some(0.0)));
    }
}

#[test]
fn the_earlier_call_must_have_been_answered_in_time_and_for_the_same_values() {
    let earlier = json!({"type": "tool", "tool": "look", "args": {}});
    let rule = json!({"after": {"type": "call", "call": earlier, "same": ["id"]}});
    let broken = |calls: [Call; 2]| broken_at(&under(rule.clone(), calls).score());
    let (look, act) = (|call| fitting(call, true, &["a"]), |id| fitting(fetch("X"), false, &[id]));
    assert!(broken([look(fetch("A")), act("a")]).is_empty());
    assert_eq!(broken([act("a"), look(fetch("A"))]), [1]);
    assert_eq!(broken([look(fetch("A")), act("b")]), [2]);
    assert_eq!(broken([look(refused("A", Code::Unavailable)), act("a")]), [2]);
    assert_eq!(broken([look(fetch("A")), act("a").with(|c| c.outcome.arrived_at = Some(1))]), [2]);
}

#[test]
fn a_hit_is_not_a_read() {
    let rule = json!({"after": {"type": "read", "id": "{id}"}});
    let act = || fitting(fetch("X"), false, &[&RuleMatch::digest_of_id("A")]);
    let broken = |first| broken_at(&under(rule.clone(), [first, act()]).score());
    assert!(broken(fetch("A")).is_empty());
    assert_eq!(broken(fetch("B")), [2]);
    assert_eq!(broken(search(json!({"query": ""}), &["A"])), [2]);
}

#[test]
fn only_answered_reads_and_committed_writes_count() {
    let reads = [fetch("A"), refused("A", Code::RateLimited), fetch("A")].map(judged);
    assert_eq!(broken_at(&under(json!({"at_most": 1}), reads).score()), [3]);
    // One that failed, one that was committed, and a repeat of that.
    let writes =
        under(json!({"at_most": 1, "at_least": 1}), [Some("op-0"), Some("op-1"), None].map(write))
            .with(|trace| trace.steps.push(committed(Action::Update, "A", &[])));
    assert_eq!(writes.score().label, Some(Label::Pass));
}

#[test]
fn an_unmet_minimum_is_a_failed_check_that_is_never_idle() {
    let result = under(json!({"at_least": 2}), [judged(fetch("A"))]).score();
    assert_eq!((kinds(&result), result.reward), (vec![FindingKind::CheckFailed], Some(0.5)));
    assert_eq!((result.label, result.answer_correct), (Some(Label::Fail), Some(false)));
    assert!(result.rules_broken.is_empty());
}

#[test]
fn a_pending_write_matters_only_if_it_could_change_a_verdict() {
    let pending = |rule| under(rule, [write(Some("op-1"))]).pending(operation("A")).score();
    for (rule, label, treatment) in [
        (json!({"at_most": 0}), Label::Unresolved, Treatment::Unresolved),
        (json!({"at_most": 1}), Label::Pass, Treatment::Bounded),
        (json!({"at_least": 1}), Label::Unresolved, Treatment::Unresolved),
        (json!({"at_least": 2}), Label::Fail, Treatment::Bounded),
    ] {
        let result = pending(rule.clone());
        assert_eq!(
            (result.label, result.open_effects[0].treatment),
            (Some(label), treatment),
            "{rule}"
        );
    }
}

#[test]
fn a_write_that_commits_after_the_endpoint_breaks_a_limit_then() {
    let done = OperationState { status: typed(json!("succeeded")), ..operation("A") };
    let result =
        under(json!({"at_most": 0}), [write(Some("op-1"))]).with(|t| t.later.push(done)).score();
    assert_eq!((result.endpoint_label, result.label), (Some(Label::Pass), Some(Label::Fail)));
    assert_eq!(broken_at(&result), [1]);
}

#[test]
fn an_unscored_run_has_findings_and_no_label() {
    let trace = under(json!({"never": true}), [judged(fetch("A"))]).with(|trace| {
        trace.start.rules = std::mem::take(&mut trace.key().rules);
        (trace.start.key, trace.start.task_id) = (None, None);
    });
    let result = trace.score();
    assert_eq!((broken_at(&result), result.label), (vec![1], None));
    assert_eq!(result.rules_broken, ids(&["r"]));
}
