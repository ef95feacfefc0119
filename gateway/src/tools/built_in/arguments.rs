//! Takes typed values out of a built-in tool's arguments.

use asof_data::did_you_mean;
use asof_policies::{DayEdge, Instant, Subsystem, Viewpoint};
use asof_sim_services::World;
use serde_json::{Map, Value};

/// Arguments that have passed their schema, under our names for them.
pub(super) struct Args<'a> {
    pub(super) given: Map<String, Value>,
    pub(super) world: &'a World,
    pub(super) viewpoint: &'a Viewpoint,
}

impl Args<'_> {
    /// Models send an empty string for an argument that they mean to leave out.
    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        let given = self.given.shift_remove(name)?;
        Some(given.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(super) fn need(&mut self, name: &str) -> Result<String, String> {
        self.text(name).ok_or_else(|| format!("`{name}` is empty"))
    }

    pub(super) fn object(&mut self, name: &str) -> Map<String, Value> {
        match self.given.shift_remove(name) {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        }
    }

    pub(super) fn subsystem(&mut self) -> Result<Option<Subsystem>, String> {
        let Some(name) = self.text("artifact_type") else { return Ok(None) };
        let unknown = || {
            let hint = did_you_mean(&name, self.world.view(self.viewpoint).open_subsystems());
            format!("there is no subsystem `{name}`: {hint}")
        };
        self.world.subsystem(&name).cloned().map(Some).ok_or_else(unknown)
    }

    pub(super) fn time(&mut self, name: &str, edge: DayEdge) -> Result<Option<Instant>, String> {
        let zone = self.world.config.timezone;
        let time = self.text(name).map(|text| Instant::parse(&text, zone, edge)).transpose();
        time.map_err(|cause| format!("`{name}`: {cause}; {}", cause.hint()))
    }
}
