//! Slack's ids and timestamps. Each derives from one name or one record, and so tells of no other.

use std::time::Duration;

pub(super) use asof_formats::slack::Ts;
use asof_policies::{Actor, Instant, folded};
use asof_sim_services::{digest, message_time};

use crate::source::Source;

pub(super) const TEAM: &str = "T0000000001";
/// A record's `ts` lies less than this after its creation.
pub(super) const MAX_TS_OFFSET: Duration = Duration::from_secs(1);
pub(super) const CODE_LENGTH: usize = 10;

pub(super) fn record_ts(id: &str, created: Instant) -> Ts {
    Ts(message_time(id, created))
}

/// Of the reply at `slot` in a record's `replies`. It lies after its parent, whatever its time.
pub(super) fn reply_ts(parent_id: &str, parent: Ts, slot: usize, at: Option<Instant>) -> Ts {
    let offset = 200_000 + digest(parent_id) % 700_000 + slot as u64;
    Ts(at.map_or(parent.0, |at| at.max(parent.0)).plus(Duration::from_micros(offset)))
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
    fn messages_of_one_moment_get_timestamps_of_their_own() {
        for (stem, micros) in
            [("CHAT-", 0), ("CHAT-", 250_000), ("asof-", 999_999), ("asof-1.r", 0)]
        {
            let created = Instant::from_micros(1_773_498_600_000_000 + micros);
            let all: BTreeSet<_> =
                (1..=50).map(|n| record_ts(&format!("{stem}{n}"), created)).collect();
            assert_eq!(all.len(), 50, "{stem}");
            assert!(all.iter().all(|ts| (created..created.plus(MAX_TS_OFFSET)).contains(&ts.0)));
        }
    }
}
