//! A problem in a user's file: its place, its cause and a hint.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use serde::Serialize;

/// A file that is wrong throughout says enough with this many of each severity.
const MAX_KEPT_PROBLEMS: usize = 200;

/// How bad a problem is. Only an error keeps a world from being served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A file of a world, and perhaps a line in it.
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

    pub fn at_line(&self, line: u64) -> Self {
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

/// One thing that is wrong with a user's file.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub severity: Severity,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub hint: String,
}

/// A part of a world that was left out because of an error. Its absence is not reported as well.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    /// The record with this id.
    Record(String),
    /// Text that could not be read as far as an id, and so may hold any record.
    AnyRecord,
    Event,
    /// A role of this actor.
    RoleOf(String),
    /// A subsystem's service, and so its tools.
    Service,
}

/// Collects problems, so that one pass over a world reports all of them.
#[derive(Debug, Default)]
pub struct Problems {
    kept: RefCell<Vec<Problem>>,
    counts: RefCell<BTreeMap<Severity, usize>>,
    skipped: RefCell<BTreeSet<Skipped>>,
    is_strict: bool,
}

impl Problems {
    /// For `asof check`, to which what is [unsound](Self::unsound) is an error.
    pub fn strict() -> Self {
        Self { is_strict: true, ..Self::default() }
    }

    /// Reports what loads, but cannot work as it was meant to. Only a check refuses the
    /// whole world for it, so that its sound parts can still be used.
    pub fn unsound(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        let severity = if self.is_strict { Severity::Error } else { Severity::Warning };
        self.add(severity, place, message.into(), hint.into());
    }

    pub fn error(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Error, place, message.into(), hint.into());
    }

    pub fn warn(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Warning, place, message.into(), hint.into());
    }

    /// For a hint that is expensive to compute, and is not needed once warnings are only counted.
    pub fn warn_with(&self, place: &Place, message: String, hint: impl FnOnce() -> String) {
        let is_kept = self.count(Severity::Warning) < MAX_KEPT_PROBLEMS;
        self.warn(place, message, is_kept.then(hint).unwrap_or_default());
    }

    pub fn note(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Note, place, message.into(), hint.into());
    }

    fn add(&self, severity: Severity, place: &Place, message: String, hint: String) {
        let mut counts = self.counts.borrow_mut();
        let count = counts.entry(severity).or_default();
        *count += 1;
        if *count <= MAX_KEPT_PROBLEMS {
            self.kept.borrow_mut().push(Problem { severity, place: place.clone(), message, hint });
        }
    }

    /// Notes what an error that has been reported leaves out of the world.
    pub fn skip(&self, part: Skipped) {
        // Only after an error, so that no world is served because a report was held back.
        if self.count(Severity::Error) > 0 {
            self.skipped.borrow_mut().insert(part);
        }
    }

    pub fn has_skipped(&self, part: &Skipped) -> bool {
        self.skipped.borrow().contains(part)
    }

    /// Whether a record that the world lacks may be one that was skipped.
    pub fn may_have_skipped(&self, id: &str) -> bool {
        self.has_skipped(&Skipped::AnyRecord) || self.has_skipped(&Skipped::Record(id.into()))
    }

    /// Whether nothing was skipped.
    pub fn is_complete(&self) -> bool {
        self.skipped.borrow().is_empty()
    }

    /// Reports a reference to a record that the world lacks, unless an earlier error explains that.
    pub fn no_such_record(&self, place: &Place, id: &str, hint: &str) {
        if !self.may_have_skipped(id) {
            self.error(place, format!("there is no artifact `{id}`"), hint);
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
