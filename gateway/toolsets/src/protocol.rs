//! The messages between asof and a worker, one JSON object on each line. docs/reference/protocol.md describes them.

use asof_data::{Chance, text, value};
use asof_gateway::Reply;
use asof_policies::{Actor, ArtifactId, Instant, OperationId};
use asof_trace::{Code, Refusal};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::IntoStaticStr;

pub(crate) const PROTOCOL_VERSION: u32 = 1;
/// Reads and writes in one call. Code that loops would otherwise fill the trace.
pub(crate) const MAX_REQUESTS: usize = 10_000;

/// What asof sends.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ToWorker<'a> {
    Call {
        tool: &'a str,
        arguments: &'a Map<String, Value>,
        #[serde(flatten)]
        caller: Caller<'a>,
    },
    Check {
        name: &'a str,
        answer: &'a Map<String, Value>,
        #[serde(flatten)]
        caller: Caller<'a>,
    },
    Result {
        value: &'a Value,
    },
    Refusal(&'a Refusal),
}

/// What the code is told of the run.
#[derive(Serialize)]
pub(crate) struct Caller<'a> {
    actor: &'a Actor,
    now: Instant,
    operation_id: Option<OperationId>,
    seed: u64,
}

impl<'a> Caller<'a> {
    pub(crate) fn new(
        actor: &'a Actor,
        now: Instant,
        operation_id: Option<OperationId>,
        chance: Chance,
    ) -> Self {
        // 53 bits, which a JavaScript number holds exactly.
        Self { actor, now, operation_id, seed: chance.of("code").bits() >> 11 }
    }
}

impl ToWorker<'_> {
    /// The answer to one of the code's requests.
    pub(crate) fn answer(reply: &Reply) -> String {
        match reply {
            Ok(value) => ToWorker::Result { value }.line(),
            Err(refusal) => ToWorker::Refusal(refusal).line(),
        }
    }

    pub(crate) fn line(&self) -> String {
        // These types have no map keys that are not text, so this cannot fail.
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }
}

/// What a worker sends.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum FromWorker {
    Ready(Ready),
    Return {
        #[serde(default)]
        value: Value,
    },
    Refusal(Refusal),
    Error {
        message: String,
    },
    #[serde(untagged)]
    Request(DataRequest),
}

impl FromWorker {
    /// How deep the value nests that would go into a reply or a record.
    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Return { value } => value::depth(value),
            Self::Request(DataRequest {
                method: Method::Create { fields, .. } | Method::Update { fields, .. },
                ..
            }) => 1 + fields.values().map(value::depth).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// A refusal that code may give. An error is the cause of a fault.
pub(crate) fn allowed(refusal: Refusal) -> Result<Refusal, String> {
    match refusal.code {
        code @ (Code::Internal | Code::RunFinished | Code::BudgetExhausted | Code::UnknownTool) => {
            Err(format!("it refused with `{}`, which only the gateway may", text::name(code)))
        }
        _ => Ok(refusal),
    }
}

/// A worker's first message.
#[derive(Deserialize)]
pub(crate) struct Ready {
    pub(crate) protocol: u32,
    #[serde(default)]
    pub(crate) tools: Vec<DeclaredTool>,
    #[serde(default)]
    pub(crate) checks: Vec<String>,
    #[serde(flatten)]
    pub(crate) files: ListedFiles,
}

/// The source files that a worker names.
#[derive(Deserialize)]
pub(crate) struct ListedFiles {
    /// Those that it has loaded, or that its code names.
    #[serde(default)]
    pub(crate) files: Vec<String>,
    /// Further ones that it could load.
    #[serde(default)]
    pub(crate) other_files: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct DeclaredTool {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) input_schema: Map<String, Value>,
    pub(crate) writes: bool,
    /// Of an environment: it is no write, but changes the state.
    #[serde(default)]
    pub(crate) side_effects: bool,
    /// Of a toolset: the requests that call it, such as `GET /orders/{id}`.
    pub(crate) route: Option<String>,
}

/// A read or a write that the code asks for.
#[derive(Deserialize)]
pub(crate) struct DataRequest {
    #[serde(flatten)]
    pub(crate) method: Method,
    #[serde(default)]
    pub(crate) system: bool,
}

#[derive(Deserialize, IntoStaticStr)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Method {
    Fetch {
        id: ArtifactId,
    },
    Find {
        subsystem: String,
        #[serde(default)]
        fields: Map<String, Value>,
    },
    Search {
        query: String,
        subsystem: Option<String>,
    },
    Create {
        subsystem: String,
        fields: Map<String, Value>,
    },
    Update {
        id: ArtifactId,
        fields: Map<String, Value>,
    },
    Delete {
        id: ArtifactId,
    },
}

impl Method {
    pub(crate) fn name(&self) -> &'static str {
        self.into()
    }

    pub(crate) fn writes(&self) -> bool {
        matches!(self, Self::Create { .. } | Self::Update { .. } | Self::Delete { .. })
    }

    /// The record that it names.
    pub(crate) fn id(&self) -> Option<&ArtifactId> {
        match self {
            Self::Fetch { id } | Self::Update { id, .. } | Self::Delete { id } => Some(id),
            _ => None,
        }
    }

    /// The subsystem that it names.
    pub(crate) fn subsystem(&self) -> Option<&str> {
        match self {
            Self::Find { subsystem, .. } | Self::Create { subsystem, .. } => Some(subsystem),
            Self::Search { subsystem, .. } => subsystem.as_deref(),
            _ => None,
        }
    }
}
