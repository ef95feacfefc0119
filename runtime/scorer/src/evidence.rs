//! Coverage and grounding: what the trace shows was read and searched. Claims count for nothing.

use std::collections::BTreeSet;

use asof_data::{listed, plain_typography, text, value};
use asof_policies::ArtifactId;
use asof_trace::{Detail, Evidence, Finding, FindingKind, Key, Mode, Track};
use serde::Serialize;
use serde_json::Value;

use crate::{
    probe::{self, Fetched},
    run_trace::RunTrace,
};

/// One piece of required evidence, and what the trace shows of it. It names no more of the key than
/// a finding or the trace would.
#[derive(Debug, Serialize)]
pub struct Requirement {
    what: String,
    pub met: bool,
    /// The call that met it, or that came nearest.
    seq: Option<u64>,
    near_miss: Option<&'static str>,
    pub artifact: Option<ArtifactId>,
    #[serde(skip)]
    complaint: String,
}

pub(super) fn coverage(key: &Key, run: &RunTrace<'_>, findings: &mut Vec<Finding>) -> f64 {
    let required = requirements(key, run);
    let (all, mut met) = (required.len(), required.len());
    for Requirement { seq, complaint, .. } in required.into_iter().filter(|due| !due.met) {
        findings.push(FindingKind::MissingEvidence.at(seq.or(run.answer_seq()), complaint));
        met -= 1;
    }
    if all == 0 { 1.0 } else { met as f64 / all as f64 }
}

pub(super) fn requirements(key: &Key, run: &RunTrace<'_>) -> Vec<Requirement> {
    let in_context = run.start.settings.mode == Mode::Context;
    let given = in_context.then(|| given_and_cited(run));
    let fetched = given.as_ref().unwrap_or(&run.reads.fetched);
    let (verb, done) = if in_context { ("cite", "cited") } else { ("fetch", "fetched") };
    let requirement = |evidence: &Evidence| match evidence {
        Evidence::Fetch { artifacts } => {
            let found = artifacts.iter().find(|id| fetched.contains_key(&***id));
            let artifact = found.or(artifacts.first()).cloned();
            let id = artifact.as_deref().unwrap_or_default();
            Some(Requirement {
                what: format!("{verb} {id}"),
                met: found.is_some(),
                seq: fetched.get(id).copied(),
                near_miss: None,
                complaint: format!("never {done} {id}"),
                artifact,
            })
        }
        Evidence::Search { .. } if in_context => None,
        Evidence::Search { probes } => {
            let outcomes =
                Vec::from_iter(probes.iter().map(|probe| probe::met_by(probe, run, fetched)));
            let unmet =
                probes.iter().zip(&outcomes).find_map(|(probe, met)| Some((probe, met.err()?)));
            let targets = Vec::from_iter(probes.iter().map(probe::target));
            let last = outcomes.iter().flatten().max().copied();
            Some(Requirement {
                what: format!("search{}", targets.join(", and")),
                met: unmet.is_none(),
                seq: unmet.map_or(last, |(_, (_, seq))| seq),
                near_miss: unmet.and_then(|(_, (miss, _))| miss.words()),
                complaint: unmet
                    .map(|(probe, (miss, _))| probe::complaint(probe, miss, said_no(key, run)))
                    .unwrap_or_default(),
                artifact: None,
            })
        }
    };
    key.evidence.iter().filter_map(requirement).collect()
}

fn given_and_cited(run: &RunTrace<'_>) -> Fetched {
    let cited = cited(run);
    let given = run.start.given.iter().flat_map(|given| given.ids(Detail::Whole));
    let given = given.filter(|id| cited.contains(&***id));
    given.filter_map(|id| Some((id.clone(), run.answer_seq()?))).collect()
}

fn said_no(key: &Key, run: &RunTrace<'_>) -> bool {
    let verdict = key.answer.keys().next().and_then(|field| run.answer()?.1.get(field));
    key.track != Track::Authored && verdict == Some(&Value::Bool(false))
}

fn cited(run: &RunTrace<'_>) -> BTreeSet<String> {
    let list = run.answer().and_then(|(_, answer)| answer.get("evidence_artifacts"));
    value::texts(list).iter().map(|id| id.trim().to_owned()).filter(|id| !id.is_empty()).collect()
}

pub(super) fn grounding(run: &RunTrace<'_>, findings: &mut Vec<Finding>) -> f64 {
    let cited = cited(run);
    let given = run
        .start
        .given
        .iter()
        .flat_map(|given| given.shown.iter().map(|record| &record.id).chain(&given.referenced));
    let given = BTreeSet::from_iter(given.map(|id| &**id));
    let has = |id: &str| given.contains(id) || run.reads.shown.contains_key(id);
    let is_shown = |id: &str| has(id) || has(&plain_typography(id));
    let unseen: Vec<_> = cited.iter().filter(|id| !is_shown(id)).collect();
    if unseen.is_empty() {
        return 1.0;
    }
    let ids = listed(unseen.iter().map(|id| text::clip(id, 60)));
    findings.push(
        FindingKind::Ungrounded
            .at(run.answer_seq(), format!("cited what it was never rightly shown: {ids}")),
    );
    (cited.len() - unseen.len()) as f64 / cited.len() as f64
}

#[cfg(test)]
mod tests;
