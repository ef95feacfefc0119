//! `chat.postMessage`, `chat.update`, `chat.delete` and the reactions.

use asof_data::value;
use asof_formats::slack::markup::escaped;
use asof_gateway::{Reply, Request};
use asof_policies::{Instant, same_name};
use asof_sim_services::{Step, WriteRequest};
use serde_json::{Map, Value, json};

use super::{
    conversation::Workspace,
    error::error,
    ids::{record_ts, reply_ts, user_id},
    message::Message,
    named::NamedMessage,
    names::Names,
    posted::{Posted, memo_key},
    render::{MessageBody, Parent, edited},
};
use crate::{
    memory,
    route::{Incoming, Write},
    source::Source,
};

pub(super) fn post(incoming: &Incoming<'_>) -> Reply<Request> {
    if incoming.args.get("thread_ts").is_some() {
        return post_reply(incoming);
    }
    let source = incoming.committed();
    let write = || {
        let (workspace, actor) = (Workspace::new(source), source.actor());
        let conversation = incoming.args.text("channel").and_then(|given| workspace.find(&given));
        let conversation = conversation.ok_or_else(|| error("channel_not_found"))?;
        let posted = Posted::of(&incoming.args, &Value::Null, &Names::new(source))?;
        let text = &posted.shown;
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
                let args = json!({"to": Vec::from_iter(to), "text": text});
                incoming.verb("direct_message", None, args)
            }
        };
        Ok(sent(step, posted, conversation.id, |source, id, at, _| {
            MessageBody::new(id, Some(source.actor()), record_ts(id, at), None)
        }))
    };
    incoming.write(None, written(incoming), write())
}

fn post_reply(incoming: &Incoming<'_>) -> Reply<Request> {
    let named = NamedMessage::of(incoming, "thread_ts", "thread_not_found")?;
    let source = incoming.accepted();
    let ((mut target, message), workspace) = (named.find(source), Workspace::new(source));
    let write = message.and_then(|message| {
        incoming.args.refuse(&["reply_broadcast"])?;
        let posted = Posted::of(&incoming.args, &Value::Null, &Names::new(source))?;
        let parent = message.parent(&source).unwrap_or(message);
        target.id = parent.record.id.clone();
        let conversation = workspace.of_record(&parent.record);
        if workspace.has_left(&conversation) {
            return Err(error("not_in_channel"));
        }
        let (slot, parent) = (parent.reply_items().len(), Parent::of(&parent));
        let step = incoming.verb("reply", Some(&target.id), json!({"text": posted.shown}));
        Ok(sent(step, posted, conversation.id, move |source, id, at, _| {
            let ts = reply_ts(id, parent.ts, slot, Some(at));
            MessageBody::new(id, Some(source.actor()), ts, Some(parent))
        }))
    });
    incoming.write(Some(target), written(incoming), write)
}

pub(super) fn update(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, "ts", written(incoming), |message, source, channel| {
        if !is_from(message, source.actor()) {
            return Err(error("cant_update_message"));
        }
        incoming.args.refuse(&["reply_broadcast", "file_ids"])?;
        let (text, frame) = (message.text(), MessageBody::of(message, source));
        let key = memo_key(message.record.id, message.ts, &text);
        let earlier = memory::memo(incoming.context.local(), key);
        let earlier = earlier.unwrap_or_else(|| json!({"text": escaped(&text)}).into());
        let posted = Posted::of(&incoming.args, &earlier, &Names::new(*source))?;
        let step = own(set(message, "text", posted.shown.as_str().into()));
        Ok(sent(step, posted, channel, |source, _, at, echo| {
            echo["edited"] = edited(Some(&user_id(source.actor())), at);
            frame
        }))
    })
}

/// A post or an update. The run's later reads of the message show the same as its reply. `frame` gets the
/// record's id, the time of the write, and the echo.
fn sent(
    step: Step,
    Posted { shown, unstored, mut echo }: Posted,
    channel: String,
    frame: impl FnOnce(Source<'_>, &str, Instant, &mut Value) -> MessageBody + Send + 'static,
) -> Write {
    Write {
        steps: vec![Step { unstored, ..step }],
        answer: Box::new(move |source, reader, id, at| {
            let message = frame(source, id, at, &mut echo).with_echo(&echo);
            let (ts, text) = (message.ts, echo.get("edited").map(|_| echo["text"].clone()));
            memory::keep_memo(reader.local(), memo_key(id, ts, &shown), echo);
            let mut body = json!({"ok": true, "channel": channel, "ts": ts, "message": message});
            text.into_iter().for_each(|text| body["text"] = text);
            body
        }),
    }
}

pub(super) fn delete(incoming: &Incoming<'_>) -> Reply<Request> {
    change(incoming, "ts", Value::Null, |message, source, channel| {
        let write = match message.reply {
            _ if !is_from(message, source.actor()) => return Err(error("cant_delete_message")),
            // It keeps its place, from which the later replies have their `ts`.
            Some((slot, _)) => replace_reply(message, slot, json!({"deleted": true})),
            None => WriteRequest::Delete { target: message.record.id.clone() },
        };
        Ok(answered(write, json!({"ok": true, "channel": channel, "ts": message.ts})))
    })
}

pub(super) fn react(incoming: &Incoming<'_>, adds: bool) -> Reply<Request> {
    incoming.args.get("timestamp").ok_or_else(|| error("no_item_specified"))?;
    let name = incoming.args.text("name").unwrap_or_default();
    let is_allowed = |c: char| c.is_alphanumeric() || "_+-':".contains(c);
    change(incoming, "timestamp", json!(name), |message, source, _| {
        let actor: &str = source.actor();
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
        Ok(answered(
            set(message, "reactions", (!all.is_empty()).then_some(all).into()),
            json!({"ok": true}),
        ))
    })
}

/// A write to the message that the argument `ts` names. `plan` gets the message and its
/// conversation's id.
fn change(
    incoming: &Incoming<'_>,
    ts: &str,
    written: Value,
    plan: impl for<'a> FnOnce(&Message<'a>, &Source<'a>, String) -> Reply<Write>,
) -> Reply<Request> {
    let source = incoming.accepted();
    let (target, message) = NamedMessage::of(incoming, ts, "message_not_found")?.find(source);
    let write = message.and_then(|message| {
        plan(&message, &source, Workspace::new(source).of_record(&message.record).id)
    });
    incoming.write(Some(target), written, write)
}

fn own(request: WriteRequest) -> Step {
    Step { checked: asof_sim_services::Checked::AsCode, ..request.into() }
}

fn answered(request: WriteRequest, answer: Value) -> Write {
    Write { steps: vec![own(request)], answer: Box::new(|_, _, _, _| answer) }
}

fn written(incoming: &Incoming<'_>) -> Value {
    Posted::written(&incoming.args, &Names::new(incoming.committed()))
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
    let of_text = || Map::from_iter([("text".into(), item.clone())]);
    let mut reply = item.as_object().cloned().unwrap_or_else(of_text);
    reply.insert(name.to_owned(), value);
    reply.retain(|_, value| !value.is_null());
    replace_reply(message, slot, reply.into())
}

fn replace_reply(message: &Message<'_>, slot: usize, reply: Value) -> WriteRequest {
    let mut replies = message.reply_items().to_vec();
    replies.splice(slot..=slot, [reply]);
    set(&Message { reply: None, ..message.clone() }, "replies", replies.into())
}
