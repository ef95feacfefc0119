//! The people that issues name, on Cloud and on Server.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{issue::Issue, scalars::text};
use crate::pending::PendingImport;

/// Actors, by the id that a changelog gives them: the `accountId` on Cloud, the `key` on Server.
pub(super) struct People(BTreeMap<String, String>);

impl People {
    pub(super) fn of(issues: &[Issue], pending: &mut PendingImport<'_>) -> Self {
        // Cloud shows an email address in some places and not in others.
        let (mut names, mut logins) = (BTreeMap::new(), BTreeMap::new());
        for issue in issues {
            let comments = issue.fields["comment"]["comments"].as_array().into_iter().flatten();
            let authors = comments.chain(&issue.histories).map(|entry| &entry["author"]);
            let holders = ["creator", "reporter", "assignee"].map(|field| &issue.fields[field]);
            for user in authors.chain(holders) {
                let Some(id) = id(user) else { continue };
                let mailbox = text(&user["emailAddress"]).and_then(|mail| mail.split('@').next());
                if let Some(login) = text(&user["name"]).or(mailbox) {
                    logins.insert(id.to_owned(), login.to_owned());
                }
                let shown = text(&user["displayName"]).unwrap_or(id);
                names.entry(id.to_owned()).or_insert_with(|| dotted(shown));
            }
        }
        names.append(&mut logins);
        // Some are known only as an earlier assignee or reporter.
        let histories = issues.iter().flat_map(|issue| &issue.histories);
        let items = histories.flat_map(|history| history["items"].as_array()).flatten();
        for item in items.filter(|item| item["field"] == "assignee" || item["field"] == "reporter")
        {
            for (id, name) in [("from", "fromString"), ("to", "toString")] {
                let Some(id) = text(&item[id]) else { continue };
                names
                    .entry(id.to_owned())
                    .or_insert_with(|| dotted(text(&item[name]).unwrap_or(id)));
            }
        }
        Self(pending.accounts(&names))
    }

    pub(super) fn by_id(&self, id: &str) -> Option<&str> {
        self.0.get(id).map(String::as_str)
    }

    pub(super) fn actor(&self, user: &Value) -> Option<&str> {
        self.by_id(id(user)?)
    }
}

fn id(user: &Value) -> Option<&str> {
    ["accountId", "key", "name", "displayName"].into_iter().find_map(|key| text(&user[key]))
}

/// `Maria López` as `maria.lópez`.
fn dotted(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c == ',');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(".").to_lowercase()
}
