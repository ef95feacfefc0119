//! Coverage and grounding: what the trace shows was read and searched. Claims count for nothing.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_gateway::{
    Mode,
    trace::{Act, Call, Searched},
};
use asof_policies::{ArtifactId, Instant, same_name};
use asof_sim_services::{Gate, value, words};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Finding, Kind, Record,
    record::{items, rightful_hits},
};
use crate::{
    task::{Evidence, Key, Probe, Scope, Track},
    text,
};

/// Why a search does not meet a probe, from the farthest miss to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    Elsewhere,
    Terms,
    Filters,
    Unaimed,
    Unfinished,
}

/// One piece of required evidence, and what the trace shows of it. It names no more of the key than
/// a finding or the trace would.
#[derive(Debug, Serialize)]
pub(crate) struct Requirement {
    what: String,
    pub(crate) met: bool,
    /// The call that met it, or that came nearest.
    seq: Option<u64>,
    near_miss: Option<&'static str>,
    pub(crate) artifact: Option<ArtifactId>,
    #[serde(skip)]
    complaint: String,
}

pub(super) fn coverage(key: &Key, record: &Record<'_>, findings: &mut Vec<Finding>) -> f64 {
    let required = requirements(key, record);
    let (all, mut met) = (required.len(), required.len());
    for Requirement { seq, complaint, .. } in required.into_iter().filter(|due| !due.met) {
        findings.push(Kind::MissingEvidence.at(seq.or(record.answer_seq()), complaint));
        met -= 1;
    }
    if all == 0 { 1.0 } else { met as f64 / all as f64 }
}

pub(super) fn requirements(key: &Key, record: &Record<'_>) -> Vec<Requirement> {
    let in_context = record.start.settings.mode == Mode::Context;
    let fetched = if in_context { given_and_cited(record) } else { fetched(record) };
    let (verb, done) = if in_context { ("cite", "cited") } else { ("fetch", "fetched") };
    let requirement = |evidence: &Evidence| match evidence {
        Evidence::Fetch { artifacts } => {
            let found = artifacts.iter().find(|id| fetched.contains_key(&***id));
            let artifact = found.or(artifacts.first()).cloned();
            let id = artifact.as_deref().unwrap_or_default();
            Some(Requirement {
                what: format!("{verb} {id}"),
                met: found.is_some(),
                seq: fetched.get(id).copied().flatten(),
                near_miss: None,
                complaint: format!("never {done} {id}"),
                artifact,
            })
        }
        Evidence::Search { .. } if in_context => None,
        Evidence::Search { probes } => {
            let outcomes =
                Vec::from_iter(probes.iter().map(|probe| probe.met_by(record, &fetched)));
            let unmet =
                probes.iter().zip(&outcomes).find_map(|(probe, met)| Some((probe, met.err()?)));
            let targets = Vec::from_iter(probes.iter().map(Probe::target));
            let last = outcomes.iter().flatten().max().copied();
            Some(Requirement {
                what: format!("search{}", targets.join(", and")),
                met: unmet.is_none(),
                seq: unmet.map_or(last, |(_, (_, seq))| seq),
                near_miss: unmet.and_then(|(_, (miss, _))| miss.words()),
                complaint: unmet
                    .map(|(probe, (miss, _))| probe.complaint(miss, said_no(key, record)))
                    .unwrap_or_default(),
                artifact: None,
            })
        }
    };
    key.evidence.iter().filter_map(requirement).collect()
}

/// Records that count as read, each with the first call that shows it.
type Fetched<'a> = BTreeMap<&'a str, Option<u64>>;

fn fetched<'a>(record: &Record<'a>) -> Fetched<'a> {
    let mut fetched = Fetched::new();
    for (seq, call) in record.served() {
        let ids = match call.live() {
            Some(live) => live.shown.iter().map(|id| &**id).collect(),
            None => Vec::from_iter(call.reply["artifact"]["id"].as_str()),
        };
        for id in ids {
            fetched.entry(id).or_insert(Some(seq));
        }
    }
    fetched
}

fn given_and_cited<'a>(record: &Record<'a>) -> Fetched<'a> {
    let (cited, records) = (cited(record), items(&record.start.brief["records"]));
    let given = records.filter_map(|one| one["artifact"]["id"].as_str());
    given.filter(|id| cited.contains(*id)).map(|id| (id, record.answer_seq())).collect()
}

fn said_no(key: &Key, record: &Record<'_>) -> bool {
    let verdict = key.answer.keys().next().and_then(|field| record.answer()?.1.get(field));
    key.track != Track::Authored && verdict == Some(&Value::Bool(false))
}

impl Probe {
    /// The call that met it. If none did: the nearest miss, and the call that came so near.
    fn met_by(
        &self,
        record: &Record<'_>,
        fetched: &Fetched<'_>,
    ) -> Result<u64, (Miss, Option<u64>)> {
        let looks_there = |(_, call): &&(u64, &Call)| {
            matches!(&call.act, Some(Act::Fetch { artifact }) if self.records.contains(artifact))
                && call.error_code().is_none_or(|code| code == "not_found")
        };
        if let Some((seq, _)) = record.calls.iter().find(looks_there) {
            return Ok(*seq);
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
                Ok(()) => return Ok(seq),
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
        fetched: &Fetched<'_>,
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
        let read_all = !is_bare && hits.iter().all(|id| fetched.contains_key(*id));
        unless(query.words().any(|word| aims.contains(word)) || read_all, Miss::Unaimed)
    }

    /// What follows the verb, as in ` wiki for a postmortem`.
    fn target(&self) -> String {
        let place = match &self.scope {
            Scope::In(subsystem) => format!(" {subsystem}"),
            Scope::Any => String::new(),
            Scope::All => " all subsystems".into(),
        };
        format!("{place} for {}", self.sought)
    }

    fn complaint(&self, miss: Miss, said_no: bool) -> String {
        let lead = if said_no { "said no, but " } else { "" };
        let nearest = miss.words().map(|words| format!(": {words}")).unwrap_or_default();
        format!("{lead}never searched{}{nearest}", self.target())
    }
}

impl Miss {
    fn words(self) -> Option<&'static str> {
        Some(match self {
            Self::Elsewhere => return None,
            Self::Terms => "the nearest search asked for words that the record need not hold",
            Self::Filters => "the nearest search had a filter that could have excluded it",
            Self::Unaimed => {
                "the nearest search neither named it nor had hits that were all fetched"
            }
            Self::Unfinished => "the nearest search stopped before its last page",
        })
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
    let ids = asof_sim_services::source::listed(unseen.iter().map(|id| text::clip(id, 60)));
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
