//! A tool as a worker has declared it.

use asof_gateway::{IDEMPOTENCY_KEY, ToolSpec};
use serde_json::{Map, Value};

pub(crate) struct Declared {
    pub(crate) spec: ToolSpec,
    pub(crate) writes: bool,
    pub(crate) side_effects: bool,
    /// The code has a parameter for the idempotency key.
    pub(crate) takes_key: bool,
}

impl Declared {
    pub(crate) fn for_code(&self, mut arguments: Map<String, Value>) -> Map<String, Value> {
        if !self.takes_key {
            arguments.shift_remove(IDEMPOTENCY_KEY);
        }
        arguments
    }
}
