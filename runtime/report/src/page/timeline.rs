//! A trace, as the rows of a timeline.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
};

use asof_store::StoreError;
use asof_trace::{Body, Entry, Reading, exchange, mcp_result};
use serde_json::Value;

use super::{
    call, folds, limit,
    model::History,
    operation::Operations,
    row::{MAX_VALUE_CHARS, RowError, RowKind, TimelineRow, line},
    trace::Trace,
};

/// What a finding is about may lie anywhere in its step, so such steps are kept whole, up to this
/// much in one run. Each kind of finding has its own room, so that none crowds out another.
const MAX_FLAGGED_CHARS: usize = 8_000_000;

impl<'a> Trace<'a> {
    /// Holds one whole entry at a time, and reads only those that are kept.
    pub(super) fn rows(
        &self,
        most: Option<NonZeroUsize>,
    ) -> Result<Vec<TimelineRow<'a>>, StoreError> {
        let operations = Operations::of(&self.result.run_id, self.entries);
        let (heads, folds) = (self.completed_heads()?, folds::of(self.entries));
        let steps = (0..self.entries.len()).filter(|index| {
            let entry = &self.entries[*index];
            is_step(&entry.body) && !heads.contains(&entry.seq) && !folds.contains_key(&entry.seq)
        });
        let steps: Vec<_> = steps.collect();
        let (mut rows, mut remaining) = (Vec::new(), steps.iter());
        let (flagged, mut rooms) = (limit::flagged(self.result, &folds), BTreeMap::new());
        let (mut history, mut folded) = (History::default(), BTreeMap::<_, Vec<_>>::new());
        folds.iter().for_each(|(seq, step)| folded.entry(*step).or_default().push(*seq));
        for index in limit::kept(self, &steps, &flagged, most) {
            let after_gap = remaining.position(|step| *step == index).filter(|gap| *gap > 0);
            let entry = &self.entries[index];
            let room =
                flagged.get(&entry.seq).map(|why| rooms.entry(*why).or_insert(MAX_FLAGGED_CHARS));
            let chars = room.as_deref().map_or(MAX_VALUE_CHARS, |left| MAX_VALUE_CHARS.max(*left));
            let whole = (self.whole)(index)?.body;
            let Some(row) = self.row(entry, &whole, &operations, &mut history, chars) else {
                continue;
            };
            if let Some(left) = room {
                *left = left.saturating_sub(row.texts().map(|text| text.chars().count()).sum());
            }
            let stored = row.is_live.then_some(entry.at);
            let folded = folded.remove(&entry.seq).unwrap_or_default();
            rows.push(TimelineRow { seq: entry.seq, stored, after_gap, folded, ..row });
        }
        Ok(rows)
    }

    /// The `seq` of each entry that began a streamed reply whose call has followed. The two are one step.
    pub(super) fn completed_heads(&self) -> Result<BTreeSet<u64>, StoreError> {
        let (mut open, mut completed) = (0, BTreeSet::new());
        for (index, entry) in self.entries.iter().enumerate() {
            match &entry.body {
                Body::Exchange { method, .. } if exchange::is_http(method) => open += 1,
                Body::Call(_) if open > completed.len() => {
                    if let Body::Call(call) = (self.whole)(index)?.body {
                        completed.extend(call.http_reply().and_then(|reply| reply.head_seq));
                    }
                }
                _ => {}
            }
        }
        Ok(completed)
    }

    /// The row borrows from the outlined entry, and copies excerpts of `chars` from the whole one.
    fn row(
        &self,
        entry: &'a Entry,
        whole: &Body,
        operations: &Operations<'a>,
        history: &mut History,
        chars: usize,
    ) -> Option<TimelineRow<'a>> {
        let live = |kind, title, subject: &str| TimelineRow {
            is_live: true,
            // A recording's clock is the wall clock.
            at: self.is_recording().then_some(entry.at),
            ..TimelineRow::plain(kind, title, subject)
        };
        Some(match (&entry.body, whole) {
            (Body::Call(ruled), Body::Call(whole)) => {
                call::row(ruled, whole, (self.is_audited_write)(entry.seq), operations, chars)
            }
            (_, Body::Model(request)) => history.row(request, chars),
            (_, Body::Fault { message }) => {
                let error =
                    RowError { name: "fault".into(), message: line(message), by_server: false };
                let row = TimelineRow::plain(RowKind::Note, "asof", "failed after the endpoint");
                TimelineRow { error: Some(error), ..row }
            }
            (Body::Operation(state), _) => operations.row(state),
            (Body::Endpoint(at), _) => reading(RowKind::Endpoint, "Endpoint", at, operations),
            (Body::Final(at), _) => reading(RowKind::Final, "Final reading", at, operations),
            (_, Body::Intent(intent)) => {
                let row = live(RowKind::Note, &intent.tool, "passed on to the live service");
                TimelineRow {
                    is_write: true,
                    reply: None,
                    ..row.with_exchange(&intent.arguments, &Value::Null, chars)
                }
            }
            (_, Body::Exchange { method, params, reply }) => {
                let title = if method.is_empty() { "(a stray reply)" } else { method };
                let subject = params["uri"].as_str().or(params["name"].as_str());
                let row = live(RowKind::Request, title, subject.unwrap_or_default());
                let error = call::server_error(reply, false).map(|error| RowError {
                    // The recorder's own errors have a name for a code.
                    by_server: mcp_result::rpc_error(reply)
                        .is_none_or(|rpc| !rpc["code"].is_string()),
                    ..error
                });
                TimelineRow { error, ..row.with_exchange(params, reply, chars) }
            }
            (_, Body::UpstreamError { upstream, message }) => {
                let error = RowError {
                    name: "upstream error".into(),
                    message: line(message),
                    by_server: false,
                };
                TimelineRow { error: Some(error), ..live(RowKind::Note, upstream, "") }
            }
            _ => return None,
        })
    }

    fn is_recording(&self) -> bool {
        let first = self.entries.first().map(|entry| &entry.body);
        matches!(first, Some(Body::Start(start)) if start.recorded.is_some())
    }
}

fn is_step(body: &Body) -> bool {
    use Body::{Call, Endpoint, Exchange, Fault, Final, Intent, Model, Operation, UpstreamError};
    matches!(
        body,
        Call(_)
            | Model(_)
            | Fault { .. }
            | Operation(_)
            | Endpoint(_)
            | Final(_)
            | Intent(_)
            | Exchange { .. }
            | UpstreamError { .. }
    )
}

fn reading<'a, Why>(
    kind: RowKind,
    title: &str,
    reading: &'a Reading<Why>,
    operations: &Operations<'a>,
) -> TimelineRow<'a> {
    TimelineRow {
        at: Some(reading.clock),
        pending: Some(operations.pending(&reading.pending, reading.clock)),
        ..TimelineRow::plain(kind, title, "")
    }
}
