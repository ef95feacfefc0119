//! One step of a run's timeline, and how much of its text the page keeps.

use std::ops::Not;

use asof_data::text;
use asof_policies::{ArtifactId, Denial, Instant, OperationId, RunId};
use asof_trace::Code;
use serde::Serialize;
use serde_json::Value;

use super::{application::Turn, model::ModelRow, records::RecordUse, terms};

/// Of a step's arguments, and of its reply, unless a finding is about them.
pub(super) const MAX_VALUE_CHARS: usize = 2000;
const MAX_LINE_CHARS: usize = 200;

/// What a row stands for.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RowKind {
    Call,
    /// What the agent said to its user, and the reply.
    Message,
    Model,
    /// A row of a database that the application changed.
    Row,
    Operation,
    Reaction,
    /// A change that no write of the agent's set off.
    World,
    Endpoint,
    Final,
    /// A recorded request that is not a tool call.
    Request,
    #[default]
    Note,
}

/// One trace entry, as a row of a run's timeline.
#[derive(Default, Serialize)]
pub(super) struct TimelineRow<'a> {
    pub(super) seq: u64,
    pub(super) kind: RowKind,
    /// On the run's own clock, where the entry has that.
    pub(super) at: Option<Instant>,
    pub(super) title: String,
    pub(super) subject: String,
    pub(super) outcome: String,
    /// When a step with a live service was stored, by the wall clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stored: Option<Instant>,
    /// How many steps before this one were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) after_gap: Option<usize>,
    /// What served a call, unless that was a built-in tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) via: Option<&'static str>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) is_write: bool,
    #[serde(skip)]
    pub(super) is_live: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<RowError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) denial: Option<Denial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reply: Option<String>,
    /// For the search, if the arguments or the reply are cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) words: Option<String>,
    /// The subsystem that a search was aimed at, which is empty for all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) searched: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) inner: Vec<InnerStep<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) operation: Option<OperationRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pending: Option<Pending<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) records: Vec<RecordUse<'a>>,
    /// The `seq` of each other entry that it stands for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) folded: Vec<u64>,
    /// Messages, a model's reply, or the world's notices.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) said: Vec<Said>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<Turn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<ModelRow>,
    /// A changed row's: each name, with its value as JSON.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) fields: Vec<[String; 2]>,
}

/// A text, and who said it.
#[derive(Serialize)]
pub(super) struct Said {
    pub(super) who: String,
    pub(super) text: String,
}

impl Said {
    pub(super) fn new(who: &str, text: &str, most: usize) -> Self {
        Self { who: line(who), text: shortened(text, most) }
    }
}

/// Why a call or a request came to nothing.
#[derive(Serialize)]
pub(super) struct RowError {
    /// A refusal's code, an HTTP status, or a few words.
    pub(super) name: String,
    pub(super) message: String,
    /// A live service gave it, and not asof.
    pub(super) by_server: bool,
}

impl TimelineRow<'_> {
    pub(super) fn plain(kind: RowKind, title: &str, subject: &str) -> Self {
        Self { kind, title: line(title), subject: line(subject), ..Self::default() }
    }

    /// All that it holds of what was asked, answered and said.
    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        let asked = self.model.iter().flat_map(|model| model.asked.iter().chain(&model.earlier));
        let said = asked.chain(&self.said).map(|said| &said.text);
        said.chain(self.fields.iter().flatten()).chain(&self.arguments).chain(&self.reply)
    }

    /// Adds what was asked and answered, up to `most` characters of each.
    pub(super) fn with_exchange(mut self, arguments: &Value, reply: &Value, most: usize) -> Self {
        let excerpts = [arguments, reply].map(|value| excerpt(value, most));
        let is_cut = excerpts.iter().any(|text| text.chars().nth(most).is_some());
        self.words = is_cut.then(|| terms::of_values([arguments, reply], self.is_live));
        [self.arguments, self.reply] = excerpts.map(Some);
        self
    }
}

pub(super) fn line(text: &str) -> String {
    text::clip(text, MAX_LINE_CHARS)
}

/// Indented JSON, which says how much was cut from it.
pub(super) fn excerpt(value: &impl Serialize, most: usize) -> String {
    shortened(&serde_json::to_string_pretty(value).unwrap_or_default(), most)
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => {
            let (kept, cut) = (&text[..end], text[end..].chars().count());
            format!("{kept}\n… {cut} more characters, which asof trace --format jsonl prints")
        }
        None => text.into(),
    }
}

/// A read or a write that a tool's code made.
#[derive(Serialize)]
pub(super) struct InnerStep<'a> {
    pub(super) method: &'a str,
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) is_write: bool,
    /// The service took the write, and it came to nothing with the rest of its call or operation.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) dropped: bool,
    /// It was made without the actor's limits.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) system: bool,
    pub(super) subsystem: Option<&'a str>,
    pub(super) records: &'a [ArtifactId],
    /// How many records it had, of which `records` may be only the first.
    pub(super) count: usize,
    pub(super) refusal: Option<Code>,
}

/// An operation in one of its states.
#[derive(Serialize)]
pub(super) struct OperationRow<'a> {
    pub(super) handle: &'a OperationId,
    /// Set if another run began it. Each run has an `op-1` of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) owner: Option<&'a RunId>,
    pub(super) record: &'a str,
    /// From its acceptance until it is due.
    pub(super) delay_ms: Option<u64>,
    /// From its acceptance to this state, if this trace holds both.
    pub(super) elapsed_ms: Option<u128>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) hangs: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) refused_cancellation: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cause: Option<String>,
}

/// What was pending at a reading.
#[derive(Serialize)]
pub(super) struct Pending<'a> {
    pub(super) count: usize,
    /// The run's own come first.
    pub(super) listed: Vec<OperationRow<'a>>,
}
