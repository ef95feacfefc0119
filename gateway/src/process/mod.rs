//! Child processes, and the lines that they send.

pub(crate) mod child;
pub(crate) mod envelope;
pub(crate) mod lines;
