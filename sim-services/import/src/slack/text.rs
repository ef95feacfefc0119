//! Turns Slack's markup into plain text.

use std::collections::{BTreeMap, BTreeSet};

use asof_formats::slack::{
    blocks::{lines, markup, quoted},
    markup::plain,
};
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
    /// All that a message displays: its text, blocks and attachments.
    pub(super) fn content(&self, message: &Message) -> Option<String> {
        let body = with_blocks(message.text.as_deref(), message.blocks.iter().flatten());
        let attachments = message.attachments.iter().flatten().map(|a| self.attachment(a));
        let comment = Some(markup(&message.comment["comment"])).filter(|one| !body.contains(one));
        let whole = lines([body].into_iter().chain(comment).chain(attachments));
        (!whole.is_empty()).then(|| self.readable(&whole))
    }

    fn attachment(&self, attachment: &Value) -> String {
        // A forwarded message is shown to all. The preview of a link to one is sure to be shown
        // only if its channel is public.
        let is_public =
            attachment["channel_id"].as_str().is_none_or(|id| self.channels.contains_key(id));
        if attachment["is_share"] == true || (attachment["is_msg_unfurl"] == true && is_public) {
            return self.quotation(attachment);
        }
        // A link's preview is another page's text, of a time and an audience that are unknown.
        let is_preview = attachment.get("from_url").or(attachment.get("original_url")).is_some();
        if is_preview { String::new() } else { markup(attachment) }
    }

    /// Another message as a quotation, under its author's name.
    fn quotation(&self, share: &Value) -> String {
        let each = |key: &str| share[key].as_array().into_iter().flatten();
        let actor = share["author_id"].as_str().and_then(|id| self.people.get(id));
        let named = ["author_name", "author_subname", "author_id"]
            .iter()
            .find_map(|key| share[key].as_str());
        let author = actor.map(String::as_str).or(named).map(|name| format!("{name}:"));
        let nested = each("message_blocks").map(|entry| &entry["message"]["blocks"]);
        let blocks = nested.filter_map(Value::as_array).flatten().chain(each("blocks"));
        let body = with_blocks(share["text"].as_str(), blocks);
        let body = lines(
            [markup(&share["pretext"]), markup(&share["title"]), body, markup(&share["fields"])]
                .into_iter()
                .chain(each("files").map(|file| markup(file.get("name").unwrap_or(&file["title"]))))
                .chain(each("attachments").map(|inner| self.attachment(inner))),
        );
        let body = if body.is_empty() { markup(&share["fallback"]) } else { body };
        quoted(&lines(author.into_iter().chain([body])))
    }

    fn readable(&self, markup: &str) -> String {
        plain(markup, |sign, id| match sign {
            '@' => self.people.get(id).or(self.bots.get(id)).cloned(),
            _ => self.channels.get(id).cloned(),
        })
    }
}

/// A text, and the blocks that say more than it. A person's blocks only repeat their text, while an
/// app's text is often a summary for notifications.
fn with_blocks<'a>(text: Option<&str>, blocks: impl Iterator<Item = &'a Value>) -> String {
    let text = text.unwrap_or_default();
    let known = words(text);
    let shown = blocks.filter_map(|block| {
        let shown = markup(block);
        let is_rich = block["type"] == "rich_text" && !text.is_empty();
        let repeats = shown == text || (is_rich && words(&shown).is_subset(&known));
        (!repeats).then_some(shown)
    });
    lines([text.to_owned()].into_iter().chain(shown))
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}
