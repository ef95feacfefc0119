//! The ruling on one recorded call that has a mapping.

use std::collections::BTreeSet;

use asof_gateway::{Access, Blocked, ExternalRecords, authorize_external};
use asof_policies::{ArtifactId, GateMode, Viewpoint};
use asof_sim_services::{Withheld, World};
use asof_store::REDACTED;
use asof_trace::{Call, ReplyKind};
use reqwest::Url;

use super::{links::leading_out, rest::Rest, ruling::Ruling};
use crate::{
    Mapping,
    answer::Answer,
    filter::{Filter, Filtered},
    named::NamedRecord,
};

/// What an audit remembers of a recording, from one call to the next.
#[derive(Default)]
pub(super) struct History {
    pub(super) server: String,
    known: ExternalRecords,
    /// Every record that a ruling has named.
    pub(super) met: BTreeSet<ArtifactId>,
    /// Links out of the recording that no later request has asked for, each with its call's `seq`.
    pub(super) open_links: Vec<(u64, Url)>,
}

/// A recorded call, with all that bears on it.
pub(super) struct MappedCall<'a> {
    pub(super) world: &'a World,
    pub(super) mapping: &'a Mapping,
    /// Those of the same upstream.
    pub(super) mappings: &'a [Mapping],
    pub(super) call: &'a Call,
    pub(super) answer: &'a Answer,
    pub(super) kind: ReplyKind,
    pub(super) viewpoint: &'a Viewpoint,
}

impl MappedCall<'_> {
    /// An error says what could not be checked.
    pub(super) fn rule(&self, history: &mut History, ruling: &mut Ruling) -> Result<(), String> {
        let access = self.mapping.access(&self.call.arguments);
        let is_redacted = access.records.iter().any(|id| id.contains(REDACTED));
        let ruled = match self.mapping.reads {
            Some(_) => self.rule_on_named(&access, history, ruling),
            None => self.rule_on_external(access, history, ruling),
        };
        if !is_redacted {
            return ruled;
        }
        if let Some(subsystem) = self.mapping.written() {
            history.known.add_doubt(subsystem, &[REDACTED.into()]);
        }
        Err("the id of the record that it names was redacted".into())
    }

    fn rule_on_external(
        &self,
        access: Access,
        history: &mut History,
        ruling: &mut Ruling,
    ) -> Result<(), String> {
        let request = self.rule_on_request(access, &mut history.known, ruling);
        history.met.extend(ruling.wrote.iter().chain(&ruling.tried).cloned());
        match self.kind {
            _ if self.call.outcome.refusal.is_some() => request,
            ReplyKind::Redirected => {
                Err("the answer lies elsewhere, or in the client's cache".into())
            }
            _ => request.and(self.rule_on_reply(history, ruling)),
        }
    }

    fn rule_on_request(
        &self,
        access: Access,
        known: &mut ExternalRecords,
        ruling: &mut Ruling,
    ) -> Result<(), String> {
        let authorized = authorize_external(&access, self.viewpoint, known);
        ruling.denial = authorized.as_ref().err().and_then(Blocked::denial);
        let is_missed = self.mapping.missed_pointer(&access.records).is_some();
        match (self.mapping.written().filter(|_| authorized.is_ok()), self.kind) {
            (Some(subsystem), ReplyKind::Answered) => known.add_write(subsystem, &access.records),
            (Some(subsystem), ReplyKind::Outage | ReplyKind::Redirected) => {
                known.add_doubt(subsystem, &access.records)
            }
            _ => {}
        }
        *(if self.kind == ReplyKind::Answered { &mut ruling.wrote } else { &mut ruling.tried }) =
            access.records;
        match authorized {
            Ok(()) if is_missed => Err("the `target` pointer misses".into()),
            Err(Blocked::Absent(id)) => Err(format!("no earlier reply showed its target, {id}")),
            _ => Ok(()),
        }
    }

    fn rule_on_reply(&self, history: &mut History, ruling: &mut Ruling) -> Result<(), String> {
        let Self { mapping, mappings, viewpoint, answer, .. } = *self;
        let (arguments, config) = (&self.call.arguments, &self.world.config);
        let (known, mode) = (&mut history.known, GateMode::Enforce);
        let mut filter = Filter { mapping, mappings, arguments, viewpoint, config, known, mode };
        let is_error = self.kind != ReplyKind::Answered;
        let mut filtered = match is_error {
            true => Filtered { rest: answer.payloads(), ..Default::default() },
            false => filter.apply(answer),
        };
        if let Answer::Http(reply) = answer {
            let links = leading_out(reply, &filtered.rest, &history.server);
            history.open_links.extend(links.into_iter().map(|link| (ruling.seq, link)));
        }
        // A write whose reply has no record has shown none. What it has instead is part of the rest.
        if mapping.writes() && filtered.is_missed {
            filtered.withheld.clear();
        }
        let given = filtered.withheld.iter().filter_map(|one| one.id.as_ref());
        history.met.extend(filtered.shown.iter().chain(given).cloned());
        let mut rest = Rest::new(&filter, &history.met, filtered.reply);
        let accounted = rest.account(filtered.rest, answer, is_error);

        let (mut denied, unreadable): (Vec<_>, Vec<_>) = filtered
            .withheld
            .into_iter()
            .chain(rest.out_of_bounds)
            .partition(|one| one.denial.is_some());
        let mut listed = BTreeSet::new();
        denied.retain(|one| listed.insert(one.id.clone()));
        // Nothing was withheld at the time, so a record in a list was seen as much as one that was asked for.
        ruling.denial = ruling.denial.or(denied.first().and_then(|first| first.denial));
        (ruling.saw, ruling.out_of_bounds) = (filtered.shown, denied);
        match unreadable.len() {
            // The rest may only repeat what is out of bounds.
            0 if ruling.denial.is_some() => Ok(()),
            0 => accounted,
            count => Err(format!(
                "in {} the pointers miss or meet a redaction, or the time may be that of a failed write",
                asof_data::text::counted(count, "record")
            )),
        }
    }

    /// Rules on a call of a tool with `reads`.
    fn rule_on_named(
        &self,
        access: &Access,
        history: &mut History,
        ruling: &mut Ruling,
    ) -> Result<(), String> {
        let (viewpoint, view) = (self.viewpoint, self.world.view(self.viewpoint));
        let records: Vec<_> =
            access.records.iter().filter_map(|id| NamedRecord::of(id, view)).collect();
        let (shown, denied) = NamedRecord::split(&records);
        let closed = access.subsystem.as_ref().and_then(|named| viewpoint.enter(named).err());
        ruling.denial = closed.or(denied.first().and_then(|first| first.denial));
        ruling.subsystem =
            ruling.subsystem.take().or(records.first().map(|one| one.subsystem.clone()));
        if !matches!(self.kind, ReplyKind::Answered | ReplyKind::Redirected) {
            return Ok(());
        }
        (ruling.saw, ruling.out_of_bounds) = (shown, denied);
        history.met.extend(ruling.saw.iter().cloned());
        records.iter().for_each(|one| one.note_shown(viewpoint, &mut history.known));
        match access.records.iter().find(|id| view.admit(id) == Err(Withheld::Absent)) {
            Some(id) => Err(format!("it read {id}, which is no record of the world")),
            None if records.is_empty() => Err("the `reads` pointer misses".into()),
            None => Ok(()),
        }
    }
}
