//! Who was in a conversation when, from its current members and its join and leave notices.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use asof_policies::Instant;

use super::message::{MessageHistory, Ts, standing};

/// For each account, the spans in which it was a member. Both ends are included.
pub(super) struct Membership<'a>(BTreeMap<&'a str, Vec<(Instant, Instant)>>);

impl<'a> Membership<'a> {
    pub(super) fn of(current: &'a [String], histories: &'a BTreeMap<Ts, MessageHistory>) -> Self {
        let current: BTreeSet<_> = current.iter().map(String::as_str).collect();
        let mut spans: BTreeMap<&str, Vec<(Instant, Instant)>> = BTreeMap::new();
        // For each member so far: when they joined, and their latest message.
        let mut inside: BTreeMap<&str, (Instant, Instant)> = BTreeMap::new();
        for (Ts(at), message) in standing(histories) {
            let Some(user) = message.author() else { continue };
            let joins = message.is(&["channel_join", "group_join"]);
            if joins && let Some(earlier) = inside.remove(user) {
                spans.entry(user).or_default().push(earlier);
            }
            let leaves = message.is(&["channel_leave", "group_leave"]);
            // With no join notice, a current member was there from the start, and so was someone
            // whose first notice is that they left. Anyone else counts from their first message.
            let was_there =
                !joins && !spans.contains_key(user) && (leaves || current.contains(user));
            inside.entry(user).or_insert((if was_there { Instant::MIN } else { at }, at)).1 = at;
            if leaves {
                spans.entry(user).or_default().extend(inside.remove(user));
            }
        }
        for user in current {
            match inside.get_mut(user) {
                Some((_, until)) => *until = Instant::MAX,
                // Someone who left and rejoined at an unknown time gets no further span.
                None => drop(spans.entry(user).or_insert(vec![(Instant::MIN, Instant::MAX)])),
            }
        }
        // For someone who left without a notice, membership ends at their last message.
        inside.into_iter().for_each(|(user, span)| spans.entry(user).or_default().push(span));
        Self(spans)
    }

    /// The times from which the members are others than just before.
    pub(super) fn changes(&self) -> impl Iterator<Item = Instant> {
        let edges = |&(from, until): &(Instant, Instant)| {
            let gone = (until != Instant::MAX).then(|| until.plus(Duration::from_micros(1)));
            [from].into_iter().chain(gone)
        };
        self.0.values().flatten().flat_map(edges)
    }

    pub(super) fn at(&self, time: Instant) -> impl Iterator<Item = &'a str> {
        let is_in = move |spans: &[(Instant, Instant)]| {
            let next = spans.partition_point(|(_, until)| *until < time);
            spans.get(next).is_some_and(|(from, _)| *from <= time)
        };
        self.0.iter().filter(move |(_, spans)| is_in(spans)).map(|(user, _)| *user)
    }
}
