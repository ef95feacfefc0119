//! Describes an event so that no other event matches, and so that a search can find it.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Event, Query, number, value, words};
use asof_policies::{DayEdge, Instant, folded};
use asof_sim_services::{Cursor, Search, View};
use asof_trace::Description;
use serde_json::{Map, Value};

use super::{Dropped, Generator};

const MAX_FACTS_TRIED: usize = 8;
const MAX_FACTS_SHOWN: u32 = 3;
const MAX_FACT_BYTES: usize = 200;
/// An agent may have to fetch every hit of a search, and has two such searches in 200 calls.
const MAX_SEARCH_HITS: usize = 40;
/// The `limit` of a reference solution's searches.
pub(super) const PAGE_HITS: usize = 50;

impl<'a> Generator<'a> {
    /// Describes an event by its type, its actors and the fewest facts that make it unique. Prefers
    /// facts that the description of `other_event` does not show.
    pub(super) fn describe(
        &self,
        event: &Event,
        dated: bool,
        other_event: Option<&Description>,
    ) -> Result<Description, Dropped> {
        let zone = self.world.config.timezone;
        let bare = Description {
            kind: event.kind.clone(),
            actors: event.actors.clone(),
            facts: Default::default(),
            date: dated.then(|| event.at.date_in(zone)),
        };
        let mut similar = self.similar_events(event);
        similar.retain(|other| other.id != event.id && bare.fits(other, zone));

        let revealing = self.join_values(event);
        // The question may go to any role, and must not tell it a hidden field.
        let public = self.world.without_hidden_facts(event);
        let facts: Map<_, _> = public
            .facts
            .iter()
            .map(|(name, fact)| (name.clone(), number::canonical(fact)))
            .collect();
        let showable = facts.iter().filter(|(_, fact)| self.may_show(fact, &revealing));
        let mut showable: Vec<_> = showable.collect();
        // Where A and B show the same fact, its being equal or not may hint at the label.
        showable.sort_by_key(|(name, _)| {
            other_event.is_some_and(|other| other.facts.contains_key(*name))
        });
        showable.truncate(MAX_FACTS_TRIED);
        let mut subsets: Vec<u32> = (0..1_u32 << showable.len())
            .filter(|set| set.count_ones() <= MAX_FACTS_SHOWN)
            .collect();
        subsets.sort_by_key(|set| set.count_ones());
        let with = |set: u32| {
            let facts = showable.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
            let facts = facts.map(|(_, (name, fact))| ((*name).clone(), (*fact).clone())).collect();
            Description { facts, ..bare.clone() }
        };
        let mut descriptions = subsets.into_iter().map(with);
        descriptions
            .find(|description| !similar.iter().any(|other| description.fits(other, zone)))
            .ok_or(Dropped::Ambiguous)
    }

    /// The events of the same type that share this event's rarest actor. No other event can match
    /// its description.
    fn similar_events(&self, event: &Event) -> Vec<&'a Event> {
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
        let paths = self.rules().flat_map(|rule| {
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

    /// Whether a fact may appear in a question: it is short, searchable text that gives away no id,
    /// join value or time.
    fn may_show(&self, fact: &Value, revealing: &BTreeSet<String>) -> bool {
        value::text(fact).is_some_and(|text| {
            let lower = text.to_lowercase();
            let is_time =
                || Instant::parse(&text, self.world.config.timezone, DayEdge::End).is_ok();
            text.len() <= MAX_FACT_BYTES
                && !words(&text).is_empty()
                && !revealing.iter().any(|value| value::mentions(&lower, value))
                && self.world.named_in(&text).is_empty()
                && !is_time()
        })
    }

    /// Whether the search that the description suggests has few enough hits.
    pub(super) fn check_findable(
        &self,
        description: &Description,
        view: View<'_>,
    ) -> Result<(), Dropped> {
        check_hit_count(view, &self.search_for(description))
    }

    /// The arguments for each page of the search that the description suggests.
    pub(super) fn search_pages(&self, description: &Description, view: View<'_>) -> Vec<Value> {
        let search = self.search_for(description);
        let next = |after: Option<&Cursor>| view.preview_search(&search, after, PAGE_HITS).next;
        let later = std::iter::successors(next(None), |after| next(Some(after))).map(|cursor| {
            let mut arguments = description.search();
            arguments["cursor"] = cursor.write(&search).into();
            arguments
        });
        [description.search()].into_iter().chain(later).collect()
    }

    fn search_for(&self, description: &Description) -> Search {
        let edge = |edge| {
            Instant::parse(description.date.as_ref()?, self.world.config.timezone, edge).ok()
        };
        Search {
            query: Query::parse(&description.query()),
            actor: description.actors.first().cloned(),
            from: edge(DayEdge::Start),
            to: edge(DayEdge::End),
            ..Search::default()
        }
    }
}

/// Fails if the search has more than `MAX_SEARCH_HITS` hits.
pub(super) fn check_hit_count(view: View<'_>, search: &Search) -> Result<(), Dropped> {
    let page = view.preview_search(search, None, MAX_SEARCH_HITS);
    if page.next.is_none() { Ok(()) } else { Err(Dropped::TooBroad) }
}
