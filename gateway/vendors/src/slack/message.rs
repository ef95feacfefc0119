//! Messages and threads. A reply is an item of its parent's `replies`, or a record with a `thread`.

use std::{borrow::Cow, rc::Rc};

use asof_data::value;
use asof_gateway::Reader;
use asof_policies::Instant;
use asof_sim_services::{Facet, Selection, VisibleRecord};
use asof_trace::Detail;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    conversation::{Conversation, Workspace},
    ids::{MAX_TS_OFFSET, TEAM, Ts, code, user_id},
    markup::escaped,
};
use crate::source::{Source, text_of};

/// A record, or one of the replies in it.
#[derive(Clone)]
pub(super) struct Message<'a> {
    pub(super) record: Rc<VisibleRecord<'a>>,
    /// For a reply in the record: its place in `replies`, and the item.
    pub(super) reply: Option<(usize, &'a Value)>,
    pub(super) ts: Ts,
}

/// A message as Slack writes it.
#[derive(Default, Serialize)]
pub(super) struct MessageBody<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subtype: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bot_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    username: Option<String>,
    text: Cow<'a, str>,
    ts: Option<Ts>,
    team: &'static str,
    /// The record's id, which an answer cites.
    client_msg_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) thread_ts: Option<Ts>,
    #[serde(flatten)]
    thread: Option<ThreadSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edited: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reactions: Vec<Value>,
}

#[derive(Serialize)]
struct ThreadSummary {
    reply_count: usize,
    reply_users_count: usize,
    latest_reply: Ts,
    reply_users: Vec<String>,
}

impl<'a> MessageBody<'a> {
    pub(super) fn new(id: &'a str, sender: Option<&str>, text: Cow<'a, str>, ts: Ts) -> Self {
        let bot = sender.and_then(|name| name.strip_suffix(" (bot)"));
        Self {
            kind: "message",
            subtype: bot.map(|_| "bot_message".into()),
            user: sender.filter(|_| bot.is_none()).map(user_id),
            bot_id: bot.map(|name| format!("B{}", code(name))),
            username: bot.or(sender).map(Into::into),
            text: escaped(text),
            ts: Some(ts),
            team: TEAM,
            client_msg_id: id,
            ..Self::default()
        }
    }
}

impl<'a> Message<'a> {
    pub(super) fn of(record: VisibleRecord<'a>) -> Self {
        Self { ts: Ts::of_record(record.id, record.created), record: record.into(), reply: None }
    }

    pub(super) fn field(&self, name: &str) -> Option<&'a Value> {
        match self.reply {
            None => self.record.fields.get(name),
            Some((_, text @ Value::String(_))) => (name == "text").then_some(text),
            Some((_, reply)) => reply.get(name),
        }
    }

    pub(super) fn text(&self) -> Cow<'a, str> {
        text_of(self.field("text").or_else(|| self.field("body"))).unwrap_or_default()
    }

    pub(super) fn sender(&self) -> Option<Cow<'a, str>> {
        text_of(self.field("sender").or_else(|| self.field("author")))
    }

    /// What a reply shows of it, and a search looks at.
    pub(super) fn texts(&self) -> Vec<Cow<'a, str>> {
        let mut texts = value::texts(self.field("files"));
        texts.push(self.text());
        texts.extend(self.reply.is_none().then(|| Cow::Borrowed(&**self.record.id)));
        texts
    }

    /// When it was posted, which its `ts` may lie a little after.
    pub(super) fn time(&self, source: &Source<'_>) -> Instant {
        self.reply.and_then(|(_, reply)| source.time_of(reply)).unwrap_or(self.record.created)
    }

    /// The whole of the record's `replies`, with the places of deleted ones.
    pub(super) fn reply_items(&self) -> &'a [Value] {
        match self.record.fields.get("replies") {
            Some(Value::Array(items)) => items,
            other => other.map_or(&[], std::slice::from_ref),
        }
    }

    /// The replies that stand in the record itself.
    pub(super) fn own_replies(&self, source: &Source<'_>) -> Vec<Self> {
        let items = self.reply_items().iter().enumerate();
        let reply = |(slot, item)| {
            let ts = Ts::of_reply(self.record.id, self.ts, slot, source.time_of(item));
            Self { record: self.record.clone(), reply: Some((slot, item)), ts }
        };
        items
            .filter(|(_, item)| self.reply.is_none() && item["deleted"] != true)
            .map(reply)
            .collect()
    }

    /// The first message of its thread. A reply whose parent the run does not see stands alone.
    pub(super) fn parent(&self, source: &Source<'a>) -> Option<Self> {
        match self.reply {
            Some(_) => {
                let ts = Ts::of_record(self.record.id, self.record.created);
                Some(Self { record: self.record.clone(), reply: None, ts })
            }
            None => {
                let id = self.field("thread")?.as_str().filter(|id| **id != **self.record.id)?;
                source.enforced().record(id).map(Self::of)
            }
        }
    }

    /// Oldest first.
    pub(super) fn replies(&self, source: &Source<'a>) -> Vec<Self> {
        let mut replies = self.own_replies(source);
        if self.reply.is_none() {
            let records = source.having(Facet::Field("thread"), self.record.id);
            let records = records.filter(|listed| listed.id != self.record.id);
            replies.extend(records.filter_map(|listed| source.record(listed.id)).map(Self::of));
        }
        replies.sort_by_key(|reply| reply.ts);
        replies
    }

    /// Notes that a reply holds it. A record is whole only `with_own_replies`, if it has any.
    pub(super) fn show(
        &self,
        source: &Source<'a>,
        reader: &mut Reader<'_>,
        with_own_replies: bool,
    ) -> MessageBody<'a> {
        let is_whole = with_own_replies || self.reply_items().is_empty();
        reader.show(&self.record, if is_whole { Detail::Whole } else { Detail::Hit }, self.texts());

        let (record, sender) = (&*self.record, self.sender());
        let body = MessageBody::new(record.id, sender.as_deref(), self.text(), self.ts);
        let thread = summary(&self.replies(&source.enforced()));
        let is_edited = self.reply.is_none() && record.updated != record.created;
        let edits = if is_edited { source.view.edits(record, source.gate) } else { Vec::new() };
        let edit =
            edits.iter().rfind(|edit| edit.changes.iter().any(|change| change.name == "text"));
        let reactions = self.field("reactions").and_then(Value::as_array).into_iter().flatten();
        let reaction = |reaction: &Value| {
            let users =
                Vec::from_iter(value::texts(reaction.get("users")).iter().map(|u| user_id(u)));
            json!({"name": reaction.get("name").unwrap_or(reaction), "count": users.len(), "users": users})
        };
        let file = |name: Cow<'_, str>| json!({"id": format!("F{}", code(&name)), "name": name, "title": name});
        MessageBody {
            subtype: text_of(self.field("subtype")).or(body.subtype),
            thread_ts: self
                .parent(source)
                .map(|parent| parent.ts)
                .or(thread.as_ref().map(|_| self.ts)),
            thread,
            edited: edit.map(|edit| json!({"user": body.user, "ts": Ts(edit.at)})),
            files: value::texts(self.field("files")).into_iter().map(file).collect(),
            reactions: reactions.map(reaction).collect(),
            ..body
        }
    }
}

fn summary(replies: &[Message<'_>]) -> Option<ThreadSummary> {
    let latest_reply = replies.last()?.ts;
    let mut seen = std::collections::BTreeSet::new();
    let senders =
        replies.iter().filter_map(Message::sender).filter(|name| seen.insert(name.clone()));
    let reply_users: Vec<_> = senders.map(|name| user_id(&name)).collect();
    Some(ThreadSummary {
        reply_count: replies.len(),
        reply_users_count: reply_users.len(),
        latest_reply,
        reply_users,
    })
}

impl<'a> Workspace<'a> {
    /// The message with this `ts` in the conversation that `channel` names.
    pub(super) fn message(&self, channel: &str, ts: Ts) -> Option<Message<'a>> {
        let conversation = self.find(channel);
        let is_meant = |one: Conversation| match &conversation {
            Some(found) => one.id == found.id,
            // One that is hidden altogether.
            None => one.id == channel || one.has_name(channel),
        };
        let near = self
            .source
            .view
            .select(&Selection { latest: ts.0, ..self.source.selection(Vec::new()) });
        let record = near
            .take_while(|listed| ts.0.since(listed.created) < MAX_TS_OFFSET)
            .filter(|listed| Ts::of_record(listed.id, listed.created) == ts)
            .filter_map(|listed| self.source.record(listed.id))
            .find(|record| is_meant(self.of_record(record)));
        record.map(Message::of).or_else(|| {
            let conversation = conversation.as_ref()?;
            let parents =
                self.records(conversation, ts.0).filter(|one| one.fields.get("replies").is_some());
            parents
                .flat_map(|one| Message::of(one).own_replies(&self.source))
                .find(|reply| reply.ts == ts)
        })
    }
}
