//! The one way by which a run's entries reach the store: numbered, redacted, and in order.

use std::pin::Pin;

use asof_policies::RunId;
use asof_trace::{Body, Call};

use crate::{
    Echo, Redactor, Store, StoreError,
    row::{Row, stamped},
};

/// Says when entries are committed. They are committed whether or not anyone waits.
pub type Receipt = Pin<Box<dyn Future<Output = Result<(), StoreError>> + Send>>;

/// The entries of one run that have not been sent to the store yet.
pub struct Journal {
    run: RunId,
    pub redactor: Redactor,
    next_seq: u64,
    unsent: Vec<Row>,
}

impl Journal {
    pub fn new(run: RunId, redactor: Redactor) -> Self {
        Self { run, redactor, next_seq: 0, unsent: Vec::new() }
    }

    /// The `seq` that the next entry will have.
    pub fn next_seq(&self) -> u64 {
        self.next_seq
    }

    /// Any part of a call's reply is taken to repeat what the agent sent.
    pub fn record(&mut self, body: Body) {
        self.record_with(body, &[Echo::EVERYWHERE]);
    }

    /// `echoes` are the only parts of the reply that can repeat what the agent sent.
    pub fn record_call(&mut self, call: Call, echoes: &[Echo]) {
        self.record_with(Body::Call(call.into()), echoes);
    }

    fn record_with(&mut self, mut body: Body, echoes: &[Echo]) {
        self.redactor.redact(&mut body, echoes);
        let entry = stamped(Some(self.run.clone()), self.next_seq, body);
        let mut row = Row::of(&entry);
        self.redactor.scrub(&entry.body, &mut row.json);
        self.next_seq += 1;
        self.unsent.push(row);
    }

    /// Hands over what was recorded since the last time, to be committed as one.
    pub fn send(&mut self, store: &Store) -> Receipt {
        match std::mem::take(&mut self.unsent) {
            rows if rows.is_empty() => Box::pin(std::future::ready(Ok(()))),
            rows => Box::pin(store.append(rows)),
        }
    }
}
