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
mod disclosure;
mod hiding;
mod id_finder;
mod index;
mod layer;
mod leaks;
mod link;
mod listing;
mod load;
mod merge;
mod namespace;
mod oversharing;
mod presented;
mod reaction;
mod restriction;
mod search;
mod secret;
mod setup;
mod table;
mod ungated;
mod view;
mod world;
mod write;

pub use api::Api;
pub use artifact::{Artifact, Fields, NEW_ID_PREFIX};
pub use asof_source::{
    self as source, CausalRule, Delay, Delays, Fault, Param, ParamType, Params, Profile,
    SilenceRule,
    service::{self, Service, Verb, is_reserved},
    template,
};
pub use config::{Config, SubsystemConfig};
pub use leaks::{Leak, LeakChecker, LeakKind, LeakReason, LeakReport, LeakSource, UnknownId};
pub use link::Link;
pub use listing::{
    Among, Edit, Facet, FieldChange, Listed, Selection, comment_number, digest, imported_channel,
    merged, message_time, split_key,
};
pub use load::{Cache, OtherSections};
pub use namespace::{
    Accepted, Adopted, Author, Change, Fate, Interim, Namespace, Participant, Snapshot, Version,
};
pub use presented::Presented;
pub use reaction::{Behaviour, Reaction, Trigger};
pub use restriction::Restrictions;
pub use search::{Cursor, Hit, Page, Search};
pub use setup::{Setup, TurnSetup};
pub use table::{ColumnKind, Row, RowWrite, TableShape};
pub use ungated::UngatedWorld;
pub use view::{View, VisibleRecord, Withheld};
pub use world::World;
pub use write::{Checked, Rejection, Step, WriteAttempt, WriteRequest};
