//! Did this response follow this trigger in time?

use std::collections::BTreeSet;

use asof_policies::{AUDITOR, ArtifactId, Instant, Subsystem, Viewpoint};
use asof_sim_services::{Event, Query, Search, Sequel, SilenceRule, View, template};
use serde_json::{Value, json};

use super::{
    DEFAULT_QUOTA, Dropped, Generator, TRIES_PER_TASK, balance::Candidate, describe::narrow,
};
use crate::task::{Evidence, Probe, Question, Scope, Task, brief::look_in, variants};

/// Each way of joining needs a search of its own in each subsystem.
const MOST_VARIANTS: usize = 4;

impl Generator<'_> {
    pub(super) async fn silence(&mut self) -> anyhow::Result<()> {
        let config = &self.world.config;
        let quota = config.quotas.silence.unwrap_or(DEFAULT_QUOTA);
        let mut candidates = Vec::new();
        for silence in &config.silence_rules {
            let mut sequels = silence.rule.trace(self.world);
            sequels.retain(|sequel| silence.rule.can_decide(sequel.cause));
            self.chance.of("silence").shuffle(&mut sequels, |sequel| &sequel.cause.id);
            let audited = self.hides_responses(silence, &sequels, quota);
            for yes in [true, false] {
                let enough = candidates.len().saturating_add(quota);
                let alike = sequels.iter().filter(|sequel| sequel.effect.is_some() == yes);
                for sequel in alike.take(quota.saturating_mul(TRIES_PER_TASK)) {
                    if candidates.len() == enough {
                        break;
                    }
                    let built = match sequel.effect {
                        None if sequel.joined_earlier => Err(Dropped::Ambiguous),
                        _ => self.ask_whether_answered(silence, sequel, audited),
                    };
                    let (rule, subject) = (silence.place.clone(), sequel.cause.kind.clone());
                    let task = self.kept(built);
                    candidates.extend(task.map(|task| Candidate {
                        task,
                        yes,
                        rule,
                        subject,
                        tells: [false; 2],
                    }));
                }
            }
        }
        self.keep_balanced(candidates, quota).await
    }

    /// Who is asked about a trigger, and when. Its response has no say, or being one of the few who
    /// can see it would be a sign of a yes.
    fn asked_about(
        &self,
        silence: &SilenceRule,
        trigger: &Event,
        audited: bool,
    ) -> Result<Viewpoint, Dropped> {
        let end_of_log = self.world.events().last().map_or(trigger.at, |last| last.at);
        let as_of = silence.rule.deadline(trigger).unwrap_or(end_of_log);
        let look_in = look_in(silence, self.world);
        let suits = |view: View<'_>| {
            let open = view.open_subsystems();
            view.shows(trigger) && look_in.iter().all(|subsystem| open.contains(&subsystem))
        };
        if !audited {
            return self.witness(as_of, &trigger.id, suits);
        }
        let auditor = self.world.config.policy.viewpoint(AUDITOR, as_of);
        auditor.filter(|from| suits(self.world.view(from))).ok_or(Dropped::NotVisible)
    }

    /// Whether any of the first `most` responses is private. Finding none then proves no absence,
    /// so all of the rule's questions go to the auditor.
    fn hides_responses(&self, silence: &SilenceRule, sequels: &[Sequel<'_>], most: usize) -> bool {
        let answered = sequels.iter().filter_map(|sequel| Some((sequel.cause, sequel.effect?)));
        answered.take(most).any(|(trigger, response)| {
            let sees = |audited| {
                let from = self.asked_about(silence, trigger, audited);
                from.is_ok_and(|from| self.world.view(&from).shows(response))
            };
            sees(true) && !sees(false)
        })
    }

    fn ask_whether_answered(
        &self,
        silence: &SilenceRule,
        sequel: &Sequel<'_>,
        audited: bool,
    ) -> Result<Task, Dropped> {
        let (rule, trigger, response) = (&silence.rule, sequel.cause, sequel.effect);
        let ways = rule
            .join
            .iter()
            .fold(1_usize, |ways, join| ways.saturating_mul(trigger.values(&join.cause).len()));
        if ways > MOST_VARIANTS {
            return Err(Dropped::TooBroad);
        }
        let mut cited = vec![&self.home(trigger)?.id];
        cited
            .extend(response.map(|response| self.home(response)).transpose()?.map(|home| &home.id));
        cited.dedup();
        let told = self.describe(trigger, true, None)?;
        let look_in = look_in(silence, self.world);
        let from = self.asked_about(silence, trigger, audited)?;
        let (as_of, view) = (from.as_of(), self.world.view(&from));
        if response.is_some_and(|response| !view.shows(response)) {
            return Err(Dropped::NotVisible);
        }

        // Asked of both labels, so that what is dropped does not depend on the label.
        self.findable(&told, view)?;
        look_in.first().ok_or(Dropped::NothingToSearch)?;
        let variants = variants(trigger, &rule.join);
        let mut searches = Vec::new();
        for values in &variants {
            let query = Query::text_for(
                values.iter().map(String::as_str).chain([&*rule.effect_event_type]),
            );
            narrow(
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
            trigger: told,
            response_type: rule.effect_event_type.clone(),
            max_gap_days: rule.max_gap_days,
            join: rule.join.clone(),
            look_in,
        };
        // The reference calls fetch one response, and cite no more than they fetched.
        cited.truncate(evidence.iter().filter(|one| matches!(one, Evidence::Fetch { .. })).count());
        let answer = json!({"exists": response.is_some(), "evidence_artifacts": cited});
        let mut task = self.task(question, from, answer, evidence, searches);
        task.key.spelled = spelled;
        Ok(task)
    }

    /// Any response in time proves a yes, not only the first, which comes first here.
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
        let responses =
            later.filter(|event| silence.rule.follows(trigger, event) && view.shows(event));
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
