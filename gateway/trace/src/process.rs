//! How an agent's process was confined, and how it ended.

use serde::{Deserialize, Serialize};

/// The exit status or the signal of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

/// A process that was still alive at the end of its run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Killed {
    /// As the agent saw it, which in a PID namespace is not as the host did.
    pub pid: u32,
    /// The short name only: arguments may hold secrets.
    pub command: String,
}

/// What is kept of an agent's process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessReport {
    /// `None` if the agent had to be killed.
    pub exit: Option<Exit>,
    pub stdout: String,
    pub stderr: String,
    pub killed: Vec<Killed>,
    pub routes: Routes,
}

/// Which routes a run's confinement closed. Every route is in exactly one of the lists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Routes {
    pub confinement: String,
    pub closed: Vec<String>,
    pub open: Vec<String>,
}
