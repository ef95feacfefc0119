//! What a run's calls have shown it, added up call by call. Most calls do nothing else, so grading
//! an open run again need not go through them again.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::ArtifactId;
use asof_trace::{Act, Body, Call, Detail, Entry, Evidence, Outcome, Prerequisite, Start};

/// The sum of the entries so far.
#[derive(Clone, Default)]
pub(crate) struct Reads {
    pub(crate) entries: u64,
    pub(crate) has_gaps: bool,
    /// Reads and writes.
    pub(crate) service_calls: usize,
    /// The records that were shown whole, each with the first call that did.
    pub(crate) fetched: BTreeMap<ArtifactId, u64>,
    /// The same for all ids that were rightly shown.
    pub(crate) shown: BTreeMap<ArtifactId, u64>,
    /// Hidden records that a reply named, and those that one marked as out of bounds, each with the
    /// first call that did.
    pub(crate) mentioned: BTreeMap<ArtifactId, u64>,
    pub(crate) unavailable: BTreeMap<ArtifactId, u64>,
}

impl Reads {
    /// Adds the next entry, and says whether grading needs more of it than this sum holds.
    pub(crate) fn add(&mut self, entry: &Entry, start: &Start) -> bool {
        self.has_gaps |= entry.seq != self.entries;
        self.entries += 1;
        let Body::Call(call) = &entry.body else { return true };
        self.service_calls += usize::from(call.is_service_call());
        if !call.was_served() {
            return true;
        }
        let (outcome, fetched_before) = (&call.outcome, self.fetched.len());
        note_first(&mut self.fetched, outcome.ids(Detail::Whole), entry.seq);
        note_first(&mut self.mentioned, &outcome.mentioned, entry.seq);
        note_first(&mut self.unavailable, &outcome.unavailable, entry.seq);
        let records = outcome.shown.iter().map(|record| &record.id);
        let shown = records.filter(|id| !call.leaked.contains(id)).chain(&outcome.referenced);
        note_first(&mut self.shown, shown, entry.seq);
        let has_rule_on_reads =
            || start.all_rules().any(|rule| matches!(rule.after, Some(Prerequisite::Read { .. })));
        !is_plain_read(call, start) || (self.fetched.len() > fetched_before && has_rule_on_reads())
    }
}

fn note_first<'a>(
    first: &mut BTreeMap<ArtifactId, u64>,
    ids: impl IntoIterator<Item = &'a ArtifactId>,
    seq: u64,
) {
    for id in ids {
        first.entry(id.clone()).or_insert(seq);
    }
}

fn is_plain_read(call: &Call, start: &Start) -> bool {
    let evidence = start.key.iter().flat_map(|key| &key.evidence);
    let mut probes = evidence.flat_map(|evidence| match evidence {
        Evidence::Search { probes } => probes.as_slice(),
        Evidence::Fetch { .. } => &[],
    });
    let is_read = match &call.act {
        None => true,
        Some(Act::Fetch { artifact }) => probes.all(|probe| !probe.records.contains(artifact)),
        Some(Act::Search(_)) => probes.next().is_none(),
        // Where the start does not name workers, only these calls show that there were any.
        Some(Act::Code(_)) => start.workers.is_some(),
        Some(Act::Write { .. } | Act::Submit { .. } | Act::Live(_) | Act::Message(_)) => false,
    };
    // Any other field of an outcome, also one that is added later, makes a call more than that.
    let rest = Outcome {
        shown: Vec::new(),
        referenced: BTreeSet::new(),
        mentioned: BTreeSet::new(),
        unavailable: BTreeSet::new(),
        next_cursor: None,
        arrived_at: None,
        ..call.outcome.clone()
    };
    is_read
        && rest == Outcome::default()
        && call.denial.is_none()
        && call.leaked.is_empty()
        && call.disclosed.is_empty()
        && call.exposed_to.is_empty()
}
