//! Joins a revision from the world's history with what a run had written to the same field.

use serde_json::Value;

/// The field's value once history has changed it from `old` to `new`. The later change wins, but a list
/// or an object keeps what the run added to it or took from it, such as a comment or a label.
pub(crate) fn merged(old: &Value, new: &Value, written: &Value) -> Value {
    match (new, written) {
        _ if old == new => written.clone(),
        (Value::Array(new), Value::Array(written)) => {
            let old = old.as_array().map_or(&[][..], Vec::as_slice);
            let kept = written.iter().filter(|item| new.contains(item) || !old.contains(item));
            let added = new.iter().filter(|item| !old.contains(item) && !written.contains(item));
            kept.chain(added).cloned().collect()
        }
        (Value::Object(new_fields), Value::Object(written_fields)) => {
            let names = written_fields.keys().chain(new_fields.keys());
            let each =
                names.map(|name| (name.clone(), merged(&old[name], &new[name], &written[name])));
            each.filter(|(_, value)| !value.is_null()).collect()
        }
        _ => new.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_later_value_wins_and_lists_and_objects_keep_both_changes() {
        for [old, new, written, due] in [
            [json!("a"), json!("b"), json!("c"), json!("b")],
            [json!("a"), json!("a"), json!("c"), json!("c")],
            [json!([1]), json!([1, 2]), json!([1, 3]), json!([1, 3, 2])],
            [json!(null), json!([2]), json!([3]), json!([3, 2])],
            [json!([1, 2]), json!([2, 4]), json!([1, 3]), json!([3, 4])],
            [json!({"a": 1}), json!({"b": 2}), json!({"a": 1, "c": 3}), json!({"c": 3, "b": 2})],
            [json!([1]), json!(null), json!([1, 3]), json!(null)],
        ] {
            assert_eq!(merged(&old, &new, &written), due, "{old} to {new}, over {written}");
        }
    }
}
