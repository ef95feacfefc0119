//! What a world's `config.yaml` says.

use std::collections::BTreeMap;

use asof_policies::{Actor, Policy, RoleName, Subsystem, Tz};
use serde_json::{Map, Value};

use crate::{Behaviour, CausalRule, Service, SilenceRule, Upstream, source::Place};

#[derive(Debug, Default)]
pub struct Config {
    pub timezone: Tz,
    pub policy: Policy,
    pub role_places: BTreeMap<RoleName, Place>,
    /// Every subsystem that the file names anywhere.
    pub subsystems: BTreeMap<Subsystem, SubsystemConfig>,
    pub behaviour: Behaviour,
    pub aliases: Vec<Alias>,
    pub upstreams: Vec<Upstream>,
    /// Where a draft is marked as not yet read by a person.
    pub unreviewed: Option<Place>,
    pub causal_rules: Vec<CausalRule>,
    pub silence_rules: Vec<SilenceRule>,
    pub quotas: Quotas,
    /// The weight of the answer in a track's score, by track. The trajectory has the rest.
    pub answer_weights: BTreeMap<String, f64>,
}

#[derive(Debug, Default)]
pub struct SubsystemConfig {
    pub service: Option<Service>,
    pub(crate) participants_only: bool,
    /// Models a service whose state a reset does not reach.
    pub(crate) survives_reset: bool,
}

/// A tool of the agent's own naming that stands for one of ours.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub tool: String,
    pub description: Option<String>,
    /// From the agent's name for an argument to ours.
    pub renames: Vec<(String, String)>,
    pub fixed: Map<String, Value>,
    pub place: Place,
}

/// How many questions to ask, and of whom.
#[derive(Clone, Debug, Default)]
pub struct Quotas {
    pub perspective: Option<usize>,
    pub counterfactual: Option<usize>,
    pub silence: Option<usize>,
    pub per_actor: Option<usize>,
    pub per_event_type: Option<usize>,
    pub links_per_rule: Option<usize>,
    /// Empty means everyone.
    pub perspective_actors: Vec<Actor>,
}
