//! Simulated services over a versioned world: loading, gated reads, search, and delayed writes.
//!
//! It knows nothing of HTTP, MCP or traces, and of tasks only the settings that a config holds for them.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod artifact;
mod chance;
mod clock;
mod config;
mod delay;
mod event;
pub mod import;
mod layer;
mod lazy;
mod load;
mod matcher;
mod namespace;
mod param;
#[cfg(test)]
mod properties;
mod rule;
mod search;
pub mod source;
pub mod synth;
pub mod template;
mod upstream;
pub mod value;
mod view;
mod world;
mod write;

pub use artifact::{Artifact, Fields, NEW_ID_PREFIX};
pub use chance::{Chance, Draws};
pub use clock::ClockKind;
pub use config::{Alias, Config, Quotas, SubsystemConfig};
pub use delay::{Delay, Delays, Fault, Profile, parse_duration};
pub use event::Event;
pub use lazy::Lazy;
pub use load::Cache;
pub use matcher::{Matcher, Matchers};
pub use namespace::{Baseline, Behaviour, Change, Namespace, Observation, Patch, Tenant, Watch};
pub use param::{Kind, Param, Params};
pub use rule::{CausalRule, Join, Rule, Selector, Sequel, SilenceRule};
pub use search::{Cursor, Hit, IndexError, Page, Query, Search, words};
pub use upstream::{Address, Mapping, Records, Upstream};
pub use view::{Gate, Seen, View, Withheld};
pub use world::World;
pub use write::{
    Action, Intent, OperationState, Reach, Reaction, Rejection, Service, Status, Verb,
};
