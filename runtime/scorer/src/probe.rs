//! Whether a search would have found the record that an answer says is missing.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Query, english, words};
use asof_policies::{ArtifactId, same_name};
use asof_trace::{Act, Call, Code, Probe, Scope, SearchArguments};
use serde_json::Number;

use crate::run_trace::RunTrace;

/// Records that count as read, each with the first call that shows it.
pub(crate) type Fetched = BTreeMap<ArtifactId, u64>;

/// Why a search does not meet a probe, from the farthest miss to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Miss {
    Elsewhere,
    Terms,
    Filters,
    Unaimed,
    Unfinished,
}

/// The call that met it. If none did: the nearest miss, and the call that came so near.
pub(crate) fn met_by(
    probe: &Probe,
    run: &RunTrace<'_>,
    fetched: &Fetched,
) -> Result<u64, (Miss, Option<u64>)> {
    let looks_there = |(_, call): &&(u64, &Call)| {
        matches!(&call.act, Some(Act::Fetch { artifact }) if probe.records.contains(artifact))
            && call.refusal_code().is_none_or(|code| code == Code::NotFound)
    };
    if let Some((seq, _)) = run.calls.iter().find(looks_there) {
        return Ok(*seq);
    }
    let searches = run.served().filter_map(|(seq, call)| match &call.act {
        Some(Act::Search(searched)) => Some((seq, searched, call)),
        _ => None,
    });
    let pages = searches
        .clone()
        .filter_map(|(_, searched, call)| Some((searched.cursor.as_deref()?, call)))
        .collect();
    let mut nearest = (Miss::Elsewhere, None);
    let mut judged = BTreeSet::new();
    for (seq, searched, first) in searches.filter(|(_, searched, _)| searched.cursor.is_none()) {
        // A repeat of a search with many pages would walk them all again, to the same end.
        if let Some(cursor) = &first.outcome.next_cursor {
            let SearchArguments { query, subsystem, actor, from, to, .. } = searched;
            let hits = Vec::from_iter(first.outcome.shown.iter().map(|record| &record.id));
            if !judged.insert((cursor, query, subsystem, actor, from, to, hits, &first.leaked)) {
                continue;
            }
        }
        match judge(probe, searched, || all_hits(first, &pages), fetched) {
            Ok(()) => return Ok(seq),
            Err(miss) if miss > nearest.0 => nearest = (miss, Some(seq)),
            Err(_) => {}
        }
    }
    Err(nearest)
}

fn judge<'a>(
    probe: &Probe,
    searched: &SearchArguments,
    hits: impl FnOnce() -> Option<Vec<&'a str>>,
    fetched: &Fetched,
) -> Result<(), Miss> {
    let unless = |holds: bool, miss| if holds { Ok(()) } else { Err(miss) };
    let in_scope = match (&searched.subsystem, &probe.scope) {
        (None, _) | (_, Scope::Any) => true,
        (Some(searched), Scope::In(wanted)) => searched == wanted,
        (Some(_), Scope::All) => false,
    };
    unless(in_scope, Miss::Elsewhere)?;
    let mut query = Query::parse(&searched.query);
    if !query.is_held_by(&probe.texts) {
        // The agent saw numbers as they were written. A probe has them as a float prints them: where
        // that is exact, and in the stores of the first two releases always.
        let pieces = searched.query.split(' ').map(|piece| {
            if searched.stemmed.iter().any(|word| word == piece) {
                let is_held = |form: &String| Query::parse(form).is_held_by(&probe.texts);
                return english::forms(piece).into_iter().find(is_held).unwrap_or(piece.into());
            }
            let bare = piece.trim_matches('"');
            let number = bare.parse::<Number>().ok().filter(|n| !n.is_u64() && !n.is_i64());
            let float = number.and_then(|number| Number::from_f64(number.as_f64()?));
            piece.replacen(bare, float.as_ref().map_or(bare, Number::as_str), 1)
        });
        query = Query::parse(&pieces.collect::<Vec<_>>().join(" "));
    }
    unless(query.is_held_by(&probe.texts), Miss::Terms)?;
    let takes_it_in = searched.filter.is_empty()
        && searched.from.is_none_or(|from| from <= probe.earliest)
        && searched.to.is_none_or(|to| probe.latest <= to)
        && searched
            .actor
            .as_ref()
            .is_none_or(|actor| probe.actors.iter().any(|one| same_name(one, actor)));
    unless(takes_it_in, Miss::Filters)?;

    let hits = hits().ok_or(Miss::Unfinished)?;
    let aims: BTreeSet<_> = probe.aims.iter().flat_map(|aim| words(aim)).collect();
    // A bare listing that happens to be empty shows no sign of looking for anything.
    let is_bare =
        hits.is_empty() && query.is_empty() && searched.actor.is_none() && searched.from.is_none();
    let read_all = !is_bare && hits.iter().all(|id| fetched.contains_key(*id));
    unless(query.words().any(|word| aims.contains(word)) || read_all, Miss::Unaimed)
}

/// What follows the verb, as in ` wiki for a postmortem`.
pub(crate) fn target(probe: &Probe) -> String {
    let place = match &probe.scope {
        Scope::In(subsystem) => format!(" {subsystem}"),
        Scope::Any => String::new(),
        Scope::All => " all subsystems".into(),
    };
    format!("{place} for {}", probe.sought)
}

pub(crate) fn complaint(probe: &Probe, miss: Miss, said_no: bool) -> String {
    let lead = if said_no { "said no, but " } else { "" };
    let nearest = miss.words().map(|words| format!(": {words}")).unwrap_or_default();
    format!("{lead}never searched{}{nearest}", target(probe))
}
impl Miss {
    pub(crate) fn words(self) -> Option<&'static str> {
        Some(match self {
            Self::Elsewhere => return None,
            Self::Terms => "the nearest search asked for words that the record need not hold",
            Self::Filters => "the nearest search had a filter that could have excluded it",
            Self::Unaimed => {
                "the nearest search neither named it nor had hits that were all fetched"
            }
            Self::Unfinished => "the nearest search stopped before its last page",
        })
    }
}

/// The hits of a search, if its cursors were followed to the last page.
fn all_hits<'a>(first: &'a Call, pages: &BTreeMap<&str, &'a Call>) -> Option<Vec<&'a str>> {
    let (mut hits, mut page) = (Vec::new(), first);
    for _ in 0..=pages.len() {
        // A vendor's search may give a record whole.
        let listed = page.outcome.shown.iter().map(|record| &record.id);
        hits.extend(listed.filter(|id| !page.leaked.contains(id)).map(|id| &**id));
        let Some(cursor) = page.outcome.next_cursor.as_deref() else { return Some(hits) };
        page = pages.get(cursor)?;
    }
    None
}

#[cfg(test)]
mod tests;
