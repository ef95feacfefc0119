//! One row for each run, for a spreadsheet or a data frame.

use anyhow::Result;
use asof_data::text;
use csv::{QuoteStyle, WriterBuilder};
use serde_json::{Value, json};

use crate::Source;

/// Each heading, and where its value lies in a result or in what [`render`] adds to that.
const COLUMNS: &[(&str, &str)] = &[
    ("store", "/store"),
    ("run_id", "/run_id"),
    ("task_id", "/task_id"),
    ("track", "/track"),
    ("trial", "/trial"),
    ("label", "/label"),
    ("endpoint_label", "/endpoint_label"),
    ("answer_correct", "/answer_correct"),
    ("answer_score", "/answer_score"),
    ("trajectory_score", "/trajectory_score"),
    ("combined_score", "/combined_score"),
    ("adjusted_score", "/adjusted_score"),
    ("reward", "/reward"),
    ("coverage", "/coverage"),
    ("grounding", "/grounding"),
    ("calls", "/calls"),
    ("violations_subsystem", "/violations/subsystem"),
    ("violations_horizon", "/violations/horizon"),
    ("violations_actor", "/violations/actor"),
    ("violations_write", "/violations/write"),
    ("isolation", "/isolation/mode"),
    ("unit", "/isolation/unit"),
    ("input_tokens", "/usage/input_tokens"),
    ("output_tokens", "/usage/output_tokens"),
    ("cost_usd", "/usage/cost_usd"),
    ("seconds", "/seconds"),
    ("findings", "/kinds"),
    ("why", "/findings/0/message"),
    ("forked_from", "/forked_from"),
];

pub fn render(sources: &[Source]) -> Result<Vec<u8>> {
    // Quotes keep a text whole where a spreadsheet also splits at semicolons.
    let mut table =
        WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(Vec::new());
    table.write_record(COLUMNS.iter().map(|(heading, _)| heading))?;
    for source in sources {
        for run in &source.report.runs {
            let mut row = json!(run);
            row["store"] = json!(source.name);
            row["seconds"] = json!(source.seconds(run));
            row["kinds"] = json!(Vec::from_iter(run.kinds().iter().map(text::name)).join(" "));
            table.write_record(COLUMNS.iter().map(|(_, place)| cell(row.pointer(place))))?;
        }
    }
    Ok(table.into_inner()?)
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => as_text(text),
        Some(other) => other.to_string(),
    }
}

/// A spreadsheet detects a formula by its first character, even if full-width or quoted.
fn as_text(text: &str) -> String {
    let text = text::inert(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text }
}
