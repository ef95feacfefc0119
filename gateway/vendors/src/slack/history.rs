//! Reads of messages: a history, a thread, and one message's link or reactions.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use asof_gateway::{Reader, Reply, Request, Response};
use asof_policies::Instant;
use asof_sim_services::Among;
use asof_trace::Detail;
use serde::Serialize;
use serde_json::json;

use super::{
    conversation::Workspace,
    error::error,
    ids::{MAX_TS_OFFSET, Ts},
    message::Message,
    named::NamedMessage,
    paging::{self, NextPage, Place},
    render::{MessageBody, permalink, show},
};
use crate::{
    arguments::Args,
    route::{Incoming, reply},
    source::Source,
};

#[derive(Serialize)]
struct Page {
    ok: bool,
    messages: Vec<MessageBody>,
    has_more: bool,
    response_metadata: NextPage,
}

impl Page {
    fn new(messages: Vec<MessageBody>, next: Option<Place>) -> Self {
        Self { ok: true, messages, has_more: next.is_some(), response_metadata: NextPage::at(next) }
    }
}

pub(super) fn history(incoming: &Incoming<'_>) -> Reply<Request> {
    let args = &incoming.args;
    let channel = args.text("channel").ok_or_else(|| error("channel_not_found"))?.into_owned();
    let (size, range) = (args.page_size("limit", 100, 999)?, range(args)?);
    let (oldest, latest) = (*range.start(), *range.end());
    // With only `oldest`, Slack gives the messages closest to it, and pages towards the present.
    let is_forward = oldest.0 != Instant::MIN && latest.0 == Instant::MAX;
    let first = paging::cursor(args, Place::parse)?;
    let (oldest, latest) = match &first {
        Some(first) if is_forward => (first.ts.max(oldest), latest),
        Some(first) => (oldest, first.ts.min(latest)),
        None => (oldest, latest),
    };
    // This is how Slack's documentation reads one message by its `ts`.
    let is_by_ts = args.flag("inclusive") && (size == 1 || oldest == latest);
    incoming.list(incoming.narrowed("channel", &channel), is_by_ts, move |source, reader| {
        let conversation = Workspace::new(source.enforced()).find(&channel);
        let conversation = conversation.ok_or_else(|| error("channel_not_found"))?;
        let workspace = Workspace::new(source);
        // It holds one message more than the page, at which the next page starts.
        let mut found = BTreeMap::<Place, _>::new();
        let pop = if is_forward { BTreeMap::pop_last } else { BTreeMap::pop_first };
        for message in workspace.records(&conversation, latest.0, Among::All).map(Message::of) {
            // Records come in the order of their times, from which that of their `ts` may differ.
            let last = found.keys().next().filter(|_| !is_forward && found.len() > size);
            let (floor, place) = (last.map_or(oldest, |last| last.ts), message.place());
            if floor.0.since(message.record.created) >= MAX_TS_OFFSET {
                break;
            }
            let is_due = |first: &Place| place == *first || (place > *first) == is_forward;
            let is_broadcast =
                message.field("subtype").is_some_and(|kind| kind == "thread_broadcast");
            if (floor..=latest).contains(&message.ts)
                && first.as_ref().is_none_or(is_due)
                && (is_broadcast || message.parent(&source).is_none())
            {
                found.insert(place, message);
                if found.len() > size + 1 {
                    pop(&mut found);
                }
            }
        }
        let next = (found.len() > size).then(|| pop(&mut found)).flatten().map(|(place, _)| place);
        let page = Vec::from_iter(found.into_values().rev());
        reply(&Page::new(show(&page, &source, reader), next))
    })
}

pub(super) fn replies(incoming: &Incoming<'_>) -> Reply<Request> {
    let args = &incoming.args;
    let named = NamedMessage::of(incoming, "ts", "thread_not_found")?;
    let (size, range) = (args.page_size("limit", 1000, 1000)?, range(args)?);
    let first = paging::cursor(args, Place::parse)?;
    read(incoming, named, move |message, source, reader| {
        // The `ts` of a reply gives that reply alone.
        let mut replies = message.replies(&source);
        replies.retain(|reply| range.contains(&reply.ts) && Some(reply.place()) >= first);
        let thread = first.is_none().then_some(message).into_iter().chain(replies);
        let mut page = Vec::from_iter(thread.take(size + 1));
        let next = page.get(size).map(Message::place);
        page.truncate(size);
        reply(&Page::new(show(&page, &source, reader), next))
    })
}

pub(super) fn link(incoming: &Incoming<'_>) -> Reply<Request> {
    let named = NamedMessage::of(incoming, "message_ts", "message_not_found")?;
    read(incoming, named, |message, source, reader| {
        reader.show(&message.record, Detail::Hit, [""; 0]);
        let channel = Workspace::new(source).of_record(&message.record).id;
        let link = permalink(&message, &channel, &source);
        reply(&json!({"ok": true, "channel": channel, "permalink": link}))
    })
}

pub(super) fn reactions(incoming: &Incoming<'_>) -> Reply<Request> {
    incoming.args.refuse(&["file", "file_comment"])?;
    incoming.args.get("timestamp").ok_or_else(|| error("no_item_specified"))?;
    let named = NamedMessage::of(incoming, "timestamp", "message_not_found")?;
    read(incoming, named, |message, source, reader| {
        let channel = Workspace::new(source).of_record(&message.record).id;
        let link = permalink(&message, &channel, &source);
        let mut body = json!(show(&[message], &source, reader).first());
        body["permalink"] = link.into();
        reply(&json!({"ok": true, "type": "message", "channel": channel, "message": body}))
    })
}

fn read(
    incoming: &Incoming<'_>,
    named: NamedMessage,
    answer: impl for<'a> FnOnce(Message<'a>, Source<'a>, &mut Reader<'_>) -> Reply<Response>
    + Send
    + 'static,
) -> Reply<Request> {
    incoming.read(named.find(incoming.accepted()).0, move |source, reader| {
        Some(answer(Workspace::new(source).message(&named.channel, named.ts)?, source, reader))
    })
}

/// What `oldest`, `latest` and `inclusive` leave.
fn range(args: &Args) -> Reply<RangeInclusive<Ts>> {
    let edge = |name: &str| {
        let read = |text: std::borrow::Cow<'_, str>| {
            Ts::parse(&text).ok_or_else(|| error(&format!("invalid_ts_{name}")))
        };
        // Clients send 0 for no bound.
        Ok(args.text(name).map(read).transpose()?.map(|ts| ts.0).filter(|at| at.micros() != 0))
    };
    let margin = Duration::from_micros((!args.flag("inclusive")).into());
    let oldest = edge("oldest")?.map_or(Instant::MIN, |at| at.plus(margin));
    let latest = edge("latest")?.map_or(Instant::MAX, |at| at.minus(margin));
    Ok(Ts(oldest)..=Ts(latest))
}
