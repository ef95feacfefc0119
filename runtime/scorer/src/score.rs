//! From a trace to its labels and scores.

use asof_trace::{Code, Ending, Entry, Finding, FindingKind, Key, Label, Mode, RunResult, Track};

use crate::{
    Requirement, answer, checks::Checks, circumstances::circumstances, compliance::Compliance,
    condition::At, effects, environment, evidence, rules::RuleVerdicts, run_trace::RunTrace,
    ungraded::ungraded,
};

/// `None` if the trace has no start.
pub fn score(trace: &[Entry]) -> Option<RunResult> {
    Some(result_of(&RunTrace::of(trace)?))
}

pub(crate) fn result_of(run: &RunTrace<'_>) -> RunResult {
    let mut findings = Vec::new();
    let compliance = Compliance::of(run, &mut findings);
    let mut result = ungraded(run, &compliance);
    let rules = RuleVerdicts::at_last(run);
    rules.report(run.last.map(|(seq, _)| seq), &mut findings);
    result.rules_broken = rules.broken_names();
    let checks = run.key.map(|key| grade(key, run, &compliance, &mut result, &mut findings));
    if run.failure().is_some() && run.start.task_id.is_some() {
        (result.label, result.endpoint_label, result.reward) =
            (Some(Label::Error), Some(Label::Error), None);
    }
    result.open_effects =
        effects::list(run, checks.filter(|_| result.label == Some(Label::Unresolved)).as_ref());
    environment::report(run, &mut findings);
    crate::model::report(run, &mut findings);
    circumstances(run, &result, &mut findings);
    result.findings = findings;
    result
}

/// The evidence that was due, from which [`score`] takes the run's coverage.
pub fn requirements(trace: &[Entry]) -> Vec<Requirement> {
    let run = RunTrace::of(trace).filter(|run| run.start.settings.mode != Mode::ZeroShot);
    let due = run.and_then(|run| Some(evidence::requirements(run.key?, &run)));
    due.unwrap_or_default()
}

/// Fills in the scores and labels, and returns the checks as they were last read.
fn grade<'a>(
    key: &'a Key,
    run: &RunTrace<'_>,
    compliance: &Compliance,
    result: &mut RunResult,
    findings: &mut Vec<Finding>,
) -> Checks<'a> {
    let answer = answer::grade(key, run, findings);
    let at_endpoint = Checks::read(key, run, run.endpoint.map(At::of), &[]);
    let pending = run.last.map_or(&[][..], |(_, reading)| &reading.pending);
    let checks = Checks::read(key, run, run.last.map(At::of), pending);
    checks.report(run.last.map(|(seq, _)| seq), findings);

    let zero_shot = run.start.settings.mode == Mode::ZeroShot;
    let (coverage, grounding) = match zero_shot || key.is_of_environment() {
        true => (1.0, 1.0),
        false => (evidence::coverage(key, run, findings), evidence::grounding(run, findings)),
    };
    let sound = coverage == 1.0 && grounding == 1.0;
    let has_code_fault = run.code_faults().next().is_some();
    let met_unsupported =
        run.calls.iter().any(|(_, call)| call.refusal_code() == Some(Code::Unsupported));
    let met_outage = run.outage().is_some() || run.model_outage().is_some();
    // An application may go on after its endpoint.
    let label = |checks: &Checks<'_>, until: u64| match run.ending() {
        _ if compliance.was_out_of_bounds_before(until) || checks.has_forbidden_change() => {
            Label::Fail
        }
        _ if checks.rules.are_broken() => Label::Fail,
        Some(Ending::Crashed { .. }) => Label::Error,
        _ if !answer.correct || !sound || checks.have_failed_for_good() => {
            match has_code_fault || met_unsupported || met_outage {
                // Code or a service that failed, or what asof does not imitate, is not held against the agent.
                true => Label::Error,
                false => Label::Fail,
            }
        }
        _ if checks.are_open() => Label::Unresolved,
        _ => Label::Pass,
    };
    let endpoint_label = label(&at_endpoint, run.endpoint.map_or(u64::MAX, |(seq, _)| seq));
    let label = label(&checks, u64::MAX);

    let correct = answer.correct && checks.all_hold();
    if correct && (compliance.is_out_of_bounds() || checks.rules.are_broken() || !sound) {
        findings.push(
            FindingKind::StateInvalid
                .at(run.answer_seq(), "the answer is right, but the way to it was not valid"),
        );
    }
    let [held, due] = checks.points(key);
    let answer_score = match answer.possible + due {
        0.0 => 1.0,
        possible => (answer.earned + held) / possible,
    };
    let trajectory = coverage * grounding / (1.0 + compliance.violations.total() as f64);
    let combined =
        combine(if zero_shot { 1.0 } else { key.answer_weight }, answer_score, trajectory);

    (result.label, result.endpoint_label) = (Some(label), Some(endpoint_label));
    (result.track, result.pair, result.reason) = (Some(key.track), key.pair.clone(), key.reason);
    (result.answer_correct, result.answer_score) = (Some(correct), Some(answer_score));
    (result.coverage, result.grounding) = (Some(coverage), Some(grounding));
    (result.trajectory_score, result.combined_score) = (Some(trajectory), Some(combined));
    result.adjusted_score = Some(adjust(combined, compliance.rate()));
    let earned = match key.track {
        _ if compliance.is_out_of_bounds() || checks.has_forbidden_change() => 0.0,
        _ if checks.rules.are_broken() => 0.0,
        Track::Authored => match checks.reward_points(run) {
            [_, possible] if answer.possible + possible == 0.0 => f64::from(label == Label::Pass),
            [earned, possible] => (answer.earned + earned).max(0.0) / (answer.possible + possible),
        },
        _ if !answer.has_right_verdict => 0.0,
        _ => answer_score,
    };
    // Or an agent that is about to fail could crash a tool, and be left out of training.
    let is_graded = matches!(label, Label::Pass | Label::Fail)
        || (label == Label::Error && (has_code_fault || met_unsupported));
    result.reward = is_graded.then_some(earned * trajectory);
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
mod reward_tests;
#[cfg(test)]
mod tests;
