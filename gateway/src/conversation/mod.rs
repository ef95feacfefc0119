//! The user whom an agent talks to: scripted turns, or a simulator.

pub(crate) mod talk;
pub(crate) mod transcript;
pub(crate) mod user;
