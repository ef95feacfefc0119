//! Reads users' files, and tells them what is wrong and where. It also reads the definitions that need no
//! world: services, their parameters, delays and templates.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod delay;
mod files;
mod names;
mod param;
mod pattern;
mod problem;
#[cfg(test)]
mod properties;
mod rule;
pub mod service;
pub mod template;
mod tree;
mod yaml;

pub use delay::{Delay, Delays, Fault, Profile};
pub use files::*;
pub use names::{is_present, is_stray, walk};
pub use param::{Param, ParamType, Params};
pub use pattern::PATTERN_KEYS;
pub use problem::{Place, Problem, Problems, Severity, Skipped};
pub use rule::{CausalRule, SilenceRule};
pub use yaml::{Document, Node, Table};
