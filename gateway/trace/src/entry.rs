//! The entries of a store.

use std::{collections::BTreeMap, sync::Arc};

use asof_data::{Baseline, Observation, OperationState, WorldParts, text};
use asof_policies::{Actor, ArtifactId, Instant, RunId, Subsystem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, from_str, json};
use strum::IntoStaticStr;

use crate::{
    Application, BatchPlan, Brief, Call, CallRule, CodeVerdicts, Ending, ForkPoint, Grades, Key,
    ModelCall, Moment, Outcome, PlannedRun, ProcessReport, RunResult, Settings, Usage, Workers,
};

/// One item of a store.
#[derive(Clone, Debug, Serialize)]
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

/// What an entry says. Its fields stand beside those of the [`Entry`], with its `kind`.
#[derive(Clone, Debug, Serialize, IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Body {
    Start(Box<Start>),
    Call(Box<Call>),
    Model(Box<ModelCall>),
    Operation(Box<OperationState>),
    /// The state in the middle of a run, for checks that are due then.
    Interim(Reading<Moment>),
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
    /// The harness failed after the endpoint.
    Fault {
        message: String,
    },
    /// What the task's checks in code said, by their names.
    Checks {
        checks: BTreeMap<String, CodeVerdicts>,
    },
    /// What the environment's grader said.
    Grades(Box<Grades>),
    Usage(Usage),
    Process {
        process: Box<ProcessReport>,
    },
    Result {
        result: Box<RunResult>,
    },
    /// The plan of the batch that the store holds.
    Batch {
        batch: Box<BatchPlan>,
    },
    /// A run that an MCP client has connected for. It starts with the client's first call, if any.
    Planned(PlannedRun),
    /// Its place in the chain covers everything before it.
    Seal,
}

/// The first entry of a run: all that it starts from.
#[derive(Clone, Debug, Serialize, Deserialize, Default)]
pub struct Start {
    pub task_id: Option<String>,
    pub trial: u32,
    pub actor: Actor,
    pub as_of: Instant,
    /// `None` in a recording.
    pub brief: Option<Brief>,
    /// What the brief's own records showed, in context mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Outcome>,
    /// `None` for an unscored run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Key>,
    /// Of the parts of a task that are in neither its brief nor its key. The first release kept none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup_digest: Option<String>,
    /// The config's. Those of the task are in its key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<CallRule>,
    pub settings: Settings,
    pub max_calls: Option<u32>,
    /// The digest of the world.
    pub world: String,
    /// The digests of its parts. The first two releases kept none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub world_parts: Option<Arc<WorldParts>>,
    pub baseline: Baseline,
    /// What the task's checks read after its `setup`. A check that holds on this is an idle one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub initial: Option<Observation>,
    /// Names the layer, where runs share one as they find it.
    pub shared_layer: Option<String>,
    /// It can reach a live service, whose state nobody here knows.
    pub live: bool,
    /// `None` if the world has no code, and in stores of releases whose runs always shared workers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<Workers>,
    /// Set if asof stands between the agent and its model, its databases or its hosts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application: Option<Application>,
    /// For a recording, the name of the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<ForkPoint>,
}

/// A write that is about to be passed on to a live service.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub tool: String,
    pub arguments: Value,
    pub subsystem: Subsystem,
    pub targets: Vec<ArtifactId>,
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

impl Body {
    pub fn kind(&self) -> &'static str {
        self.into()
    }
}

/// The fields that every entry has. The rest depend on its `kind`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct EntryHeader {
    version: u32,
    run_id: Option<RunId>,
    seq: u64,
    at: Instant,
    kind: String,
}

/// Why an entry's text cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("is from a newer release, with the kind `{0}`: use a newer asof")]
    UnknownKind(String),
    #[error("is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl Entry {
    /// Reads the text twice, for its kind and then as that kind. A tagged enum would first copy all
    /// of it into a tree, replies included.
    pub fn parse(json: &str) -> Result<Self, EntryError> {
        /// The fields of the kinds that have no type of their own.
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Loose {
            method: String,
            params: Value,
            reply: Value,
            upstream: String,
            message: String,
            input_tokens: Option<u64>,
            output_tokens: Option<u64>,
            cost_usd: Option<f64>,
        }
        #[derive(Deserialize)]
        struct Wrapped<T> {
            #[serde(alias = "process", alias = "result", alias = "batch", alias = "checks")]
            content: T,
        }
        let EntryHeader { version, run_id, seq, at, kind } = from_str(json)?;
        let body = match kind.as_str() {
            "start" => Body::Start(from_str(json)?),
            "call" => Body::Call(from_str(json)?),
            "model" => Body::Model(from_str(json)?),
            "fault" => Body::Fault { message: from_str::<Loose>(json)?.message },
            "operation" => Body::Operation(from_str(json)?),
            "interim" => Body::Interim(from_str(json)?),
            "endpoint" => Body::Endpoint(from_str(json)?),
            "final" => Body::Final(from_str(json)?),
            "intent" => Body::Intent(from_str(json)?),
            "exchange" => {
                let Loose { method, params, reply, .. } = from_str(json)?;
                Body::Exchange { method, params, reply }
            }
            "upstream_error" => {
                let Loose { upstream, message, .. } = from_str(json)?;
                Body::UpstreamError { upstream, message }
            }
            "usage" => {
                let Loose { input_tokens, output_tokens, cost_usd, .. } = from_str(json)?;
                Body::Usage(Usage { input_tokens, output_tokens, cost_usd })
            }
            "process" => Body::Process { process: from_str::<Wrapped<_>>(json)?.content },
            "result" => Body::Result { result: from_str::<Wrapped<_>>(json)?.content },
            "batch" => Body::Batch { batch: from_str::<Wrapped<_>>(json)?.content },
            "checks" => Body::Checks { checks: from_str::<Wrapped<_>>(json)?.content },
            "grades" => Body::Grades(from_str(json)?),
            "planned" => Body::Planned(from_str(json)?),
            "seal" => Body::Seal,
            _ => return Err(EntryError::UnknownKind(kind)),
        };
        Ok(Self { version, run_id, seq, at, body })
    }

    pub fn without_key(mut self) -> Self {
        if let Body::Start(start) = &mut self.body {
            start.key = None;
        }
        self
    }
}

impl Start {
    /// The config's rules, and then the task's.
    pub fn all_rules(&self) -> impl Iterator<Item = &CallRule> {
        self.rules.iter().chain(self.key.iter().flat_map(|key| &key.rules))
    }

    /// A digest of the question and the key, which an authored task can change under the same id.
    /// Baselines are paired by it, so a new field of a key must be left out while it is empty.
    pub fn task_digest(&self) -> String {
        let prompt = self.brief.as_ref().map(|brief| &brief.prompt);
        let is_undated = self.brief.as_ref().is_some_and(|brief| brief.real_clock);
        let as_of = (!is_undated).then_some(self.as_of);
        text::short_digest(&json!([prompt, self.actor, as_of, self.key]))
    }
}
