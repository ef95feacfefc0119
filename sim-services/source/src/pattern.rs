//! Reads a pattern of calls.

use asof_data::CallPattern;

use crate::{Node, Table};

/// The keys that a pattern may have.
pub const PATTERN_KEYS: [&str; 5] = ["tool", "args", "writes", "fields", "overshares"];

impl Node<'_> {
    pub fn call_pattern(self) -> Option<CallPattern> {
        self.call_pattern_in(&self.table(&PATTERN_KEYS))
    }

    /// For a node that has further keys. `table` is its own.
    pub fn call_pattern_in(self, table: &Table<'_>) -> Option<CallPattern> {
        let matchers = |node: Option<Node<'_>>| node.map(Node::matchers).unwrap_or_default();
        let overshares = table.flag("overshares");
        match PATTERN_KEYS.map(|key| table.get(key)) {
            [Some(tool), args, None, None, None] => {
                Some(CallPattern::Tool { tool: tool.text()?, args: matchers(args) })
            }
            [None, None, writes, fields, _] if writes.is_some() || overshares => {
                let subsystem = match writes.filter(|name| name.json() != true) {
                    Some(name) => Some(name.text()?.into()),
                    None => None,
                };
                Some(CallPattern::Write { subsystem, fields: matchers(fields), overshares })
            }
            _ => {
                let hint =
                    "write `{tool, args}`, `{writes, fields}` or `{writes, overshares: true}`";
                self.error("this is not a pattern of calls", hint);
                None
            }
        }
    }
}
