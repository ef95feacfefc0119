//! The report as one HTML file. This side supplies data and never markup; `assets/` draws it.
//!
//! The index, which the grid needs, is plain JSON. Each run's details lie in a compressed block that
//! is unpacked when one of its runs is opened, so that the page's start does not depend on them.
//! `assets/types.js` describes both.

mod application;
mod audit;
mod blocks;
mod call;
mod details;
mod document;
mod folds;
mod index;
mod limit;
mod model;
mod operation;
mod options;
mod records;
mod row;
mod session;
mod store;
mod terms;
mod timeline;
mod trace;

use anyhow::Result;
pub use audit::{Audit, render_audit};
use index::PageBuilder;
pub use options::{AuditSummary, CaseTable, Cases, DEFAULT_MAX_STEPS, Options, Page};
use store::{Pairing, StoreCard};

use crate::Source;

pub fn render(sources: &[Source], cases: Option<Cases<'_>>, options: &Options) -> Result<Page> {
    let mut page = PageBuilder::new(options);
    for (position, source) in sources.iter().enumerate() {
        let against_first = (position > 0).then(|| Pairing::of(&sources[0], source));
        let card = StoreCard { against_first, ..card_of(source, &mut page)? };
        page.index.stores.push(card);
    }
    if let Some(Cases { source, tables }) = cases {
        page.index.case_store = Some(card_of(source, &mut page)?);
        page.index.cases = tables;
    }
    page.finish()
}

fn card_of<'a>(source: &'a Source, page: &mut PageBuilder<'a>) -> Result<StoreCard<'a>> {
    let mut runs = Vec::new();
    for result in &source.report.runs {
        let outline = source.database.outline(&result.run_id)?;
        let trace = trace::Trace {
            result,
            entries: &outline.entries,
            stored: &outline.entries,
            whole: &|index| source.database.whole_entry(&outline, index),
            is_audited_write: &|_| false,
        };
        runs.extend(page.add_run(result, &trace)?);
    }
    Ok(StoreCard::of(source.name.clone(), &source.report, source.tampering.clone(), runs))
}
