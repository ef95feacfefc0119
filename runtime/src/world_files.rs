//! Reads a world, and has each section of its config read by the crate that it concerns.

use std::path::Path;

use asof_gateway::{Alias, ToolList, WorldToolLists};
use asof_live::Upstream;
use asof_sim_services::{Cache, UngatedWorld, source::Problems};
use asof_tasks::TaskConfig;
use asof_toolsets::{EnvironmentConfig, ToolsetConfig};

/// A world's records, and all that its config says.
pub(crate) struct WorldFiles {
    pub(crate) world: UngatedWorld,
    pub(crate) upstreams: Vec<Upstream>,
    pub(crate) toolsets: Vec<ToolsetConfig>,
    pub(crate) environment: Option<EnvironmentConfig>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) lists: WorldToolLists,
    pub(crate) task_config: TaskConfig,
}

impl WorldFiles {
    pub(crate) fn load(folder: &Path, cache: Option<&Cache>, problems: &Problems) -> Option<Self> {
        let keys = [
            &[Alias::KEY, Upstream::KEY, ToolsetConfig::KEY, EnvironmentConfig::KEY, ToolList::KEY]
                [..],
            &TaskConfig::KEYS,
        ]
        .concat();
        let (world, (upstreams, toolsets, environment, aliases, lists, task_config)) =
            UngatedWorld::load(folder, cache, problems, &keys, |sections| {
                let table = sections.table;
                (
                    Upstream::read_all(sections),
                    ToolsetConfig::read_all(table, folder),
                    EnvironmentConfig::read(sections),
                    Alias::read_all(table),
                    WorldToolLists::read(table),
                    TaskConfig::read(table, sections.policy()),
                )
            })?;
        refuse_restrictions_of_live_records(&world, &upstreams, problems);
        Some(Self { world, upstreams, toolsets, environment, aliases, lists, task_config })
    }
}

/// The gate knows only the id, time and audience of a live server's record, so it could not enforce them.
fn refuse_restrictions_of_live_records(
    world: &UngatedWorld,
    upstreams: &[Upstream],
    problems: &Problems,
) {
    for (subsystem, place) in world.config.restrictions.subsystems() {
        let serves = |upstream: &&Upstream| {
            upstream.tools.iter().any(|tool| tool.subsystem.as_ref() == Some(subsystem))
        };
        if let Some(Upstream { name, .. }) = upstreams.iter().find(serves) {
            let message =
                format!("`where` and `hide` cannot apply to `{subsystem}`, which `{name}` serves");
            problems.error(
                place,
                message,
                "limit a live server's records with `visible_to` in its mapping",
            );
        }
    }
}
