//! Reads a world, and has each section of its config read by the crate that it concerns.

use std::path::Path;

use crate::agent_config::AgentConfig;
use asof_data::nearest;
use asof_databases::WorldDatabases;
use asof_gateway::{Alias, ToolList, WorldToolLists};
use asof_hosts::HostMap;
use asof_live::Upstream;
use asof_model::ModelConfig;
use asof_sim_services::{Cache, UngatedWorld, source::Problems};
use asof_tasks::TaskConfig;
use asof_toolsets::{EnvironmentConfig, ToolsetConfig};

/// A world's records, and all that its config says.
pub(crate) struct WorldFiles {
    pub(crate) world: UngatedWorld,
    pub(crate) sections: Sections,
}

/// The sections of a config that other crates read.
pub(crate) struct Sections {
    pub(crate) agent: AgentConfig,
    pub(crate) model: ModelConfig,
    pub(crate) hosts: Option<HostMap>,
    pub(crate) databases: Option<WorldDatabases>,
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
            &[AgentConfig::KEY, WorldDatabases::KEY, HostMap::KEY],
            &ModelConfig::KEYS,
            &TaskConfig::KEYS,
        ]
        .concat();
        let (world, mut sections) =
            UngatedWorld::load(folder, cache, problems, &keys, |sections| Sections {
                agent: AgentConfig::read(sections),
                model: ModelConfig::read(sections),
                hosts: HostMap::read(sections),
                databases: WorldDatabases::read(sections),
                upstreams: Upstream::read_all(sections),
                toolsets: ToolsetConfig::read_all(sections.table, folder),
                environment: EnvironmentConfig::read(sections),
                aliases: Alias::read_all(sections.table),
                lists: WorldToolLists::read(sections.table),
                task_config: TaskConfig::read(sections.table, sections.policy()),
            })?;
        sections.model.is_traced |= sections.hosts.is_some();
        refuse_restrictions_of_live_records(&world, &sections.upstreams, problems);
        refuse_misspelt_tables(&world, problems);
        Some(Self { world, sections })
    }
}

/// A role may name any subsystem. With a table's name misspelt, every write to that table would be a violation.
fn refuse_misspelt_tables(world: &UngatedWorld, problems: &Problems) {
    let config = &world.config;
    for (name, role) in &config.policy.roles {
        let is_table = |one: &&asof_policies::Subsystem| config.table(one).is_some();
        let unlisted = || {
            config
                .subsystems
                .keys()
                .filter(is_table)
                .filter(|table| !role.subsystems.contains(*table))
        };
        for listed in role.subsystems.iter().filter(|one| !is_table(one)) {
            let is_empty = || world.artifacts().iter().all(|record| record.subsystem != *listed);
            if let Some((meant, place)) =
                nearest(listed, unlisted()).filter(|_| is_empty()).zip(config.role_places.get(name))
            {
                problems.error(
                    place,
                    format!("there is no table `{listed}`"),
                    format!("did you mean `{meant}`?"),
                );
            }
        }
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
