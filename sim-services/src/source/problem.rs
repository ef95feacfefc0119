//! A problem in a user's file: its place, its cause and a hint.

use std::{cell::RefCell, collections::BTreeMap, fmt, sync::Arc};

use serde::Serialize;

/// A file that is wrong throughout says enough with this many of each severity.
const MOST_KEPT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// Relative to the world's folder.
    pub file: Arc<str>,
    pub line: Option<u64>,
}

impl Place {
    pub fn file(file: &str) -> Self {
        Self { file: file.into(), line: None }
    }

    pub(crate) fn at_line(&self, line: u64) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub severity: Severity,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub hint: String,
}

/// Collects problems, so that one pass over a world reports all of them.
#[derive(Debug, Default)]
pub struct Problems {
    kept: RefCell<Vec<Problem>>,
    counts: RefCell<BTreeMap<Severity, usize>>,
}

impl Problems {
    pub fn error(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Error, place, message.into(), hint.into());
    }

    pub fn warn(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Warning, place, message.into(), hint.into());
    }

    /// For a hint that is dear to work out, and is not needed once warnings are only counted.
    pub(crate) fn warn_with(&self, place: &Place, message: String, hint: impl FnOnce() -> String) {
        let is_kept = self.count(Severity::Warning) < MOST_KEPT;
        self.warn(place, message, is_kept.then(hint).unwrap_or_default());
    }

    pub fn note(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Note, place, message.into(), hint.into());
    }

    pub fn add(&self, severity: Severity, place: &Place, message: String, hint: String) {
        let mut counts = self.counts.borrow_mut();
        let count = counts.entry(severity).or_default();
        *count += 1;
        if *count <= MOST_KEPT {
            self.kept.borrow_mut().push(Problem { severity, place: place.clone(), message, hint });
        }
    }

    /// How many were reported, kept or not.
    pub fn count(&self, severity: Severity) -> usize {
        self.counts.borrow().get(&severity).copied().unwrap_or(0)
    }

    /// Those kept, in the order of their files and lines.
    pub fn of(&self, severity: Severity) -> Vec<Problem> {
        let kept = self.kept.borrow();
        let mut found: Vec<_> = kept.iter().filter(|p| p.severity == severity).cloned().collect();
        found.sort_by(|a, b| a.place.cmp(&b.place));
        found
    }
}

/// The one of `known` that `written` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(written: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let written: String = written.chars().take(100).flat_map(char::to_lowercase).collect();
    let length = written.chars().count();
    let near = known.into_iter().filter_map(|name| {
        let (name, most) = (name.as_ref(), (name.as_ref().len() / 3).max(1));
        let distance = (name.chars().count().abs_diff(length) <= most)
            .then(|| strsim::osa_distance(&written, &name.to_lowercase()))?;
        (distance <= most).then(|| (distance, name.to_owned()))
    });
    near.min().map(|(_, name)| name)
}

/// Suggests the nearest of `known`, or lists them when none is near.
pub fn did_you_mean<S: AsRef<str>>(written: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    match nearest(written, &known) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => format!("choose from {}", listed(&known)),
    }
}

/// The names in backticks, cut short when there are many.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 20;
    let mut names = names.into_iter();
    let mut shown: Vec<_> =
        names.by_ref().take(MOST).map(|n| format!("`{}`", n.as_ref())).collect();
    if names.next().is_some() {
        shown.push("…".into());
    }
    shown.join(", ")
}
