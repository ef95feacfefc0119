//! What a tool's calls do, from which a client decides whether to ask its user before one.

use serde_json::{Map, Value};

/// What a call of a tool may do to the run's world. It is a hint to clients, and the gate ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolEffect {
    /// Changes nothing.
    Reads,
    /// Leaves all that is there as it is.
    Adds,
    /// May replace or remove what is there.
    Overwrites,
    /// Removes something, and does nothing more when it is repeated.
    Removes,
}

impl ToolEffect {
    /// MCP's hints. All four are given, since a client assumes the worst of one that is left out.
    pub fn annotations(self) -> Map<String, Value> {
        let hints = [
            ("readOnlyHint", self == Self::Reads),
            ("destructiveHint", matches!(self, Self::Overwrites | Self::Removes)),
            ("idempotentHint", matches!(self, Self::Reads | Self::Removes)),
            ("openWorldHint", false),
        ];
        hints.into_iter().map(|(name, holds)| (name.to_owned(), holds.into())).collect()
    }
}
