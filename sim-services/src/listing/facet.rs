//! What records are selected by: their fields, and what a vendor's API reads from an id alone.

use std::time::Duration;

use asof_data::value;
use asof_policies::{Instant, folded};
use serde_json::Value;

use crate::artifact::NEW_ID_PREFIX;

/// What records can be selected by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Facet {
    /// What stands before the last `-` of an id, such as a project or a channel.
    IdPrefix,
    /// `key` for a [key](split_key), `comment` for a [restricted comment](comment_number), or "".
    IdForm,
    /// Its [`message_time`] in microseconds. Only added records are found by it.
    MessageTime,
    /// One of [`Api::indexed_fields`](crate::Api::indexed_fields).
    Field(&'static str),
}

impl Facet {
    /// A record's values, each once. `field` is what it has in a [`Self::Field`]; none gives "".
    pub(super) fn values(self, id: &str, created: Instant, field: Option<&Value>) -> Vec<String> {
        let mut values = match self {
            Self::IdPrefix => vec![normalised(id.rsplit_once('-').unwrap_or_default().0)],
            Self::IdForm if split_key(id).is_some() => vec!["key".into()],
            Self::IdForm => Vec::from_iter(comment_number(id).map(|_| "comment".into())),
            Self::MessageTime => vec![message_time(id, created).micros().to_string()],
            Self::Field(_) => value::texts(field).iter().map(|text| normalised(text)).collect(),
        };
        values.retain(|value| !value.is_empty());
        values.sort();
        values.dedup();
        if values.is_empty() { vec![String::new()] } else { values }
    }

    pub(super) fn field(self) -> Option<&'static str> {
        if let Self::Field(name) = self { Some(name) } else { None }
    }
}

pub(super) fn normalised(value: &str) -> String {
    folded(value.trim())
}

/// The project and the number in a key such as `OPS-12`.
pub fn split_key(key: &str) -> Option<(&str, u64)> {
    let (project, number) = key.rsplit_once('-')?;
    let is_project = project.starts_with(|c: char| c.is_ascii_alphabetic())
        && project.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_number = number.bytes().all(|byte| byte.is_ascii_digit());
    (is_project && is_number).then_some((project, number.parse().ok()?))
}

/// An import keeps a restricted comment as a record of its own, such as `OPS-12-comment-7`.
pub fn comment_number(id: &str) -> Option<u64> {
    let (rest, number) = id.rsplit_once('-')?;
    rest.ends_with("-comment").then(|| number.parse().ok())?
}

/// The channel in an id that an import made, such as `C024BE91L-1773498600.000200`.
pub fn imported_channel(id: &str) -> Option<&str> {
    let (channel, ts) = id.rsplit_once('-')?;
    let (seconds, micros) = ts.split_once('.')?;
    let is_ts =
        micros.len() == 6 && seconds.bytes().chain(micros.bytes()).all(|b| b.is_ascii_digit());
    is_ts.then_some(channel)
}

/// A record's `ts` in Slack. Two may share a time, so the id fills the digits that the time leaves free.
pub fn message_time(id: &str, created: Instant) -> Instant {
    let (stem, number) = id.split_at(id.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let free = [1_000_000, 1000].into_iter().find(|unit| created.micros() % unit == 0);
    let offset = match (number.parse::<u64>().ok(), free) {
        _ if imported_channel(id).is_some() => 0,
        // A run's clock may stand still while it posts, at any microsecond.
        (Some(number), _) if stem == NEW_ID_PREFIX => number % 100_000,
        _ if id.starts_with(NEW_ID_PREFIX) => 100_000 + digest(id) % 100_000,
        (Some(number), Some(free)) => {
            (digest(stem) % 1000 * 100).wrapping_add(number) % free as u64
        }
        (None, Some(free)) => digest(id) % free as u64,
        (_, None) => 0,
    };
    created.plus(Duration::from_micros(offset))
}

/// A number that depends on nothing but the text.
pub fn digest(text: &str) -> u64 {
    let hash = blake3::hash(text.as_bytes());
    hash.as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}
