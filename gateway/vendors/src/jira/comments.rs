//! An issue's comments: the items of `comments`, an import's `comment_ID` fields, and its restricted
//! comments, which are records of their own.

use std::borrow::Cow;

use asof_gateway::Reader;
use asof_policies::Instant;
use asof_sim_services::{Facet, VisibleRecord, comment_number, digest};
use asof_trace::Detail;
use serde::Serialize;
use serde_json::Value;

use super::{
    fields::imported_comment_id,
    keys::issue_id,
    values::{User, html, link, time},
};
use crate::source::{Source, items_of, text_of};

/// One comment, wherever it is stored.
pub(super) struct Comment<'a> {
    pub(super) id: u64,
    pub(super) author: Option<Cow<'a, str>>,
    pub(super) text: Cow<'a, str>,
    pub(super) at: Instant,
    /// Of a restricted comment.
    pub(super) record: Option<VisibleRecord<'a>>,
}

/// A comment as Jira writes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CommentBody<'a> {
    #[serde(rename = "self")]
    link: String,
    id: String,
    author: Option<User>,
    body: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rendered_body: Option<String>,
    update_author: Option<User>,
    created: String,
    updated: String,
}

/// Some of an issue's comments.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CommentPage<'a> {
    pub(super) start_at: usize,
    pub(super) max_results: usize,
    pub(super) total: usize,
    pub(super) comments: Vec<CommentBody<'a>>,
}

impl CommentBody<'_> {
    /// With its HTML, if the request expands that.
    pub(super) fn expanded(self, expand: &[String]) -> Self {
        let is_asked = expand.iter().any(|name| name == "renderedBody");
        Self { rendered_body: is_asked.then(|| html(&self.body)), ..self }
    }
}

impl<'a> Comment<'a> {
    /// The id of the item at `slot` in the issue's `comments`.
    pub(super) fn id_at(issue: &str, slot: usize) -> u64 {
        (1_000_000 + digest(issue) % 8_000_000) * 1_000_000 + slot as u64
    }

    /// Those that stand in the issue itself, each with its id.
    pub(super) fn items(issue: &VisibleRecord<'a>) -> impl Iterator<Item = (u64, &'a Value)> {
        let listed = items_of(issue.fields.get("comments")).iter().enumerate();
        let named = |(name, item): (&str, _)| Some((imported_comment_id(name)?, item));
        let listed = listed.map(|(slot, item)| (Self::id_at(issue.id, slot), item));
        issue.fields.iter().filter_map(named).chain(listed)
    }

    pub(super) fn within(issue: &VisibleRecord<'a>, source: &Source<'a>) -> Vec<Self> {
        let comment = |(id, item): (u64, &'a Value)| {
            let text = item.get("text").or(item.get("body")).or(item.is_string().then_some(item));
            let author = text_of(item.get("author").or(item.get("sender")));
            let at = source.time_of(item).unwrap_or(issue.created);
            Self { id, author, text: text_of(text).unwrap_or_default(), at, record: None }
        };
        Self::items(issue).map(comment).collect()
    }

    /// All that the run sees, oldest first.
    pub(super) fn all(issue: &VisibleRecord<'a>, source: &Source<'a>) -> Vec<Self> {
        let restricted = source.having(Facet::Field("ticket"), issue.id).filter_map(|record| {
            let (id, at) = (comment_number(record.id)?, record.created);
            let [author, text] = ["author", "text"].map(|name| text_of(record.fields.get(name)));
            Some(Self { id, author, text: text.unwrap_or_default(), at, record: Some(record) })
        });
        let mut all = Self::within(issue, source);
        all.extend(restricted);
        all.sort_by_key(|comment| comment.at);
        all
    }

    pub(super) fn body(&self, issue: &str, source: &Source<'_>) -> CommentBody<'a> {
        let (author, created) =
            (self.author.as_deref().map(User::new), time(self.at, source.zone()));
        CommentBody {
            link: link(format_args!("issue/{}/comment/{}", issue_id(issue), self.id)),
            id: self.id.to_string(),
            update_author: author.clone(),
            author,
            body: self.text.clone(),
            rendered_body: None,
            updated: created.clone(),
            created,
        }
    }

    /// Notes that a reply holds a restricted comment. The caller notes the issue, for any other.
    pub(super) fn show(
        &self,
        issue: &str,
        source: &Source<'_>,
        reader: &mut Reader<'_>,
    ) -> CommentBody<'a> {
        if let Some(record) = &self.record {
            reader.show(record, Detail::Whole, [&self.text]);
        }
        self.body(issue, source)
    }
}
