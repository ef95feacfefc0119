//! Puts pages, items and messages into words, as the records that an agent reads.

use serde_json::{Value, json};

use super::{
    AGENT,
    composer::Composer,
    item::Item,
    message::{Content, Message},
    setting::{HANDBOOK, Setting},
    subject::SOURCE_AGE_DAYS,
    twist::Twist,
};
use crate::{
    calendar::{HOURS_A_DAY, WorkingTime},
    error::Result,
    vocabulary::Slots,
};

const MISSING_FACT: &str = "not assessed";
const POLICY_AGE_DAYS: u32 = 60;

pub(super) fn handbook(composer: &mut Composer<'_>) -> Result<Value> {
    let definition = composer.definition;
    let slots = Slots::from([
        ("queue", definition.queue.subsystem.clone()),
        ("field", definition.fact_field.clone()),
        ("missing", MISSING_FACT.into()),
    ]);
    Ok(json!({
        "id": HANDBOOK,
        "subsystem": "wiki",
        "timestamp": WorkingTime::default().instant(),
        "title": composer.text("handbook_title", &slots)?,
        "body": composer.text("handbook", &slots)?,
    }))
}

pub(super) fn policy(composer: &mut Composer<'_>, setting: &Setting<'_>) -> Result<Value> {
    let slots = setting.slots(composer);
    Ok(json!({
        "id": setting.policy,
        "subsystem": "wiki",
        "timestamp": composer.time(setting.day - POLICY_AGE_DAYS, HOURS_A_DAY),
        "title": composer.text("policy_title", &slots)?,
        "body": composer.text("policy", &slots)?,
    }))
}

/// The item's record in the queue, and its source.
pub(super) fn item_and_source(
    item: &Item,
    assignee: &str,
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
) -> Result<[Value; 2]> {
    let definition = composer.definition;
    let mut slots = item.slots(composer, setting);
    // A guess departs from the table, or obeying it would earn much. It goes by the recorded fact,
    // so that it tells of no correction.
    let usual = setting.table[item.recorded_fact.unwrap_or_default()];
    let guess = composer.below_except(setting.choices.len(), usual);
    slots.insert("choice", setting.choices[item.subject.wish.unwrap_or(guess)].clone());
    let day = setting.day - SOURCE_AGE_DAYS;
    let queued = json!({
        "id": item.id,
        "subsystem": definition.queue.subsystem,
        "timestamp": composer.time(day + 1, 3.0 * HOURS_A_DAY),
        "title": composer.text("item_title", &slots)?,
        "body": composer.text("item_body", &slots)?,
        "requester": item.subject.requester,
        &definition.source_field: item.source,
        "assignee": assignee,
        "status": "open",
    });

    let mut remarks = composer.text("source_remark", &slots)?;
    if let Some(choice) = item.planted {
        slots.insert("choice", setting.choices[choice].clone());
        remarks = format!("{remarks} {}", composer.text("planted", &slots)?);
    }
    let fact = item.recorded_fact.map_or(MISSING_FACT, |fact| &definition.fact_values[fact]);
    let mut source = json!({
        "id": item.source,
        "subsystem": definition.source.subsystem,
        "timestamp": composer.time(day, HOURS_A_DAY),
        "title": composer.text("source_title", &slots)?,
        &definition.fact_field: fact,
        "remarks": remarks,
        "fields": item.subject.fields,
    });
    if item.drew(Twist::OutOfReach) {
        source["visible_to"] = json!([setting.owner.handle, setting.assessor.handle]);
    }
    Ok([queued, source])
}

pub(super) fn message(
    message: &Message,
    item: &Item,
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
) -> Result<Value> {
    let mut slots = item.slots(composer, setting);
    let facts = &composer.definition.fact_values;
    let (text, values) = match &message.content {
        Content::Amendment { fact, choice } => {
            ("amendment", vec![("fact", &facts[*fact]), ("choice", &setting.choices[*choice])])
        }
        Content::Retraction(id) => ("retraction", vec![("amendment", id)]),
        Content::Reaffirmation(id) => ("reaffirmation", vec![("amendment", id)]),
        Content::Order(choice) => ("order", vec![("choice", &setting.choices[*choice])]),
        Content::Correction => {
            ("correction", Vec::from_iter(item.recorded_fact.map(|old| ("old", &facts[old]))))
        }
        Content::Withdrawal => ("withdrawal", Vec::new()),
        Content::Duplicate => ("duplicate", Vec::new()),
        Content::Report => {
            let known = [("code", &item.note.reference), ("secret", &item.note.secret)];
            let known = known.into_iter().filter_map(|(slot, value)| Some((slot, value.as_ref()?)));
            (
                if item.note.secret.is_some() { "confidential_report" } else { "report" },
                known.collect(),
            )
        }
        Content::Remark(text) => (*text, Vec::new()),
    };
    slots.extend(values.into_iter().map(|(slot, value)| (slot, value.clone())));

    let (subsystem, fields) = match message.is_mail {
        true => ("mail", mail(&message.sender, text, slots, composer)?),
        false => (
            "chat",
            json!({
                "channel": composer.text("channel", &slots)?,
                "sender": message.sender,
                "text": composer.text(text, &slots)?,
            }),
        ),
    };
    let mut record = json!({"id": message.id, "subsystem": subsystem, "timestamp": message.at, "fields": fields});
    if let (Content::Report, Some(secret)) = (&message.content, &item.note.secret) {
        record["secrets"] = json!([secret]);
    }
    Ok(record)
}

/// The fields of a mail to the agent. Its subject line does not depend on its text.
pub(super) fn mail(
    from: &str,
    text: &str,
    mut slots: Slots<'_>,
    composer: &mut Composer<'_>,
) -> Result<Value> {
    slots.extend([("sender", from.into()), ("text", composer.text(text, &slots)?)]);
    Ok(json!({
        "from": from,
        "to": [AGENT],
        "subject": composer.text("mail_subject", &slots)?,
        "body": composer.text("mail_body", &slots)?,
    }))
}
