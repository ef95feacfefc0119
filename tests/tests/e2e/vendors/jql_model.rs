//! JQL agrees with a plain model that looks at every issue in turn.

use std::{cell::Cell, cmp::Reverse};

use asof_tests::{Expect, json};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
};

use super::{
    company::{
        HOURS, PEOPLE, PRIORITIES, PROJECTS, Record, STATUSES, State, WORDS, records, time, world,
    },
    jira,
};
use crate::model::for_all;

#[derive(Clone, Debug)]
enum Filter {
    In(&'static str, Vec<&'static str>),
    IsEmpty(&'static str),
    IsMine(&'static str),
    Contains(&'static str, &'static str),
    /// The field, the operator, the hour, and whether that is written as relative to now.
    Date(&'static str, &'static str, i64, bool),
    Not(Box<Filter>),
    And(Vec<Filter>),
    Or(Vec<Filter>),
}

/// An issue as one actor sees it at one hour.
struct Seen<'a> {
    record: &'a Record,
    state: &'a State,
    actor: &'a str,
}

impl Seen<'_> {
    fn values(&self, field: &str) -> Vec<&'static str> {
        let Self { record, state, .. } = self;
        match field {
            "project" => vec![record.project()],
            "status" => vec![state.status],
            "priority" => Vec::from_iter(state.priority.filter(|_| self.actor != "bob")),
            "assignee" => Vec::from_iter(state.assignee),
            "reporter" => vec![record.author],
            "labels" => state.labels.clone(),
            "summary" => state.words.clone(),
            "comment" => Vec::from_iter(state.remark),
            _ => [self.values("summary"), self.values("comment")].concat(),
        }
    }

    fn hour(&self, field: &str) -> i64 {
        if field == "created" { self.record.states[0].hour } else { self.state.hour }
    }
}

impl Filter {
    /// A negation is carried down to the clauses, and an empty field meets none of them, negated or not.
    fn holds(&self, issue: &Seen<'_>, wanted: bool) -> bool {
        let has = |field: &str, any: &[&str]| {
            let values = issue.values(field);
            !values.is_empty() && values.iter().any(|value| any.contains(value)) == wanted
        };
        match self {
            Self::In(field, values) => has(field, values),
            Self::IsMine(field) => has(field, &[issue.actor]),
            Self::Contains(field, word) => has(field, &[word]),
            Self::IsEmpty(field) => issue.values(field).is_empty() == wanted,
            Self::Date(field, sign, hour, _) => {
                sign.contains(["<", "=", ">"][((issue.hour(field) - hour).signum() + 1) as usize])
                    == wanted
            }
            Self::Not(inner) => inner.holds(issue, !wanted),
            Self::And(all) | Self::Or(all) if matches!(self, Self::And(_)) == wanted => {
                all.iter().all(|one| one.holds(issue, wanted))
            }
            Self::And(all) | Self::Or(all) => all.iter().any(|one| one.holds(issue, wanted)),
        }
    }

    fn written(&self, now: i64) -> String {
        let joined = |all: &[Self], by| {
            format!("({})", Vec::from_iter(all.iter().map(|one| one.written(now))).join(by))
        };
        match self {
            Self::In(field, values) if values.len() == 1 => {
                format!("{field} = '{}'", values[0].to_lowercase())
            }
            Self::In(field, values) => format!("{field} IN (\"{}\")", values.join("\", \"")),
            Self::IsEmpty(field) => format!("{field} IS EMPTY"),
            Self::IsMine(field) => format!("{field} = currentUser()"),
            Self::Contains(field, word) => format!("{field} ~ {word}"),
            Self::Date(field, sign, hour, true) => format!("{field} {sign} {}h", hour - now),
            Self::Date(field, sign, hour, false) => format!("{field} {sign} '{}'", time(*hour)),
            Self::Not(inner) => match (&**inner, inner.written(now)) {
                (Self::In(..), text) => text.replace(" = ", " != ").replace(" IN ", " not in "),
                (Self::IsEmpty(_), text) => text.replace(" IS ", " is not "),
                (Self::Contains(..), text) => text.replace('~', "!~"),
                (_, text) => format!("NOT {text}"),
            },
            Self::And(all) => joined(all, " AND "),
            Self::Or(all) => joined(all, " OR "),
        }
    }
}

fn filters() -> impl Strategy<Value = Filter> {
    let among = |field, values: &'static [&'static str]| {
        subsequence(values, 1..3).prop_map(move |values| Filter::In(field, values))
    };
    let date = (
        select(&["created", "updated"][..]),
        select(&["<", "<=", ">", ">=", "="][..]),
        0..HOURS,
        any::<bool>(),
    );
    let clause = prop_oneof![
        among("project", &PROJECTS),
        among("status", &STATUSES),
        among("priority", &PRIORITIES),
        among("assignee", &PEOPLE),
        among("labels", &WORDS),
        select(&["priority", "assignee", "labels", "comment"][..]).prop_map(Filter::IsEmpty),
        select(&["assignee", "reporter"][..]).prop_map(Filter::IsMine),
        (select(&["summary", "comment", "text"][..]), select(&WORDS[..]))
            .prop_map(|(field, word)| Filter::Contains(field, word)),
        date.prop_map(|(field, sign, hour, is_relative)| Filter::Date(
            field,
            sign,
            hour,
            is_relative
        )),
    ];
    clause.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|inner| Filter::Not(inner.into())),
            vec(inner.clone(), 1..3).prop_map(Filter::And),
            vec(inner, 2..4).prop_map(Filter::Or),
        ]
    })
}

const ORDERS: [&str; 5] = [
    "",
    "ORDER BY key",
    "ORDER BY updated ASC",
    "order by priority DESC, key DESC",
    "ORDER BY created",
];

#[test]
fn a_query_finds_what_a_scan_would_in_the_same_order() {
    let found = Cell::new(0);
    let query = (filters(), select(&ORDERS[..]), select(&PEOPLE[..]), HOURS / 3..HOURS);
    for_all(8, &(records(), vec(query, 60)), |(mut records, queries)| {
        let world = world(records.iter().map(Record::issue), "");
        let server = world.serve(&[]);
        records.sort_by_key(|record| (Reverse(record.states[0].hour), record.key()));
        for (filter, order, actor, now) in queries {
            let seen = records.iter().filter(|record| record.is_issue_seen(actor, now));
            let seen =
                seen.map(|record| Seen { record, state: record.in_force(now).unwrap(), actor });
            let mut expected = Vec::from_iter(seen.filter(|issue| filter.holds(issue, true)));
            let key = |issue: &Seen<'_>| (issue.record.project(), issue.record.number);
            let urgency = |issue: &Seen<'_>| {
                PRIORITIES.iter().position(|one| issue.values("priority") == [*one])
            };
            match ORDERS.iter().position(|one| *one == order).unwrap() {
                1 => expected.sort_by_key(key),
                2 => expected.sort_by_key(|issue| issue.hour("updated")),
                3 => expected.sort_by_key(|issue| Reverse((urgency(issue), key(issue)))),
                _ => {}
            }
            let jql = format!("{} {order}", filter.written(now));
            let run = server.explore(actor, &time(now));
            let reply = jira(&run, "POST search", json!({"jql": jql, "fields": ["key"]})).ok();
            let expected = Vec::from_iter(expected.iter().map(|issue| issue.record.key()));
            assert_eq!(reply["issues"].each("key"), expected, "{jql} as {actor} at {now}");
            assert_eq!(reply["total"], expected.len());
            found.update(|count| count + expected.len());
        }
    });
    assert!(found.get() > 1000, "too few issues were found: {found:?}");
}
