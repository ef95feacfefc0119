//! What an environment's stored grades mean for a run.

use std::collections::BTreeSet;

use asof_policies::OperationId;
use asof_trace::{Finding, FindingKind, Grade, Grades, Key};

use crate::run_trace::RunTrace;

/// The grade at the reading with this `seq`.
pub(super) fn grade_at<'a>(run: &RunTrace<'a>, seq: u64) -> Option<&'a Grade> {
    let (_, grades) = run.grades?;
    let is_last = run.last.is_some_and(|(last, _)| last == seq);
    Some(if is_last { &grades.last } else { &grades.endpoint })
}

/// What is wrong at that reading, unless the grader passed it.
pub(super) fn failure(run: &RunTrace<'_>, seq: u64) -> Option<String> {
    let message = "the environment's grader does not pass the run";
    match grade_at(run, seq) {
        Some(Grade { passed: true, fault: None, .. }) => None,
        Some(Grade { reason, .. }) if !reason.is_empty() => Some(format!("{message}: {reason}")),
        _ => Some(message.into()),
    }
}

/// Whether the writes that were pending at the last reading could change whether the grader passes it.
pub(super) fn is_open(run: &RunTrace<'_>) -> bool {
    run.grades.is_some_and(|(_, Grades { last, if_committed, .. })| {
        if_committed.iter().any(|(_, grade)| grade.passed != last.passed)
    })
}

/// The pending writes with which the grade differs. Later ones fail with a write, so it also matters
/// if the grade differs only with those.
pub(super) fn deciding<'a>(run: &RunTrace<'a>) -> impl Iterator<Item = &'a OperationId> {
    fn verdict(grade: &Grade) -> (bool, &BTreeSet<String>) {
        (grade.passed, &grade.rules_broken)
    }
    run.grades.into_iter().flat_map(|(_, Grades { last, if_committed, .. })| {
        let before = |at: usize| at.checked_sub(1).map_or(last, |at| &if_committed[at].1);
        let last_change = (0..if_committed.len())
            .rfind(|at| verdict(before(*at)) != verdict(&if_committed[*at].1));
        if_committed[..last_change.map_or(0, |at| at + 1)].iter().map(|(handle, _)| handle)
    })
}

/// Says what the verdict does not cover.
pub(super) fn report(run: &RunTrace<'_>, findings: &mut Vec<Finding>) {
    if run.key.is_some_and(Key::is_of_environment) {
        let message = "the environment keeps its own state, so record-level gates do not apply";
        findings.push(FindingKind::Ungated.at(Some(0), message));
    }
    if let Some((seq, grades)) = run.grades {
        if grades.idle_passes {
            let message = "an agent that does nothing passes this task too";
            findings.push(FindingKind::WeakTask.at(Some(seq), message));
        }
        let unchecked = grades.last.unchecked.iter();
        findings.extend(unchecked.map(|part| FindingKind::Unchecked.at(Some(seq), part)));
    }
}
