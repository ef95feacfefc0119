//! Changelogs and comments that were fetched apart from their issues.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::value;
use asof_sim_services::source::Place;
use serde_json::{Value, json};

use super::{
    issue::Issue,
    scalars::{count, instant, items},
};
use crate::{error::ImportError, pending::PendingImport};

/// The route that a page is a reply of.
#[derive(Clone, Copy)]
enum PageKind {
    Changelog,
    BulkChangelog,
    Comments,
}

/// Some of one issue's changes or comments.
struct IssuePage {
    kind: PageKind,
    /// The issue's key or id.
    issue: String,
    entries: Vec<Value>,
    total: Option<u64>,
    place: Place,
}

/// The replies of `issue/KEY/changelog`, `changelog/bulkfetch` and `issue/KEY/comment`.
#[derive(Default)]
pub(super) struct SeparatePages {
    pages: Vec<IssuePage>,
    /// Whether a bulk changelog had no next page. It has no count to tell that it is whole.
    has_last_bulk_page: bool,
}

impl SeparatePages {
    /// Keeps the reply's entries and returns `true`, if it is such a page.
    pub(super) fn take(&mut self, reply: &mut Value, place: &Place) -> bool {
        let total = count(&reply["total"]);
        let mut keep = |kind, issue, entries: &mut Value| {
            let entries = items(entries.take());
            self.pages.push(IssuePage { kind, issue, entries, total, place: place.clone() });
        };
        if reply["issueChangeLogs"].is_array() {
            self.has_last_bulk_page |= reply["nextPageToken"].is_null();
            for mut log in
                items(reply["issueChangeLogs"].take()).into_iter().filter(Value::is_object)
            {
                let issue = value::text(&log["issueId"]).unwrap_or_default().into_owned();
                keep(PageKind::BulkChangelog, issue, &mut log["changeHistories"]);
            }
        } else if let Some(issue) =
            issue_of(reply, "changelog").filter(|_| reply["values"].is_array())
        {
            keep(PageKind::Changelog, issue, &mut reply["values"]);
        } else if let Some(comments) = reply["comments"].as_array() {
            // The page itself may have no URL, but each comment has one.
            let issue = comments.iter().chain([&*reply]).find_map(|item| issue_of(item, "comment"));
            match issue {
                Some(issue) => keep(PageKind::Comments, issue, &mut reply["comments"]),
                None => return comments.is_empty(),
            }
        } else {
            return false;
        }
        true
    }

    pub(super) fn add_to(
        self,
        issues: &mut BTreeMap<String, Issue>,
        pending: &mut PendingImport<'_>,
    ) -> Result<(), ImportError> {
        let keys: BTreeMap<_, _> = issues.values().map(|i| (i.id.clone(), i.key.clone())).collect();
        for IssuePage { kind, issue: name, entries, total, place } in self.pages {
            let Some(issue) = issues.get_mut(keys.get(&name).unwrap_or(&name)) else {
                let message =
                    format!("this is about the issue `{name}`, which is not in the source");
                pending.skip(ImportError::new(
                    &place,
                    message,
                    "put the issue's own JSON beside it",
                ))?;
                continue;
            };
            match kind {
                PageKind::Comments => add_comments(&mut issue.fields["comment"], entries, total),
                PageKind::Changelog => add_changes(issue, entries, total),
                PageKind::BulkChangelog => {
                    if issue.total.is_none() && self.has_last_bulk_page {
                        let caveat = "A bulk changelog has no count, and is taken to be whole: \
                                      fetch every page, and give no `fieldIds`";
                        pending.caveat(caveat, &issue.key);
                    }
                    add_changes(issue, entries, self.has_last_bulk_page.then_some(0));
                }
            }
        }
        Ok(())
    }
}

/// The key or id in a `self` URL that goes on like `/issue/KEY/route`.
fn issue_of(item: &Value, route: &str) -> Option<String> {
    let (issue, rest) = item["self"].as_str()?.split_once("/issue/")?.1.split_once('/')?;
    rest.starts_with(route).then(|| issue.to_owned())
}

fn add_changes(issue: &mut Issue, changes: Vec<Value>, total: Option<u64>) {
    let known: BTreeSet<_> = issue.histories.iter().filter_map(|c| count(&c["id"])).collect();
    let is_new = |change: &Value| count(&change["id"]).is_none_or(|id| !known.contains(&id));
    issue.histories.extend(changes.into_iter().filter(is_new));
    issue.total = issue.total.max(total);
}

/// Of two copies of a comment the later is kept, with any restriction that only the other has.
fn add_comments(page: &mut Value, more: Vec<Value>, total: Option<u64>) {
    let mut all = page.get_mut("comments").map(Value::take).map(items).unwrap_or_default();
    all.extend(more);
    all.sort_by_cached_key(|comment| instant(&comment["updated"], Default::default()).ok());
    let mut by_id = BTreeMap::new();
    for (position, comment) in all.into_iter().enumerate() {
        match (by_id.entry(count(&comment["id"]).ok_or(position)).or_insert(Value::Null), comment) {
            (Value::Object(kept), Value::Object(later)) => {
                kept.extend(later.into_iter().filter(|(_, value)| !value.is_null()));
            }
            (kept, comment) => *kept = comment,
        }
    }
    let comments: Vec<_> = by_id.into_values().collect();
    *page = json!({"total": count(&page["total"]).max(total), "comments": comments});
}
