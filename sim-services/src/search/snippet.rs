//! The few words that show why a record was found.

use asof_data::{Event, Query, value};

use crate::VisibleRecord;

const MAX_BYTES_BEFORE_MATCH: usize = 80;
const MAX_SNIPPET_BYTES: usize = 240;
/// A field up to this long, such as a name or a status, says too little by itself.
const MAX_SHORT_FIELD_BYTES: usize = 48;

/// A snippet from the longest field that holds a search term, or else from the longest field. A
/// short field is followed by the start of the longest other one.
pub(super) fn of_revision(visible: &VisibleRecord<'_>, query: &Query) -> String {
    let title = visible.fields.title();
    let mut texts = value::texts(visible.fields.iter().map(|(_, value)| value));
    texts.retain(|text| text != title);
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let found = texts.iter().find_map(|text| Some((text, query.first_in(text)?.start)));
    let found = found.or(texts.first().map(|text| (text, 0)));
    let Some((text, at)) = found else { return String::new() };
    match texts.iter().find(|other| *other != text) {
        Some(other) if text.len() <= MAX_SHORT_FIELD_BYTES => {
            format!("{text}; {}", window(other, 0))
        }
        _ => window(text, at),
    }
}

pub(super) fn of_event(event: &Event) -> String {
    let actors: Vec<&str> = event.actors.iter().map(AsRef::as_ref).collect();
    let facts = value::texts(event.facts.values()).join("; ");
    window(&format!("{} at {} ({}): {facts}", event.kind, event.at, actors.join(", ")), 0)
}

/// The text around a byte offset. It is cut at spaces where possible, so that a truncated id is not
/// mistaken for another id.
pub(super) fn window(text: &str, around: usize) -> String {
    let mut start = if text.len() <= MAX_SNIPPET_BYTES {
        0
    } else {
        around.saturating_sub(MAX_BYTES_BEFORE_MATCH)
    };
    start = text.ceil_char_boundary(start);
    if start > 0 {
        start += text[start..around].find(' ').map_or(0, |space| space + 1);
    }
    let mut end = text.floor_char_boundary(start + MAX_SNIPPET_BYTES);
    if end < text.len() {
        end = text[around..end].rfind(' ').map_or(end, |space| around + space);
    }
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", ellipsis(start > 0), &text[start..end], ellipsis(end < text.len()))
}
