//! The parameters that the gateway checks, taken from the JSON Schema that a tool declares.

use asof_sim_services::{Param, ParamType, Params};
use serde_json::{Map, Value, json};

/// The top-level arguments. What lies deeper, or has several types, is left to the code.
pub(crate) fn params(schema: &Map<String, Value>) -> Vec<Param> {
    let is_required = |name: &str| {
        schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|names| names.iter().any(|one| one == name))
    };
    let param = |(name, property): (&String, &Value)| {
        let (inner, is_nullable) = without_null(property);
        let kind = param_type(&inner);
        let options =
            inner["enum"].as_array().filter(|_| kind == ParamType::String).into_iter().flatten();
        Param {
            required: is_required(name) && !is_nullable,
            one_of: options.filter_map(Value::as_str).map(Into::into).collect(),
            blanks: [Value::Null, "".into()].into_iter().filter(|b| allows(property, b)).collect(),
            ..Param::optional(name, kind, property["description"].as_str().unwrap_or_default())
        }
    };
    schema.get("properties").and_then(Value::as_object).into_iter().flatten().map(param).collect()
}

/// Whether the schema has `null`, or the empty text, among its values.
fn allows(schema: &Value, blank: &Value) -> bool {
    if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return options.iter().any(|option| allows(option, blank));
    }
    if let Some(options) = schema["enum"].as_array() {
        return options.contains(blank);
    }
    let kind = json!(if blank.is_null() { "null" } else { "string" });
    let has_type = match &schema["type"] {
        Value::Array(kinds) => kinds.contains(&kind),
        other => other.is_null() || *other == kind,
    };
    let has_form = ["format", "pattern", "minLength"].iter().any(|key| !schema[key].is_null());
    has_type && (blank.is_null() || !has_form) && schema.get("const").is_none_or(|one| one == blank)
}

fn param_type(schema: &Value) -> ParamType {
    match schema["type"].as_str() {
        Some("string") => ParamType::String,
        Some("integer") => ParamType::Integer,
        Some("number") => ParamType::Number,
        Some("boolean") => ParamType::Boolean,
        Some("array") => ParamType::List(Box::new(param_type(&schema["items"]))),
        Some("object") => ParamType::Object(Params::default()),
        _ => ParamType::Any,
    }
}

/// The schema of a value that is not null, and whether null is allowed too.
fn without_null(schema: &Value) -> (Value, bool) {
    let is_null = |option: &&Value| *option == "null" || option["type"] == "null";
    for key in ["anyOf", "type"] {
        let Some(options) = schema[key].as_array() else { continue };
        let (nulls, others): (Vec<_>, Vec<_>) = options.iter().partition(is_null);
        let inner = match others[..] {
            [only] if key == "anyOf" => only.clone(),
            [only] => json!({"type": only, "items": schema["items"], "enum": schema["enum"]}),
            _ => Value::Null,
        };
        return (inner, !nulls.is_empty());
    }
    (
        schema.clone(),
        schema["enum"].as_array().is_some_and(|options| options.contains(&Value::Null)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_and_empty_text_are_passed_on_only_where_the_schema_has_them() {
        let schema = json!({"properties": {
            "text": {"type": "string"},
            "either": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "day": {"type": ["string", "null"], "format": "date"},
            "choice": {"type": "string", "enum": ["x"]},
            "any": {},
        }});
        let params = Params(params(schema.as_object().unwrap()));
        let kept = |blank: Value| {
            let given = params.names().map(|name| (name.to_owned(), blank.clone())).collect();
            Vec::from_iter(params.accept(&given).unwrap().into_iter().map(|(name, _)| name))
        };
        assert_eq!(kept(Value::Null), ["either", "day", "any"]);
        assert_eq!(kept("".into()), ["text", "either", "any"]);
    }

    #[test]
    fn a_parameter_that_may_be_null_is_optional_and_keeps_its_type() {
        let schema = json!({"required": ["a", "b", "c", "d"], "properties": {
            "a": {"type": "string", "enum": ["x"]},
            "b": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "c": {"type": ["array", "null"], "items": {"type": "number"}},
            "d": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
        }});
        let found: Vec<_> = params(schema.as_object().unwrap())
            .into_iter()
            .map(|param| (param.kind, param.required, param.one_of.len()))
            .collect();
        let numbers = ParamType::List(ParamType::Number.into());
        assert_eq!(
            found,
            [
                (ParamType::String, true, 1),
                (ParamType::Integer, false, 0),
                (numbers, false, 0),
                (ParamType::Any, true, 0)
            ]
        );
    }
}
