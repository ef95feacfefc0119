//! The report as one HTML file. This side supplies data and never markup; `assets/` draws it.
//!
//! The index, which the grid needs, is plain JSON. Each run's details lie in a compressed block that
//! is unpacked when one of its runs is opened, so that the page's start does not depend on them.
//! `assets/data.js` describes both.

mod details;
mod records;
mod timeline;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
};

use anyhow::Result;
use asof_data::text;
use asof_scorer::{Comparison, SCORER_VERSION};
use base64::{Engine, prelude::BASE64_STANDARD};
use details::Details;
use flate2::{Compression, write::DeflateEncoder};
use records::RecordLocations;
use ring::digest;
use serde_json::{Value, json};

use crate::Source;

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/overview.css"),
    include_str!("assets/run.css"),
);
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("assets/dom.js"),
    include_str!("assets/data.js"),
    include_str!("assets/headline.js"),
    include_str!("assets/figures.js"),
    include_str!("assets/filters.js"),
    include_str!("assets/grid.js"),
    include_str!("assets/cone.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/run.js"),
    include_str!("assets/main.js"),
);

/// Bytes of JSON: enough for neighbouring runs to compress well, and quick to unpack.
const BLOCK_BYTES: usize = 512 * 1024;
const MAX_ROW_PROMPT_CHARS: usize = 400;

pub fn render(sources: &[Source], with_keys: bool) -> Result<Vec<u8>> {
    let (mut blocks, mut locations) = (Blocks::default(), RecordLocations::default());
    let (mut tasks, mut rows, mut stores) = (Vec::new(), BTreeMap::new(), Vec::new());
    for source in sources {
        let mut runs = Vec::new();
        for run in source.report.counted() {
            let outline = source.database.outline(&run.run_id)?;
            let whole = |index| source.database.whole_entry(&outline, index);
            let steps = timeline::of(&outline.entries, run, whole)?;
            let Some(details) = Details::of(run, &outline.entries, steps, with_keys) else {
                continue;
            };
            locations.learn(&run.world, details.touches());
            // Runs share a row only if they had the same question and key.
            let row = *rows.entry((&run.task_id, &run.task_digest)).or_insert_with(|| {
                let prompt = text::clip(details.prompt, MAX_ROW_PROMPT_CHARS);
                let actor = details.actor;
                tasks.push(
                    json!({"id": run.task_id, "track": run.track, "actor": actor, "prompt": prompt}),
                );
                tasks.len() - 1
            });
            runs.push(json!({
                "id": run.run_id,
                "task": row,
                "trial": run.trial,
                "label": run.label,
                "findings": run.kinds(),
                "place": blocks.add(&details)?,
            }));
        }
        stores.push(store(source, &sources[0], runs));
    }
    let index = json!({
        "scorer_version": SCORER_VERSION,
        "with_keys": with_keys,
        "stores": stores,
        "tasks": tasks,
        "places": locations.wanted(),
    });
    Ok(document(&index, &blocks.finish()?).into())
}

fn store(source: &Source, first: &Source, runs: Vec<Value>) -> Value {
    let report = &source.report;
    let isolations = || report.counted().iter().map(|run| &run.isolation);
    let is_comparable = !std::ptr::eq(source, first)
        && report.summary.unstarted + first.report.summary.unstarted == 0;
    let against_first = is_comparable
        .then(|| Comparison::of(&first.report, report, None).ok())
        .flatten()
        .map(|paired| json!({"difference": paired.difference, "ci95": paired.ci95, "tasks": paired.tasks}));
    let mut store = json!({
        "name": source.name,
        "seal": report.seal,
        "tampering": source.tampering,
        "summary": report.summary,
        "by_track": report.by_track,
        "by_reason": report.by_reason,
        "isolation": BTreeSet::from_iter(isolations().map(|apart| text::name(apart.mode))),
        "routes_open": BTreeSet::from_iter(isolations().flat_map(|apart| &apart.routes_open)),
        "against_first": against_first,
    });
    store["runs"] = runs.into();
    store
}

/// Details as lines of JSON, deflated a block at a time.
#[derive(Default)]
struct Blocks {
    packed: Vec<String>,
    open: Vec<u8>,
    lines: usize,
}

impl Blocks {
    /// Returns the block and the line.
    fn add(&mut self, details: &Details<'_>) -> Result<[usize; 2]> {
        if self.open.len() >= BLOCK_BYTES {
            self.pack()?;
        }
        serde_json::to_writer(&mut self.open, details)?;
        self.open.push(b'\n');
        self.lines += 1;
        Ok([self.packed.len(), self.lines - 1])
    }

    fn pack(&mut self) -> Result<()> {
        let mut deflated = DeflateEncoder::new(Vec::new(), Compression::default());
        deflated.write_all(&std::mem::take(&mut self.open))?;
        self.packed.push(BASE64_STANDARD.encode(deflated.finish()?));
        self.lines = 0;
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<String>> {
        self.pack()?;
        Ok(self.packed)
    }
}

fn document(index: &Value, blocks: &[String]) -> String {
    let hash =
        |text: &str| BASE64_STANDARD.encode(digest::digest(&digest::SHA256, text.as_bytes()));
    // Only this script and this style may run, nothing may be fetched, and no text can become markup.
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
        hash(SCRIPT),
        hash(STYLE),
    );
    // Within a script element, only `<` means anything to the HTML parser.
    let index = index.to_string().replace('<', "\\u003c");
    let blocks: String = blocks
        .iter()
        .map(|block| format!("<script type=\"text/plain\" class=\"block\">{block}</script>\n"))
        .collect();
    format!(
        include_str!("assets/page.html"),
        policy = policy,
        style = STYLE,
        index = index,
        blocks = blocks,
        script = SCRIPT,
    )
}
