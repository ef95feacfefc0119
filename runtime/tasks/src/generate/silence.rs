//! Silence tasks: did the expected response follow this trigger before its deadline?

use std::collections::BTreeSet;

use asof_data::{Event, Query};
use asof_policies::{AUDITOR, ArtifactId, Instant, Subsystem, Viewpoint};
use asof_sim_services::{Link, Search, SilenceRule, View, template};
use asof_trace::{Evidence, Probe, Question, Scope, join_values};
use serde_json::{Value, json};

use super::{
    DEFAULT_QUOTA, Dropped, Generator, MAX_CANDIDATES_PER_TASK, balance::TaskCandidate,
    describe::check_hit_count,
};
use crate::{brief::look_in, task::Task};

/// Each way of joining needs a search of its own in each subsystem.
const MAX_JOIN_VARIANTS: usize = 4;

impl Generator<'_> {
    pub(super) async fn silence(&mut self) -> anyhow::Result<()> {
        let config = &self.world.config;
        let quota = self.config.quotas.silence.unwrap_or(DEFAULT_QUOTA);
        let mut candidates = Vec::new();
        for silence in &config.silence_rules {
            let mut links = self.world.links(&silence.rule);
            links.retain(|link| silence.rule.can_decide(link.cause));
            self.chance.of("silence").shuffle(&mut links, |link| &link.cause.id);
            let as_auditor = self.hides_responses(silence, &links, quota);
            for yes in [true, false] {
                let enough = candidates.len().saturating_add(quota);
                let alike = links.iter().filter(|link| link.effect.is_some() == yes);
                for link in alike.take(quota.saturating_mul(MAX_CANDIDATES_PER_TASK)) {
                    if candidates.len() == enough {
                        break;
                    }
                    let built = match link.effect {
                        None if link.joined_earlier => Err(Dropped::Ambiguous),
                        _ => self.silence_task(silence, link, as_auditor),
                    };
                    let (rule, subject) = (silence.place.clone(), link.cause.kind.clone());
                    let task = self.task_or_count_dropped(built);
                    candidates.extend(task.map(|task| TaskCandidate {
                        task,
                        yes,
                        rule,
                        subject,
                        label_hints: [false; 2],
                    }));
                }
            }
        }
        self.keep_balanced(candidates, quota).await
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
        let as_of = silence.rule.deadline(trigger).unwrap_or(end_of_log);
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
        as_auditor: bool,
    ) -> Result<Task, Dropped> {
        let (rule, trigger, response) = (&silence.rule, link.cause, link.effect);
        let ways = rule
            .join
            .iter()
            .fold(1_usize, |ways, join| ways.saturating_mul(trigger.values(&join.cause).len()));
        if ways > MAX_JOIN_VARIANTS {
            return Err(Dropped::TooBroad);
        }
        let mut cited = vec![&self.home(trigger)?.id];
        cited
            .extend(response.map(|response| self.home(response)).transpose()?.map(|home| &home.id));
        cited.dedup();
        let description = self.describe(trigger, true, None)?;
        let look_in = look_in(silence, self.world);
        let viewpoint = self.silence_viewpoint(silence, trigger, as_auditor)?;
        let (as_of, view) = (viewpoint.as_of(), self.world.view(&viewpoint));
        if response.is_some_and(|response| !self.shows_for_rules(view, response)) {
            return Err(Dropped::NotVisible);
        }

        // These checks run for both labels, so that what is dropped does not depend on the label.
        self.check_findable(&description, view)?;
        look_in.first().ok_or(Dropped::NothingToSearch)?;
        let variants = join_values(trigger, &rule.join);
        let mut searches = Vec::new();
        for values in &variants {
            let query = Query::text_for(
                values.iter().map(String::as_str).chain([&*rule.effect_event_type]),
            );
            check_hit_count(
                view,
                &Search {
                    query: Query::parse(&query),
                    from: Some(trigger.at),
                    ..Search::default()
                },
            )?;
            searches.push(json!({"query": query, "from_date": trigger.at}));
        }

        let probes = |subsystem| {
            variants.iter().map(move |values| probe(silence, trigger, values, subsystem, as_of))
        };
        let spelled = look_in.iter().flat_map(probes).flat_map(|probe| probe.records).collect();
        let mut evidence = vec![Evidence::fetch(cited[0])];
        match response {
            Some(_) => {
                searches.clear();
                let artifacts = self.response_homes(silence, trigger, view);
                evidence.extend(
                    (!artifacts.contains(cited[0])).then_some(Evidence::Fetch { artifacts }),
                );
            }
            None => evidence.extend(
                look_in
                    .iter()
                    .map(|subsystem| Evidence::Search { probes: probes(subsystem).collect() }),
            ),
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
        let mut task = self.task(question, viewpoint, answer, evidence, searches);
        task.key.spelled = spelled;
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

/// `values` holds one value for each of the rule's joins.
fn probe(
    silence: &SilenceRule,
    trigger: &Event,
    values: &[String],
    subsystem: &Subsystem,
    as_of: Instant,
) -> Probe {
    let rule = &silence.rule;
    let joined = || rule.join.iter().zip(values);
    let lookup = |path: &str| match joined().find(|(join, _)| join.cause == path) {
        Some((_, value)) => Some(Value::from(value.as_str())),
        None => trigger.resolve(path),
    };
    let fill = |template: &String| template::fill_text(template, &lookup);
    let aims: Vec<String> =
        values.iter().cloned().chain([rule.effect_event_type.to_string()]).collect();
    let templates = silence
        .search_space
        .iter()
        .flat_map(|one| one.query_template.iter().chain(&one.id_template));
    let here = silence.search_space.iter().filter(|selector| selector.subsystem == *subsystem);
    Probe {
        scope: Scope::In(subsystem.clone()),
        sought: if values.is_empty() {
            rule.effect_event_type.to_string()
        } else {
            values.join(" and ")
        },
        texts: aims.iter().cloned().chain(templates.map(fill)).collect(),
        aims,
        actors: joined()
            .filter(|(join, _)| join.effect.starts_with("actors"))
            .map(|(_, name)| name.as_str().into())
            .collect(),
        earliest: Instant::from_micros(trigger.at.micros() + 1),
        latest: as_of,
        records: here
            .filter_map(|selector| selector.id_template.as_ref())
            .map(|id| fill(id).into())
            .collect(),
    }
}
