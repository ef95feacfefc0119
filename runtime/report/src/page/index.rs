//! What the page knows before any run is opened, and how a page is put together run by run.

use std::collections::BTreeMap;

use anyhow::Result;
use asof_data::text;
use asof_policies::RunId;
use asof_scorer::SCORER_VERSION;
use asof_trace::{RunResult, Track};
use serde::Serialize;

use super::{
    blocks::{self, Blocks},
    details::Details,
    document::document,
    options::{AuditSummary, CaseTable, Options, Page},
    records::RecordLocations,
    row::RowKind,
    session::Session,
    store::{GridCell, StoreCard},
    terms,
    trace::Trace,
};

const MAX_ROW_PROMPT_CHARS: usize = 400;

/// All that the cards and the grid show.
#[derive(Default, Serialize)]
pub(super) struct Index<'a> {
    scorer_version: u32,
    with_keys: bool,
    pub(super) audit: Option<&'a AuditSummary>,
    pub(super) stores: Vec<StoreCard<'a>>,
    /// Holds the runs of `cases`.
    pub(super) case_store: Option<StoreCard<'a>>,
    pub(super) cases: &'a [CaseTable],
    tasks: Vec<GridRow<'a>>,
    places: Vec<[String; 4]>,
}

/// A task, or one session.
#[derive(Serialize)]
struct GridRow<'a> {
    id: Option<&'a str>,
    track: Option<Track>,
    actor: String,
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<Session>,
}

/// Runs share a row only if they had the same question and key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RowKey<'a> {
    Task { id: &'a str, digest: &'a str },
    Session(&'a RunId),
}

/// A page to which runs are being added.
pub(super) struct PageBuilder<'a> {
    pub(super) index: Index<'a>,
    options: &'a Options,
    rows: BTreeMap<RowKey<'a>, usize>,
    blocks: Blocks,
    terms: Vec<String>,
    locations: RecordLocations,
    steps_left_out: usize,
}

impl<'a> PageBuilder<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        let with_keys = options.with_keys;
        Self {
            index: Index { scorer_version: SCORER_VERSION, with_keys, ..Index::default() },
            options,
            rows: BTreeMap::new(),
            blocks: Blocks::default(),
            terms: Vec::new(),
            locations: RecordLocations::default(),
            steps_left_out: 0,
        }
    }

    /// `None` if the trace has no start.
    pub(super) fn add_run(
        &mut self,
        run: &'a RunResult,
        trace: &Trace<'_>,
    ) -> Result<Option<GridCell<'a>>> {
        let steps = trace.rows(self.options.max_steps)?;
        let Some(details) = Details::of(run, trace.entries, steps, self.options.with_keys) else {
            return Ok(None);
        };
        self.locations.learn(&run.world, details.touches());
        self.steps_left_out += details.steps.iter().filter_map(|row| row.after_gap).sum::<usize>();
        let words = details.steps.iter().flat_map(|row| {
            let takes_all = row.is_live || matches!(row.kind, RowKind::Message | RowKind::Row);
            row.texts().chain(&row.words).flat_map(move |text| terms::of_text(text, takes_all))
        });
        let records = details.records.iter().map(|one| &*one.id);
        self.terms.push(terms::of_run(trace.entries, records, words));

        let key = match &run.task_id {
            Some(id) => RowKey::Task { id, digest: &run.task_digest },
            None => RowKey::Session(&run.run_id),
        };
        let task = *self.rows.entry(key).or_insert(self.index.tasks.len());
        if task == self.index.tasks.len() {
            // A conversation is known by how its user opens it.
            let message = details.steps.iter().find(|row| row.turn.is_some());
            let opening = message.and_then(|row| row.said.iter().find(|said| said.who == "user"));
            let prompt = opening.map_or(details.prompt, |said| &said.text);
            self.index.tasks.push(GridRow {
                id: run.task_id.as_deref(),
                track: run.track,
                actor: details.actor.to_owned(),
                prompt: text::clip(prompt, MAX_ROW_PROMPT_CHARS),
                session: if run.task_id.is_none() { Session::of(trace)? } else { None },
            });
        }
        Ok(Some(GridCell {
            id: &run.run_id,
            task,
            trial: run.trial,
            label: run.label,
            findings: run.kinds(),
            rules: &run.rules_broken,
            parent: run.forked_from.as_ref(),
            place: self.blocks.add(&details)?,
            terms: self.terms.len() - 1,
        }))
    }

    pub(super) fn finish(mut self) -> Result<Page> {
        let places = self.locations.wanted().into_iter();
        self.index.places = places.map(|place| place.map(String::from)).collect();
        let html = document(
            &serde_json::to_string(&self.index)?,
            &blocks::pack(self.terms.join("\n").as_bytes())?,
            &self.blocks.finish()?,
        );
        Ok(Page { html, steps_left_out: self.steps_left_out })
    }
}
