//! How slow and how unreliable each service is.

use std::{collections::BTreeMap, f64::consts::TAU, time::Duration};

use asof_data::Chance;
use asof_policies::same_name;
use strum::IntoStaticStr;

use crate::{Node, Place};

/// The 99th percentile of the standard normal distribution.
const Z_99: f64 = 2.326_347_874;

/// A fixed or random span of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    Fixed(Duration),
    Between(Duration, Duration),
    /// Log-normal.
    LongTailed {
        median: Duration,
        p99: Duration,
    },
}

impl Delay {
    pub const NONE: Self = Self::Fixed(Duration::ZERO);

    pub fn draw(self, chance: Chance) -> Duration {
        let seconds = match self {
            Self::Fixed(span) => return span,
            Self::Between(least, most) => {
                least.as_secs_f64() + (most - least).as_secs_f64() * chance.fraction()
            }
            Self::LongTailed { median, p99 } => {
                let radius = (-2.0 * (1.0 - chance.nth(0).fraction()).ln()).sqrt();
                let normal = radius * (TAU * chance.nth(1).fraction()).cos();
                median.as_secs_f64() * p99.div_duration_f64(median).powf(normal / Z_99)
            }
        };
        // Whole milliseconds, so that a last digit of some platform's `ln` changes nothing.
        Duration::from_millis((seconds * 1000.0).round() as u64).min(asof_data::typed::MAX_DURATION)
    }

    pub fn read(node: Node<'_>) -> Option<Self> {
        if !node.is_map() {
            return node.duration().map(Self::Fixed);
        }
        let table = node.table(&["between", "median", "p99"]);
        let between: Option<Vec<_>> = table.items("between").iter().map(|n| n.duration()).collect();
        let [median, p99] = ["median", "p99"].map(|key| table.get(key).and_then(Node::duration));
        match (between?.as_slice(), median, p99) {
            (&[least, most], None, None) if least <= most => Some(Self::Between(least, most)),
            ([], Some(median), Some(p99)) if !median.is_zero() && median <= p99 => {
                Some(Self::LongTailed { median, p99 })
            }
            _ => {
                let hint = "write `2s`, `{between: [2s, 5m]}` or `{median: 2s, p99: 1m}`, \
                            with the smaller time first";
                node.error("this is not a delay", hint);
                None
            }
        }
    }
}

/// A way in which a simulated service fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    /// The write is accepted, and fails when it is due.
    Fails,
    /// The write is accepted, and stays pending.
    Hangs,
    /// The write is accepted, but its caller is told of a time-out.
    ReplyLost,
    RateLimited,
    Unavailable,
}

impl Fault {
    const ALL: [Self; 5] =
        [Self::Fails, Self::Hangs, Self::ReplyLost, Self::RateLimited, Self::Unavailable];

    fn key(self) -> &'static str {
        self.into()
    }
}

/// What is left unset falls to the next most specific profile.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    latency: Option<Delay>,
    commit: Option<Delay>,
    cancellable: Option<bool>,
    faults: BTreeMap<Fault, f64>,
    /// By a record's id, the fault that strikes a tool's first call on it.
    first_attempt: BTreeMap<String, Fault>,
}

impl Profile {
    pub fn latency(&self, chance: Chance) -> Duration {
        self.latency.map_or(Duration::ZERO, |delay| delay.draw(chance.of("latency")))
    }

    pub fn commit(&self, chance: Chance) -> Duration {
        self.commit.map_or(Duration::ZERO, |delay| delay.draw(chance.of("commit")))
    }

    /// Whether anything about a read is left to chance.
    pub fn is_random(&self) -> bool {
        !self.faults.is_empty() || !matches!(self.latency, None | Some(Delay::Fixed(_)))
    }

    pub fn cancellable(&self) -> bool {
        self.cancellable.unwrap_or(true)
    }

    pub fn strikes(&self, fault: Fault, chance: Chance) -> bool {
        self.faults.get(&fault).is_some_and(|rate| chance.of(fault.key()).fraction() < *rate)
    }

    /// Makes the fault certain that is planned for `record`, if this call `is_first` on it.
    pub fn plan_fault(&mut self, record: &str, is_first: impl FnOnce() -> bool) {
        if let Some(fault) = self.first_attempt.get(record).filter(|_| is_first()) {
            self.faults.insert(*fault, 1.0);
        }
    }

    fn overlay(&mut self, other: &Self) {
        self.latency = other.latency.or(self.latency);
        self.commit = other.commit.or(self.commit);
        self.cancellable = other.cancellable.or(self.cancellable);
        self.faults.extend(&other.faults);
        self.first_attempt.extend(other.first_attempt.clone());
    }

    fn read(node: Node<'_>) -> Self {
        let table = node.table(&["latency", "commit", "cancellable", "faults", "first_attempt"]);
        let planned = |(id, node): (&str, Node<'_>)| {
            Some((id.to_owned(), node.choice(&Fault::ALL.map(|fault| (fault.key(), fault)))?))
        };
        let faults = table.get("faults").map(|node| node.table(&Fault::ALL.map(Fault::key)));
        let rate =
            |fault: Fault| Some((fault, faults.as_ref()?.get(fault.key())?.number_up_to(1.0)?));
        Self {
            latency: table.get("latency").and_then(Delay::read),
            commit: table.get("commit").and_then(Delay::read),
            cancellable: table.get("cancellable").and_then(Node::flag),
            faults: Fault::ALL.into_iter().filter_map(rate).collect(),
            first_attempt: table.entries("first_attempt").into_iter().filter_map(planned).collect(),
        }
    }
}

/// Profiles by tool, by subsystem, and the `default` one.
#[derive(Clone, Debug, Default)]
pub struct Delays {
    /// Of two with the same name, the later wins.
    named: Vec<(String, Place, Profile)>,
    forced: Profile,
}

impl Delays {
    pub fn read(node: Node<'_>) -> Self {
        let read =
            |(name, node): (&str, Node<'_>)| (name.into(), node.place(), Profile::read(node));
        Self { named: node.entries().into_iter().map(read).collect(), forced: Profile::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.named.iter().map(|(name, place, _)| (name.as_str(), place))
    }

    /// The ids under `first_attempt`, each with the place of its profile.
    pub fn records(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.named.iter().flat_map(|(_, place, profile)| {
            profile.first_attempt.keys().map(move |id| (id.as_str(), place))
        })
    }

    pub fn extend(&mut self, other: &Self) {
        self.named.extend(other.named.iter().cloned());
    }

    /// Sets delays that outrank every profile.
    pub fn force(&mut self, latency: Option<Duration>, commit: Option<Duration>) {
        self.forced.latency = latency.map(Delay::Fixed);
        self.forced.commit = commit.map(Delay::Fixed);
    }

    /// Keeps only the faults that always strike.
    pub fn drop_chance_faults(&mut self) {
        for (.., profile) in &mut self.named {
            profile.faults.values_mut().for_each(|rate| *rate = rate.floor());
        }
    }

    /// The profile of a call, given its names from the least to the most specific.
    pub fn profile<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Profile {
        let mut profile = Profile::default();
        for wanted in std::iter::once("default").chain(names) {
            let found = self.named.iter().filter(|(name, ..)| same_name(name, wanted));
            found.for_each(|(.., named)| profile.overlay(named));
        }
        profile.overlay(&self.forced);
        profile
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, Problems};

    fn percentiles(delay: Delay) -> [f64; 3] {
        let mut draws: Vec<_> = (0..20_000).map(|n| delay.draw(Chance::seeded(n))).collect();
        draws.sort();
        [0, 10_000, 19_800].map(|rank| draws[rank].as_secs_f64())
    }

    #[test]
    fn draws_have_the_stated_percentiles() {
        let secs = Duration::from_secs;
        let [_, median, p99] = percentiles(Delay::LongTailed { median: secs(2), p99: secs(60) });
        assert!((1.9..2.1).contains(&median) && (53.0..67.0).contains(&p99), "{median} {p99}");
        let [least, median, p99] = percentiles(Delay::Between(secs(10), secs(20)));
        assert!(least >= 10.0 && (14.8..15.2).contains(&median) && (19.8..=20.0).contains(&p99));
    }

    #[test]
    fn the_most_specific_setting_wins_field_by_field() {
        let text =
            "{default: {latency: 1s, commit: 2s}, jira: {commit: 3s}, jira_comment: {latency: 0}}";
        let problems = Problems::default();
        let delays = Delays::read(Document::parse("x", text, &problems).unwrap().root(&problems));
        let seconds = |names: &[&str]| {
            let (profile, chance) = (delays.profile(names.iter().copied()), Chance::seeded(0));
            (profile.latency(chance).as_secs(), profile.commit(chance).as_secs())
        };
        assert_eq!(seconds(&["mail"]), (1, 2));
        assert_eq!(seconds(&["jira", "update_artifact"]), (1, 3));
        assert_eq!(seconds(&["jira", "jira_comment"]), (0, 3));
    }
}
