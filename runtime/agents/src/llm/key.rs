//! The provider's key, and keeping it out of whatever the provider sends back.

use anyhow::ensure;
use asof_dialects::{MIN_SECRET_BYTES, variable};
use serde_json::Value;

const REDACTED: &str = "[redacted]";
/// A word of an error that shares this many bytes in a row with the key is taken to quote it.
const MIN_QUOTE_BYTES: usize = 8;

/// The provider's API key, if there is one. It has no `Debug`, so that it cannot be printed by
/// accident.
pub(super) struct ApiKey(Option<String>);

impl ApiKey {
    pub(super) fn from_environment(named: Option<&str>, usual: &str) -> anyhow::Result<Self> {
        let key = variable(named.unwrap_or(usual));
        // The name is not repeated: it may be a key, given there by mistake.
        ensure!(
            key.is_some() || named.is_none(),
            "the variable that --api-key-env names is not set; give its name, not the key"
        );
        ensure!(
            key.iter().flat_map(|key| key.bytes()).all(|byte| byte.is_ascii_graphic()),
            "the API key holds a space, or a character that a header cannot carry"
        );
        Ok(Self(key))
    }

    pub(super) fn expose(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The text on one line, without any word that quotes the key, even in part or masked.
    pub(super) fn scrub_message(&self, text: &str) -> String {
        let quotes = |word: &str| {
            let Some(key) = &self.0 else { return false };
            let length = key.len().min(MIN_QUOTE_BYTES);
            let mut pieces = key.as_bytes().windows(length);
            word.contains("****")
                || pieces.any(|piece| word.as_bytes().windows(length).any(|part| part == piece))
        };
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let words = words.filter(|word| !word.is_empty());
        words.map(|word| if quotes(word) { REDACTED } else { word }).collect::<Vec<_>>().join(" ")
    }

    /// A model's calls are stored, so a reply must not carry the key into one.
    pub(super) fn scrub_reply(&self, reply: &mut Value) {
        let Some(key) = self.expose().filter(|key| key.len() >= MIN_SECRET_BYTES) else { return };
        asof_data::value::edit_strings(reply, &|text| *text = text.replace(key, REDACTED));
    }
}
