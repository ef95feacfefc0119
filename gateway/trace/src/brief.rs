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
    /// The task gives no time, so `as_of` is the present.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub real_clock: bool,
    /// The world's history goes on up to this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Instant>,
    pub timezone: String,
    /// A user is waiting, whom `message_user` reaches.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub conversation: bool,
    /// The actor's own, for an application that has to know its user.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub attributes: Map<String, Value>,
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
    /// The brief as text, for an agent that takes a prompt. It leaves out empty fields, and the rules
    /// of other tracks.
    pub fn text(&self) -> String {
        let is_listed = |name: &str, value: &Value| match name {
            "version" | "prompt" | "instructions" => false,
            _ if [Value::Null, json!([]), json!({})].contains(value) => false,
            "written_in" => self.track.is_some_and(|track| track != Track::Authored),
            "causal_rules" => self.track == Some(Track::Counterfactual),
            "silence_rules" => self.track == Some(Track::Silence),
            _ => true,
        };
        let fields = json!(self);
        let fields =
            fields.as_object().into_iter().flatten().filter(|(name, value)| is_listed(name, value));
        let lines: Vec<_> = fields.map(|(name, value)| format!("{name}: {value}")).collect();
        format!("{}\n\n{}\n\n{}\n", self.prompt, self.instructions, lines.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_holds_only_the_rules_of_its_own_track_and_no_empty_field() {
        let rule = json!({
            "name": "r", "outcome_changed": true, "cause_event_type": "a", "effect_event_type": "b",
            "trigger_event_type": "a", "response_event_type": "b", "max_gap_days": 1,
            "match_field": null, "match_value": null, "join": [], "look_in": [], "search_space": [],
        });
        for (track, rules) in [
            ("authored", &[][..]),
            ("perspective", &["written_in"]),
            ("counterfactual", &["written_in", "causal_rules"]),
            ("silence", &["written_in", "silence_rules"]),
        ] {
            let brief = json!({
                "version": 1, "track": track, "prompt": "Why", "actor": "ada", "role": null,
                "as_of": "2026-03-01T00:00:00Z", "timezone": "UTC", "subsystems": [],
                "instructions": "Look", "answer_schema": {}, "written_in": {"a": ["wiki"]},
                "causal_rules": [rule], "silence_rules": [rule],
            });
            let text = Brief::deserialize(brief).unwrap().text();
            let names: Vec<_> =
                text.lines().filter_map(|line| Some(line.split_once(": ")?.0)).collect();
            assert_eq!(names, [&["track", "actor", "as_of", "timezone"], rules].concat());
        }
    }
}
