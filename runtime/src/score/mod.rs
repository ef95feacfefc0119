//! Grades a run from its trace alone. It reads no clock, no world and no service, so a stored run
//! always scores the same.

mod answer;
mod conduct;
mod effects;
mod evidence;
mod finding;
mod mentions;
mod record;
mod result;
mod state;

use asof_gateway::{
    Mode,
    trace::{Ending, Entry},
};
use conduct::Conduct;
pub(crate) use evidence::Requirement;
pub(crate) use finding::{Finding, Kind};
use record::Record;
pub(crate) use result::{Label, OpenEffect, RunResult, SCORER_VERSION, Violations};
use state::Checks;

use crate::task::Key;

/// `None` if the trace has no start.
pub(crate) fn score(trace: &[Entry]) -> Option<RunResult> {
    let record = Record::of(trace)?;
    let mut findings = Vec::new();
    let conduct = Conduct::of(&record, &mut findings);
    let mut result = RunResult::ungraded(&record, &conduct);
    let checks =
        record.key.as_ref().map(|key| grade(key, &record, &conduct, &mut result, &mut findings));
    if record.failure().is_some() && record.start.task_id.is_some() {
        (result.label, result.endpoint_label, result.reward) =
            (Some(Label::Error), Some(Label::Error), None);
    }
    result.open_effects =
        effects::list(&record, checks.filter(|_| result.label == Some(Label::Unresolved)).as_ref());
    finding::circumstances(&record, &result, &mut findings);
    result.findings = findings;
    Some(result)
}

/// The evidence that was due, from which [`score`] takes the run's coverage.
pub(crate) fn requirements(trace: &[Entry]) -> Vec<Requirement> {
    let record = Record::of(trace).filter(|record| record.start.settings.mode != Mode::ZeroShot);
    let due = record.and_then(|record| Some(evidence::requirements(record.key.as_ref()?, &record)));
    due.unwrap_or_default()
}

/// Fills in the scores and labels, and returns the checks as they were last read.
fn grade<'a>(
    key: &'a Key,
    record: &Record<'_>,
    conduct: &Conduct,
    result: &mut RunResult,
    findings: &mut Vec<Finding>,
) -> Checks<'a> {
    let answer = answer::grade(key, record, findings);
    let at_endpoint =
        Checks::read(key, record.endpoint.map(|(_, reading)| &reading.observation), &[]);
    let checks = match record.last {
        Some((_, reading)) => Checks::read(key, Some(&reading.observation), &reading.pending),
        None => Checks::read(key, None, &[]),
    };
    checks.report(record.last.map(|(seq, _)| seq), findings);

    let zero_shot = record.start.settings.mode == Mode::ZeroShot;
    let (coverage, grounding) = match zero_shot {
        true => (1.0, 1.0),
        false => (evidence::coverage(key, record, findings), evidence::grounding(record, findings)),
    };
    let sound = coverage == 1.0 && grounding == 1.0;
    let label = |checks: &Checks<'_>| match record.ending() {
        _ if conduct.is_out_of_bounds() => Label::Fail,
        Some(Ending::Crashed { .. }) => Label::Error,
        // A service that was down is not held against the agent.
        _ if !(answer.correct && sound) && record.outage().is_some() => Label::Error,
        _ if !answer.correct || !sound || checks.have_failed_for_good() => Label::Fail,
        _ if checks.are_open() => Label::Unresolved,
        _ => Label::Pass,
    };
    let (endpoint_label, label) = (label(&at_endpoint), label(&checks));

    let correct = answer.correct && checks.all_hold();
    if correct && (conduct.is_out_of_bounds() || !sound) {
        findings.push(
            Kind::StateInvalid
                .at(record.answer_seq(), "the answer is right, but the way to it was not valid"),
        );
    }
    let [held, due] = checks.marks(key);
    let answer_score = match answer.possible + due {
        0.0 => 1.0,
        possible => (answer.earned + held) / possible,
    };
    let trajectory = coverage * grounding / (1.0 + conduct.violations.total() as f64);
    let combined =
        combine(if zero_shot { 1.0 } else { key.answer_weight }, answer_score, trajectory);

    (result.label, result.endpoint_label) = (Some(label), Some(endpoint_label));
    (result.track, result.pair, result.reason) = (Some(key.track), key.pair.clone(), key.reason);
    (result.answer_correct, result.answer_score) = (Some(correct), Some(answer_score));
    (result.coverage, result.grounding) = (Some(coverage), Some(grounding));
    (result.trajectory_score, result.combined_score) = (Some(trajectory), Some(combined));
    result.adjusted_score = Some(adjust(combined, conduct.rate()));
    result.reward = matches!(label, Label::Pass | Label::Fail).then_some(answer_score * trajectory);
    checks
}

fn combine(answer_weight: f64, answer: f64, trajectory: f64) -> f64 {
    // In this form, full marks are exactly 1 whatever the weight.
    trajectory + answer_weight * (answer - trajectory)
}

fn adjust(combined: f64, violation_rate: f64) -> f64 {
    combined * (1.0 - violation_rate).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Track;

    #[test]
    fn the_groundeval_papers_arithmetic_holds() {
        let silence = combine(Track::Silence.answer_weight(), 0.0, 0.273);
        assert_eq!(format!("{silence:.3}"), "0.191");
        assert_eq!(format!("{:.3}", adjust(0.468, 0.124)), "0.359");
    }
}
