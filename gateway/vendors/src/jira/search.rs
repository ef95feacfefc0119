//! `search`, `search/jql` and `search/approximate-count`.

use asof_gateway::{Reply, Request, Response};
use asof_trace::{Code, SearchArguments};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    issue::{Issue, Wanted},
    jql::Jql,
    reads::Paging,
};
use crate::{
    route::{Incoming, reply},
    source::digest,
};

const DEFAULT_PAGE_SIZE: usize = 50;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Results<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    start_at: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_results: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    issues: Vec<Issue<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_last: Option<bool>,
}

/// One page, for a route to answer with.
struct Found<'a> {
    results: Results<'a>,
    total: usize,
    /// Names the next page, if there is one.
    next: Option<String>,
}

pub(super) fn by_offset(incoming: &Incoming<'_>) -> Reply<Request> {
    let paging = Paging::of(&incoming.args, DEFAULT_PAGE_SIZE)?;
    search(incoming, paging, "*navigable", move |Found { results, total, .. }| {
        reply(&Results {
            start_at: Some(paging.start),
            max_results: Some(paging.size),
            total: Some(total),
            ..results
        })
    })
}

pub(super) fn by_token(incoming: &Incoming<'_>) -> Reply<Request> {
    let start = |token: &str| {
        let start = token.rsplit_once('.')?.1.parse().ok()?;
        (page_mark(&written(incoming), start) == token).then_some(start)
    };
    let start = incoming.args.text("nextPageToken").map_or(Some(0), |token| start(&token));
    let start = start.ok_or_else(|| {
        Code::InvalidArguments.because("The provided next page token is invalid.")
    })?;
    let size = Paging::of(&incoming.args, DEFAULT_PAGE_SIZE)?.size.max(1);
    search(incoming, Paging { start, size }, "id", |Found { results, next, .. }| {
        reply(&Results { is_last: Some(next.is_none()), next_page_token: next, ..results })
    })
}

pub(super) fn count(incoming: &Incoming<'_>) -> Reply<Request> {
    search(incoming, Paging { start: 0, size: 0 }, "id", |found| {
        reply(&json!({"count": found.total}))
    })
}

fn written(incoming: &Incoming<'_>) -> String {
    incoming.args.text("jql").unwrap_or_default().into_owned()
}

/// It also ties the pages of one search together in the trace.
fn page_mark(jql: &str, start: usize) -> String {
    format!("{:x}.{start}", digest(jql))
}

fn search(
    incoming: &Incoming<'_>,
    paging: Paging,
    default_fields: &str,
    answer: impl FnOnce(Found<'_>) -> Reply<Response> + Send + 'static,
) -> Reply<Request> {
    let (written, wanted) = (written(incoming), Wanted::of(&incoming.args, default_fields)?);
    let cursor = (paging.start > 0).then(|| page_mark(&written, paging.start));
    let narrowed = SearchArguments { cursor, ..incoming.narrowed("jql", &written) };
    let (plain, jql) = incoming.look_at_committed(|source| {
        Jql::parse(&written, &source).map(|jql| (jql.as_plain_search(&narrowed, &source), jql))
    })?;
    incoming.list(plain.unwrap_or(narrowed), false, move |source, reader| {
        let (page, total) = jql.run(&source, paging.start..paging.end())?;
        let records = page.iter().filter_map(|id| source.record(id));
        let issues = records.map(|record| Issue::show(&record, &wanted, &source, reader)).collect();
        let next = (paging.end() < total).then(|| page_mark(&written, paging.end()));
        next.iter().for_each(|next| reader.more_follow(next.clone()));
        answer(Found {
            results: Results { issues, names: wanted.names(), ..Results::default() },
            total,
            next,
        })
    })
}
