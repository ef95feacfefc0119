//! The part of the index that one viewpoint sees.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use asof_data::bits::Bits;
use asof_policies::{Actor, GateMode, Instant, Subsystem};

use super::{
    Index,
    pieces::actor_token,
    signatures::{Mask, Piece, Token},
};
use crate::{Api, Facet, View, World, listing::Lists};

/// Runs of one task share a sight. Each takes about a byte for every record of the world, and
/// four for every record and facet that an API lists.
const MAX_SIGHTS_KEPT: usize = 256;

/// Where a word is looked for.
#[derive(Clone, Copy)]
pub(crate) enum Within {
    Text,
    Title,
}

/// What a viewpoint sees of the base world. It depends on no query.
pub(crate) struct Sight {
    index: Arc<Index>,
    size: usize,
    pub(crate) records: Bits,
    pub(crate) horizon: Instant,
    /// For each of the index's sets of roles, whether the viewpoint is outside it.
    is_shown: Vec<bool>,
    /// Of the texts, and of the titles.
    masks: [OnceLock<Mask>; 2],
    /// For each API and facet that has been asked about, the values that the records have.
    pub(crate) facet_lists: Mutex<FacetLists>,
}

/// The sights that were last used, the latest first. `None` stands for [`GateMode::Monitor`].
#[derive(Default)]
pub(crate) struct RecentSights(Mutex<VecDeque<(Holder, Arc<Sight>)>>);

type FacetLists = BTreeMap<(Api, Option<Facet>), Arc<Lists>>;
type Holder = Option<(Instant, Actor)>;

impl View<'_> {
    pub(crate) fn sight(&self, gate: GateMode) -> Arc<Sight> {
        let holder = (gate == GateMode::Enforce)
            .then(|| (self.viewpoint.as_of(), self.viewpoint.actor().clone()));
        let recent = || self.world.sights.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut kept = recent();
        let place = kept.iter().position(|(other, _)| *other == holder);
        if let Some((_, sight)) = place.and_then(|at| kept.remove(at)) {
            kept.push_front((holder, sight.clone()));
            return sight;
        }
        drop(kept);
        let sight = Arc::new(Sight::of(self.world.view(self.viewpoint), gate));
        let mut kept = recent();
        kept.push_front((holder, sight.clone()));
        kept.truncate(MAX_SIGHTS_KEPT);
        sight
    }
}

impl Sight {
    /// Every word that any record ever has. A search within it takes a time that tells of hidden ones.
    pub(crate) fn of_everything(world: &World) -> &Self {
        world.whole_sight.get_or_init(|| {
            let (index, size) = (world.index.clone(), world.artifacts.len());
            let masks = [&index.texts, &index.titles].map(|all| all.mask(0, |_| true).into());
            let (records, horizon) = (Bits::of(size, 0..size), Instant::MAX);
            let (is_shown, facet_lists) = Default::default();
            Self { index, size, records, horizon, is_shown, masks, facet_lists }
        })
    }

    fn of(view: View<'_>, gate: GateMode) -> Self {
        let (index, size) = (view.world.index.clone(), view.world.artifacts.len());
        let (records, horizon, role) = match gate {
            GateMode::Enforce => (admitted(view), view.viewpoint.as_of(), view.viewpoint.role()),
            GateMode::Monitor => (Bits::of(size, 0..size), Instant::MAX, None),
        };
        let is_shown = index.role_sets.iter().map(|set| set.iter().all(|one| Some(&**one) != role));
        let (is_shown, masks, facet_lists) =
            (is_shown.collect(), Default::default(), Default::default());
        Self { index, size, records, horizon, is_shown, masks, facet_lists }
    }

    /// Its records, or those of one subsystem with an event of one actor.
    pub(crate) fn records_of(&self, subsystem: Option<&Subsystem>, actor: Option<&str>) -> Bits {
        let mut records = self.records.clone();
        match subsystem.map(|name| self.index.subsystems.get(name)) {
            Some(Some(members)) => records.intersect(members),
            Some(None) => return Bits::of(self.size, []),
            None => {}
        }
        if let Some(actor) = actor {
            records.intersect(&self.find([actor_token(actor)], Within::Text));
        }
        records
    }

    /// Those of the records that may hold all the words.
    pub(crate) fn holding<'w>(
        &self,
        mut records: Bits,
        words: impl IntoIterator<Item = &'w str>,
        within: Within,
    ) -> Bits {
        for word in words {
            if records.is_empty() {
                break;
            }
            records.intersect(&self.find([Token::of(word)], within));
        }
        records
    }

    /// Those of the records that may hold one of the words.
    pub(crate) fn holding_any(&self, mut records: Bits, words: &[String]) -> Bits {
        records.intersect(&self.find(words.iter().map(|word| Token::of(word)), Within::Text));
        records
    }

    fn find(&self, any: impl IntoIterator<Item = Token>, within: Within) -> Bits {
        let (signatures, mask) = match within {
            Within::Text => (&self.index.texts, &self.masks[0]),
            Within::Title => (&self.index.titles, &self.masks[1]),
        };
        let mask = mask.get_or_init(|| {
            let (now, first) = (self.horizon.micros(), self.records.clone().into_numbers(0).next());
            signatures.mask(first.unwrap_or(self.size), |piece: &Piece| {
                self.records.has(piece.record as usize)
                    & (piece.from <= now)
                    & (now < piece.until)
                    & self.is_shown[piece.hidden_from as usize]
            })
        });
        let mut found = Bits::of(self.size, []);
        any.into_iter().for_each(|token| signatures.find(token, mask, &mut found));
        found
    }
}

fn admitted(view: View<'_>) -> Bits {
    let (world, index) = (view.world, &view.world.index);
    let mut records = index.audiences.admitted(view.viewpoint, world.artifacts.len());
    let role = world.config.restrictions.of(view.viewpoint);
    let filtered = role.into_iter().flat_map(|role| role.conditions.keys());
    for members in filtered.filter_map(|subsystem| index.subsystems.get(subsystem)) {
        for at in members.clone().into_numbers(0) {
            if records.has(at) && view.admit(&world.artifacts[at].id).is_err() {
                records.remove(at);
            }
        }
    }
    records
}
