//! Rich text as plain text: the documents of Cloud, and the wiki markup of Server.

use asof_formats::jira::document;
use serde_json::Value;

use super::people::People;

pub(super) fn plain(rich: &Value, people: &People) -> Option<String> {
    let text = match rich {
        Value::String(markup) => with_mentions(&markup.replace("\r\n", "\n"), people),
        node => document::plain(node, &|id| people.by_id(id).map(Into::into)),
    };
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Replaces `[~maria]` and `[~accountid:5b10a2]` with actors' names. Other markup is kept.
fn with_mentions(mut rest: &str, people: &People) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("[~")
        && let Some((who, after)) = after.split_once(']')
    {
        let id = who.strip_prefix("accountid:").unwrap_or(who);
        text.extend([before, "@", people.by_id(id).unwrap_or(id)]);
        rest = after;
    }
    text + rest
}
