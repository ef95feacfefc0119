//! The one way by which a run's entries reach the store: numbered, redacted, and in order.

use std::pin::Pin;

use asof_policies::RunId;

use crate::{
    Store, StoreError,
    redact::Redactor,
    store::Row,
    trace::{Body, Entry},
};

/// Says when entries are committed. They are committed whether or not anyone waits.
pub(crate) type Receipt = Pin<Box<dyn Future<Output = Result<(), StoreError>> + Send>>;

pub(crate) struct Journal {
    run: RunId,
    pub(crate) redactor: Redactor,
    next_seq: u64,
    unsent: Vec<Row>,
}

impl Journal {
    pub(crate) fn new(run: RunId, redactor: Redactor) -> Self {
        Self { run, redactor, next_seq: 0, unsent: Vec::new() }
    }

    pub(crate) fn record(&mut self, mut body: Body) {
        self.redactor.redact(&mut body, &self.run);
        let entry = Entry::now(Some(self.run.clone()), self.next_seq, body);
        let row = Row::of(&entry);
        let scrubbed = self.redactor.scrub(&entry.body, &row.json);
        self.next_seq += 1;
        self.unsent.push(scrubbed.map_or(row, |body| Row::of(&Entry { body, ..entry })));
    }

    /// Hands over what was recorded since the last time, to be committed as one.
    pub(crate) fn send(&mut self, store: &Store) -> Receipt {
        match std::mem::take(&mut self.unsent) {
            rows if rows.is_empty() => Box::pin(std::future::ready(Ok(()))),
            rows => Box::pin(store.append(rows)),
        }
    }
}
