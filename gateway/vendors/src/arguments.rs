//! A request's parameters, whether they came in its query, as a form or as JSON.

use std::{borrow::Cow, fmt::Display};

use asof_data::{text, value};
use asof_gateway::Reply;
use asof_trace::{Code, Refusal};
use serde_json::{Map, Value};

/// The refusal of what the real API has and this one does not.
pub(crate) fn unsupported(what: impl Display) -> Refusal {
    Code::Unsupported.because(format!("{what} is not supported"))
}

/// The arguments of a call. A form has only text, so any may be given as text.
#[derive(Clone)]
pub(crate) struct Args(pub(crate) Map<String, Value>);

impl Args {
    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && *value != "")
    }

    /// `None` if it is missing or empty. Of a repeated one, the last.
    pub(crate) fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        value::texts(self.get(name)).pop()
    }

    /// From a list, or from text with commas.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let texts = value::texts(self.get(name));
        let items = texts.iter().flat_map(|text| text.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(Into::into).collect()
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text == "1" || text.eq_ignore_ascii_case("true"))
    }

    /// Refuses these by name, where to ignore them would give another result than the vendor's.
    pub(crate) fn refuse(&self, names: &[&str]) -> Reply<()> {
        let is_set = |name: &&&str| {
            value::texts(self.get(name))
                .iter()
                .any(|text| !["0", "false", "False"].contains(&&**text))
        };
        names.iter().find(is_set).map_or(Ok(()), |name| Err(unsupported(format!("`{name}`"))))
    }

    pub(crate) fn number(&self, name: &str) -> Reply<Option<i64>> {
        let read = |given: Cow<'_, str>| {
            given.trim().parse().map_err(|_| {
                let given = text::clip(&given, 40);
                Code::InvalidArguments
                    .because(format!("`{name}` must be a whole number, not `{given}`"))
            })
        };
        self.text(name).map(read).transpose()
    }

    /// How many items a page holds. Both vendors lower a number that is too large, and do not refuse it.
    pub(crate) fn page_size(&self, name: &str, default: usize, most: usize) -> Reply<usize> {
        let given = self.number(name)?.and_then(|size| usize::try_from(size).ok());
        Ok(given.filter(|size| *size > 0).unwrap_or(default).min(most))
    }
}
