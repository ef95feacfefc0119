//! The gateway's part of a write's path: the gate's refusals, rules, idempotency and the trace.

pub(crate) mod idempotency;
pub(crate) mod writer;
