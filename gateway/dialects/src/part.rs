//! What a conversation with a model is made of, whichever API carries it.

use std::borrow::Cow;

use asof_data::json;
use serde_json::Value;

/// One piece of a request or a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Part<'a> {
    Text {
        role: &'a str,
        text: &'a str,
    },
    Reasoning(&'a str),
    Call(ToolCall<'a>),
    /// What the application says came of the call with this id.
    Result {
        id: &'a str,
        content: &'a Value,
        is_error: bool,
    },
    /// An image, a file, or a tool that the provider runs itself.
    Other(&'a Value),
}

/// The model asks the application to run one of its tools.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall<'a> {
    /// Empty if the server gave none.
    pub id: &'a str,
    pub name: &'a str,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: Cow<'a, str>,
}

impl<'a> ToolCall<'a> {
    /// Some servers give arguments as an object where the API has a text.
    pub(crate) fn new(id: &'a Value, name: &'a Value, arguments: &'a Value) -> Self {
        let arguments = match arguments {
            Value::String(text) => text.into(),
            Value::Null => "".into(),
            parsed => parsed.to_string().into(),
        };
        Self { id: text(id), name: text(name), arguments }
    }

    /// A custom tool takes free text, which stands under `input`.
    pub(crate) fn custom(id: &'a Value, name: &'a Value, input: &Value) -> Self {
        let arguments = serde_json::json!({"input": input}).to_string().into();
        Self { id: text(id), name: text(name), arguments }
    }

    /// An object, or else the text that is none.
    pub fn parsed(&self) -> Value {
        match json::parse(&*self.arguments) {
            Ok(object @ Value::Object(_)) => object,
            _ if self.arguments.trim().is_empty() => serde_json::Map::new().into(),
            _ => self.arguments.as_ref().into(),
        }
    }
}

impl<'a> Part<'a> {
    /// The text of a tool's result, which may come in blocks.
    pub fn result_text(content: &'a Value) -> Cow<'a, str> {
        let blocks = content.as_array().and_then(|blocks| {
            blocks.iter().map(|block| block["text"].as_str()).collect::<Option<Vec<_>>>()
        });
        match (content, blocks) {
            (Value::String(text), _) => text.into(),
            (_, Some(texts)) => texts.join("\n").into(),
            (other, None) => other.to_string().into(),
        }
    }
}

/// Reads a `content`, which all three APIs give as a text or as blocks. `special` takes the API's own blocks.
pub(crate) fn content<'a>(
    role: &'a str,
    content: &'a Value,
    special: impl Fn(&'a Value) -> Option<Part<'a>>,
) -> Vec<Part<'a>> {
    let plain = |block: &'a Value| {
        let said = [block, &block["text"], &block["refusal"]].into_iter().find_map(Value::as_str);
        said.map_or(Part::Other(block), |text| Part::Text { role, text })
    };
    let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let given = blocks.iter().filter(|block| !block.is_null() && *block != "");
    given.map(|block| special(block).unwrap_or_else(|| plain(block))).collect()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
