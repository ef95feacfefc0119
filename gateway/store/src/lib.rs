//! The trace store: one SQLite file of hash-chained entries, the journal that redacts and numbers them,
//! and verification.
//!
//! It knows nothing of worlds or tools.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod bodies;
mod column;
mod database;
mod error;
mod file;
mod journal;
mod lineage;
mod merge;
mod outline;
mod records;
mod redact;
mod row;
mod verify;
mod writer;

pub use database::Database;
pub use error::StoreError;
pub use journal::{Journal, Receipt};
pub use outline::Outline;
pub use redact::{
    Echo, GradedFields, REDACTED, Redactor, is_credential, is_plain_value, is_secret_header,
    is_secret_parameter, keys_in_path,
};
pub use row::wall_clock;
pub use verify::{Tampering, Verification};
pub use writer::Store;
