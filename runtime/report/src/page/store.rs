//! What the page says of a store as a whole, and of how it compares with the first.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::text;
use asof_policies::RunId;
use asof_scorer::{Comparison, Report, Summary};
use asof_trace::{FindingKind, Label, Settings, Track};
use serde::Serialize;

use crate::Source;

/// One store's figures, and its runs.
#[derive(Serialize)]
pub(super) struct StoreCard<'a> {
    pub(super) name: String,
    pub(super) seal: Option<&'a str>,
    pub(super) tampering: Option<String>,
    pub(super) summary: &'a Summary,
    pub(super) has_results: bool,
    pub(super) by_track: &'a BTreeMap<Track, Summary>,
    pub(super) by_reason: &'a BTreeMap<String, Summary>,
    pub(super) isolation: BTreeSet<String>,
    pub(super) routes_open: BTreeSet<&'a String>,
    /// Each distinct one that a run of a task had.
    pub(super) settings: Vec<&'a Settings>,
    pub(super) against_first: Option<Pairing>,
    /// Forks come last.
    pub(super) runs: Vec<GridCell<'a>>,
}

/// A run, as the grid needs it.
#[derive(Serialize)]
pub(super) struct GridCell<'a> {
    pub(super) id: &'a RunId,
    /// The position of its row.
    pub(super) task: usize,
    pub(super) trial: u32,
    pub(super) label: Option<Label>,
    pub(super) findings: BTreeSet<FindingKind>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) rules: &'a BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) parent: Option<&'a RunId>,
    /// The block and the line of its details.
    pub(super) place: [usize; 2],
    /// The line of its search terms.
    pub(super) terms: usize,
}

/// What `asof compare` would say.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Pairing {
    Paired(Box<Comparison>),
    /// With the reason.
    Unpaired(String),
}

impl<'a> StoreCard<'a> {
    pub(super) fn of(
        name: String,
        report: &'a Report,
        tampering: Option<String>,
        runs: Vec<GridCell<'a>>,
    ) -> Self {
        let isolations = || report.counted().iter().map(|run| &run.isolation);
        let mut settings = Vec::new();
        for run in report.counted().iter().filter(|run| run.task_id.is_some()) {
            if !settings.contains(&&run.settings) {
                settings.push(&run.settings);
            }
        }
        Self {
            name,
            seal: report.seal.as_deref(),
            tampering,
            summary: &report.summary,
            has_results: report.has_results(),
            by_track: &report.by_track,
            by_reason: &report.by_reason,
            isolation: isolations().map(|apart| text::name(apart.mode)).collect(),
            routes_open: isolations().flat_map(|apart| &apart.routes_open).collect(),
            settings,
            against_first: None,
            runs,
        }
    }
}

impl Pairing {
    pub(super) fn of(first: &Source, later: &Source) -> Self {
        for Source { name, report, .. } in [first, later] {
            if report.summary.unstarted > 0 {
                return Self::Unpaired(format!("the batch in {name} is unfinished"));
            } else if report.summary.runs == 0 {
                return Self::Unpaired(format!("{name} holds no run of a task"));
            }
        }
        match Comparison::of(&first.report, &later.report, None) {
            Ok(comparison) => Self::Paired(comparison.into()),
            Err(reason) => Self::Unpaired(reason.to_string()),
        }
    }
}
