//! A message as an agent posts it. A record keeps only the plain text of what it displays.

use asof_data::{json, value};
use asof_formats::slack::{blocks, markup};
use asof_gateway::Reply;
use asof_policies::ArtifactId;
use asof_sim_services::digest;
use serde_json::{Map, Value, json};

use super::{error::error, ids::Ts, names::Names};
use crate::arguments::Args;

const MAX_TEXT_CHARACTERS: usize = 40_000;
const PARTS: [&str; 2] = ["blocks", "attachments"];

/// What a post or an update makes of a message.
pub(super) struct Posted {
    /// What it displays, as plain text.
    pub(super) shown: String,
    /// What a reader is sent besides, such as the `text` of a notification.
    pub(super) unstored: Map<String, Value>,
    /// Its `text`, `blocks` and `attachments`, as Slack sends them back.
    pub(super) echo: Value,
}

impl Posted {
    /// `earlier` is the echo of the message that an update replaces, and otherwise null.
    pub(super) fn of(args: &Args, earlier: &Value, names: &Names<'_>) -> Reply<Self> {
        let given = args.text("text").or(args.text("markdown_text"));
        let mut echo = json!({});
        for name in PARTS {
            // A new text takes the place of the blocks too.
            let kept = earlier.get(name).filter(|_| name != "blocks" || given.is_none());
            match part(args, name).or(kept.cloned()) {
                Some(Value::Array(items)) if items.is_empty() => {}
                Some(items @ Value::Array(_)) => echo[name] = items,
                Some(_) => return Err(error(&format!("invalid_{name}_format"))),
                None => {}
            }
        }
        if given.is_none() && PARTS.iter().all(|name| args.get(name).is_none()) {
            return Err(error("no_text"));
        }
        let kept = earlier["text"].as_str().filter(|_| args.get("blocks").is_none());
        let text = given.as_deref().or(kept).unwrap_or_default();
        // Beside blocks, the text is only for notifications.
        let body = Some(blocks::markup(&echo["blocks"])).filter(|body| !body.trim().is_empty());
        let body = body.unwrap_or_else(|| text.to_owned());
        let shown =
            names.plain(&blocks::lines([body.clone(), blocks::markup(&echo["attachments"])]));
        if shown.trim().is_empty() {
            return Err(error("no_text"));
        }
        if shown.chars().count().max(text.chars().count()) > MAX_TEXT_CHARACTERS {
            return Err(error("msg_too_long"));
        }
        let has_parts = PARTS.iter().any(|name| echo.get(name).is_some());
        let unstored = has_parts.then(|| ("notification".to_owned(), Self::written(args, names)));
        let text = if text.is_empty() { &body } else { text };
        let links_names =
            args.flag("link_names") || args.text("parse").is_some_and(|how| how == "full");
        echo["text"] =
            if links_names { names.markup(&names.plain(text)) } else { markup::normalized(text) }
                .into();
        Ok(Self { shown, unstored: unstored.into_iter().collect(), echo })
    }

    /// All the text of a request, displayed or not, in which to look for secrets.
    pub(super) fn written(args: &Args, names: &Names<'_>) -> Value {
        let parts = Vec::from_iter(PARTS.iter().filter_map(|name| part(args, name)));
        let given = ["text", "markdown_text"].iter().filter_map(|name| args.get(name));
        let pieces = value::texts(given.chain(&parts)).into_iter().map(String::from);
        pieces.chain(parts.iter().map(blocks::markup)).map(|markup| names.plain(&markup)).collect()
    }
}

/// In a form it is JSON in a text.
fn part(args: &Args, name: &str) -> Option<Value> {
    let given = args.get(name)?;
    Some(given.as_str().and_then(|text| json::parse(text).ok()).unwrap_or_else(|| given.clone()))
}

/// Under which the run keeps an echo. It holds only while the message has the text that it gave.
pub(super) fn memo_key(record: &ArtifactId, ts: Ts, shown: &str) -> u64 {
    digest(&format!("{record} {ts} {shown}"))
}
