//! A message to the user, and a row that an application changed, as rows of a timeline.

use asof_policies::Instant;
use asof_trace::{Call, Message};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    records::RecordUse,
    row::{RowKind, Said, TimelineRow, excerpt, line},
};

/// Of one message, unless a finding is about it.
const MAX_MESSAGE_CHARS: usize = 8000;
const MAX_LISTED_FIELDS: usize = 12;

/// How far a message took the conversation.
#[derive(Serialize)]
pub(super) struct Turn {
    #[serde(flatten)]
    message: Message,
    /// The run's clock, if the user's reply moved it.
    now: Option<Instant>,
}

pub(super) fn message<'a>(call: &Call, message: Message, chars: usize) -> TimelineRow<'a> {
    let (reply, chars) = (call.reply.peek(), chars.max(MAX_MESSAGE_CHARS));
    let texts = [("agent", &call.arguments["text"]), ("user", &reply["text"])];
    let said = texts.into_iter().filter_map(|(who, text)| {
        Some(Said::new(who, text.as_str().filter(|text| !text.is_empty())?, chars))
    });
    TimelineRow {
        at: Some(call.clock),
        said: said.collect(),
        turn: Some(Turn { message, now: Instant::deserialize(&reply["now"]).ok() }),
        ..TimelineRow::plain(RowKind::Message, &call.tool, "")
    }
}

/// It can be unfolded only if its line does not hold all of its fields.
pub(super) fn changed_row<'a>(
    ruled: &'a Call,
    id: &'a str,
    fields: &Value,
    chars: usize,
) -> TimelineRow<'a> {
    let all = fields.as_object().into_iter().flatten();
    let all = Vec::from_iter(all.map(|(name, value)| [name.clone(), value.to_string()]));
    let listed = all.iter().take(MAX_LISTED_FIELDS);
    let listed = Vec::from_iter(listed.map(|field| field.each_ref().map(|text| line(text))));
    TimelineRow {
        at: Some(ruled.clock),
        is_write: true,
        denial: ruled.denial,
        arguments: (listed != all).then(|| excerpt(fields, chars)),
        fields: listed,
        records: vec![RecordUse::by_row(ruled, id)],
        ..TimelineRow::plain(RowKind::Row, &ruled.tool, id)
    }
}
