//! Turns Slack's markup into plain text.

use std::collections::BTreeMap;

use serde_json::Value;

use super::message::Message;

/// The names of people, bots and channels, by their Slack ids.
#[derive(Default)]
pub(super) struct NameDirectory {
    /// Those who are actors.
    pub(super) people: BTreeMap<String, String>,
    pub(super) bots: BTreeMap<String, String>,
    /// Public channels only: a private one's name is itself private.
    pub(super) channels: BTreeMap<String, String>,
}

impl NameDirectory {
    /// The text, with what an app put in blocks or attachments instead.
    pub(super) fn content(&self, message: &Message) -> Option<String> {
        let mut parts: Vec<&str> = message.text.as_deref().into_iter().collect();
        // People's blocks only repeat their text.
        let blocks = message.blocks.iter().flatten();
        let is_bare = parts.iter().all(|text| text.is_empty());
        blocks.filter(|b| is_bare || b["type"] != "rich_text").for_each(|b| gather(b, &mut parts));
        // A link's preview is another page's text, of a time and an audience that are unknown.
        let is_preview = |a: &Value| a.get("from_url").or(a.get("original_url")).is_some();
        for attachment in message.attachments.iter().flatten().filter(|a| !is_preview(a)) {
            let before = parts.len();
            gather(attachment, &mut parts);
            parts.extend(attachment["fallback"].as_str().filter(|_| parts.len() == before));
        }
        parts.retain(|part| !part.is_empty());
        parts.dedup();
        (!parts.is_empty()).then(|| self.readable(&parts.join("\n")))
    }

    fn readable(&self, markup: &str) -> String {
        let (mut text, mut rest) = (String::new(), markup);
        while let Some((before, after)) = rest.split_once('<')
            && let Some((inside, after)) = after.split_once('>')
        {
            text.extend([before, &self.reference(inside)]);
            rest = after;
        }
        // These are the only three that Slack escapes.
        (text + rest).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    }

    fn reference(&self, inside: &str) -> String {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        let label = Some(label).filter(|label| !label.is_empty());
        match target.split_at_checked(1) {
            Some(("@", id)) => {
                let name = self.people.get(id).or(self.bots.get(id)).map(String::as_str);
                format!("@{}", name.or(label).unwrap_or(id))
            }
            Some(("#", id)) => {
                let name = label.or(self.channels.get(id).map(String::as_str));
                format!("#{}", name.unwrap_or("private-channel"))
            }
            Some(("!", word)) => match label {
                Some(label) if word.contains('^') => label.to_owned(),
                _ => format!("@{word}"),
            },
            _ => match label {
                Some(label) if target.ends_with(label) => label.to_owned(),
                Some(label) => format!("{label} ({target})"),
                None if target.contains(':') => target.to_owned(),
                // An app's own brackets, which it did not escape.
                None => format!("<{target}>"),
            },
        }
    }
}

/// Collects the text that a block or an attachment displays.
fn gather<'a>(value: &'a Value, into: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => into.push(text),
        Value::Array(items) => items.iter().for_each(|item| gather(item, into)),
        // A button's `value` is for its app, not for the reader.
        Value::Object(_) if value["type"] == "button" => {}
        Value::Object(fields) => {
            let shown = ["pretext", "title", "text", "value", "fields", "elements", "blocks"];
            shown.iter().filter_map(|key| fields.get(*key)).for_each(|part| gather(part, into));
        }
        _ => {}
    }
}
