use asof_trace::Evidence;
use serde_json::{Value, json};

use super::*;
use crate::fixture::*;

/// How near the calls come to a probe for Ann's postmortem of days 3 to 5.
fn miss_in(scope: Scope, calls: impl IntoIterator<Item = Call>) -> Option<Miss> {
    let probe = Probe {
        scope,
        sought: "a postmortem".into(),
        texts: vec!["outage postmortem".into()],
        aims: vec!["postmortem".into()],
        actors: ids(&["ann"]),
        earliest: day(3),
        latest: day(5),
        records: ids(&["PM-1"]),
    };
    let evidence = Evidence::Search { probes: vec![probe.clone()] };
    let entries = Trace::of(calls).with(|t| t.key().evidence.push(evidence)).entries();
    let run = RunTrace::of(&entries).unwrap();
    let miss = met_by(&probe, &run, &run.reads.fetched).err();
    assert_eq!(crate::score(&entries).unwrap().coverage, Some(miss.is_none().into()));
    miss.map(|(miss, _)| miss)
}

fn miss(calls: impl IntoIterator<Item = Call>) -> Option<Miss> {
    miss_in(Scope::In("wiki".into()), calls)
}

fn aimed(filters: Value) -> Call {
    search(filters.with(|arguments| arguments["query"] = "postmortem".into()), &[])
}

#[test]
fn no_word_or_filter_may_exclude_the_missing_record() {
    for (filters, expected) in [
        (json!({}), None),
        (json!({"subsystem": "wiki", "actor": "Ann", "from": day(3), "to": day(5)}), None),
        (json!({"subsystem": "mail"}), Some(Miss::Elsewhere)),
        (json!({"actor": "bob"}), Some(Miss::Filters)),
        (json!({"from": day(4)}), Some(Miss::Filters)),
        (json!({"to": day(4)}), Some(Miss::Filters)),
    ] {
        assert_eq!(miss([aimed(filters.clone())]), expected, "{filters}");
    }
    assert_eq!(miss([search(json!({"query": "postmortem draft"}), &[])]), Some(Miss::Terms));
}

#[test]
fn the_scope_says_whether_a_search_of_one_subsystem_serves() {
    let mail = || [aimed(json!({"subsystem": "mail"}))];
    assert_eq!(miss_in(Scope::Any, mail()), None);
    assert_eq!(miss_in(Scope::All, mail()), Some(Miss::Elsewhere));
    assert_eq!(miss_in(Scope::All, [aimed(json!({}))]), None);
}

#[test]
fn a_search_must_be_followed_from_its_first_page_to_its_last() {
    let page = |cursor: Option<&str>, next: Option<&str>| {
        aimed(json!({"cursor": cursor})).with(|c| c.outcome.next_cursor = next.map(Into::into))
    };
    let (first, last) = (|| page(None, Some("2")), || page(Some("3"), None));
    assert_eq!(miss([first(), page(Some("2"), Some("3")), last()]), None);
    assert_eq!(miss([first(), last()]), Some(Miss::Unfinished));
    assert_eq!(miss([first(), page(Some("2"), Some("2"))]), Some(Miss::Unfinished));
    assert_eq!(miss([last()]), Some(Miss::Elsewhere));
}

#[test]
fn a_search_that_is_not_aimed_serves_only_if_all_its_hits_were_fetched() {
    let broad = || search(json!({"query": "outage"}), &["A", "B"]);
    assert_eq!(miss([broad(), fetch("A")]), Some(Miss::Unaimed));
    assert_eq!(miss([broad(), fetch("A"), fetch("B")]), None);
    assert_eq!(miss([search(json!({"query": ""}), &[])]), Some(Miss::Unaimed));
}

#[test]
fn a_fetch_that_finds_nothing_serves_and_a_call_that_was_turned_away_does_not() {
    assert_eq!(miss([refused("PM-1", Code::NotFound)]), None);
    assert_eq!(miss([refused("PM-1", Code::RateLimited)]), Some(Miss::Elsewhere));
    let limited =
        aimed(json!({})).with(|c| c.outcome.refusal = Some(Code::RateLimited.because("")));
    assert_eq!(miss([limited]), Some(Miss::Elsewhere));
}
