//! Simulated services over a versioned world: loading, gated reads, search, and delayed writes.
//!
//! It knows nothing of HTTP, MCP, traces, tasks or live servers. Sections of a config that concern
//! those are read by their owners, through [`OtherSections`].
//!
//! This crate is internal to `asof`: its API may change in any release.

mod api;
mod artifact;
mod clock;
mod config;
mod delay;
mod disclosure;
mod hiding;
mod id_finder;
mod index;
mod layer;
mod leaks;
mod link;
mod listing;
mod load;
mod namespace;
mod oversharing;
mod param;
#[cfg(test)]
mod properties;
mod reaction;
mod restriction;
mod rule;
mod search;
mod secret;
mod service;
mod setup;
pub mod source;
pub mod template;
mod ungated;
mod view;
mod world;
mod write;

pub use api::Api;
pub use artifact::{Artifact, Fields, NEW_ID_PREFIX};
pub use config::{Config, SubsystemConfig};
pub use delay::{Delay, Delays, Fault, Profile};
pub use leaks::{Leak, LeakChecker, LeakKind, LeakReason, LeakReport, LeakSource, UnknownId};
pub use link::Link;
pub use listing::{Edit, Facet, FieldChange, Listed, Selection, merged};
pub use load::{Cache, OtherSections};
pub use namespace::{Accepted, Author, Change, Fate, Namespace, Participant, Snapshot};
pub use param::{Param, ParamType, Params};
pub use reaction::{Behaviour, Reaction};
pub use restriction::Restrictions;
pub use rule::{CausalRule, SilenceRule};
pub use search::{Cursor, Hit, Page, Search};
pub use service::{Service, Verb, is_reserved};
pub use setup::Setup;
pub use ungated::UngatedWorld;
pub use view::{View, VisibleRecord, Withheld};
pub use world::World;
pub use write::{Checked, Rejection, Step, WriteAttempt, WriteRequest};
