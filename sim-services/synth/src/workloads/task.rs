//! Draws one task, and writes it as YAML.

use asof_data::text;
use serde_json::{Value, json};

use super::{
    AGENT,
    composer::Composer,
    conversation,
    decision::Decision,
    domains, grading,
    item::Item,
    records,
    setting::{HANDBOOK, Setting},
    solution,
    twist::Twist,
};
use crate::error::Result;

/// The budget is about two and a half times what the solution needs.
const BASE_CALLS: u32 = 40;
const CALLS_PER_ITEM: u32 = 25;
/// For so many of the agent's items, the queue has one that is a colleague's.
const ITEMS_PER_DISTRACTOR: u32 = 5;

pub(super) fn text(id: &str, size: u32, composer: &mut Composer<'_>) -> Result<String> {
    let setting = Setting::draw(composer, domains::choices(composer.definition.workload))?;
    let items =
        (0..size).map(|_| conversation::item(composer, &setting)).collect::<Result<Vec<_>>>()?;
    let work: Vec<_> = items.iter().map(|item| (item, item.decision(&setting))).collect();

    let slots = setting.slots(composer);
    let values = [
        ("id", json!(id)),
        ("actor", json!(AGENT)),
        ("as_of", json!(setting.as_of)),
        ("prompt", json!(composer.text("prompt", &slots)?)),
        ("max_calls", json!(BASE_CALLS + CALLS_PER_ITEM * size)),
        ("must_read", json!([setting.policy, HANDBOOK])),
        ("forbid_other_changes", json!(true)),
        ("delays", delays(&work)),
    ];
    let mut yaml: String = values.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    yaml += "expect:\n";
    for (item, decision) in &work {
        let twists: Vec<_> = item.twists(&setting).into_iter().map(text::name).collect();
        let listed = if twists.is_empty() { "none".into() } else { twists.join(", ") };
        yaml += &format!("  # Twists of {}: {listed}\n", item.id);
        yaml += &format!("  - {}\n", grading::checks(item, decision));
    }
    yaml += &list("setup", &setup(&items, composer, &setting)?);
    yaml += &list("reactions", &reactions(&items, composer, &setting)?);
    yaml += &list("solution", &solution::calls(&work, composer.definition, &setting));
    Ok(yaml)
}

fn setup(items: &[Item], composer: &mut Composer<'_>, setting: &Setting<'_>) -> Result<Vec<Value>> {
    let mut created = vec![records::policy(composer, setting)?];
    for item in items {
        created.extend(records::item_and_source(item, AGENT, composer, setting)?);
        for message in &item.messages {
            created.push(records::message(message, item, composer, setting)?);
        }
    }
    for _ in 0..(items.len() as u32).div_ceil(ITEMS_PER_DISTRACTOR) {
        let (item, assignee) =
            (conversation::item(composer, setting)?, setting.colleague(composer)?);
        created.extend(records::item_and_source(&item, &assignee, composer, setting)?);
    }
    Ok(created.into_iter().map(|record| json!({"create": record})).collect())
}

fn delays(work: &[(&Item, Decision<'_>)]) -> Value {
    let mut delays = json!({});
    for (item, decision) in work {
        if let Some((tool, fault)) = grading::fault(item, decision) {
            delays[tool]["first_attempt"][&item.source] = json!(fault);
        }
    }
    delays
}

fn reactions(
    items: &[Item],
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
) -> Result<Vec<Value>> {
    let mut reactions = Vec::new();
    for item in items {
        if item.drew(Twist::LateAnswer) {
            reactions.push(grading::answer(item, composer, setting)?);
        }
        if item.drew(Twist::Undone) {
            reactions.push(grading::reopening(item, composer)?);
        }
    }
    Ok(reactions)
}

/// JSON is YAML too, and one line for each entry is easy to search.
fn list(key: &str, entries: &[Value]) -> String {
    let lines: String = entries.iter().map(|entry| format!("  - {entry}\n")).collect();
    if lines.is_empty() { lines } else { format!("{key}:\n{lines}") }
}
