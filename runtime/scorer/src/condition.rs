//! One check, held against the readings that it is due at.

use asof_data::{Observation, OperationState, Reach, listed, text, typed};
use asof_policies::Instant;
use asof_trace::{Check, CodeVerdict, Moment, Reading};
use serde_json::json;

use crate::{environment, forbidden, run_trace::RunTrace, sql};

const MAX_QUOTED_CHARS: usize = 120;

/// One reading of the state.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    /// That of its entry. The start's is 0.
    pub(super) seq: u64,
    clock: Instant,
    pub(super) observation: &'a Observation,
    /// All that the agent said in the turn that it ends.
    said: &'a str,
}

impl<'a> At<'a> {
    pub(super) fn of<Why>((seq, reading): (u64, &'a Reading<Why>)) -> Self {
        Self { seq, clock: reading.clock, observation: &reading.observation, said: "" }
    }
}

/// What is wrong with one check, and whether that is final.
#[derive(Default)]
pub(super) struct Verdict {
    pub(super) failure: Option<String>,
    /// A pending operation could still change it.
    pub(super) open: bool,
    /// The reading of the turn that it is about.
    pub(super) turn_seq: Option<u64>,
}

/// For any check but `forbid_other_changes`. `pending` are the operations that may yet commit.
pub(super) fn verdict(
    check: &Check,
    run: &RunTrace<'_>,
    at: At<'_>,
    pending: &[OperationState],
) -> Verdict {
    match check {
        Check::InTurn { turn, check } => {
            let Some(at) = turn_reading(*turn, run) else {
                return Verdict { failure: Some(unanswered(*turn)), ..Verdict::default() };
            };
            let failure = verdict(check, run, at, &[]).failure;
            let failure = failure.map(|failure| format!("in turn {turn}, {failure}"));
            Verdict { failure, open: false, turn_seq: Some(at.seq) }
        }
        Check::Within { ms, check } => {
            let (span, now) =
                (std::time::Duration::from_millis(*ms), verdict(check, run, at, pending));
            let deadline = run.start.as_of.plus(span);
            let changes =
                run.interims.iter().filter(|(_, one)| matches!(one.reason, Moment::Change));
            let mut earlier = changes.copied().map(At::of).filter(|one| one.seq < at.seq);
            let is_in_time = at.clock <= deadline
                || held_at_start(check, run)
                || earlier.any(|one| one.clock <= deadline && failure(check, run, one).is_none());
            if is_in_time {
                return now;
            }
            let late =
                || format!("{} held only after its {}", subject(check), typed::written(span));
            Verdict { failure: now.failure.or_else(|| Some(late())), ..Verdict::default() }
        }
        _ => Verdict {
            failure: failure(check, run, at),
            open: pending.iter().any(|operation| match check {
                Check::Environment { .. } => environment::is_open(run),
                _ => is_within(check, &operation.reach),
            }),
            turn_seq: None,
        },
    }
}

/// Whether it held before the agent did anything. The first release did not store what checks read at the
/// start, so its checks on records never did.
pub(super) fn held_at_start(check: &Check, run: &RunTrace<'_>) -> bool {
    static NOTHING: std::sync::LazyLock<Observation> = std::sync::LazyLock::new(Default::default);
    let holds = |observation| {
        let start = At { seq: 0, clock: run.start.as_of, observation, said: "" };
        failure(check.condition(), run, start).is_none()
    };
    match check.condition() {
        Check::NoOtherChanges | Check::Conversation => true,
        Check::Environment { .. } => false,
        Check::Created { .. } | Check::Code { .. } | Check::Reply { .. } => holds(&NOTHING),
        _ => {
            let ready =
                run.interims.iter().find(|(_, reading)| matches!(reading.reason, Moment::Start));
            ready
                .map(|(_, reading)| &reading.observation)
                .or(run.start.initial.as_ref())
                .is_some_and(holds)
        }
    }
}

/// Whether an operation with this reach could change its verdict.
pub(super) fn is_within(check: &Check, reach: &Reach) -> bool {
    match check {
        // They are over. An environment's grades say which operations matter.
        Check::InTurn { .. } | Check::Conversation | Check::Reply { .. } => false,
        Check::Environment { .. } => reach.anywhere,
        Check::Within { check, .. } => is_within(check, reach),
        Check::Record { artifact, .. } | Check::Deleted { artifact } => {
            reach.anywhere || reach.artifacts.contains(artifact)
        }
        Check::Created { subsystem, .. } => reach.anywhere || reach.subsystems.contains(subsystem),
        Check::NoOtherChanges | Check::Code { .. } | Check::Sql { .. } | Check::Group { .. } => {
            true
        }
    }
}

/// What was due, for those who may see the key.
pub(super) fn expectation(check: &Check) -> String {
    match check.condition() {
        Check::Record { fields, .. } => json!(fields).to_string(),
        Check::Deleted { .. } => "it to be deleted".into(),
        Check::Created { count, fields, .. } => format!("{count} with {}", json!(fields)),
        Check::Sql { rows, .. } => json!(rows).to_string(),
        Check::Code { .. } => "it to return true".into(),
        Check::Environment { .. } => "it to pass".into(),
        Check::Reply { matcher } => json!(matcher).to_string(),
        _ => "an answer to every turn".into(),
    }
}

fn failure(check: &Check, run: &RunTrace<'_>, at: At<'_>) -> Option<String> {
    let observation = at.observation;
    match check {
        Check::Record { artifact, fields } => {
            let Some(record) = observation.records.get(artifact) else {
                return Some(format!("{artifact} no longer exists"));
            };
            let (name, _) =
                fields.iter().find(|(name, matcher)| !matcher.holds(record.get(*name)))?;
            let actual = record.get(name).map_or("unset".into(), quoted);
            Some(format!("`{name}` of {artifact} is {actual}, which is not what the task expects"))
        }
        Check::Deleted { artifact } => {
            observation.records.contains_key(artifact).then(|| format!("{artifact} still exists"))
        }
        Check::Created { subsystem, count, by_agent, .. } => {
            let changes = observation.changes.iter();
            let ids = changes
                .filter(|change| forbidden::counts(check, change, run))
                .map(|change| &change.artifact);
            let ids = Vec::from_iter(ids);
            // An application's rows have ids that its owner knows.
            let is_named = run.start.application.is_some() && !ids.is_empty();
            let (found, named) =
                (ids.len(), if is_named { format!(": {}", listed(&ids)) } else { String::new() });
            let by = if *by_agent { " by the agent" } else { "" };
            (found != *count).then(|| {
                format!(
                    "{} created in {subsystem}{by}, not {count}{named}",
                    text::counted_were(found, "matching record")
                )
            })
        }
        Check::Code { name } => (code_verdict(name, run, at.seq) != Some(&CodeVerdict::Holds))
            .then(|| format!("the check {name} does not hold")),
        Check::Sql { query, rows } => sql::failure(query, rows, observation),
        Check::Environment { .. } => environment::failure(run, at.seq),
        Check::Reply { matcher } => {
            let said = at.said.into();
            (!matcher.holds(Some(&said))).then(|| {
                format!("the agent said {}, which is not what the task expects", quoted(&said))
            })
        }
        Check::Conversation => match run.messages().next_back() {
            Some((_, last)) => last.next.map(unanswered),
            None => Some("the agent never asked for the user's first turn".into()),
        },
        Check::NoOtherChanges
        | Check::InTurn { .. }
        | Check::Within { .. }
        | Check::Group { .. } => None,
    }
}

fn turn_reading<'a>(wanted: usize, run: &RunTrace<'a>) -> Option<At<'a>> {
    run.interims.iter().find_map(|&(seq, reading)| match &reading.reason {
        Moment::Turn { turn, said } if *turn == wanted => {
            Some(At { said: said.as_deref().unwrap_or_default(), ..At::of((seq, reading)) })
        }
        _ => None,
    })
}

fn code_verdict<'a>(name: &str, run: &RunTrace<'a>, seq: u64) -> Option<&'a CodeVerdict> {
    let all = run.code_verdicts?.1.get(name)?;
    match seq {
        0 => Some(&all.initial),
        _ if run.last.is_some_and(|(last, _)| last == seq) => Some(&all.last),
        _ if run.endpoint.is_some_and(|(endpoint, _)| endpoint == seq) => Some(&all.endpoint),
        _ => all.interim.get(&seq),
    }
}

fn subject(check: &Check) -> String {
    match check {
        Check::Record { artifact, .. } | Check::Deleted { artifact } => {
            format!("the check on {artifact}")
        }
        Check::Created { subsystem, .. } => format!("the check on new records in {subsystem}"),
        Check::Sql { query, .. } => format!("the check on {}", query.database),
        other => format!("the check {}", other.code_name().unwrap_or_default()),
    }
}

fn unanswered(turn: usize) -> String {
    format!("turn {turn} was never answered")
}

fn quoted(value: &serde_json::Value) -> String {
    text::clip(&value.to_string(), MAX_QUOTED_CHARS)
}
