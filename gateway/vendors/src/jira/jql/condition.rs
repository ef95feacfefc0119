//! What a query's clauses mean.

use std::collections::BTreeSet;

use asof_data::text::clip;
use asof_formats::jira::Shape;
use asof_gateway::Reply;
use asof_policies::folded;
use asof_sim_services::{Facet, VisibleRecord, split_key};
use asof_trace::{Code, Refusal};

use super::{
    super::{
        fields::category,
        keys::{id_of_name, issue_id},
        priorities::{self, Urgencies},
        values::Category,
    },
    attribute::{Attribute, Rank, rank_of_time},
    dates::Calendar,
    searched::Searched,
    syntax::{Expression, Operand, Operator},
};
use crate::{
    arguments::unsupported,
    source::{Source, text_of},
    text_query::{Matching, TextQuery, terms, unsupported_term},
};

/// A filter, with its fields and operands resolved.
#[derive(Debug)]
pub(super) enum Condition {
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    Test(Attribute, Test),
}

#[derive(Debug)]
pub(super) enum Test {
    /// Names in lower case, or numeric ids. "" is `EMPTY`.
    OneOf(BTreeSet<String>),
    Contains(TextQuery),
    Compares(Operator, Rank),
}

impl Condition {
    pub(super) fn of(expression: Expression, source: &Source<'_>) -> Reply<Self> {
        let each =
            |all: Vec<_>| all.into_iter().map(|one| Self::of(one, source)).collect::<Reply<_>>();
        Ok(match expression {
            Expression::And(all) => Self::And(each(all)?),
            Expression::Or(all) => Self::Or(each(all)?),
            Expression::Not(inner) => Self::Not(Self::of(*inner, source)?.into()),
            Expression::Clause { field, operator, operands } => {
                let clause = Clause { attribute: attribute(&field)?, field: &field, source };
                clause.condition(operator, &operands)?
            }
        })
    }

    /// `None` where it hangs on an empty field. As in Jira, such an issue meets neither `=` nor `!=`.
    pub(super) fn holds<'a>(
        &self,
        issue: &VisibleRecord<'a>,
        searched: &Searched<'a>,
    ) -> Option<bool> {
        let decide = |all: &[Self], decisive: bool| {
            let mut verdict = Some(!decisive);
            for one in all {
                match one.holds(issue, searched) {
                    Some(holds) if holds == decisive => return Some(decisive),
                    Some(_) => {}
                    None => verdict = None,
                }
            }
            verdict
        };
        match self {
            Self::And(all) => decide(all, false),
            Self::Or(all) => decide(all, true),
            Self::Not(inner) => inner.holds(issue, searched).map(|holds| !holds),
            Self::Test(attribute, test) => test.holds(*attribute, issue, searched),
        }
    }
}

impl Test {
    fn holds<'a>(
        &self,
        attribute: Attribute,
        issue: &VisibleRecord<'a>,
        searched: &Searched<'a>,
    ) -> Option<bool> {
        match self {
            Self::Compares(operator, (group, bound)) => {
                let (own_group, own) = attribute.rank(issue, searched)?;
                Some(own_group == *group && operator.allows(own.cmp(bound)))
            }
            Self::OneOf(_) if attribute.shape() == Shape::Date => {
                Some(attribute.rank(issue, searched).is_none())
            }
            Self::Contains(query) => {
                let texts = attribute.texts(issue, searched);
                (!texts.is_empty()).then(|| query.is_held_by(&texts))
            }
            Self::OneOf(wanted) => {
                // An issue with no resolution is not done, but may or may not have been begun.
                let is_about_done = |name: &String| {
                    name.is_empty() || Category::DONE.names().contains(&name.into())
                };
                if matches!(attribute, Attribute::StatusCategory)
                    && category(issue) == Some(Category::UNKNOWN)
                    && !wanted.iter().all(is_about_done)
                {
                    let status = || text_of(issue.fields.get("status")).unwrap_or_default().into();
                    searched.uncategorised.get_or_init(status);
                }
                let (texts, has_ids) =
                    (attribute.texts(issue, searched), wanted.iter().any(|one| is_id(one)));
                let id = |text: &str| match attribute {
                    Attribute::Key => issue_id(issue.id),
                    _ => id_of_name(text),
                };
                let is_wanted = |text: &str| {
                    wanted.contains(&folded(text.trim()))
                        || (has_ids && wanted.contains(&id(text).to_string()))
                };
                match texts.is_empty() {
                    true => wanted.contains("").then_some(true),
                    false => Some(texts.iter().any(|text| is_wanted(text))),
                }
            }
        }
    }
}

/// A wildcard for one letter, a fuzzy or boosted term, or a negation, which would be misread as plain words.
fn has_lucene_operator(term: &str) -> bool {
    let outside = term.rsplit('"').next().unwrap_or(term).trim_end_matches('?');
    let is_operator = |(at, _): (usize, &str)| !outside[..at].ends_with('\\');
    term.starts_with('!') || outside.match_indices(['?', '~', '^']).any(is_operator)
}

pub(super) fn is_id(operand: &str) -> bool {
    !operand.is_empty() && operand.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn attribute(field: &str) -> Reply<Attribute> {
    let unknown = || unsupported(format!("the JQL field `{}`", clip(field, 80)));
    Attribute::named(field).ok_or_else(unknown)
}

/// The order of the priorities that visible issues have, and of `also`.
pub(super) fn urgencies(source: &Source<'_>, also: Option<&str>) -> Reply<Urgencies> {
    priorities::order(priority_names(source).iter().map(String::as_str).chain(also))
}

fn priority_names(source: &Source<'_>) -> Vec<String> {
    let all =
        source.view.values(source.subsystem, Facet::Field("priority"), |name| !name.is_empty());
    all.into_keys().collect()
}

/// One clause that is being resolved.
struct Clause<'c> {
    attribute: Attribute,
    /// As it was written.
    field: &'c str,
    source: &'c Source<'c>,
}

impl Clause<'_> {
    fn condition(&self, operator: Operator, operands: &[Operand]) -> Reply<Condition> {
        let (attribute, shape) = (self.attribute, self.attribute.shape());
        let test = |test| Condition::Test(attribute, test);
        Ok(match (operator, operands) {
            (Operator::Equal | Operator::Contains, [Operand::Empty]) => {
                test(Test::OneOf([String::new()].into()))
            }
            (Operator::Equal, [_, _, ..]) if shape == Shape::Date => {
                let each = operands.chunks(1).map(|one| self.condition(operator, one));
                Condition::Or(each.collect::<Reply<_>>()?)
            }
            (Operator::Contains, [one]) if shape == Shape::Text => {
                let text = self.text(one)?;
                if let Some(term) = terms(&text).find(|term| has_lucene_operator(term)) {
                    return Err(unsupported_term(&clip(term, 80)));
                }
                let query = TextQuery::parse(terms(&text), Matching::English)?;
                if query.is_empty() {
                    return Err(self.invalid("The text to search for has no word"));
                }
                test(Test::Contains(query))
            }
            (Operator::Contains, _) => {
                return Err(self.invalid("The operator '~' is not supported"));
            }
            _ if shape == Shape::Text => {
                return Err(self.invalid("Only '~', '!~' and 'IS' are supported"));
            }
            (_, [one]) if shape == Shape::Date => test(Test::Compares(operator, self.date(one)?)),
            (Operator::Equal, _) => {
                let name = |operand| {
                    let name = folded(self.text(operand)?.trim());
                    let is_unresolved = attribute.is("resolution") && name == "unresolved";
                    Ok(if is_unresolved { String::new() } else { name })
                };
                test(Test::OneOf(operands.iter().map(name).collect::<Reply<_>>()?))
            }
            (_, [one]) if attribute.is("priority") => {
                let (bound, known) = (folded(self.text(one)?.trim()), priority_names(self.source));
                let is_meant =
                    |name: &&String| **name == bound || id_of_name(name).to_string() == bound;
                let bound = known
                    .iter()
                    .find(is_meant)
                    .or(priorities::has_place(&bound).then_some(&bound))
                    .ok_or_else(|| self.placeless(&bound))?;
                let order = urgencies(self.source, Some(bound))?;
                let fitting = order
                    .iter()
                    .filter(|(_, own)| operator.allows(Some(*own).cmp(&order.get(bound))));
                test(Test::OneOf(fitting.map(|(name, _)| name.clone()).collect()))
            }
            (_, [one]) if matches!(attribute, Attribute::Key) => {
                let bound = self.text(one)?;
                split_key(&bound).ok_or_else(|| self.placeless(&bound))?;
                test(Test::Compares(operator, attribute.rank_of_text(&bound)))
            }
            _ => return Err(self.invalid("The operators '<' and '>' are not supported")),
        })
    }

    fn text(&self, operand: &Operand) -> Reply<String> {
        match operand {
            Operand::Empty => Ok(String::new()),
            Operand::Text(text) => Ok(text.clone()),
            Operand::Function(name, _) if !name.eq_ignore_ascii_case("currentUser") => {
                Err(unknown_function(name))
            }
            _ if self.attribute.shape() == Shape::User => Ok(self.source.actor().to_string()),
            _ => Err(self.invalid("A value provided by the function 'currentUser' is invalid")),
        }
    }

    fn date(&self, operand: &Operand) -> Reply<Rank> {
        let calendar = Calendar { now: self.source.now, zone: self.source.zone() };
        let time = match operand {
            Operand::Empty => None,
            Operand::Text(text) => calendar.literal(text),
            Operand::Function(name, arguments) if Calendar::knows(name) => {
                calendar.function(name, arguments)
            }
            Operand::Function(name, _) => return Err(unknown_function(name)),
        };
        let forms =
            "Give a date such as '2026-03-14', '2026-03-14 09:30', '-5d' or 'startOfWeek(-1)'";
        let time = time.ok_or_else(|| self.invalid(forms))?;
        // A due date is a day.
        let is_day = self.attribute.is("duedate");
        Ok(rank_of_time(if is_day { calendar.start_of_day(time) } else { time }))
    }

    fn placeless(&self, bound: &str) -> Refusal {
        self.invalid(&format!("The value '{}' has no place in an order", clip(bound, 80)))
    }

    fn invalid(&self, cause: &str) -> Refusal {
        Code::InvalidArguments.because(format!("{cause} for the field '{}'.", self.field))
    }
}

fn unknown_function(name: &str) -> Refusal {
    unsupported(format!("the JQL function `{}()`", clip(name, 80)))
}
