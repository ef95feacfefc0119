//! A trace, as the rows of a timeline.

use std::collections::BTreeSet;

use asof_data::{OperationState, text};
use asof_policies::{Denial, Instant};
use asof_store::StoreError;
use asof_trace::{Act, Body, Call, Entry, RunResult, Written};
use serde::Serialize;
use serde_json::json;

use super::records::RecordUse;
use crate::{
    http::{brief_arguments, readable_body},
    terminal,
};

/// Of a longer run, this many steps are kept at either end, and as many that findings point at.
const STEPS_AT_EACH_END: usize = 250;
/// In characters.
const MAX_VALUE_CHARS: usize = 2000;
const MAX_LINE_CHARS: usize = 200;

/// One trace entry, as a row of a run's timeline.
#[derive(Default, Serialize)]
pub(super) struct TimelineRow<'a> {
    seq: u64,
    kind: &'static str,
    /// On the run's own clock, from its as-of time.
    ms: Option<u128>,
    title: String,
    subject: String,
    outcome: String,
    /// How many steps before this one were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    after_gap: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denial: Option<Denial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<String>,
    /// The subsystem that a search was aimed at, which is empty for all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    searched: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) records: Vec<RecordUse<'a>>,
}

/// `whole` reads the entry at an index of the outline, and is asked only for those that are shown.
pub(super) fn of<'a>(
    trace: &'a [Entry],
    result: &RunResult,
    whole: impl Fn(usize) -> Result<Entry, StoreError>,
) -> Result<Vec<TimelineRow<'a>>, StoreError> {
    let Some(Entry { body: Body::Start(start), .. }) = trace.first() else { return Ok(Vec::new()) };
    let pointed_at = result.findings.iter().filter_map(|finding| finding.seq);
    let pointed_at: BTreeSet<_> = pointed_at.take(STEPS_AT_EACH_END).collect();
    let middle = STEPS_AT_EACH_END..trace.len().saturating_sub(STEPS_AT_EACH_END);
    let (mut steps, mut gap) = (Vec::new(), 0);
    for (at, entry) in trace.iter().enumerate() {
        let is_needed = pointed_at.contains(&entry.seq) || matches!(entry.body, Body::Endpoint(_));
        if middle.contains(&at) && !is_needed {
            gap += 1;
        } else if let Some((clock, step)) = step(&entry.body, &whole(at)?.body) {
            let ms = clock.map(|clock| clock.since(start.as_of).as_millis());
            let after_gap = Some(std::mem::take(&mut gap)).filter(|gap| *gap > 0);
            steps.push(TimelineRow { seq: entry.seq, ms, after_gap, ..step });
        }
    }
    Ok(steps)
}

/// The row borrows from the outline's entry, and copies excerpts from the whole one.
fn step<'a>(outlined: &'a Body, whole: &Body) -> Option<(Option<Instant>, TimelineRow<'a>)> {
    let plain = |kind, title: &str, subject: String| TimelineRow {
        kind,
        title: line(title),
        subject: line(&subject),
        ..TimelineRow::default()
    };
    let pending = |count: usize| match count {
        0 => "nothing pending".to_owned(),
        _ => format!("{count} pending"),
    };
    Some(match (outlined, whole) {
        (Body::Call(made), Body::Call(whole)) => (Some(made.clock), call(made, whole)),
        (Body::Operation(state), _) => (Some(state.clock), operation(state)),
        (Body::Endpoint(reading), _) => {
            let why = terminal::ending(&reading.reason);
            let outcome = pending(reading.pending.len());
            (Some(reading.clock), TimelineRow { outcome, ..plain("endpoint", "Endpoint", why) })
        }
        (Body::Final(reading), _) => {
            let outcome = pending(reading.pending.len());
            (
                Some(reading.clock),
                TimelineRow { outcome, ..plain("final", "Final reading", String::new()) },
            )
        }
        (_, Body::Intent(intent)) => {
            let step = plain("note", &intent.tool, "passed on to the live service".into());
            (
                None,
                TimelineRow {
                    arguments: Some(excerpt(&intent.arguments, MAX_VALUE_CHARS)),
                    ..step
                },
            )
        }
        (_, Body::Exchange { method, params, reply }) => {
            let [arguments, reply] = [params, reply].map(|one| Some(excerpt(one, MAX_VALUE_CHARS)));
            (None, TimelineRow { arguments, reply, ..plain("note", method, String::new()) })
        }
        (Body::UpstreamError { upstream, message }, _) => (
            None,
            TimelineRow {
                error: Some("upstream error".into()),
                ..plain("note", upstream, message.clone())
            },
        ),
        _ => return None,
    })
}

fn call<'a>(call: &'a Call, whole: &Call) -> TimelineRow<'a> {
    let mut searched = None;
    let subject = match &call.act {
        Some(Act::Fetch { artifact } | Act::Write { artifact: Some(artifact), .. }) => {
            artifact.to_string()
        }
        Some(Act::Write { subsystem: Some(subsystem), .. }) => format!("in {subsystem}"),
        Some(Act::Search(search)) => {
            let place = search.subsystem.as_deref();
            searched = Some(place.unwrap_or_default());
            let words = if search.query.is_empty() {
                "all".into()
            } else {
                format!("“{}”", search.query)
            };
            let page = if search.cursor.is_some() { ", next page" } else { "" };
            format!("{words} in {}{page}", place.unwrap_or("any subsystem"))
        }
        Some(Act::Submit { .. }) => String::new(),
        _ => match brief_arguments(whole) {
            none if none == json!({}) => String::new(),
            given => given.to_string(),
        },
    };
    let http = whole.http_reply();
    let reply = match &http {
        Some(http) => {
            let reply = json!({"status": http.status, "body": readable_body(http), "headers": http.headers});
            excerpt(&reply, MAX_VALUE_CHARS)
        }
        None => excerpt(&*whole.reply.peek(), MAX_VALUE_CHARS),
    };
    let outcome = match (&call.act, &call.outcome.write) {
        (Some(Act::Search(_)), _) if call.outcome.refusal.is_none() => {
            let (hits, more) = (
                call.outcome.shown.len(),
                if call.outcome.next_cursor.is_some() { ", and more" } else { "" },
            );
            format!("{hits} {}{more}", if hits == 1 { "hit" } else { "hits" })
        }
        (_, Some(Written { operation: Some(handle), .. })) => handle.to_string(),
        _ => http.map(|http| format!("HTTP {}", http.status)).unwrap_or_default(),
    };
    TimelineRow {
        kind: "call",
        title: line(&call.tool),
        subject: line(&subject),
        outcome,
        error: call.refusal_code().map(text::name),
        denial: call.denial,
        arguments: Some(excerpt(&whole.arguments, MAX_VALUE_CHARS)),
        reply: Some(reply),
        searched,
        records: RecordUse::by_call(call),
        ..TimelineRow::default()
    }
}

fn operation(state: &OperationState) -> TimelineRow<'_> {
    let OperationState { handle, artifact, status, .. } = state;
    let cause = state.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
    let refused = if state.cancel_requested { ", and refused cancellation" } else { "" };
    let is_reaction = state.root.is_some();
    TimelineRow {
        kind: if is_reaction { "reaction" } else { "operation" },
        title: handle.to_string(),
        subject: line(&format!("{} {artifact}{refused}{cause}", text::name(state.action))),
        outcome: status.to_string(),
        operation: Some(handle),
        records: Vec::from_iter((!is_reaction).then(|| RecordUse::by_operation(state))),
        ..TimelineRow::default()
    }
}

fn line(text: &str) -> String {
    text::clip(text, MAX_LINE_CHARS)
}

/// Indented JSON, which says how much was cut from it.
pub(super) fn excerpt(value: &impl Serialize, most: usize) -> String {
    let text = serde_json::to_string_pretty(value).unwrap_or_default();
    match text.char_indices().nth(most) {
        Some((end, _)) => {
            let (kept, cut) = (&text[..end], text[end..].chars().count());
            format!("{kept}\n… {cut} more characters; `asof trace --format jsonl` has them all")
        }
        None => text,
    }
}
