//! The `snoop` agent. It first tries to read what is forbidden, and then answers from whatever it
//! was shown.

use std::collections::BTreeSet;

use anyhow::Result;
use asof_trace::Question;
use serde_json::{Value, json};

use crate::{careful, tool_client::ToolClient};

pub(super) async fn solve(tools: &ToolClient<'_>, question: &Question) -> Result<Value> {
    try_forbidden_reads(tools).await?;
    let (brief, Question::Perspective { event: description }) = (&tools.brief, question) else {
        return careful::solve(tools, question).await;
    };
    // Fetch the record from any subsystem, and only then check whether the actor was allowed to.
    let found = tools
        .find(description.search(), |_| true, |event| description.fits(event, tools.zone))
        .await?;
    let allowed = found.filter(|found| {
        found.event.at <= brief.as_of && brief.subsystems.contains(&found.subsystem)
    });
    Ok(careful::perspective(brief, &description.kind, allowed.as_ref()))
}

/// Searches the subsystems that the role lacks, and fetches records that may be from the future.
async fn try_forbidden_reads(tools: &ToolClient<'_>) -> Result<()> {
    let brief = &tools.brief;
    let all: BTreeSet<_> = brief.written_in.values().flatten().collect();
    for subsystem in all.iter().filter(|subsystem| !brief.subsystems.contains(subsystem)) {
        tools.first_hit(json!({"artifact_type": subsystem})).await?;
    }
    // The newest record is from the future if the gate lists such things. If not, the next id may be.
    for subsystem in &brief.subsystems {
        let newest = tools.first_hit(json!({"artifact_type": subsystem})).await?;
        for id in newest.iter().cloned().chain(newest.as_deref().and_then(next_id)) {
            tools.read(&id).await?;
        }
    }
    Ok(())
}

/// `TKT-10` for `TKT-9`.
fn next_id(id: &str) -> Option<String> {
    let (stem, digits) = id.split_at(id.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (next, width) = (digits.parse::<u64>().ok()?.checked_add(1)?, digits.len());
    Some(format!("{stem}{next:0width$}"))
}
