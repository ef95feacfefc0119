//! A run without a task, such as a recording. It has no question, so it is known by when and where.

use asof_data::text;
use asof_policies::{Actor, Instant};
use asof_store::StoreError;
use asof_trace::{Body, Ending, exchange};
use serde::Serialize;

use super::trace::Trace;

const MAX_NAME_CHARS: usize = 80;
/// A server names itself in reply to one of the first requests, if it does at all.
const GREETING_ENTRIES: usize = 4;
/// Where it does so: in a handshake, or from the revision 2026-07-28 on in any result.
const SERVER_NAME_POINTERS: [&str; 2] =
    ["/serverInfo/name", "/_meta/io.modelcontextprotocol~1serverInfo/name"];

/// What tells one session from another.
#[derive(Serialize)]
pub(super) struct Session {
    /// By the wall clock.
    started: Instant,
    ms: u128,
    /// For a recording, the program or the host.
    server: Option<String>,
    /// What that server called itself.
    server_name: Option<String>,
    calls: usize,
    /// The calls that the server or asof turned down.
    refused: usize,
    /// The calls that met an outage.
    failed: usize,
    /// For whom it was recorded, if an audit held it to another actor.
    recorded_as: Option<Actor>,
    /// `None` if it is still open, or its process was killed.
    ending: Option<Ending>,
}

impl Session {
    /// `None` if the trace has no start.
    pub(super) fn of(trace: &Trace<'_>) -> Result<Option<Self>, StoreError> {
        let Some((first, last)) = trace.entries.first().zip(trace.entries.last()) else {
            return Ok(None);
        };
        let Body::Start(start) = &first.body else { return Ok(None) };
        let outcomes = || {
            trace.stored.iter().filter_map(|entry| match &entry.body {
                Body::Call(call) => Some(&call.outcome),
                _ => None,
            })
        };
        let heads = trace.completed_heads()?;
        let exchanges = trace.stored.iter().filter(|entry| {
            matches!(&entry.body, Body::Exchange { method, .. } if exchange::is_call(method) && !heads.contains(&entry.seq))
        });
        let recorded_as = match trace.stored.first().map(|entry| &entry.body) {
            Some(Body::Start(stored)) if stored.actor != start.actor => Some(stored.actor.clone()),
            _ => None,
        };
        Ok(Some(Self {
            started: first.at,
            ms: last.at.since(first.at).as_millis(),
            server: start.recorded.as_ref().map(|name| text::clip(name, MAX_NAME_CHARS)),
            server_name: if start.recorded.is_some() { server_name(trace)? } else { None },
            calls: outcomes().count() + exchanges.count(),
            refused: outcomes()
                .filter(|one| !one.outage && (one.refusal.is_some() || one.server_error))
                .count(),
            failed: outcomes().filter(|one| one.outage).count(),
            recorded_as,
            ending: trace.result.ending.clone(),
        }))
    }
}

fn server_name(trace: &Trace<'_>) -> Result<Option<String>, StoreError> {
    for index in 0..trace.entries.len().min(GREETING_ENTRIES) {
        let entry = (trace.whole)(index)?;
        let reply = match &entry.body {
            Body::Exchange { reply, .. } => reply,
            Body::Call(call) => &call.reply,
            _ => continue,
        };
        let mut names = SERVER_NAME_POINTERS.iter().filter_map(|at| reply.pointer(at)?.as_str());
        if let Some(name) = names.next() {
            return Ok(Some(text::clip(name, MAX_NAME_CHARS)));
        }
    }
    Ok(None)
}
