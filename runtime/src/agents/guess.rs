//! The two agents that answer without the evidence.

use anyhow::Result;
use asof_sim_services::{Chance, words};
use serde_json::{Value, json};

use super::desk::Desk;
use crate::task::{Brief, Question};

/// Plays the hunches that wording invites: who took part knows, and events that share a person are
/// linked. On fair tasks this stays at chance.
pub(super) fn blind(brief: &Brief, question: &Question) -> Value {
    let hunch = match question {
        Question::Perspective { event } => event.actors.contains(&brief.actor),
        Question::Counterfactual { a, b } => a.actors.iter().any(|actor| b.actors.contains(actor)),
        Question::Silence { .. } => Chance::seeded(0).of(&brief.prompt).fraction() < 0.5,
    };
    verdict(question, hunch)
}

/// Takes any hit for a yes, and reads nothing.
pub(super) async fn hasty(desk: &Desk<'_>, question: &Question) -> Result<Value> {
    let subject = match question {
        Question::Perspective { event } | Question::Counterfactual { b: event, .. } => &event.kind,
        Question::Silence { response_type, .. } => response_type,
    };
    let page = desk
        .call("search_artifacts", &json!({"query": words(subject).first(), "limit": 1}))
        .await?;
    let hit = &page["results"][0]["id"];
    let mut answer = verdict(question, hit.is_string());
    answer["evidence_artifacts"] = hit.as_str().into_iter().collect();
    Ok(answer)
}

fn verdict(question: &Question, yes: bool) -> Value {
    match question {
        Question::Perspective { .. } => json!({"could_actor_have_known": yes}),
        Question::Counterfactual { .. } => json!({"outcome_changed": yes}),
        Question::Silence { .. } => json!({"exists": yes}),
    }
}
