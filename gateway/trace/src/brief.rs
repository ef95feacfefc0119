//! What an agent is told of its run.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Join, LinkRule, Selector};
use asof_policies::{Actor, EventType, Instant, Subsystem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Question, Track};

/// Enough to solve the task, and nothing that gives its label away.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub version: u32,
    pub task_id: Option<String>,
    pub track: Option<Track>,
    pub prompt: String,
    pub actor: Actor,
    pub role: Option<String>,
    pub as_of: Instant,
    pub timezone: String,
    pub subsystems: Vec<Subsystem>,
    pub instructions: String,
    #[schemars(with = "Map<String, Value>")]
    pub answer_schema: Value,
    pub max_calls: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub look_in: Vec<Subsystem>,
    pub written_in: BTreeMap<EventType, BTreeSet<Subsystem>>,
    pub causal_rules: Vec<PublicCausalRule>,
    pub silence_rules: Vec<PublicSilenceRule>,
    /// In context mode, as fetches would give them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub records: Option<Vec<Value>>,
}

/// A causal rule, as a brief states it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PublicCausalRule {
    pub name: String,
    pub outcome_changed: bool,
    #[serde(flatten)]
    pub rule: LinkRule,
}

/// A silence rule, as a brief states it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PublicSilenceRule {
    pub trigger_event_type: EventType,
    pub response_event_type: EventType,
    pub max_gap_days: Option<f64>,
    pub join: Vec<Join>,
    pub look_in: Vec<Subsystem>,
    pub search_space: Vec<Selector>,
}

impl Brief {
    /// The whole brief as text, for an agent that takes a prompt.
    pub fn text(&self) -> String {
        let is_listed = |name: &str| !["version", "prompt", "instructions"].contains(&name);
        let fields = json!(self);
        let fields = fields.as_object().into_iter().flatten().filter(|(name, _)| is_listed(name));
        let lines: Vec<_> = fields.map(|(name, value)| format!("{name}: {value}")).collect();
        format!("{}\n\n{}\n\n{}\n", self.prompt, self.instructions, lines.join("\n"))
    }
}
