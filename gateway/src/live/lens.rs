//! The gate, for records that a live service holds. The same rulings gate a run and audit a recording.

use std::collections::BTreeMap;

use asof_policies::{
    ArtifactId, Audience, DayEdge, Denial, Instant, Member, Subsystem, Tz, Viewpoint,
};
use asof_sim_services::{Config, Gate, Mapping, Records, value};
use serde_json::{Map, Value};

use super::payloads;
use crate::{redact::REDACTED, trace::Withholding};

/// What one run has met so far.
#[derive(Debug, Default)]
pub(crate) struct Lens {
    /// The latest ruling on each record.
    rulings: BTreeMap<(Subsystem, ArtifactId), Result<(), Denial>>,
    /// How often the run may have written each. That moves its time, so it is exempt from the horizon.
    writes: BTreeMap<(Subsystem, ArtifactId), usize>,
}

/// Why a call may not be passed on.
pub(crate) enum Stop {
    Forbidden(Denial),
    /// A write's target was never shown, and perhaps was withheld.
    Unseen(ArtifactId, Option<Denial>),
    NoTarget,
}

#[derive(Default)]
pub(crate) struct Sifted {
    /// Built anew from the permitted records. `None` if the one record is withheld, or none is found.
    pub(crate) reply: Option<Value>,
    pub(crate) shown: Vec<ArtifactId>,
    pub(crate) withheld: Vec<Withholding>,
    /// The reply is one record, and not a list.
    pub(crate) is_single: bool,
}

impl Lens {
    /// The ruling on a call before it is made. For a write, gives its targets.
    pub(crate) fn permit(
        &self,
        mapping: &Mapping,
        from: &Viewpoint,
        arguments: &Value,
    ) -> Result<Vec<ArtifactId>, Stop> {
        from.enter(&mapping.subsystem).map_err(Stop::Forbidden)?;
        if !mapping.writes() {
            return Ok(Vec::new());
        }
        let named = mapping.target.as_ref().and_then(|pointer| all_at(arguments, pointer));
        let named = value::texts(named.unwrap_or_default());
        let targets: Vec<ArtifactId> = named.iter().map(|id| ArtifactId::from(&**id)).collect();
        let met = |id: &ArtifactId| self.rulings.get(&(mapping.subsystem.clone(), id.clone()));
        for id in &targets {
            if let Some(Err(denial)) = met(id) {
                return Err(Stop::Unseen(id.clone(), Some(*denial)));
            }
        }
        from.write(&mapping.subsystem).map_err(Stop::Forbidden)?;
        match targets.iter().find(|id| met(id).is_none()) {
            Some(id) => Err(Stop::Unseen(id.clone(), None)),
            None if targets.is_empty() && !mapping.creates => Err(Stop::NoTarget),
            None => Ok(targets),
        }
    }

    pub(crate) fn wrote(&mut self, mapping: &Mapping, targets: &[ArtifactId]) {
        for id in targets {
            *self.writes.entry((mapping.subsystem.clone(), id.clone())).or_default() += 1;
        }
    }

    /// Takes back [`Self::wrote`], for a write that the server has refused.
    pub(crate) fn did_not_write(&mut self, mapping: &Mapping, targets: &[ArtifactId]) {
        for id in targets {
            let key = (mapping.subsystem.clone(), id.clone());
            self.writes.entry(key).and_modify(|count| *count = count.saturating_sub(1));
        }
    }

    /// The ruling on each record of a result. Under [`Gate::Monitor`], the reply keeps them all.
    pub(crate) fn sift(
        &mut self,
        mapping: &Mapping,
        result: &Value,
        from: &Viewpoint,
        config: &Config,
        gate: Gate,
    ) -> Sifted {
        let mut sifted = Sifted::default();
        let Some(shape) = &mapping.records else { return sifted };
        // A server may wrap its structured content, so the payload in which the pointers hit is taken.
        let found = payloads(result)
            .into_iter()
            .filter_map(|mut payload| Some(payload.pointer_mut(&shape.at)?.take()));
        let found = found.reduce(|first, next| {
            if first.is_array() || first.pointer(&shape.id).is_some() { first } else { next }
        });
        let records = match found {
            Some(Value::Array(records)) => records,
            other => {
                sifted.is_single = true;
                vec![other.unwrap_or_default()]
            }
        };

        let mut kept = Vec::new();
        for record in records {
            // In a recording, any record may stand behind a redacted id.
            let id = record.pointer(&shape.id).and_then(value::text);
            let id = id.filter(|id| !id.contains(REDACTED)).map(|id| ArtifactId::from(&*id));
            let ruling =
                id.as_ref().and_then(|id| self.rule(mapping, shape, id, &record, from, config));
            match (id, ruling) {
                (Some(id), Some(Ok(()))) => sifted.shown.push(id),
                (id, ruling) => {
                    sifted.withheld.push(Withholding { id, denial: ruling.and_then(Result::err) })
                }
            }
            if ruling.is_some_and(|ruling| ruling.is_ok() || gate == Gate::Monitor) {
                kept.push(record);
            }
        }
        let content = if sifted.is_single { kept.pop() } else { Some(kept.into()) };
        sifted.reply = content.map(|content| nested(&shape.at, content));
        sifted
    }

    /// `None` if a pointer misses.
    fn rule(
        &mut self,
        mapping: &Mapping,
        shape: &Records,
        id: &ArtifactId,
        record: &Value,
        from: &Viewpoint,
        config: &Config,
    ) -> Option<Result<(), Denial>> {
        let key = (mapping.subsystem.clone(), id.clone());
        if mapping.creates && !self.rulings.contains_key(&key) {
            self.wrote(mapping, std::slice::from_ref(id));
        }
        let is_own = self.writes.get(&key).is_some_and(|count| *count > 0);
        let at = match &shape.timestamp {
            Some(pointer) if !is_own => time(record.pointer(pointer)?, config.timezone)?,
            _ => Instant::MIN,
        };
        let members = match &shape.visible_to {
            Some(pointer) if !(is_own && mapping.writes()) => {
                // A recording that was not to keep the audience cannot be held to it.
                let known = |written: &&Value| {
                    value::texts([*written]).iter().all(|name| !name.contains(REDACTED))
                };
                Some(members(record.pointer(pointer).filter(known)?, config))
            }
            _ => None,
        };
        let ruling = from.read(
            &mapping.subsystem,
            at,
            members.as_deref().map_or(Audience::Everyone, Audience::Listed),
        );
        self.rulings.insert(key, ruling);
        Some(ruling)
    }
}

/// What a pointer leads to, where a step of `*` stands for every item of a list. `None` if it misses
/// in any of them.
fn all_at<'a>(value: &'a Value, pointer: &str) -> Option<Vec<&'a Value>> {
    let Some((list, rest)) = value::split_at_star(pointer) else {
        return Some(vec![value.pointer(pointer)?]);
    };
    let items = value.pointer(list)?.as_array()?.iter();
    let found: Option<Vec<_>> = items.map(|item| all_at(item, rest)).collect();
    Some(found?.concat())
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
