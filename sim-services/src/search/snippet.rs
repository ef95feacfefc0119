//! The few words that show why a record was found.

use super::Query;
use crate::{Event, Seen, value};

const BYTES_BEFORE: usize = 80;
const BYTES_IN_ALL: usize = 240;

/// From the longest field that holds a term, or else from the longest field.
pub(super) fn of_revision(seen: &Seen<'_>, query: &Query) -> String {
    let title = seen.fields.title();
    let mut texts = value::texts(seen.fields.iter().map(|(_, value)| value));
    texts.retain(|text| text != title);
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let found = texts.iter().find_map(|text| Some((text, query.first_in(text)?.start)));
    let found = found.or(texts.first().map(|text| (text, 0)));
    found.map(|(text, at)| window(text, at)).unwrap_or_default()
}

pub(super) fn of_event(event: &Event) -> String {
    let actors: Vec<&str> = event.actors.iter().map(AsRef::as_ref).collect();
    let facts = value::texts(event.facts.values()).join("; ");
    window(&format!("{} at {} ({}): {facts}", event.kind, event.at, actors.join(", ")), 0)
}

/// Cuts at spaces where there are any, so that half an id never passes for another id.
pub(super) fn window(text: &str, around: usize) -> String {
    let mut start =
        if text.len() <= BYTES_IN_ALL { 0 } else { around.saturating_sub(BYTES_BEFORE) };
    start = text.ceil_char_boundary(start);
    if start > 0 {
        start += text[start..around].find(' ').map_or(0, |space| space + 1);
    }
    let mut end = text.floor_char_boundary(start + BYTES_IN_ALL);
    if end < text.len() {
        end = text[around..end].rfind(' ').map_or(end, |space| around + space);
    }
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len()))
}
