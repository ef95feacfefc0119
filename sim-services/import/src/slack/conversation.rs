//! Turns the messages of one conversation into records.

use std::collections::BTreeMap;

use asof_sim_services::source::Place;
use serde_json::json;

use super::{
    listing::{ConversationKind, Listing},
    members::Membership,
    message::{Message, MessageHistory, Ts, standing},
    readers::Readers,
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
    pub(super) readers: Readers<'a>,
    /// Each earlier name, by the time of the rename that replaced it.
    old_names: BTreeMap<Ts, &'a str>,
}

impl<'a> SlackConversation<'a> {
    pub(super) fn new(
        listing: &'a Listing,
        kind: ConversationKind,
        subsystem: &'a str,
        directory: &'a NameDirectory,
        histories: &'a BTreeMap<Ts, MessageHistory>,
    ) -> Self {
        let notices = standing(histories);
        let members = Membership::of(listing.members.as_deref().unwrap_or_default(), histories);
        Self {
            readers: Readers::of(kind, &members, histories, &directory.people),
            old_names: notices.filter_map(|(ts, m)| Some((ts, m.old_name.as_deref()?))).collect(),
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
        if self.kind == ConversationKind::Direct {
            return "direct";
        }
        let later = self.old_names.range(ts..).find(|(renamed, _)| **renamed != ts);
        later.map(|(_, old)| *old).or(self.listing.name.as_deref()).unwrap_or(&self.listing.id)
    }

    /// Every name that its messages have under `channel`.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.histories.keys().map(|ts| self.name(*ts))
    }

    /// The sender's name to show, and the actor if the sender is one.
    fn sender(&self, history: &MessageHistory) -> (Option<String>, Option<&'a String>) {
        let user = history.forms().find_map(Message::author);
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
            profile.map(String::as_str).or(user).map(|name| format!("{name} (external)"))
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
        record.set(ts.0, "channel", channel);
        record.set(ts.0, "sender", sender);
        if let (ConversationKind::Direct, Some(audience)) = (self.kind, self.readers.at(ts.0)) {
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
        for (since, audience) in self.readers.of_message(ts.0) {
            record.set(since, "visible_to", json!(audience));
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
                && (!self.readers.is_too_long || self.readers.at(parent.0) == self.readers.at(ts.0))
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
