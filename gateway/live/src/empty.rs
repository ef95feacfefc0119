//! Tells a reply that has found nothing from one whose records are not where the mapping says.

use serde_json::Value;

/// Parts of the names of fields that describe a page.
const PAGE_WORDS: [&str; 13] = [
    "next", "prev", "token", "cursor", "page", "limit", "offset", "start", "max", "kind", "etag",
    "object", "self",
];

/// Whether the payload says nothing but that a list is empty. Protobuf's JSON leaves such a list out.
pub(crate) fn lists_nothing(payload: &Value) -> bool {
    let describes_page = |(name, field): (&String, &Value)| {
        let name = name.to_ascii_lowercase();
        match field {
            Value::Bool(_) => true,
            Value::Number(_) | Value::String(_) => {
                field == 0 || field == "" || PAGE_WORDS.iter().any(|word| name.contains(word))
            }
            _ => lists_nothing(field),
        }
    };
    match payload {
        Value::Object(fields) => fields.iter().all(describes_page),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_page_without_records_is_empty_and_anything_else_is_not() {
        for empty in [
            json!({}),
            json!({"result": []}),
            json!({"kind": "list", "total": 0, "meta": {"page": 1}}),
        ] {
            assert!(lists_nothing(&empty), "{empty}");
        }
        for other in [
            json!({"total": 3}),
            json!({"rows": [{}]}),
            json!({"message": "slow down"}),
            json!("no"),
        ] {
            assert!(!lists_nothing(&other), "{other}");
        }
    }
}
