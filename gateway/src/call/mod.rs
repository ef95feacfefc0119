//! What a backend is given for one call, and what it gives back.

pub(crate) mod arguments;
pub(crate) mod backend;
pub(crate) mod context;
pub(crate) mod local;
pub(crate) mod memory;
pub(crate) mod reader;
pub(crate) mod reply;
pub(crate) mod rule_matcher;
pub(crate) mod shared;
pub(crate) mod tracer;
