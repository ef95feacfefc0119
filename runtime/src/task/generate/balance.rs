//! Picks tasks in pairs of a yes and a no that look alike, so that no feature predicts the label.

use std::collections::BTreeMap;

use asof_policies::{AUDITOR, Actor, EventType};
use asof_sim_services::{Quotas, source::Place};

use super::{Dropped, Generator, round_robin};
use crate::task::Task;

pub(super) struct Candidate {
    pub(super) task: Task,
    pub(super) yes: bool,
    pub(super) rule: Place,
    pub(super) subject: EventType,
    /// What the wording shows that could hint at the label. Both of a pair always agree in it.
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
    pub(super) fn keep_balanced(&mut self, mut left: Vec<Candidate>, quota: usize) {
        let mut ids = std::collections::BTreeSet::new();
        left.retain(|candidate| ids.insert(candidate.task.id.clone()));
        let mut groups: Vec<Vec<Candidate>> = Vec::new();
        // From the closest likeness to the loosest.
        for (by_rule, by_auditor) in [(true, true), (true, false), (false, false)] {
            let mut strata: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
            for candidate in left.drain(..) {
                let audited = by_auditor && &**candidate.task.from.actor() == AUDITOR;
                let (yes, no) = strata
                    .entry((by_rule.then(|| candidate.rule.clone()), audited, candidate.tells))
                    .or_default();
                if candidate.yes { yes } else { no }.push(candidate);
            }
            // Rules take turns, so that one with many strata does not crowd the others out.
            let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for ((rule, ..), (mut yes, mut no)) in strata {
                let matched = yes.len().min(no.len());
                left.extend(yes.drain(matched..).chain(no.drain(matched..)));
                let pairs = yes.into_iter().zip(no).map(|(yes, no)| vec![yes, no]);
                rules.entry(rule).or_default().push(pairs.collect());
            }
            groups.extend(round_robin(rules.into_values().map(round_robin)));
        }
        // One more keeps the balance to within one. It goes to a rule that has no task yet, if any.
        let is_new = |odd: &Candidate| groups.iter().flatten().all(|other| other.rule != odd.rule);
        if let Some(odd) = left.iter().position(is_new).or((!left.is_empty()).then_some(0)) {
            groups.push(vec![left.remove(odd)]);
        }
        self.drop_for(Dropped::Unbalanced, left.len());

        let (mut tally, mut kept) = (Tally::default(), 0);
        for group in groups {
            let asked: Vec<_> =
                group.iter().map(|one| (one.task.from.actor(), &one.subject)).collect();
            if kept + group.len() > quota || !tally.has_room(&asked, &self.world.config.quotas) {
                continue;
            }
            kept += group.len();
            for Candidate { task, rule, subject, .. } in group {
                tally.add(task.from.actor(), &subject);
                self.generated.fruitful.insert(rule);
                self.generated.tasks.push(task);
            }
        }
    }
}
