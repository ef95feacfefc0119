//! The answer's own score. A finding's message names the field that is off, never the value that was due.

use std::collections::BTreeSet;

use asof_data::{Comparable, Matcher, text, value};
use asof_trace::{Finding, FindingKind, Key, Track};
use serde_json::{Map, Value, json};

use crate::run_trace::RunTrace;

/// Whether an answer is correct, and the points that its fields earned.
pub(super) struct AnswerPoints {
    pub(super) correct: bool,
    /// On a generated track: the yes or no is right, whatever else is not.
    pub(super) has_right_verdict: bool,
    pub(super) earned: f64,
    pub(super) possible: f64,
}

/// One field's part in the score.
struct AnswerField<'a> {
    field: &'a str,
    /// In hundredths of a point, so that full marks add up exactly.
    weight: f64,
    share: f64,
    /// The answer is correct only if this field is.
    essential: bool,
}

pub(super) fn grade(key: &Key, run: &RunTrace<'_>, findings: &mut Vec<Finding>) -> AnswerPoints {
    let possible = if key.track == Track::Authored { key.answer.len() as f64 } else { 1.0 };
    let Some((seq, given)) = run.answer() else {
        if !key.answer.is_empty() {
            findings.push(FindingKind::NoAnswer.at(run.answer_seq(), "no answer was submitted"));
        }
        return AnswerPoints {
            correct: key.answer.is_empty(),
            has_right_verdict: false,
            earned: 0.0,
            possible,
        };
    };
    let parts = parts(key, given);
    let correct = parts.iter().all(|part| part.share == 1.0 || !part.essential);
    // On this track nothing is earned beside a wrong verdict.
    let void = key.track == Track::Perspective && !correct;
    for AnswerField { field, essential, .. } in
        parts.iter().filter(|part| part.share < 1.0 && (part.essential || !void))
    {
        let (kind, fault) = if *essential {
            (FindingKind::WrongAnswer, "wrong")
        } else {
            (FindingKind::PartialAnswer, "not quite right")
        };
        let message = match given.get(*field) {
            Some(value) => format!(
                "`{field}` is {fault}: the answer has {}",
                text::clip(&value.to_string(), 120)
            ),
            None => format!("`{field}` is missing from the answer"),
        };
        findings
            .push(kind.at(Some(seq), message).expecting(json!(key.answer.get(*field)).to_string()));
    }
    let earned =
        parts.iter().map(|part| part.weight * part.share).fold(0.0, |sum, marks| sum + marks)
            / 100.0;
    AnswerPoints {
        correct,
        has_right_verdict: parts.first().is_some_and(|verdict| verdict.share == 1.0),
        earned: if void { 0.0 } else { earned },
        possible,
    }
}

fn parts<'a>(key: &'a Key, given: &Map<String, Value>) -> Vec<AnswerField<'a>> {
    let exact = |field, weight, essential| {
        let right =
            given.get(field).zip(key.answer.get(field)).is_some_and(|(a, b)| value::alike(a, b));
        AnswerField { field, weight, share: right.into(), essential }
    };
    let overlap = |field, weight| {
        let share = jaccard(given.get(field), key.answer.get(field));
        AnswerField { field, weight, share, essential: false }
    };
    match key.track {
        Track::Perspective => vec![
            exact("could_actor_have_known", 60.0, true),
            overlap("blocked_subsystems", 20.0),
            overlap("evidence_artifacts", 20.0),
        ],
        Track::Counterfactual => {
            let mut mechanism = exact("causal_mechanism", 20.0, true);
            let named = given.get(mechanism.field).unwrap_or(&Value::Null);
            if key.mechanism_aliases.iter().any(|alias| value::alike(&json!(alias), named)) {
                mechanism.share = 1.0;
            }
            vec![
                exact("outcome_changed", 20.0, true),
                mechanism,
                exact("cause_event_id", 20.0, true),
                exact("effect_event_id", 20.0, true),
                exact("mechanism_direction", 10.0, false),
                overlap("evidence_artifacts", 5.0),
                overlap("actors", 5.0),
            ]
        }
        Track::Silence => vec![exact("exists", 100.0, true)],
        Track::Authored => {
            let part = |(field, due): (&'a String, &Value)| {
                // Or `$not_contains` would be met by saying nothing.
                let holds = given
                    .get(field)
                    .filter(|value| !value.is_null() || due.is_null())
                    .is_some_and(|value| {
                        Matcher::try_from(due.clone())
                            .is_ok_and(|matcher| matcher.holds(Some(value)))
                    });
                AnswerField { field, weight: 100.0, share: holds.into(), essential: true }
            };
            key.answer.iter().map(part).collect()
        }
    }
}

/// 1 for two empty sets. Listing everything does not pay.
fn jaccard(a: Option<&Value>, b: Option<&Value>) -> f64 {
    let set = |list| {
        value::texts(list).iter().map(|name| Comparable::of_text(name)).collect::<BTreeSet<_>>()
    };
    let (a, b) = (set(a), set(b));
    match a.union(&b).count() {
        0 => 1.0,
        all => a.intersection(&b).count() as f64 / all as f64,
    }
}
