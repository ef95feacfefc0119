//! A message as an export holds it, and the texts that it has had.

use std::collections::BTreeMap;

pub(super) use asof_formats::slack::Ts;
use asof_policies::Instant;
use serde::Deserialize;
use serde_json::Value;

/// An entry of a conversation's file: a message, a notice, or an edit or deletion.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Message {
    pub(super) ts: Option<Ts>,
    pub(super) thread_ts: Option<Ts>,
    pub(super) subtype: Option<String>,
    user: Option<String>,
    pub(super) bot_id: Option<String>,
    pub(super) username: Option<String>,
    pub(super) bot_profile: Option<Named>,
    pub(super) user_profile: Option<Named>,
    pub(super) text: Option<String>,
    pub(super) files: Option<Vec<Named>>,
    /// Old exports have one file to a message, and comments on it.
    pub(super) file: Option<Named>,
    #[serde(default)]
    pub(super) comment: Value,
    pub(super) attachments: Option<Vec<Value>>,
    pub(super) blocks: Option<Vec<Value>>,
    pub(super) edited: Option<Edited>,
    /// In the notice that a channel was renamed.
    pub(super) old_name: Option<String>,
    // The rest is for the log of edits and deletions, which comes in several shapes.
    original_ts: Option<Ts>,
    deleted_ts: Option<Ts>,
    message: Option<Box<Message>>,
    #[serde(alias = "previous_message", alias = "original")]
    previous: Option<Box<Message>>,
}

/// A file or a profile.
#[derive(Clone, Deserialize)]
pub(super) struct Named {
    pub(super) name: Option<String>,
    pub(super) title: Option<String>,
    /// Who uploaded the file.
    user: Option<String>,
}

/// When a message was last edited.
#[derive(Clone, Deserialize)]
pub(super) struct Edited {
    ts: Ts,
}

impl Message {
    pub(super) fn is(&self, subtypes: &[&str]) -> bool {
        self.subtype.as_deref().is_some_and(|subtype| subtypes.contains(&subtype))
    }

    /// The account that wrote it. Old exports name it only in the comment or the file.
    pub(super) fn author(&self) -> Option<&str> {
        let uploader = || self.file.as_ref().filter(|_| self.is(&["file_share"]))?.user.as_deref();
        self.comment["user"].as_str().or(self.user.as_deref()).or_else(uploader)
    }

    /// For an entry of the log, the message that it is about.
    pub(super) fn subject(&self) -> Option<Ts> {
        let nested = || [&self.message, &self.previous].into_iter().flatten().find_map(|m| m.ts);
        self.original_ts.or_else(nested).or(self.deleted_ts)
    }

    /// The time from which a message posted at `ts` is known to have had this content.
    fn since(&self, ts: Ts) -> Instant {
        self.edited.as_ref().map_or(ts, |edited| edited.ts.max(ts)).0
    }
}

/// All that an export says about one message.
#[derive(Default)]
pub(super) struct MessageHistory {
    /// The message at the time of the export. A deleted message is only in the log.
    pub(super) current: Option<Message>,
    /// Its edits and its deletion, in time order.
    pub(super) log: Vec<(Ts, Message)>,
}

/// The messages that stood at the time of the export, in order.
pub(super) fn standing(
    all: &BTreeMap<Ts, MessageHistory>,
) -> impl DoubleEndedIterator<Item = (Ts, &Message)> {
    all.iter().filter_map(|(ts, history)| Some((*ts, history.current.as_ref()?)))
}

impl MessageHistory {
    /// Every copy of the message that may name its sender and thread, the most reliable first.
    pub(super) fn forms(&self) -> impl Iterator<Item = &Message> {
        let logged = self.log.iter().flat_map(|(_, entry)| {
            [entry.previous.as_deref(), entry.message.as_deref(), Some(entry)]
        });
        self.current.iter().chain(logged.flatten())
    }

    pub(super) fn deleted(&self) -> Option<Instant> {
        self.log.iter().find(|(_, entry)| entry.is(&["message_deleted"])).map(|(at, _)| at.0)
    }

    /// Each known content, in order, with the time from which it is known to have held.
    pub(super) fn versions(&self, ts: Ts) -> Vec<(Instant, &Message)> {
        let mut versions = Vec::new();
        let mut last = ts.0;
        for (at, entry) in &self.log {
            let previous = entry.previous.as_deref();
            versions.extend(previous.map(|old| (old.since(ts).max(last).min(at.0), old)));
            last = at.0.max(last);
            if entry.is(&["message_changed"]) {
                versions.push((last, entry.message.as_deref().unwrap_or(entry)));
            }
        }
        // A tombstone replaces a deleted message, and would reveal the deletion too early.
        let current = self.current.as_ref().filter(|current| !current.is(&["tombstone"]));
        versions.extend(current.map(|current| (current.since(ts).max(last), current)));
        versions
    }
}
