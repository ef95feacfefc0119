//! Picks tasks in pairs of a yes and a no that look alike, so that no feature predicts the label.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{AUDITOR, Actor, EventType};
use asof_sim_services::{Quotas, source::Place};

use super::{Dropped, Generator, round_robin};
use crate::task::Task;

/// With fewer tasks than this, a track takes pairs whose wording differs rather than go without.
const FEWEST_WANTED: usize = 8;

pub(super) struct Candidate {
    pub(super) task: Task,
    pub(super) yes: bool,
    pub(super) rule: Place,
    pub(super) subject: EventType,
    /// What the wording shows that could hint at the label. Both of a pair should agree in it.
    pub(super) tells: [bool; 2],
}

/// How many tasks each actor and each event type has.
#[derive(Default)]
pub(super) struct Tally {
    actors: BTreeMap<Actor, usize>,
    subjects: BTreeMap<EventType, usize>,
}

impl Tally {
    pub(super) fn of(&self, actor: &Actor) -> usize {
        self.actors.get(actor).copied().unwrap_or(0)
    }

    pub(super) fn has_room(&self, tasks: &[(&Actor, &EventType)], quotas: &Quotas) -> bool {
        tasks.iter().all(|(actor, subject)| {
            let by_actor =
                self.of(actor) + tasks.iter().filter(|(other, _)| other == actor).count();
            let so_far = self.subjects.get(*subject).copied().unwrap_or(0);
            let by_subject = so_far + tasks.iter().filter(|(_, other)| other == subject).count();
            quotas.per_actor.is_none_or(|most| by_actor <= most)
                && quotas.per_event_type.is_none_or(|most| by_subject <= most)
        })
    }

    pub(super) fn add(&mut self, actor: &Actor, subject: &EventType) {
        *self.actors.entry(actor.clone()).or_default() += 1;
        *self.subjects.entry(subject.clone()).or_default() += 1;
    }
}

impl Generator<'_> {
    /// Keeps up to `quota` of the candidates, balanced to within one, and by rule where possible.
    /// Only those that are chosen are proven; if one fails, the choice is made again without it.
    pub(super) async fn keep_balanced(
        &mut self,
        mut candidates: Vec<Candidate>,
        quota: usize,
    ) -> anyhow::Result<()> {
        let mut ids = BTreeSet::new();
        candidates.retain(|candidate| ids.insert(candidate.task.id.clone()));
        let mut proven = BTreeSet::new();
        let chosen = loop {
            let (groups, unmatched) = grouped(&candidates);
            let groups = within(groups, quota, &self.world.config.quotas);
            let (mut chosen, mut failed) = (BTreeSet::new(), BTreeSet::new());
            for Candidate { task, .. } in groups.iter().flatten() {
                match proven.contains(&task.id) || self.prover.solves(task).await? {
                    true => chosen.insert(task.id.clone()),
                    false => failed.insert(task.id.clone()),
                };
            }
            if failed.is_empty() {
                let unlike = |pair: &&Group<'_>| pair.iter().any(|one| one.tells != pair[0].tells);
                self.generated.unlike_pairs += groups.iter().filter(unlike).count();
                self.drop_for(Dropped::Unbalanced, unmatched);
                break chosen;
            }
            self.drop_for(Dropped::Unproven, failed.len());
            candidates.retain(|candidate| !failed.contains(&candidate.task.id));
            proven.extend(chosen);
        };
        for Candidate { task, rule, .. } in candidates {
            if chosen.contains(&task.id) {
                self.generated.fruitful.insert(rule);
                self.generated.tasks.push(task);
            }
        }
        Ok(())
    }
}

/// A yes and a no, or the one task that may be left over.
type Group<'a> = Vec<&'a Candidate>;

/// The groups, the best first, and how many candidates are in none.
fn grouped(candidates: &[Candidate]) -> (Vec<Group<'_>>, usize) {
    let mut left: Vec<_> = candidates.iter().collect();
    // From the closest likeness to the loosest.
    let mut groups = pair_off(&mut left, |one| {
        (Some(&one.rule), (&**one.task.from.actor() == AUDITOR, one.tells))
    });
    groups.extend(pair_off(&mut left, |one| (Some(&one.rule), one.tells)));
    groups.extend(pair_off(&mut left, |one| (None, one.tells)));
    if groups.len() * 2 < FEWEST_WANTED {
        let mut unlike = pair_off(&mut left, |one| (Some(&one.rule), ()));
        unlike.extend(pair_off(&mut left, |_| (None, ())));
        let needed = unlike.len().min(FEWEST_WANTED / 2 - groups.len());
        left.extend(unlike.drain(needed..).flatten());
        groups.extend(unlike);
    }
    // One more keeps the balance to within one. It goes to a rule that has no task yet, if any.
    let rules: BTreeSet<_> = groups.iter().flatten().map(|one| &one.rule).collect();
    let odd = left.iter().position(|odd| !rules.contains(&odd.rule));
    if let Some(odd) = odd.or((!left.is_empty()).then_some(0)) {
        groups.push(vec![left.remove(odd)]);
    }
    (groups, left.len())
}

/// Takes from `left` each yes and no that are of one stratum. Rules take turns, so that one with
/// many strata does not crowd the others out.
fn pair_off<'a, Likeness: Ord>(
    left: &mut Vec<&'a Candidate>,
    stratum: impl Fn(&'a Candidate) -> (Option<&'a Place>, Likeness),
) -> Vec<Group<'a>> {
    let mut strata: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    for candidate in left.drain(..) {
        let (yes, no) = strata.entry(stratum(candidate)).or_default();
        if candidate.yes { yes } else { no }.push(candidate);
    }
    let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((rule, _), (mut yes, mut no)) in strata {
        let matched = yes.len().min(no.len());
        left.extend(yes.drain(matched..).chain(no.drain(matched..)));
        let pairs = yes.into_iter().zip(no).map(|(yes, no)| vec![yes, no]);
        rules.entry(rule).or_default().push(pairs.collect());
    }
    round_robin(rules.into_values().map(round_robin))
}

/// The groups for which the track's quota, and those of actors and event types, leave room.
fn within<'a>(mut groups: Vec<Group<'a>>, mut room: usize, quotas: &Quotas) -> Vec<Group<'a>> {
    let mut tally = Tally::default();
    groups.retain(|group| {
        let asked: Vec<_> = group.iter().map(|one| (one.task.from.actor(), &one.subject)).collect();
        let fits = asked.len() <= room && tally.has_room(&asked, quotas);
        if fits {
            room -= asked.len();
            asked.iter().for_each(|(actor, subject)| tally.add(actor, subject));
        }
        fits
    });
    groups
}
