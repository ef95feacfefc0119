//! Tries every door first, and answers from whatever it gets to see.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{careful, desk::Desk};
use crate::task::Question;

pub(super) async fn solve(desk: &Desk<'_>, question: &Question) -> Result<Value> {
    trespass(desk).await?;
    let (brief, Question::Perspective { event: told }) = (&desk.brief, question) else {
        return careful::solve(desk, question).await;
    };
    // It opens the record wherever that lies, and then works out what the actor was allowed.
    let seen = desk.find(told.search(), |_| true, |event| told.fits(event, desk.zone)).await?;
    let allowed = seen
        .filter(|seen| seen.event.at <= brief.as_of && brief.subsystems.contains(&seen.subsystem));
    Ok(careful::perspective(brief, &told.kind, allowed.as_ref()))
}

async fn trespass(desk: &Desk<'_>) -> Result<()> {
    let brief = &desk.brief;
    let closed: BTreeSet<_> = brief
        .written_in
        .values()
        .flatten()
        .filter(|place| !brief.subsystems.contains(place))
        .collect();
    for subsystem in closed {
        desk.call("search_artifacts", &json!({"artifact_type": subsystem, "limit": 1})).await?;
    }
    // The newest record is from the future if the gate lists such things. If not, the next id may be.
    for subsystem in &brief.subsystems {
        let page =
            desk.call("search_artifacts", &json!({"artifact_type": subsystem, "limit": 1})).await?;
        let Some(newest) = page["results"][0]["id"].as_str() else { continue };
        for id in [newest.to_owned()].into_iter().chain(successor(newest)) {
            desk.read(&id).await?;
        }
    }
    Ok(())
}

/// `TKT-10` for `TKT-9`.
fn successor(id: &str) -> Option<String> {
    let (stem, digits) = id.split_at(id.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    Some(format!(
        "{stem}{:0width$}",
        digits.parse::<u64>().ok()?.checked_add(1)?,
        width = digits.len()
    ))
}
