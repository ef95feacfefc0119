//! The run that a transport hands its calls to, in this process or another.

use std::sync::Arc;

use asof_data::Lazy;
use asof_trace::{Code, Refusal};
use serde_json::Value;

use super::deferred::DeferredRun;
use crate::{
    call::{
        arguments::{Arguments, too_large},
        reply::Delivered,
    },
    gateway::Gateway,
    run::state::Run,
    tools::spec::ToolSpec,
    transport::client::{Client, ClientError},
};

/// What a transport hands its calls to.
#[derive(Clone)]
pub enum RunHandle {
    Local(Arc<Run>),
    /// A run that the first call opens.
    Deferred(Arc<DeferredRun>),
    /// A run behind another process's URL.
    Remote(Client),
    /// A run that has been graded and freed.
    Closed,
}

impl RunHandle {
    /// The run whose URL has this secret.
    pub(super) fn at(gateway: &Gateway, secret: &str) -> Result<Self, Refusal> {
        let unknown = || Code::NotFound.because("there is no run at this URL");
        let id = gateway.authenticate(secret).ok_or_else(unknown)?;
        Ok(gateway.run(id).map_or(Self::Closed, Self::Local))
    }

    pub(super) async fn call(&self, tool: &str, arguments: Arguments) -> Delivered<Lazy<Value>> {
        let run = match (self, &arguments) {
            (Self::Local(run), _) => run,
            (Self::Deferred(run), _) => &match run.open().await {
                Ok(run) => run,
                Err(refusal) => return Delivered { reply: Err(refusal), run_ended: true },
            },
            (Self::Remote(client), Arguments::Json(arguments)) => {
                return match client.call(tool, arguments.to_string()).await {
                    Ok(Delivered { reply, run_ended }) => {
                        Delivered { reply: reply.map(Into::into), run_ended }
                    }
                    Err(cause) => refusal_of(cause).into(),
                };
            }
            (Self::Remote(_), _) => return too_large().into(),
            (Self::Closed, _) => return Refusal::finished().into(),
        };
        let reply = run.call(run.catalog().own_name(tool), arguments).await;
        Delivered { reply, run_ended: run.has_ended() }
    }

    pub(super) async fn tools(&self) -> Result<Vec<ToolSpec>, Refusal> {
        match self {
            Self::Local(run) => Ok(run.tools()),
            Self::Deferred(run) => Ok(run.tools.clone()),
            Self::Remote(client) => client.tools().await.map_err(refusal_of),
            Self::Closed => Err(Refusal::finished()),
        }
    }
}

fn refusal_of(cause: ClientError) -> Refusal {
    match cause {
        ClientError::Refused(refusal) => refusal,
        other => Code::Unavailable.because(other.to_string()),
    }
}
