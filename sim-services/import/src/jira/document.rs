//! Rich text as plain text: the Atlassian Document Format of Cloud, and the wiki markup of Server.

use asof_policies::{Instant, Tz};
use serde_json::Value;

use super::{people::People, scalars::count};

pub(super) fn plain(rich: &Value, people: &People) -> Option<String> {
    let text = match rich {
        Value::String(markup) => with_mentions(&markup.replace("\r\n", "\n"), people),
        document => node(document, people),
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

/// A node of a type not known here still gives the text inside it.
fn node(node: &Value, people: &People) -> String {
    let attr = |name: &str| node["attrs"][name].as_str();
    let children = node["content"].as_array().into_iter().flatten();
    let children = children.map(|child| self::node(child, people));
    let joined = |by| children.clone().collect::<Vec<_>>().join(by);
    let item = |mark: &str, text: String| format!("{mark} {}", text.replace('\n', "\n  "));
    match node["type"].as_str().unwrap_or_default() {
        "text" => {
            let text = node["text"].as_str().unwrap_or_default();
            let mut marks = node["marks"].as_array().into_iter().flatten();
            match marks.find_map(|mark| mark["attrs"]["href"].as_str()) {
                Some(url) if url != text => format!("{text} ({url})"),
                _ => text.to_owned(),
            }
        }
        "hardBreak" => "\n".into(),
        "rule" => "---".into(),
        "mention" => {
            let name = attr("id").and_then(|id| people.by_id(id)).or(attr("text")).or(attr("id"));
            format!("@{}", name.unwrap_or_default().trim_start_matches('@'))
        }
        "emoji" | "status" => attr("text").or(attr("shortName")).unwrap_or_default().into(),
        "inlineCard" | "blockCard" | "embedCard" => {
            let data = |key: &str| node["attrs"]["data"][key].as_str();
            let parts = [data("name"), attr("url").or(data("url"))];
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        "media" | "mediaInline" => {
            format!("[{}]", attr("alt").or(attr("url")).unwrap_or("attachment"))
        }
        "date" => count(&node["attrs"]["timestamp"])
            .and_then(|millis| i64::try_from(millis).ok()?.checked_mul(1000))
            .map(|micros| Instant::from_micros(micros).date_in(Tz::UTC))
            .unwrap_or_default(),
        "paragraph" | "heading" | "codeBlock" | "caption" | "decisionItem" => joined(""),
        kind @ ("taskItem" | "blockTaskItem") => {
            let mark = if attr("state") == Some("DONE") { "[x]" } else { "[ ]" };
            item(mark, joined(if kind == "taskItem" { "" } else { "\n" }))
        }
        "syncBlock" => "[synced block]".into(),
        "bulletList" => children.map(|text| item("-", text)).collect::<Vec<_>>().join("\n"),
        "orderedList" => {
            let first = u128::from(count(&node["attrs"]["order"]).unwrap_or(1));
            let items = children.zip(first..).map(|(text, n)| item(&format!("{n}."), text));
            items.collect::<Vec<_>>().join("\n")
        }
        "tableRow" => joined(" | "),
        _ => attr("title")
            .or(attr("text"))
            .or(node["text"].as_str())
            .map(str::to_owned)
            .into_iter()
            .chain(children)
            .collect::<Vec<_>>()
            .join("\n"),
    }
}
