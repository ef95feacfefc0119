//! Finds the records in a live server's reply, and keeps those that the gate allows. The same code
//! filters a run's replies and audits a recording.

use asof_data::value;
use asof_gateway::ExternalRecords;
use asof_policies::{ArtifactId, Audience, DayEdge, GateMode, Instant, Member, Tz, Viewpoint};
use asof_sim_services::Config;
use asof_store::REDACTED;
use asof_trace::{Withholding, mcp_result};
use serde_json::{Map, Value};

use crate::Mapping;

/// A reply, after the gate.
#[derive(Default)]
pub(crate) struct Filtered {
    /// Built anew from the permitted records. `None` if the one record is withheld, or none is found.
    pub(crate) reply: Option<Value>,
    pub(crate) shown: Vec<ArtifactId>,
    pub(crate) withheld: Vec<Withholding>,
    /// The reply is one record, and not a list.
    pub(crate) is_single: bool,
    /// It has no record to show, and some that could not be read, so nothing shows that there is none.
    pub(crate) is_unreadable: bool,
}

/// Has the gate rule on each record of a result. Under [`GateMode::Monitor`], the reply keeps them all.
pub(crate) fn filter_reply(
    mapping: &Mapping,
    result: &Value,
    viewpoint: &Viewpoint,
    config: &Config,
    known: &mut ExternalRecords,
    mode: GateMode,
) -> Filtered {
    let mut filtered = Filtered::default();
    let Some(pointers) = &mapping.records else { return filtered };
    // A server may wrap its structured content, so the payload in which the pointers hit is taken.
    let found = mcp_result::payloads(result)
        .into_iter()
        .filter_map(|mut payload| Some(payload.pointer_mut(&pointers.at)?.take()));
    let found = found.reduce(|first, next| {
        if first.is_array() || first.pointer(&pointers.id).is_some() { first } else { next }
    });
    let found = found.filter(|_| !mcp_result::has_broken_json(result));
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
        let subsystem = &mapping.subsystem;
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
    filtered.reply = content.map(|content| nested(&pointers.at, content));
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

/// The smallest document in which `pointer` leads to `content`.
fn nested(pointer: &str, content: Value) -> Value {
    let steps = pointer.rsplit('/').take(pointer.matches('/').count());
    steps.fold(content, |inner, step| {
        Map::from_iter([(step.replace("~1", "/").replace("~0", "~"), inner)]).into()
    })
}
