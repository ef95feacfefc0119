//! `conversations.history` and `conversations.replies`.

use std::{cmp::Reverse, ops::RangeInclusive, time::Duration};

use asof_gateway::{Reply, Request};
use asof_policies::Instant;
use serde::Serialize;

use super::{
    conversation::Workspace,
    error::error,
    ids::{MAX_TS_OFFSET, Ts},
    message::{Message, MessageBody},
    paging::{self, NextPage},
};
use crate::{
    arguments::Args,
    route::{Incoming, Target, reply},
    source::Source,
};

#[derive(Serialize)]
struct Page<'a> {
    ok: bool,
    messages: Vec<MessageBody<'a>>,
    has_more: bool,
    response_metadata: NextPage,
}

impl<'a> Page<'a> {
    fn new(messages: Vec<MessageBody<'a>>, next: Option<Ts>) -> Self {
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
    let (oldest, latest) = match paging::cursor(args, Ts::parse)? {
        Some(first) if is_forward => (first.max(oldest), latest),
        Some(first) => (oldest, first.min(latest)),
        None => (oldest, latest),
    };
    // This is how Slack's documentation reads one message by its `ts`.
    let is_by_ts = args.flag("inclusive") && (size == 1 || oldest == latest);
    incoming.list(incoming.narrowed("channel", &channel), is_by_ts, move |source, reader| {
        let conversation = Workspace::new(source.enforced()).find(&channel);
        let conversation = conversation.ok_or_else(|| error("channel_not_found"))?;
        let workspace = Workspace::new(source);
        // Newest first. It holds one message more than the page, at which the next page starts.
        let mut found: Vec<Message<'_>> = Vec::new();
        for message in workspace.records(&conversation, latest.0).map(Message::of) {
            // Records come in the order of their times, from which that of their `ts` may differ.
            let floor = found.get(size).filter(|_| !is_forward).map_or(oldest, |last| last.ts);
            if floor.0.since(message.record.created) >= MAX_TS_OFFSET {
                break;
            }
            let is_broadcast =
                message.field("subtype").is_some_and(|kind| kind == "thread_broadcast");
            if (floor..=latest).contains(&message.ts)
                && (is_broadcast || message.parent(&source).is_none())
            {
                found.insert(
                    found.partition_point(|other| Reverse(other.ts) <= Reverse(message.ts)),
                    message,
                );
                if found.len() > size + 1 {
                    found.remove(if is_forward { 0 } else { size + 1 });
                }
            }
        }
        let next = (found.len() > size).then(|| found.remove(if is_forward { 0 } else { size }).ts);
        let shown = found.iter().map(|message| message.show(&source, reader, false));
        reply(&Page::new(shown.collect(), next))
    })
}

pub(super) fn replies(incoming: &Incoming<'_>) -> Reply<Request> {
    let args = &incoming.args;
    let named = NamedMessage::of(args, "ts", "thread_not_found")?;
    let (size, range) = (args.page_size("limit", 1000, 1000)?, range(args)?);
    let first = paging::cursor(args, Ts::parse)?;
    incoming.read(incoming.look(|source| named.target(source)), move |source, reader| {
        let message = Workspace::new(source).message(&named.channel, named.ts)?;
        let parent = message.parent(&source).unwrap_or(message);
        let mut replies = parent.replies(&source);
        let own =
            |replies: &[Message<'_>]| replies.iter().filter(|one| one.reply.is_some()).count();
        let all_own = own(&replies);
        replies.retain(|reply| range.contains(&reply.ts));
        let has_all_own = own(&replies) == all_own;

        let thread = [parent].into_iter().chain(replies);
        let mut page = Vec::from_iter(thread.filter(|one| Some(one.ts) >= first).take(size + 1));
        let next = page.get(size).map(|next| next.ts);
        page.truncate(size);
        // Paged, the record has been read whole once the last page has.
        let is_whole = has_all_own && next.is_none();
        let shown = page.iter().map(|message| {
            message.show(&source, reader, is_whole && message.record.fields.get("thread").is_none())
        });
        Some(reply(&Page::new(shown.collect(), next)))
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

/// A message as a request names it.
pub(super) struct NamedMessage {
    pub(super) channel: String,
    pub(super) ts: Ts,
    not_found: &'static str,
}

impl NamedMessage {
    /// `ts` is the name of the argument that holds it.
    pub(super) fn of(args: &Args, ts: &str, not_found: &'static str) -> Reply<Self> {
        let channel = args.text("channel").ok_or_else(|| error("channel_not_found"))?.into_owned();
        let ts = args.text(ts).and_then(|text| Ts::parse(&text)).ok_or_else(|| error(not_found))?;
        Ok(Self { channel, ts, not_found })
    }

    /// Its record. A hidden one is found too, so that the gate rules on it as on a fetch of its id.
    pub(super) fn target(&self, source: Source<'_>) -> Target {
        let (visible, all) = (Workspace::new(source), Workspace::new(source.ungated()));
        let hidden = || {
            let message = all.message(&self.channel, self.ts)?;
            // A later reply in a visible record is simply not there yet.
            message.record.denial.map(|_| message)
        };
        let found = visible.message(&self.channel, self.ts).or_else(hidden);
        let unknown =
            || format!("{}@{}", asof_data::text::clip(&self.channel, 100), self.ts).into();
        let not_found = if visible.find(&self.channel).is_some() {
            self.not_found
        } else {
            "channel_not_found"
        };
        Target {
            id: found.map_or_else(unknown, |message| message.record.id.clone()),
            not_found: error(not_found),
        }
    }
}
