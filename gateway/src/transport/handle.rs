//! The run that a transport hands its calls to, in this process or another.

use std::sync::Arc;

use asof_trace::{Code, Refusal};
use serde_json::json;

use super::deferred::DeferredRun;
use crate::{
    call::arguments::Arguments,
    call::reply::Served,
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
    pub(super) async fn call(&self, tool: &str, arguments: Arguments) -> Served {
        match (self, arguments) {
            (Self::Local(run), arguments) => {
                run.call(run.catalog().own_name(tool), arguments).await
            }
            (Self::Deferred(run), arguments) => {
                let run = run.open().await?;
                run.call(run.catalog().own_name(tool), arguments).await
            }
            (Self::Remote(client), Arguments::Json(arguments)) => {
                let reply = client.call(tool, &arguments).await;
                reply.map_err(|cause| unreachable(&cause))?.map(Into::into)
            }
            (Self::Remote(_), _) => {
                Err(Code::TooLarge.because("the arguments are larger than 1 MiB"))
            }
            (Self::Closed, _) => Err(Refusal::finished()),
        }
    }

    pub(super) async fn brief(&self) -> Served {
        self.call("get_brief", Arguments::Json(json!({}))).await
    }

    pub(super) async fn tools(&self) -> Result<Vec<ToolSpec>, Refusal> {
        match self {
            Self::Local(run) => Ok(run.tools()),
            Self::Deferred(run) => Ok(run.tools.clone()),
            Self::Remote(client) => client.tools().await.map_err(|cause| match cause {
                ClientError::Refused(refusal) => refusal,
                other => unreachable(&other),
            }),
            Self::Closed => Err(Refusal::finished()),
        }
    }
}

fn unreachable(cause: &ClientError) -> Refusal {
    Code::Unavailable.because(cause.to_string())
}
