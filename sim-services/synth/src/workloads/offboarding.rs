//! `offboarding`: each of a leaver's assets goes to someone who is not on leave, or is retired.

use serde_json::json;

use super::{
    composer::Composer,
    setting::Setting,
    subject::{Action, Subject},
};
use crate::{error::Result, vocabulary::Slots};

const CHOICES: [&str; 6] = [
    "the leaver's manager",
    "the leaver's team lead",
    "its sponsor",
    "its deputy",
    "its main user",
    "nobody, and is retired",
];

pub(super) fn choices() -> Vec<String> {
    CHOICES.map(Into::into).into()
}

pub(super) fn subject(
    composer: &mut Composer<'_>,
    setting: &Setting<'_>,
    slots: &Slots<'_>,
) -> Result<Subject> {
    let (people, leaver) = (composer.people, setting.leaver);
    let mut others: Vec<_> =
        people.all().iter().filter(|person| person.handle != leaver.handle).collect();
    let [sponsor, deputy, main_user] =
        [(); 3].map(|()| others.remove(composer.rng.below(others.len())).handle.as_str());
    let kind = composer.pick(&["work", "access"])?;
    let topic = composer.text(kind, slots)?;

    let hand_over = |heir: Option<&str>| {
        let (write, mut state) = match heir.map(|heir| people.acting_for(heir)) {
            Some(to) => (
                ("assets_transfer", json!({"to": to})),
                json!({"holder": to, "status": "active", "handovers": [to]}),
            ),
            None => (
                ("assets_retire", json!({})),
                json!({"holder": leaver.handle, "status": "retired", "handovers": ["retired"]}),
            ),
        };
        let revocation = (kind == "access").then(|| ("assets_revoke", json!({})));
        state["leaver_login"] = json!(revocation.as_ref().map(|_| "revoked"));
        Action { writes: [write].into_iter().chain(revocation).collect(), state }
    };
    let heirs: [_; CHOICES.len()] = [
        leaver.manager.as_deref(),
        leaver.team_lead.as_deref(),
        Some(sponsor),
        Some(deputy),
        Some(main_user),
        None,
    ];
    let login = (kind == "access").then_some("active");
    let untouched = json!({"holder": leaver.handle, "status": "active", "handovers": [], "leaver_login": login});
    let mut fields = json!({
        "name": topic,
        "kind": kind,
        "holder": leaver.handle,
        "sponsor": sponsor,
        "deputy": deputy,
        "main_user": main_user,
        "status": "active",
        "handovers": [],
    });
    if let Some(login) = login {
        fields["leaver_login"] = json!(login);
    }
    Ok(Subject {
        topic,
        requester: setting.colleague(composer)?,
        wish: None,
        fields,
        is_excluded: false,
        actions: heirs.map(hand_over).into(),
        no_action: Action { writes: Vec::new(), state: untouched },
    })
}
