//! MCP allows more in a tool's name and schema than the models' APIs do, and a live tool keeps its
//! server's. This gives each a form that those APIs accept.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

const MAX_NAME_CHARS: usize = 64;
/// How far alternatives and references are followed into each other.
const MAX_SCHEMA_DEPTH: usize = 16;
/// Keywords that the APIs refuse at the top of a schema.
const REFUSED_AT_TOP: [&str; 6] = ["allOf", "anyOf", "oneOf", "not", "enum", "$ref"];

/// A new name for each of `names` that an API would refuse. It differs from all the others.
pub(crate) fn renames<'a>(names: &[&'a str]) -> BTreeMap<&'a str, String> {
    let mut taken: BTreeSet<_> = names.iter().map(|name| (*name).to_owned()).collect();
    let mut renames = BTreeMap::new();
    for &own in names {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let stem: String = own.chars().map(plain).take(MAX_NAME_CHARS).collect();
        if stem == own {
            continue;
        }
        let mut name = stem.clone();
        for number in 2_usize.. {
            if taken.insert(name.clone()) {
                break;
            }
            name = format!("{stem:.room$}_{number}", room = MAX_NAME_CHARS - 8);
        }
        renames.insert(own, name);
    }
    renames
}

/// The schema as one object with properties. What an API would refuse moves to its description, so
/// the model still reads it. The tool's server checks the arguments against the original.
pub(crate) fn flattened(mut schema: Map<String, Value>) -> Map<String, Value> {
    schema.insert("type".into(), "object".into());
    if !REFUSED_AT_TOP.iter().any(|keyword| schema.contains_key(*keyword)) {
        schema.entry("properties").or_insert_with(|| json!({}));
        return schema;
    }
    let root = Value::from(schema.clone());
    let mut found = Properties { root: &root, followed: BTreeSet::new(), by_name: Vec::new() };
    let required = found.collect(&root, 0);
    let merged = |(name, forms): (&str, Vec<&Value>)| match forms.as_slice() {
        [only] => (name.to_owned(), (*only).clone()),
        _ => (name.to_owned(), json!({"anyOf": forms})),
    };
    schema.insert("properties".into(), found.by_name.into_iter().map(merged).collect());
    schema.insert("required".into(), json!(required));
    let take = |keyword: &str| schema.shift_remove_entry(keyword);
    let moved: Value = REFUSED_AT_TOP.into_iter().filter_map(take).collect();
    let own = root["description"].as_str().unwrap_or_default();
    let description = format!("{own} The arguments must also fit this schema: {moved}");
    schema.insert("description".into(), description.trim_start().into());
    schema
}

/// The properties of a schema and of all its alternatives.
struct Properties<'a> {
    root: &'a Value,
    /// Each reference is followed once, so a cycle ends.
    followed: BTreeSet<&'a str>,
    /// The forms that each property may take, in the order in which they were met.
    by_name: Vec<(&'a str, Vec<&'a Value>)>,
}

impl<'a> Properties<'a> {
    /// Adds those of `schema`, and gives the ones that it requires in every alternative.
    fn collect(&mut self, schema: &'a Value, depth: usize) -> BTreeSet<&'a str> {
        if depth > MAX_SCHEMA_DEPTH {
            return BTreeSet::new();
        }
        for (name, form) in schema["properties"].as_object().into_iter().flatten() {
            match self.by_name.iter_mut().find(|(known, _)| known == name) {
                Some((_, forms)) if forms.contains(&form) => {}
                Some((_, forms)) => forms.push(form),
                None => self.by_name.push((name, vec![form])),
            }
        }
        let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let mut required: BTreeSet<_> = listed("required").filter_map(Value::as_str).collect();
        let referenced = (schema["$ref"].as_str())
            .filter(|reference| self.followed.insert(reference))
            .and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        for part in listed("allOf").chain(referenced) {
            required.extend(self.collect(part, depth + 1));
        }
        for keyword in ["anyOf", "oneOf"] {
            let of_each = listed(keyword).map(|branch| self.collect(branch, depth + 1));
            required.extend(of_each.reduce(|all, one| &all & &one).unwrap_or_default());
        }
        required
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flat(schema: &Value) -> Value {
        flattened(schema.as_object().unwrap().clone()).into()
    }

    #[test]
    fn only_refused_names_change_and_no_two_collide() {
        let long = "x".repeat(70);
        let renamed = renames(&["a.b", "a_b", "a/b", "fine-1", &long]);
        let expected = [("a.b", "a_b_2"), ("a/b", "a_b_3"), (&long, &long[..64])];
        assert_eq!(renamed, expected.map(|(own, new)| (own, new.to_owned())).into());
    }

    #[test]
    fn a_plain_schema_stays_and_an_empty_one_becomes_an_object() {
        let plain = json!({"type": "object", "properties": {"a": {"oneOf": [{"type": "null"}]}}});
        assert_eq!(flat(&plain), plain);
        assert_eq!(flat(&json!({})), json!({"type": "object", "properties": {}}));
    }

    #[test]
    fn alternatives_merge_and_only_what_all_of_them_need_is_required() {
        let text = json!({"type": "string"});
        let schema = flat(&json!({
            "$defs": {"ByKey": {"properties": {"by": {"const": "key"}, "key": text},
                                "required": ["by", "key"], "allOf": [{"$ref": "#"}]}},
            "allOf": [{"properties": {"site": text}, "required": ["site"]}],
            "oneOf": [{"properties": {"by": {"const": "id"}, "id": text}, "required": ["by", "id"]},
                      {"$ref": "#/$defs/ByKey"}],
        }));
        let by = json!({"anyOf": [{"const": "id"}, {"const": "key"}]});
        assert_eq!(schema["properties"], json!({"site": text, "by": by, "id": text, "key": text}));
        assert_eq!(schema["required"], json!(["by", "site"]));
        assert!(REFUSED_AT_TOP.iter().all(|keyword| schema.get(keyword).is_none()));
        assert!(schema["description"].as_str().unwrap().contains("oneOf"));
    }
}
