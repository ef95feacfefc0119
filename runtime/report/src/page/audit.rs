//! The page of an audit: a recording's calls, each with the ruling on it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::Result;
use asof_policies::RunId;
use asof_scorer::Report;
use asof_store::Database;
use asof_trace::Entry;

use super::{
    index::PageBuilder,
    options::{AuditSummary, Options, Page},
    store::StoreCard,
    trace::Trace,
};
use crate::source;

/// What an audit found in one store.
pub struct Audit<'a> {
    pub store: &'a Path,
    /// Has what was asked and answered, which `traces` lack.
    pub database: &'a Database,
    pub report: &'a Report,
    /// Each run's entries as a gate would have written them.
    pub traces: &'a [Vec<Entry>],
    /// The run and `seq` of each call of a tool that writes.
    pub writes: BTreeSet<(&'a RunId, u64)>,
    pub summary: AuditSummary,
}

pub fn render_audit(audit: &Audit<'_>, options: &Options) -> Result<Page> {
    let Audit { database, report, .. } = audit;
    let traces: BTreeMap<_, _> = audit
        .traces
        .iter()
        .filter_map(|trace| Some((trace.first()?.run_id.as_ref()?, trace)))
        .collect();
    let (mut page, mut runs) = (PageBuilder::new(options), Vec::new());
    for result in &report.runs {
        let Some(entries) = traces.get(&result.run_id) else { continue };
        let outline = database.outline(&result.run_id)?;
        // A fork's outline also holds its ancestors' entries, so the two are matched by `seq`.
        let whole = |index: usize| {
            let ruled = &entries[index];
            match outline.entries.binary_search_by_key(&ruled.seq, |entry| entry.seq) {
                Ok(stored) => database.whole_entry(&outline, stored),
                Err(_) => Ok(ruled.clone()),
            }
        };
        let is_audited_write = |seq| audit.writes.contains(&(&result.run_id, seq));
        let trace = Trace {
            result,
            entries,
            stored: &outline.entries,
            whole: &whole,
            is_audited_write: &is_audited_write,
        };
        runs.extend(page.add_run(result, &trace)?);
    }
    let tampering = database.verify(None)?.problem.map(|problem| problem.message);
    page.index.stores.push(StoreCard::of(source::stem(audit.store), report, tampering, runs));
    page.index.audit = Some(&audit.summary);
    page.finish()
}
