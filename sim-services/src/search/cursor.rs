//! The order of results, and a place in it.

use std::cmp::Reverse;

use asof_policies::{ArtifactId, Instant};

use super::Search;

/// A position in the results, which are ordered by title matches first, then the newest, then by
/// id. A record's position depends on no other record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub(super) outside_title: bool,
    pub(super) created: Reverse<Instant>,
    pub(super) id: ArtifactId,
}

impl Cursor {
    /// Encodes the cursor. The text reveals only what the page's last hit showed, and a digest of
    /// the search.
    pub fn write(&self, search: &Search) -> String {
        let (tier, micros) = (u8::from(self.outside_title), self.created.0.micros());
        format!("{}.{tier}.{micros}.{}", search_digest(search), hex::encode(self.id.as_bytes()))
    }

    /// `None` unless `text` was written for this search.
    pub fn read(text: &str, search: &Search) -> Option<Self> {
        let parts: Vec<_> = text.splitn(4, '.').collect();
        let [written_for, tier @ ("0" | "1"), micros, id] = parts[..] else { return None };
        (written_for == search_digest(search)).then_some(Self {
            outside_title: tier == "1",
            created: Reverse(Instant::from_micros(micros.parse().ok()?)),
            id: String::from_utf8(hex::decode(id).ok()?).ok()?.into(),
        })
    }
}

fn search_digest(search: &Search) -> String {
    let Search { query, subsystem, actor, from, to, filter } = search;
    let mut identity = serde_json::json!([query.terms(), subsystem, actor, from, to]);
    if !filter.is_empty() {
        identity = serde_json::json!([identity, filter]);
    }
    blake3::hash(identity.to_string().as_bytes()).to_hex()[..12].to_owned()
}
