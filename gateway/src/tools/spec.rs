//! A tool as an agent is shown it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A tool's name, description and the JSON Schema of its arguments.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Map<String, Value>,
    /// MCP's `title` and hints, such as `readOnlyHint`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Map<String, Value>>,
}

impl ToolSpec {
    /// In the form of the Messages API, which refuses fields that it does not know.
    pub fn for_anthropic(&self) -> Value {
        let Self { name, description, input_schema, .. } = self;
        json!({"name": name, "description": description, "input_schema": input_schema})
    }

    /// In the form of the Chat Completions API.
    pub fn for_openai(&self) -> Value {
        let Self { name, description, input_schema, .. } = self;
        json!({"type": "function", "function": {"name": name, "description": description, "parameters": input_schema}})
    }

    /// The arguments that have a default, with it.
    pub(crate) fn defaults(&self) -> impl Iterator<Item = (&String, &Value)> {
        let properties = self.input_schema.get("properties").and_then(Value::as_object);
        properties
            .into_iter()
            .flatten()
            .filter_map(|(name, schema)| Some((name, schema.get("default")?)))
    }
}
