//! Reads of one issue: its fields, comments, changelog and transitions.

use std::collections::BTreeSet;

use asof_gateway::{Reader, Reply, Request, Response};
use asof_sim_services::{VisibleRecord, comment_number};
use asof_trace::{Code, Detail};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    changelog::History,
    comments::{Comment, CommentPage},
    issue::{self, Issue, Wanted},
    keys,
};
use crate::{
    arguments::Args,
    route::{Incoming, reply},
    source::Source,
};

/// Jira Server's default for `jira.search.views.default.max`.
const MAX_PAGE_SIZE: usize = 1000;

/// A request's `startAt` and `maxResults`.
#[derive(Clone, Copy)]
pub(super) struct Paging {
    pub(super) start: usize,
    pub(super) size: usize,
}

impl Paging {
    /// A size of 0 asks only for the total.
    pub(super) fn of(args: &Args, default_size: usize) -> Reply<Self> {
        let size = args.number("maxResults")?.map_or(Ok(default_size), usize::try_from);
        let start = usize::try_from(args.number("startAt")?.unwrap_or(0)).unwrap_or(0);
        Ok(Self { start, size: size.unwrap_or(MAX_PAGE_SIZE).min(MAX_PAGE_SIZE) })
    }

    pub(super) fn end(self) -> usize {
        self.start.saturating_add(self.size)
    }

    pub(super) fn of_list<T>(self, items: &[T]) -> &[T] {
        &items[self.start.min(items.len())..self.end().min(items.len())]
    }

    pub(super) fn page(self, all: &[impl Serialize]) -> Value {
        json!({
            "startAt": self.start, "maxResults": self.size, "total": all.len(),
            "isLast": self.end() >= all.len(), "values": self.of_list(all),
        })
    }
}

pub(super) fn issue(incoming: &Incoming<'_>) -> Reply<Request> {
    let wanted = Wanted::of(&incoming.args, "*all")?;
    of_issue(incoming, move |record, source, reader| {
        let mut issue = Issue::show(record, &wanted, source, reader);
        issue.names = wanted.names();
        reply(&issue)
    })
}

pub(super) fn comments(incoming: &Incoming<'_>) -> Reply<Request> {
    let paging = Paging::of(&incoming.args, MAX_PAGE_SIZE)?;
    let is_newest_first = incoming.args.text("orderBy").is_some_and(|order| order.starts_with('-'));
    let expand = incoming.args.list("expand");
    of_issue(incoming, move |record, source, reader| {
        let mut all = Comment::all(record, source);
        if is_newest_first {
            all.reverse();
        }
        let page = paging.of_list(&all);
        let shown = BTreeSet::from_iter(page.iter().map(|comment| comment.id));
        let detail = issue::detail(record, |_| false, |id| shown.contains(&id), reader);
        reader.show(record, detail, page.iter().map(|comment| &comment.text));
        let comments = page.iter().map(|one| one.show(record.id, source, reader).expanded(&expand));
        let comments = comments.collect();
        reply(&CommentPage {
            start_at: paging.start,
            max_results: paging.size,
            total: all.len(),
            comments,
        })
    })
}

pub(super) fn comment(incoming: &Incoming<'_>) -> Reply<Request> {
    let id = incoming.args.text("comment").unwrap_or_default().into_owned();
    let expand = incoming.args.list("expand");
    of_issue(incoming, move |record, source, reader| {
        let all = Comment::all(record, source);
        let missing = || Code::NotFound.because("Can not find a comment for that id.");
        let comment =
            all.iter().find(|comment| comment.id.to_string() == id).ok_or_else(missing)?;
        let detail = issue::detail(record, |_| false, |id| id == comment.id, reader);
        reader.show(record, detail, [&comment.text]);
        reply(&comment.show(record.id, source, reader).expanded(&expand))
    })
}

pub(super) fn changelog(incoming: &Incoming<'_>) -> Reply<Request> {
    let paging = Paging::of(&incoming.args, 100)?;
    of_issue(incoming, move |record, source, reader| {
        let all = History::of(record, source);
        reader.show(record, Detail::Hit, paging.of_list(&all).iter().flat_map(History::texts));
        reply(&paging.page(&all))
    })
}

pub(super) fn transitions(incoming: &Incoming<'_>) -> Reply<Request> {
    let only = incoming.args.text("transitionId").map(String::from);
    of_issue(incoming, move |record, source, reader| {
        reader.show(record, Detail::Hit, [""; 0]);
        let mut all = issue::transitions(record, source);
        all.retain(|one| only.as_ref().is_none_or(|id| one["id"] == *id));
        reply(&json!({"expand": "transitions", "transitions": all}))
    })
}

fn of_issue(
    incoming: &Incoming<'_>,
    answer: impl for<'a> FnOnce(&VisibleRecord<'a>, &Source<'a>, &mut Reader<'_>) -> Reply<Response>
    + Send
    + 'static,
) -> Reply<Request> {
    let given = incoming.args.text("issue").unwrap_or_default();
    let target = keys::target(incoming.accepted(), &given);
    let id = target.id.clone();
    incoming.read(target, move |source, reader| {
        let record = source.record_with_events(&id).filter(|_| comment_number(&id).is_none())?;
        Some(answer(&record, &source, reader))
    })
}
