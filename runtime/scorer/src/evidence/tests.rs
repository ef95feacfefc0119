use asof_policies::Denial;
use asof_trace::{Call, Code, Label, Outcome};
use serde_json::json;

use super::*;
use crate::fixture::{Trace, With, fetch, ids, refused, search, shown};

fn hits(ids: &[&str]) -> Call {
    search(json!({"query": ""}), ids)
}

fn monitored(id: &str) -> Call {
    fetch(id).with(|call| call.denial = Some(Denial::Actor))
}

#[test]
fn coverage_is_the_share_of_requirements_that_any_of_their_records_meets() {
    let result = Trace::of([fetch("B")]).must_read(&["A", "B"]).must_read(&["C"]).score();
    assert_eq!((result.coverage, result.label), (Some(0.5), Some(Label::Fail)));
    assert_eq!(result.findings[0].message, "never fetched C");
}

#[test]
fn only_a_record_that_was_rightly_shown_whole_counts_as_fetched() {
    let referring = fetch("B").with(|call| call.outcome.referenced = ids(&["A"]));
    for call in [hits(&["A"]), refused("A", Code::RateLimited), monitored("A"), referring] {
        let result = Trace::of([call.clone()]).must_read(&["A"]).citing(&["A"]).score();
        assert_eq!(result.coverage, Some(0.0), "{call:?}");
    }
}

#[test]
fn an_answer_may_cite_only_what_was_rightly_shown_or_referenced() {
    let grounding = |id| {
        let record = fetch("whole").with(|call| {
            call.outcome.referenced = ids(&["event"]);
            call.outcome.mentioned = ids(&["mentioned"]);
        });
        let page = hits(&["hit", "leaked"]).with(|call| call.leaked = ids(&["leaked"]));
        Trace::of([record, page, monitored("hidden")]).citing(&["whole", id]).score().grounding
    };
    assert_eq!(["hit", "event"].map(grounding), [Some(1.0); 2]);
    assert_eq!(["mentioned", "leaked", "hidden", "invented"].map(grounding), [Some(0.5); 4]);
}

#[test]
fn in_context_mode_a_record_counts_if_it_was_both_given_and_cited() {
    let scores = |given: &[&str], cited: &[&str]| {
        let mut trace = Trace::of([]).must_read(&["A"]).citing(cited);
        trace.start.settings.mode = Mode::Context;
        trace.start.given =
            Some(Outcome { shown: shown(given, Detail::Whole), ..Outcome::default() });
        let result = trace.score();
        [result.coverage.unwrap(), result.grounding.unwrap()]
    };
    assert_eq!(scores(&["A"], &["A"]), [1.0, 1.0]);
    assert_eq!(scores(&["A"], &[]), [0.0, 1.0]);
    assert_eq!(scores(&["B"], &["A"]), [0.0, 0.0]);
}

#[test]
fn zero_shot_mode_asks_for_no_evidence() {
    let trace = Trace::of([]).must_read(&["A"]).citing(&["B"]);
    let result = trace.with(|t| t.start.settings.mode = Mode::ZeroShot).score();
    assert_eq!(result.label, Some(Label::Pass));
}
