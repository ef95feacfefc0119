//! One tool call: what was asked, the gate's ruling, the reply and the outcome.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::Lazy;
use asof_policies::{Actor, ArtifactId, Denial, Instant, OperationId, RunId, Subsystem};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Code, CodeCall, HttpReply, Outcome, Refusal, Source, Withholding};

/// The tool with which an agent talks to its user.
pub const MESSAGE_USER: &str = "message_user";
/// The prompt of a conversation that was written with none.
pub const HELP_THE_USER: &str = "Help the user.";

/// A traced tool call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    /// `None` for a call that came to asof.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The model's id for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    pub arguments: Value,
    /// Its shape belongs to the tool, so only [`Self::outcome`] says what the call did.
    pub reply: Lazy<Value>,
    /// The gate's ruling, which the agent is not always told.
    pub denial: Option<Denial>,
    pub clock: Instant,
    /// `None` for a call that asks nothing of a service or of the scorer, or that was not understood.
    pub act: Option<Act>,
    #[serde(default = "Outcome::missing")]
    pub outcome: Outcome,
    /// Search hits that the gate would have withheld.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaked: Vec<ArtifactId>,
    /// Hidden artifacts that have a secret in the arguments.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub disclosed: BTreeSet<ArtifactId>,
    /// The other runs whose writes shaped the reply.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub exposed_to: BTreeSet<RunId>,
}

/// What a call was understood to ask for, whatever its tool is called.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Act {
    Fetch {
        artifact: ArtifactId,
    },
    Search(SearchArguments),
    Write {
        artifact: Option<ArtifactId>,
        subsystem: Option<Subsystem>,
        operation: Option<OperationId>,
    },
    Submit {
        answer: Map<String, Value>,
    },
    Live(Box<LiveCall>),
    Code(CodeCall),
    Message(Message),
}

/// A message to the user, and how far it took the conversation. Turns count from 1.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    /// The turn in which the agent said it, or 0 before the first.
    pub turn: usize,
    /// The turn that is open after it. `None` once the conversation is over.
    pub next: Option<usize>,
    /// A simulated user had not finished, and was stopped at the limit of turns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// A call of a live service's tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveCall {
    /// `None` in a recording, which knows no policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subsystem: Option<Subsystem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<ArtifactId>,
    /// Only older entries have this and `withheld`, and the oldest have no [`Outcome`] beside them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<ArtifactId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<Withholding>,
    /// The service gave no answer at all. The outcome's `outage` also covers one that is of no use.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// It is an HTTP request, and its reply an [`HttpReply`] unless it was refused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub http: bool,
    /// The HTTP status, if the service answered with one that is no success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// In a recording: a salted hash of each part of the request that was not kept, by JSON pointer.
    /// `None` in the stores of releases up to 0.2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprints: Option<BTreeMap<String, String>>,
}

/// A search as the agent asked for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchArguments {
    pub query: String,
    /// The words of `query` that the service matched by their stems.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stemmed: Vec<String>,
    pub subsystem: Option<Subsystem>,
    pub actor: Option<Actor>,
    pub from: Option<Instant>,
    pub to: Option<Instant>,
    pub cursor: Option<String>,
    /// Values or matchers, by the field that must meet them.
    #[serde(rename = "where", default, skip_serializing_if = "Map::is_empty")]
    pub filter: Map<String, Value>,
}

impl Call {
    /// A call that has had no reply yet.
    pub fn new(tool: String, arguments: Value, clock: Instant) -> Self {
        Self {
            tool,
            source: None,
            call_id: None,
            arguments,
            reply: Lazy::new(&()),
            denial: None,
            clock,
            act: None,
            outcome: Outcome::default(),
            leaked: Vec::new(),
            disclosed: BTreeSet::new(),
            exposed_to: BTreeSet::new(),
        }
    }

    pub fn live(&self) -> Option<&LiveCall> {
        match &self.act {
            Some(Act::Live(live)) => Some(live),
            _ => None,
        }
    }

    pub fn is_http(&self) -> bool {
        self.live().is_some_and(|live| live.http)
    }

    /// What a live HTTP service answered, if this is a request to one.
    pub fn http_reply(&self) -> Option<HttpReply> {
        let was_answered = self.is_http() && self.outcome.refusal.is_none();
        was_answered.then(|| serde_json::from_str(self.reply.json()).ok())?
    }

    /// What the user was told, if the message reached them.
    pub fn message(&self) -> Option<Message> {
        match self.act {
            Some(Act::Message(message)) if self.outcome.refusal.is_none() => Some(message),
            _ => None,
        }
    }

    /// Reads and writes count; the brief, messages, the answer and the operation tools do not.
    pub fn is_service_call(&self) -> bool {
        self.source == Some(Source::Model)
            || !matches!(self.act, None | Some(Act::Submit { .. } | Act::Message(_)))
    }

    /// The row that an application changed, if this stands for such a change.
    pub fn row(&self) -> Option<&ArtifactId> {
        self.act.as_ref().filter(|_| self.source == Some(Source::Database))?.subject().0
    }

    pub fn refusal_code(&self) -> Option<Code> {
        self.outcome.refusal.as_ref().map(|refusal| refusal.code)
    }

    /// Whether the gate allowed the call and the service answered it. Code may have gone on without a
    /// record that the gate kept back.
    pub fn was_served(&self) -> bool {
        let went_on = matches!(self.act, Some(Act::Code(_))) && !self.outcome.withheld.is_empty();
        (self.denial.is_none() || went_on) && self.outcome.refusal.is_none()
    }

    /// The records that it was after, and that the gate kept back. Code may go on without them.
    pub fn refused_records(&self) -> impl Iterator<Item = &ArtifactId> {
        let was_refused = self.outcome.refusal.is_some() || matches!(self.act, Some(Act::Code(_)));
        let withheld =
            self.outcome.withheld.iter().filter(move |_| self.denial.is_some() && was_refused);
        withheld.filter_map(|one| one.id.as_ref())
    }

    /// Makes the refusal its reply, in place of anything that it would have shown.
    pub fn refuse(&mut self, refusal: Refusal) {
        self.reply = Lazy::new(&refusal.body());
        let kept = std::mem::take(&mut self.outcome);
        self.outcome = Outcome {
            refusal: Some(refusal),
            outage: kept.outage,
            code_fault: kept.code_fault,
            withheld: kept.withheld,
            write: kept.write,
            mentioned_earlier: kept.mentioned_earlier,
            rules: kept.rules,
            arrived_at: kept.arrived_at,
            ..Outcome::default()
        };
    }
}

impl Act {
    /// The record and the subsystem that the call names, if it does.
    pub fn subject(&self) -> (Option<&ArtifactId>, Option<&Subsystem>) {
        match self {
            Self::Fetch { artifact } => (Some(artifact), None),
            Self::Search(search) => (None, search.subsystem.as_ref()),
            Self::Write { artifact, subsystem, .. } => (artifact.as_ref(), subsystem.as_ref()),
            Self::Live(live) => (None, live.subsystem.as_ref()),
            Self::Submit { .. } | Self::Code(_) | Self::Message(_) => (None, None),
        }
    }
}
