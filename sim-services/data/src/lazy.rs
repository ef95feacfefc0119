//! JSON that is kept as text until someone reads it.
//!
//! Parsed, it takes several times the memory. Most records of a large world are never read, and
//! most replies are only stored and sent.

use std::{borrow::Cow, ops::Deref, sync::OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned, ser::Error};
use serde_json::value::{RawValue, to_raw_value};

/// The JSON of a `T`, parsed on first use.
#[derive(Debug)]
pub struct Lazy<T> {
    json: Json,
    parsed: OnceLock<Box<T>>,
}

#[derive(Clone, Debug)]
enum Json {
    Written(Box<RawValue>),
    /// From a snapshot. Only checking it makes it a `RawValue`, and that can wait until it is used.
    Loaded(Box<str>),
}

impl Json {
    fn text(&self) -> &str {
        match self {
            Self::Written(raw) => raw.get(),
            Self::Loaded(text) => text,
        }
    }
}

impl<T: Serialize + DeserializeOwned + Default + Clone> Lazy<T> {
    /// `value` must serialize to what a `T` does.
    pub fn new(value: &impl Serialize) -> Self {
        // Only JSON values are kept, and those always have a text.
        Self {
            json: Json::Written(to_raw_value(value).unwrap_or_default()),
            parsed: OnceLock::new(),
        }
    }

    /// The JSON text.
    pub fn json(&self) -> &str {
        self.json.text()
    }

    pub fn into_json(self) -> String {
        match self.json {
            Json::Written(raw) => Box::<str>::from(raw).into(),
            Json::Loaded(text) => text.into(),
        }
    }

    pub fn into_parsed(mut self) -> T {
        self.parsed.take().map_or_else(|| self.parse(), |parsed| *parsed)
    }

    /// For a pass over the whole world, which must not leave all of it parsed.
    pub fn peek(&self) -> Cow<'_, T> {
        self.parsed
            .get()
            .map_or_else(|| Cow::Owned(self.parse()), |parsed| Cow::Borrowed(&**parsed))
    }
}

impl<T: DeserializeOwned + Default> Lazy<T> {
    fn parse(&self) -> T {
        serde_json::from_str(self.json.text()).unwrap_or_default()
    }
}

impl<T: DeserializeOwned + Default> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.parsed.get_or_init(|| Box::new(self.parse()))
    }
}

impl<T: Serialize + DeserializeOwned + Default + Clone> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self { json: Self::new(&value).json, parsed: Box::new(value).into() }
    }
}

/// A copy is not parsed, so reading it leaves the original as small as it was.
impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self { json: self.json.clone(), parsed: OnceLock::new() }
    }
}

/// In JSON it is the value itself. In a snapshot it stays text.
impl<T: Serialize> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.json {
            json if !serializer.is_human_readable() => serializer.serialize_str(json.text()),
            Json::Written(raw) => raw.serialize(serializer),
            Json::Loaded(text) => serde_json::from_str::<&RawValue>(text)
                .map_err(S::Error::custom)?
                .serialize(serializer),
        }
    }
}

impl<'de, T: Serialize + DeserializeOwned + Default + Clone> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let json = Json::Written(Deserialize::deserialize(deserializer)?);
            return Ok(Self { json, parsed: OnceLock::new() });
        }
        Ok(Self {
            json: Json::Loaded(Deserialize::deserialize(deserializer)?),
            parsed: OnceLock::new(),
        })
    }
}
