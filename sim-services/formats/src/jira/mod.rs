//! Jira's system fields, and the Atlassian Document Format.

pub mod document;
mod fields;

pub use fields::{FIELDS, Field, SECURITY, Shape};
