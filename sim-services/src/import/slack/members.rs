//! Who was in a conversation when, from today's members and the notices of joining and leaving.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::Instant;

use super::message::{Life, Ts};

/// For each account, the spans in which it was a member. Both ends are included.
pub(super) struct Members<'a>(BTreeMap<&'a str, Vec<(Instant, Instant)>>);

impl<'a> Members<'a> {
    pub(super) fn of(today: &'a [String], lives: &'a BTreeMap<Ts, Life>) -> Self {
        let today: BTreeSet<_> = today.iter().map(String::as_str).collect();
        let mut spans: BTreeMap<&str, Vec<(Instant, Instant)>> = BTreeMap::new();
        // Those who are in, since when, and when they were last seen to be.
        let mut inside: BTreeMap<&str, (Instant, Instant)> = BTreeMap::new();
        for (Ts(at), message) in lives.iter().filter_map(|(ts, l)| Some((*ts, l.today.as_ref()?))) {
            let Some(user) = message.user.as_deref() else { continue };
            let joins = message.is(&["channel_join", "group_join"]);
            if joins && let Some(earlier) = inside.remove(user) {
                spans.entry(user).or_default().push(earlier);
            }
            let leaves = message.is(&["channel_leave", "group_leave"]);
            // With no notice of joining, a member of today was there from the start, as was one
            // who only leaves. Anyone else counts from their first message.
            let was_there = !joins && !spans.contains_key(user) && (leaves || today.contains(user));
            inside.entry(user).or_insert((if was_there { Instant::MIN } else { at }, at)).1 = at;
            if leaves {
                spans.entry(user).or_default().extend(inside.remove(user));
            }
        }
        for user in today {
            match inside.get_mut(user) {
                Some((_, until)) => *until = Instant::MAX,
                // One who left and is back, at a time unknown, is not let in again.
                None => drop(spans.entry(user).or_insert(vec![(Instant::MIN, Instant::MAX)])),
            }
        }
        // Whoever is gone without a notice was last surely there at their last message.
        inside.into_iter().for_each(|(user, span)| spans.entry(user).or_default().push(span));
        Self(spans)
    }

    pub(super) fn at(&self, time: Instant) -> impl Iterator<Item = &'a str> {
        let is_in = move |spans: &[(Instant, Instant)]| {
            let next = spans.partition_point(|(_, until)| *until < time);
            spans.get(next).is_some_and(|(from, _)| *from <= time)
        };
        self.0.iter().filter(move |(_, spans)| is_in(spans)).map(|(user, _)| *user)
    }
}
