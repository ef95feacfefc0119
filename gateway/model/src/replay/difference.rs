//! Says where two requests first differ.

use asof_data::{text, value};
use serde_json::Value;

/// How much of a text is shown before and after its first difference.
const CONTEXT_CHARS: usize = 40;
const MAX_SHOWN_CHARS: usize = 160;

/// How many bytes agree before it, and a sentence about it.
pub(super) fn first_difference(recorded: &Value, asked: &Value) -> Option<(usize, String)> {
    let mut agreed = 0;
    let (pointer, then, now) = find(recorded, asked, "", &mut agreed)?;
    let place =
        pointer.strip_prefix("/request").filter(|inner| !inner.is_empty()).unwrap_or(&pointer);
    Some((agreed, format!("at {place} it has {then}, and this run has {now}")))
}

fn find(
    a: &Value,
    b: &Value,
    pointer: &str,
    agreed: &mut usize,
) -> Option<(String, String, String)> {
    let mut within = |name: &str, a: Option<&Value>, b: Option<&Value>| {
        let pointer = value::pointer_to_field(pointer, name);
        match a.zip(b) {
            Some((a, b)) => find(a, b, &pointer, agreed),
            None => Some((pointer, shown(a), shown(b))),
        }
    };
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            let mut names = a.keys().chain(b.keys().filter(|name| !a.contains_key(*name)));
            names.find_map(|name| within(name, a.get(name), b.get(name)))
        }
        (Value::Array(a), Value::Array(b)) => {
            (0..a.len().max(b.len())).find_map(|at| within(&at.to_string(), a.get(at), b.get(at)))
        }
        (Value::String(a), Value::String(b)) => {
            let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
            *agreed += 1 + same;
            let from = same.saturating_sub(CONTEXT_CHARS);
            let excerpt = |text: &str| {
                let rest = String::from_iter(text.chars().skip(from).take(MAX_SHOWN_CHARS));
                shown(Some(&format!("{}{rest}", if from > 0 { "…" } else { "" }).into()))
            };
            (a != b).then(|| (pointer.to_owned(), excerpt(a), excerpt(b)))
        }
        _ => {
            *agreed += 1;
            (!value::same(a, b)).then(|| (pointer.to_owned(), shown(Some(a)), shown(Some(b))))
        }
    }
}

fn shown(part: Option<&Value>) -> String {
    part.map_or("nothing".into(), |part| text::clip(&part.to_string(), MAX_SHOWN_CHARS))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_place_and_both_sides_are_named() {
        let request = |messages: Value| json!({"request": {"messages": messages}});
        let long =
            |end: &str| request(json!([{"content": format!("{}{end}", "word ".repeat(50))}]));
        let (_, text) = first_difference(&long("lamp"), &long("desk")).unwrap();
        assert!(text.starts_with("at /messages/0/content it has \"…word"), "{text}");
        assert!(
            text.contains("word lamp\", and this run has") && text.ends_with("word desk\""),
            "{text}"
        );
        let (_, text) = first_difference(&request(json!([1])), &request(json!([1.0, 2]))).unwrap();
        assert_eq!(text, "at /messages/1 it has nothing, and this run has 2");
    }
}
