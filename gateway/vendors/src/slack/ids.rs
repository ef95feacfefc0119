//! Slack's ids and timestamps. Each derives from one name or one record, and so tells of no other.

use std::{fmt, time::Duration};

use asof_policies::{Actor, Instant, folded};
use asof_sim_services::{digest, message_time};
use serde::{Serialize, Serializer};

use crate::source::Source;

pub(super) const TEAM: &str = "T0000000001";
/// A record's `ts` lies less than this after its creation.
pub(super) const MAX_TS_OFFSET: Duration = Duration::from_secs(1);
pub(super) const CODE_LENGTH: usize = 10;

/// A message's time in microseconds, and its id in its conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ts(pub(super) Instant);

impl Default for Ts {
    fn default() -> Self {
        Self(Instant::MIN)
    }
}

impl Ts {
    /// From `1773498600.000200`, or any other number of seconds.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (seconds, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
        let micros: i64 = format!("{fraction:0<6.6}").parse().ok()?;
        let seconds = seconds.parse::<i64>().ok()?.saturating_mul(1_000_000);
        Some(Self(Instant::from_micros(seconds.saturating_add(micros))))
    }

    pub(super) fn of_record(id: &str, created: Instant) -> Self {
        Self(message_time(id, created))
    }

    /// Of the reply at `slot` in a record's `replies`. It lies after its parent, whatever its time.
    pub(super) fn of_reply(
        parent_id: &str,
        parent: Self,
        slot: usize,
        at: Option<Instant>,
    ) -> Self {
        let offset = 200_000 + digest(parent_id) % 700_000 + slot as u64;
        Self(at.map_or(parent.0, |at| at.max(parent.0)).plus(Duration::from_micros(offset)))
    }

    pub(super) fn seconds(self) -> i64 {
        self.0.micros().div_euclid(1_000_000)
    }
}

impl fmt::Display for Ts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:06}", self.seconds(), self.0.micros().rem_euclid(1_000_000))
    }
}

impl Serialize for Ts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Capitals and digits that stand for a name, in any letter case.
pub(super) fn code(name: &str) -> String {
    let bits = digest(&folded(name.trim()));
    let digit = |at: usize| b"0123456789ABCDEFGHJKMNPQRSTVWXYZ"[(bits >> (5 * at)) as usize % 32];
    (0..CODE_LENGTH).map(|at| char::from(digit(at))).collect()
}

pub(super) fn user_id(name: &str) -> String {
    format!("U{}", code(name))
}

pub(super) fn user_by_id<'a>(source: &Source<'a>, id: &str) -> Option<&'a Actor> {
    source.users().into_iter().find(|user| user_id(user) == id)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_timestamp_is_read_as_clients_write_it() {
        for (written, read) in [
            ("1773498600.000200", Some("1773498600.000200")),
            ("1773498600.5", Some("1773498600.500000")),
            ("1773498600.1234567", Some("1773498600.123456")),
            ("0", Some("0.000000")),
            ("1.-5", None),
            ("1.é", None),
            ("yesterday", None),
        ] {
            assert_eq!(Ts::parse(written).map(|ts| ts.to_string()).as_deref(), read, "{written}");
        }
    }

    #[test]
    fn messages_of_one_moment_get_timestamps_of_their_own() {
        for (stem, micros) in
            [("CHAT-", 0), ("CHAT-", 250_000), ("asof-", 999_999), ("asof-1.r", 0)]
        {
            let created = Instant::from_micros(1_773_498_600_000_000 + micros);
            let all: BTreeSet<_> =
                (1..=50).map(|n| Ts::of_record(&format!("{stem}{n}"), created)).collect();
            assert_eq!(all.len(), 50, "{stem}");
            assert!(all.iter().all(|ts| (created..created.plus(MAX_TS_OFFSET)).contains(&ts.0)));
        }
    }
}
