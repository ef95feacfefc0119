//! Which of a run's ignored values stands for which of its recording's.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use asof_data::value;
use asof_policies::{DayEdge, Instant, Tz};
use regex::{Captures, Regex};
use serde_json::Value;

use super::ignored::Kind;

/// A time may be written without its seconds, and an application starts a moment after its run.
const SLACK: Duration = Duration::from_secs(61);

/// The times that a run may have read from a clock: the real one, or its own.
#[derive(Clone, Copy)]
pub(super) struct Span([[Instant; 2]; 2]);

/// By the recording's value, the run's.
#[derive(Clone, Default)]
pub(super) struct Pairs {
    values: BTreeMap<String, String>,
    taken: BTreeSet<String>,
    /// These are not one to one: a clock may be read twice within its resolution in only one of the runs.
    times: BTreeMap<String, String>,
}

type Found<'a> = (&'a Vec<(Kind, String)>, Span);

impl Span {
    /// From the start to a request, on both clocks. An application's own ticks on beside the run's.
    pub(super) fn new(real @ [opened, now]: [Instant; 2], [as_of, clock]: [Instant; 2]) -> Self {
        Self(
            [real, [as_of, clock.plus(now.since(opened))]]
                .map(|[from, to]| [from.minus(SLACK), to.plus(SLACK)]),
        )
    }

    /// A time with no offset may be in UTC, in the world's zone or in this machine's.
    fn holds(self, text: &str, zone: Tz) -> bool {
        let fits = |[from, to]: [Instant; 2], zone: Tz| {
            let spelled = match text.parse::<f64>() {
                Ok(number) => {
                    let micros = if number > 1e11 { number * 1e3 } else { number * 1e6 };
                    vec![Instant::from_micros(micros as i64).to_string()]
                }
                Err(_) if text.contains('-') => vec![text.to_owned()],
                Err(_) => [from, to].map(|day| format!("{} {text}", day.date_in(zone))).into(),
            };
            spelled.iter().any(|text| {
                let edge = |edge| Instant::parse(text, zone, edge).ok();
                edge(DayEdge::Start)
                    .zip(edge(DayEdge::End))
                    .is_some_and(|(first, last)| first <= to && from <= last)
            })
        };
        self.0.into_iter().any(|span| {
            [Tz::UTC, zone].into_iter().chain(local_zone()).any(|zone| fits(span, zone))
        })
    }
}

impl Pairs {
    /// These and the pairs of two requests that have the same key, with how many of those differ. An error
    /// names two values that cannot stand for each other. With `is_redacted`, the recording may lack some.
    pub(super) fn with(
        &self,
        (then, was): Found<'_>,
        (now, is): Found<'_>,
        zone: Tz,
        is_redacted: bool,
    ) -> Result<(Self, usize), String> {
        let (mut pairs, mut changed) = (self.clone(), 0);
        if then.len() != now.len() {
            return if is_redacted {
                Ok((pairs, now.len()))
            } else {
                Err("it has other ignored values".into())
            };
        }
        for ((kind, old), (_, new)) in then.iter().zip(now) {
            let agrees = match (kind, pairs.values.get(old)) {
                (Kind::Time, _) => {
                    let is_known = pairs
                        .times
                        .insert(old.clone(), new.clone())
                        .is_some_and(|known| known == *new);
                    old == new || is_known || (was.holds(old, zone) && is.holds(new, zone))
                }
                (Kind::Other, Some(known)) => known == new,
                (Kind::Other, None) => {
                    pairs.values.insert(old.clone(), new.clone());
                    pairs.taken.insert(new.clone())
                }
            };
            if !agrees {
                return Err(format!("the recording has {old} where this run has {new}"));
            }
            changed += usize::from(old != new);
        }
        Ok((pairs, changed))
    }

    /// Puts the run's values in the place of the recording's, all at once.
    pub(super) fn apply(&self, reply: &mut Value) {
        let all = self.values.iter().chain(&self.times).filter(|(old, new)| old != new);
        let all = BTreeMap::from_iter(all.map(|(old, new)| (old.as_str(), new.as_str())));
        // In reverse order, a value comes before any that it begins with.
        let olds = Vec::from_iter(all.keys().rev().map(|old| regex::escape(old))).join("|");
        if let Some(pattern) = (!all.is_empty()).then(|| Regex::new(&olds).ok()).flatten() {
            let new = |found: &Captures<'_>| all.get(&found[0]).copied().unwrap_or_default();
            value::edit_strings(reply, &|text| *text = pattern.replace_all(text, new).into_owned());
        }
    }
}

fn local_zone() -> Option<Tz> {
    let linked = || Some(std::fs::read_link("/etc/localtime").ok()?.to_str()?.to_owned());
    let name = std::env::var("TZ").ok().or_else(linked)?;
    name.rsplit("zoneinfo/").next()?.trim_start_matches(':').parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn span(day: &str) -> Span {
        let at = |time: &str| Instant::parse(time, Tz::UTC, DayEdge::Start).unwrap();
        Span::new(
            [at(&format!("{day} 09:00")), at(&format!("{day} 09:05"))],
            [at("2026-03-02 12:00"); 2],
        )
    }

    fn pair(pairs: &Pairs, kind: Kind, then: &[&str], now: &[&str]) -> Result<Pairs, String> {
        let [then, now] =
            [then, now].map(|all| Vec::from_iter(all.iter().map(|one| (kind, (*one).to_owned()))));
        let paired = pairs.with(
            (&then, span("2026-06-01")),
            (&now, span("2026-07-01")),
            Tz::Asia__Tokyo,
            false,
        );
        paired.map(|(pairs, _)| pairs)
    }

    #[test]
    fn values_pair_one_to_one_across_requests_and_are_swapped_in_a_reply() {
        let pairs =
            pair(&Pairs::default(), Kind::Other, &["a1", "a12", "a1"], &["a12", "b", "a12"])
                .unwrap();
        assert!(pair(&pairs, Kind::Other, &["a1"], &["c"]).is_err());
        assert!(pair(&pairs, Kind::Other, &["d"], &["b"]).is_err());
        let mut reply = json!({"text": "a1 then a12"});
        pairs.apply(&mut reply);
        assert_eq!(reply, json!({"text": "a12 then b"}));
    }

    #[test]
    fn a_time_may_differ_only_within_each_runs_own_span() {
        let agree = |then, now| pair(&Pairs::default(), Kind::Time, &[then], &[now]).is_ok();
        assert!(agree("2026-06-01T09:01:00Z", "2026-07-01T09:04:59.5Z"));
        assert!(agree("2026-06-01 18:01:00", "2026-07-01 18:00"), "in the world's zone");
        assert!(agree("2026-03-02 12:00:01", "2026-03-02 12:04:00"), "on the run's clock");
        assert!(agree("2026-06-01", "2026-07-01") && agree("09:00:01", "09:03:00"));
        assert!(agree("1780304460", "1782896460000") && agree("2020-01-01", "2020-01-01"));
        assert!(
            !agree("2020-01-01", "2020-01-02")
                && !agree("2026-06-01T09:01:00Z", "2026-07-01T10:00:00Z")
        );
    }
}
