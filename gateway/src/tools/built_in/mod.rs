//! The built-in tools, and those of the simulated services. Each call is served under the run's lock.

mod arguments;
mod backend;
pub(super) mod declarations;
mod operations;
mod reads;
mod reply;
mod writes;
