//! Slack's cursors. One names the first item of the next page, and so tells of no other.

use std::{cmp::Reverse, fmt};

use asof_gateway::Reply;
use asof_policies::ArtifactId;
use serde::Serialize;

use super::{error::error, ids::Ts};
use crate::arguments::Args;

const MAX_PAGE_SIZE: usize = 1000;

/// The `response_metadata` of a page. On the last, the cursor is empty.
#[derive(Serialize)]
pub(super) struct NextPage {
    pub(super) next_cursor: String,
}

impl NextPage {
    pub(super) fn at(first: Option<impl fmt::Display>) -> Self {
        Self { next_cursor: first.map(|first| format!("next:{first}")).unwrap_or_default() }
    }
}

/// Where a message stands among others, of which some may share its `ts`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) ts: Ts,
    pub(super) id: Reverse<ArtifactId>,
    pub(super) part: u64,
}

impl Place {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let [ts, part, id] = Vec::from_iter(text.splitn(3, ':'))[..] else { return None };
        Some(Self { ts: Ts::parse(ts)?, id: Reverse(id.into()), part: part.parse().ok()? })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.ts, self.part, self.id.0)
    }
}

/// What the request's cursor names, if it has one.
pub(super) fn cursor<T>(args: &Args, read: impl FnOnce(&str) -> Option<T>) -> Reply<Option<T>> {
    let Some(cursor) = args.text("cursor").filter(|cursor| cursor != "*") else { return Ok(None) };
    cursor.strip_prefix("next:").and_then(read).map(Some).ok_or_else(|| error("invalid_cursor"))
}

/// The page that the request asks for, of items in the order of their keys.
pub(super) fn page<T>(
    args: &Args,
    default_size: usize,
    mut items: Vec<T>,
    key: impl Fn(&T) -> String,
) -> Reply<(Vec<T>, NextPage)> {
    let size = args.page_size("limit", default_size, MAX_PAGE_SIZE)?;
    let first = cursor(args, |text| Some(text.to_owned()))?.unwrap_or_default();
    items.retain(|item| key(item) >= first);
    items.sort_by_cached_key(&key);
    let next = NextPage::at(items.get(size).map(key));
    items.truncate(size);
    Ok((items, next))
}
