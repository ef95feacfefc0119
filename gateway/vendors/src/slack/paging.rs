//! Slack's cursors. One names the first item of the next page, and so tells of no other.

use asof_gateway::Reply;
use serde::Serialize;

use super::error::error;
use crate::arguments::Args;

const MAX_PAGE_SIZE: usize = 1000;

/// The `response_metadata` of a page. On the last, the cursor is empty.
#[derive(Serialize)]
pub(super) struct NextPage {
    pub(super) next_cursor: String,
}

impl NextPage {
    pub(super) fn at(first: Option<impl std::fmt::Display>) -> Self {
        Self { next_cursor: first.map(|first| format!("next:{first}")).unwrap_or_default() }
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
