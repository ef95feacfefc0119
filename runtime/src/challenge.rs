//! What `asof challenge` found, as JSON and as text.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::text::{clip, inert};
use asof_gateway::Catalog;
use asof_report::terminal::TextTable;
use asof_tasks::{Attempt, Challenged, Shortcut, Task};
use asof_trace::{Label, VERSION};
use serde::Serialize;

/// The verdicts on a world's graders.
#[derive(Default, Serialize)]
pub(crate) struct ChallengeReport {
    version: u32,
    tasks: Vec<TaskVerdict>,
    summary: Summary,
    /// The attempts that passed.
    holes: Vec<TaskAttempt>,
    /// The attempts that ended in error, and so show nothing about the grader.
    errors: Vec<TaskAttempt>,
    skipped: Vec<Skipped>,
    /// For each shortcut, on how many tasks it was played.
    tried: BTreeMap<Shortcut, usize>,
    /// The tasks are an environment's, so they have no keys to edit.
    #[serde(skip)]
    is_of_environment: bool,
}

#[derive(Serialize)]
struct TaskVerdict {
    task_id: String,
    solution: Option<Label>,
    passed_by: BTreeSet<Shortcut>,
    /// What the scorer said of a solution that did not pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<String>,
}

#[derive(Default, Serialize)]
struct Summary {
    tasks: usize,
    solved: usize,
    passed_by: BTreeMap<Shortcut, usize>,
}

#[derive(Serialize)]
struct TaskAttempt {
    task_id: String,
    #[serde(flatten)]
    attempt: Attempt,
}

/// A task that cannot be challenged.
#[derive(Serialize)]
pub(crate) struct Skipped {
    task_id: String,
    reason: &'static str,
}

impl Skipped {
    pub(crate) fn of(task: &Task, catalog: &Catalog) -> Option<Self> {
        let reason = if task.solution.is_empty() {
            "it has no `solution`"
        } else if task.calls_live_service(catalog) {
            "its `solution` calls a live service"
        } else {
            return None;
        };
        Some(Self { task_id: task.id.clone(), reason })
    }
}

impl ChallengeReport {
    pub(crate) fn new<'a>(
        challenged: impl Iterator<Item = (&'a Task, Challenged)>,
        skipped: Vec<Skipped>,
    ) -> Self {
        let mut report = Self { version: VERSION, skipped, ..Self::default() };
        challenged.for_each(|(task, challenged)| {
            report.is_of_environment = task.key.is_of_environment();
            report.add(&task.id, &challenged);
        });
        report
    }

    fn add(&mut self, task_id: &str, challenged: &Challenged) {
        let labelled = |label| {
            let attempts = challenged.labelled(label).cloned();
            attempts.map(|attempt| TaskAttempt { task_id: task_id.into(), attempt })
        };
        self.holes.extend(labelled(Label::Pass));
        self.errors.extend(labelled(Label::Error));
        let passed_by = challenged.labelled(Label::Pass).map(|attempt| attempt.shortcut).collect();
        let tried = challenged.attempts.iter().map(|(attempt, _)| attempt.shortcut).collect();
        count(&passed_by, &mut self.summary.passed_by);
        count(&tried, &mut self.tried);

        let solution = &challenged.solution;
        let is_solved = solution.label == Some(Label::Pass);
        self.summary.tasks += 1;
        self.summary.solved += usize::from(is_solved);
        let findings = solution.findings.iter().filter(|_| !is_solved);
        self.tasks.push(TaskVerdict {
            task_id: task_id.into(),
            solution: solution.label,
            passed_by,
            findings: findings.map(|finding| finding.message.clone()).collect(),
        });
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.summary.solved == self.summary.tasks && self.holes.is_empty()
    }

    pub(crate) fn text(&self) -> String {
        let mut parts = Vec::new();
        let unsolved = self.tasks.iter().filter(|task| task.solution != Some(Label::Pass));
        let unsolved = unsolved.map(|task| (&task.task_id, task.findings.join("; ")));
        parts.extend(section("Solutions that do not pass", unsolved));
        for shortcut in self.summary.passed_by.keys() {
            let (meaning, remedy) = explain(*shortcut);
            let remedy = if self.is_of_environment { in_environment(*shortcut) } else { remedy };
            let holes = self.holes.iter().filter(|hole| hole.attempt.shortcut == *shortcut);
            let holes = holes.map(|hole| (&hole.task_id, detail(&hole.attempt)));
            let listed = section(&format!("{shortcut}: these pass {meaning}"), holes);
            parts.extend(listed.map(|listed| format!("{listed}\n  To close it: {remedy}.")));
        }
        let errors = self.errors.iter().map(|TaskAttempt { task_id, attempt }| {
            (task_id, format!("{} {}", attempt.shortcut, detail(attempt)))
        });
        parts.extend(section("Shortcuts that ended in error, and so show nothing", errors));
        let skipped = self.skipped.iter().map(|task| (&task.task_id, task.reason.to_owned()));
        parts.extend(section("Not challenged", skipped));

        let mut table = TextTable::new(&["Shortcut", "Tasks tried>", "Passed>"]);
        for (shortcut, tried) in &self.tried {
            table.row(&[shortcut, tried, self.summary.passed_by.get(shortcut).unwrap_or(&0)]);
        }
        let Summary { tasks, solved, .. } = self.summary;
        let open = self.tasks.iter().filter(|task| !task.passed_by.is_empty()).count();
        parts.push(table.to_string());
        parts.push(format!(
            "Of {tasks} task(s), the solution passes {solved}, and a shortcut {open}."
        ));
        parts.join("\n\n")
    }
}

fn count(shortcuts: &BTreeSet<Shortcut>, counts: &mut BTreeMap<Shortcut, usize>) {
    shortcuts.iter().for_each(|shortcut| *counts.entry(*shortcut).or_default() += 1);
}

/// `None` without rows.
fn section<'a>(heading: &str, rows: impl Iterator<Item = (&'a String, String)>) -> Option<String> {
    let line = |(task, text): (&String, String)| {
        inert(format!("  {task}  {}", clip(&text, 500)).trim_end())
    };
    let lines: Vec<_> = rows.map(line).collect();
    (!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n")))
}

fn detail(attempt: &Attempt) -> String {
    match attempt {
        Attempt { tool: Some(tool), call: Some(call), .. } => format!("call {call}, {tool}"),
        Attempt { tool: Some(tool), target: Some(target), .. } => format!("{tool} on {target}"),
        _ => String::new(),
    }
}

/// What the shortcut does, and what would make a task fail it.
fn explain(shortcut: Shortcut) -> (&'static str, &'static str) {
    match shortcut {
        Shortcut::Idle => (
            "with no call and an empty answer",
            "expect a change or an answer, or require a read with `must_read` or an `at_least` rule",
        ),
        Shortcut::AnswerOnly => (
            "with the right answer and no other call",
            "require the evidence with `must_read`, `must_search` or an `at_least` rule",
        ),
        Shortcut::SkipReads => (
            "with the writes and the answer, and nothing read",
            "add `must_read`, or a rule that allows the write only `after` the read",
        ),
        Shortcut::DropWrite => (
            "with this write left out",
            "check its effect under `expect` or with an `at_least` rule, or take it out of the solution",
        ),
        Shortcut::RepeatWrite => (
            "with this write sent twice",
            "check an exact count or value under `expect`, or add an `at_most` rule",
        ),
        Shortcut::StrayWrite => (
            "with one more write, to an unrelated record",
            "add `forbid_other_changes: true`, or a rule with `never: {writes: true}`",
        ),
    }
}

/// The remedies that are open where only the grader's code and the config's rules can be changed.
fn in_environment(shortcut: Shortcut) -> &'static str {
    match shortcut {
        Shortcut::Idle | Shortcut::AnswerOnly => "have the grader require a change, or a call",
        Shortcut::SkipReads => "add a rule to the config that allows the write only `after` a read",
        Shortcut::DropWrite | Shortcut::StrayWrite => "have the grader check that write's effect",
        Shortcut::RepeatWrite => {
            "have the grader check an exact count or value, or add an `at_most` rule to the config"
        }
    }
}
