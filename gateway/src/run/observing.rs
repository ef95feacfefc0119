//! Lets those who stand between an application and the outside trace what they see.

use asof_store::StoreError;
use asof_trace::{Body, Call, Ending};
use serde_json::Value;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use super::state::{LockedRun, Phase, Run};
use crate::call::context::{CallContext, Conditions};

/// One of the application's requests that is no call. Until this is dropped, the run is not graded,
/// forked or idle. So drop it once the request is traced, and before the application has the reply's end.
pub struct Aside {
    /// Says when the application is no longer served, as may be so from the start.
    pub stopped: CancellationToken,
    _under_way: TaskTrackerToken,
}

impl Run {
    /// Takes a step with the run locked, and waits until the store holds what it traced.
    pub async fn observe<T>(
        &self,
        step: impl FnOnce(&mut CallContext<'_>) -> T,
    ) -> Result<T, StoreError> {
        let (seen, receipt) = self.locked(|run| run.observe(step));
        receipt.await.inspect_err(|cause| self.fail(cause.to_string())).map(|()| seen)
    }

    pub fn begin_aside(&self) -> Aside {
        Aside { stopped: self.stopped.clone(), _under_way: self.aside.token() }
    }

    /// Makes the run an error, also after its endpoint.
    pub fn fail(&self, cause: String) {
        drop(self.locked(|run| match run.state.phase {
            Phase::Open => run.end(Ending::Failed { cause }),
            _ => run.state.journal.record(Body::Fault { message: cause }),
        }));
    }

    /// Whether it is past its endpoint, and its application is still being served.
    pub fn is_held(&self) -> bool {
        self.has_ended() && !self.stopped.is_cancelled()
    }
}

impl LockedRun<'_> {
    pub(super) fn observe<T>(&mut self, step: impl FnOnce(&mut CallContext<'_>) -> T) -> T {
        let is_over = matches!(self.state.phase, Phase::Grading(_) | Phase::Closed);
        let mut call = Call::new(String::new(), Value::Null, self.now());
        let seen = step(&mut self.context(&mut call, &Conditions::none()));
        self.state.last_reply = std::time::Instant::now();
        if !is_over {
            self.catch_up();
        }
        seen
    }
}
