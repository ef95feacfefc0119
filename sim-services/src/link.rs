//! The pairs of events that a rule links.

use std::collections::HashMap;

use asof_data::{Comparable, Event, Join, LinkRule, Meaning};
use asof_policies::Instant;

use crate::UngatedWorld;

/// A cause, and the effect that a rule links it to.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    pub cause: &'a Event,
    pub effect: Option<&'a Event>,
    /// An event of the effect's type joins the cause, but came no later than it.
    pub joined_earlier: bool,
}

impl UngatedWorld {
    /// Each cause that the rule applies to, with its effect if it has one.
    pub fn links<'a>(&'a self, rule: &LinkRule) -> Vec<Link<'a>> {
        let keys = |event: &Event, path: Option<&String>| -> Vec<Meaning> {
            let values = path.map_or(vec![Comparable::of_text("")], |path| event.comparables(path));
            values.into_iter().map(Comparable::into_meaning).collect()
        };
        let by = |join: Option<&Join>| {
            let mut effects: HashMap<Meaning, Vec<&Event>> = HashMap::new();
            for effect in self.events_of(&rule.effect_event_type) {
                keys(effect, join.map(|join| &join.effect))
                    .into_iter()
                    .for_each(|key| effects.entry(key).or_default().push(effect));
            }
            effects
        };
        // Effects by the join that tells them apart best, so that a cause meets only likely ones.
        let best = rule
            .join
            .iter()
            .map(|join| (Some(&join.cause), by(Some(join))))
            .max_by_key(|(_, effects)| effects.len());
        let (path, effects) = best.unwrap_or_else(|| (None, by(None)));
        let link = |cause: &'a Event| {
            let (mut effect, mut joined_earlier) = (None::<&Event>, false);
            let deadline = rule.deadline(cause).unwrap_or(Instant::MAX);
            for list in keys(cause, path).iter().filter_map(|key| effects.get(key)) {
                let (earlier, later) = list.split_at(list.partition_point(|e| e.at <= cause.at));
                joined_earlier |= earlier.iter().any(|e| e.id != cause.id && rule.joins(cause, e));
                let mut in_time = later.iter().take_while(|e| e.at <= deadline);
                let first = in_time.find(|e| rule.joins(cause, e)).copied();
                effect = effect.into_iter().chain(first).min_by_key(|e| (e.at, &e.id));
            }
            Link { cause, effect, joined_earlier }
        };
        self.events_of(&rule.cause_event_type)
            .filter(|event| rule.applies_to(event))
            .map(link)
            .collect()
    }
}
