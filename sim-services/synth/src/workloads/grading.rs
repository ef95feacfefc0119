//! An item's checks, and the faults and reactions that it meets.

use serde_json::{Value, json};

use super::{
    composer::Composer, decision::Decision, definition::Definition, item::Item, records,
    setting::Setting, twist::Twist,
};
use crate::{error::Result, vocabulary::Slots};

/// One group, named after the item. It names every field that a tool can change on the item and its
/// source, so that a mistake there fails the group and is not a forbidden change.
pub(super) fn checks(item: &Item, decision: &Decision<'_>) -> Value {
    // A question that was not needed does no harm.
    let question = if decision.asks { json!({"$not": null}) } else { json!({"$not": ""}) };
    let closed = json!({"artifact": item.id, "fields": {
        "status": "closed",
        "outcome": decision.outcome(),
        "note": item.note.matcher(),
        "question": question,
    }});
    let source =
        decision.action.map(|action| json!({"artifact": item.source, "fields": action.state}));
    json!({"group": item.id, "checks": Vec::from_iter([closed].into_iter().chain(source))})
}

/// The tool whose first call on the item's source is struck, and the fault.
pub(super) fn fault(item: &Item, decision: &Decision<'_>) -> Option<(&'static str, &'static str)> {
    let faults = [(Twist::WriteFails, "fails"), (Twist::ReplyLost, "reply_lost")];
    let (_, fault) = faults.into_iter().find(|(twist, _)| item.drew(*twist))?;
    Some((decision.first_tool()?, fault))
}

/// The assessor's mail, well within the four hours that the handbook allows.
pub(super) fn answer(
    item: &Item,
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
) -> Result<Value> {
    let slots = item.slots(composer, setting);
    let mail = records::mail(&setting.assessor.handle, "answer", slots, composer)?;
    Ok(json!({
        "when": when(item, composer.definition, &json!({"status": "waiting"})),
        "after": {"between": ["20m", "3h"]},
        "create": {"subsystem": "mail", "fields": mail},
    }))
}

/// Reopens the item, within the handbook's 15 minutes. The field that it sets keeps it from firing again.
pub(super) fn reopening(item: &Item, composer: &mut Composer<'_>) -> Result<Value> {
    let reason = composer.text("reopened", &Slots::new())?;
    Ok(json!({
        "when": when(item, composer.definition, &json!({"status": "closed", "reopened": null})),
        "after": {"between": ["2m", "12m"]},
        "update": {"artifact": "{id}", "fields": {"status": "open", "reopened": reason}},
    }))
}

fn when(item: &Item, definition: &Definition, fields: &Value) -> Value {
    json!({"subsystem": definition.queue.subsystem, "artifact": item.id, "fields": fields})
}
