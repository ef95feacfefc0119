//! A task that repeats a run, and expects what that run changed.

mod passing;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use asof_data::{
    Action, Change, Matcher, listed, typed,
    yaml::{escaped, flow},
};
use asof_policies::Instant;
use asof_trace::{Act, Body, Call, HELP_THE_USER, Reading};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::SelectedRun;
use passing::Passing;

/// One item of a task file. `run` must have all its entries.
pub fn draft(run: &SelectedRun<'_>) -> Result<String> {
    let (id, start) = (&run.result.run_id, run.start);
    let brief = start.brief.as_ref().filter(|_| start.task_id.is_some());
    let brief = brief.with_context(|| format!("`{id}` had no task, so it cannot be repeated"))?;
    let last = run.entries.iter().find_map(|entry| match &entry.body {
        Body::Final(reading) => Some(reading),
        _ => None,
    });
    let last = last.with_context(|| format!("`{id}` has not ended, so its changes are unknown"))?;
    let changes = Vec::from_iter(last.observation.changes.iter().filter(|one| one.by_agent));
    let mut checks =
        Checks { passing: Passing::of(run, last.clock, &changes), loose: BTreeSet::new() };
    let (turns, answer, expect) = (turns(run), answer(run), checks.of(&changes));
    let is_idle = expect.is_empty() && answer.is_empty();
    let has_undone = has_undone_a_change(run, last);

    let mut notes = vec![
        "This expects what the run did, right or wrong.".to_owned(),
        "The store does not hold a task's `setup`, `delays`, `reactions` or `tools`: copy any that it had.".into(),
    ];
    if !checks.loose.is_empty() {
        notes.push(format!(
            "These may have another value next time, so any will do: {}.",
            listed(&checks.loose)
        ));
    }
    if has_undone {
        notes.push(
            "The run undid a change of its own, which `forbid_other_changes` would fail.".into(),
        );
    }
    let mut lines = Vec::from_iter(notes.iter().map(|note| format!("# {}", escaped(note))));
    lines.push(format!("- id: {}", flow(&json!(id))));
    let parts = [
        ("actor", json!(start.actor)),
        ("as_of", json!((!brief.real_clock).then_some(start.as_of))),
        ("until", json!(brief.until)),
        (
            "prompt",
            json!((turns.is_empty() || brief.prompt != HELP_THE_USER).then_some(&brief.prompt)),
        ),
        ("turns", turns.into()),
        ("answer", json!((!answer.is_empty()).then_some(answer))),
        ("expect", expect.into()),
        ("forbid_other_changes", json!((!has_undone).then_some(true))),
        ("idle_passes", json!(is_idle.then_some(true))),
    ];
    for (key, value) in parts {
        match value {
            Value::Null => {}
            Value::Array(items) => {
                lines.extend((!items.is_empty()).then(|| format!("  {key}:")));
                lines.extend(items.iter().map(|item| format!("    - {}", flow(item))));
            }
            value => lines.push(format!("  {key}: {}", flow(&value))),
        }
    }
    Ok(lines.join("\n"))
}

/// All that the user said, in a turn or when asked.
fn turns(run: &SelectedRun<'_>) -> Vec<Value> {
    #[derive(Deserialize)]
    struct Said {
        text: String,
        now: Option<Instant>,
    }
    let turn = |call: &Call| {
        call.message()?;
        let Said { text, now } = serde_json::from_str(call.reply.json()).ok()?;
        Some(match now {
            Some(now) => json!({"say": text, "after": typed::written(now.since(call.clock))}),
            None => json!({"say": text}),
        })
    };
    run.calls().filter_map(|(_, call)| turn(call)).collect()
}

fn answer(run: &SelectedRun<'_>) -> Map<String, Value> {
    let submitted = run.calls().filter_map(|(_, call)| match &call.act {
        Some(Act::Submit { answer }) => Some(answer),
        _ => None,
    });
    let fields = submitted.last().into_iter().flatten();
    let fields = fields.filter(|(name, _)| *name != "evidence_artifacts");
    fields.map(|(name, value)| (name.clone(), literal(value))).collect()
}

/// Whether the agent made a change that the last reading no longer shows.
fn has_undone_a_change(run: &SelectedRun<'_>, last: &Reading<()>) -> bool {
    let operations = run.entries.iter().filter_map(|entry| match &entry.body {
        Body::Operation(operation) => Some(operation),
        _ => None,
    });
    let own = operations.filter(|one| one.is_committed_by(&run.result.run_id));
    own.flat_map(|operation| operation.changes()).any(|made| {
        let left = last.observation.changes.iter().find(|left| left.artifact == made.artifact);
        let is_lost = |name: &String| {
            left.is_none_or(|left| left.action == Action::Update && !left.fields.contains_key(name))
        };
        match made.action {
            Action::Update => made.changed.iter().flatten().any(is_lost),
            action => left.is_none_or(|left| left.action != action),
        }
    })
}

struct Checks<'a> {
    passing: Passing<'a>,
    /// The fields whose values are not compared, as `SUBSYSTEM.FIELD`.
    loose: BTreeSet<String>,
}

impl Checks<'_> {
    fn of(&mut self, changes: &[&Change]) -> Vec<Value> {
        let mut checks = Vec::new();
        for change in changes {
            let (Change { artifact, subsystem, .. }, fields) = (change, self.fields(change));
            let check = match change.action {
                Action::Delete => json!({"artifact": artifact, "deleted": true}),
                Action::Update => json!({"artifact": artifact, "fields": fields}),
                Action::Create => {
                    let is_counted = |other: &&&Change| {
                        (other.action, &other.subsystem) == (Action::Create, subsystem)
                            && fields.iter().all(|(name, due)| holds(due, other.fields.get(name)))
                    };
                    let count = changes.iter().filter(is_counted).count();
                    json!({"subsystem": subsystem, "created": count, "by": "agent", "fields": fields})
                }
            };
            if !checks.contains(&check) {
                checks.push(check);
            }
        }
        checks
    }

    fn fields(&mut self, change: &Change) -> Map<String, Value> {
        let mut fields = Map::new();
        for (name, value) in change.fields.iter().filter(|_| change.action != Action::Delete) {
            if !self.passing.is(change, name, value) {
                fields.insert(name.clone(), literal(value));
                continue;
            }
            self.loose.insert(format!("{}.{name}", change.subsystem));
            // A changed field that no check names would be another change.
            if change.action == Action::Update {
                fields.insert(name.clone(), json!({"$not": null}));
            }
        }
        fields
    }
}

fn holds(written: &Value, actual: Option<&Value>) -> bool {
    Matcher::try_from(written.clone()).is_ok_and(|matcher| matcher.holds(actual))
}

/// A value that would be read as a matcher is only asked to be there.
fn literal(value: &Value) -> Value {
    let is_plain = !Matcher::is_operators(value) && holds(value, Some(value));
    if is_plain { value.clone() } else { json!({"$not": null}) }
}
