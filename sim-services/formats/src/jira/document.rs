//! The Atlassian Document Format as plain text, and back.

use asof_data::value;
use asof_policies::{Instant, Tz};
use serde_json::{Value, json};

use crate::mentions::{self, Piece};

/// Gives the name of the person with this account id.
type NameOf<'n> = &'n dyn Fn(&str) -> Option<String>;

pub fn is_document(value: &Value) -> bool {
    value["type"] == "doc" && value["content"].is_array()
}

/// A paragraph for each line. A user's name is also their account id.
pub fn of_plain(text: &str, is_user: impl Fn(&str) -> bool) -> Value {
    let mention = |sign, name: &str| {
        (sign == '@' && is_user(name))
            .then(|| json!({"type": "mention", "attrs": {"id": name, "text": format!("@{name}")}}))
    };
    let paragraph = |line| {
        let content = mentions::split(line, mention).into_iter().map(|piece| match piece {
            Piece::Text(text) => json!({"type": "text", "text": text}),
            Piece::Mention(node) => node,
        });
        json!({"type": "paragraph", "content": Vec::from_iter(content)})
    };
    json!({"type": "doc", "version": 1, "content": Vec::from_iter(text.lines().map(paragraph))})
}

/// A node of a type not known here still gives the text inside it.
pub fn plain(node: &Value, name_of: NameOf<'_>) -> String {
    let attr = |name: &str| node["attrs"][name].as_str();
    let number = |name: &str| {
        value::text(&node["attrs"][name])?.trim().trim_end_matches(".0").parse::<i64>().ok()
    };
    let children = node["content"].as_array().into_iter().flatten();
    let children = children.map(|child| plain(child, name_of));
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
            let known = attr("id").and_then(name_of);
            let name = known.as_deref().or(attr("text")).or(attr("id"));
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
        "date" => number("timestamp")
            .and_then(|millis| millis.checked_mul(1000))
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
            let first = i128::from(number("order").unwrap_or(1));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_comes_back_from_its_document_and_no_node_is_empty() {
        let text = "Ask @sam, not @kim\n\n  - twice";
        let document = of_plain(text, |name| name == "sam");
        assert_eq!(document["content"][0]["content"][1]["attrs"]["id"], "sam");
        assert_eq!(document["content"][1], json!({"type": "paragraph", "content": []}));
        assert_eq!(plain(&document, &|_| None), text);
    }
}
