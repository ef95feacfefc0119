//! Lets those who stand between an application and the outside trace what they see.

use std::sync::Arc;

use asof_store::StoreError;
use asof_trace::{Body, Call, Ending};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::state::{LockedRun, Phase, Run};
use crate::call::context::{CallContext, Conditions};

impl Run {
    /// Takes a step with the run locked, and waits until the store holds what it traced.
    pub async fn observe<T>(
        &self,
        step: impl FnOnce(&mut CallContext<'_>) -> T,
    ) -> Result<T, StoreError> {
        let (seen, receipt) = self.locked(|run| run.observe(step));
        receipt.await.inspect_err(|cause| self.fail(cause.to_string())).map(|()| seen)
    }

    /// Serves one of the application's requests in a task of its own, which the run's grading waits for.
    /// The token says when the application is no longer served, as may be so from the start.
    pub fn serve_aside<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        serve: impl FnOnce(Arc<Self>, CancellationToken) -> F,
    ) {
        self.aside.spawn(serve(self.clone(), self.stopped.clone()));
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
