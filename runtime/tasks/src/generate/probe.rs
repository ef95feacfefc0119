//! The evidence that nothing followed a cause: the probes, and the searches that meet them.

use asof_data::{Event, LinkRule, Query, Selector};
use asof_policies::{Instant, Subsystem};
use asof_sim_services::{Search, View, template};
use asof_trace::{Evidence, Probe, Scope, join_values};
use serde_json::{Value, json};

use super::{Dropped, describe::check_hit_count};

/// Each way of joining needs a search of its own in each subsystem.
const MAX_JOIN_VARIANTS: usize = 4;

/// The search for what a rule would tie to one cause.
pub(super) struct EffectSearch<'a> {
    rule: &'a LinkRule,
    search_space: &'a [Selector],
    cause: &'a Event,
    /// Each way in which an effect could join the cause: one value for every join.
    variants: Vec<Vec<String>>,
}

impl<'a> EffectSearch<'a> {
    pub(super) fn new(
        rule: &'a LinkRule,
        search_space: &'a [Selector],
        cause: &'a Event,
    ) -> Result<Self, Dropped> {
        let ways = rule
            .join
            .iter()
            .fold(1_usize, |ways, join| ways.saturating_mul(cause.values(&join.cause).len()));
        if ways > MAX_JOIN_VARIANTS {
            return Err(Dropped::TooBroad);
        }
        Ok(Self { rule, search_space, cause, variants: join_values(cause, &rule.join) })
    }

    /// The arguments of the reference searches, if each has few enough hits.
    pub(super) fn searches(&self, view: View<'_>) -> Result<Vec<Value>, Dropped> {
        let search = |values: &Vec<String>| {
            let query = Query::text_for(
                values.iter().map(String::as_str).chain([&*self.rule.effect_event_type]),
            );
            let from = self.cause.at;
            let search =
                Search { query: Query::parse(&query), from: Some(from), ..Search::default() };
            check_hit_count(view, &search).map(|()| json!({"query": query, "from_date": from}))
        };
        self.variants.iter().map(search).collect()
    }

    /// What shows that no effect came up to `latest`: one piece of evidence for each subsystem.
    pub(super) fn evidence(&self, look_in: &[Subsystem], latest: Instant) -> Vec<Evidence> {
        let search =
            |subsystem| Evidence::Search { probes: self.probes(subsystem, latest).collect() };
        look_in.iter().map(search).collect()
    }

    pub(super) fn probes(
        &self,
        subsystem: &Subsystem,
        latest: Instant,
    ) -> impl Iterator<Item = Probe> {
        self.variants.iter().map(move |values| self.probe(values, subsystem, latest))
    }

    fn probe(&self, values: &[String], subsystem: &Subsystem, latest: Instant) -> Probe {
        let Self { rule, search_space, cause, .. } = self;
        let joined = || rule.join.iter().zip(values);
        let lookup = |path: &str| match joined().find(|(join, _)| join.cause == path) {
            Some((_, value)) => Some(Value::from(value.as_str())),
            None => cause.resolve(path),
        };
        let fill = |template: &String| template::fill_text(template, &lookup);
        let aims: Vec<String> =
            values.iter().cloned().chain([rule.effect_event_type.to_string()]).collect();
        let templates =
            search_space.iter().flat_map(|one| one.query_template.iter().chain(&one.id_template));
        let here = search_space.iter().filter(|selector| selector.subsystem == *subsystem);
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
            earliest: Instant::from_micros(cause.at.micros() + 1),
            latest,
            records: here
                .filter_map(|selector| selector.id_template.as_ref())
                .map(|id| fill(id).into())
                .collect(),
        }
    }
}
