//! How Slack and Jira write what a world holds as plain text and fields. An import reads by this one
//! description, and the simulated APIs read and write by it.
//!
//! This crate is internal to `asof`: its API may change in any release.

pub mod jira;
mod mentions;
pub mod slack;
