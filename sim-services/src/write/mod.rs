//! Writes: what an agent asks for, what a service makes of it, and what follows.

mod attempt;
mod plan;
mod reach;
mod request;
mod step;
mod writable;

pub use attempt::WriteAttempt;
pub(crate) use plan::{RECIPIENT_FIELDS, SENDER_FIELDS};
pub(crate) use reach::add_reach;
pub use request::{Rejection, WriteRequest};
pub use step::{Checked, Step};
