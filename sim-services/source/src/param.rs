//! Typed arguments. One declaration gives both the JSON Schema that an agent is shown and the
//! check that its call must pass, so the two cannot drift apart.

use asof_data::{did_you_mean, listed, number, value};
use asof_policies::same_name;
use serde_json::{Map, Value, json};

use crate::Table;

/// The type of an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ParamType {
    String,
    /// Offered as a string, since some clients need a type, but anything is taken.
    Any,
    /// A string that names one of the world's actors.
    Actor,
    Integer,
    Number,
    Boolean,
    List(Box<ParamType>),
    /// With declared properties, if any. Others are allowed.
    Object(Params),
}

/// One argument of a tool, or one field of an answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub name: String,
    pub kind: ParamType,
    pub required: bool,
    pub description: String,
    pub one_of: Vec<String>,
    /// Which of `null` and `""` are values of its own, and do not stand for leaving it out.
    pub blanks: Vec<Value>,
}

/// The arguments of a tool, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Params(pub Vec<Param>);

impl ParamType {
    pub fn strings() -> Self {
        Self::List(Box::new(Self::String))
    }

    /// The kind of an example value.
    pub fn of(example: &Value) -> Self {
        match example {
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::Array(items) => {
                Self::List(Box::new(items.first().map_or(Self::String, Self::of)))
            }
            Value::Object(_) => Self::Object(Params::default()),
            Value::String(_) | Value::Null => Self::String,
        }
    }

    fn schema(&self) -> Value {
        match self {
            Self::String | Self::Any | Self::Actor => json!({"type": "string"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Number => json!({"type": "number"}),
            Self::Boolean => json!({"type": "boolean"}),
            Self::List(item) => json!({"type": "array", "items": item.schema()}),
            Self::Object(params) => {
                let mut schema = params.schema();
                // Servers that decode by a grammar allow only declared properties, unless told so.
                if params.0.is_empty() {
                    schema["additionalProperties"] = true.into();
                }
                schema
            }
        }
    }

    /// `given`, with each part that is of another kind replaced by an equal value of this one, where
    /// there is one. An answer is compared by value, so `["bob"]` is as good as `"bob"`.
    pub fn fitted(&self, given: &Value) -> Value {
        match (self, given) {
            (Self::Any, _) | (_, Value::Null | Value::String(_)) => given.clone(),
            (Self::Object(params), Value::Object(fields)) => {
                let fit = |(name, one): (&String, &Value)| {
                    (name.clone(), params.get(name).map_or(&Self::Any, |p| &p.kind).fitted(one))
                };
                fields.iter().map(fit).collect()
            }
            (Self::List(item), Value::Array(items)) => {
                items.iter().map(|one| item.fitted(one)).collect()
            }
            (Self::List(item), one) => json!([item.fitted(one)]),
            (_, Value::Array(items)) if items.len() == 1 => self.fitted(&items[0]),
            (Self::String, Value::Number(number)) => number.as_str().into(),
            _ => given.clone(),
        }
    }

    /// The value in this kind. Clients send numbers, lists and objects as JSON in a string.
    fn accept(&self, name: &str, given: &Value) -> Result<Value, String> {
        let unwrapped = match (self, given) {
            (Self::String | Self::Any | Self::Actor | Self::Boolean, _) => None,
            (Self::List(_), Value::String(text)) => {
                asof_data::json::parse(text).ok().filter(Value::is_array)
            }
            (_, Value::String(text)) => asof_data::json::parse(text).ok(),
            _ => None,
        };
        let given = unwrapped.as_ref().unwrap_or(given);
        if value::depth(given) > value::MAX_DEPTH {
            return Err(format!("`{name}` nests deeper than {} levels", value::MAX_DEPTH));
        }
        // Up to that size a float is exact, so `2.0` can become `2`. A larger number stays as it is.
        let whole = given.as_number().filter(|n| number::is_whole(n)).map(|n| {
            n.as_f64().filter(|n| n.abs() < 1e15).map_or_else(|| given.clone(), |n| json!(n as i64))
        });
        match (self, given, whole) {
            (Self::String | Self::Actor, Value::String(_), _)
            | (Self::Any, ..)
            | (Self::Number, Value::Number(_), _)
            | (Self::Boolean, Value::Bool(_), _) => Ok(given.clone()),
            (Self::Integer, _, Some(whole)) => Ok(whole),
            (Self::List(item), Value::Array(items), _) => {
                let items = items.iter().filter(|one| !one.is_null() || **item == Self::Any);
                items.map(|one| item.accept(&format!("{name}[]"), one)).collect()
            }
            (Self::List(item), Value::String(_), _) => Ok(json!([item.accept(name, given)?])),
            (Self::Object(params), Value::Object(fields), _) => {
                let mut fields = fields.clone();
                fields.extend(params.accept_declared(&fields, |_, _| false)?);
                Ok(fields.into())
            }
            _ => Err(format!("`{name}` must be {}, not {}", self.noun(), noun_of(given))),
        }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::String | Self::Any | Self::Actor => "a string",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }
}

fn noun_of(given: &Value) -> String {
    match given {
        Value::Null | Value::Bool(_) | Value::Number(_) => given.to_string(),
        other => ParamType::of(other).noun().into(),
    }
}

impl Param {
    pub fn optional(name: &str, kind: ParamType, description: &str) -> Self {
        let (name, description) = (name.to_owned(), description.to_owned());
        Self { name, kind, required: false, description, one_of: Vec::new(), blanks: Vec::new() }
    }

    pub fn required(name: &str, kind: ParamType, description: &str) -> Self {
        Self { required: true, ..Self::optional(name, kind, description) }
    }

    pub const KEYS: [&str; 4] = ["type", "required", "description", "one_of"];

    pub fn read(name: &str, table: &Table<'_>) -> Self {
        let kinds = [
            ("string", ParamType::String),
            ("integer", ParamType::Integer),
            ("number", ParamType::Number),
            ("boolean", ParamType::Boolean),
            ("list", ParamType::strings()),
            ("object", ParamType::Object(Params::default())),
            ("actor", ParamType::Actor),
            ("actors", ParamType::List(Box::new(ParamType::Actor))),
        ];
        let kind =
            table.get("type").and_then(|node| node.choice(&kinds)).unwrap_or(ParamType::String);
        if let Some(node) =
            table.get("one_of").filter(|_| !matches!(kind, ParamType::String | ParamType::Actor))
        {
            node.error(
                "`one_of` is for the types `string` and `actor`",
                "change the type, or remove it",
            );
        }
        Self {
            name: name.to_owned(),
            kind,
            required: table.flag("required"),
            description: table.text("description").unwrap_or_default(),
            one_of: table.items("one_of").into_iter().filter_map(|item| item.text()).collect(),
            blanks: Vec::new(),
        }
    }

    pub fn accept(&self, given: &Value) -> Result<Value, String> {
        let accepted = self.kind.accept(&self.name, given)?;
        let Some(text) = accepted.as_str().filter(|_| !self.one_of.is_empty()) else {
            return Ok(accepted);
        };
        let option = self.one_of.iter().find(|option| same_name(option, text));
        let refusal = || format!("`{}` must be one of {}", self.name, listed(&self.one_of));
        option.map(|option| option.as_str().into()).ok_or_else(refusal)
    }
}

impl Params {
    pub fn get(&self, name: &str) -> Option<&Param> {
        self.0.iter().find(|param| param.name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|param| param.name.as_str())
    }

    /// Every property is typed and inline: some clients break on `$ref` or on a missing type.
    pub fn schema(&self) -> Value {
        let property = |param: &Param| {
            let mut schema = param.kind.schema();
            if !param.description.is_empty() {
                schema["description"] = param.description.as_str().into();
            }
            if !param.one_of.is_empty() {
                schema["enum"] = json!(param.one_of);
            }
            (param.name.clone(), schema)
        };
        let properties: Map<_, _> = self.0.iter().map(property).collect();
        let required: Vec<_> = self.0.iter().filter(|p| p.required).map(|p| &p.name).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }

    /// The arguments in their declared kinds and order. `null` stands for one that is left out, and
    /// so does an empty text for one that is optional, unless they are among its `blanks`.
    pub fn accept(&self, given: &Map<String, Value>) -> Result<Map<String, Value>, String> {
        if let Some(unknown) = given.keys().find(|name| self.get(name).is_none()) {
            let hint = did_you_mean(unknown, self.names());
            return Err(format!("there is no argument `{unknown}`: {hint}"));
        }
        self.accept_declared(given, |param, given| !param.required && given == "")
    }

    fn accept_declared(
        &self,
        given: &Map<String, Value>,
        is_blank: fn(&Param, &Value) -> bool,
    ) -> Result<Map<String, Value>, String> {
        let mut accepted = Map::new();
        for param in &self.0 {
            let value = match given.get(&param.name) {
                Some(given) if param.blanks.contains(given) => given.clone(),
                Some(given) if !given.is_null() && !is_blank(param, given) => {
                    param.accept(given)?
                }
                _ if param.required => return Err(format!("`{}` is required", param.name)),
                _ => continue,
            };
            accepted.insert(param.name.clone(), value);
        }
        Ok(accepted)
    }
}
