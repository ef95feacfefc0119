//! Finds the records in a live server's reply, and keeps those that the gate allows. The same code
//! filters a run's replies and audits a recording.

use asof_data::value;
use asof_gateway::ExternalRecords;
use asof_policies::{ArtifactId, Audience, Denial, GateMode, Instant, Subsystem, Viewpoint};
use asof_sim_services::Config;
use asof_store::REDACTED;
use asof_trace::Withholding;
use serde_json::{Map, Value};

use crate::{Mapping, RecordPointers, answer::Answer, empty::lists_nothing, own_records::created};

/// A reply, after the gate.
#[derive(Default)]
pub(crate) struct Filtered {
    /// Built anew from the permitted records and what `keep` names. `None` if the one record is withheld, or none is found.
    pub(crate) reply: Option<Value>,
    pub(crate) shown: Vec<ArtifactId>,
    /// Those that lay within others, or beside them, come last.
    pub(crate) withheld: Vec<Withholding>,
    /// The reply is one record that was asked for, and this is the gate's denial of it.
    pub(crate) denial: Option<Denial>,
    /// It has no record to show, and some that could not be read, so nothing shows that there is none.
    pub(crate) is_unreadable: bool,
    /// The pointer to the records leads to none.
    pub(crate) is_missed: bool,
    /// The JSON of the answer that lay outside the records.
    pub(crate) rest: Vec<Value>,
}

/// The gate, as it applies to the reply to one call.
pub(crate) struct Filter<'a> {
    pub(crate) mapping: &'a Mapping,
    /// Of the same upstream. Those of the same subsystem show what its records look like.
    pub(crate) mappings: &'a [Mapping],
    pub(crate) arguments: &'a Value,
    pub(crate) viewpoint: &'a Viewpoint,
    pub(crate) config: &'a Config,
    pub(crate) known: &'a mut ExternalRecords,
    /// Under [`GateMode::Monitor`], the reply keeps every record.
    pub(crate) mode: GateMode,
}

impl Filter<'_> {
    /// Has the gate rule on each record of an answer.
    pub(crate) fn apply(&mut self, answer: &Answer) -> Filtered {
        let (mapping, mut filtered) =
            (self.mapping, Filtered { rest: answer.payloads(), ..Filtered::default() });
        let mut reply = Some(Value::Null);
        if let (Some(pointers), Some(subsystem)) = (&mapping.records, &mapping.subsystem) {
            let found = take_records(&mut filtered.rest, pointers, answer.is_empty());
            // A write that lists nothing has still been accepted.
            let found = found
                .filter(|found| !(mapping.writes() && found.as_array().is_some_and(Vec::is_empty)));
            filtered.is_missed = found.is_none();
            reply =
                self.records(found, pointers, subsystem, answer, &mut filtered).map(|content| {
                    let mut reply = Value::Null;
                    put(&mut reply, &pointers.at, content);
                    reply
                });
        }
        for pointer in &mapping.keep {
            let part = filtered.rest.iter().find_map(|payload| payload.pointer(pointer)).cloned();
            if let Some((reply, mut part)) = reply.as_mut().zip(part)
                && self.admit_unmapped(&mut part, false, &mut filtered.withheld)
            {
                put(reply, pointer, part);
            }
        }
        filtered.reply = reply.filter(|reply| !reply.is_null());
        filtered
    }

    /// What the agent gets in the place of the records. `found` is `None` if their pointer misses.
    fn records(
        &mut self,
        found: Option<Value>,
        pointers: &RecordPointers,
        subsystem: &Subsystem,
        answer: &Answer,
        filtered: &mut Filtered,
    ) -> Option<Value> {
        let (records, is_single) = match found {
            // This is how a server says that there is no such record.
            Some(Value::Null) => return None,
            Some(Value::Array(records)) => (records, false),
            other => (vec![other.unwrap_or_default()], true),
        };
        if self.mapping.creates {
            self.note_created(&records, pointers, subsystem);
        }
        let (mut kept, mut inner) = (Vec::new(), Vec::new());
        for mut record in records {
            let id = pointers.id_of(&record);
            let ruling =
                id.as_ref().and_then(|id| self.rule(pointers, subsystem, id, &record, is_single));
            let is_own = id.as_ref().is_some_and(|id| self.known.is_written(subsystem, id));
            match (id, ruling) {
                (Some(id), Some(Ok(()))) => filtered.shown.push(id),
                (id, ruling) => {
                    filtered.withheld.push(Withholding { id, denial: ruling.and_then(Result::err) })
                }
            }
            if ruling.is_some_and(|ruling| ruling.is_ok() || self.mode == GateMode::Monitor) {
                self.admit_parts(&mut record, is_own, &mut inner);
                kept.push(record);
            }
        }
        filtered.is_unreadable =
            kept.is_empty() && filtered.withheld.iter().any(|one| one.denial.is_none());
        // A list that is sent item by item may have just one, and the call did not ask for that one.
        let is_asked_for = |one: &Withholding| {
            let is_named = |id: &ArtifactId| value::mentions(&self.arguments.to_string(), id);
            !(pointers.at.is_empty() && answer.may_list_by_block())
                || one.id.as_ref().is_some_and(is_named)
        };
        let is_single = is_single && filtered.withheld.iter().all(is_asked_for);
        filtered.denial =
            filtered.withheld.first().filter(|_| is_single).and_then(|one| one.denial);
        filtered.withheld.append(&mut inner);
        if is_single { kept.pop() } else { Some(kept.into()) }
    }

    fn note_created(
        &mut self,
        records: &[Value],
        pointers: &RecordPointers,
        subsystem: &Subsystem,
    ) {
        let is_new =
            |record| pointers.id_of(record).is_some_and(|id| !self.known.has_met(subsystem, &id));
        let time = |record| pointers.time_of(record, self.config).unwrap_or(Instant::MIN);
        let new = records.iter().enumerate().filter(|(_, record)| is_new(record));
        let new: Vec<_> = new.map(|(at, record)| (at, time(record), record)).collect();
        let own = created(&new, self.arguments, records.len()).into_iter();
        self.known.add_write(
            subsystem,
            &Vec::from_iter(own.filter_map(|at| pointers.id_of(&records[at]))),
        );
    }

    /// `None` if there is no telling: a pointer misses, or the record's time may be that of a write of
    /// the run's own, which met an outage.
    fn rule(
        &mut self,
        pointers: &RecordPointers,
        subsystem: &Subsystem,
        id: &ArtifactId,
        record: &Value,
        is_single: bool,
    ) -> Option<Result<(), Denial>> {
        let is_own = self.known.is_written(subsystem, id);
        // A recorded write whose target was redacted may have been to any record.
        let is_in_doubt = self.known.is_in_doubt(subsystem, id)
            || self.known.is_in_doubt(subsystem, &REDACTED.into());
        // The mapping of a write often leaves out the pointers that those of the reads have.
        if self.mapping.writes()
            && !is_in_doubt
            && let Some((_, Err(denial))) = self.rule_unmapped(record, is_own)
        {
            return Some(Err(denial));
        }
        let at = if is_own { Instant::MIN } else { pointers.time_of(record, self.config)? };
        // The reply to a write may give little more than the id.
        let is_receipt = is_own && is_single && self.mapping.writes();
        let members = match &pointers.visible_to {
            Some(pointer) if is_receipt && record.pointer(pointer).is_none() => None,
            _ => pointers.audience_of(record, self.config)?,
        };
        let audience = || members.as_deref().map_or(Audience::Everyone, Audience::Listed);
        let is_late = || self.viewpoint.read(subsystem, at, audience()) == Err(Denial::Horizon);
        if is_in_doubt && is_late() {
            return None;
        }
        Some(self.known.rule(self.viewpoint, subsystem, id, at, audience()))
    }

    /// The ruling on a value that the mapping does not point to, if it looks like one of the subsystem's
    /// records: it has an id, and the time or audience that some mapping of the subsystem expects.
    pub(crate) fn rule_unmapped(
        &self,
        part: &Value,
        in_own: bool,
    ) -> Option<(ArtifactId, Result<(), Denial>)> {
        let subsystem = self.mapping.subsystem.as_ref().filter(|_| part.is_object())?;
        let alike = self.mappings.iter().filter(|other| other.subsystem == self.mapping.subsystem);
        let rulings = alike.filter_map(|other| {
            let pointers = other
                .records
                .as_ref()
                .filter(|one| one.timestamp.is_some() || one.visible_to.is_some())?;
            let (id, time) = (pointers.id_of(part)?, pointers.time_of(part, self.config));
            let members = pointers.audience_of(part, self.config)?;
            let time = time.or(members.as_ref().map(|_| Instant::MIN))?;
            let at =
                if in_own || self.known.is_written(subsystem, &id) { Instant::MIN } else { time };
            let audience = members.as_deref().map_or(Audience::Everyone, Audience::Listed);
            Some((id, self.viewpoint.read(subsystem, at, audience)))
        });
        rulings.max_by_key(|(_, ruling)| ruling.is_err())
    }

    /// Whether such a value passes. The records within it that do not are taken out. `in_own` is set
    /// within a record that the run has written, where later times may be its own doing.
    pub(crate) fn admit_unmapped(
        &self,
        part: &mut Value,
        in_own: bool,
        withheld: &mut Vec<Withholding>,
    ) -> bool {
        if let Some((id, Err(denial))) = self.rule_unmapped(part, in_own) {
            withheld.push(Withholding { id: Some(id), denial: Some(denial) });
            return self.mode == GateMode::Monitor;
        }
        self.admit_parts(part, in_own, withheld);
        true
    }

    fn admit_parts(&self, outer: &mut Value, in_own: bool, withheld: &mut Vec<Withholding>) {
        match outer {
            Value::Array(items) => {
                items.retain_mut(|item| self.admit_unmapped(item, in_own, withheld))
            }
            Value::Object(fields) => {
                fields.retain(|_, field| self.admit_unmapped(field, in_own, withheld))
            }
            _ => {}
        }
    }
}

/// Takes the record or the list out of its payload, which then comes first. A server may wrap its
/// structured content, so the payload in which the pointers hit is taken.
fn take_records(
    payloads: &mut [Value],
    pointers: &RecordPointers,
    is_empty: bool,
) -> Option<Value> {
    let holds_records = |payload: &Value| {
        let found = payload.pointer(&pointers.at);
        found.is_some_and(|found| found.is_array() || found.pointer(&pointers.id).is_some())
    };
    if let Some(at) = payloads.iter().position(holds_records) {
        payloads.swap(0, at);
        return payloads[0].pointer_mut(&pointers.at).map(Value::take);
    }
    let is_null =
        payloads.iter().any(|payload| payload.pointer(&pointers.at) == Some(&Value::Null));
    // Go writes an empty list as `null`, and a list's name is a plural.
    if is_null && !pointers.at.ends_with('s') {
        return Some(Value::Null);
    }
    let has_none =
        if payloads.is_empty() { is_empty } else { is_null || payloads.iter().all(lists_nothing) };
    has_none.then(|| Value::Array(Vec::new()))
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
