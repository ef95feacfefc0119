//! `search`, `search/jql` and `search/approximate-count`.

use asof_gateway::{Reply, Request, Response};
use asof_sim_services::digest;
use asof_trace::{Code, SearchArguments};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    issue::{Issue, Wanted},
    jql::Jql,
    reads::Paging,
};
use crate::route::{Incoming, reply};

const DEFAULT_PAGE_SIZE: usize = 50;

/// One page, with what its route says about the others.
#[derive(Serialize)]
struct Results<'a> {
    #[serde(flatten)]
    paging: Value,
    issues: Vec<Issue<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Value>,
}

pub(super) fn by_offset(incoming: &Incoming<'_>) -> Reply<Request> {
    let paging = Paging::of(&incoming.args, DEFAULT_PAGE_SIZE)?;
    search(incoming, paging, "*navigable", move |results, total, _| {
        let paging = json!({"startAt": paging.start, "maxResults": paging.size, "total": total});
        reply(&Results { paging, ..results })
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
    search(incoming, Paging { start, size }, "id", |results, _, next| {
        let more = |next| json!({"nextPageToken": next, "isLast": false});
        reply(&Results { paging: next.map_or(json!({"isLast": true}), more), ..results })
    })
}

pub(super) fn count(incoming: &Incoming<'_>) -> Reply<Request> {
    let none = Paging { start: 0, size: 0 };
    search(incoming, none, "id", |_, total, _| reply(&json!({"count": total})))
}

fn written(incoming: &Incoming<'_>) -> String {
    incoming.args.text("jql").unwrap_or_default().into_owned()
}

/// It also ties the pages of one search together in the trace.
fn page_mark(jql: &str, start: usize) -> String {
    format!("{:x}.{start}", digest(jql))
}

/// `answer` gets the total too, and what names the next page if there is one.
fn search(
    incoming: &Incoming<'_>,
    paging: Paging,
    default_fields: &str,
    answer: impl FnOnce(Results<'_>, usize, Option<String>) -> Reply<Response> + Send + 'static,
) -> Reply<Request> {
    let (written, wanted) = (written(incoming), Wanted::of(&incoming.args, default_fields)?);
    let cursor = (paging.start > 0).then(|| page_mark(&written, paging.start));
    let narrowed = SearchArguments { cursor, ..incoming.narrowed("jql", &written) };
    let jql = Jql::parse(&written, &incoming.committed())?;
    let plain = jql.as_plain_search(&narrowed, &incoming.committed());
    incoming.list(plain.unwrap_or(narrowed), false, move |source, reader| {
        let (page, total) = jql.run(&source, paging.start..paging.end())?;
        let records = page.iter().filter_map(|id| source.record_with_events(id));
        let issues = records.map(|record| Issue::show(&record, &wanted, &source, reader)).collect();
        let next = (paging.end() < total).then(|| page_mark(&written, paging.end()));
        next.iter().for_each(|next| reader.more_follow(next.clone()));
        answer(Results { paging: Value::Null, issues, names: wanted.names() }, total, next)
    })
}
