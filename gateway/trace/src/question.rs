//! A generated question, as data.

use asof_data::{Event, Join, LinkRule, Query, number, value};
use asof_policies::{Actor, EventType, Subsystem, Tz, same_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Track;

/// Singles out one event of the whole log, without its id or a join value.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Description {
    #[serde(rename = "type")]
    pub kind: EventType,
    pub actors: Vec<Actor>,
    pub facts: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
}

/// What a generated task asks.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Question {
    Perspective {
        event: Description,
    },
    Counterfactual {
        a: Description,
        b: Description,
        /// In a hard task, where an event that A was tied to before B would be written down.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        look_in: Vec<Subsystem>,
    },
    Silence {
        trigger: Description,
        response_type: EventType,
        #[serde(deserialize_with = "number::buffered_float")]
        max_gap_days: Option<f64>,
        join: Vec<Join>,
        look_in: Vec<Subsystem>,
    },
}

impl Description {
    /// The event may have further actors and facts.
    pub fn fits(&self, event: &Event, zone: Tz) -> bool {
        let has_fact =
            |(name, told)| event.facts.get::<String>(name).is_some_and(|is| value::alike(is, told));
        event.kind == self.kind
            && self
                .actors
                .iter()
                .all(|actor| event.actors.iter().any(|other| same_name(actor, other)))
            && self.facts.iter().all(has_fact)
            && self.date.as_ref().is_none_or(|date| event.at.date_in(zone) == *date)
    }

    pub fn query(&self) -> String {
        let facts = value::texts(self.facts.values());
        Query::text_for([&*self.kind].into_iter().chain(facts.iter().map(|fact| &**fact)))
    }

    /// The arguments of a search that finds the event.
    pub fn search(&self) -> Value {
        let (query, actor) = (self.query(), self.actors.first());
        json!({"query": query, "actor": actor, "from_date": self.date, "to_date": self.date})
    }
}

impl Question {
    pub fn track(&self) -> Track {
        match self {
            Self::Perspective { .. } => Track::Perspective,
            Self::Counterfactual { .. } => Track::Counterfactual,
            Self::Silence { .. } => Track::Silence,
        }
    }

    /// The rule that a silence question states.
    pub fn silence_rule(&self) -> Option<LinkRule> {
        let Self::Silence { trigger, response_type, max_gap_days, join, .. } = self else {
            return None;
        };
        Some(LinkRule {
            cause_event_type: trigger.kind.clone(),
            effect_event_type: response_type.clone(),
            max_gap_days: *max_gap_days,
            join: join.clone(),
            match_field: None,
            match_value: Value::Null,
        })
    }
}

/// Each way in which a response could join the trigger: one value for every join.
pub fn join_values(trigger: &Event, joins: &[Join]) -> Vec<Vec<String>> {
    joins.iter().fold(vec![Vec::new()], |so_far, join| {
        let values = trigger.values(&join.cause);
        let longer = |start: &Vec<String>| {
            values.iter().map(|v| [start, std::slice::from_ref(v)].concat()).collect::<Vec<_>>()
        };
        so_far.iter().flat_map(longer).collect()
    })
}
