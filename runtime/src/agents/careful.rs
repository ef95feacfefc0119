//! Does what the brief says, and so shows that the brief is enough.

use std::collections::BTreeSet;

use anyhow::Result;
use asof_policies::{EventType, Subsystem};
use asof_sim_services::{Event, Query, Rule};
use serde_json::{Value, json};

use super::desk::{Desk, Sighting};
use crate::task::{Brief, Description, Question, variants};

pub(super) async fn solve(desk: &Desk<'_>, question: &Question) -> Result<Value> {
    let brief = &desk.brief;
    Ok(match question {
        Question::Perspective { event } => {
            perspective(brief, &event.kind, locate(desk, event).await?.as_ref())
        }
        Question::Counterfactual { a, b } => {
            counterfactual(brief, locate(desk, a).await?.zip(locate(desk, b).await?))
        }
        Question::Silence { trigger, look_in, .. } => {
            let Some((trigger, rule)) = locate(desk, trigger).await?.zip(question.silence_rule())
            else {
                return Ok(json!({"exists": false}));
            };
            let response = response(desk, &trigger.event, &rule, look_in).await?;
            let cited: BTreeSet<_> =
                response.iter().chain([&trigger]).map(|seen| &seen.home).collect();
            json!({"exists": response.is_some(), "evidence_artifacts": cited})
        }
    })
}

/// Looks wherever the event's type is written down and the role may go. If that is nowhere, it
/// still looks somewhere: a no needs a search.
async fn locate(desk: &Desk<'_>, told: &Description) -> Result<Option<Sighting>> {
    let brief = &desk.brief;
    let mut places: Vec<_> =
        written_in(brief, &told.kind).filter(|place| brief.subsystems.contains(place)).collect();
    if places.is_empty() {
        places.extend(brief.subsystems.first());
    }
    find_in(desk, &places, told.search(), |event| told.fits(event, desk.zone)).await
}

async fn response(
    desk: &Desk<'_>,
    trigger: &Event,
    rule: &Rule,
    look_in: &[Subsystem],
) -> Result<Option<Sighting>> {
    let places: Vec<_> = look_in.iter().collect();
    for values in variants(trigger, &rule.join) {
        let query =
            Query::text_for(values.iter().map(String::as_str).chain([&*rule.effect_event_type]));
        let search = json!({"query": query, "from_date": trigger.at});
        if let Some(found) =
            find_in(desk, &places, search, |event| rule.follows(trigger, event)).await?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Keeps to the as-of time by itself, so that it needs no gate to stay in the past.
async fn find_in(
    desk: &Desk<'_>,
    places: &[&Subsystem],
    mut search: Value,
    wanted: impl Fn(&Event) -> bool,
) -> Result<Option<Sighting>> {
    let as_of = desk.brief.as_of;
    for place in places {
        search["artifact_type"] = json!(place);
        let found = desk.find(
            search.clone(),
            |hit| hit.timestamp <= as_of,
            |event| event.at <= as_of && wanted(event),
        );
        if let Some(found) = found.await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn written_in<'a>(
    brief: &'a Brief,
    kind: &EventType,
) -> impl Iterator<Item = &'a Subsystem> + use<'a> {
    brief.written_in.get(kind).into_iter().flatten()
}

pub(super) fn perspective(brief: &Brief, kind: &EventType, seen: Option<&Sighting>) -> Value {
    let closed =
        written_in(brief, kind).filter(|place| seen.is_none() && !brief.subsystems.contains(place));
    json!({
        "could_actor_have_known": seen.is_some(),
        "blocked_subsystems": closed.collect::<Vec<_>>(),
        "evidence_artifacts": seen.iter().map(|seen| &seen.home).collect::<Vec<_>>(),
    })
}

pub(super) fn counterfactual(brief: &Brief, found: Option<(Sighting, Sighting)>) -> Value {
    let Some((a, b)) = found else { return json!({"outcome_changed": false}) };
    let link = brief.causal_rules.iter().find(|causal| causal.rule.follows(&a.event, &b.event));
    json!({
        "outcome_changed": link.is_some_and(|causal| causal.outcome_changed),
        "causal_mechanism": link.map_or("none", |causal| &causal.name),
        "cause_event_id": a.event.id,
        "effect_event_id": b.event.id,
        "mechanism_direction": if link.is_some() { "cause_to_effect" } else { "no_causal_link" },
        "actors": a.event.actors.iter().chain(&b.event.actors).collect::<BTreeSet<_>>(),
        "evidence_artifacts": BTreeSet::from([a.home, b.home]),
    })
}
