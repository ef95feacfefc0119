//! A message as a request names it: by its conversation and its `ts`.

use asof_gateway::Reply;

use super::{conversation::Workspace, error::error, ids::Ts, message::Message};
use crate::{
    arguments::unsupported,
    route::{Incoming, Target},
    source::Source,
};

/// A message as a request names it.
pub(super) struct NamedMessage {
    pub(super) channel: String,
    pub(super) ts: Ts,
    not_found: &'static str,
}

impl NamedMessage {
    /// `ts` is the name of the argument that holds it.
    pub(super) fn of(incoming: &Incoming<'_>, ts: &str, not_found: &'static str) -> Reply<Self> {
        let args = &incoming.args;
        let channel = args.text("channel").ok_or_else(|| error("channel_not_found"))?.into_owned();
        let ts = args.text(ts).and_then(|text| Ts::parse(&text)).ok_or_else(|| error(not_found))?;
        if Workspace::new(incoming.committed()).records_at(&channel, ts).count() > 1 {
            return Err(unsupported(format!(
                "naming one of two messages that share the `ts` {ts}"
            )));
        }
        Ok(Self { channel, ts, not_found })
    }

    /// Its record, and the message if the run sees it. A hidden record is found too, so that the gate rules
    /// on it as on a fetch of its id.
    pub(super) fn find<'a>(&self, source: Source<'a>) -> (Target, Reply<Message<'a>>) {
        let (Self { channel, ts, .. }, visible) = (self, Workspace::new(source));
        let message = visible.message(channel, *ts);
        // A later reply in a visible record is simply not there yet.
        let hidden = || {
            let message = Workspace::new(source.ungated()).message(channel, *ts)?;
            message.record.denial.map(|_| message)
        };
        let unknown = || format!("{}@{ts}", asof_data::text::clip(channel, 100)).into();
        let id = message.clone().or_else(hidden).map_or_else(unknown, |one| one.record.id.clone());
        let not_found =
            error(visible.find(channel).map_or("channel_not_found", |_| self.not_found));
        (Target { id, not_found: not_found.clone() }, message.ok_or(not_found))
    }
}
