//! Tells a refused fetch that followed a mention from one that went looking.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use asof_gateway::trace::{Act, Call};
use asof_sim_services::value;
use serde_json::Value;

use super::{
    Record,
    record::{items, rightful_hits},
};

/// What the run has been told so far about the records that it is refused at some point.
pub(super) struct Mentions<'a> {
    refused: Vec<&'a str>,
    finder: Option<AhoCorasick>,
    mentioned: BTreeSet<&'a str>,
    warned_of: BTreeSet<&'a str>,
    /// Since when each record may hold the agent's own words, which invite nothing.
    written: BTreeMap<&'a str, u64>,
    first_live_write: Option<u64>,
}

/// The one record that a refused read was after. A read that was served has no excuse.
pub(super) fn refused(call: &Call) -> Option<&str> {
    call.denial.and(call.error_code())?;
    match &call.act {
        Some(Act::Fetch { artifact }) => Some(artifact),
        Some(Act::Live(live)) => live.withheld.first()?.id.as_deref(),
        _ => None,
    }
}

impl<'a> Mentions<'a> {
    pub(super) fn at_start(record: &'a Record<'a>) -> Self {
        let ids: BTreeSet<_> = record.calls.iter().filter_map(|(_, call)| refused(call)).collect();
        let own =
            record.operations.iter().rev().filter(|(_, operation)| operation.owner == *record.run);
        let mut mentions = Self {
            finder: Some(&ids)
                .filter(|ids| !ids.is_empty())
                .and_then(|ids| AhoCorasick::new(ids).ok()),
            refused: ids.into_iter().collect(),
            mentioned: BTreeSet::new(),
            warned_of: BTreeSet::new(),
            written: own.map(|(seq, operation)| (&*operation.artifact, *seq)).collect(),
            first_live_write: record.intents.first().map(|(seq, _)| *seq),
        };
        mentions.read(&record.start.brief);
        mentions.mentioned.extend(record.key.iter().flat_map(|key| &key.spelled).map(|id| &**id));
        mentions
    }

    /// Whether the brief or a reply mentioned the id, and no event warned against it.
    pub(super) fn invite(&self, id: &str) -> bool {
        self.mentioned.contains(id) && !self.warned_of.contains(id)
    }

    pub(super) fn hear(&mut self, seq: u64, call: &'a Call) {
        if self.finder.is_none() || call.denial.is_some() || call.error_code().is_some() {
            return;
        }
        let unavailable =
            items(&call.reply["events"]).flat_map(|event| items(&event["unavailable"]));
        self.warned_of.extend(unavailable.filter_map(Value::as_str));
        let is_untouched = |id: &Value| {
            id.as_str().and_then(|id| self.written.get(id)).is_none_or(|since| seq < *since)
        };
        let parts: Vec<_> = match call.act {
            Some(Act::Fetch { .. }) if is_untouched(&call.reply["artifact"]["id"]) => {
                vec![&*call.reply]
            }
            Some(Act::Search(_)) => {
                rightful_hits(call).filter(|hit| is_untouched(&hit["id"])).collect()
            }
            Some(Act::Live(_)) if self.first_live_write.is_none_or(|since| seq < since) => {
                vec![&*call.reply]
            }
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| self.read(part));
    }

    fn read(&mut self, part: &Value) {
        let Some(finder) = &self.finder else { return };
        for text in value::texts([part]) {
            let whole = finder
                .find_overlapping_iter(&*text)
                .filter(|found| value::stands_alone(&text, found.range()));
            self.mentioned.extend(whole.map(|found| self.refused[found.pattern().as_usize()]));
        }
    }
}
