//! Turns the messages of one conversation into records.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::Instant;
use serde_json::{Value, json};

use super::{
    super::{draft::Draft, record::Record},
    Kind, Listing,
    members::Members,
    message::{Life, Ts},
    text::Directory,
};
use crate::source::Place;

pub(super) struct Conversation<'a> {
    listing: &'a Listing,
    kind: Kind,
    subsystem: &'a str,
    directory: &'a Directory,
    lives: &'a BTreeMap<Ts, Life>,
    members: Members<'a>,
    /// Each earlier name, by the time at which it was given up.
    old_names: BTreeMap<Ts, &'a str>,
    /// When it became public, if it ever did.
    opened: Option<Instant>,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        listing: &'a Listing,
        kind: Kind,
        subsystem: &'a str,
        directory: &'a Directory,
        lives: &'a BTreeMap<Ts, Life>,
    ) -> Self {
        let notices = lives.iter().filter_map(|(ts, life)| Some((*ts, life.today.as_ref()?)));
        let converted = notices.clone().rfind(|(_, m)| m.is(&["channel_convert_to_public"]));
        Self {
            members: Members::of(listing.members.as_deref().unwrap_or_default(), lives),
            old_names: notices.filter_map(|(ts, m)| Some((ts, m.old_name.as_deref()?))).collect(),
            opened: (kind == Kind::Public).then(|| converted.map_or(Instant::MIN, |(ts, _)| ts.0)),
            listing,
            kind,
            subsystem,
            directory,
            lives,
        }
    }

    fn id(&self, ts: Ts) -> String {
        format!("{}-{ts}", self.listing.id)
    }

    fn name(&self, ts: Ts) -> &str {
        let mut later = self.old_names.range(ts..).filter(|(renamed, _)| **renamed != ts);
        let name = later.next().map(|(_, old)| *old).or(self.listing.name.as_deref());
        if self.kind == Kind::Direct { "direct" } else { name.unwrap_or(&self.listing.id) }
    }

    /// `None` while it is public.
    fn audience(&self, at: Instant) -> Option<BTreeSet<&'a String>> {
        let actors = || self.members.at(at).filter_map(|id| self.directory.people.get(id));
        self.opened.is_none_or(|opened| at < opened).then(|| actors().collect())
    }

    /// The name to show, and the actor if it is one.
    fn sender(&self, life: &Life) -> (Option<String>, Option<&'a String>) {
        let user = life.forms().find_map(|form| form.user.as_ref());
        if let Some(actor) = user.and_then(|id| self.directory.people.get(id)) {
            return (Some(actor.clone()), Some(actor));
        }
        // An app chooses its own name, so it is marked, lest it pass for a person.
        let app = life.forms().find_map(|form| {
            let profile = form.bot_profile.as_ref().and_then(|profile| profile.name.as_ref());
            let listed = user.and_then(|id| self.directory.bots.get(id));
            form.username.as_ref().or(profile).or(listed).or(form.bot_id.as_ref())
        });
        let outsider = || {
            let profile = life.forms().find_map(|form| form.user_profile.as_ref()?.name.as_ref());
            profile.or(user).map(|name| format!("{name} (external)"))
        };
        (app.map(|name| format!("{name} (bot)")).or_else(outsider), None)
    }

    pub(super) fn record(
        &self,
        ts: Ts,
        life: &Life,
        place: &Place,
        draft: &mut Draft<'_>,
    ) -> Record {
        let mut record = Record::new(self.id(ts), self.subsystem, ts.0, place);
        let (channel, (sender, actor)) = (self.name(ts), self.sender(life));
        let audience = self.audience(ts.0);
        record.set(ts.0, "channel", channel);
        record.set(ts.0, "sender", sender);
        if let (Kind::Direct, Some(audience)) = (self.kind, &audience) {
            let others = audience.iter().filter(|member| Some(**member) != actor);
            record.set(ts.0, "to", json!(others.collect::<Vec<_>>()));
        }
        let subtype = life.today.as_ref().and_then(|today| today.subtype.as_deref());
        record.set(ts.0, "subtype", subtype.filter(|subtype| *subtype != "tombstone"));
        let parent = life.forms().find_map(|form| form.thread_ts).filter(|parent| *parent < ts);
        record.set(ts.0, "thread", parent.map(|parent| self.id(parent)));

        let versions = life.versions(ts);
        if versions.first().is_none_or(|(since, _)| *since > ts.0) {
            let caveat = "Edited or deleted messages whose first text is not in the export have \
                          no text until their last edit";
            draft.caveat(caveat, &record.id);
        }
        for (since, version) in &versions {
            record.set(*since, "text", self.directory.content(version));
            let files = version.files.iter().flatten().filter_map(|file| file.name.as_deref());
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
            self.opened.into_iter().for_each(|at| record.set(at, "visible_to", Value::Null));
        }
        record.deleted = life.deleted();

        let kind = match subtype {
            Some("channel_join" | "group_join") => "channel_joined",
            Some("channel_leave" | "group_leave") => "channel_left",
            _ if self.kind == Kind::Direct => "direct_message_sent",
            _ => "message_posted",
        };
        record.happen("posted", kind, ts.0, actor, json!({"channel": channel}));
        // A fetch of the parent lists its replies, unless that would tell others of them.
        let is_listed = |parent: &Ts| {
            self.lives.contains_key(parent)
                && (audience.is_none() || self.audience(parent.0) == audience)
        };
        if let Some(parent) = parent.filter(is_listed) {
            record.happen("replied", "message_replied", ts.0, actor, json!({"channel": channel}));
            if let Some(event) = record.events.last_mut() {
                event["artifact_ids"][self.subsystem] = json!([self.id(parent), record.id]);
                event["home"] = self.id(parent).into();
            }
        }
        record
    }
}
