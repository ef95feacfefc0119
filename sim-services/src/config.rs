//! What a world's `config.yaml` says.

use std::collections::BTreeMap;

use asof_policies::{Policy, RoleName, Subsystem, Tz};

use crate::{
    Api, Behaviour, CausalRule, Restrictions, Service, SilenceRule, TableShape, source::Place,
};

/// The sections of a config that concern the services.
#[derive(Debug, Default)]
pub struct Config {
    pub timezone: Tz,
    pub policy: Policy,
    pub restrictions: Restrictions,
    pub role_places: BTreeMap<RoleName, Place>,
    /// Every subsystem that the file names anywhere.
    pub subsystems: BTreeMap<Subsystem, SubsystemConfig>,
    pub behaviour: Behaviour,
    /// Some subsystems are held by services outside the world.
    pub has_external_records: bool,
    /// Code with state of its own takes the place of records.
    pub has_environment: bool,
    /// The agent has tools and state of its own, so the world needs no records, roles or times.
    pub has_application: bool,
    /// Where a draft is marked as not yet read by a person.
    pub unreviewed: Option<Place>,
    pub causal_rules: Vec<CausalRule>,
    pub silence_rules: Vec<SilenceRule>,
}

impl Config {
    pub(crate) fn needs_no_records(&self) -> bool {
        self.has_external_records || self.has_environment || self.has_application
    }

    pub fn table(&self, subsystem: &str) -> Option<&TableShape> {
        self.subsystems.get(subsystem)?.table.as_ref()
    }
}

/// The settings of one subsystem.
#[derive(Debug, Default)]
pub struct SubsystemConfig {
    pub service: Option<Service>,
    /// The vendor in whose shape it is served too.
    pub api: Option<Api>,
    /// Set if its records are the rows of a database's table.
    pub table: Option<TableShape>,
    pub(crate) participants_only: bool,
    /// Models a service whose state a reset does not reach.
    pub(crate) survives_reset: bool,
}
