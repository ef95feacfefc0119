//! The `environment` of a config.

use asof_gateway::ENVIRONMENT_ACTOR;
use asof_sim_services::OtherSections;
use serde_json::{Map, Value};

use crate::ToolsetConfig;

const MAX_WORKERS: usize = 64;
/// The sections that say more about records, or that bring tools of another kind.
const EXCLUDED_KEYS: [&str; 4] = [ToolsetConfig::KEY, "upstreams", "subsystems", "reactions"];

/// The program that serves a world's environment.
#[derive(Debug)]
pub struct EnvironmentConfig {
    pub(super) program: ToolsetConfig,
    pub(super) options: Map<String, Value>,
    /// How many workers may work at once.
    pub(super) max_busy: Option<usize>,
}

impl EnvironmentConfig {
    /// The config's key.
    pub const KEY: &str = "environment";

    pub fn read(sections: &mut OtherSections<'_>) -> Option<Self> {
        let node = sections.table.get(Self::KEY)?;
        sections.declare_environment(ENVIRONMENT_ACTOR);
        for key in EXCLUDED_KEYS {
            if let Some(other) = sections.table.get(key) {
                let hint = "an environment has its own state and tools: keep one of the two";
                other.error(format!("`{key}` cannot stand beside `environment`"), hint);
            }
        }
        let table = node.table(&[&ToolsetConfig::KEYS[..], &["options", "workers"]].concat());
        let max_busy = table.get("workers").and_then(|node| {
            let count = node.count()?;
            if !(1..=MAX_WORKERS).contains(&count) {
                node.error("this is no number of workers", format!("write 1 to {MAX_WORKERS}"));
            }
            Some(count)
        });
        let program = ToolsetConfig::read(Self::KEY, node, &table, sections.folder)?;
        Some(Self {
            program: ToolsetConfig { is_environment: true, ..program },
            options: table.fields("options"),
            max_busy: max_busy.map(|count| count.clamp(1, MAX_WORKERS)),
        })
    }
}
