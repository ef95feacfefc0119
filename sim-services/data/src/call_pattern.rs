//! Which calls a rule, or a reaction, is about.

use asof_policies::Subsystem;
use serde::{Deserialize, Serialize};

use crate::Matchers;

/// A test of a call, or of the writes that it asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CallPattern {
    /// A call of this tool, or of an alias of it.
    Tool { tool: String, args: Matchers },
    /// A write by any tool. Without a subsystem, to any.
    Write { subsystem: Option<Subsystem>, fields: Matchers, overshares: bool },
}
