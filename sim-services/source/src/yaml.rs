//! A YAML file as a tree that remembers its lines.
//!
//! Deriving `Deserialize` would stop at the first mistake. Here each accessor reports what it
//! cannot use and returns nothing, so reading goes on.

use std::{path::Path, time::Duration};

use asof_data::{Matcher, Matchers, did_you_mean, nearest, typed, value};
use asof_policies::{DayEdge, Instant, Tz};
use serde_json::{Map, Value};

use super::{Place, Problems, read_text, same_key, tree::Tree};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// A parsed YAML file.
pub struct Document {
    place: Place,
    tree: Tree,
}

impl Document {
    /// Reads `folder/name`, or reports why it cannot.
    pub fn open(folder: &Path, name: &str, problems: &Problems) -> Option<Self> {
        let text = read_text(&folder.join(name), MAX_FILE_BYTES, &Place::file(name), problems)?;
        Self::parse(name, &text, problems)
    }

    pub fn parse(name: &str, text: &str, problems: &Problems) -> Option<Self> {
        let place = Place::file(name);
        let tree = Tree::parse(text, &place, problems)?;
        Some(Self { place, tree })
    }

    pub fn root<'a>(&'a self, problems: &'a Problems) -> Node<'a> {
        Node { tree: &self.tree, line: 1, name: &self.place.file, file: &self.place, problems }
    }
}

/// A value in a [`Document`]. Its accessors report a value of the wrong type, with its line.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    line: u64,
    /// The key this node stands under, for messages.
    name: &'a str,
    file: &'a Place,
    problems: &'a Problems,
}

impl<'a> Node<'a> {
    pub fn place(self) -> Place {
        self.file.at_line(self.line)
    }

    pub fn problems(self) -> &'a Problems {
        self.problems
    }

    pub fn error(self, message: impl Into<String>, hint: impl Into<String>) {
        self.problems.error(&self.place(), message, hint);
    }

    pub fn is_map(self) -> bool {
        matches!(self.tree, Tree::Map(_))
    }

    fn is_null(self) -> bool {
        matches!(self.tree, Tree::Scalar(Value::Null))
    }

    fn expected<T>(self, what: &str, example: &str) -> Option<T> {
        self.error(format!("`{}` must be {what}", self.name), format!("for example, {example}"));
        None
    }

    fn scalar(self) -> Option<&'a Value> {
        match self.tree {
            Tree::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn text(self) -> Option<String> {
        let text = self.scalar().and_then(value::text).map(|text| text.trim().to_owned());
        text.filter(|text| !text.is_empty())
            .or_else(|| self.expected("text", "`some words`, in quotes if it starts with `{`"))
    }

    pub fn flag(self) -> Option<bool> {
        match self.scalar().and_then(value::text).map(|text| text.to_lowercase()).as_deref() {
            Some("true" | "yes" | "on") => Some(true),
            Some("false" | "no" | "off") => Some(false),
            _ => self.expected("true or false", "`true`"),
        }
    }

    /// The value paired with this node's text in `options`. Any other text is reported.
    pub fn choice<T: Clone>(self, options: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        let found = options.iter().find(|(name, _)| same_key(&text, name));
        if found.is_none() {
            let hint = did_you_mean(&text, options.iter().map(|(name, _)| name));
            self.error(format!("`{}` cannot be `{text}`", self.name), hint);
        }
        found.map(|(_, value)| value.clone())
    }

    pub fn count(self) -> Option<usize> {
        let count = self.scalar().and_then(value::text).and_then(|text| text.trim().parse().ok());
        count.or_else(|| self.expected("a whole number", "`3`"))
    }

    pub fn number_up_to(self, max: f64) -> Option<f64> {
        let number = self.scalar().and_then(value::text).and_then(|text| text.trim().parse().ok());
        number
            .filter(|number| (0.0..=max).contains(number))
            .or_else(|| self.expected(&format!("a number from 0 to {max}"), "`0.5`"))
    }

    pub fn duration(self) -> Option<Duration> {
        let hint = "write it like `250ms`, `30s`, `5m` or `2h`";
        typed::parse_duration(&self.text()?).map_err(|cause| self.error(cause, hint)).ok()
    }

    pub fn instant(self, zone: Tz, edge: DayEdge) -> Option<Instant> {
        let read = Instant::parse(&self.text()?, zone, edge);
        read.map_err(|cause| self.error(cause.to_string(), cause.hint())).ok()
    }

    /// The items of a list. A lone value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.tree {
            Tree::List(items) => items
                .iter()
                .map(|item| Self { tree: &item.value, line: item.referenced.line(), ..self })
                .filter(|item| !item.is_null())
                .collect(),
            Tree::Scalar(Value::Null) => Vec::new(),
            _ => vec![self],
        }
    }

    /// The items of a list of names, which may also be typed as `a, b, c`.
    pub fn names(self) -> Vec<(String, Self)> {
        let texts = self.items().into_iter().filter_map(|item| Some((item.text()?, item)));
        texts
            .flat_map(|(text, item)| {
                asof_policies::names(&text).map(|name| (name.to_owned(), item)).collect::<Vec<_>>()
            })
            .collect()
    }

    /// The entries of a mapping whose keys are the user's own.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        match self.tree {
            Tree::Map(entries) => entries
                .iter()
                .map(|(key, tree)| {
                    let (name, line) = (key.value.as_str(), key.referenced.line());
                    (name, Self { tree: &tree.value, line, name, ..self })
                })
                .collect(),
            Tree::Scalar(Value::Null) => Vec::new(),
            _ => self.expected("a mapping", "`name: value`").unwrap_or_default(),
        }
    }

    /// A mapping with fixed keys. Any other key is reported.
    pub fn table(self, keys: &[&'static str]) -> Table<'a> {
        let mut known: Vec<(&'static str, Self)> = Vec::new();
        let mut misspelt = Vec::new();
        for (written, node) in self.entries() {
            match keys.iter().find(|key| same_key(written, key)) {
                Some(key) if known.iter().any(|(seen, _)| seen == key) => {
                    node.error(format!("`{key}` is given twice"), "keep one of them");
                }
                Some(key) => known.push((key, node)),
                None => {
                    node.error(format!("unknown key `{written}`"), did_you_mean(written, keys));
                    misspelt.extend(nearest(written, keys));
                }
            }
        }
        Table { node: self, known, misspelt }
    }

    pub fn json(self) -> Value {
        self.tree.json()
    }

    /// A mapping of the user's own fields.
    pub fn fields(self) -> Map<String, Value> {
        self.entries().into_iter().map(|(name, node)| (name.to_owned(), node.json())).collect()
    }
}

/// A mapping whose keys have been checked against a fixed list.
pub struct Table<'a> {
    node: Node<'a>,
    known: Vec<(&'static str, Node<'a>)>,
    /// The keys that were suggested in place of unknown ones.
    misspelt: Vec<String>,
}

impl<'a> Table<'a> {
    /// Whether an unknown key has been reported as a likely misspelling of this one.
    pub fn is_misspelt(&self, key: &str) -> bool {
        self.misspelt.iter().any(|meant| meant == key)
    }

    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let found = self.known.iter().find(|(known, _)| *known == key);
        found.map(|(_, node)| *node).filter(|node| !node.is_null())
    }

    /// The value of a required key. Reports the key if it is missing.
    pub fn need(&self, key: &str) -> Option<Node<'a>> {
        let found = self.get(key);
        // A node that is not a mapping has already been reported, so do not report its keys too.
        if found.is_none() && !self.is_misspelt(key) && (self.node.is_map() || self.node.is_null())
        {
            self.node.error(format!("`{key}` is missing"), format!("add `{key}: …` here"));
        }
        found
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.text()
    }

    /// False when absent.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(Node::flag).unwrap_or(false)
    }

    pub fn items(&self, key: &str) -> Vec<Node<'a>> {
        self.get(key).map(Node::items).unwrap_or_default()
    }

    pub fn names(&self, key: &str) -> Vec<(String, Node<'a>)> {
        self.get(key).map(Node::names).unwrap_or_default()
    }

    pub fn entries(&self, key: &str) -> Vec<(&'a str, Node<'a>)> {
        self.get(key).map(Node::entries).unwrap_or_default()
    }

    pub fn fields(&self, key: &str) -> Map<String, Value> {
        self.get(key).map(Node::fields).unwrap_or_default()
    }
}

impl Node<'_> {
    pub fn matcher(self) -> Option<Matcher> {
        let hint = "a value is a literal, or a matcher such as `{$contains: ESC-7}`";
        Matcher::try_from(self.json()).map_err(|cause| self.error(cause, hint)).ok()
    }

    /// A map from fields to matchers.
    pub fn matchers(self) -> Matchers {
        let read = |(name, node): (&str, Node<'_>)| Some((name.to_owned(), node.matcher()?));
        self.entries().into_iter().filter_map(read).collect()
    }
}
