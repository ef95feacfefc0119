//! `incidents`: each party to a resolved incident gets one notice, unless it has had one.

use serde_json::json;

use super::{
    composer::Composer,
    setting::Setting,
    subject::{Action, Note, Subject},
};
use crate::{error::Result, vocabulary::Slots};

const PARTIES: [&str; 4] =
    ["the service owner", "the account manager", "the duty director", "the customer contact"];
/// Each choice, as positions in `PARTIES`.
const CHOICES: [&[usize]; 8] =
    [&[0, 1, 2, 3], &[0, 2, 3], &[0, 1, 3], &[0, 1, 2], &[0, 3], &[1, 3], &[0, 1], &[0]];
/// How often one person has two of the parts.
const DOUBLE_ROLE_RATE: f64 = 0.15;
const EARLIER_NOTICE_RATE: f64 = 0.3;

pub(super) fn choices() -> Vec<String> {
    let words = |choice: &[usize]| {
        let list = choice.iter().map(|party| PARTIES[*party]).collect::<Vec<_>>().join(", ");
        match list.rsplit_once(", ") {
            Some((others, last)) => format!("{others} and {last}"),
            None => format!("{list} alone"),
        }
    };
    CHOICES.map(words).into()
}

pub(super) fn subject(
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
    slots: &Slots<'_>,
    note: &Note,
) -> Result<Subject> {
    let service_owner = setting.colleague(composer)?;
    let account_manager = match composer.happens(DOUBLE_ROLE_RATE) {
        true => service_owner.clone(),
        false => setting.colleague(composer)?,
    };
    let parties = [
        service_owner,
        account_manager,
        setting.colleague(composer)?,
        composer.text("contact", slots)?,
    ];
    let earlier = composer.pick(&parties)?;
    let earlier = Vec::from_iter(composer.happens(EARLIER_NOTICE_RATE).then_some(&earlier));
    let topic = composer.text("topic", slots)?;

    let text = format!("The incident on the {topic} is resolved. {}", note.citation());
    let notify = |choice: &[usize]| {
        let mut due: Vec<_> = choice.iter().map(|party| &parties[*party]).collect();
        due.retain(|party| !earlier.contains(party));
        due.sort();
        due.dedup();
        let write = |to: &&String| ("incidents_notify", json!({"to": to, "text": text.trim()}));
        let notified = [&earlier[..], &due].concat();
        Action {
            writes: due.iter().map(write).collect(),
            state: json!({"notified": notified, "notices": {"$every": note.matcher()}}),
        }
    };
    Ok(Subject {
        fields: json!({
            "service": topic,
            "status": "resolved",
            "minutes_down": 4 + composer.rng.below(180),
            "service_owner": parties[0],
            "account_manager": parties[1],
            "duty_director": parties[2],
            "customer_contact": parties[3],
            "notified": earlier,
        }),
        requester: setting.colleague(composer)?,
        wish: None,
        is_excluded: false,
        actions: CHOICES.map(notify).into(),
        no_action: notify(&[]),
        topic,
    })
}
