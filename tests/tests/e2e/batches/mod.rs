//! `asof run`, with shell scripts for agents. These tests need `curl`.

mod agents_as_they_come;
#[cfg(target_os = "linux")]
mod confinement;
mod cues;
mod gates;
mod merge;
mod modes;
mod planning;
mod project;
mod resume;
mod statistics;
