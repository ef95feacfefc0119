//! Did this response follow this trigger in time?

use std::collections::BTreeSet;

use asof_policies::{ArtifactId, Instant, Subsystem};
use asof_sim_services::{Event, Query, Search, SilenceRule, View, template};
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
            let mut sequels = silence.rule.trace(self.world.events());
            sequels.retain(|sequel| silence.rule.can_decide(sequel.cause));
            self.chance.of("silence").shuffle(&mut sequels, |sequel| &sequel.cause.id);
            for yes in [true, false] {
                let enough = candidates.len().saturating_add(quota);
                let alike = sequels.iter().filter(|sequel| sequel.effect.is_some() == yes);
                for sequel in alike.take(quota.saturating_mul(TRIES_PER_TASK)) {
                    if candidates.len() == enough {
                        break;
                    }
                    let built = match sequel.effect {
                        None if sequel.joined_earlier => Err(Dropped::Ambiguous),
                        response => self.ask_whether_answered(silence, sequel.cause, response),
                    };
                    let (rule, subject) = (silence.place.clone(), sequel.cause.kind.clone());
                    let task = self.proven(built).await?;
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
        self.keep_balanced(candidates, quota);
        Ok(())
    }

    fn ask_whether_answered(
        &self,
        silence: &SilenceRule,
        trigger: &Event,
        response: Option<&Event>,
    ) -> Result<Task, Dropped> {
        let rule = &silence.rule;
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
        let end_of_log = self.world.events().last().map_or(trigger.at, |last| last.at);
        let as_of = rule.deadline(trigger).unwrap_or(end_of_log);
        let from = self.witness(as_of, &trigger.id, |view| {
            let open = view.open_subsystems();
            view.shows(trigger)
                && response.is_none_or(|response| view.shows(response))
                && look_in.iter().all(|subsystem| open.contains(&subsystem))
        })?;

        // Asked of both labels, so that what is dropped does not depend on the label.
        let view = self.world.view(&from);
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

        let mut evidence = vec![Evidence::fetch(cited[0])];
        match response {
            Some(_) => {
                searches.clear();
                let artifacts = self.response_homes(silence, trigger, view);
                evidence.extend(
                    (!artifacts.contains(cited[0])).then_some(Evidence::Fetch { artifacts }),
                );
            }
            None => evidence.extend(look_in.iter().map(|subsystem| {
                Evidence::Search {
                    probes: variants
                        .iter()
                        .map(|values| probe(silence, trigger, values, subsystem, as_of))
                        .collect(),
                }
            })),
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
        Ok(self.task(question, from, answer, evidence, searches))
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
