//! A generated question, as data and as prose. Both labels of a track share its one template.

use asof_policies::{Actor, EventType, Subsystem, Tz, Viewpoint, same_name};
use asof_sim_services::{Event, Join, Kind, Param, Params, Query, Rule, value};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Track;

/// Singles out one event of the whole log, without its id or a join value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    #[serde(rename = "type")]
    pub(crate) kind: EventType,
    pub(crate) actors: Vec<Actor>,
    pub(crate) facts: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) date: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Question {
    Perspective {
        event: Description,
    },
    Counterfactual {
        a: Description,
        b: Description,
    },
    Silence {
        trigger: Description,
        response_type: EventType,
        max_gap_days: Option<f64>,
        join: Vec<Join>,
        look_in: Vec<Subsystem>,
    },
}

impl Description {
    /// The event may have further actors and facts.
    pub(crate) fn fits(&self, event: &Event, zone: Tz) -> bool {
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

    pub(super) fn query(&self) -> String {
        let facts = value::texts(self.facts.values());
        Query::text_for([&*self.kind].into_iter().chain(facts.iter().map(|fact| &**fact)))
    }

    /// The arguments of a search that finds the event.
    pub(crate) fn search(&self) -> Value {
        let (query, actor) = (self.query(), self.actors.first());
        json!({"query": query, "actor": actor, "from_date": self.date, "to_date": self.date})
    }

    pub(super) fn prose(&self) -> String {
        let mut prose = format!("the {} event", self.kind);
        if let Some(date) = &self.date {
            prose += &format!(" of {date}");
        }
        if !self.actors.is_empty() {
            let mut names: Vec<&str> = self.actors.iter().map(AsRef::as_ref).collect();
            let last = names.pop().unwrap_or_default();
            let others = if names.is_empty() { String::new() } else { names.join(", ") + " and " };
            prose += &format!(" involving {others}{last}");
        }
        if !self.facts.is_empty() {
            let facts: Vec<_> =
                self.facts.iter().map(|(name, value)| format!("{name}: {value}")).collect();
            prose += &format!(" ({})", facts.join(", "));
        }
        prose
    }
}

impl Question {
    pub(super) fn track(&self) -> Track {
        match self {
            Self::Perspective { .. } => Track::Perspective,
            Self::Counterfactual { .. } => Track::Counterfactual,
            Self::Silence { .. } => Track::Silence,
        }
    }

    /// The rule that a silence question states.
    pub(crate) fn silence_rule(&self) -> Option<Rule> {
        let Self::Silence { trigger, response_type, max_gap_days, join, .. } = self else {
            return None;
        };
        Some(Rule {
            cause_event_type: trigger.kind.clone(),
            effect_event_type: response_type.clone(),
            max_gap_days: *max_gap_days,
            join: join.clone(),
            match_field: None,
            match_value: Value::Null,
        })
    }

    pub(super) fn prose(&self, from: &Viewpoint) -> String {
        match self {
            Self::Perspective { event } => {
                format!(
                    "As of {}, could {} have seen the record of {}?",
                    from.as_of(),
                    from.actor(),
                    event.prose()
                )
            }
            Self::Counterfactual { a, b } => format!(
                "A is {}. B is {}. Would B have turned out differently had A not happened?",
                a.prose(),
                b.prose()
            ),
            Self::Silence { trigger, response_type, max_gap_days, join, .. } => {
                let shared: Vec<_> = join.iter().map(|join| join.cause.as_str()).collect();
                let same = if shared.is_empty() {
                    String::new()
                } else {
                    format!(" for the same {}", shared.join(" and "))
                };
                let when = max_gap_days.map_or("at any time".into(), |days| {
                    format!("within {days} day{}", if days == 1.0 { "" } else { "s" })
                });
                format!(
                    "Was {} followed {when} by any {response_type} event{same}?",
                    trigger.prose()
                )
            }
        }
    }

    pub(super) fn answer(&self) -> Params {
        let text = |name, description| Param::optional(name, Kind::String, description);
        let list = |name, description| Param::optional(name, Kind::strings(), description);
        let verdict = |name| Param::required(name, Kind::Boolean, "Your verdict.");
        with_citations(match self {
            Self::Perspective { .. } => vec![
                verdict("could_actor_have_known"),
                list(
                    "blocked_subsystems",
                    "For a no: the subsystems closed to you where this type of event is written down.",
                ),
            ],
            Self::Counterfactual { .. } => vec![
                verdict("outcome_changed"),
                text(
                    "causal_mechanism",
                    "The name of the causal rule that links A to B, or `none`.",
                ),
                text("cause_event_id", "The id of event A, linked or not."),
                text("effect_event_id", "The id of event B, linked or not."),
                Param {
                    one_of: ["cause_to_effect", "effect_to_cause", "no_causal_link"]
                        .map(Into::into)
                        .into(),
                    ..text("mechanism_direction", "`cause_to_effect` if A led to B.")
                },
                list("actors", "Everyone who took part in A or in B."),
            ],
            Self::Silence { .. } => vec![verdict("exists")],
        })
    }
}

/// Adds the two fields that every answer may have.
pub(super) fn with_citations(mut fields: Vec<Param>) -> Params {
    let common = [
        Param::optional(
            "evidence_artifacts",
            Kind::strings(),
            "The ids of the records that your answer rests on.",
        ),
        Param::optional("reasoning", Kind::String, "Kept in the trace, and not scored."),
    ];
    let missing: Vec<_> =
        common.into_iter().filter(|new| fields.iter().all(|old| old.name != new.name)).collect();
    fields.extend(missing);
    Params(fields)
}

/// Each way in which a response could join the trigger: one value for every join.
pub(crate) fn variants(trigger: &Event, joins: &[Join]) -> Vec<Vec<String>> {
    joins.iter().fold(vec![Vec::new()], |so_far, join| {
        let values = trigger.values(&join.cause);
        let longer = |start: &Vec<String>| {
            values.iter().map(|v| [start, std::slice::from_ref(v)].concat()).collect::<Vec<_>>()
        };
        so_far.iter().flat_map(longer).collect()
    })
}
