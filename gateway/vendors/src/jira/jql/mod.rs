//! JQL: a query is parsed, resolved, and then run against the gated view.

mod attribute;
mod condition;
mod dates;
#[cfg(test)]
mod properties;
mod searched;
mod syntax;

use std::{cmp::Ordering, ops::Range};

use asof_data::Query;
use asof_gateway::Reply;
use asof_policies::{ArtifactId, Instant, folded};
use asof_sim_services::{Api, Facet, Listed, Selection, VisibleRecord, merged};
use asof_trace::{Code, SearchArguments};

use super::{
    keys::{NEW_PROJECT, own_project},
    metadata::{is_project, project_keys},
    priorities::Urgencies,
};
use crate::{arguments::unsupported, source::Source};
use attribute::{Attribute, Rank};
use condition::{Condition, Test, is_id};
use searched::Searched;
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
    /// Empty unless it orders by priority.
    urgencies: Urgencies,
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
        let order: Vec<_> = order.into_iter().map(sort_key).collect::<Reply<_>>()?;
        let urgencies = match order.iter().any(|(by, _)| by.is("priority")) {
            true => condition::urgencies(source, None)?,
            false => Urgencies::new(),
        };
        Ok(Self { conditions, order, urgencies })
    }

    /// The same search in the terms of `search_artifacts`, if it asks only for text, one reporter and dates.
    /// A clause on the project may stand beside them if it leaves out no issue that the run sees.
    pub(super) fn as_plain_search(
        &self,
        base: &SearchArguments,
        source: &Source<'_>,
    ) -> Option<SearchArguments> {
        let mut search = SearchArguments { filter: Default::default(), ..base.clone() };
        for condition in self.conditions.iter().filter(|one| !takes_every_project(one, source)) {
            let Condition::Test(attribute, test) = condition else { return None };
            match (attribute, test) {
                (Attribute::Text, Test::Contains(text)) if text.is_plain() => {
                    search.query = format!("{} {}", search.query, text.plain).trim().to_owned();
                    search.stemmed.extend(text.stemmed.iter().cloned());
                }
                (_, Test::OneOf(names))
                    if (attribute.is("reporter") || matches!(attribute, Attribute::Creator))
                        && names.len() == 1
                        && search.actor.is_none() =>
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
        let (searched, mut forms, mut reads_comments) = (Searched::new(*source), Vec::new(), false);
        for condition in &self.conditions {
            match indexed(condition, source) {
                Some(selected) => equal.push(selected),
                None => rest.push(condition),
            }
            if let Condition::Test(attribute, Test::Contains(text)) = condition {
                reads_comments |= matches!(attribute, Attribute::Text | Attribute::Comment);
                forms.extend(text.forms.iter().cloned());
                let phrases = text.query.terms().iter().map(|term| term.join(" "));
                words.extend([Query::text_for(phrases), " ".into()]);
            }
        }
        let is_by_project = equal.iter().any(|(facet, _)| *facet == Facet::IdPrefix);
        // An id that is no key is in the subsystem's own project, and a restricted comment is no issue.
        let forms_of_id = ["key", ""].into_iter().take(if is_by_project { 1 } else { 2 });
        equal.push((Facet::IdForm, forms_of_id.map(Into::into).collect()));
        let words = Query::parse(&words);
        let selection = Selection { holding: Some((&words, &forms)), ..source.selection(equal) };
        let is_newest_first = matches!(self.order[..], [] | [(Attribute::Created, true)]);
        if is_newest_first && rest.is_empty() {
            let listed = source.view.select(&selection).skip(page.start).take(page.len());
            return Ok((listed.map(|one| one.id).collect(), source.view.count(&selection)));
        }
        let holds =
            |one: &Condition, issue: &VisibleRecord<'a>| one.holds(issue, &searched) == Some(true);
        // The index has a restricted comment's words under the comment, and not under its issue.
        let commented = reads_comments.then(|| searched.commented());
        let apart = commented.into_iter().flatten().filter_map(|id| source.record_with_events(id));
        let apart = apart.filter(|issue| self.conditions.iter().all(|one| holds(one, issue)));
        let mut apart =
            Vec::from_iter(apart.map(|issue| Listed { id: issue.id, created: issue.created }));
        apart.sort_by_key(Listed::order);
        let issues = source.view.select(&selection);
        let issues = issues.filter(|one| commented.is_none_or(|all| !all.contains(one.id)));
        let issues =
            merged(issues, apart.into_iter()).filter_map(|one| source.record_with_events(one.id));
        let rank = |by: Attribute, issue: &VisibleRecord<'a>| match by.rank(issue, &searched)? {
            (name, _) if by.is("priority") => Some((String::new(), *self.urgencies.get(&name)?)),
            rank => Some(rank),
        };
        let ranks = |issue: &VisibleRecord<'a>| {
            Vec::from_iter(self.order.iter().map(|(by, _)| rank(*by, issue)))
        };
        let issues = issues.filter(|issue| rest.iter().all(|one| holds(one, issue)));
        let mut ranked = Vec::from_iter(issues.map(|issue| (issue.id, ranks(&issue))));
        ranked.sort_by(|(_, a), (_, b)| self.compare(a, b));
        if let Some(status) = searched.uncategorised.get() {
            return Err(unsupported(format!("the category of the status `{status}`")));
        }
        let ids = ranked.iter().skip(page.start).take(page.len()).map(|(id, _)| *id);
        Ok((ids.collect(), ranked.len()))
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

/// What generic tools have created in the run is no record that a probe could be about.
fn takes_every_project(condition: &Condition, source: &Source<'_>) -> bool {
    let (test, is_wanted) = match condition {
        Condition::Not(inner) => (&**inner, false),
        other => (other, true),
    };
    let Condition::Test(Attribute::Project, Test::OneOf(names)) = test else { return false };
    let is_taken = |key: &String| names.iter().any(|name| is_project(key, name)) == is_wanted;
    let mut keys = project_keys(source);
    keys.retain(|key| key != NEW_PROJECT);
    !keys.is_empty() && keys.iter().all(is_taken)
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
