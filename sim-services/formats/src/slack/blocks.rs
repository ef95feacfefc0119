//! Turns Block Kit blocks and attachments into Slack's markup.

use asof_data::value;
use serde_json::Value;

use super::markup::escaped;

/// The keys whose values are displayed, in reading order. They are read in a block of any type, so
/// that one not known here still gives its text.
const SHOWN: &str = "pretext author_name author_subname title rich_text_title subtitle label \
    caption text body description details output value fields elements child_blocks blocks items \
    block rows tasks sources chart segments series data element options placeholder hint accessory \
    actions hero_image alt_text provider_name footer";

/// What a block, an attachment or a list of them displays.
pub fn markup(node: &Value) -> String {
    let fields = match node {
        Value::Array(items) => return lines(items.iter().map(markup)),
        Value::Object(fields) => fields,
        scalar => return value::text(scalar).unwrap_or_default().into_owned(),
    };
    let get = |key: &str| node[key].as_str().unwrap_or_default();
    let each = |key: &str| node[key].as_array().into_iter().flatten();
    let inline = || each("elements").map(markup).collect::<String>();
    match get("type") {
        "text" | "raw_text" => escaped(get("text")),
        "rich_text_section" | "rich_text_preformatted" => inline().trim_end().to_owned(),
        "rich_text_quote" => quoted(&inline()),
        "rich_text_list" => lines(each("elements").zip(1..).map(|(item, number)| {
            let mark = if get("style") == "ordered" { format!("{number}.") } else { "•".into() };
            format!("{mark} {}", markup(item))
        })),
        "user" | "canvas_user_mention" => format!("<@{}>", get("user_id")),
        "channel" => format!("<#{}>", get("channel_id")),
        "usergroup" => format!("<!subteam^{}>", get("usergroup_id")),
        "team" => format!("@{}", get("team_id")),
        "broadcast" => format!("<!{}>", get("range")),
        "emoji" => format!(":{}:", get("name")),
        "date" => markup(fields.get("fallback").unwrap_or(&node["timestamp"])),
        "table" | "data_table" => {
            let row = |row: &Value| {
                row.as_array().into_iter().flatten().map(markup).collect::<Vec<_>>().join(" | ")
            };
            lines([markup(&node["caption"])].into_iter().chain(each("rows").map(row)))
        }
        "link" | "url" | "message_mention" | "attachment_mention" if !get("url").is_empty() => {
            format!("<{}|{}>", escaped(get("url")), escaped(get("text")))
        }
        _ => {
            // Beside a `text`, as in a button or an option, the `value` is for the app.
            let is_shown = |key: &&str| *key != "value" || !fields.contains_key("text");
            let keys = SHOWN.split_whitespace().filter(is_shown);
            let shown = lines(keys.map(|key| match (key, get("title_link")) {
                ("title", link) if !link.is_empty() => format!("<{link}|{}>", markup(&node[key])),
                _ => markup(&node[key]),
            }));
            if shown.is_empty() { markup(&node["fallback"]) } else { shown }
        }
    }
}

/// The parts that are not empty, each on its own line.
pub fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn quoted(markup: &str) -> String {
    markup.lines().map(|line| format!("&gt; {line}")).collect::<Vec<_>>().join("\n")
}
