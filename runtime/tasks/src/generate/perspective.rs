//! Perspective tasks: could this actor have seen the record of this event at the as-of time?
//!
//! Tasks come in pairs about one event: a yes, and a no that differs in the actor or the time.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use asof_data::{
    Event, text,
    value::{self, Spelling},
    words,
};
use asof_policies::{AUDITOR, Actor, Denial, GateMode, Instant, Viewpoint};
use asof_sim_services::{Artifact, Withheld};
use asof_trace::{Description, Evidence, Probe, Question, Scope};
use serde_json::json;

use super::{
    DEFAULT_QUOTA, Dropped, Generator, MAX_CANDIDATES_PER_TASK, balance::QuotaUsage, round_robin,
};
use crate::task::Task;

/// How far a task's as-of time may be from its event.
const MAX_AS_OF_DISTANCE: Duration = Duration::from_secs(12 * 3600);
/// Participants in an event can usually see it, so taking part hints at a yes. This limits the net
/// count of pairs in which that hint is right, or wrong.
const MAX_PARTICIPANT_SKEW: i64 = 2;

/// Two viewpoints on one event: `yes` can see its record, and `no` is denied it for `reason`.
struct ViewpointPair {
    yes: Viewpoint,
    no: Viewpoint,
    reason: Denial,
}

/// How unbalanced the pairs chosen so far are. Each next pair is chosen to reduce that.
#[derive(Default)]
struct Skew {
    quota_usage: QuotaUsage,
    reasons: BTreeMap<Denial, usize>,
    /// For each actor, the count of yes labels minus no labels. Balancing keeps it near zero.
    actors: BTreeMap<Actor, i64>,
    /// The same difference, over the tasks whose actor took part in the event.
    participants: i64,
}

impl ViewpointPair {
    fn participant_skew(&self, event: &Event) -> i64 {
        i64::from(event.actors.contains(self.yes.actor()))
            - i64::from(event.actors.contains(self.no.actor()))
    }
}

impl Skew {
    fn pairs(&self) -> usize {
        self.reasons.values().sum()
    }

    fn pairs_with(&self, reason: Denial) -> usize {
        self.reasons.get(&reason).copied().unwrap_or(0)
    }

    fn allows(&self, pairing: &ViewpointPair, event: &Event) -> bool {
        // At most a quarter of the tasks may be a "no" that follows from the role alone.
        let by_role =
            self.pairs_with(Denial::Subsystem) + usize::from(pairing.reason == Denial::Subsystem);
        by_role * 2 <= self.pairs() + 1
            && (self.participants + pairing.participant_skew(event)).abs() <= MAX_PARTICIPANT_SKEW
    }

    fn cost(&self, pairing: &ViewpointPair, event: &Event) -> impl Ord + use<> {
        let [yes, no] = [pairing.yes.actor(), pairing.no.actor()];
        let balance = |actor| self.actors.get(actor).copied().unwrap_or(0);
        (
            self.pairs_with(pairing.reason),
            (self.participants + pairing.participant_skew(event)).abs(),
            balance(yes) - balance(no),
            self.quota_usage.of(yes) + self.quota_usage.of(no),
        )
    }

    fn add(&mut self, pairing: &ViewpointPair, event: &Event) {
        *self.reasons.entry(pairing.reason).or_default() += 1;
        self.participants += pairing.participant_skew(event);
        for (viewpoint, balance) in [(&pairing.yes, 1), (&pairing.no, -1)] {
            *self.actors.entry(viewpoint.actor().clone()).or_default() += balance;
            self.quota_usage.add(viewpoint.actor(), &event.kind);
        }
    }
}

impl<'a> Generator<'a> {
    pub(super) async fn perspective(&mut self) -> anyhow::Result<()> {
        let wanted = self.config.quotas.perspective.unwrap_or(DEFAULT_QUOTA) / 2;
        let chance = self.chance.of("perspective");
        let mut types: Vec<_> =
            self.by_type.iter().map(|(kind, events)| (*kind, events.clone())).collect();
        chance.shuffle(&mut types, |(kind, _)| kind);
        types.iter_mut().for_each(|(_, events)| chance.shuffle(events, |event| &event.id));
        let events = round_robin(types.into_iter().map(|(_, events)| events));
        let mut queue: VecDeque<_> = events
            .into_iter()
            .take(wanted.saturating_mul(2 * MAX_CANDIDATES_PER_TASK))
            .map(|e| (e, false))
            .collect();

        let mut skew = Skew::default();
        while let Some((event, deferred)) = queue.pop_front().filter(|_| skew.pairs() < wanted) {
            match self.pair(event, &skew) {
                // Retry it once at the end, when other pairs may have reduced the skew.
                Err(Dropped::Unbalanced) if !deferred => queue.push_back((event, true)),
                Err(reason) => self.count_dropped(reason, 1),
                Ok((pairing, [yes, no])) => {
                    if self.prover.solves(&yes).await? && self.prover.solves(&no).await? {
                        skew.add(&pairing, event);
                        self.generated.tasks.extend([yes, no]);
                    } else {
                        self.count_dropped(Dropped::Unproven, 1);
                    }
                }
            }
        }
        Ok(())
    }

    fn pair(&self, event: &'a Event, skew: &Skew) -> Result<(ViewpointPair, [Task; 2]), Dropped> {
        let home = self.home(event)?;
        let description = self.describe(event, false, None)?;
        let mut pairings = self.pairings(event, home)?;
        pairings.retain(|pairing| {
            let asked =
                [&pairing.yes, &pairing.no].map(|viewpoint| (viewpoint.actor(), &event.kind));
            skew.allows(pairing, event) && skew.quota_usage.has_room(&asked, &self.config.quotas)
        });
        pairings.sort_by_cached_key(|pairing| skew.cost(pairing, event));

        let mut failure = Dropped::Unbalanced;
        for pairing in pairings.into_iter().take(MAX_CANDIDATES_PER_TASK) {
            match self
                .no_task(event, home, &description, &pairing)
                .and_then(|no| Ok([self.yes_task(event, home, &description, &pairing)?, no]))
            {
                Ok(mut tasks) => {
                    let pair = text::short_digest(&json!(description));
                    tasks.iter_mut().for_each(|task| task.key.pair = Some(pair.clone()));
                    return Ok((pairing, tasks));
                }
                Err(reason) => failure = reason,
            }
        }
        Err(failure)
    }

    fn pairings(&self, event: &Event, home: &Artifact) -> Result<Vec<ViewpointPair>, Dropped> {
        let (config, chance) = (&self.world.config, self.chance.of("as-of").of(&event.id));
        let offset = |side| Duration::from_secs(60 * (5 + chance.of(side).bits() % 56));
        let after = event.at.max(home.created).plus(offset("after"));
        let before = event.at.min(home.created).minus(offset("before"));
        let is_near =
            |as_of: Instant| as_of.since(event.at).max(event.at.since(as_of)) <= MAX_AS_OF_DISTANCE;

        let mut actors: Vec<&Actor> = match self.config.quotas.perspective_actors.as_slice() {
            [] => config.policy.actors().collect(),
            listed => listed.iter().collect(),
        };
        chance.shuffle(&mut actors, |actor| actor);
        let at =
            |actor: &str, as_of| config.policy.viewpoint(actor, as_of).filter(|_| is_near(as_of));
        let hidden = |viewpoint: Viewpoint| match self.world.view(&viewpoint).admit(&home.id) {
            Err(Withheld::Hidden(reason))
                if viewpoint.role().is_some_and(|role| role != AUDITOR) =>
            {
                Some((viewpoint, reason))
            }
            _ => None,
        };
        let later: Vec<_> = actors.iter().filter_map(|actor| at(actor, after)).collect();
        let allowed: Vec<_> =
            later.iter().filter(|viewpoint| self.world.view(viewpoint).shows(event)).collect();
        if allowed.is_empty() {
            return Err(Dropped::NotVisible);
        }
        let denied: Vec<_> =
            later.iter().cloned().filter_map(hidden).take(MAX_CANDIDATES_PER_TASK).collect();
        let mut pairings = Vec::new();
        for yes in allowed.into_iter().take(MAX_CANDIDATES_PER_TASK) {
            let earlier = at(yes.actor(), before)
                .and_then(hidden)
                .filter(|(_, reason)| *reason == Denial::Horizon);
            let noes = earlier.into_iter().chain(denied.iter().cloned());
            pairings.extend(noes.map(|(no, reason)| ViewpointPair {
                yes: yes.clone(),
                no,
                reason,
            }));
        }
        if pairings.is_empty() { Err(Dropped::NoCounterpart) } else { Ok(pairings) }
    }

    fn yes_task(
        &self,
        event: &Event,
        home: &Artifact,
        description: &Description,
        pairing: &ViewpointPair,
    ) -> Result<Task, Dropped> {
        self.check_findable(description, self.world.view(&pairing.yes))?;
        let answer = json!({"could_actor_have_known": true, "blocked_subsystems": [], "evidence_artifacts": [home.id]});
        let question = Question::Perspective { event: description.clone() };
        Ok(self.task(
            event,
            question,
            pairing.yes.clone(),
            answer,
            vec![Evidence::fetch(&home.id)],
            Vec::new(),
        ))
    }

    fn no_task(
        &self,
        event: &Event,
        home: &Artifact,
        description: &Description,
        pairing: &ViewpointPair,
    ) -> Result<Task, Dropped> {
        let (viewpoint, view) = (&pairing.no, self.world.view(&pairing.no));
        let event = &*self.world.without_hidden_facts(event);
        let facts = value::spelled_texts(event.facts.values(), Spelling::Canonical);
        if view.echoes(&facts.iter().flat_map(|fact| words(fact)).collect()) {
            return Err(Dropped::Echoed);
        }
        let open = viewpoint.enter(&home.subsystem).is_ok().then_some(&home.subsystem);
        view.open_subsystems().first().ok_or(Dropped::NothingToSearch)?;
        self.check_findable(description, view)?;

        let record = self
            .world
            .view(&pairing.yes)
            .fetch(&home.id, GateMode::Enforce)
            .map_err(|_| Dropped::NotVisible)?;
        // For an event after the as-of time, the search must reach back from that time by as much
        // as the event lies ahead of it.
        let latest = event.at.min(viewpoint.as_of());
        let probe = Probe {
            scope: open.cloned().map_or(Scope::Any, Scope::In),
            sought: crate::wording::describe(description),
            texts: event
                .spelled_texts(Spelling::Canonical)
                .into_iter()
                .chain(record.spelled_texts(Spelling::Canonical))
                .map(Into::into)
                .collect(),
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
            written_in.filter(|subsystem| viewpoint.enter(subsystem).is_err()).collect();
        let answer = json!({"could_actor_have_known": false, "blocked_subsystems": blocked, "evidence_artifacts": []});
        let (question, evidence) = (
            Question::Perspective { event: description.clone() },
            Evidence::Search { probes: vec![probe] },
        );
        let mut task = self.task(
            event,
            question,
            viewpoint.clone(),
            answer,
            vec![evidence],
            self.search_pages(description, self.world.view(viewpoint)),
        );
        task.key.reason = Some(pairing.reason);
        Ok(task)
    }
}
