//! What all runs of a gateway share, and what each has of its own for its whole life.

use std::sync::Arc;

use asof_data::{Chance, Lazy, WatchList};
use asof_policies::{Instant, RunId};
use asof_sim_services::{Namespace, Param, Participant, World};
use asof_store::Store;
use asof_trace::{CallRule, Key, Settings, Start};
use parking_lot::Mutex;
use serde_json::Value;

use super::{local::RunLocal, rule_matcher::RuleMatcher};
use crate::conversation::user::User;

/// Values that no trace may hold.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// The harness's own, such as the admin token.
    pub tokens: Vec<String>,
    /// Those of outside services.
    pub credentials: Vec<String>,
}

/// What a gateway's runs have in common.
pub(crate) struct Shared {
    pub(crate) world: Arc<World>,
    pub(crate) settings: Settings,
    pub(crate) store: Store,
    pub(crate) secrets: Secrets,
}

/// The namespace, store and task that a run uses.
#[derive(Clone)]
pub(crate) struct RunContext {
    pub(crate) id: RunId,
    /// Without its contents, as a fork repeats it.
    pub(crate) start: Arc<Start>,
    /// How many runs it descends from by forking.
    pub(crate) ancestors: usize,
    pub(crate) shared: Arc<Shared>,
    /// Always locked after the run's own state.
    pub(crate) namespace: Arc<Mutex<Namespace>>,
    pub(crate) participant: Arc<Participant>,
    /// Held by the one write of the namespace that is under way.
    pub(crate) write_lock: Arc<tokio::sync::Mutex<()>>,
    pub(crate) local: RunLocal,
    pub(crate) watch: WatchList,
    /// The task's key, if some of its checks are read in the middle of the run.
    pub(crate) interim_key: Option<Arc<Key>>,
    pub(crate) user: Option<User>,
    /// The run goes on after its conversation, until it submits.
    pub(crate) is_answer_due: bool,
    pub(crate) chance: Chance,
    /// On the wall clock. Only a replay reads it, to know the times in a prompt for the run's own.
    pub(crate) opened_at: Instant,
    /// The config's and the task's, and one for each reaction to a call.
    pub(crate) rules: Vec<CallRule>,
    /// As JSON text, which takes a fraction of the memory.
    pub(crate) brief: Lazy<Value>,
    /// The argument of `submit_answer`.
    pub(crate) answer: Param,
    pub(crate) max_calls: Option<u32>,
}

impl RunContext {
    pub(crate) fn matcher(&self) -> RuleMatcher<'_> {
        RuleMatcher { rules: &self.rules, is_redacted: false }
    }
}
