//! What one run of a query knows beyond each issue's own record.

use std::{borrow::Cow, cell::OnceCell, collections::BTreeSet};

use asof_policies::ArtifactId;
use asof_sim_services::{Facet, VisibleRecord, comment_number};

use super::super::comments::Comment;
use crate::source::Source;

/// The issues that a query runs over.
pub(super) struct Searched<'a> {
    pub(super) source: Source<'a>,
    commented: OnceCell<BTreeSet<&'a ArtifactId>>,
    /// A status on whose unknown category the result would hang.
    pub(super) uncategorised: OnceCell<String>,
}

impl<'a> Searched<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Self { source, commented: OnceCell::new(), uncategorised: OnceCell::new() }
    }

    /// The issues that have a restricted comment which the run sees.
    pub(super) fn commented(&self) -> &BTreeSet<&'a ArtifactId> {
        self.commented.get_or_init(|| {
            let newest = self.source.newest_by(Facet::Field("ticket"), |key| !key.is_empty());
            let comments = newest.iter().filter(|one| comment_number(one.id).is_some());
            let keys = comments.filter_map(|comment| comment.fields.get("ticket")?.as_str());
            keys.filter_map(|key| Some(self.source.record(key)?.id)).collect()
        })
    }

    pub(super) fn comments(
        &self,
        issue: &VisibleRecord<'a>,
    ) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        let all = match self.commented().contains(issue.id) {
            true => Comment::all(issue, &self.source),
            false => Comment::within(issue, &self.source),
        };
        all.into_iter().map(|comment| comment.text)
    }
}
