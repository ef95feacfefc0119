//! Rules that tie one type of event to a later one.

use std::time::Duration;

use asof_policies::{EventType, Instant, Subsystem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, number, value};

/// What causal and silence rules share. A trigger is a cause, and its response an effect.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LinkRule {
    pub cause_event_type: EventType,
    pub effect_event_type: EventType,
    #[serde(deserialize_with = "number::buffered_float")]
    pub max_gap_days: Option<f64>,
    pub join: Vec<Join>,
    /// The rule applies only to causes whose `match_field` holds `match_value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_field: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub match_value: Value,
}

/// Paths into the two events that must share a value.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Join {
    pub cause: String,
    pub effect: String,
}

/// A subsystem in which a response is to be looked for, and how.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Selector {
    pub subsystem: Subsystem,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_template: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_template: Option<String>,
}

impl LinkRule {
    pub fn applies_to(&self, cause: &Event) -> bool {
        let matches = |path: &String| {
            value::alike(&cause.resolve(path).unwrap_or_default(), &self.match_value)
        };
        cause.kind == self.cause_event_type && self.match_field.as_ref().is_none_or(matches)
    }

    /// Whether the cause has every field that the joins compare.
    pub fn can_decide(&self, cause: &Event) -> bool {
        self.join.iter().all(|join| !cause.values(&join.cause).is_empty())
    }

    pub fn joins(&self, cause: &Event, effect: &Event) -> bool {
        self.join.iter().all(|join| {
            let ours = cause.comparables(&join.cause);
            effect.comparables(&join.effect).iter().any(|a| ours.iter().any(|b| a.equals(b)))
        })
    }

    /// The last instant at which an effect counts, if the rule sets one.
    pub fn deadline(&self, cause: &Event) -> Option<Instant> {
        let gap = Duration::try_from_secs_f64(self.max_gap_days? * 86_400.0).ok()?;
        Some(cause.at.plus(gap))
    }

    /// Whether `effect` could be the effect of `cause`. Of several, only the first is.
    pub fn follows(&self, cause: &Event, effect: &Event) -> bool {
        self.applies_to(cause)
            && effect.kind == self.effect_event_type
            && cause.at < effect.at
            && self.deadline(cause).is_none_or(|deadline| effect.at <= deadline)
            && self.joins(cause, effect)
    }
}
