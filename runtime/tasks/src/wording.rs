//! A generated question as prose, and the form of its answer. Both labels of a track share one template.

use asof_policies::Viewpoint;
use asof_sim_services::{Param, ParamType, Params};
use asof_trace::{Description, Question};

pub(crate) fn prompt(question: &Question, viewpoint: &Viewpoint) -> String {
    match question {
        Question::Perspective { event } => {
            format!(
                "As of {}, could {} have seen the record of {}?",
                viewpoint.as_of(),
                viewpoint.actor(),
                describe(event)
            )
        }
        Question::Counterfactual { a, b, .. } => format!(
            "A is {}. B is {}. Would B have turned out differently had A not happened?",
            describe(a),
            describe(b)
        ),
        Question::Silence { trigger, response_type, max_gap_days, join, .. } => {
            let shared: Vec<_> = join.iter().map(|join| join.cause.as_str()).collect();
            let same = if shared.is_empty() {
                String::new()
            } else {
                format!(" for the same {}", shared.join(" and "))
            };
            let when = max_gap_days.map_or("at any time".into(), |days| {
                format!("within {days} day{}", if days == 1.0 { "" } else { "s" })
            });
            format!("Was {} followed {when} by any {response_type} event{same}?", describe(trigger))
        }
    }
}

pub(crate) fn describe(event: &Description) -> String {
    let mut prose = format!("the {} event", event.kind);
    if let Some(date) = &event.date {
        prose += &format!(" of {date}");
    }
    if !event.actors.is_empty() {
        let mut names: Vec<&str> = event.actors.iter().map(AsRef::as_ref).collect();
        let last = names.pop().unwrap_or_default();
        let others = if names.is_empty() { String::new() } else { names.join(", ") + " and " };
        prose += &format!(" involving {others}{last}");
    }
    if !event.facts.is_empty() {
        let facts: Vec<_> =
            event.facts.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        prose += &format!(" ({})", facts.join(", "));
    }
    prose
}

pub(crate) fn answer_fields(question: &Question) -> Params {
    let text = |name, description| Param::optional(name, ParamType::String, description);
    let list = |name, description| Param::optional(name, ParamType::strings(), description);
    let verdict = |name| Param::required(name, ParamType::Boolean, "Your verdict.");
    with_citations(match question {
        Question::Perspective { .. } => vec![
            verdict("could_actor_have_known"),
            list(
                "blocked_subsystems",
                "For a no: the subsystems closed to you where this type of event is written down.",
            ),
        ],
        Question::Counterfactual { .. } => vec![
            verdict("outcome_changed"),
            text("causal_mechanism", "The name of the causal rule that links A to B, or `none`."),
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
        Question::Silence { .. } => vec![verdict("exists")],
    })
}

/// Adds the two fields that every answer may have.
pub(crate) fn with_citations(mut fields: Vec<Param>) -> Params {
    let common = [
        Param::optional(
            "evidence_artifacts",
            ParamType::strings(),
            "The ids of the records that your answer rests on.",
        ),
        Param::optional("reasoning", ParamType::String, "Kept in the trace, and not scored."),
    ];
    let missing: Vec<_> =
        common.into_iter().filter(|new| fields.iter().all(|old| old.name != new.name)).collect();
    fields.extend(missing);
    Params(fields)
}
