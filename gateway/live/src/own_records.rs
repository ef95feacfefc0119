//! Which of the records in the reply to a write that creates are new. It may also list older ones, as
//! when a new comment comes back with its thread.

use std::collections::BTreeSet;

use asof_data::value;
use asof_policies::Instant;
use serde_json::Value;

/// Positions in `records`, each of which comes with its time. `arguments` are those of the write.
pub(crate) fn created(
    records: &[(usize, Instant, &Value)],
    arguments: &Value,
    listed: usize,
) -> Vec<usize> {
    let (sent, most) =
        (BTreeSet::from_iter(value::texts([arguments])), longest_list(arguments).max(1));
    let repeats =
        |record| value::texts([record]).iter().filter(|text| sent.contains(*text)).count();
    let mut ranked: Vec<_> =
        records.iter().map(|(at, time, record)| (*time, repeats(*record), *at)).collect();
    ranked.retain(|(_, repeats, _)| listed <= most || *repeats > 0);
    ranked.sort_unstable();
    ranked.into_iter().rev().take(most).map(|(.., at)| at).collect()
}

/// How many records the arguments describe, if they are a batch: a list of objects with at most a
/// wrapper around it.
fn longest_list(arguments: &Value) -> usize {
    match arguments.get("body").unwrap_or(arguments) {
        Value::Array(items) => items.iter().filter(|item| item.is_object()).count(),
        Value::Object(fields) if fields.len() == 1 => fields.values().map(longest_list).sum(),
        _ => 0,
    }
}
