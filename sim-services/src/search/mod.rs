//! Gated search. It filters before it limits, so nothing in a page depends on a hidden record.

mod cursor;

#[cfg(test)]
mod properties;

mod snippet;

use std::{cmp::Reverse, collections::BTreeSet};

use asof_data::{Event, Matcher, Matchers, Query, value::Spelling, words};
use asof_policies::{Actor, ArtifactId, Denial, GateMode, Instant, Subsystem, same_name};
use serde::Serialize;

use crate::{
    View, VisibleRecord,
    index::{Sight, Within},
};

pub use cursor::Cursor;

/// A query with its filters.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub query: Query,
    pub subsystem: Option<Subsystem>,
    pub actor: Option<Actor>,
    pub from: Option<Instant>,
    pub to: Option<Instant>,
    /// Each must hold on the record's visible fields. Hidden and reserved fields are absent.
    pub filter: Matchers,
}

/// A record that a search found. It serializes to what an agent is shown.
#[derive(Debug, Serialize)]
pub struct Hit {
    pub id: ArtifactId,
    pub subsystem: Subsystem,
    pub timestamp: Instant,
    pub title: String,
    pub snippet: String,
    /// The time of the revision that was matched.
    #[serde(skip)]
    pub revision: Instant,
    /// The gate's ruling, where [`GateMode::Monitor`] listed the record in spite of it.
    #[serde(skip)]
    pub denial: Option<Denial>,
    /// It was made from a revision or an event from after the as-of time.
    #[serde(skip)]
    pub is_later_revision: bool,
    /// [`GateMode::Monitor`] found or made it with the help of a hidden field.
    #[serde(skip)]
    pub has_hidden_fields: bool,
}

/// One page of hits.
#[derive(Debug)]
pub struct Page {
    pub hits: Vec<Hit>,
    /// Set only if there is another hit.
    pub next: Option<Cursor>,
}

/// The part of a record that holds every term and meets the filters.
pub(crate) enum Match {
    Revision,
    /// By its position among the record's events.
    Event(usize),
}

impl Search {
    pub(crate) fn matches(&self, visible: &VisibleRecord<'_>) -> Option<Match> {
        if self.subsystem.as_ref().is_some_and(|wanted| wanted != visible.subsystem) {
            return None;
        }
        if !self.filter.iter().all(|(name, matcher)| matcher.holds(visible.fields.get(name))) {
            return None;
        }
        let in_time =
            |at| self.from.is_none_or(|from| from <= at) && self.to.is_none_or(|to| at <= to);
        let by_actor = |event: &Event| {
            self.actor
                .as_ref()
                .is_none_or(|wanted| event.actors.iter().any(|a| same_name(a, wanted)))
        };
        if (in_time(visible.updated) || in_time(visible.created))
            && (self.actor.is_none() || visible.events.iter().any(|event| by_actor(event)))
            && self.query.is_held_by(visible.texts())
        {
            return Some(Match::Revision);
        }
        let mut events = visible.events.iter();
        events
            .position(|e| by_actor(e) && in_time(e.at) && self.query.is_held_by(e.texts()))
            .map(Match::Event)
    }

    fn rank(&self, visible: &VisibleRecord<'_>) -> Cursor {
        let in_title = !self.query.is_empty() && self.query.is_held_by([visible.fields.title()]);
        Cursor {
            outside_title: !in_title,
            created: Reverse(visible.created),
            id: visible.id.clone(),
        }
    }

    fn hit(&self, visible: &VisibleRecord<'_>, matched: &Match, as_of: Instant) -> Hit {
        Hit {
            id: visible.id.clone(),
            subsystem: visible.subsystem.clone(),
            timestamp: visible.created,
            revision: visible.updated,
            title: visible.fields.title().to_owned(),
            snippet: match matched {
                Match::Revision => snippet::of_revision(visible, &self.query),
                Match::Event(at) => snippet::of_event(&visible.events[*at]),
            },
            denial: visible.denial,
            is_later_revision: visible.is_later_revision
                || matches!(matched, Match::Event(at) if VisibleRecord::is_later(&visible.events[*at], as_of)),
            has_hidden_fields: false,
        }
    }
}

impl View<'_> {
    pub fn search(
        &self,
        search: &Search,
        after: Option<&Cursor>,
        limit: usize,
        gate: GateMode,
    ) -> Page {
        self.search_within(&self.sight(gate), search, after, limit, gate)
    }

    /// The same page as under [`GateMode::Enforce`], without first working out all that the viewpoint
    /// sees. It is not for an agent, who could tell hidden words from how long it takes.
    pub fn preview_search(&self, search: &Search, after: Option<&Cursor>, limit: usize) -> Page {
        self.search_within(
            Sight::of_everything(self.world),
            search,
            after,
            limit,
            GateMode::Enforce,
        )
    }

    fn search_within(
        &self,
        sight: &Sight,
        search: &Search,
        after: Option<&Cursor>,
        limit: usize,
        gate: GateMode,
    ) -> Page {
        let consider = |id: &str, tier: Option<bool>| {
            let visible = self.fetch(id, gate).ok()?;
            let rank = search.rank(&visible);
            let wanted = tier.is_none_or(|tier| tier == rank.outside_title) && Some(&rank) > after;
            let matched = wanted.then(|| search.matches(&visible))??;
            Some((rank, visible, matched))
        };

        let required = search.filter.values().filter_map(Matcher::required_words).flatten();
        let filtered = sight.holding(
            sight.records_of(search.subsystem.as_ref(), search.actor.as_deref()),
            Vec::from_iter(required).iter().map(String::as_str),
            Within::Text,
        );
        let mut found = Vec::new();
        for outside_title in [false, true] {
            let passed = after.is_some_and(|after| after.outside_title && !outside_title);
            if passed || found.len() > limit || (search.query.is_empty() && !outside_title) {
                continue;
            }
            let resume = after.filter(|after| after.outside_title == outside_title);
            let within = if outside_title { Within::Text } else { Within::Title };
            let hits = sight
                .holding(filtered.clone(), search.query.words(), within)
                .into_numbers(self.first_position(resume))
                .map(|position| &self.world.artifacts[position])
                .filter(|artifact| self.layer.get(&artifact.id).is_none())
                .filter_map(|artifact| consider(&artifact.id, Some(outside_title)));
            found.extend(hits.take(limit + 1 - found.len()));
        }
        // The index does not know what runs have written.
        let written = self.layer.iter().filter(|(_, written)| {
            search.subsystem.as_ref().is_none_or(|wanted| *wanted == written.subsystem)
        });
        found.extend(written.filter_map(|(id, _)| consider(id, None)));
        found.sort_by(|(a, ..), (b, ..)| a.cmp(b));

        let more = found.len() > limit;
        found.truncate(limit);
        Page {
            hits: found
                .iter()
                .map(|(_, visible, matched)| self.hit(search, visible, matched))
                .collect(),
            next: found.pop().filter(|_| more).map(|(rank, ..)| rank),
        }
    }

    fn hit(&self, search: &Search, visible: &VisibleRecord<'_>, matched: &Match) -> Hit {
        let as_of = self.viewpoint.as_of();
        let hit = search.hit(visible, matched, as_of);
        let is_same_if_enforced = || {
            let record = self.fetch(visible.id, GateMode::Enforce).ok()?;
            let enforced = search.hit(&record, &search.matches(&record)?, as_of);
            Some(enforced.title == hit.title && enforced.snippet == hit.snippet)
        };
        Hit {
            has_hidden_fields: visible.has_hidden_fields && is_same_if_enforced() != Some(true),
            ..hit
        }
    }

    /// Skips the artifacts that lie before the cursor.
    fn first_position(&self, after: Option<&Cursor>) -> usize {
        self.world.artifacts.partition_point(|artifact| {
            let rank = (Reverse(artifact.created), &artifact.id);
            after.is_some_and(|after| rank <= (after.created, &after.id))
        })
    }

    /// Whether some visible base record, with its events, holds more than half of these words. As
    /// [`Self::preview_search`], it is not for an agent.
    pub fn echoes(&self, wanted: &BTreeSet<String>) -> bool {
        let (sight, most) = (Sight::of_everything(self.world), wanted.len() / 2 + 1);
        let holding = |word: &String| sight.holding(sight.records.clone(), [&**word], Within::Text);
        let mut counts = vec![0; self.world.artifacts.len()];
        let candidates =
            wanted.iter().flat_map(|word| holding(word).into_numbers(0)).filter(|at| {
                counts[*at] += 1;
                counts[*at] == most
            });
        candidates
            .filter_map(|at| self.fetch(&self.world.artifacts[at].id, GateMode::Enforce).ok())
            .any(|visible| {
                let texts = visible.spelled_texts(Spelling::Canonical).into_iter().chain(
                    visible.events.iter().flat_map(|e| e.spelled_texts(Spelling::Canonical)),
                );
                let held: BTreeSet<_> = texts.flat_map(|text| words(&text)).collect();
                held.intersection(wanted).count() >= most
            })
    }
}
