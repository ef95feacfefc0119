//! A world's text has names where Slack's markup has ids.

use std::{cell::OnceCell, collections::BTreeMap};

use asof_formats::slack::markup;
use asof_policies::folded;

use super::{conversation::Workspace, ids::user_id};
use crate::source::Source;

/// The users and channels that a run sees, for the length of one request.
pub(super) struct Names<'a> {
    source: Source<'a>,
    users: OnceCell<Directory>,
    channels: OnceCell<Directory>,
}

struct Directory {
    by_id: BTreeMap<String, String>,
    /// The names are folded.
    by_name: BTreeMap<String, String>,
}

impl<'a> Names<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Self { source: source.enforced(), users: OnceCell::new(), channels: OnceCell::new() }
    }

    pub(super) fn plain(&self, markup: &str) -> String {
        markup::plain(markup, |sign, id| self.directory(sign).by_id.get(id).cloned())
    }

    pub(super) fn markup(&self, text: &str) -> String {
        markup::of_plain(text, |sign, name| {
            self.directory(sign).by_name.get(&folded(name)).cloned()
        })
    }

    fn directory(&self, sign: char) -> &Directory {
        let kept = if sign == '@' { &self.users } else { &self.channels };
        kept.get_or_init(|| {
            let by_id: BTreeMap<_, _> = if sign == '@' {
                self.source.users().iter().map(|user| (user_id(user), user.to_string())).collect()
            } else {
                let all = Workspace::new(self.source).all(false).into_iter();
                all.filter(|one| one.people.is_none()).map(|one| (one.id, one.name)).collect()
            };
            let by_name = by_id.iter().map(|(id, name)| (folded(name), id.clone())).collect();
            Directory { by_id, by_name }
        })
    }
}
