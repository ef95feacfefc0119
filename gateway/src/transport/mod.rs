//! The ways in: plain HTTP, and MCP over HTTP and stdio. None of them does more than carry a call.

mod client;
mod connection;
mod guard;
mod http;
mod mcp;

use std::sync::Arc;

pub use client::{Client, ClientError, http_client};
pub use http::Site;
pub(crate) use mcp::serve_on_stdio;
pub use mcp::serve_stdio;
use serde_json::json;

use crate::{Arguments, Code, Refusal, Run, ToolSpec, reply::Served};

/// What a transport hands its calls to.
#[derive(Clone)]
pub enum Door {
    Local(Arc<Run>),
    /// A run behind another process's URL.
    Remote(Client),
    /// A run that has been graded and freed.
    Closed,
}

impl Door {
    async fn call(&self, tool: &str, arguments: Arguments) -> Served {
        match (self, arguments) {
            (Self::Local(run), arguments) => run.call(tool, arguments).await,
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

    async fn brief(&self) -> Served {
        self.call("get_brief", Arguments::Json(json!({}))).await
    }

    async fn tools(&self) -> Result<Vec<ToolSpec>, Refusal> {
        match self {
            Self::Local(run) => Ok(run.tools()),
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
