//! Reads a world, and has each section of its config read by the crate that it concerns.

use std::path::Path;

use asof_gateway::Alias;
use asof_live::Upstream;
use asof_sim_services::{Cache, UngatedWorld, source::Problems};
use asof_tasks::TaskConfig;

/// A world's records, and all that its config says.
pub(crate) struct WorldFiles {
    pub(crate) world: UngatedWorld,
    pub(crate) upstreams: Vec<Upstream>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) task_config: TaskConfig,
}

impl WorldFiles {
    pub(crate) fn load(folder: &Path, cache: Option<&Cache>, problems: &Problems) -> Option<Self> {
        let keys = [&[Alias::KEY, Upstream::KEY][..], &TaskConfig::KEYS].concat();
        let (world, (upstreams, aliases, task_config)) =
            UngatedWorld::load(folder, cache, problems, &keys, |sections| {
                (
                    Upstream::read_all(sections),
                    Alias::read_all(sections.table),
                    TaskConfig::read(sections.table, sections.policy()),
                )
            })?;
        Some(Self { world, upstreams, aliases, task_config })
    }
}
