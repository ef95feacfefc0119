//! What the store keeps of a run. These types are the format: a released field stays.

use std::collections::BTreeSet;

use asof_policies::{Actor, ArtifactId, Denial, Instant, OperationId, RunId, Subsystem};
use asof_sim_services::{Baseline, ClockKind, Gate, Lazy, Observation, OperationState};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Isolation, Settings};

/// The version of the store, of its entries and of results.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    /// `None` for what concerns the whole store.
    pub run_id: Option<RunId>,
    pub seq: u64,
    /// The wall clock. A run's own clock is in `clock` fields.
    pub at: Instant,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Body {
    Start(Box<Start>),
    Call(Box<Call>),
    Operation(Box<OperationState>),
    Endpoint(Reading<Ending>),
    /// The finality policy has done its work.
    Final(Reading<()>),
    /// A write that is about to be passed on to a live service.
    Intent(Box<Intent>),
    /// A recorded request that is not a tool call. A reply that answers nothing has no method.
    Exchange {
        method: String,
        params: Value,
        reply: Value,
    },
    UpstreamError {
        upstream: String,
        message: String,
    },
    Usage(Usage),
    Process {
        process: Value,
    },
    Result {
        result: Value,
    },
    /// The plan of the batch that the store holds.
    Batch {
        batch: Value,
    },
    /// Its place in the chain covers everything before it.
    Seal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub task_id: Option<String>,
    pub trial: u32,
    pub actor: Actor,
    pub as_of: Instant,
    pub brief: Value,
    /// `null` for an unscored run.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub key: Value,
    pub settings: Settings,
    pub max_calls: Option<u32>,
    /// The digest of the world.
    pub world: String,
    pub baseline: Baseline,
    /// Names the layer, where runs share one as they find it.
    pub shared_layer: Option<String>,
    /// It can reach a live service, whose state nobody here knows.
    pub live: bool,
    /// For a recording, the name of the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub reply: Lazy<Value>,
    /// The gate's ruling, which the agent is not always told.
    pub denial: Option<Denial>,
    pub clock: Instant,
    /// What the call was understood to ask of a service or of the scorer.
    pub act: Option<Act>,
    /// Search hits that the gate would have withheld.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaked: Vec<ArtifactId>,
    /// Hidden artifacts that have a secret in the arguments.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub disclosed: BTreeSet<ArtifactId>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub exposed_to: BTreeSet<RunId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Act {
    Fetch {
        artifact: ArtifactId,
    },
    Search(Searched),
    Write {
        artifact: Option<ArtifactId>,
        subsystem: Option<Subsystem>,
        operation: Option<OperationId>,
    },
    Submit {
        answer: Map<String, Value>,
    },
    Live(Box<Live>),
}

/// A call of a live service's tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    /// `None` in a recording, which knows no policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subsystem: Option<Subsystem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<ArtifactId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<ArtifactId>,
    /// The records that did not pass the gate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<Withholding>,
    /// The service gave no answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Withholding {
    pub id: Option<ArtifactId>,
    /// `None` if the record's pointers miss.
    pub denial: Option<Denial>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub tool: String,
    pub arguments: Value,
    pub subsystem: Subsystem,
    pub targets: Vec<ArtifactId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Searched {
    pub query: String,
    pub subsystem: Option<Subsystem>,
    pub actor: Option<Actor>,
    pub from: Option<Instant>,
    pub to: Option<Instant>,
    pub cursor: Option<String>,
}

/// The services' state at one moment, as far as the task's checks read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading<Why> {
    pub reason: Why,
    pub clock: Instant,
    pub observation: Observation,
    /// Every pending operation in the run's namespace, whoever began it.
    pub pending: Vec<OperationState>,
}

/// Why a run reached its endpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ending {
    Submitted,
    /// The agent's process ended well, or closed its connection.
    Exited,
    TimedOut,
    /// `finish` was called.
    Finished,
    Idle,
    ServerStopped,
    /// The agent could not start, or exited with a failure.
    Crashed {
        cause: String,
    },
    /// The batch was stopped under it.
    Interrupted,
    /// The harness failed.
    Failed {
        cause: String,
    },
}

/// The agent's own word. Reports add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        let tokens = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        Self {
            input_tokens: tokens(self.input_tokens, other.input_tokens),
            output_tokens: tokens(self.output_tokens, other.output_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b),
        }
    }
}

impl Body {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Call(_) => "call",
            Self::Operation(_) => "operation",
            Self::Endpoint(_) => "endpoint",
            Self::Final(_) => "final",
            Self::Intent(_) => "intent",
            Self::Exchange { .. } => "exchange",
            Self::UpstreamError { .. } => "upstream_error",
            Self::Usage(_) => "usage",
            Self::Process { .. } => "process",
            Self::Result { .. } => "result",
            Self::Batch { .. } => "batch",
            Self::Seal => "seal",
        }
    }
}

#[expect(clippy::disallowed_methods, reason = "the one place that reads the wall clock")]
pub(crate) fn wall_clock() -> Instant {
    Instant::from_micros(chrono::Utc::now().timestamp_micros())
}

impl Start {
    pub(crate) fn of_recording(actor: Actor, server: String) -> Self {
        let (clock, isolation) = (ClockKind::Real, Isolation::Shared);
        Self {
            task_id: None,
            trial: 0,
            actor,
            as_of: wall_clock(),
            brief: Value::Null,
            key: Value::Null,
            settings: Settings { gate: Gate::Monitor, clock, isolation, ..Settings::default() },
            max_calls: None,
            world: String::new(),
            baseline: Baseline { digest: String::new(), pending: 0 },
            shared_layer: Some("live".into()),
            live: true,
            recorded: Some(server),
        }
    }
}

impl<Why> Reading<Why> {
    /// For a recording, which has no checks and no operations.
    pub(crate) fn bare(reason: Why) -> Self {
        Self {
            reason,
            clock: wall_clock(),
            observation: Observation::default(),
            pending: Vec::new(),
        }
    }
}

impl Entry {
    pub(crate) fn now(run_id: Option<RunId>, seq: u64, body: Body) -> Self {
        Self { version: VERSION, run_id, seq, at: wall_clock(), body }
    }

    pub fn without_key(mut self) -> Self {
        if let Body::Start(start) = &mut self.body {
            start.key = Value::Null;
        }
        self
    }
}

impl Call {
    pub(crate) fn new(tool: String, arguments: Value, clock: Instant) -> Self {
        Self {
            tool,
            arguments,
            reply: Lazy::new(&()),
            denial: None,
            clock,
            act: None,
            leaked: Vec::new(),
            disclosed: BTreeSet::new(),
            exposed_to: BTreeSet::new(),
        }
    }

    pub fn live(&self) -> Option<&Live> {
        match &self.act {
            Some(Act::Live(live)) => Some(live),
            _ => None,
        }
    }

    /// Reads and writes count; the brief, the answer and the operation tools do not.
    pub fn is_service_call(&self) -> bool {
        !matches!(self.act, None | Some(Act::Submit { .. }))
    }

    pub fn error_code(&self) -> Option<&str> {
        self.reply.get("error")?.get("code")?.as_str()
    }
}
