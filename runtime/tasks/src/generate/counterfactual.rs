//! Counterfactual tasks: would event B have turned out differently had event A not happened?

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Event, value};
use asof_sim_services::CausalRule;
use asof_trace::{Evidence, Question};
use serde_json::json;

use super::{
    DEFAULT_QUOTA, Dropped, Generator, MAX_CANDIDATES_PER_TASK, balance::TaskCandidate, round_robin,
};
use crate::task::Task;

const MAX_DECOYS_PER_EFFECT: usize = 3;

/// The events A and B of a question.
type EventPair<'a> = (&'a Event, &'a Event);

impl<'a> Generator<'a> {
    pub(super) async fn counterfactual(&mut self) -> anyhow::Result<()> {
        let config = &self.world.config;
        let quota = self.config.quotas.counterfactual.unwrap_or(DEFAULT_QUOTA);
        let mut candidates = Vec::new();
        for causal in &config.causal_rules {
            let links = self.links(causal, self.config.quotas.links_per_rule);
            let decoys = self.decoys(causal, &links, quota.saturating_mul(MAX_CANDIDATES_PER_TASK));
            for (pairs, linked) in [(links, true), (decoys, false)] {
                let enough = candidates.len().saturating_add(quota);
                for (a, b) in pairs.into_iter().take(quota.saturating_mul(MAX_CANDIDATES_PER_TASK))
                {
                    if candidates.len() == enough {
                        break;
                    }
                    let built = self.counterfactual_task(a, b, linked.then_some(causal));
                    candidates.extend(self.task_or_count_dropped(built).map(|task| {
                        TaskCandidate {
                            label_hints: label_hints(&task),
                            task,
                            yes: linked && causal.outcome_changed,
                            rule: causal.place.clone(),
                            subject: a.kind.clone(),
                        }
                    }));
                }
            }
        }
        self.keep_balanced(candidates, quota).await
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

    fn counterfactual_task(
        &self,
        a: &Event,
        b: &Event,
        link: Option<&CausalRule>,
    ) -> Result<Task, Dropped> {
        let linking_rules =
            self.world.config.causal_rules.iter().filter(|causal| causal.rule.follows(a, b));
        if linking_rules.count() != usize::from(link.is_some()) {
            return Err(Dropped::Ambiguous);
        }
        let homes = [self.home(a)?, self.home(b)?];
        let description_a = self.describe(a, false, None)?;
        let description_b = self.describe(b, false, Some(&description_a))?;
        let as_of = b.at.max(homes[0].created).max(homes[1].created);
        let viewpoint = self.choose_viewpoint(as_of, &b.id, |view| {
            self.shows_for_rules(view, a) && self.shows_for_rules(view, b)
        })?;
        self.check_findable(&description_a, self.world.view(&viewpoint))?;
        self.check_findable(&description_b, self.world.view(&viewpoint))?;

        let homes: BTreeSet<_> = homes.iter().map(|home| &home.id).collect();
        let answer = json!({
            "outcome_changed": link.is_some_and(|causal| causal.outcome_changed),
            "causal_mechanism": link.map_or("none", |causal| &causal.name),
            "cause_event_id": a.id,
            "effect_event_id": b.id,
            "mechanism_direction": if link.is_some() { "cause_to_effect" } else { "no_causal_link" },
            "actors": a.actors.iter().chain(&b.actors).collect::<BTreeSet<_>>(),
            "evidence_artifacts": homes,
        });
        let evidence = homes.into_iter().map(Evidence::fetch).collect();
        let mut task = self.task(
            Question::Counterfactual { a: description_a, b: description_b },
            viewpoint,
            answer,
            evidence,
            Vec::new(),
        );
        task.key.mechanism_aliases = link.map(|causal| causal.aliases.clone()).unwrap_or_default();
        Ok(task)
    }
}

/// Whether A and B, as they are described, share a person, and whether they share a fact.
fn label_hints(task: &Task) -> [bool; 2] {
    let Some(Question::Counterfactual { a, b }) = &task.question else { return [false; 2] };
    [
        a.actors.iter().any(|actor| b.actors.contains(actor)),
        a.facts.values().any(|fact| b.facts.values().any(|other| value::alike(fact, other))),
    ]
}
