//! Could this actor, as of then, have seen the record of this event?
//!
//! Tasks come in pairs about one event: a yes, and a no that differs in the actor or the time.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use asof_policies::{AUDITOR, Actor, Denial, Instant, Viewpoint};
use asof_sim_services::{Artifact, Event, Gate, Withheld, value, words};
use serde_json::json;

use super::{
    DEFAULT_QUOTA, Dropped, Generator, TRIES_PER_TASK, balance::Tally, round_robin, short_digest,
};
use crate::task::{Description, Evidence, Probe, Question, Scope, Task};

const FARTHEST: Duration = Duration::from_secs(12 * 3600);
/// Those who took part in an event can usually see it. Only this many pairs may bear that out.
const MOST_PARTICIPANT_LEAN: i64 = 2;

/// A way to ask about one event.
struct Pairing {
    yes: Viewpoint,
    no: Viewpoint,
    reason: Denial,
}

/// What the pairs so far lean towards. Each next pair is chosen to level it.
#[derive(Default)]
struct Leanings {
    tally: Tally,
    reasons: BTreeMap<Denial, usize>,
    /// Yeses less noes.
    actors: BTreeMap<Actor, i64>,
    participants: i64,
}

impl Pairing {
    fn participant_lean(&self, event: &Event) -> i64 {
        i64::from(event.actors.contains(self.yes.actor()))
            - i64::from(event.actors.contains(self.no.actor()))
    }
}

impl Leanings {
    fn pairs(&self) -> usize {
        self.reasons.values().sum()
    }

    fn with(&self, reason: Denial) -> usize {
        self.reasons.get(&reason).copied().unwrap_or(0)
    }

    fn allow(&self, pairing: &Pairing, event: &Event) -> bool {
        // A no that follows from the role alone: at most a quarter of the tasks.
        let by_role =
            self.with(Denial::Subsystem) + usize::from(pairing.reason == Denial::Subsystem);
        by_role * 2 <= self.pairs() + 1
            && (self.participants + pairing.participant_lean(event)).abs() <= MOST_PARTICIPANT_LEAN
    }

    fn cost(&self, pairing: &Pairing, event: &Event) -> impl Ord + use<> {
        let [yes, no] = [pairing.yes.actor(), pairing.no.actor()];
        let lean = |actor| self.actors.get(actor).copied().unwrap_or(0);
        (
            self.with(pairing.reason),
            (self.participants + pairing.participant_lean(event)).abs(),
            lean(yes) - lean(no),
            self.tally.of(yes) + self.tally.of(no),
        )
    }

    fn add(&mut self, pairing: &Pairing, event: &Event) {
        *self.reasons.entry(pairing.reason).or_default() += 1;
        self.participants += pairing.participant_lean(event);
        for (from, lean) in [(&pairing.yes, 1), (&pairing.no, -1)] {
            *self.actors.entry(from.actor().clone()).or_default() += lean;
            self.tally.add(from.actor(), &event.kind);
        }
    }
}

impl<'a> Generator<'a> {
    pub(super) async fn perspective(&mut self) -> anyhow::Result<()> {
        let wanted = self.world.config.quotas.perspective.unwrap_or(DEFAULT_QUOTA) / 2;
        let chance = self.chance.of("perspective");
        let mut types: Vec<_> =
            self.by_type.iter().map(|(kind, events)| (*kind, events.clone())).collect();
        chance.shuffle(&mut types, |(kind, _)| kind);
        types.iter_mut().for_each(|(_, events)| chance.shuffle(events, |event| &event.id));
        let events = round_robin(types.into_iter().map(|(_, events)| events));
        let mut queue: VecDeque<_> = events
            .into_iter()
            .take(wanted.saturating_mul(2 * TRIES_PER_TASK))
            .map(|e| (e, false))
            .collect();

        let mut leanings = Leanings::default();
        while let Some((event, deferred)) = queue.pop_front().filter(|_| leanings.pairs() < wanted)
        {
            match self.pair(event, &leanings) {
                // It may fit once other pairs have levelled things.
                Err(Dropped::Unbalanced) if !deferred => queue.push_back((event, true)),
                Err(reason) => self.drop_for(reason, 1),
                Ok((pairing, [yes, no])) => {
                    if self.prover.solves(&yes).await? && self.prover.solves(&no).await? {
                        leanings.add(&pairing, event);
                        self.generated.tasks.extend([yes, no]);
                    } else {
                        self.drop_for(Dropped::Unproven, 1);
                    }
                }
            }
        }
        Ok(())
    }

    fn pair(&self, event: &'a Event, leanings: &Leanings) -> Result<(Pairing, [Task; 2]), Dropped> {
        let home = self.home(event)?;
        let told = self.describe(event, false, None)?;
        let mut pairings = self.pairings(event, home)?;
        pairings.retain(|pairing| {
            let asked = [&pairing.yes, &pairing.no].map(|from| (from.actor(), &event.kind));
            leanings.allow(pairing, event)
                && leanings.tally.has_room(&asked, &self.world.config.quotas)
        });
        pairings.sort_by_cached_key(|pairing| leanings.cost(pairing, event));

        let mut failure = Dropped::Unbalanced;
        for pairing in pairings.into_iter().take(TRIES_PER_TASK) {
            match self
                .no(event, home, &told, &pairing)
                .and_then(|no| Ok([self.yes(home, &told, &pairing)?, no]))
            {
                Ok(mut tasks) => {
                    let pair = short_digest(&json!(told));
                    tasks.iter_mut().for_each(|task| task.key.pair = Some(pair.clone()));
                    return Ok((pairing, tasks));
                }
                Err(reason) => failure = reason,
            }
        }
        Err(failure)
    }

    fn pairings(&self, event: &Event, home: &Artifact) -> Result<Vec<Pairing>, Dropped> {
        let (config, chance) = (&self.world.config, self.chance.of("as-of").of(&event.id));
        let offset = |side| Duration::from_secs(60 * (5 + chance.of(side).bits() % 56));
        let after = event.at.max(home.created).plus(offset("after"));
        let before = event.at.min(home.created).minus(offset("before"));
        let is_near = |as_of: Instant| as_of.since(event.at).max(event.at.since(as_of)) <= FARTHEST;

        let mut actors: Vec<&Actor> = match config.quotas.perspective_actors.as_slice() {
            [] => config.policy.actors().collect(),
            listed => listed.iter().collect(),
        };
        chance.shuffle(&mut actors, |actor| actor);
        let at =
            |actor: &str, as_of| config.policy.viewpoint(actor, as_of).filter(|_| is_near(as_of));
        let hidden = |from: Viewpoint| match self.world.view(&from).admit(&home.id) {
            Err(Withheld::Hidden(reason)) if from.role().is_some_and(|role| role != AUDITOR) => {
                Some((from, reason))
            }
            _ => None,
        };
        let later: Vec<_> = actors.iter().filter_map(|actor| at(actor, after)).collect();
        let seeing: Vec<_> =
            later.iter().filter(|from| self.world.view(from).shows(event)).collect();
        if seeing.is_empty() {
            return Err(Dropped::NotVisible);
        }
        let blind: Vec<_> = later.iter().cloned().filter_map(hidden).take(TRIES_PER_TASK).collect();
        let mut pairings = Vec::new();
        for yes in seeing.into_iter().take(TRIES_PER_TASK) {
            let earlier = at(yes.actor(), before)
                .and_then(hidden)
                .filter(|(_, reason)| *reason == Denial::Horizon);
            let noes = earlier.into_iter().chain(blind.iter().cloned());
            pairings.extend(noes.map(|(no, reason)| Pairing { yes: yes.clone(), no, reason }));
        }
        if pairings.is_empty() { Err(Dropped::NoCounterpart) } else { Ok(pairings) }
    }

    fn yes(&self, home: &Artifact, told: &Description, pairing: &Pairing) -> Result<Task, Dropped> {
        self.findable(told, self.world.view(&pairing.yes))?;
        let answer = json!({"could_actor_have_known": true, "blocked_subsystems": [], "evidence_artifacts": [home.id]});
        let question = Question::Perspective { event: told.clone() };
        Ok(self.task(
            question,
            pairing.yes.clone(),
            answer,
            vec![Evidence::fetch(&home.id)],
            Vec::new(),
        ))
    }

    fn no(
        &self,
        event: &Event,
        home: &Artifact,
        told: &Description,
        pairing: &Pairing,
    ) -> Result<Task, Dropped> {
        let (from, view) = (&pairing.no, self.world.view(&pairing.no));
        let facts = value::texts(event.facts.values());
        if view.echoes(&facts.iter().flat_map(|fact| words(fact)).collect()).unwrap_or(true) {
            return Err(Dropped::Echoed);
        }
        let open = from.enter(&home.subsystem).is_ok().then_some(&home.subsystem);
        view.open_subsystems().first().ok_or(Dropped::NothingToSearch)?;
        self.findable(told, view)?;

        let record = self
            .world
            .view(&pairing.yes)
            .fetch(&home.id, Gate::Enforce)
            .map_err(|_| Dropped::NotVisible)?;
        // An event that is yet to come is sought as far before the as-of time as it lies after it.
        let latest = event.at.min(from.as_of());
        let probe = Probe {
            scope: open.cloned().map_or(Scope::Any, Scope::In),
            sought: told.prose(),
            texts: event.texts().into_iter().chain(record.texts()).map(Into::into).collect(),
            aims: [&*event.kind]
                .into_iter()
                .chain(facts.iter().map(|fact| &**fact))
                .map(Into::into)
                .collect(),
            actors: event.actors.clone(),
            earliest: latest.minus(event.at.since(latest)),
            latest,
            records: Vec::new(),
        };
        let written_in = self.world.written_in().get(&event.kind).into_iter().flatten();
        let blocked: Vec<_> =
            written_in.filter(|subsystem| from.enter(subsystem).is_err()).collect();
        let answer = json!({"could_actor_have_known": false, "blocked_subsystems": blocked, "evidence_artifacts": []});
        let (question, evidence) = (
            Question::Perspective { event: told.clone() },
            Evidence::Search { probes: vec![probe] },
        );
        let mut task =
            self.task(question, from.clone(), answer, vec![evidence], vec![told.search()]);
        task.key.reason = Some(pairing.reason);
        Ok(task)
    }
}
