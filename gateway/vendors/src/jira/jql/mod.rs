//! JQL: a query is parsed, resolved, and then run against the gated view.

mod attribute;
mod condition;
mod dates;
#[cfg(test)]
mod properties;
mod syntax;

use std::{cmp::Ordering, ops::Range};

use asof_data::Query;
use asof_gateway::Reply;
use asof_policies::{ArtifactId, Instant, folded};
use asof_sim_services::{Api, Facet, Listed};
use asof_trace::{Code, SearchArguments};

use super::keys::{NEW_PROJECT, comment_number, own_project, split};
use crate::source::Source;
use attribute::{Attribute, Rank};
use condition::{Condition, Test, is_id};
use syntax::Operator;

/// Each clause may read each issue.
const MAX_CLAUSES: usize = 256;
const MAX_ORDER_FIELDS: usize = 10;

/// A query that can be run.
pub(super) struct Jql {
    /// All must hold.
    conditions: Vec<Condition>,
    /// Each with whether it is descending. Ties go to the newest issue.
    order: Vec<(Attribute, bool)>,
}

impl Jql {
    pub(super) fn parse(text: &str, source: &Source<'_>) -> Reply<Self> {
        let syntax::Query { filter, order } = syntax::parse(text)?;
        let mut conditions = Vec::new();
        if let Some(filter) = filter {
            flatten(Condition::of(filter, source)?, &mut conditions);
        }
        if conditions.iter().map(count_clauses).sum::<usize>() > MAX_CLAUSES
            || order.len() > MAX_ORDER_FIELDS
        {
            let limits = format!(
                "A JQL query has at most {MAX_CLAUSES} clauses, and orders by {MAX_ORDER_FIELDS} fields."
            );
            return Err(Code::InvalidArguments.because(limits));
        }
        let sort_key = |(name, is_descending): (String, Option<bool>)| {
            let attribute = condition::attribute(&name)?;
            if matches!(attribute, Attribute::Text | Attribute::Comment) {
                return Err(Code::InvalidArguments
                    .because(format!("Field '{name}' does not support sorting.")));
            }
            // Unless told otherwise, Jira puts the latest and the most urgent first.
            let is_time =
                matches!(attribute, Attribute::Created | Attribute::Updated | Attribute::Resolved);
            Ok((attribute, is_descending.unwrap_or(is_time || attribute.is("priority"))))
        };
        Ok(Self { conditions, order: order.into_iter().map(sort_key).collect::<Reply<_>>()? })
    }

    /// The same search in the terms of `search_artifacts`, if it asks only for text, one reporter and dates.
    pub(super) fn as_plain_search(&self, base: &SearchArguments) -> Option<SearchArguments> {
        let mut search = SearchArguments { filter: Default::default(), ..base.clone() };
        for condition in &self.conditions {
            let Condition::Test(attribute, test) = condition else { return None };
            match (attribute, test) {
                (Attribute::Text, Test::Contains(text)) if text.is_plain() => {
                    search.query = format!("{} {}", search.query, text.plain).trim().to_owned();
                }
                (_, Test::OneOf(names))
                    if attribute.is("reporter") && names.len() == 1 && search.actor.is_none() =>
                {
                    search.actor =
                        Some(names.first().filter(|name| !name.is_empty())?.as_str().into());
                }
                (
                    Attribute::Created | Attribute::Updated,
                    Test::Compares(operator, (_, micros)),
                ) => {
                    let at = |margin| Some(Instant::from_micros(micros + margin));
                    let (from, to) = match operator {
                        Operator::Greater => (at(1), None),
                        Operator::AtLeast => (at(0), None),
                        Operator::Less => (None, at(-1)),
                        Operator::AtMost => (None, at(0)),
                        Operator::Equal | Operator::Contains => (at(0), at(0)),
                    };
                    (search.from, search.to) =
                        (search.from.max(from), search.to.into_iter().chain(to).min());
                }
                _ => return None,
            }
        }
        Some(search)
    }

    /// The issues at these places in the results, and how many there are in all.
    pub(super) fn run<'a>(
        &self,
        source: &Source<'a>,
        page: Range<usize>,
    ) -> Reply<(Vec<&'a ArtifactId>, usize)> {
        let (mut equal, mut rest, mut words) = (Vec::new(), Vec::new(), String::new());
        for condition in &self.conditions {
            match indexed(condition, source) {
                Some(selected) => equal.push(selected),
                None => rest.push(condition),
            }
            if let Condition::Test(_, Test::Contains(text)) = condition {
                let phrases = text.query.terms().iter().map(|term| term.join(" "));
                words.extend([Query::text_for(phrases), " ".into()]);
            }
        }
        let is_by_project = equal.iter().any(|(facet, _)| *facet == Facet::IdPrefix);
        let is_issue = |listed: &Listed<'_>| match is_by_project {
            true => split(listed.id).is_some(),
            false => comment_number(listed.id).is_none(),
        };
        let issues =
            source.holding(&source.selection(equal), &Query::parse(&words))?.filter(is_issue);
        let record = |listed: &Listed<'_>| {
            source
                .record(listed.id)
                .filter(|issue| rest.iter().all(|one| one.holds(issue, source) == Some(true)))
        };
        let ids: Vec<_> = match self.order[..] {
            // They come in this order, and the index alone may decide.
            [] | [(Attribute::Created, true)] => issues
                .filter(|listed| rest.is_empty() || record(listed).is_some())
                .map(|one| one.id)
                .collect(),
            _ => {
                let mut ranked = Vec::from_iter(issues.filter_map(|listed| {
                    let issue = record(&listed)?;
                    Some((
                        listed.id,
                        Vec::from_iter(self.order.iter().map(|(by, _)| by.rank(&issue, source))),
                    ))
                }));
                ranked.sort_by(|(_, a), (_, b)| self.compare(a, b));
                ranked.into_iter().map(|(id, _)| id).collect()
            }
        };
        Ok((ids.iter().copied().skip(page.start).take(page.len()).collect(), ids.len()))
    }

    /// An empty value counts as the greatest, except that no priority is the least urgent.
    fn compare(&self, a: &[Option<Rank>], b: &[Option<Rank>]) -> Ordering {
        let by_field =
            self.order.iter().zip(a.iter().zip(b)).map(|((attribute, is_descending), (a, b))| {
                let is_last = |rank: &Option<Rank>| rank.is_none() && !attribute.is("priority");
                let ascending = (is_last(a), a).cmp(&(is_last(b), b));
                if *is_descending { ascending.reverse() } else { ascending }
            });
        by_field.fold(Ordering::Equal, Ordering::then)
    }
}

fn flatten(condition: Condition, into: &mut Vec<Condition>) {
    match condition {
        Condition::And(all) => all.into_iter().for_each(|one| flatten(one, into)),
        other => into.push(other),
    }
}

fn count_clauses(condition: &Condition) -> usize {
    match condition {
        Condition::And(all) | Condition::Or(all) => all.iter().map(count_clauses).sum(),
        Condition::Not(inner) => count_clauses(inner),
        Condition::Test(..) => 1,
    }
}

/// The condition as a selection, if the index can decide it.
fn indexed(condition: &Condition, source: &Source<'_>) -> Option<(Facet, Vec<String>)> {
    let Condition::Test(attribute, Test::OneOf(names)) = condition else { return None };
    let facet = match attribute {
        Attribute::Stored(field) if Api::Jira.indexed_fields().contains(&field.stored) => {
            Facet::Field(field.stored)
        }
        // These two projects hold records whose ids do not start with them.
        Attribute::Project => {
            let others = [NEW_PROJECT.into(), own_project(source.subsystem)];
            others.iter().all(|other| !names.contains(&folded(other))).then_some(Facet::IdPrefix)?
        }
        _ => return None,
    };
    names.iter().all(|name| !is_id(name)).then(|| (facet, names.iter().cloned().collect()))
}
