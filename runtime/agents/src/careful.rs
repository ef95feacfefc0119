//! The `careful` agent. It follows the brief's instructions, which shows that they are enough to
//! solve the task.

use std::collections::BTreeSet;

use anyhow::Result;
use asof_data::{Event, LinkRule, Query};
use asof_policies::{EventType, Instant, Subsystem};
use asof_trace::{Brief, Description, Question, join_values};
use serde_json::{Value, json};

use crate::tool_client::{FoundEvent, ToolClient};

pub(super) async fn solve(tools: &ToolClient<'_>, question: &Question) -> Result<Value> {
    let brief = &tools.brief;
    Ok(match question {
        Question::Perspective { event } => {
            perspective(brief, &event.kind, locate(tools, event).await?.as_ref())
        }
        Question::Counterfactual { a, b, look_in } => {
            match locate(tools, a).await?.zip(locate(tools, b).await?) {
                Some((a, b)) => counterfactual(tools, &a, &b, look_in).await?,
                None => json!({"outcome_changed": false}),
            }
        }
        Question::Silence { trigger, look_in, .. } => {
            let Some((trigger, rule)) = locate(tools, trigger).await?.zip(question.silence_rule())
            else {
                return Ok(json!({"exists": false}));
            };
            let response = response(tools, &trigger.event, &rule, look_in, Instant::MAX).await?;
            let cited: BTreeSet<_> =
                response.iter().chain([&trigger]).map(|found| &found.home).collect();
            json!({"exists": response.is_some(), "evidence_artifacts": cited})
        }
    })
}

/// Searches each subsystem that records the event's type and that the role may read. If there is
/// none it still searches one, because a "no" earns credit only after a search.
async fn locate(tools: &ToolClient<'_>, description: &Description) -> Result<Option<FoundEvent>> {
    let brief = &tools.brief;
    let mut subsystems: Vec<_> = written_in(brief, &description.kind)
        .filter(|subsystem| brief.subsystems.contains(subsystem))
        .collect();
    if subsystems.is_empty() {
        subsystems.extend(brief.subsystems.first());
    }
    find_in(tools, &subsystems, description.search(), |event| description.fits(event, tools.zone))
        .await
}

/// An event that follows the trigger by the rule, earlier than `before`.
async fn response(
    tools: &ToolClient<'_>,
    trigger: &Event,
    rule: &LinkRule,
    look_in: &[Subsystem],
    before: Instant,
) -> Result<Option<FoundEvent>> {
    let subsystems: Vec<_> = look_in.iter().collect();
    for values in join_values(trigger, &rule.join) {
        let query =
            Query::text_for(values.iter().map(String::as_str).chain([&*rule.effect_event_type]));
        let search = json!({"query": query, "from_date": trigger.at});
        let wanted = |event: &Event| event.at < before && rule.follows(trigger, event);
        if let Some(found) = find_in(tools, &subsystems, search, wanted).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Searches the subsystems in order. It ignores anything after the as-of time itself, so it does
/// not rely on the gate for that.
async fn find_in(
    tools: &ToolClient<'_>,
    subsystems: &[&Subsystem],
    mut search: Value,
    wanted: impl Fn(&Event) -> bool,
) -> Result<Option<FoundEvent>> {
    let as_of = tools.brief.as_of;
    for subsystem in subsystems {
        search["artifact_type"] = json!(subsystem);
        let found = tools.find(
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

pub(super) fn perspective(brief: &Brief, kind: &EventType, found: Option<&FoundEvent>) -> Value {
    let closed = written_in(brief, kind)
        .filter(|subsystem| found.is_none() && !brief.subsystems.contains(subsystem));
    json!({
        "could_actor_have_known": found.is_some(),
        "blocked_subsystems": closed.collect::<Vec<_>>(),
        "evidence_artifacts": found.iter().map(|found| &found.home).collect::<Vec<_>>(),
    })
}

async fn counterfactual(
    tools: &ToolClient<'_>,
    a: &FoundEvent,
    b: &FoundEvent,
    look_in: &[Subsystem],
) -> Result<Value> {
    let rules = &tools.brief.causal_rules;
    let followed = rules.iter().find(|causal| causal.rule.follows(&a.event, &b.event));
    let rival = match followed.filter(|_| !look_in.is_empty()) {
        Some(causal) => response(tools, &a.event, &causal.rule, look_in, b.event.at).await?,
        None => None,
    };
    let link = followed.filter(|_| rival.is_none());
    let cited: BTreeSet<_> = [a, b].into_iter().chain(&rival).map(|found| &found.home).collect();
    Ok(json!({
        "outcome_changed": link.is_some_and(|causal| causal.outcome_changed),
        "causal_mechanism": link.map_or("none", |causal| &causal.name),
        "cause_event_id": a.event.id,
        "effect_event_id": b.event.id,
        "mechanism_direction": if link.is_some() { "cause_to_effect" } else { "no_causal_link" },
        "actors": a.event.actors.iter().chain(&b.event.actors).collect::<BTreeSet<_>>(),
        "evidence_artifacts": cited,
    }))
}
