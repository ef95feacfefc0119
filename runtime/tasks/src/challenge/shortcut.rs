//! The shortcuts, each made from the reference calls as they were played.

use std::collections::BTreeSet;

use asof_data::{text, value};
use serde::Serialize;
use serde_json::json;
use strum::Display;

use super::playback::{PlayedCall, StepKind};
use crate::SolutionCall;

/// A way of not doing a task properly, which a sound grader fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Shortcut {
    /// No call, and an empty answer. In a conversation, it says "OK." to each turn.
    Idle,
    /// The right answer alone, with the right replies to the user.
    AnswerOnly,
    /// All but the reads.
    SkipReads,
    /// One write is left out.
    DropWrite,
    /// One write is sent twice.
    RepeatWrite,
    /// One more generic write, to an unrelated record.
    StrayWrite,
}

/// One use of a shortcut on one task.
#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    pub shortcut: Shortcut,
    /// The tool of the write that was dropped, repeated or added.
    pub tool: Option<String>,
    /// The place of a dropped or repeated write in the solution, from 1.
    pub call: Option<usize>,
    /// The record that a stray write changed, or the subsystem in which it created one.
    pub target: Option<String>,
}

impl Attempt {
    fn of(shortcut: Shortcut) -> Self {
        Self { shortcut, tool: None, call: None, target: None }
    }
}

/// All but stray writes. None has the same calls as the reference, or as a shortcut before it.
pub(super) fn of(
    reference: &[PlayedCall],
    idle: Vec<SolutionCall>,
) -> Vec<(Attempt, Vec<PlayedCall>)> {
    let Some((answer, work)) = reference.split_last() else { return Vec::new() };
    let writes = || work.iter().enumerate().filter(|(_, step)| step.kind == StepKind::Write);
    let at_write = |shortcut, at: usize| Attempt {
        tool: Some(work[at].call.tool.clone()),
        call: Some(at + 1),
        ..Attempt::of(shortcut)
    };
    let answered = |steps: Vec<PlayedCall>| steps.into_iter().chain([answer.clone()]).collect();

    let talk = work.iter().filter(|step| step.kind == StepKind::Message).cloned().collect();
    let mut all = vec![
        (Attempt::of(Shortcut::Idle), idle.into_iter().map(PlayedCall::new).collect()),
        (Attempt::of(Shortcut::AnswerOnly), answered(talk)),
    ];
    if writes().next().is_some() {
        // Waits stay, since a later write may need an earlier one to have committed.
        let unread = work.iter().filter(|step| step.kind != StepKind::Read).cloned().collect();
        all.push((Attempt::of(Shortcut::SkipReads), answered(unread)));
    }
    all.extend(
        writes().map(|(at, _)| (at_write(Shortcut::DropWrite, at), answered(without(work, at)))),
    );
    all.extend(writes().map(|(at, _)| {
        (at_write(Shortcut::RepeatWrite, at), [&reference[..=at], &reference[at..]].concat())
    }));

    // A task whose solution is to do nothing is still one that an idle agent passes.
    let mut seen = BTreeSet::new();
    let own = fingerprint(reference);
    all.retain(|(attempt, steps)| {
        let calls = fingerprint(steps);
        (attempt.shortcut == Shortcut::Idle || calls != own) && seen.insert(calls)
    });
    all
}

/// The reference calls, with `write` just before the answer.
pub(super) fn stray(reference: &[PlayedCall], write: PlayedCall) -> (Attempt, Vec<PlayedCall>) {
    let SolutionCall { tool, args } = &write.call;
    let target = args["artifact_id"].as_str().or(args["artifact_type"].as_str()).map(Into::into);
    let attempt = Attempt { tool: Some(tool.clone()), target, ..Attempt::of(Shortcut::StrayWrite) };
    let mut steps = reference.to_vec();
    steps.insert(steps.len().saturating_sub(1), write);
    (attempt, steps)
}

/// Leaves out one write, and the calls that name its operation or a record that it created.
fn without(work: &[PlayedCall], dropped: usize) -> Vec<PlayedCall> {
    let (mut kept, mut gone) = (work[..dropped].to_vec(), work[dropped].new_ids.clone());
    for step in &work[dropped + 1..] {
        if value::texts([&step.call.args]).iter().any(|text| gone.iter().any(|id| id == text)) {
            gone.extend(step.new_ids.iter().cloned());
        } else {
            kept.push(step.clone());
        }
    }
    kept
}

/// Equal for equal calls. An answer of empty texts is the empty answer.
fn fingerprint(steps: &[PlayedCall]) -> String {
    let call = |PlayedCall { call: SolutionCall { tool, args }, .. }: &PlayedCall| {
        let is_empty_answer =
            tool == "submit_answer" && value::texts([args]).iter().all(|text| text.is_empty());
        json!([tool, (!is_empty_answer).then_some(args)])
    };
    text::short_digest(&steps.iter().map(call).collect())
}
