//! Silence tasks: did the expected response follow this trigger before its deadline?

use std::collections::BTreeSet;

use asof_data::Event;
use asof_policies::{AUDITOR, ArtifactId, Instant, Viewpoint};
use asof_sim_services::{Link, SilenceRule, View};
use asof_trace::{Evidence, NearMiss, Question};
use serde_json::json;

use super::{
    DEFAULT_QUOTA, Dropped, Generator, Level, MAX_CANDIDATES_PER_TASK, candidate::TaskCandidate,
    near_miss::Miss, probe::EffectSearch,
};
use crate::{brief::look_in, task::Task};

/// A trigger with its response or absence, and for a hard no the event that looks like a response.
type Case<'a> = (Link<'a>, Option<Miss<'a>>);

impl<'a> Generator<'a> {
    pub(super) async fn silence(&mut self) -> anyhow::Result<()> {
        let config = &self.world.config;
        let quota = self.config.quotas.silence.unwrap_or(DEFAULT_QUOTA);
        let limit = quota.saturating_mul(MAX_CANDIDATES_PER_TASK);
        let mut candidates = Vec::new();
        for silence in &config.silence_rules {
            let mut links = self.world.links(&silence.rule);
            links.retain(|link| silence.rule.can_decide(link.cause));
            self.chance.of("silence").shuffle(&mut links, |link| &link.cause.id);
            let as_auditor = self.hides_responses(silence, &links, quota);
            for cases in self.silence_cases(silence, links, limit) {
                let enough = candidates.len().saturating_add(quota);
                for (link, miss) in cases.into_iter().take(limit) {
                    if candidates.len() == enough {
                        break;
                    }
                    let built = match link.effect {
                        None if link.joined_earlier => Err(Dropped::Ambiguous),
                        _ => self.silence_task(silence, &link, miss, as_auditor),
                    };
                    let task = self.task_or_count_dropped(built);
                    candidates.extend(task.map(|task| TaskCandidate {
                        task,
                        yes: link.effect.is_some(),
                        rule: silence.place.clone(),
                        subject: link.cause.kind.clone(),
                        label_hints: [false; 2],
                        at: link.cause.at,
                        is_contested: link.effect.is_some_and(|response| {
                            self.is_contested(&silence.rule, link.cause, response)
                        }),
                    }));
                }
            }
        }
        self.keep_balanced(candidates, quota).await
    }

    /// The responses, and then the absences of each kind.
    fn silence_cases(
        &self,
        silence: &SilenceRule,
        links: Vec<Link<'a>>,
        limit: usize,
    ) -> Vec<Vec<Case<'a>>> {
        let (responses, absences): (Vec<_>, Vec<_>) =
            links.into_iter().partition(|link| link.effect.is_some());
        let plain = |links: &[Link<'a>]| links.iter().map(|link| (*link, None)).collect();
        let missed = |kind| {
            let misses = self.near_misses(kind, &silence.rule, &absences, limit);
            misses.into_iter().map(|miss| (miss.link, Some(miss))).collect()
        };
        match self.level {
            Level::Standard => vec![plain(&responses), plain(&absences)],
            Level::Hard => {
                vec![plain(&responses), missed(NearMiss::Late), missed(NearMiss::Neighbour)]
            }
        }
    }

    /// The actor and as-of time of the question about a trigger. The choice ignores the response:
    /// otherwise an actor who is one of the few who can see it would hint at a yes.
    fn silence_viewpoint(
        &self,
        silence: &SilenceRule,
        trigger: &Event,
        as_auditor: bool,
    ) -> Result<Viewpoint, Dropped> {
        let end_of_log = self.world.events().last().map_or(trigger.at, |last| last.at);
        let deadline = silence.rule.deadline(trigger).unwrap_or(end_of_log);
        let as_of = match self.level {
            Level::Standard => deadline,
            // A late response shows by then, and the time does not tell whether there is one.
            Level::Hard if deadline <= end_of_log => end_of_log,
            Level::Hard => return Err(Dropped::Unbalanced),
        };
        let look_in = look_in(silence, self.world);
        let suits = |view: View<'_>| {
            let open = view.open_subsystems();
            self.shows_for_rules(view, trigger)
                && look_in.iter().all(|subsystem| open.contains(&subsystem))
        };
        if !as_auditor {
            return self.choose_viewpoint(as_of, &trigger.id, suits);
        }
        let auditor = self.world.config.policy.viewpoint(AUDITOR, as_of);
        auditor.filter(|viewpoint| suits(self.world.view(viewpoint))).ok_or(Dropped::NotVisible)
    }

    /// Whether any of the first `limit` responses is hidden from the actor who would be asked. An
    /// empty search would then not prove absence, so all of the rule's questions go to the auditor.
    fn hides_responses(&self, silence: &SilenceRule, links: &[Link<'_>], limit: usize) -> bool {
        let answered = links.iter().filter_map(|link| Some((link.cause, link.effect?)));
        answered.take(limit).any(|(trigger, response)| {
            let sees = |as_auditor| {
                let viewpoint = self.silence_viewpoint(silence, trigger, as_auditor);
                viewpoint.is_ok_and(|viewpoint| {
                    self.shows_for_rules(self.world.view(&viewpoint), response)
                })
            };
            sees(true) && !sees(false)
        })
    }

    fn silence_task(
        &self,
        silence: &SilenceRule,
        link: &Link<'_>,
        miss: Option<Miss<'_>>,
        as_auditor: bool,
    ) -> Result<Task, Dropped> {
        let (rule, trigger, response) = (&silence.rule, link.cause, link.effect);
        let search = EffectSearch::new(rule, &silence.search_space, trigger)?;
        let mut cited = vec![&self.home(trigger)?.id];
        cited
            .extend(response.map(|response| self.home(response)).transpose()?.map(|home| &home.id));
        cited.dedup();
        let description = self.describe(trigger, true, None)?;
        let look_in = look_in(silence, self.world);
        let viewpoint = self.silence_viewpoint(silence, trigger, as_auditor)?;
        let (as_of, view) = (viewpoint.as_of(), self.world.view(&viewpoint));
        let looks_like_response = response.or(miss.map(|miss| miss.event));
        if looks_like_response.is_some_and(|event| !self.shows_for_rules(view, event)) {
            return Err(Dropped::NotVisible);
        }

        // These checks run for both labels, so that what is dropped does not depend on the label.
        self.check_findable(&description, view)?;
        look_in.first().ok_or(Dropped::NothingToSearch)?;
        let mut searches = search.searches(view)?;

        let deadline = rule.deadline(trigger).unwrap_or(as_of);
        let probes = look_in.iter().flat_map(|subsystem| search.probes(subsystem, deadline));
        let spelled = probes.flat_map(|probe| probe.records).collect();
        let mut evidence = vec![Evidence::fetch(cited[0])];
        match response {
            Some(_) => {
                searches.clear();
                let artifacts = self.response_homes(silence, trigger, view);
                evidence.extend(
                    (!artifacts.contains(cited[0])).then_some(Evidence::Fetch { artifacts }),
                );
            }
            None => evidence.extend(search.evidence(&look_in, deadline)),
        }
        let question = Question::Silence {
            trigger: description,
            response_type: rule.effect_event_type.clone(),
            max_gap_days: rule.max_gap_days,
            join: rule.join.clone(),
            look_in,
        };
        // The reference calls fetch one response, and cite no more than they fetched.
        cited.truncate(evidence.iter().filter(|one| matches!(one, Evidence::Fetch { .. })).count());
        let answer = json!({"exists": response.is_some(), "evidence_artifacts": cited});
        let mut task = self.task(trigger, question, viewpoint, answer, evidence, searches);
        task.key.spelled = spelled;
        task.key.near_miss = miss.map(|miss| miss.kind);
        Ok(task)
    }

    /// The records of all visible responses before the deadline, earliest first. Any one proves a
    /// yes.
    fn response_homes(
        &self,
        silence: &SilenceRule,
        trigger: &Event,
        view: View<'_>,
    ) -> Vec<ArtifactId> {
        let all = self.of_type(&silence.rule.effect_event_type);
        let later = all[all.partition_point(|event| event.at <= trigger.at)..].iter();
        let deadline = silence.rule.deadline(trigger).unwrap_or(Instant::MAX);
        let later = later.take_while(|event| event.at <= deadline);
        let responses = later.filter(|event| {
            silence.rule.follows(trigger, event) && self.shows_for_rules(view, event)
        });
        let mut seen = BTreeSet::new();
        responses
            .filter_map(|event| event.home.clone())
            .filter(|home| seen.insert(home.clone()))
            .collect()
    }
}
