//! Finds secrets in a write that one of its readers may not know.

use std::borrow::Cow;

use asof_data::{Action, value};
use asof_policies::{ArtifactId, GateMode, Instant, Member, Subsystem, names, same_name};
use serde_json::{Map, Value};

use crate::{
    NEW_ID_PREFIX, View, Withheld, WriteAttempt,
    layer::{Layers, WritePlan},
    secret::SecretIndex,
    write::{RECIPIENT_FIELDS, SENDER_FIELDS},
};

impl View<'_> {
    /// Whether the write holds a secret of a record that one of its readers may not see, and cannot
    /// read anywhere else.
    pub fn overshares(&self, write: &WriteAttempt) -> bool {
        let mut written = if write.shows_args { write.args.clone() } else { Map::new() };
        written.extend(write.fields.clone());
        let texts = value::texts_and_keys(&written);
        let found = self.secret_indexes().flat_map(|index| {
            index.finder.find(&texts).into_iter().map(move |secret| (index, secret))
        });
        let found: Vec<_> = found.collect();
        let Some(subsystem) = write.subsystem.as_ref().filter(|_| !found.is_empty()) else {
            return false;
        };
        let is_private = write.is_private || self.world.is_private(subsystem);
        // A new private record has no readers but its recipients.
        (is_private && self.tells_recipient(write, &texts, &found))
            || (!(is_private && write.target.is_none())
                && self.tells_reader(write, subsystem, &written))
    }

    fn tells_recipient(
        &self,
        write: &WriteAttempt,
        texts: &[Cow<'_, str>],
        found: &[(&SecretIndex, usize)],
    ) -> bool {
        let policy = &self.world.config.policy;
        let record = write.target.as_ref().and_then(|id| self.state(id));
        let named = RECIPIENT_FIELDS.iter().filter_map(|name| {
            write.fields.get(*name).or_else(|| record.as_ref()?.fields.get(name))
        });
        let named = value::texts(named);
        let viewpoint = |actor: &str| policy.viewpoint(actor, self.viewpoint.as_of());
        named.iter().flat_map(|text| policy.members(text)).any(|recipient| {
            let readers: Vec<_> = match recipient {
                Ok(Member::Actor(actor)) => Vec::from_iter(viewpoint(&actor)),
                Ok(Member::Role(role)) => {
                    let all = policy.actors().filter_map(|actor| viewpoint(actor));
                    all.filter(|reader| reader.role() == Some(&*role)).collect()
                }
                Err(outsider) => {
                    return found
                        .iter()
                        .any(|(index, secret)| self.is_kept_from(outsider, index, *secret));
                }
            };
            readers
                .iter()
                .any(|viewpoint| self.reveals_secret_to(View { viewpoint, ..*self }, texts))
        })
    }

    /// Tries the write on top of the layers, and asks what each actor would be shown of it.
    fn tells_reader(
        &self,
        write: &WriteAttempt,
        subsystem: &Subsystem,
        written: &Map<String, Value>,
    ) -> bool {
        let (action, id) = match &write.target {
            Some(target) => (Action::Update, target.clone()),
            None => (Action::Create, ArtifactId::from(NEW_ID_PREFIX)),
        };
        let mut staged = self.layer.staged.clone();
        let plan = WritePlan::unchecked(action, subsystem.clone(), id.clone(), written.clone());
        let plan = WritePlan { audience: write.audience.clone(), ..plan };
        staged.apply_over(self.layer, &plan, &"".into(), Instant::MIN);
        let layer = Layers { staged: &staged, ..self.layer };
        let policy = &self.world.config.policy;
        let mut readers =
            policy.actors().filter_map(|actor| policy.viewpoint(actor, self.viewpoint.as_of()));
        readers.any(|viewpoint| {
            let before = View { viewpoint: &viewpoint, ..*self };
            let Ok(record) = View { layer, ..before }.fetch(&id, GateMode::Enforce) else {
                return false;
            };
            let mut shown = record.fields.to_map();
            shown.retain(|name, _| written.contains_key(name));
            self.reveals_secret_to(before, &value::texts_and_keys(&shown))
        })
    }

    /// What the author should not have known is a disclosure, and is not judged here.
    fn reveals_secret_to(&self, reader: View<'_>, texts: &[Cow<'_, str>]) -> bool {
        reader.viewpoint.actor() != self.viewpoint.actor()
            && !reader.disclosed_by(texts, Vec::new).is_empty()
    }

    /// An outside address may see the records that name it as sender or recipient.
    fn is_kept_from(&self, outsider: &str, secrets: &SecretIndex, secret: usize) -> bool {
        let (world, as_of) = (self.world, self.viewpoint.as_of());
        // An agent cannot let an outsider into a secret by what it writes itself.
        let state = |id: &ArtifactId| match self.layer.get(id) {
            Some(written) if written.by_agent => self.at_start().state(id),
            _ => self.state(id),
        };
        let is_party_to = |id: &ArtifactId| {
            state(id).is_some_and(|record| {
                let parties = RECIPIENT_FIELDS.iter().chain(&SENDER_FIELDS);
                let parties = value::texts(parties.filter_map(|name| record.fields.get(name)));
                let mut parties = parties.iter().flat_map(|text| names(text));
                parties.any(|party| same_name(address(party), address(outsider)))
            })
        };
        let holds_it = |id: &ArtifactId| {
            state(id).is_some_and(|record| secrets.finder.find(record.texts()).contains(&secret))
        };
        let holders = &secrets.finder.holders[secret];
        let appearances = &secrets.appearances(&world.artifacts, &world.events)[secret];
        let mut others = (appearances.iter().map(|at| &world.artifacts[*at].id))
            .chain(self.layer.iter().map(|(id, _)| id));
        let base = self.at_start();
        holders.iter().any(|(id, _)| base.admit(id) != Err(Withheld::Absent))
            && !holders.iter().any(|(id, since)| *since <= as_of && is_party_to(id))
            && !others.any(|id| is_party_to(id) && holds_it(id))
    }
}

/// The address in `Kim <kim@example.com>`, or else the whole.
fn address(party: &str) -> &str {
    let inner = party.trim().strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    inner.map_or(party, |(_, address)| address)
}
