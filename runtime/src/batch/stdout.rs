//! Finds the answer in what an agent printed.

use serde_json::{Deserializer, Map, Value};

/// The last JSON object in the text, whatever prose or code fence stands around it.
pub(super) fn answer(text: &str) -> Option<Map<String, Value>> {
    let text = asof_data::json::without_lone_surrogates(text);
    let (mut rest, mut last) = (&*text, None);
    while let Some(start) = rest.find('{') {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Map<String, Value>>();
        let found = values.next().and_then(Result::ok);
        rest = &rest[start + if found.is_some() { values.byte_offset() } else { 1 }..];
        last = found.or(last);
    }
    // As it would have been passed to submit_answer.
    let wrapped = last
        .as_ref()
        .filter(|object| object.len() == 1)
        .and_then(|object| object.get("answer")?.as_object());
    wrapped.cloned().or(last)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_last_whole_object_is_the_answer() {
        for (text, expected) in [
            (r#"{"exists": true}"#, Some(json!({"exists": true}))),
            (
                "{\"a\": 1} so {maybe}:\n```json\n{\"b\": {\"c\": \"}\"}}\n```\nbye {",
                Some(json!({"b": {"c": "}"}})),
            ),
            (r#"{"answer": {"exists": false}}"#, Some(json!({"exists": false}))),
            (r#"{"answer": 42}"#, Some(json!({"answer": 42}))),
            ("no {object} here", None),
        ] {
            assert_eq!(answer(text).map(Value::from), expected, "{text}");
        }
    }
}
