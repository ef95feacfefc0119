//! A live service, as a world's config describes it: where it is, and what its replies mean.

use std::{path::PathBuf, time::Duration};

use asof_policies::Subsystem;

use crate::source::Place;

#[derive(Clone, Debug)]
pub struct Upstream {
    pub name: String,
    pub address: Address,
    pub timeout: Duration,
    pub tools: Vec<Mapping>,
}

/// Any text in it may hold `${VARIABLES}`.
#[derive(Clone, Debug)]
pub enum Address {
    Command { words: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Url { url: String, headers: Vec<(String, String)> },
}

/// Each path is a JSON pointer.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub tool: String,
    pub subsystem: Subsystem,
    /// Where the reply holds its records. A write need not have any.
    pub records: Option<Records>,
    /// Into the arguments, for a write that changes a record.
    pub target: Option<String>,
    pub creates: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Records {
    /// To a list of records, or to one. The others point into a record.
    pub at: String,
    pub id: String,
    /// Without it, the horizon is not checked.
    pub timestamp: Option<String>,
    /// Without it, a record is for everyone.
    pub visible_to: Option<String>,
}

impl Mapping {
    pub fn writes(&self) -> bool {
        self.creates || self.target.is_some()
    }
}
