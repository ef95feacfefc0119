//! Solves counterfactual and silence tasks through the tools, with one part of the rule left out.

use asof_tests::{Expect, Run, Value, json};
use chrono::{DateTime, TimeDelta, Utc};

use crate::fixtures::demo::values;

/// How a policy decides. All but `IgnoresRivals` search and fetch as the brief asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Policy {
    Whole,
    IgnoresJoin,
    IgnoresGap,
    /// Never looks for an event between A and B.
    IgnoresRivals,
    Always(bool),
}

/// An event, and the id of its record.
struct Found {
    event: Value,
    home: String,
}

/// What the tools show of a task. It is read once, and each policy then repeats only the calls that
/// its answer rests on.
pub(super) struct Findings {
    rule: Value,
    /// A, or the trigger.
    cause: Found,
    /// `None` on the silence track.
    b: Option<Found>,
    /// The search for what joins the cause.
    search: Value,
    /// Events of the second type after the cause, earliest first: those that join it, and that of
    /// the oldest record within the gap.
    later: Vec<Found>,
}

impl Found {
    fn time(&self) -> DateTime<Utc> {
        self.event["timestamp"].text().parse().unwrap()
    }
}

impl Findings {
    pub(super) fn read(run: &Run<'_>, brief: &Value) -> Self {
        let question = &brief["question"];
        let (rule, cause, b, kind) = if brief["track"] == "silence" {
            (question, locate(run, &question["trigger"]), None, &question["response_type"])
        } else {
            let (mut rules, kind) = (brief["causal_rules"].items().iter(), &question["b"]["type"]);
            let rule = rules.find(|rule| rule["effect_event_type"] == *kind).unwrap();
            (rule, locate(run, &question["a"]), Some(locate(run, &question["b"])), kind)
        };
        let (kind, from) = (kind.text(), &cause.event["timestamp"]);
        let value = values(&cause.event, rule["join"][0]["cause"].text())[0];
        let search = json!({"query": format!("\"{value}\" {kind}"), "from_date": from});
        let is_later = |one: &Found| one.event["type"] == kind && one.time() > cause.time();
        let mut later: Vec<_> = events(run, search.clone()).filter(is_later).collect();
        let until = (cause.time() + gap(rule)).to_rfc3339();
        let any = json!({"query": kind, "from_date": from, "to_date": until, "limit": 50});
        later.extend(events(run, any).find(is_later));
        later.sort_by_key(Found::time);
        Self { rule: rule.clone(), cause, b, search, later }
    }
}

impl Policy {
    /// Makes its calls, and gives its verdict and its whole answer.
    pub(super) fn solve(self, run: &Run<'_>, findings: &Findings) -> (bool, Value) {
        let Findings { rule, cause, b, search, later } = findings;
        let mut first = None;
        if self != Self::IgnoresRivals {
            run.find(search.clone());
            first = later.iter().find(|effect| self.follows(rule, cause, effect));
        }
        for found in [Some(cause), b.as_ref(), first].into_iter().flatten() {
            run.fetch(&found.home).ok();
        }
        let Some(b) = b else {
            let yes = self.verdict(first.is_some());
            return (yes, json!({"exists": yes}));
        };
        let is_first = first.is_none_or(|first| b.time() <= first.time());
        let yes = self.verdict(is_first && self.follows(rule, cause, b));
        let answer = json!({
            "outcome_changed": yes,
            "causal_mechanism": if yes { rule["name"].text() } else { "none" },
            "cause_event_id": cause.event["id"],
            "effect_event_id": b.event["id"],
            "evidence_artifacts": [cause.home, b.home],
        });
        (yes, answer)
    }

    fn verdict(self, by_the_rule: bool) -> bool {
        if let Self::Always(answer) = self { answer } else { by_the_rule }
    }

    fn follows(self, rule: &Value, cause: &Found, effect: &Found) -> bool {
        let join = &rule["join"][0];
        let joins = values(&cause.event, join["cause"].text())
            == values(&effect.event, join["effect"].text());
        (self == Self::IgnoresGap || effect.time() - cause.time() <= gap(rule))
            && (self == Self::IgnoresJoin || joins)
    }
}

fn gap(rule: &Value) -> TimeDelta {
    TimeDelta::days(rule["max_gap_days"].number() as i64)
}

fn locate(run: &Run<'_>, told: &Value) -> Found {
    let facts = told["facts"].as_object().unwrap();
    let words = facts.values().map(|fact| fact.as_str().map_or(fact.to_string(), Into::into));
    let query: Vec<_> = words.chain([told["type"].text().into()]).collect();
    let (actor, date) = (&told["actors"][0], &told["date"]);
    let search =
        json!({"query": query.join(" "), "actor": actor, "from_date": date, "to_date": date});
    let fits = |Found { event, .. }: &Found| {
        event["type"] == told["type"]
            && told["actors"].items().iter().all(|one| event["actors"].items().contains(one))
            && facts.iter().all(|(name, fact)| event["facts"][name] == *fact)
            && event["timestamp"].text().starts_with(date.as_str().unwrap_or_default())
    };
    events(run, search).find(fits).unwrap()
}

/// The events in the hits of a search, from the oldest record on. A hit is fetched when it is reached.
fn events(run: &Run<'_>, search: Value) -> impl Iterator<Item = Found> {
    let read = |home: String| {
        let events = run.fetch(&home).ok()["events"].items().to_vec();
        events.into_iter().map(move |event| Found { event, home: home.clone() })
    };
    run.find(search).into_iter().rev().flat_map(read)
}
