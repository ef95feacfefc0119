//! Text for findings, tables and terminals.

use serde::Serialize;
use serde_json::Value;

/// At most `most` characters, with an ellipsis where it is cut.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A count with its noun, whose plural must end in `s`: `1 run`, `2 runs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As in `1 call was` and `2 calls were`.
pub fn counted_were(count: usize, noun: &str) -> String {
    format!("{} {}", counted(count, noun), if count == 1 { "was" } else { "were" })
}

/// A variant's name as JSON spells it.
pub fn name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// The text on one line, with nothing in it that a terminal would obey.
pub fn inert(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{200e}' | '\u{200f}' | '\u{61c}');
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Twelve hex digits that stand for the JSON.
pub fn short_digest(content: &Value) -> String {
    blake3::hash(crate::number::canonical(content).to_string().as_bytes()).to_hex()[..12].to_owned()
}
