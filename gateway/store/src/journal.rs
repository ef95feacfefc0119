//! The one way by which a run's entries reach the store: numbered, redacted, and in order.

use std::{ops::Range, pin::Pin};

use asof_policies::RunId;
use asof_trace::{Act, Body, Call, Entry, EntryError, ForkPoint, Start};

use crate::{
    Echo, Redactor, Store, StoreError,
    bodies::Packed,
    row::{Row, json_of, stamped},
};

/// Says when entries are committed. They are committed whether or not anyone waits.
pub type Receipt = Pin<Box<dyn Future<Output = Result<(), StoreError>> + Send>>;

/// The entries of one run that have not been sent to the store yet.
pub struct Journal {
    run: RunId,
    pub redactor: Redactor,
    next_seq: u64,
    unsent: Vec<Unsent>,
    kind: JournalKind,
}

/// An entry's text, with nothing left to redact.
struct Unsent {
    kind: &'static str,
    json: String,
    /// Where the record stands in it, if it is a fetch.
    record: Option<Range<usize>>,
}

enum JournalKind {
    Original,
    /// With where it left its parent.
    Fork(ForkPoint),
    /// Its entries never reach the store.
    Unstored,
}

impl Journal {
    pub fn new(run: RunId, redactor: Redactor) -> Self {
        Self { run, redactor, next_seq: 0, unsent: Vec::new(), kind: JournalKind::Original }
    }

    /// The journal of a fork. It begins with `start`, and numbers the rest on from this one's.
    pub fn fork(&self, run: RunId, mut start: Start) -> Self {
        let skips_to = match &self.kind {
            JournalKind::Fork(own) if own.seq == self.next_seq => Some(own.source().clone()),
            _ => None,
        };
        let point = ForkPoint { parent: self.run.clone(), seq: self.next_seq, skips_to };
        start.fork = Some(point.clone());
        let mut fork = Self::new(run, self.redactor.clone());
        fork.record(Body::Start(start.into()));
        Self { next_seq: self.next_seq, kind: JournalKind::Fork(point), ..fork }
    }

    /// A journal that goes on as this one would, and keeps its entries for [`Self::unsent`].
    pub fn unstored_copy(&self) -> Self {
        let copy = Self::new(self.run.clone(), self.redactor.clone());
        Self { next_seq: self.next_seq, kind: JournalKind::Unstored, ..copy }
    }

    /// The entries that have not been sent, as the store would give them back.
    pub fn unsent(&self) -> Result<Vec<Entry>, EntryError> {
        self.unsent.iter().map(|entry| Entry::parse(&entry.json)).collect()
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
        self.record_redacted(body);
    }

    /// For a recorder, which has put the entry through [`Self::redactor`] to see what that takes out.
    pub fn record_redacted(&mut self, body: Body) {
        let mut entry = stamped(Some(self.run.clone()), self.next_seq, body);
        if !matches!(self.kind, JournalKind::Original) {
            entry.assign_to(&self.run);
        }
        let mut json = json_of(&entry);
        self.redactor.scrub(&entry.body, &mut json);
        self.next_seq += 1;
        let record = record_in(&json, &entry.body);
        self.unsent.push(Unsent { kind: entry.body.kind(), json, record });
    }

    /// Hands over what was recorded since the last time, to be committed as one.
    pub fn send(&mut self, store: &Store) -> Receipt {
        if self.unsent.is_empty() || matches!(self.kind, JournalKind::Unstored) {
            return Box::pin(std::future::ready(Ok(())));
        }
        let row = |Unsent { kind, json, record }| {
            let packed = match record {
                Some(record) => store.records.pack(&json, record),
                None => Packed::of(kind, &json),
            };
            Row { run_id: Some(self.run.clone()), kind: kind.into(), packed }
        };
        Box::pin(store.append(std::mem::take(&mut self.unsent).into_iter().map(row).collect()))
    }
}

fn record_in(json: &str, body: &Body) -> Option<Range<usize>> {
    const KEY: &str = ",\"reply\":";
    let Body::Call(call) = body else { return None };
    let reply = matches!(call.act, Some(Act::Fetch { .. })).then(|| call.reply.json())?;
    let start = json.find(KEY)? + KEY.len();
    // Not so if a token was taken out of it.
    json[start..].starts_with(reply).then(|| start..start + reply.len())
}
