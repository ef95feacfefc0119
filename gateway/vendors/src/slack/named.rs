//! A message as a request names it: by its conversation and its `ts`.

use asof_gateway::Reply;
use asof_trace::Code;

use super::{conversation::Workspace, error::error, ids::Ts};
use crate::{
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
        if incoming
            .look_at_committed(|all| Workspace::new(all).records_at(&channel, ts).count() > 1)
        {
            let cause =
                format!("naming one of two messages that share the `ts` {ts} is not supported");
            return Err(Code::Unsupported.because(cause));
        }
        Ok(Self { channel, ts, not_found })
    }

    /// Its record. A hidden one is found too, so that the gate rules on it as on a fetch of its id.
    pub(super) fn target(&self, source: Source<'_>) -> Target {
        let (visible, all) = (Workspace::new(source), Workspace::new(source.ungated()));
        let hidden = || {
            let message = all.message(&self.channel, self.ts)?;
            // A later reply in a visible record is simply not there yet.
            message.record.denial.map(|_| message)
        };
        let found = visible.message(&self.channel, self.ts).or_else(hidden);
        let unknown =
            || format!("{}@{}", asof_data::text::clip(&self.channel, 100), self.ts).into();
        let not_found = if visible.find(&self.channel).is_some() {
            self.not_found
        } else {
            "channel_not_found"
        };
        Target {
            id: found.map_or_else(unknown, |message| message.record.id.clone()),
            not_found: error(not_found),
        }
    }
}
