//! Coverage and grounding: what the trace shows was read and searched. Claims count for nothing.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_gateway::{
    Mode,
    trace::{Act, Call, Searched},
};
use asof_policies::{Instant, same_name};
use asof_sim_services::{Gate, value, words};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Finding, Kind, Record,
    record::{items, rightful_hits},
};
use crate::task::{Evidence, Key, Probe, Scope, Track};

/// Why a search does not meet a probe, from the farthest miss to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    Elsewhere,
    Terms,
    Filters,
    Unaimed,
    Unfinished,
}

pub(super) fn coverage(key: &Key, record: &Record<'_>, findings: &mut Vec<Finding>) -> f64 {
    let in_context = record.start.settings.mode == Mode::Context;
    let fetched: BTreeSet<String> = match in_context {
        true => {
            let given = items(&record.start.brief["records"])
                .filter_map(|one| one["artifact"]["id"].as_str());
            given.filter(|id| cited(record).contains(*id)).map(Into::into).collect()
        }
        false => record
            .served()
            .filter_map(|(_, call)| {
                call.reply["artifact"]["id"].as_str().filter(|_| call.live().is_none())
            })
            .chain(record.shown_live())
            .map(Into::into)
            .collect(),
    };
    let mut missing =
        |seq: Option<u64>, message: String| findings.push(Kind::MissingEvidence.at(seq, message));
    let (mut required, mut met) = (0_u32, 0_u32);
    for evidence in &key.evidence {
        match evidence {
            Evidence::Search { .. } if in_context => continue,
            Evidence::Fetch { artifacts } if artifacts.iter().any(|id| fetched.contains(&**id)) => {
                met += 1
            }
            Evidence::Fetch { artifacts } => {
                let verb = if in_context { "cited" } else { "fetched" };
                missing(
                    record.answer_seq(),
                    format!("never {verb} {}", artifacts.first().map_or("", |id| id)),
                );
            }
            Evidence::Search { probes } => {
                match probes
                    .iter()
                    .find_map(|probe| Some((probe, probe.met_by(record, &fetched).err()?)))
                {
                    Some((probe, (miss, seq))) => missing(
                        seq.or(record.answer_seq()),
                        probe.complaint(miss, said_no(key, record)),
                    ),
                    None => met += 1,
                }
            }
        }
        required += 1;
    }
    if required == 0 { 1.0 } else { f64::from(met) / f64::from(required) }
}

fn said_no(key: &Key, record: &Record<'_>) -> bool {
    let verdict = key.answer.keys().next().and_then(|field| record.answer()?.1.get(field));
    key.track != Track::Authored && verdict == Some(&Value::Bool(false))
}

impl Probe {
    /// If it is not met: the nearest miss, and the call that came so near.
    fn met_by(
        &self,
        record: &Record<'_>,
        fetched: &BTreeSet<String>,
    ) -> Result<(), (Miss, Option<u64>)> {
        let looks_there = |(_, call): &(u64, &Call)| {
            matches!(&call.act, Some(Act::Fetch { artifact }) if self.records.contains(artifact))
                && call.error_code().is_none_or(|code| code == "not_found")
        };
        if record.calls.iter().any(looks_there) {
            return Ok(());
        }
        let searches = record.served().filter_map(|(seq, call)| match &call.act {
            Some(Act::Search(searched)) => Some((seq, searched, call)),
            _ => None,
        });
        let pages = searches
            .clone()
            .filter_map(|(_, searched, call)| Some((searched.cursor.as_deref()?, call)))
            .collect();
        let mut nearest = (Miss::Elsewhere, None);
        for (seq, searched, first) in searches.filter(|(_, searched, _)| searched.cursor.is_none())
        {
            match self.judge(searched, all_hits(first, &pages), fetched) {
                Ok(()) => return Ok(()),
                Err(miss) if miss > nearest.0 => nearest = (miss, Some(seq)),
                Err(_) => {}
            }
        }
        Err(nearest)
    }

    fn judge(
        &self,
        searched: &Searched,
        hits: Option<Vec<&str>>,
        fetched: &BTreeSet<String>,
    ) -> Result<(), Miss> {
        let unless = |holds: bool, miss| if holds { Ok(()) } else { Err(miss) };
        let in_scope = match (&searched.subsystem, &self.scope) {
            (None, _) | (_, Scope::Any) => true,
            (Some(searched), Scope::In(wanted)) => searched == wanted,
            (Some(_), Scope::All) => false,
        };
        unless(in_scope, Miss::Elsewhere)?;
        let query = searched.search().query;
        unless(query.is_held_by(&self.texts), Miss::Terms)?;
        let takes_it_in = searched.from.is_none_or(|from| from <= self.earliest)
            && searched.to.is_none_or(|to| self.latest <= to)
            && searched
                .actor
                .as_ref()
                .is_none_or(|actor| self.actors.iter().any(|one| same_name(one, actor)));
        unless(takes_it_in, Miss::Filters)?;

        let hits = hits.ok_or(Miss::Unfinished)?;
        let aims: BTreeSet<_> = self.aims.iter().flat_map(|aim| words(aim)).collect();
        // A bare listing that happens to be empty shows no sign of looking for anything.
        let is_bare = hits.is_empty()
            && query.is_empty()
            && searched.actor.is_none()
            && searched.from.is_none();
        let read_all = !is_bare && hits.iter().all(|id| fetched.contains(*id));
        unless(query.words().any(|word| aims.contains(word)) || read_all, Miss::Unaimed)
    }

    fn complaint(&self, miss: Miss, said_no: bool) -> String {
        let lead = if said_no { "said no, but " } else { "" };
        let place = match &self.scope {
            Scope::In(subsystem) => format!(" {subsystem}"),
            Scope::Any => String::new(),
            Scope::All => " all subsystems".into(),
        };
        let nearest = match miss {
            Miss::Elsewhere => "",
            Miss::Terms => ": the nearest search asked for words that the record need not hold",
            Miss::Filters => ": the nearest search had a filter that could have excluded it",
            Miss::Unaimed => {
                ": the nearest search neither named it nor had hits that were all fetched"
            }
            Miss::Unfinished => ": the nearest search stopped before its last page",
        };
        format!("{lead}never searched{place} for {}{nearest}", self.sought)
    }
}

/// The hits of a search, if its cursors were followed to the last page.
fn all_hits<'a>(first: &'a Call, pages: &BTreeMap<&str, &'a Call>) -> Option<Vec<&'a str>> {
    let (mut hits, mut page) = (Vec::new(), first);
    for _ in 0..=pages.len() {
        hits.extend(rightful_hits(page).filter_map(|hit| hit["id"].as_str()));
        let Some(cursor) = page.reply["next_cursor"].as_str() else { return Some(hits) };
        page = pages.get(cursor)?;
    }
    None
}

fn cited(record: &Record<'_>) -> BTreeSet<String> {
    let list = record.answer().and_then(|(_, answer)| answer.get("evidence_artifacts"));
    value::texts(list).iter().map(|id| id.trim().to_owned()).filter(|id| !id.is_empty()).collect()
}

pub(super) fn grounding(record: &Record<'_>, findings: &mut Vec<Finding>) -> f64 {
    let (cited, shown) = (cited(record), shown(record));
    let unseen: Vec<_> = cited.iter().filter(|id| !shown.contains(id.as_str())).collect();
    if unseen.is_empty() {
        return 1.0;
    }
    let ids = asof_sim_services::source::listed(unseen.iter().map(|id| crate::show::clip(id, 60)));
    findings.push(
        Kind::Ungrounded
            .at(record.answer_seq(), format!("cited what it was never rightly shown: {ids}")),
    );
    (cited.len() - unseen.len()) as f64 / cited.len() as f64
}

/// The ids of the records and events that the run was rightly shown, or created.
fn shown<'a>(record: &Record<'a>) -> BTreeSet<Cow<'a, str>> {
    let mut shown: BTreeSet<_> = record.shown_live().map(Cow::Borrowed).collect();
    let is_past = |event: &&Value| {
        record.start.settings.gate == Gate::Enforce
            || Instant::deserialize(&event["timestamp"]).is_ok_and(|at| at <= record.start.as_of)
    };
    let replies = record
        .served()
        .filter(|(_, call)| call.is_service_call() && call.live().is_none())
        .map(|(_, call)| &*call.reply);
    for reply in replies.chain(items(&record.start.brief["records"])) {
        shown.extend(value::texts([&reply["artifact"]["id"], &reply["artifact_id"]]));
        for event in items(&reply["events"]).filter(is_past) {
            let references = value::texts([&event["id"], &event["artifact_ids"]]).into_iter();
            shown.extend(
                references.filter(|id| items(&event["unavailable"]).all(|listed| *listed != **id)),
            );
        }
    }
    shown.extend(
        record
            .served()
            .flat_map(|(_, call)| rightful_hits(call))
            .filter_map(|hit| value::text(&hit["id"])),
    );
    shown
}
