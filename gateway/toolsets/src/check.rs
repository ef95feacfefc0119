//! The checks in code, each read on a run's records at its start, at its endpoint and when it is final,
//! and at the turns and deadlines that name it.

use std::{collections::BTreeMap, sync::Arc};

use asof_data::text;
use asof_gateway::{Grader, Submission};
use asof_policies::GateMode;
use asof_sim_services::Snapshot;
use asof_trace::{Body, Code, CodeVerdict, CodeVerdicts};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use crate::{
    pool::Pool,
    protocol::{Caller, FromWorker, MAX_REQUESTS, ToWorker},
    reads,
};

/// Each check's toolset, by the check's name.
#[derive(Default)]
pub(crate) struct Checks(pub(crate) BTreeMap<String, Arc<Pool>>);

impl Grader for Checks {
    fn checks(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    fn grade(self: Arc<Self>, run: Submission) -> BoxFuture<'static, Body> {
        Box::pin(async move {
            let mut checks = BTreeMap::new();
            for name in &run.checks {
                let fault = CodeVerdict::Fault;
                let initial =
                    self.verdict(name, &run, &run.start, &Map::new()).await.unwrap_or_else(fault);
                let mut interim = BTreeMap::new();
                for one in run.interims.iter().filter(|one| one.checks.contains(name)) {
                    let verdict = self.verdict(name, &run, &one.state, &run.answer).await;
                    interim.insert(one.seq, verdict.unwrap_or_else(fault));
                }
                let endpoint = self
                    .verdict(name, &run, &run.endpoint, &run.answer)
                    .await
                    .unwrap_or_else(fault);
                let last =
                    self.verdict(name, &run, &run.last, &run.answer).await.unwrap_or_else(fault);
                checks.insert(name.clone(), CodeVerdicts { initial, interim, endpoint, last });
            }
            Body::Checks { checks }
        })
    }
}

impl Checks {
    /// An error is the cause of a fault.
    async fn verdict(
        &self,
        name: &str,
        run: &Submission,
        state: &Snapshot,
        answer: &Map<String, Value>,
    ) -> Result<CodeVerdict, String> {
        let actor = state.view(false).viewpoint().actor();
        let caller = Caller::new(actor, state.now, None, run.chance.of(name));
        let mut line = ToWorker::Check { name, answer, caller }.line();
        let pool = self.0.get(name).ok_or("no toolset has it")?;
        let mut lease = pool.clone().lease(run.local.clone()).await?;
        for _ in 0..=MAX_REQUESTS {
            let verdict = match lease.exchange(&line).await? {
                FromWorker::Request(request) if request.method.writes() => {
                    return Err("a check cannot write".into());
                }
                FromWorker::Request(request) => {
                    let (view, method) = (state.view(request.system), &request.method);
                    let found = reads::read(view, method, GateMode::Enforce);
                    // Of the reasons for a refusal, only a missing record can be the agent's doing.
                    if let Some(why) = found.as_ref().err().filter(|why| why.code != Code::NotFound)
                    {
                        return Err(format!(
                            "its `{}` was refused: {}",
                            method.name(),
                            why.message
                        ));
                    }
                    line = ToWorker::answer(
                        &found.map(|(records, _)| reads::result(method, &records)),
                    );
                    continue;
                }
                FromWorker::Return { value: Value::Bool(true) } => Ok(CodeVerdict::Holds),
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
