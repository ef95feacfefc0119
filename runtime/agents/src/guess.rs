//! The two agents that answer without the evidence.

use anyhow::Result;
use asof_data::{Chance, words};
use asof_trace::{Brief, Question};
use serde_json::{Value, json};

use crate::tool_client::ToolClient;

/// Guesses from the question's wording: a participant knew of the event, and events that share a
/// person are linked. On fair tasks this scores no better than chance.
pub(super) fn blind(brief: &Brief, question: &Question) -> Value {
    let guess = match question {
        Question::Perspective { event } => event.actors.contains(&brief.actor),
        Question::Counterfactual { a, b, .. } => {
            a.actors.iter().any(|actor| b.actors.contains(actor))
        }
        Question::Silence { .. } => Chance::seeded(0).of(&brief.prompt).fraction() < 0.5,
    };
    verdict(question, guess)
}

/// Makes one search, and answers yes if it has any hit. It fetches no record.
pub(super) async fn hasty(tools: &ToolClient<'_>, question: &Question) -> Result<Value> {
    let subject = match question {
        Question::Perspective { event } | Question::Counterfactual { b: event, .. } => &event.kind,
        Question::Silence { response_type, .. } => response_type,
    };
    let hit = tools.first_hit(json!({"query": words(subject).first()})).await?;
    let mut answer = verdict(question, hit.is_some());
    answer["evidence_artifacts"] = hit.into_iter().collect();
    Ok(answer)
}

fn verdict(question: &Question, yes: bool) -> Value {
    match question {
        Question::Perspective { .. } => json!({"could_actor_have_known": yes}),
        Question::Counterfactual { .. } => json!({"outcome_changed": yes}),
        Question::Silence { .. } => json!({"exists": yes}),
    }
}
