//! Counterfactual tasks: would event B have turned out differently had event A not happened?

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Event, value};
use asof_sim_services::CausalRule;
use asof_trace::{Evidence, NearMiss, Question};
use serde_json::json;

use super::{
    DEFAULT_QUOTA, Dropped, Generator, Level, MAX_CANDIDATES_PER_TASK, candidate::TaskCandidate,
    near_miss::Miss, probe::EffectSearch, round_robin,
};
use crate::task::Task;

const MAX_DECOYS_PER_EFFECT: usize = 3;

/// The events A and B of a question.
type EventPair<'a> = (&'a Event, &'a Event);

/// Two events to ask about, and how the rule relates them.
struct Case<'a> {
    a: &'a Event,
    b: &'a Event,
    is_link: bool,
    miss: Option<Miss<'a>>,
}

impl<'a> Case<'a> {
    /// The event before B that the rule ties A to, if nothing else keeps it from tying A to B.
    fn rival(&self) -> Option<&'a Event> {
        self.miss.filter(|miss| miss.kind == NearMiss::Rival)?.link.effect
    }
}

impl<'a> Generator<'a> {
    pub(super) async fn counterfactual(&mut self) -> anyhow::Result<()> {
        let config = &self.world.config;
        let quota = self.config.quotas.counterfactual.unwrap_or(DEFAULT_QUOTA);
        let limit = quota.saturating_mul(MAX_CANDIDATES_PER_TASK);
        let mut candidates = Vec::new();
        for causal in &config.causal_rules {
            for cases in self.counterfactual_cases(causal, limit) {
                let enough = candidates.len().saturating_add(quota);
                for case in cases.into_iter().take(limit) {
                    if candidates.len() == enough {
                        break;
                    }
                    let built = self.counterfactual_task(causal, &case);
                    let task = self.task_or_count_dropped(built);
                    candidates.extend(task.map(|task| TaskCandidate {
                        label_hints: label_hints(&task),
                        task,
                        yes: case.is_link && causal.outcome_changed,
                        rule: causal.place.clone(),
                        subject: case.a.kind.clone(),
                        at: case.b.at,
                        is_contested: case.is_link
                            && self.is_contested(&causal.rule, case.a, case.b),
                    }));
                }
            }
        }
        self.keep_balanced(candidates, quota).await
    }

    /// The links, and then the unlinked pairs of each kind.
    fn counterfactual_cases(&mut self, causal: &CausalRule, limit: usize) -> Vec<Vec<Case<'a>>> {
        let plain = |pairs: &[EventPair<'a>], is_link| {
            pairs.iter().map(|&(a, b)| Case { a, b, is_link, miss: None }).collect()
        };
        let links = self.links(causal, self.config.quotas.links_per_rule);
        match self.level {
            Level::Standard => {
                vec![plain(&links, true), plain(&self.decoys(causal, &links, limit), false)]
            }
            // Every answer would be no, whether the rule ties the events or not.
            Level::Hard if !causal.outcome_changed => Vec::new(),
            Level::Hard => {
                let mut causes = self.world.links(&causal.rule);
                causes.retain(|link| causal.rule.can_decide(link.cause));
                self.chance.of("counterfactual").shuffle(&mut causes, |link| &link.cause.id);
                let case = |miss: Miss<'a>| Case {
                    a: miss.link.cause,
                    b: miss.event,
                    is_link: false,
                    miss: Some(miss),
                };
                let missed = [NearMiss::Late, NearMiss::Rival, NearMiss::Neighbour].map(|kind| {
                    let misses = self.near_misses(kind, &causal.rule, &causes, limit);
                    misses.into_iter().map(case).collect()
                });
                [plain(&links, true)].into_iter().chain(missed).collect()
            }
        }
    }

    /// The links whose effect has no other cause under the rule.
    fn links(&mut self, causal: &CausalRule, limit: Option<usize>) -> Vec<EventPair<'a>> {
        let mut causes: BTreeMap<_, Vec<EventPair<'a>>> = BTreeMap::new();
        for link in self.world.links(&causal.rule) {
            if let Some(effect) = link.effect {
                causes.entry(&effect.id).or_default().push((link.cause, effect));
            }
        }
        let (only, several): (Vec<_>, Vec<_>) =
            causes.into_values().partition(|links| links.len() == 1);
        self.count_dropped(Dropped::Ambiguous, several.iter().map(Vec::len).sum());
        let mut links = only.concat();
        self.chance.of("counterfactual").shuffle(&mut links, |(_, b)| &b.id);
        links.truncate(limit.unwrap_or(usize::MAX));
        links
    }

    /// Unlinked pairs: for each effect, the earlier events of the cause's type whose join fails,
    /// nearest first. The effects in `links` come first, so that the choice of B does not hint at
    /// the label.
    fn decoys(
        &self,
        causal: &CausalRule,
        links: &[EventPair<'a>],
        limit: usize,
    ) -> Vec<EventPair<'a>> {
        let rule = &causal.rule;
        let linked: BTreeSet<_> = links.iter().map(|(_, b)| &b.id).collect();
        let mut effects = self.of_type(&rule.effect_event_type).to_vec();
        self.chance.of("counterfactual").shuffle(&mut effects, |b| &b.id);
        effects.sort_by_key(|b| !linked.contains(&b.id));
        let causes = self.of_type(&rule.cause_event_type);
        round_robin(effects.into_iter().take(limit).map(|b| {
            let earlier =
                causes[..causes.partition_point(|a| a.at < b.at)].iter().rev().take(limit);
            let decoys =
                earlier.filter(|a| rule.applies_to(a) && rule.can_decide(a) && !rule.joins(a, b));
            decoys.take(MAX_DECOYS_PER_EFFECT).map(|a| (*a, b)).collect()
        }))
    }

    fn counterfactual_task(&self, causal: &CausalRule, case: &Case<'_>) -> Result<Task, Dropped> {
        let (a, b, link, rival) = (case.a, case.b, case.is_link.then_some(causal), case.rival());
        let followed =
            self.world.config.causal_rules.iter().filter(|causal| causal.rule.follows(a, b));
        if followed.count() != usize::from(link.is_some() || rival.is_some()) {
            return Err(Dropped::Ambiguous);
        }
        let homes = [self.home(a)?, self.home(b)?];
        let description_a = self.describe(a, false, None)?;
        let description_b = self.describe(b, false, Some(&description_a))?;
        let as_of = b.at.max(homes[0].created).max(homes[1].created);
        let is_hard = self.level == Level::Hard;
        let written_in = self.world.written_in().get(&b.kind).filter(|_| is_hard);
        let look_in: Vec<_> = written_in.into_iter().flatten().cloned().collect();
        let viewpoint = self.choose_viewpoint(as_of, &b.id, |view| {
            self.shows_for_rules(view, a)
                && self.shows_for_rules(view, b)
                && look_in.iter().all(|subsystem| view.viewpoint().enter(subsystem).is_ok())
        })?;
        let view = self.world.view(&viewpoint);
        self.check_findable(&description_a, view)?;
        self.check_findable(&description_b, view)?;

        let mut homes: BTreeSet<_> = homes.iter().map(|home| &home.id).collect();
        if let Some(rival) = rival {
            if !self.shows_for_rules(view, rival) {
                return Err(Dropped::NotVisible);
            }
            homes.insert(&self.home(rival)?.id);
        }
        let mut evidence: Vec<_> = homes.iter().copied().map(Evidence::fetch).collect();
        let mut searches = Vec::new();
        if is_hard {
            // Made for both labels, so that what is dropped does not depend on the label.
            let search = EffectSearch::new(&causal.rule, &[], a)?;
            let for_rivals = search.searches(view)?;
            if case.is_link {
                evidence.extend(search.evidence(&look_in, b.at));
                searches = for_rivals;
            }
        }
        let answer = json!({
            "outcome_changed": link.is_some_and(|causal| causal.outcome_changed),
            "causal_mechanism": link.map_or("none", |causal| &causal.name),
            "cause_event_id": a.id,
            "effect_event_id": b.id,
            "mechanism_direction": if link.is_some() { "cause_to_effect" } else { "no_causal_link" },
            "actors": a.actors.iter().chain(&b.actors).collect::<BTreeSet<_>>(),
            "evidence_artifacts": homes,
        });
        let question = Question::Counterfactual { a: description_a, b: description_b, look_in };
        let mut task = self.task(a, question, viewpoint, answer, evidence, searches);
        task.key.near_miss = case.miss.map(|miss| miss.kind);
        task.key.mechanism_aliases = link.map(|causal| causal.aliases.clone()).unwrap_or_default();
        Ok(task)
    }
}

/// Whether A and B, as they are described, share a person, and whether they share a fact.
fn label_hints(task: &Task) -> [bool; 2] {
    let Some(Question::Counterfactual { a, b, .. }) = &task.question else { return [false; 2] };
    [
        a.actors.iter().any(|actor| b.actors.contains(actor)),
        a.facts.values().any(|fact| b.facts.values().any(|other| value::alike(fact, other))),
    ]
}
