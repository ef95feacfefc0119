//! Outcomes for entries that were stored without one, as the first release stored them.
//!
//! This is the only code that reads a reply by its keys to say what a call did.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use asof_data::value;
use asof_policies::{ArtifactId, GateMode, Instant};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Act, Body, Call, Detail, Entry, Outcome, Refusal, RefusalBody, ShownRecord, Withholding,
    Written, mcp_result,
};

/// Gives an outcome to each call of one run that lacks it, and to the records in its brief.
///
/// Mentions are found only for the records that these entries show to have been refused, so a part of
/// a trace gets all but those.
pub fn derive_outcomes(trace: &mut [Entry]) {
    let mut reader = ReplyReader::of(trace);
    if let [Entry { body: Body::Start(start), .. }, rest @ ..] = trace {
        for entry in rest {
            if let Body::Result { result } = &mut entry.body {
                result.settings.clone_from(&start.settings);
            }
        }
    }
    for Entry { run_id, body, .. } in trace {
        match body {
            Body::Start(start) if start.given.is_none() => {
                let records = start.brief.as_ref().and_then(|brief| brief.records.as_ref());
                start.given = records.map(|records| {
                    let mut given = Outcome::default();
                    records.iter().for_each(|record| reader.record(record, &mut given));
                    given
                });
            }
            Body::Call(call) if call.outcome.is_missing => call.outcome = reader.call(call),
            Body::Operation(operation) if Some(&operation.owner) == run_id.as_ref() => {
                reader.written.insert(operation.artifact.clone());
            }
            Body::Intent(_) => reader.has_written_live = true,
            _ => {}
        }
    }
}

struct ReplyReader {
    /// Under `--gate monitor`, events after this time were shown, but not rightly.
    horizon: Instant,
    refused: Vec<ArtifactId>,
    finder: Option<AhoCorasick>,
    /// These may hold the agent's own words, which mention nothing.
    written: BTreeSet<ArtifactId>,
    has_written_live: bool,
}

impl ReplyReader {
    fn of(trace: &[Entry]) -> Self {
        let (mut horizon, mut refused) = (Instant::MAX, BTreeSet::new());
        for entry in trace {
            match &entry.body {
                Body::Start(start) if start.settings.gate == GateMode::Monitor => {
                    horizon = start.as_of
                }
                Body::Call(call) if call.outcome.is_missing && call.denial.is_some() => {
                    refused.extend(withheld(call).into_iter().next().and_then(|one| one.id));
                }
                _ => {}
            }
        }
        let refused = Vec::from_iter(refused);
        let patterns = (!refused.is_empty()).then(|| refused.iter().map(|id| id.as_bytes()));
        let finder = patterns.and_then(|ids| AhoCorasick::new(ids).ok());
        Self { horizon, refused, finder, written: BTreeSet::new(), has_written_live: false }
    }

    fn call(&self, call: &Call) -> Outcome {
        let reply = &*call.reply.peek();
        let mut outcome = Outcome {
            refusal: refusal(call, reply),
            outage: call.live().is_some_and(|live| live.failed),
            withheld: withheld(call),
            ..Outcome::default()
        };
        if let Some(Act::Write { operation: Some(handle), artifact, subsystem }) = &call.act {
            let records = Vec::from_iter(id(&reply["artifact_id"]).or(artifact.clone()));
            let (operation, subsystem) = (Some(handle.clone()), subsystem.clone());
            outcome.write = Some(Written { operation, subsystem, records, readers: None });
        }
        match &call.act {
            _ if outcome.refusal.is_some() => {}
            Some(Act::Fetch { .. }) => {
                self.record(reply, &mut outcome);
                self.note_mentions(&reply["artifact"], reply, &mut outcome);
                // The time of a record that the run has written tells nothing of its revision.
                let is_later = |record: &&ShownRecord| {
                    call.denial.is_none()
                        && !self.written.contains(&record.id)
                        && record.revision.is_some_and(|at| at > self.horizon)
                };
                outcome.later_revisions =
                    outcome.shown.iter().filter(is_later).map(|record| record.id.clone()).collect();
            }
            Some(Act::Search(_)) => {
                for hit in items(&reply["results"]) {
                    outcome.shown.extend(shown(hit, Detail::Hit));
                    if call.leaked.iter().all(|leaked| hit["id"] != **leaked) {
                        self.note_mentions(hit, hit, &mut outcome);
                    }
                }
                outcome.next_cursor = reply["next_cursor"].as_str().map(Into::into);
            }
            Some(Act::Write { .. }) => outcome.referenced.extend(id(&reply["artifact_id"])),
            Some(Act::Live(live)) => {
                let whole = |id: &ArtifactId| {
                    ShownRecord::undated(id.clone(), Detail::Whole, live.subsystem.clone())
                };
                outcome.shown = live.shown.iter().map(whole).collect();
                outcome.server_error = live.subsystem.is_none() && mcp_result::is_error(reply);
                outcome.outage |= live.subsystem.is_none()
                    && crate::ReplyKind::of_mcp(reply, &Value::Null) == crate::ReplyKind::Outage;
                if !self.has_written_live {
                    self.note_mentions(&Value::Null, reply, &mut outcome);
                }
            }
            Some(Act::Submit { .. } | Act::Code(_) | Act::Message(_)) | None => {}
        }
        outcome
    }

    /// Reads what `fetch_artifact` gave.
    fn record(&self, reply: &Value, outcome: &mut Outcome) {
        outcome.shown.extend(shown(&reply["artifact"], Detail::Whole));
        for event in items(&reply["events"]) {
            let unavailable: BTreeSet<_> = items(&event["unavailable"]).filter_map(id).collect();
            if Instant::deserialize(&event["timestamp"]).is_ok_and(|at| at <= self.horizon) {
                let ids = value::texts([&event["id"], &event["artifact_ids"]]).into_iter();
                outcome.referenced.extend(
                    ids.filter(|id| !unavailable.contains(&**id)).map(|id| ArtifactId::from(&*id)),
                );
            }
            outcome.unavailable.extend(unavailable);
        }
    }

    fn note_mentions(&self, record: &Value, part: &Value, outcome: &mut Outcome) {
        let is_written = record["id"].as_str().is_some_and(|id| self.written.contains(id));
        let Some(finder) = self.finder.as_ref().filter(|_| !is_written) else { return };
        for text in value::texts([part]) {
            let found = finder.find_overlapping_iter(&*text);
            let whole = found.filter(|found| value::stands_alone(&text, found.range()));
            outcome
                .mentioned
                .extend(whole.map(|found| self.refused[found.pattern().as_usize()].clone()));
        }
    }
}

/// A live server's record or result may have an `error` field of the same shape as a refusal's.
fn refusal(call: &Call, reply: &Value) -> Option<Refusal> {
    let is_from_server = call.live().is_some_and(|live| {
        let is_recorded_reply = live.subsystem.is_none() && !live.failed;
        is_recorded_reply || !live.shown.is_empty() || mcp_result::rpc_error(reply).is_none()
    });
    RefusalBody::deserialize(reply).ok().filter(|_| !is_from_server).map(|body| body.error)
}

fn withheld(call: &Call) -> Vec<Withholding> {
    match &call.act {
        Some(Act::Fetch { artifact })
            if call.denial.is_some() && call.reply.peek().get("error").is_some() =>
        {
            vec![Withholding { id: Some(artifact.clone()), denial: call.denial }]
        }
        Some(Act::Live(live)) => live.withheld.clone(),
        _ => Vec::new(),
    }
}

fn shown(record: &Value, detail: Detail) -> Option<ShownRecord> {
    let time = |key: &str| Instant::deserialize(&record[key]).ok();
    Some(ShownRecord {
        id: id(&record["id"])?,
        detail,
        subsystem: record["subsystem"].as_str().map(Into::into),
        created: time("timestamp"),
        revision: time("updated_at").filter(|updated| Some(*updated) != time("timestamp")),
    })
}

fn id(value: &Value) -> Option<ArtifactId> {
    value.as_str().map(Into::into)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod live_tests {
    use serde_json::json;

    use super::*;
    use crate::{Code, LiveCall};

    #[test]
    fn a_live_record_with_an_error_field_is_no_refusal() {
        let error = json!({"code": "timeout", "message": "the job ran too long"});
        let gated = |shown: &[&str]| LiveCall {
            subsystem: Some("ci".into()),
            shown: shown.iter().map(|id| (*id).into()).collect(),
            ..LiveCall::default()
        };
        let failed = LiveCall { failed: true, ..LiveCall::default() };
        for (live, reply, code) in [
            (gated(&["JOB-2"]), json!({"id": "JOB-2", "error": error}), None),
            (gated(&["timeout"]), json!({"error": error}), None),
            (gated(&[]), json!({"error": error}), Some(Code::Timeout)),
            (LiveCall::default(), json!({"content": [], "error": error}), None),
            (failed, json!({"error": error}), Some(Code::Timeout)),
        ] {
            let shown = live.shown.len();
            let mut call = Call::new("get_job".into(), json!({}), Instant::MIN);
            (call.act, call.reply) = (Some(Act::Live(live.into())), reply.clone().into());
            let outcome = ReplyReader::of(&[]).call(&call);
            assert_eq!(outcome.refusal.map(|refusal| refusal.code), code, "{reply}");
            assert_eq!((outcome.shown.len(), outcome.server_error), (shown, false), "{reply}");
        }
    }
}
