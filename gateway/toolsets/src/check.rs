//! A check in code, read on a snapshot of a run's records.

use std::sync::Arc;

use asof_data::{Chance, text};
use asof_gateway::{CodeCheck, RunLocal};
use asof_policies::GateMode;
use asof_sim_services::Snapshot;
use asof_trace::{Code, CodeVerdict};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use crate::{
    pool::Pool,
    protocol::{Caller, FromWorker, MAX_REQUESTS, ToWorker},
    reads,
};

#[derive(Clone)]
pub(crate) struct CodedCheck {
    pub(crate) pool: Arc<Pool>,
    pub(crate) name: String,
}

impl CodeCheck for CodedCheck {
    fn read(
        &self,
        state: Arc<Snapshot>,
        answer: Map<String, Value>,
        chance: Chance,
        run: RunLocal,
    ) -> BoxFuture<'static, CodeVerdict> {
        let check = self.clone();
        Box::pin(async move {
            check.verdict(&state, &answer, chance, run).await.unwrap_or_else(CodeVerdict::Fault)
        })
    }
}

impl CodedCheck {
    /// An error is the cause of a fault.
    async fn verdict(
        &self,
        state: &Snapshot,
        answer: &Map<String, Value>,
        chance: Chance,
        run: RunLocal,
    ) -> Result<CodeVerdict, String> {
        let caller = Caller::new(state.view(false).viewpoint().actor(), state.now, None, chance);
        let mut line = ToWorker::Check { name: &self.name, answer, caller }.line();
        let mut lease = self.pool.clone().lease(run).await?;
        for _ in 0..=MAX_REQUESTS {
            let verdict = match lease.exchange(&line).await? {
                FromWorker::Request(request) if request.method.writes() => {
                    return Err("a check cannot write".into());
                }
                FromWorker::Request(request) => {
                    let found =
                        reads::read(state.view(request.system), &request.method, GateMode::Enforce);
                    // Of the reasons for a refusal, only a missing record can be the agent's doing.
                    if let Some(refusal) =
                        found.as_ref().err().filter(|why| why.code != Code::NotFound)
                    {
                        let method = request.method.name();
                        return Err(format!("its `{method}` was refused: {}", refusal.message));
                    }
                    line = ToWorker::answer(
                        &found.map(|records| reads::result(&request.method, &records)),
                    );
                    continue;
                }
                FromWorker::Return { value: Value::Bool(true) } => Ok(CodeVerdict::Holds),
                // A record that it needs may be gone, which is the agent's doing.
                FromWorker::Return { value: Value::Bool(false) } | FromWorker::Refusal(_) => {
                    Ok(CodeVerdict::Fails)
                }
                FromWorker::Return { value } => Err(format!(
                    "it returned {}, and not true or false",
                    text::clip(&value.to_string(), 100)
                )),
                // The worker stays, since a check may well raise on the empty answer of the first reading.
                FromWorker::Error { message } => Err(message),
                FromWorker::Ready(_) => {
                    return Err("it sent `ready` in the middle of a check".into());
                }
            };
            lease.release();
            return verdict;
        }
        Err(format!("it made more than {MAX_REQUESTS} reads"))
    }
}
