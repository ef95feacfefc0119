//! Rules that tie one type of event to a later one.

use std::{collections::HashMap, time::Duration};

use asof_policies::{EventType, Instant, Subsystem, folded, same_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, World, source::Place, value};

/// What causal and silence rules share. A trigger is a cause, and its response an effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub cause_event_type: EventType,
    pub effect_event_type: EventType,
    pub max_gap_days: Option<f64>,
    pub join: Vec<Join>,
    /// The rule applies only to causes whose `match_field` holds `match_value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_field: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub match_value: Value,
}

/// Paths into the two events that must share a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub cause: String,
    pub effect: String,
}

#[derive(Clone, Debug)]
pub struct CausalRule {
    pub name: String,
    pub rule: Rule,
    pub outcome_changed: bool,
    pub aliases: Vec<String>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct SilenceRule {
    pub rule: Rule,
    pub search_space: Vec<Selector>,
    pub place: Place,
}

/// A subsystem in which a response is to be looked for, and how.
#[derive(Clone, Debug, Serialize)]
pub struct Selector {
    pub subsystem: Subsystem,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_template: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_template: Option<String>,
}

impl Rule {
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
            let ours = cause.values(&join.cause);
            effect.values(&join.effect).iter().any(|a| ours.iter().any(|b| same_name(a, b)))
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

    /// Each cause in the world that the rule applies to, with what became of it.
    pub fn trace<'a>(&self, world: &'a World) -> Vec<Sequel<'a>> {
        let keys = |event: &Event, path: Option<&String>| -> Vec<String> {
            path.map_or(vec![String::new()], |path| {
                event.values(path).iter().map(|value| folded(value)).collect()
            })
        };
        let by = |join: Option<&Join>| {
            let mut effects: HashMap<String, Vec<&Event>> = HashMap::new();
            for effect in world.events_of(&self.effect_event_type) {
                keys(effect, join.map(|join| &join.effect))
                    .into_iter()
                    .for_each(|key| effects.entry(key).or_default().push(effect));
            }
            effects
        };
        // Effects by the join that tells them apart best, so that a cause meets only likely ones.
        let best = self
            .join
            .iter()
            .map(|join| (Some(&join.cause), by(Some(join))))
            .max_by_key(|(_, effects)| effects.len());
        let (path, effects) = best.unwrap_or_else(|| (None, by(None)));
        let sequel = |cause: &'a Event| {
            let (mut effect, mut joined_earlier) = (None::<&Event>, false);
            let deadline = self.deadline(cause).unwrap_or(Instant::MAX);
            for list in keys(cause, path).iter().filter_map(|key| effects.get(key)) {
                let (earlier, later) = list.split_at(list.partition_point(|e| e.at <= cause.at));
                joined_earlier |= earlier.iter().any(|e| e.id != cause.id && self.joins(cause, e));
                let mut in_time = later.iter().take_while(|e| e.at <= deadline);
                let first = in_time.find(|e| self.joins(cause, e)).copied();
                effect = effect.into_iter().chain(first).min_by_key(|e| (e.at, &e.id));
            }
            Sequel { cause, effect, joined_earlier }
        };
        world
            .events_of(&self.cause_event_type)
            .filter(|event| self.applies_to(event))
            .map(sequel)
            .collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sequel<'a> {
    pub cause: &'a Event,
    pub effect: Option<&'a Event>,
    /// An event of the effect's type joins the cause, but came no later than it.
    pub joined_earlier: bool,
}
