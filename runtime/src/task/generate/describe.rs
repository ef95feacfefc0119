//! Names an event so that only it fits, and so that it can be found.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{DayEdge, Instant, folded};
use asof_sim_services::{Event, Gate, Query, Search, View, value, words};
use serde_json::Value;

use super::{Dropped, Generator};
use crate::task::Description;

const MOST_FACTS_TRIED: usize = 8;
const MOST_FACTS_TOLD: u32 = 3;
const LONGEST_FACT: usize = 200;
/// An agent may have to fetch every hit of a search, and has two such searches in 200 calls.
const MOST_HITS: usize = 40;

impl<'a> Generator<'a> {
    /// By type, actors and as few facts as single it out, preferring those that `beside` lacks.
    pub(super) fn describe(
        &self,
        event: &Event,
        dated: bool,
        beside: Option<&Description>,
    ) -> Result<Description, Dropped> {
        let zone = self.world.config.timezone;
        let bare = Description {
            kind: event.kind.clone(),
            actors: event.actors.clone(),
            facts: Default::default(),
            date: dated.then(|| event.at.date_in(zone)),
        };
        let mut rivals = self.resembling(event);
        rivals.retain(|other| other.id != event.id && bare.fits(other, zone));

        let taboo = self.join_values(event);
        let tellable = event.facts.iter().filter(|(_, fact)| self.may_tell(fact, &taboo));
        let mut tellable: Vec<_> = tellable.collect();
        // Where A and B show the same fact, its being equal or not may hint at the label.
        tellable
            .sort_by_key(|(name, _)| beside.is_some_and(|other| other.facts.contains_key(*name)));
        tellable.truncate(MOST_FACTS_TRIED);
        let mut subsets: Vec<u32> = (0..1_u32 << tellable.len())
            .filter(|set| set.count_ones() <= MOST_FACTS_TOLD)
            .collect();
        subsets.sort_by_key(|set| set.count_ones());
        let with = |set: u32| {
            let facts = tellable.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
            let facts = facts.map(|(_, (name, fact))| ((*name).clone(), (*fact).clone())).collect();
            Description { facts, ..bare.clone() }
        };
        let mut descriptions = subsets.into_iter().map(with);
        descriptions
            .find(|told| !rivals.iter().any(|rival| told.fits(rival, zone)))
            .ok_or(Dropped::Ambiguous)
    }

    /// The events of the same type that have its rarest actor, so that not all need be looked at.
    fn resembling(&self, event: &Event) -> Vec<&'a Event> {
        let all = self.of_type(&event.kind);
        let mut known = self.by_actor.borrow_mut();
        let by_actor = known.entry(event.kind.clone()).or_insert_with(|| {
            let mut by_actor: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (actor, other) in
                all.iter().flat_map(|other| other.actors.iter().map(|actor| (actor, *other)))
            {
                by_actor.entry(folded(actor)).or_default().push(other);
            }
            by_actor
        });
        let shared = event.actors.iter().filter_map(|actor| by_actor.get(&folded(actor)));
        shared.map(Vec::as_slice).min_by_key(|events| events.len()).unwrap_or(all).to_vec()
    }

    /// The ids and join values of an event, in lower case.
    fn join_values(&self, event: &Event) -> BTreeSet<String> {
        let config = &self.world.config;
        let rules = config
            .causal_rules
            .iter()
            .map(|r| &r.rule)
            .chain(config.silence_rules.iter().map(|r| &r.rule));
        let paths = rules.flat_map(|rule| {
            let causes = rule
                .join
                .iter()
                .filter(|_| rule.cause_event_type == event.kind)
                .map(|join| &*join.cause);
            causes.chain(
                rule.join
                    .iter()
                    .filter(|_| rule.effect_event_type == event.kind)
                    .map(|join| &*join.effect),
            )
        });
        paths
            .chain(["id", "artifact_ids"])
            .flat_map(|path| event.values(path))
            .map(|v| v.to_lowercase())
            .collect()
    }

    fn may_tell(&self, fact: &Value, taboo: &BTreeSet<String>) -> bool {
        value::text(fact).is_some_and(|text| {
            let lower = text.to_lowercase();
            let is_time =
                || Instant::parse(&text, self.world.config.timezone, DayEdge::End).is_ok();
            text.len() <= LONGEST_FACT
                && !words(&text).is_empty()
                && !taboo.iter().any(|value| value::mentions(&lower, value))
                && self.world.named_in(&text).is_empty()
                && !is_time()
        })
    }

    /// Whether the search that the description suggests has few enough hits.
    pub(super) fn findable(&self, told: &Description, view: View<'_>) -> Result<(), Dropped> {
        let edge =
            |edge| Instant::parse(told.date.as_ref()?, self.world.config.timezone, edge).ok();
        let search = Search {
            query: Query::parse(&told.query()),
            actor: told.actors.first().cloned(),
            from: edge(DayEdge::Start),
            to: edge(DayEdge::End),
            subsystem: None,
        };
        narrow(view, &search)
    }
}

pub(super) fn narrow(view: View<'_>, search: &Search) -> Result<(), Dropped> {
    let page = view.search(search, None, MOST_HITS, Gate::Enforce);
    if page.is_ok_and(|page| page.next.is_none()) { Ok(()) } else { Err(Dropped::TooBroad) }
}
