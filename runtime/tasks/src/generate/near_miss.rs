//! Finds the events that meet every condition of a rule but one.

use std::collections::BTreeMap;

use asof_data::{Event, LinkRule, value};
use asof_policies::{Instant, same_name};
use asof_sim_services::Link;
use asof_trace::NearMiss;

use super::Generator;

/// How many of the events after a cause are looked at, so that a rule with a long gap stays quick.
const MAX_EVENTS_SCANNED: usize = 500;

/// An event that the rule nearly ties to a cause.
#[derive(Clone, Copy)]
pub(super) struct Miss<'a> {
    pub(super) kind: NearMiss,
    /// The cause, and what the rule does tie it to.
    pub(super) link: Link<'a>,
    pub(super) event: &'a Event,
}

impl<'a> Generator<'a> {
    /// Up to `limit` near misses of one kind, at most one for each of `links`, and in their order.
    /// A neighbour or a rival is looked for after the first `limit` causes only.
    pub(super) fn near_misses(
        &self,
        kind: NearMiss,
        rule: &LinkRule,
        links: &[Link<'a>],
        limit: usize,
    ) -> Vec<Miss<'a>> {
        let miss = |link: &Link<'a>, event: Option<&'a Event>| {
            event.map(|event| Miss { kind, link: *link, event })
        };
        match kind {
            NearMiss::Late => {
                let ever = self.world.links(&LinkRule { max_gap_days: None, ..rule.clone() });
                let ever: BTreeMap<_, _> =
                    ever.iter().filter_map(|link| Some((&link.cause.id, link.effect?))).collect();
                let unanswered = links.iter().filter(|link| link.effect.is_none());
                let late =
                    unanswered.filter_map(|link| miss(link, ever.get(&link.cause.id).copied()));
                late.take(limit).collect()
            }
            NearMiss::Neighbour => {
                let tried = links.iter().take(limit);
                tried.filter_map(|link| miss(link, self.neighbour(rule, link))).collect()
            }
            NearMiss::Rival => {
                let tried = links.iter().filter(|link| link.effect.is_some()).take(limit);
                tried.filter_map(|link| miss(link, self.second_effect(rule, link))).collect()
            }
        }
    }

    /// Whether another event of the effect's type comes between a cause and its effect.
    pub(super) fn is_contested(&self, rule: &LinkRule, cause: &Event, effect: &Event) -> bool {
        self.in_gap(rule, cause).next().is_some_and(|first| first.at < effect.at)
    }

    /// It comes before the cause's own effect, so that the join is all that it fails.
    fn neighbour(&self, rule: &LinkRule, link: &Link<'a>) -> Option<&'a Event> {
        let end = link.effect.map_or(Instant::MAX, |effect| effect.at);
        let mut earlier = self.in_gap(rule, link.cause).take_while(|event| event.at < end);
        earlier.find(|event| share_a_value(link.cause, event))
    }

    /// The next event that follows the cause, so that the cause's own effect is its only rival.
    fn second_effect(&self, rule: &LinkRule, link: &Link<'a>) -> Option<&'a Event> {
        let (cause, first) = (link.cause, link.effect?);
        let mut others = self.in_gap(rule, cause).filter(|event| event.id != first.id);
        others.find(|event| rule.joins(cause, event)).filter(|second| first.at < second.at)
    }

    /// The events of the effect's type after the cause and up to its deadline, in time order.
    fn in_gap(&self, rule: &LinkRule, cause: &Event) -> impl Iterator<Item = &'a Event> {
        let all = self.of_type(&rule.effect_event_type);
        let later = &all[all.partition_point(|event| event.at <= cause.at)..];
        let deadline = rule.deadline(cause).unwrap_or(Instant::MAX);
        later.iter().copied().take(MAX_EVENTS_SCANNED).take_while(move |event| event.at <= deadline)
    }
}

/// Whether two events have a person, a record or a fact in common.
fn share_a_value(a: &Event, b: &Event) -> bool {
    let records = b.references();
    a.actors.iter().any(|actor| b.actors.iter().any(|other| same_name(actor, other)))
        || a.references().iter().any(|id| records.contains(id))
        || a.facts
            .iter()
            .any(|(name, fact)| b.facts.get(name).is_some_and(|other| value::alike(fact, other)))
}
