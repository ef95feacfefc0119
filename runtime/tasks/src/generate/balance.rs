//! Picks tasks in pairs of a yes and a no that look alike, so that no feature predicts the label.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{AUDITOR, Actor, EventType};
use asof_sim_services::source::Place;

use super::{
    Dropped, Generator, Level,
    candidate::{BalancedGroup, TaskCandidate},
    hard_pairs, round_robin,
};
use crate::config::Quotas;

/// A track with fewer tasks than this also accepts pairs whose label hints differ.
const MIN_TRACK_TASKS: usize = 8;

/// How many tasks each actor and each event type has.
#[derive(Default)]
pub(super) struct QuotaUsage {
    actors: BTreeMap<Actor, usize>,
    subjects: BTreeMap<EventType, usize>,
}

impl QuotaUsage {
    pub(super) fn of(&self, actor: &Actor) -> usize {
        self.actors.get(actor).copied().unwrap_or(0)
    }

    pub(super) fn has_room(&self, tasks: &[(&Actor, &EventType)], quotas: &Quotas) -> bool {
        tasks.iter().all(|(actor, subject)| {
            let by_actor =
                self.of(actor) + tasks.iter().filter(|(other, _)| other == actor).count();
            let so_far = self.subjects.get(*subject).copied().unwrap_or(0);
            let by_subject = so_far + tasks.iter().filter(|(_, other)| other == subject).count();
            quotas.per_actor.is_none_or(|limit| by_actor <= limit)
                && quotas.per_event_type.is_none_or(|limit| by_subject <= limit)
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
        mut candidates: Vec<TaskCandidate>,
        quota: usize,
    ) -> anyhow::Result<()> {
        let mut ids = BTreeSet::new();
        candidates.retain(|candidate| ids.insert(candidate.task.id.clone()));
        let mut proven = BTreeSet::new();
        let chosen = loop {
            let (groups, unmatched) = match self.level {
                Level::Standard => grouped(&candidates),
                Level::Hard => hard_pairs::paired(&candidates),
            };
            let groups = within_quotas(groups, quota, &self.config.quotas);
            let (mut chosen, mut failed) = (BTreeSet::new(), BTreeSet::new());
            for TaskCandidate { task, .. } in groups.iter().flatten() {
                match proven.contains(&task.id) || self.prover.solves(task).await? {
                    true => chosen.insert(task.id.clone()),
                    false => failed.insert(task.id.clone()),
                };
            }
            if failed.is_empty() {
                let unlike = |pair: &&BalancedGroup<'_>| {
                    pair.iter().any(|one| one.label_hints != pair[0].label_hints)
                };
                self.generated.unlike_pairs += groups.iter().filter(unlike).count();
                self.count_dropped(Dropped::Unbalanced, unmatched);
                break chosen;
            }
            self.count_dropped(Dropped::Unproven, failed.len());
            candidates.retain(|candidate| !failed.contains(&candidate.task.id));
            proven.extend(chosen);
        };
        for TaskCandidate { task, rule, .. } in candidates {
            if chosen.contains(&task.id) {
                self.generated.used_rules.insert(rule);
                self.generated.tasks.push(task);
            }
        }
        Ok(())
    }
}

/// Pairs the candidates. Returns the groups, best matched first, and the count of candidates left
/// over.
fn grouped(candidates: &[TaskCandidate]) -> (Vec<BalancedGroup<'_>>, usize) {
    let mut left: Vec<_> = candidates.iter().collect();
    // Match on all features first, and then on fewer.
    let mut groups = take_pairs(&mut left, |one| {
        (Some(&one.rule), (&**one.task.viewpoint.actor() == AUDITOR, one.label_hints))
    });
    groups.extend(take_pairs(&mut left, |one| (Some(&one.rule), one.label_hints)));
    groups.extend(take_pairs(&mut left, |one| (None, one.label_hints)));
    if groups.len() * 2 < MIN_TRACK_TASKS {
        let mut unlike = take_pairs(&mut left, |one| (Some(&one.rule), ()));
        unlike.extend(take_pairs(&mut left, |_| (None, ())));
        let needed = unlike.len().min(MIN_TRACK_TASKS / 2 - groups.len());
        left.extend(unlike.drain(needed..).flatten());
        groups.extend(unlike);
    }
    // One unpaired task keeps the labels balanced to within one. Prefer a rule that has no task
    // yet.
    let rules: BTreeSet<_> = groups.iter().flatten().map(|one| &one.rule).collect();
    let odd = left.iter().position(|odd| !rules.contains(&odd.rule));
    if let Some(odd) = odd.or((!left.is_empty()).then_some(0)) {
        groups.push(vec![left.remove(odd)]);
    }
    (groups, left.len())
}

/// Removes from `left` each pair of a yes and a no in the same stratum. The result alternates
/// between rules, so that a rule with many strata does not crowd out the others.
fn take_pairs<'a, Features: Ord>(
    left: &mut Vec<&'a TaskCandidate>,
    stratum: impl Fn(&'a TaskCandidate) -> (Option<&'a Place>, Features),
) -> Vec<BalancedGroup<'a>> {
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
fn within_quotas<'a>(
    mut groups: Vec<BalancedGroup<'a>>,
    mut room: usize,
    quotas: &Quotas,
) -> Vec<BalancedGroup<'a>> {
    let mut quota_usage = QuotaUsage::default();
    groups.retain(|group| {
        let asked: Vec<_> =
            group.iter().map(|one| (one.task.viewpoint.actor(), &one.subject)).collect();
        let fits = asked.len() <= room && quota_usage.has_room(&asked, quotas);
        if fits {
            room -= asked.len();
            asked.iter().for_each(|(actor, subject)| quota_usage.add(actor, subject));
        }
        fits
    });
    groups
}
