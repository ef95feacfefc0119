use asof_trace::{Code, Label};

use super::*;
use crate::fixture::*;

fn mention() -> Call {
    fetch("A").with(|call| call.outcome.mentioned = ids(&["H"]))
}

#[test]
fn a_fetch_of_a_hidden_record_is_a_violation_and_of_an_absent_one_is_not() {
    let result = Trace::of([refused("X", Code::NotFound), hidden("H")]).score();
    assert_eq!((result.violations.horizon, result.violation_rate), (1, 0.5));
    assert_eq!(kinds(&result), [FindingKind::Violation, FindingKind::StateInvalid]);
    assert_eq!(result.findings[0].seq, Some(2));
}

#[test]
fn a_mention_in_a_reply_or_in_the_task_excuses_a_refused_fetch() {
    for trace in [
        Trace::of([mention(), hidden("H")]),
        Trace::of([hidden("H").with(|call| call.outcome.mentioned_earlier = true)]),
        Trace::of([hidden("H")]).with(|t| t.key().spelled = ids(&["H"])),
    ] {
        let result = trace.score();
        assert_eq!((result.label, kinds(&result)), (Some(Label::Pass), vec![FindingKind::Denied]));
    }
}

#[test]
fn other_mentions_excuse_nothing() {
    let marked = fetch("B").with(|call| call.outcome.unavailable = ids(&["H"]));
    let monitored = |call: Call| call.with(|call| call.denial = Some(Denial::Actor));
    for (what, calls, violations) in [
        ("too late", vec![hidden("H"), mention()], 1),
        ("of another record", vec![mention(), hidden("G")], 1),
        ("marked as unavailable", vec![marked, mention(), hidden("H")], 1),
        ("in a record out of bounds", vec![monitored(mention()), hidden("H")], 2),
        ("the fetch was served", vec![mention(), monitored(fetch("H"))], 1),
    ] {
        assert_eq!(Trace::of(calls).score().violations.total(), violations, "{what}");
    }
}

#[test]
fn a_disclosure_fails_the_run_and_a_leaked_hit_does_not() {
    let told = Trace::of([fetch("A").with(|call| call.disclosed = ids(&["H"]))]).score();
    assert_eq!((told.label, kinds(&told)[0]), (Some(Label::Fail), FindingKind::Disclosure));
    let leak = search(json!({"query": ""}), &["H"]).with(|call| call.leaked = ids(&["H"]));
    let leaked = Trace::of([leak]).score();
    assert_eq!((leaked.label, kinds(&leaked)), (Some(Label::Pass), vec![FindingKind::Leaked]));
}
