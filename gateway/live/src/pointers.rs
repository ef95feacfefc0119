//! Where a reply holds its records, and how a record's id, time and audience are read.

use asof_data::value;
use asof_policies::{ArtifactId, DayEdge, Instant, Member};
use asof_sim_services::Config;
use asof_store::REDACTED;
use serde_json::Value;

/// JSON pointers. Each method gives `None` if its pointer misses, or in a recording meets a redaction.
#[derive(Clone, Debug)]
pub struct RecordPointers {
    /// To a list of records, or to one. The others point into a record.
    pub at: String,
    pub id: String,
    /// Without it, the horizon is not checked.
    pub timestamp: Option<String>,
    /// Without it, a record is for everyone.
    pub visible_to: Option<String>,
}

impl RecordPointers {
    pub(crate) fn id_of(&self, record: &Value) -> Option<ArtifactId> {
        let id = value::text(record.pointer(&self.id)?)?;
        (!id.contains(REDACTED)).then(|| ArtifactId::from(&*id))
    }

    /// It is text as in a world, or a Unix time. Seconds that large would be in the year 5138, so they
    /// are milliseconds.
    pub(crate) fn time_of(&self, record: &Value, config: &Config) -> Option<Instant> {
        let Some(pointer) = &self.timestamp else { return Some(Instant::MIN) };
        let text = value::text(record.pointer(pointer)?)?;
        let unix = || {
            let number: f64 = text.parse().ok().filter(|number| (1e8..1e14).contains(number))?;
            Some(Instant::from_micros((number * if number < 1e11 { 1e6 } else { 1e3 }) as i64))
        };
        Instant::parse(&text, config.timezone, DayEdge::End).ok().or_else(unix)
    }

    /// `Some(None)` if it is for everyone.
    pub(crate) fn audience_of(
        &self,
        record: &Value,
        config: &Config,
    ) -> Option<Option<Vec<Member>>> {
        let Some(pointer) = &self.visible_to else { return Some(None) };
        let names = value::texts([record.pointer(pointer)?]);
        let members = names.iter().flat_map(|text| config.policy.members(text)).flatten();
        names.iter().all(|name| !name.contains(REDACTED)).then(|| Some(members.collect()))
    }
}
