//! Turns the messages of one conversation into records.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::Instant;
use asof_sim_services::source::Place;
use serde_json::{Value, json};

use super::{
    listing::{ConversationKind, Listing},
    members::Membership,
    message::{MessageHistory, Ts},
    text::NameDirectory,
};
use crate::{pending::PendingImport, record::ImportedRecord};

/// Enough of a message to tell it from its sender's others, and short enough to stand in a question.
const EXCERPT_WORDS: usize = 12;
const MAX_EXCERPT_BYTES: usize = 160;

/// A channel or direct conversation, with its names and members over time.
pub(super) struct SlackConversation<'a> {
    listing: &'a Listing,
    kind: ConversationKind,
    subsystem: &'a str,
    directory: &'a NameDirectory,
    histories: &'a BTreeMap<Ts, MessageHistory>,
    members: Membership<'a>,
    /// Each earlier name, by the time of the rename that replaced it.
    old_names: BTreeMap<Ts, &'a str>,
    /// When it became public, if it ever did.
    public_since: Option<Instant>,
}

impl<'a> SlackConversation<'a> {
    pub(super) fn new(
        listing: &'a Listing,
        kind: ConversationKind,
        subsystem: &'a str,
        directory: &'a NameDirectory,
        histories: &'a BTreeMap<Ts, MessageHistory>,
    ) -> Self {
        let notices =
            histories.iter().filter_map(|(ts, history)| Some((*ts, history.current.as_ref()?)));
        let converted = notices.clone().rfind(|(_, m)| m.is(&["channel_convert_to_public"]));
        Self {
            members: Membership::of(listing.members.as_deref().unwrap_or_default(), histories),
            old_names: notices.filter_map(|(ts, m)| Some((ts, m.old_name.as_deref()?))).collect(),
            public_since: (kind == ConversationKind::Public)
                .then(|| converted.map_or(Instant::MIN, |(ts, _)| ts.0)),
            listing,
            kind,
            subsystem,
            directory,
            histories,
        }
    }

    fn id(&self, ts: Ts) -> String {
        format!("{}-{ts}", self.listing.id)
    }

    /// The conversation's name when a message was posted.
    fn name(&self, ts: Ts) -> &str {
        let mut later = self.old_names.range(ts..).filter(|(renamed, _)| **renamed != ts);
        let name = later.next().map(|(_, old)| *old).or(self.listing.name.as_deref());
        if self.kind == ConversationKind::Direct {
            "direct"
        } else {
            name.unwrap_or(&self.listing.id)
        }
    }

    /// The actors who were members at a time, or `None` if the channel was public then.
    fn audience(&self, at: Instant) -> Option<BTreeSet<&'a String>> {
        let actors = || self.members.at(at).filter_map(|id| self.directory.people.get(id));
        self.public_since.is_none_or(|public_since| at < public_since).then(|| actors().collect())
    }

    /// The sender's name to show, and the actor if the sender is one.
    fn sender(&self, history: &MessageHistory) -> (Option<String>, Option<&'a String>) {
        let user = history.forms().find_map(|form| form.user.as_ref());
        if let Some(actor) = user.and_then(|id| self.directory.people.get(id)) {
            return (Some(actor.clone()), Some(actor));
        }
        // An app chooses its own name, so it is marked as a bot and cannot pose as a person.
        let app = history.forms().find_map(|form| {
            let profile = form.bot_profile.as_ref().and_then(|profile| profile.name.as_ref());
            let listed = user.and_then(|id| self.directory.bots.get(id));
            form.username.as_ref().or(profile).or(listed).or(form.bot_id.as_ref())
        });
        let outsider = || {
            let profile =
                history.forms().find_map(|form| form.user_profile.as_ref()?.name.as_ref());
            profile.or(user).map(|name| format!("{name} (external)"))
        };
        (app.map(|name| format!("{name} (bot)")).or_else(outsider), None)
    }

    pub(super) fn record(
        &self,
        ts: Ts,
        history: &MessageHistory,
        place: &Place,
        pending: &mut PendingImport<'_>,
    ) -> ImportedRecord {
        let mut record = ImportedRecord::new(self.id(ts), self.subsystem, ts.0, place);
        let (channel, (sender, actor)) = (self.name(ts), self.sender(history));
        let audience = self.audience(ts.0);
        record.set(ts.0, "channel", channel);
        record.set(ts.0, "sender", sender);
        if let (ConversationKind::Direct, Some(audience)) = (self.kind, &audience) {
            let others = audience.iter().filter(|member| Some(**member) != actor);
            record.set(ts.0, "to", json!(others.collect::<Vec<_>>()));
        }
        let subtype = history.current.as_ref().and_then(|current| current.subtype.as_deref());
        record.set(ts.0, "subtype", subtype.filter(|subtype| *subtype != "tombstone"));
        let parent = history.forms().find_map(|form| form.thread_ts).filter(|parent| *parent < ts);
        record.set(ts.0, "thread", parent.map(|parent| self.id(parent)));

        let versions = history.versions(ts);
        if versions.first().is_none_or(|(since, _)| *since > ts.0) {
            let caveat = "Edited or deleted messages whose first text is not in the export have \
                          no text until their last edit";
            pending.caveat(caveat, &record.id);
        }
        for (since, version) in &versions {
            record.set(*since, "text", self.directory.content(version));
            let files = version.files.iter().flatten().chain(&version.file);
            let files = files.filter_map(|file| match (&file.name, &file.title) {
                (Some(name), Some(title)) if !name.starts_with(title) => {
                    Some(format!("{title} ({name})"))
                }
                (name, title) => name.clone().or(title.clone()),
            });
            let files: Vec<_> = files.collect();
            record.set(*since, "files", (!files.is_empty()).then_some(files));
        }
        if let Some(audience) = &audience {
            record.set(ts.0, "visible_to", json!(audience));
            // Whoever has left by then does not see an edit.
            for (since, _) in &versions {
                let stayed = self.audience(*since).map(|now| &now & audience);
                record.set(*since, "visible_to", json!(stayed));
            }
            self.public_since.into_iter().for_each(|at| record.set(at, "visible_to", Value::Null));
        }
        record.deleted = history.deleted();

        let kind = match subtype {
            Some("channel_join" | "group_join") => "channel_joined",
            Some("channel_leave" | "group_leave") => "channel_left",
            _ if self.kind == ConversationKind::Direct => "direct_message_sent",
            _ => "message_posted",
        };
        let is_notice = matches!(kind, "channel_joined" | "channel_left");
        // An event never changes, so it quotes no text that an edit or a deletion would take back.
        let excerpt = match versions[..] {
            [(since, only)] if since == ts.0 && record.deleted.is_none() && !is_notice => {
                self.directory.content(only).map(|text| excerpt(&text))
            }
            _ => None,
        };
        // Under the field's own name, so that a role's `hide` covers both.
        let facts = json!({"channel": channel, "text": excerpt});
        record.add_event("posted", kind, ts.0, actor, facts.clone());
        // A fetch of the parent lists its replies, unless that would reveal them to non-members.
        let is_listed = |parent: &Ts| {
            self.histories.contains_key(parent)
                && (audience.is_none() || self.audience(parent.0) == audience)
        };
        if let Some(parent) = parent.filter(is_listed) {
            record.add_event("replied", "message_replied", ts.0, actor, facts);
            if let Some(event) = record.events.last_mut() {
                event["artifact_ids"][self.subsystem] = json!([self.id(parent), record.id]);
                event["home"] = self.id(parent).into();
            }
        }
        record
    }
}

/// The first words of a message, on one line.
fn excerpt(message: &str) -> String {
    let words: Vec<_> = message.split_whitespace().take(EXCERPT_WORDS).collect();
    let line = words.join(" ");
    line[..line.floor_char_boundary(MAX_EXCERPT_BYTES)].to_owned()
}
