//! Entries that are told as part of another entry's step.

use std::collections::BTreeMap;

use asof_data::OperationStatus;
use asof_trace::{Act, Body, Entry, Moment};

/// By the `seq` of each such entry, that of its step. A turn's reading belongs to the message that ends
/// the turn, and a row's operation to the row. A change of the world's that took no time is one step.
pub(super) fn of(entries: &[Entry]) -> BTreeMap<u64, u64> {
    let (mut folds, mut reading) = (BTreeMap::new(), None);
    let (mut rows, mut begun) = (BTreeMap::new(), BTreeMap::new());
    for Entry { seq, body, .. } in entries {
        match body {
            Body::Interim(read) if matches!(read.reason, Moment::Turn { .. }) => {
                reading = Some(*seq);
            }
            Body::Call(call) => match &call.act {
                Some(Act::Message(_)) => folds.extend(reading.take().map(|read| (read, *seq))),
                Some(Act::Write { operation: Some(handle), .. }) if call.row().is_some() => {
                    rows.insert(handle, *seq);
                }
                _ => {}
            },
            Body::Operation(state) if state.by_world => {
                let key = (&state.owner, &state.handle, state.clock);
                match state.status {
                    OperationStatus::Pending => drop(begun.insert(key, *seq)),
                    _ => folds.extend(begun.remove(&key).map(|pending| (pending, *seq))),
                }
            }
            Body::Operation(state) if state.status == OperationStatus::Succeeded => {
                folds.extend(rows.remove(&state.handle).map(|row| (*seq, row)));
            }
            _ => {}
        }
    }
    folds
}
