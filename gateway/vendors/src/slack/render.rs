//! Gives a message its shape, whichever method returns it.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::value;
use asof_gateway::Reader;
use asof_policies::{ArtifactId, Instant};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    ids::{TEAM, Ts, code, user_id},
    message::Message,
    names::Names,
    posted::memo_key,
};
use crate::{
    memory,
    source::{Source, text_of},
};

/// A message as Slack writes it.
#[derive(Default, Serialize)]
pub(super) struct MessageBody {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subtype: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bot_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    username: Option<String>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocks: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attachments: Option<Value>,
    pub(super) ts: Ts,
    team: &'static str,
    /// The record's id, which an answer cites.
    client_msg_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_ts: Option<Ts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_user_id: Option<String>,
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

impl MessageBody {
    /// Of a message that has just been posted, with all but its content.
    pub(super) fn new(id: &str, sender: Option<&str>, ts: Ts, parent: Option<Parent>) -> Self {
        let bot = sender.and_then(|name| name.strip_suffix(" (bot)"));
        let (thread_ts, parent_user_id) = parent.map(|one| (one.ts, one.user)).unzip();
        Self {
            kind: "message",
            subtype: bot.map(|_| "bot_message".into()),
            user: sender.filter(|_| bot.is_none()).map(user_id),
            bot_id: bot.map(|name| format!("B{}", code(name))),
            username: bot.or(sender).map(Into::into),
            ts,
            team: TEAM,
            client_msg_id: id.into(),
            thread_ts,
            parent_user_id: parent_user_id.flatten(),
            ..Self::default()
        }
    }

    /// With all but its content, which a write may yet replace.
    pub(super) fn of<'a>(message: &Message<'a>, source: &Source<'a>) -> Self {
        let (record, parent) = (&*message.record, message.parent(source).as_ref().map(Parent::of));
        let body = Self::new(record.id, message.sender().as_deref(), message.ts, parent);
        let thread = summary(&message.replies(&source.enforced()));
        let is_edited = message.reply.is_none() && record.updated != record.created;
        let edits = if is_edited { source.view.edits(record, source.gate) } else { Vec::new() };
        let edit =
            edits.iter().rfind(|edit| edit.changes.iter().any(|change| change.name == "text"));
        let reactions = message.field("reactions").and_then(Value::as_array).into_iter().flatten();
        let reaction = |reaction: &Value| {
            let users =
                Vec::from_iter(value::texts(reaction.get("users")).iter().map(|u| user_id(u)));
            json!({"name": reaction.get("name").unwrap_or(reaction), "count": users.len(), "users": users})
        };
        let file =
            |name: &str| json!({"id": format!("F{}", code(name)), "name": name, "title": name});
        Self {
            subtype: text_of(message.field("subtype")).map(Into::into).or(body.subtype),
            thread_ts: body.thread_ts.or(thread.as_ref().map(|_| message.ts)),
            thread,
            edited: edit.map(|edit| edited(body.user.as_deref(), edit.at)),
            files: value::texts(message.field("files")).iter().map(|name| file(name)).collect(),
            reactions: reactions.map(reaction).collect(),
            ..body
        }
    }

    /// With what the run itself posted, as [`Posted::echo`](super::posted::Posted::echo) has it.
    pub(super) fn with_echo(self, echo: &Value) -> Self {
        Self {
            text: echo["text"].as_str().unwrap_or_default().into(),
            blocks: echo.get("blocks").cloned(),
            attachments: echo.get("attachments").cloned(),
            edited: echo.get("edited").cloned(),
            ..self
        }
    }
}

/// The first message of a reply's thread.
pub(super) struct Parent {
    pub(super) ts: Ts,
    user: Option<String>,
}

impl Parent {
    pub(super) fn of(message: &Message<'_>) -> Self {
        let person = message.sender().filter(|name| !name.ends_with(" (bot)"));
        Self { ts: message.ts, user: person.map(|name| user_id(&name)) }
    }
}

pub(super) fn edited(user: Option<&str>, at: Instant) -> Value {
    json!({"user": user, "ts": Ts(at)})
}

/// The messages of one reply. Notes how much of each record the run has now read.
pub(super) fn show<'a>(
    messages: &[Message<'a>],
    source: &Source<'a>,
    reader: &mut Reader<'_>,
) -> Vec<MessageBody> {
    let mut lacking = BTreeMap::<&ArtifactId, _>::new();
    for message in messages {
        lacking.entry(message.record.id).or_insert_with(|| message.parts()).remove(&message.part());
    }
    let details = lacking
        .into_iter()
        .map(|(id, parts)| (id, memory::detail_without(reader.local(), id, parts)));
    let (details, names) = (BTreeMap::from_iter(details), Names::new(*source));
    let body = |message: &Message<'a>| {
        let (id, text, frame) =
            (message.record.id, message.text(), MessageBody::of(message, source));
        reader.show(&message.record, details[id], message.texts());
        let key = reader.is_written(id).then(|| memo_key(id, message.ts, &text));
        match key.and_then(|key| memory::memo(reader.local(), key)) {
            Some(echo) => frame.with_echo(&echo),
            None => MessageBody { text: names.markup(&text), ..frame },
        }
    };
    messages.iter().map(body).collect()
}

/// A reply's link names its thread too.
pub(super) fn permalink<'a>(message: &Message<'a>, channel: &str, source: &Source<'a>) -> String {
    let place = message.ts.to_string().replace('.', "");
    let thread =
        message.parent(source).map(|parent| format!("?thread_ts={}&cid={channel}", parent.ts));
    format!("https://workspace.invalid/archives/{channel}/p{place}{}", thread.unwrap_or_default())
}

fn summary(replies: &[Message<'_>]) -> Option<ThreadSummary> {
    let latest_reply = replies.last()?.ts;
    let mut seen = BTreeSet::new();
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
