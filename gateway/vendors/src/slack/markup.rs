//! A world holds plain text, and Slack's messages are markup.

use std::borrow::Cow;

use asof_data::json;
use serde_json::Value;

use super::{conversation::Workspace, ids::user_id};
use crate::arguments::Args;

/// Each name of a channel costs a look at the channels.
const MAX_CHANNEL_MENTIONS: usize = 20;

/// These are the only three that Slack escapes.
pub(super) fn escaped(text: Cow<'_, str>) -> Cow<'_, str> {
    match text.contains(['&', '<', '>']) {
        true => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").into(),
        false => text,
    }
}

/// All that a message would display, as plain text: its `text`, and what its blocks and attachments add.
pub(super) fn written(args: &Args, workspace: &Workspace<'_>) -> String {
    let text = args.text("text").or(args.text("markdown_text")).unwrap_or_default();
    let mut lines = Vec::new();
    for part in ["blocks", "attachments"].into_iter().filter_map(|name| args.get(name)) {
        // In a form they are JSON in a text.
        let parsed = part.as_str().and_then(|text| json::parse::<Value>(text).ok());
        displayed(parsed.as_ref().unwrap_or(part), &mut lines);
    }
    lines.retain(|line| *line != text);
    lines.insert(0, text.into_owned());
    lines.retain(|line| !line.trim().is_empty());
    plain(&lines.join("\n"), workspace)
}

fn displayed(part: &Value, lines: &mut Vec<String>) {
    const SHOWN: [&str; 8] =
        ["text", "pretext", "title", "value", "footer", "url", "alt_text", "author_name"];
    match part {
        Value::Array(items) => items.iter().for_each(|item| displayed(item, lines)),
        Value::Object(fields) if is_paragraph(part) => {
            let spans = fields.get("elements").and_then(Value::as_array).into_iter().flatten();
            lines.push(spans.map(span).collect());
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    // A button's value goes to the app, and is not displayed.
                    _ if name == "value" && fields.contains_key("text") => {}
                    Value::String(text) if SHOWN.contains(&name.as_str()) => {
                        lines.push(text.clone())
                    }
                    other => displayed(other, lines),
                }
            }
        }
        _ => {}
    }
}

/// The spans of a rich text's paragraph run on, with nothing between them.
fn is_paragraph(part: &Value) -> bool {
    ["rich_text_section", "rich_text_quote", "rich_text_preformatted"]
        .iter()
        .any(|kind| part["type"] == *kind)
}

/// As markup.
fn span(span: &Value) -> String {
    let field = |name: &str| escaped(span[name].as_str().unwrap_or_default().into());
    match &*field("type") {
        "user" => format!("<@{}>", field("user_id")),
        "channel" => format!("<#{}>", field("channel_id")),
        "broadcast" => format!("<!{}>", field("range")),
        "emoji" => format!(":{}:", field("name")),
        "link" if field("text").is_empty() => field("url").into(),
        "link" => format!("{} ({})", field("text"), field("url")),
        _ => field("text").into(),
    }
}

/// Mentions and links in the forms that an import gives them.
fn plain(markup: &str, workspace: &Workspace<'_>) -> String {
    let users = std::cell::LazyCell::new(|| {
        let users = workspace.source.users().into_iter();
        std::collections::BTreeMap::from_iter(users.map(|user| (user_id(user), user)))
    });
    let mut channels = 0..MAX_CHANNEL_MENTIONS;
    let mut reference = |inside: &str| {
        let (target, label) = inside.split_once('|').map_or((inside, None), |(a, b)| (a, Some(b)));
        Some(match (target.split_at_checked(1)?, label) {
            (("@", id), _) => format!("@{}", users.get(id)?),
            (("#", _), Some(name)) if !name.is_empty() => format!("#{name}"),
            (("#", id), _) => {
                format!("#{}", channels.next().and_then(|_| workspace.find(id))?.name)
            }
            (("!", word @ ("here" | "channel" | "everyone")), _) => format!("@{word}"),
            _ if !["http://", "https://", "mailto:"].iter().any(|s| target.starts_with(s)) => {
                return None;
            }
            (_, Some(label)) => format!("{label} ({target})"),
            (_, None) => target.to_owned(),
        })
    };
    let mut pieces = markup.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>').and_then(|(inside, rest)| Some((reference(inside)?, rest))) {
            Some((reference, rest)) => text.extend([&reference, rest]),
            None => text.extend(["<", piece]),
        }
    }
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
