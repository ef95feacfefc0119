//! An application's databases. Their rows become a world's records, each run gets a copy of its own, and
//! the copy is compared row by row. The original is only ever read.
//!
//! It knows nothing of tasks or scores.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod cell;
mod config;
mod copy;
mod database;
mod engine;
mod ignore;
mod known;
mod load;
mod outline;
mod postgres;
mod scratch;
mod sqlite;
mod times;
mod world;

pub use engine::{Credentials, Exposure};
pub use outline::{ColumnOutline, Original, TableOutline};
pub use postgres::enter_if_janitor;
pub use world::WorldDatabases;
