//! A request to a model, as a row of a timeline.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    ops::Not,
};

use asof_data::text;
use asof_dialects::{Api, Part};
use asof_trace::{ModelCall, Tokens};
use serde::Serialize;

use super::{
    call::error_message,
    row::{MAX_VALUE_CHARS, RowError, RowKind, Said, TimelineRow, excerpt, line},
};
use crate::model::{self, asked, said};

/// Of a request, and of a reply, unless a finding is about them.
const MAX_PARTS: usize = 30;
const MAX_GIST_CHARS: usize = 60;

/// What only a request to a model has.
#[derive(Serialize)]
pub(super) struct ModelRow {
    tokens: Option<Tokens>,
    cost_usd: Option<f64>,
    ms: u64,
    #[serde(skip_serializing_if = "Not::not")]
    replayed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    abandoned: bool,
    #[serde(skip_serializing_if = "Not::not")]
    by_user: bool,
    /// The parts of the request that no earlier row has.
    pub(super) asked: Vec<Said>,
    /// How many others it has.
    repeated: usize,
    /// If a finding is about it: those of the others that no such row has.
    pub(super) earlier: Vec<Said>,
    /// Parts of the request and the reply beyond the limit.
    left_out: usize,
}

/// The parts that a run's rows have shown. Each request repeats the history, and the page holds it once.
#[derive(Default)]
pub(super) struct History {
    hasher: RandomState,
    shown: BTreeSet<PartKey>,
    /// In a row with a finding, where nothing is cut short.
    shown_whole: BTreeSet<PartKey>,
}

/// A part's hash, and how many equal parts precede it in its conversation.
type PartKey = (u64, usize);

impl History {
    pub(super) fn row<'a>(&mut self, call: &ModelCall, chars: usize) -> TimelineRow<'a> {
        let (is_flagged, request, reply) = (chars > MAX_VALUE_CHARS, asked(call), said(call));
        let mut counts = HashMap::new();
        let mut key_of = |(who, text): &(&str, String)| {
            let hash = self.hasher.hash_one((call.by_user, who, text));
            (hash, *counts.entry(hash).and_modify(|count| *count += 1).or_insert(0))
        };
        let (mut new, mut earlier, mut repeated) = (Vec::new(), Vec::new(), 0);
        for part in offered(call).into_iter().chain(request.iter().map(spelled)) {
            let key = key_of(&part);
            let is_first_whole = is_flagged && self.shown_whole.insert(key);
            if self.shown.insert(key) {
                new.push(part);
            } else {
                repeated += 1;
                earlier.extend(is_first_whole.then_some(part));
            }
        }
        let answer = Vec::from_iter(reply.iter().map(spelled));
        self.shown.extend(answer.iter().map(key_of));

        let most = if is_flagged { usize::MAX } else { MAX_PARTS };
        let last = |parts: &[(&str, String)]| {
            let kept = &parts[parts.len().saturating_sub(most)..];
            Vec::from_iter(kept.iter().map(|(who, text)| Said::new(who, text, chars)))
        };
        let model = ModelRow {
            tokens: call.tokens,
            cost_usd: call.cost_usd,
            ms: call.ms,
            replayed: call.replayed,
            abandoned: call.abandoned,
            by_user: call.by_user,
            asked: last(&new),
            repeated,
            earlier: last(&earlier),
            left_out: new.len().saturating_sub(most) + answer.len().saturating_sub(most),
        };
        let title = call.model.as_ref().unwrap_or(&call.path);
        let subject = if request.is_empty() { line(&call.path) } else { gist(&reply) };
        TimelineRow {
            at: Some(call.clock),
            error: error(call),
            said: last(&answer),
            model: Some(model),
            // What is no conversation, such as embeddings or an error, stands as it was sent.
            arguments: request.is_empty().then(|| excerpt(&call.request, chars)),
            reply: (reply.is_empty() && !call.reply.is_null()).then(|| excerpt(&call.reply, chars)),
            ..TimelineRow::plain(RowKind::Model, title, &subject)
        }
    }
}

/// With all of a part that asof does not know, since a finding may be about what it holds.
fn spelled<'a>(part: &'a Part<'_>) -> (&'a str, String) {
    match part {
        Part::Other(other) => ("other", other.to_string()),
        known => model::spelled(known),
    }
}

/// The request's tools, as one more part: their names, and then their definitions.
fn offered(call: &ModelCall) -> Option<(&'static str, String)> {
    let names = Vec::from_iter(Api::tools(&call.request).into_iter().map(|tool| tool.name));
    let text = || format!("{}\n\n{}", names.join(", "), call.request["tools"]);
    (!names.is_empty()).then(|| ("tools", text()))
}

/// The tools that a reply asks for, or else its first words.
fn gist(reply: &[Part<'_>]) -> String {
    let (mut tools, mut words) = (Vec::new(), None);
    for part in reply {
        match part {
            Part::Call(call) => tools.push(call.name),
            Part::Text { text, .. } => words = words.or(Some(text)),
            _ => {}
        }
    }
    match (&tools[..], words) {
        ([], Some(words)) => format!("“{}”", text::clip(words.trim(), MAX_GIST_CHARS)),
        ([], None) => String::new(),
        _ => format!("asks for {}", tools.join(", ")),
    }
}

fn error(call: &ModelCall) -> Option<RowError> {
    let (name, message, by_server) = match (&call.outage, call.status) {
        (Some(cause), _) => ("outage".into(), line(&format!("The provider {cause}")), false),
        (_, Some(status @ 300..)) => (format!("HTTP {status}"), error_message(&call.reply), true),
        (_, None) if !call.abandoned => {
            ("no reply".into(), "asof could not answer it".into(), false)
        }
        _ => return None,
    };
    Some(RowError { name, message, by_server })
}
