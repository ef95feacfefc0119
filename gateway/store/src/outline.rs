//! A run's trace without its arguments and replies, which are most of its bytes.

use asof_data::Lazy;
use asof_trace::{Body, Entry};
use serde_json::Value;

use crate::{Database, StoreError};

/// All that grading reads of a run. Any of its entries can be read whole from the store.
pub struct Outline {
    /// Arguments and replies are `null`. Empty if there is no such run.
    pub entries: Vec<Entry>,
    positions: Vec<i64>,
}

impl Database {
    /// Holds one reply at a time, apart from those of calls that were stored without an outcome.
    pub fn outline(&self, run: &str) -> Result<Outline, StoreError> {
        let (mut entries, positions) = self.read_run(run, drop_contents)?;
        entries.iter_mut().for_each(drop_contents);
        Ok(Outline { entries, positions })
    }

    /// What a run has added to its outline since position `after`, or all of it after 0, as far as
    /// the entry `until`. Also returns the position to go on from.
    pub fn outline_since(
        &self,
        run: &str,
        after: i64,
        until: u64,
    ) -> Result<(Vec<Entry>, i64), StoreError> {
        let Outline { mut entries, positions } = match after {
            0 => self.outline(run)?,
            _ => {
                let positions = self.positions(run, after)?;
                let read = |at: &i64| {
                    let mut entry = self.entry(*at)?;
                    drop_contents(&mut entry);
                    Ok(entry)
                };
                Outline {
                    entries: positions.iter().map(read).collect::<Result<_, _>>()?,
                    positions,
                }
            }
        };
        entries.retain(|entry| entry.seq < until);
        let last = positions[..entries.len()].last().copied();
        // A fork that was read before it had entries of its own has had its ancestor's start.
        entries.retain(|entry| after == 0 || entry.seq > 0);
        Ok((entries, last.unwrap_or(after)))
    }

    /// The entry at that index of the outline, with its arguments and its reply.
    pub fn whole_entry(&self, outline: &Outline, index: usize) -> Result<Entry, StoreError> {
        let outlined = &outline.entries[index];
        if !matches!(
            outlined.body,
            Body::Call(_) | Body::Model(_) | Body::Intent(_) | Body::Exchange { .. }
        ) {
            return Ok(outlined.clone());
        }
        let mut entry = self.entry(outline.positions[index])?;
        // In a fork's trace, it may be an ancestor's.
        entry.run_id.clone_from(&outlined.run_id);
        if let (Body::Call(call), Body::Call(outlined)) = (&mut entry.body, &outlined.body)
            && call.outcome.is_missing
        {
            call.outcome = outlined.outcome.clone();
        }
        Ok(entry)
    }
}

fn drop_contents(entry: &mut Entry) {
    match &mut entry.body {
        Body::Call(call) => {
            call.arguments = Value::Null;
            if !call.outcome.is_missing {
                call.reply = Lazy::new(&());
            }
        }
        Body::Model(call) => (call.request, call.reply) = (Value::Null, Value::Null),
        Body::Intent(intent) => intent.arguments = Value::Null,
        Body::Exchange { params, reply, .. } => (*params, *reply) = (Value::Null, Value::Null),
        _ => {}
    }
}
