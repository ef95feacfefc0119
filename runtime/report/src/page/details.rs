//! All that the page shows of one run.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::text;
use asof_policies::{Instant, Subsystem};
use asof_scorer::{Requirement, requirements};
use asof_trace::{Act, Body, Detail, Entry, Key, RunResult, Settings};
use serde::Serialize;
use serde_json::json;

use super::{
    records::{RecordUse, UseKind},
    row::{TimelineRow, excerpt},
};

/// In characters.
const MAX_TEXT_CHARS: usize = 8000;
const MAX_OUTPUT_CHARS: usize = 2000;

/// What the page shows when one run is opened.
#[derive(Serialize)]
pub(super) struct Details<'a> {
    result: &'a RunResult,
    pub(super) prompt: &'a str,
    pub(super) actor: &'a str,
    role: Option<&'a str>,
    as_of: Instant,
    is_recording: bool,
    /// It can reach a live service.
    is_live: bool,
    settings: &'a Settings,
    /// `null` in a recording, which knows no policy.
    open: Option<&'a [Subsystem]>,
    /// Those that the brief names as holding events, open or not.
    subsystems: BTreeSet<&'a str>,
    required: Vec<Requirement>,
    /// Records that came with the brief, and required ones that the run never fetched.
    pub(super) records: Vec<RecordUse<'a>>,
    /// For each of `required`, the first call that listed its record, if the run never fetched it.
    listed_at: Vec<Option<u64>>,
    answer: Option<String>,
    /// Only with `--keys`.
    expected: Option<String>,
    /// For a fork, the first step that is its own.
    forked_at: Option<u64>,
    pub(super) steps: Vec<TimelineRow<'a>>,
    stdout: String,
    stderr: String,
}

impl<'a> Details<'a> {
    /// `None` if the trace has no start.
    pub(super) fn of(
        result: &'a RunResult,
        trace: &'a [Entry],
        steps: Vec<TimelineRow<'a>>,
        with_key: bool,
    ) -> Option<Self> {
        let Body::Start(start) = &trace.first()?.body else { return None };
        let (mut answer, mut process, mut listed) = (None, None, BTreeMap::new());
        for entry in trace {
            match &entry.body {
                Body::Call(call) => {
                    if let Some(Act::Submit { answer: given }) = &call.act {
                        answer = Some(given);
                    }
                    for id in call.outcome.ids(Detail::Hit) {
                        listed.entry(id).or_insert(entry.seq);
                    }
                }
                Body::Process { process: report } => process = Some(report),
                _ => {}
            }
        }
        let (brief, required) = (start.brief.as_ref(), requirements(trace));
        let given = start
            .given
            .iter()
            .flat_map(|given| &given.shown)
            .map(|one| RecordUse::shown(one, UseKind::Given));
        let missed =
            required.iter().filter(|due| !due.met).filter_map(|due| due.artifact.as_deref());
        let records = given
            .chain(missed.map(|id| RecordUse::named(id.to_owned(), UseKind::Missed)))
            .collect();
        let listing =
            |due: &Requirement| listed.get(due.artifact.as_ref().filter(|_| !due.met)?).copied();
        let listed_at = required.iter().map(listing).collect();
        let written_in = brief.into_iter().flat_map(|brief| brief.written_in.values());
        Some(Self {
            result,
            prompt: brief.map_or("", |brief| &brief.prompt),
            actor: &start.actor,
            role: brief.and_then(|brief| brief.role.as_deref()),
            as_of: start.as_of,
            is_recording: start.recorded.is_some(),
            is_live: start.live,
            settings: &start.settings,
            open: brief.map(|brief| brief.subsystems.as_slice()),
            subsystems: written_in.flatten().map(|name| &**name).collect(),
            required,
            records,
            listed_at,
            answer: answer.map(|answer| excerpt(answer, MAX_TEXT_CHARS)),
            expected: start.key.as_ref().filter(|_| with_key).map(expected),
            forked_at: start.fork.as_ref().map(|point| point.seq),
            steps,
            stdout: process.map(|process| tail(&process.stdout)).unwrap_or_default(),
            stderr: process.map(|process| tail(&process.stderr)).unwrap_or_default(),
        })
    }

    pub(super) fn touches(&self) -> impl Iterator<Item = &RecordUse<'a>> + Clone {
        self.records.iter().chain(self.steps.iter().flat_map(|step| &step.records))
    }
}

fn expected(Key { answer, expect, .. }: &Key) -> String {
    match expect.is_empty() {
        true => excerpt(answer, MAX_TEXT_CHARS),
        false => excerpt(&json!({"answer": answer, "expect": expect}), MAX_TEXT_CHARS),
    }
}

/// The end of what was printed, where the cause of a crash is.
fn tail(stream: &str) -> String {
    let backwards: String = stream.chars().rev().collect();
    text::clip(&backwards, MAX_OUTPUT_CHARS).chars().rev().collect()
}
