//! Finds the records in a live server's reply, and keeps those that the gate allows. The same code
//! filters a run's replies and audits a recording.

use asof_data::value;
use asof_gateway::ExternalRecords;
use asof_policies::{ArtifactId, Audience, DayEdge, GateMode, Instant, Member, Tz, Viewpoint};
use asof_sim_services::Config;
use asof_store::REDACTED;
use asof_trace::Withholding;
use serde_json::{Map, Value};

use crate::{Mapping, answer::Answer};

/// A reply, after the gate.
#[derive(Default)]
pub(crate) struct Filtered {
    /// Built anew from the permitted records and what `keep` names. `None` if the one record is withheld, or none is found.
    pub(crate) reply: Option<Value>,
    pub(crate) shown: Vec<ArtifactId>,
    pub(crate) withheld: Vec<Withholding>,
    /// The reply is one record, and not a list.
    pub(crate) is_single: bool,
    /// It has no record to show, and some that could not be read, so nothing shows that there is none.
    pub(crate) is_unreadable: bool,
}

/// Has the gate rule on each record of an answer. Under [`GateMode::Monitor`], the reply keeps them all.
pub(crate) fn filter_reply(
    mapping: &Mapping,
    answer: &Answer,
    viewpoint: &Viewpoint,
    config: &Config,
    known: &mut ExternalRecords,
    mode: GateMode,
) -> Filtered {
    let mut filtered = Filtered::default();
    let payloads = answer.payloads().into_iter();
    let (Some(pointers), Some(subsystem)) = (&mapping.records, &mapping.subsystem) else {
        let mut kept = payloads.map(|payload| with_kept(Value::Null, &mapping.keep, &payload));
        filtered.reply = kept.find(|reply| !reply.is_null());
        return filtered;
    };
    // A server may wrap its structured content, so the payload in which the pointers hit is taken.
    let found = payloads
        .filter_map(|mut payload| Some((payload.pointer_mut(&pointers.at)?.take(), payload)));
    let found = found.reduce(|first, next| {
        if first.0.is_array() || first.0.pointer(&pointers.id).is_some() { first } else { next }
    });
    let (found, rest) = found.unzip();
    // This is how a server says that there is no such record.
    let is_null = found == Some(Value::Null);
    let records = match found {
        Some(Value::Array(records)) => records,
        other => {
            filtered.is_single = true;
            vec![other.unwrap_or_default()]
        }
    };
    // `None` if a pointer misses.
    let mut rule = |id: &ArtifactId, record: &Value| {
        if mapping.creates && !known.has_met(subsystem, id) {
            known.add_write(subsystem, std::slice::from_ref(id));
        }
        let is_own = known.is_written(subsystem, id);
        let at = match &pointers.timestamp {
            Some(pointer) if !is_own => time(record.pointer(pointer)?, config.timezone)?,
            _ => Instant::MIN,
        };
        let members = match &pointers.visible_to {
            Some(pointer) if !(is_own && mapping.writes()) => {
                // A recording that was not to keep the audience cannot be held to it.
                let is_readable = |written: &&Value| {
                    value::texts([*written]).iter().all(|name| !name.contains(REDACTED))
                };
                Some(members(record.pointer(pointer).filter(is_readable)?, config))
            }
            _ => None,
        };
        Some(known.rule(
            viewpoint,
            subsystem,
            id,
            at,
            members.as_deref().map_or(Audience::Everyone, Audience::Listed),
        ))
    };
    let mut kept = Vec::new();
    for record in records {
        // In a recording, any record may stand behind a redacted id.
        let id = record.pointer(&pointers.id).and_then(value::text);
        let id = id.filter(|id| !id.contains(REDACTED)).map(|id| ArtifactId::from(&*id));
        let ruling = id.as_ref().and_then(|id| rule(id, &record));
        match (id, ruling) {
            (Some(id), Some(Ok(()))) => filtered.shown.push(id),
            (id, ruling) => {
                filtered.withheld.push(Withholding { id, denial: ruling.and_then(Result::err) })
            }
        }
        if ruling.is_some_and(|ruling| ruling.is_ok() || mode == GateMode::Monitor) {
            kept.push(record);
        }
    }
    filtered.is_unreadable =
        !is_null && kept.is_empty() && filtered.withheld.iter().any(|one| one.denial.is_none());
    let content = if filtered.is_single { kept.pop() } else { Some(kept.into()) };
    filtered.reply = content.map(|content| {
        let mut reply = Value::Null;
        put(&mut reply, &pointers.at, content);
        with_kept(reply, &mapping.keep, &rest.unwrap_or_default())
    });
    filtered
}

/// Text as in a world, or a Unix time. Seconds that large would be in the year 5138, so they are
/// milliseconds.
fn time(written: &Value, zone: Tz) -> Option<Instant> {
    let text = value::text(written)?;
    let unix = || {
        let number: f64 = text.parse().ok().filter(|number| (1e8..1e14).contains(number))?;
        Some(Instant::from_micros((number * if number < 1e11 { 1e6 } else { 1e3 }) as i64))
    };
    Instant::parse(&text, zone, DayEdge::End).ok().or_else(unix)
}

fn members(written: &Value, config: &Config) -> Vec<Member> {
    value::texts([written]).iter().flat_map(|text| config.policy.members(text)).flatten().collect()
}

/// Adds the parts of `payload` that the pointers lead to, each in its own place.
fn with_kept(mut reply: Value, pointers: &[String], payload: &Value) -> Value {
    for pointer in pointers {
        if let Some(part) = payload.pointer(pointer) {
            put(&mut reply, pointer, part.clone());
        }
    }
    reply
}

/// Adds to the document the least that makes `pointer` lead to `content`.
fn put(document: &mut Value, pointer: &str, content: Value) {
    let place = pointer.split('/').skip(1).fold(document, |outer, step| {
        if !outer.is_object() {
            *outer = Map::new().into();
        }
        &mut outer[step.replace("~1", "/").replace("~0", "~")]
    });
    *place = content;
}
