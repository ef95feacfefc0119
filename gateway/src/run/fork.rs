//! Copies an open run, to go on from there as a run of its own, or to see how it would be graded.

use std::sync::Arc;

use asof_data::ClockKind;
use asof_policies::RunId;
use asof_store::{Journal, StoreError};
use asof_trace::{Ending, Entry, EntryError, Isolation};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::state::{Phase, Run, RunState};
use crate::call::shared::{RunContext, Shared};

/// Reading a fork's trace takes a query for each ancestor that made a call.
const MAX_ANCESTORS: usize = 1000;

/// Why a run could not be copied.
#[derive(Debug, thiserror::Error)]
pub enum ForkError {
    #[error("a fork or a peek needs {0}")]
    Needs(&'static str),
    #[error("a fork may descend from at most {MAX_ANCESTORS} runs")]
    TooDeep,
    #[error("the run has ended, and only an open one can be forked or peeked at")]
    Ended,
    #[error("a call of the run is under way: wait for its reply")]
    Busy,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("an entry of the copy {0}")]
    Entry(#[from] EntryError),
}

/// The entries with which a run would end.
pub struct Peek {
    pub stored: Vec<Entry>,
    /// Where the last of those stands in the store.
    pub position: i64,
    /// Those that ending it would add.
    pub ending: Vec<Entry>,
}

impl Run {
    /// The fork's start is not in the store until the fork is flushed.
    pub(crate) fn fork(&self, id: RunId, signature: String) -> Result<Self, ForkError> {
        if self.context.ancestors >= MAX_ANCESTORS {
            return Err(ForkError::TooDeep);
        }
        let mut fork = self.copy(|journal| {
            let mut journal = journal.fork(id.clone(), (*self.context.start).clone());
            journal.redactor.add_token(&signature);
            journal
        })?;
        fork.context.ancestors += 1;
        (fork.context.id, fork.signature) = (id, signature);
        Ok(fork)
    }

    /// What the outline would gain after the store's position `after`, if the run were finished now.
    /// Nothing is changed or stored.
    pub async fn peek(&self, after: i64) -> Result<Peek, ForkError> {
        let copy = Arc::new(self.copy(Journal::unstored_copy)?);
        // The run itself may go on meanwhile.
        let (id, copied) = (self.id().clone(), copy.trace_length());
        copy.end(Ending::Finished);
        copy.settle().await;
        let store = &self.context.shared.store;
        let (stored, position) =
            store.read(move |database| database.outline_since(&id, after, copied)).await?;
        let ending = copy.state.lock().journal.unsent()?;
        Ok(Peek { stored, position, ending })
    }

    fn copy(&self, journal: impl FnOnce(&Journal) -> Journal) -> Result<Self, ForkError> {
        let Shared { world, settings, .. } = &*self.context.shared;
        let state = self.state.lock();
        // The most basic need comes first: a live server also implies the real clock.
        match state.phase {
            _ if world.config.has_environment => {
                Err(ForkError::Needs("a world without an environment"))
            }
            _ if world.config.has_external_records => {
                Err(ForkError::Needs("a world without live servers"))
            }
            _ if self.copies.is_some() => Err(ForkError::Needs("a world without databases")),
            _ if settings.isolation != Isolation::Namespace => {
                Err(ForkError::Needs("`--isolation namespace`"))
            }
            _ if settings.clock != ClockKind::Virtual => Err(ForkError::Needs("`--clock virtual`")),
            // Its code may be halfway through a change.
            Phase::Open if !state.waiting.is_empty() || !self.aside.is_empty() => {
                Err(ForkError::Busy)
            }
            Phase::Open => Ok(()),
            _ => Err(ForkError::Ended),
        }?;
        let namespace = Arc::new(Mutex::new(self.context.namespace.lock().clone()));
        let state = RunState {
            phase: Phase::Open,
            calls: state.calls,
            uncounted_calls: state.uncounted_calls,
            draws: state.draws.clone(),
            last_reply: std::time::Instant::now(),
            waiting: Default::default(),
            memory: state.memory.clone(),
            answer: Default::default(),
            journal: journal(&state.journal),
        };
        Ok(Self {
            context: RunContext {
                namespace,
                write_lock: Arc::default(),
                local: self.context.local.fork(),
                ..self.context.clone()
            },
            catalog: self.catalog.clone(),
            tools: self.tools.clone(),
            grading: self.grading.clone(),
            signature: self.signature.clone(),
            state: Mutex::new(state),
            ended: CancellationToken::new(),
            stopped: CancellationToken::new(),
            aside: Default::default(),
            copies: None,
        })
    }
}
