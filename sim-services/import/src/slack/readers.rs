//! Who could read a conversation when. In Slack its members read all of it, and nobody else any.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use asof_policies::Instant;

use super::{
    listing::ConversationKind,
    members::Membership,
    message::{Message, MessageHistory, Ts, standing},
};

/// A record lists its readers anew at each change. This many names in all bound one conversation.
const MAX_LISTED_NAMES: usize = 20_000_000;

/// The actors who read a conversation, or `None` while it is public.
pub(super) type Audience<'a> = Option<BTreeSet<&'a String>>;

/// A conversation's audience, by the time from which it held.
pub(super) struct Readers<'a> {
    since: BTreeMap<Instant, Audience<'a>>,
    /// It changes too often for each message to follow it.
    pub(super) is_too_long: bool,
}

impl<'a> Readers<'a> {
    /// `people` are the actors, by their accounts.
    pub(super) fn of(
        kind: ConversationKind,
        members: &Membership<'_>,
        histories: &BTreeMap<Ts, MessageHistory>,
        people: &'a BTreeMap<String, String>,
    ) -> Self {
        let is_public = publicity(kind, histories);
        let times = members.changes().chain(is_public.keys().copied());
        let mut since = BTreeMap::<_, Audience<'a>>::new();
        for at in BTreeSet::from_iter(times) {
            let is_private = is_public.range(..=at).next_back().is_none_or(|(_, public)| !public);
            let audience =
                is_private.then(|| members.at(at).filter_map(|id| people.get(id)).collect());
            if since.last_key_value().is_none_or(|(_, last)| *last != audience) {
                since.insert(at, audience);
            }
        }
        let posted = Vec::from_iter(histories.keys().map(|ts| ts.0));
        let names = since.iter().map(|(at, audience)| {
            posted.partition_point(|time| time < at) * audience.as_ref().map_or(1, BTreeSet::len)
        });
        Self { is_too_long: names.sum::<usize>() > MAX_LISTED_NAMES, since }
    }

    pub(super) fn was_ever_public(&self) -> bool {
        self.since.values().any(Option::is_none)
    }

    pub(super) fn at(&self, time: Instant) -> Option<&BTreeSet<&'a String>> {
        self.since.range(..=time).next_back()?.1.as_ref()
    }

    /// Each audience of a message, with the time from which it holds.
    pub(super) fn of_message(&self, posted: Instant) -> Vec<(Instant, Audience<'a>)> {
        let later = self.since.range((Bound::Excluded(posted), Bound::Unbounded));
        let first = self.at(posted).cloned();
        if !self.is_too_long {
            let later = later.map(|(at, audience)| (*at, audience.clone()));
            return [(posted, first)].into_iter().chain(later).collect();
        }
        // Too few readers rather than too many: those who are there now, and at the end.
        let last = self.since.last_key_value().and_then(|(_, audience)| audience.as_ref());
        let stayed = match (first, last) {
            (Some(first), Some(last)) => Some(&first & last),
            (first, last) => first.or(last.cloned()),
        };
        vec![(posted, stayed)]
    }
}

/// Whether it is public, from each conversion on. It is only if what comes next agrees: a notice
/// that it was made private, or the list that names it today.
fn publicity(
    kind: ConversationKind,
    histories: &BTreeMap<Ts, MessageHistory>,
) -> BTreeMap<Instant, bool> {
    let conversion = |(ts, message): (Ts, &Message)| match message.subtype.as_deref()? {
        "channel_convert_to_public" => Some((ts.0, true)),
        "channel_convert_to_private" => Some((ts.0, false)),
        _ => None,
    };
    let (mut spans, mut ends_public) = (BTreeMap::new(), kind == ConversationKind::Public);
    for (at, starts_public) in standing(histories).rev().filter_map(conversion) {
        spans.insert(at, starts_public && ends_public);
        ends_public = !starts_public;
    }
    spans.insert(Instant::MIN, ends_public);
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_a_message_has_fewer_readers_and_never_more() {
        let [ann, bo, cy] = ["ann", "bo", "cy"].map(String::from);
        let (start, later) = (Instant::from_micros(1), Instant::from_micros(9));
        let changes = [(start, Some([&ann, &bo].into())), (later, Some([&bo, &cy].into()))];
        let readers = |is_too_long| Readers { since: changes.clone().into(), is_too_long };
        assert_eq!(readers(false).of_message(start), changes);
        assert_eq!(readers(true).of_message(start), [(start, Some([&bo].into()))]);
    }
}
