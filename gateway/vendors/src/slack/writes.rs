//! `chat.postMessage`, `chat.update`, `chat.delete` and the reactions.

use asof_data::value;
use asof_gateway::{Reply, Request};
use asof_policies::same_name;
use asof_sim_services::{Step, WriteRequest};
use asof_trace::Code;
use serde_json::{Map, Value, json};

use super::{
    conversation::Workspace,
    error::error,
    history::NamedMessage,
    ids::Ts,
    markup,
    message::{Message, MessageBody},
};
use crate::route::{Incoming, Write};

const MAX_TEXT_CHARACTERS: usize = 40_000;

pub(super) fn post(incoming: &Incoming<'_>) -> Reply<Request> {
    if incoming.args.get("thread_ts").is_some() {
        return post_reply(incoming);
    }
    let text = written(incoming);
    let write = incoming.look_at_committed(|source| {
        let (workspace, actor) = (Workspace::new(source), source.actor());
        let conversation = incoming.args.text("channel").and_then(|given| workspace.find(&given));
        let conversation = conversation.ok_or_else(|| error("channel_not_found"))?;
        let text = checked(&text)?;
        let step = match &conversation.people {
            None if workspace.has_left(&conversation) => return Err(error("not_in_channel")),
            None => Step {
                audience: workspace.audience(&conversation),
                ..incoming.verb("post", None, json!({"channel": conversation.name, "text": text}))
            },
            Some(people) if !people.iter().any(|name| same_name(name, actor)) => {
                return Err(error("not_in_channel"));
            }
            Some(people) => {
                let to = people.iter().filter(|name| people.len() == 1 || !same_name(name, actor));
                incoming.verb(
                    "direct_message",
                    None,
                    json!({"to": Vec::from_iter(to), "text": text}),
                )
            }
        };
        Ok(Write {
            steps: vec![step],
            answer: Box::new(move |source, id, at| {
                let ts = Ts::of_record(id, at);
                let message = MessageBody::new(id, Some(source.actor()), text.into(), ts);
                json!({"ok": true, "channel": conversation.id, "ts": ts, "message": message})
            }),
        })
    });
    incoming.write(None, text.into(), write)
}

fn post_reply(incoming: &Incoming<'_>) -> Reply<Request> {
    if incoming.args.flag("reply_broadcast") {
        return Err(Code::Unsupported.because("`reply_broadcast` is not supported"));
    }
    let (named, text) =
        (NamedMessage::of(&incoming.args, "thread_ts", "thread_not_found")?, written(incoming));
    let (target, write) = incoming.look(|source| {
        let (mut target, workspace) = (named.target(source), Workspace::new(source));
        let message = workspace.message(&named.channel, named.ts).ok_or(target.not_found.clone());
        let write = message.and_then(|message| {
            let (parent, text) = (message.parent(&source).unwrap_or(message), checked(&text)?);
            target.id = parent.record.id.clone();
            let conversation = workspace.of_record(&parent.record);
            if workspace.has_left(&conversation) {
                return Err(error("not_in_channel"));
            }
            let (channel, thread_ts) = (conversation.id, parent.ts);
            let slot = parent.reply_items().len();
            Ok(Write {
                steps: vec![incoming.verb("reply", Some(&target.id), json!({"text": text}))],
                answer: Box::new(move |source, id, at| {
                    let ts = Ts::of_reply(id, thread_ts, slot, Some(at));
                    let mut message = MessageBody::new(id, Some(source.actor()), text.into(), ts);
                    message.thread_ts = Some(thread_ts);
                    json!({"ok": true, "channel": channel, "ts": ts, "message": message})
                }),
            })
        });
        (target, write)
    });
    incoming.write(Some(target), text.into(), write)
}

pub(super) fn update(incoming: &Incoming<'_>) -> Reply<Request> {
    let text = written(incoming);
    change(incoming, "ts", &text, |message, actor, channel| {
        if !is_from(message, actor) {
            return Err(error("cant_update_message"));
        }
        let (text, ts) = (checked(&text)?, message.ts);
        let body =
            json!(MessageBody::new(message.record.id, Some(actor), text.as_str().into(), ts));
        let answer = json!({"ok": true, "channel": channel, "ts": ts, "text": body["text"], "message": body});
        Ok((set(message, "text", text.into()), answer))
    })
}

pub(super) fn delete(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, "ts", "", |message, actor, channel| {
        let write = match message.reply {
            _ if !is_from(message, actor) => return Err(error("cant_delete_message")),
            // It keeps its place, from which the later replies have their `ts`.
            Some((slot, _)) => replace_reply(message, slot, json!({"deleted": true})),
            None => WriteRequest::Delete { target: message.record.id.clone() },
        };
        Ok((write, json!({"ok": true, "channel": channel, "ts": message.ts})))
    })
}

pub(super) fn add_reaction(incoming: &Incoming<'_>) -> Reply<Request> {
    react(incoming, true)
}

pub(super) fn remove_reaction(incoming: &Incoming<'_>) -> Reply<Request> {
    react(incoming, false)
}

fn react(incoming: &Incoming<'_>, adds: bool) -> Reply<Request> {
    if incoming.args.get("timestamp").is_none() {
        return Err(error("no_item_specified"));
    }
    let name = incoming.args.text("name").unwrap_or_default();
    let is_allowed = |c: char| c.is_alphanumeric() || "_+-':".contains(c);
    change(incoming, "timestamp", &name, |message, actor, _| {
        if !(1..=100).contains(&name.len())
            || !name.chars().all(is_allowed)
            || name.starts_with(':')
        {
            return Err(error("invalid_name"));
        }
        let mut all =
            message.field("reactions").and_then(Value::as_array).cloned().unwrap_or_default();
        let place = all.iter().position(|reaction| reaction["name"] == *name).unwrap_or(all.len());
        let before = all.get(place).and_then(|reaction| reaction.get("users"));
        let mut users = Vec::from_iter(value::texts(before).into_iter().map(String::from));
        if users.iter().any(|user| same_name(user, actor)) == adds {
            return Err(error(if adds { "already_reacted" } else { "no_reaction" }));
        }
        users.retain(|user| !same_name(user, actor));
        users.extend(adds.then(|| actor.to_owned()));
        let after = (!users.is_empty()).then(|| json!({"name": name, "users": users}));
        all.splice(place..(place + 1).min(all.len()), after);
        Ok((
            set(message, "reactions", (!all.is_empty()).then_some(all).into()),
            json!({"ok": true}),
        ))
    })
}

/// A write to the message that the argument `ts` names. `plan` gets the message, the actor and the
/// conversation's id, and gives the write and the reply.
fn change(
    incoming: &Incoming<'_>,
    ts: &str,
    written: &str,
    plan: impl FnOnce(&Message<'_>, &str, &str) -> Reply<(WriteRequest, Value)>,
) -> Reply<Request> {
    let named = NamedMessage::of(&incoming.args, ts, "message_not_found")?;
    let (target, write) = incoming.look(|source| {
        let (target, workspace) = (named.target(source), Workspace::new(source));
        let message = workspace.message(&named.channel, named.ts).ok_or(target.not_found.clone());
        let write = message.and_then(|message| {
            let (request, answer) =
                plan(&message, source.actor(), &workspace.of_record(&message.record).id)?;
            let step = Step { is_vendors_own: true, ..request.into() };
            Ok(Write { steps: vec![step], answer: Box::new(|_, _, _| answer) })
        });
        (target, write)
    });
    incoming.write(Some(target), written.into(), write)
}

fn written(incoming: &Incoming<'_>) -> String {
    incoming.look_at_committed(|source| markup::written(&incoming.args, &Workspace::new(source)))
}

fn checked(text: &str) -> Reply<String> {
    match text.chars().count() {
        0 => Err(error("no_text")),
        1..=MAX_TEXT_CHARACTERS => Ok(text.to_owned()),
        _ => Err(error("msg_too_long")),
    }
}

fn is_from(message: &Message<'_>, actor: &str) -> bool {
    message.sender().is_some_and(|sender| same_name(&sender, actor))
}

/// Sets one field of the record, or of the reply in it.
fn set(message: &Message<'_>, name: &str, value: Value) -> WriteRequest {
    let Some((slot, item)) = message.reply else {
        let fields = Map::from_iter([(name.to_owned(), value)]);
        return WriteRequest::Update { target: message.record.id.clone(), fields };
    };
    let mut reply = item
        .as_object()
        .cloned()
        .unwrap_or_else(|| Map::from_iter([("text".into(), item.clone())]));
    reply.insert(name.to_owned(), value);
    reply.retain(|_, value| !value.is_null());
    replace_reply(message, slot, reply.into())
}

fn replace_reply(message: &Message<'_>, slot: usize, reply: Value) -> WriteRequest {
    let mut replies = message.reply_items().to_vec();
    replies.splice(slot..=slot, [reply]);
    let fields = Map::from_iter([("replies".to_owned(), replies.into())]);
    WriteRequest::Update { target: message.record.id.clone(), fields }
}
