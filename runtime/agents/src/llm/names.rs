//! A live tool keeps its server's name, and MCP allows more in a name than the models' APIs do.

use std::collections::{BTreeMap, BTreeSet};

use asof_gateway::ToolSpec;

const MAX_NAME_CHARS: usize = 64;

/// Maps the model's name for a tool to the gateway's, where they differ.
pub(super) struct ToolNames(BTreeMap<String, String>);

impl ToolNames {
    /// Renames each tool that an API would refuse.
    pub(super) fn sanitize(tools: &mut [ToolSpec]) -> Self {
        let mut taken: BTreeSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        let mut renamed = BTreeMap::new();
        for tool in tools {
            let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            let stem: String = tool.name.chars().map(plain).take(MAX_NAME_CHARS).collect();
            if stem == tool.name {
                continue;
            }
            let mut name = stem.clone();
            for number in 2_usize.. {
                if taken.insert(name.clone()) {
                    break;
                }
                name = format!("{stem:.room$}_{number}", room = MAX_NAME_CHARS - 8);
            }
            renamed.insert(name.clone(), std::mem::replace(&mut tool.name, name));
        }
        Self(renamed)
    }

    pub(super) fn gateway_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }
}
