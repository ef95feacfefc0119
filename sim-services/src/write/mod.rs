//! Writes: what an agent asks for, what a service makes of it, and what follows.

mod plan;
mod reach;
mod request;
mod writable;

pub(crate) use reach::reach_of;
pub use request::{Rejection, WriteRequest};
