//! Messages and threads. A reply is an item of its parent's `replies`, or a record with a `thread`.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeSet, rc::Rc};

use asof_data::value;
use asof_policies::Instant;
use asof_sim_services::{Among, Facet, Selection, VisibleRecord};
use serde_json::Value;

use super::{
    conversation::{Conversation, Workspace},
    ids::{MAX_TS_OFFSET, Ts, record_ts, reply_ts},
    paging::Place,
};
use crate::source::{Source, items_of, text_of};

/// A record, or one of the replies in it.
#[derive(Clone)]
pub(super) struct Message<'a> {
    pub(super) record: Rc<VisibleRecord<'a>>,
    /// For a reply in the record: its place in `replies`, and the item.
    pub(super) reply: Option<(usize, &'a Value)>,
    pub(super) ts: Ts,
}

impl<'a> Message<'a> {
    pub(super) fn of(record: VisibleRecord<'a>) -> Self {
        Self { ts: record_ts(record.id, record.created), record: record.into(), reply: None }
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
        items_of(self.record.fields.get("replies"))
    }

    /// The replies that stand in the record itself.
    pub(super) fn own_replies(&self, source: &Source<'_>) -> Vec<Self> {
        let reply = |(slot, item)| {
            let ts = reply_ts(self.record.id, self.ts, slot, source.time_of(item));
            Self { record: self.record.clone(), reply: Some((slot, item)), ts }
        };
        self.kept_replies().map(reply).collect()
    }

    fn kept_replies(&self) -> impl Iterator<Item = (usize, &'a Value)> {
        self.reply_items().iter().enumerate().filter(|(_, item)| item["deleted"] != true)
    }

    /// The first message of its thread. A reply whose parent the run does not see stands alone.
    pub(super) fn parent(&self, source: &Source<'a>) -> Option<Self> {
        if self.reply.is_some() {
            let ts = record_ts(self.record.id, self.record.created);
            return Some(Self { record: self.record.clone(), reply: None, ts });
        }
        let id = self.field("thread")?.as_str().filter(|id| **id != **self.record.id)?;
        source.enforced().record(id).map(Self::of)
    }

    /// Oldest first.
    pub(super) fn replies(&self, source: &Source<'a>) -> Vec<Self> {
        if self.reply.is_some() {
            return Vec::new();
        }
        let mut replies = self.own_replies(source);
        let records = source.having(Facet::Field("thread"), self.record.id);
        replies.extend(records.filter(|one| one.id != self.record.id).map(Self::of));
        replies.sort_by_cached_key(Self::place);
        replies
    }

    pub(super) fn place(&self) -> Place {
        Place { ts: self.ts, id: Reverse(self.record.id.clone()), part: self.part() }
    }

    /// Which of its record's [`Self::parts`] it is.
    pub(super) fn part(&self) -> u64 {
        self.reply.map_or(0, |(slot, _)| slot as u64 + 1)
    }

    /// Its record is read whole with the first message, and each reply that stands in it.
    pub(super) fn parts(&self) -> BTreeSet<u64> {
        self.kept_replies().map(|(slot, _)| slot as u64 + 1).chain([0]).collect()
    }
}

impl<'a> Workspace<'a> {
    /// The message with this `ts` in the conversation that `channel` names.
    pub(super) fn message(&self, channel: &str, ts: Ts) -> Option<Message<'a>> {
        self.records_at(channel, ts).next().map(Message::of).or_else(|| {
            let conversation = self.find(channel)?;
            self.records(&conversation, ts.0, Among::All)
                .flat_map(|one| Message::of(one).own_replies(&self.source))
                .find(|reply| reply.ts == ts)
        })
    }

    /// The records with this `ts`. A world may give two the same microsecond.
    pub(super) fn records_at(
        &self,
        channel: &str,
        ts: Ts,
    ) -> impl Iterator<Item = VisibleRecord<'a>> {
        let conversation = self.find(channel);
        let is_meant = move |one: Conversation| match &conversation {
            Some(found) => one.id == found.id,
            // One that is hidden altogether.
            None => one.id == channel || one.has_name(channel),
        };
        let select = |among, equal| {
            self.source.view.select(&Selection {
                latest: ts.0,
                among,
                ..self.source.selection(equal)
            })
        };
        let at_ts = vec![(Facet::MessageTime, vec![ts.0.micros().to_string()])];
        select(Among::World, Vec::new())
            .take_while(move |listed| ts.0.since(listed.created) < MAX_TS_OFFSET)
            .filter(move |listed| record_ts(listed.id, listed.created) == ts)
            .chain(select(Among::Added, at_ts))
            .filter_map(|listed| self.source.record(listed.id))
            .filter(move |record| is_meant(self.of_record(record)))
    }
}
