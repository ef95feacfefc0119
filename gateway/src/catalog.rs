//! The tools of a world: the built-in ones, its services' verbs, those of other backends, and aliases.

use std::collections::BTreeSet;

use asof_data::did_you_mean;
use asof_policies::{Viewpoint, same_name};
use asof_sim_services::{
    Delays, Param, Params, World,
    source::{CONFIG, Place, Problems},
};
use asof_trace::Mode;

use crate::{Alias, Tool, ToolSpec, simulated};

/// Every tool that a run of one world can call.
pub struct Catalog(Vec<Tool>);

impl Catalog {
    /// `others` are the tools of further backends, each with the place that declares it.
    pub fn new(
        world: &World,
        others: Vec<(Tool, Place)>,
        aliases: &[Alias],
        problems: &Problems,
    ) -> Self {
        let mut catalog = Self(simulated::built_in_tools());
        let verbs = simulated::verb_tools(world).map(|tool| (tool, Place::file(CONFIG)));
        for (tool, place) in verbs.chain(others) {
            catalog.add(tool, &place, problems);
        }
        for alias in aliases {
            match catalog.alias(alias) {
                Ok(tool) => {
                    if let Some(message) = dropped_argument(alias, &tool) {
                        problems.unsound(
                            &alias.place,
                            message,
                            "give each argument one name, or one fixed value",
                        );
                    }
                    catalog.add(tool, &alias.place, problems);
                }
                Err((message, hint)) => problems.error(&alias.place, message, hint),
            }
        }
        catalog.check_delays(&world.config.behaviour.delays, world, problems);
        catalog
    }

    /// Whether an outside service serves the tool.
    pub fn is_external(&self, name: &str) -> bool {
        self.get(name).is_some_and(|tool| tool.params.is_none())
    }

    /// Reports each profile that is named after nothing.
    pub fn check_delays(&self, delays: &Delays, world: &World, problems: &Problems) {
        let known = || self.names().chain(world.subsystems().map(|s| &**s)).chain(["default"]);
        for (name, place) in delays.names().filter(|(name, _)| !known().any(|k| same_name(k, name)))
        {
            let message = format!("`{name}` is not a subsystem, a tool or `default`");
            problems.error(place, message, did_you_mean(name, known()));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|tool| tool.name.as_str())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Tool> {
        self.0.iter().find(|tool| tool.name == name)
    }

    /// The tools that a run is told of. A call of any other still meets the gate.
    pub(crate) fn listed(
        &self,
        world: &World,
        viewpoint: &Viewpoint,
        mode: Mode,
        answer: &Param,
    ) -> Vec<ToolSpec> {
        // Without tools, the brief has been given already.
        let is_offered = |tool: &&Tool| mode == Mode::Tools || tool.stands_for == simulated::SUBMIT;
        let listed = self
            .0
            .iter()
            .filter(is_offered)
            .filter(|tool| tool.backend.is_listed(world, viewpoint));
        listed.map(|tool| tool.spec(answer, world, viewpoint)).collect()
    }

    fn add(&mut self, tool: Tool, place: &Place, problems: &Problems) {
        // The narrowest of what MCP, OpenAI and Anthropic allow.
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        let name = &tool.name;
        let is_portable = (1..=64).contains(&name.len()) && name.chars().all(allowed);
        // A live tool keeps the name that its server gave it.
        if !is_portable && tool.params.is_some() {
            let hint = "a tool's name is up to 64 ASCII letters, digits, `_` and `-`";
            problems.error(place, format!("`{name}` cannot be a tool's name"), hint);
        } else if self.get(name).is_some() {
            problems.error(
                place,
                format!("there is already a tool `{name}`"),
                "choose another name",
            );
        } else {
            self.0.push(tool);
        }
    }

    fn alias(&self, alias: &Alias) -> Result<Tool, (String, String)> {
        let originals =
            || self.0.iter().filter(|tool| tool.name == tool.stands_for && tool.params.is_some());
        let target = originals().find(|tool| tool.name == alias.tool).ok_or_else(|| {
            let hint = did_you_mean(&alias.tool, originals().map(|tool| &tool.name));
            (format!("there is no tool `{}`", alias.tool), hint)
        })?;
        let params = target.params.clone().unwrap_or_default();
        let mut named = alias.renames.iter().map(|(_, ours)| ours).chain(alias.fixed.keys());
        if let Some(unknown) = named.find(|name| params.get(name).is_none()) {
            let hint = did_you_mean(unknown, params.names());
            return Err((format!("`{}` has no argument `{unknown}`", target.name), hint));
        }
        let (fixed, mut free): (Vec<_>, Vec<_>) =
            params.0.iter().cloned().partition(|param| alias.fixed.contains_key(&param.name));
        for param in &mut free {
            if let Some((theirs, _)) = alias.renames.iter().find(|(_, ours)| *ours == param.name) {
                param.name.clone_from(theirs);
            }
        }
        let fixed = Params(fixed).accept(&alias.fixed);
        Ok(Tool {
            name: alias.name.clone(),
            description: alias.description.clone().unwrap_or_else(|| target.description.clone()),
            params: Some(Params(free)),
            renames: alias.renames.clone(),
            fixed: fixed.map_err(|cause| (cause, "correct it under `fixed`".into()))?,
            ..target.clone()
        })
    }
}

/// How an alias would lose an argument that an agent gives it, if it would.
fn dropped_argument(alias: &Alias, tool: &Tool) -> Option<String> {
    let mut renamed = BTreeSet::new();
    for (theirs, ours) in &alias.renames {
        if alias.fixed.contains_key(ours) {
            return Some(format!("`{ours}` is fixed, so `{theirs}` would be ignored"));
        } else if !renamed.insert(ours) {
            return Some(format!("`{ours}` has two names, so `{theirs}` would be refused"));
        }
    }
    let mut names = BTreeSet::new();
    let twice = tool.params.iter().flat_map(Params::names).find(|name| !names.insert(*name))?;
    Some(format!("two arguments of `{}` would both be called `{twice}`", alias.name))
}
