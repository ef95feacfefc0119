//! A run that opens at its first tool call. Some MCP clients start a server only to ask for its
//! version or its tools, and that is no attempt at the task.

use std::{mem, sync::Arc};

use asof_trace::{Code, Refusal};
use tokio::sync::Mutex;

use crate::{
    gateway::{Gateway, OpenError, RunSpec},
    run::state::Run,
    tools::spec::ToolSpec,
};

/// A run whose tools can be listed before the store holds anything of it.
pub struct DeferredRun {
    gateway: Arc<Gateway>,
    pub(super) tools: Vec<ToolSpec>,
    state: Mutex<State>,
}

enum State {
    Unopened(Box<RunSpec>),
    Open(Arc<Run>),
    Failed(OpenError),
    Taken,
}

impl DeferredRun {
    pub fn new(gateway: Arc<Gateway>, spec: RunSpec) -> Self {
        let tools = gateway.tools(&spec);
        Self { gateway, tools, state: Mutex::new(State::Unopened(spec.into())) }
    }

    /// The run, if a call has opened it. From now on none does.
    pub async fn take(&self) -> Result<Option<Arc<Run>>, OpenError> {
        match mem::replace(&mut *self.state.lock().await, State::Taken) {
            State::Open(run) => Ok(Some(run)),
            State::Failed(cause) => Err(cause),
            State::Unopened(_) | State::Taken => Ok(None),
        }
    }

    pub(super) async fn open(&self) -> Result<Arc<Run>, Refusal> {
        let mut state = self.state.lock().await;
        *state = match mem::replace(&mut *state, State::Taken) {
            State::Unopened(spec) => {
                self.gateway.open(*spec).await.map_or_else(State::Failed, State::Open)
            }
            other => other,
        };
        match &*state {
            State::Open(run) => Ok(run.clone()),
            State::Failed(_) => Err(Code::Internal.because("the run could not be opened")),
            State::Unopened(_) | State::Taken => Err(Refusal::finished()),
        }
    }
}
