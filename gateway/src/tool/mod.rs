//! The tools of a world: the built-in ones, its services' verbs, and its aliases.

mod built_in;
mod request;

use std::sync::Arc;

use asof_policies::{Subsystem, Viewpoint, same_name};
use asof_sim_services::{
    Alias, Delays, Mapping, Param, Params, World,
    source::{CONFIG, Place, Problems, did_you_mean},
};
pub(crate) use request::Request;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Mode, live::Upstreams};

/// A tool as an agent is shown it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Map<String, Value>,
}

impl ToolSpec {
    /// An output schema is left out, since a rebuilt reply need not meet it.
    pub(crate) fn from_mcp(tool: &Value) -> Self {
        let text = |field: &str| tool[field].as_str().unwrap_or_default().to_owned();
        let mut input_schema = tool["inputSchema"].as_object().cloned().unwrap_or_default();
        forget_headers(&mut input_schema);
        Self { name: text("name"), description: text("description"), input_schema }
    }
}

/// An `x-mcp-header` is the upstream's demand of the gateway. Listed, it would be ours of the agent.
fn forget_headers(schema: &mut Map<String, Value>) {
    schema.shift_remove("x-mcp-header");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    let properties = properties.into_iter().flat_map(Map::values_mut);
    properties.filter_map(Value::as_object_mut).for_each(forget_headers);
}

#[derive(Clone, Debug)]
pub(crate) struct Tool {
    pub(crate) name: String,
    /// Its own name, unless it is an alias.
    pub(crate) stands_for: String,
    description: String,
    params: Params,
    does: Does,
    /// From the agent's name for an argument to ours.
    renames: Vec<(String, String)>,
    fixed: Map<String, Value>,
}

#[derive(Clone, Debug)]
enum Does {
    Brief,
    Fetch,
    Search,
    Submit,
    Create,
    Update,
    Delete,
    Verb { subsystem: Subsystem, verb: String },
    Live(Arc<Mapping>),
    GetOperation,
    CancelOperation,
    Wait,
}

impl Tool {
    fn new(name: &str, does: Does, description: &str, params: Vec<Param>) -> Self {
        Self {
            name: name.to_owned(),
            stands_for: name.to_owned(),
            description: description.to_owned(),
            params: Params(params),
            does,
            renames: Vec::new(),
            fixed: Map::new(),
        }
    }

    fn ours<'a>(&'a self, theirs: &'a str) -> &'a str {
        self.renames.iter().find(|(from, _)| from == theirs).map_or(theirs, |(_, to)| to)
    }

    /// From the budget, and from faults.
    pub(crate) fn is_exempt(&self) -> bool {
        matches!(self.does, Does::Brief | Does::Submit)
    }

    pub(crate) fn exists_in(&self, mode: Mode) -> bool {
        mode == Mode::Tools || self.is_exempt()
    }

    fn spec(&self, answer: &Param) -> ToolSpec {
        let mut params = self.params.clone();
        for param in &mut params.0 {
            if matches!(self.does, Does::Submit) && self.ours(&param.name) == answer.name {
                param.kind = answer.kind.clone();
            }
        }
        let input_schema = params.schema().as_object().cloned().unwrap_or_default();
        ToolSpec { name: self.name.clone(), description: self.description.clone(), input_schema }
    }
}

#[derive(Debug)]
pub struct Catalog(Vec<Tool>);

impl Catalog {
    pub fn of(world: &World, problems: &Problems) -> Self {
        let mut catalog = Self(built_in::tools());
        for (subsystem, config) in &world.config.subsystems {
            for verb in config.service.iter().flat_map(|service| &service.verbs) {
                catalog.add(built_in::verb(subsystem, verb), &Place::file(CONFIG), problems);
            }
        }
        for mapping in world.config.upstreams.iter().flat_map(|upstream| &upstream.tools) {
            let tool =
                Tool::new(&mapping.tool, Does::Live(Arc::new(mapping.clone())), "", Vec::new());
            catalog.add(tool, &mapping.place, problems);
        }
        for alias in &world.config.aliases {
            match catalog.alias(alias) {
                Ok(tool) => catalog.add(tool, &alias.place, problems),
                Err((message, hint)) => problems.error(&alias.place, message, hint),
            }
        }
        catalog.check_delays(&world.config.behaviour.delays, world, problems);
        catalog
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
        upstreams: &Upstreams,
        from: &Viewpoint,
        mode: Mode,
        answer: &Param,
    ) -> Vec<ToolSpec> {
        let simulates = world.config.upstreams.is_empty() || !world.artifacts().is_empty();
        let writes = simulates && world.subsystems().any(|subsystem| from.write(subsystem).is_ok());
        let is_listed = |tool: &&Tool| match &tool.does {
            Does::Submit => true,
            _ if mode != Mode::Tools => false,
            Does::Brief => true,
            Does::Fetch | Does::Search => simulates,
            Does::Verb { subsystem, .. } => from.write(subsystem).is_ok(),
            Does::Live(mapping) if mapping.writes() => from.write(&mapping.subsystem).is_ok(),
            Does::Live(mapping) => from.enter(&mapping.subsystem).is_ok(),
            _ => writes,
        };
        let spec =
            |tool: &Tool| upstreams.spec(&tool.name).cloned().unwrap_or_else(|| tool.spec(answer));
        self.0.iter().filter(is_listed).map(spec).collect()
    }

    fn add(&mut self, tool: Tool, place: &Place, problems: &Problems) {
        // The narrowest of what MCP, OpenAI and Anthropic allow.
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        let name = &tool.name;
        let is_portable = (1..=64).contains(&name.len()) && name.chars().all(allowed);
        // A live tool keeps the name that its server gave it.
        if !is_portable && !matches!(tool.does, Does::Live(_)) {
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
        let originals = || {
            self.0
                .iter()
                .filter(|tool| tool.name == tool.stands_for && !matches!(tool.does, Does::Live(_)))
        };
        let target = originals().find(|tool| tool.name == alias.tool).ok_or_else(|| {
            let hint = did_you_mean(&alias.tool, originals().map(|tool| &tool.name));
            (format!("there is no tool `{}`", alias.tool), hint)
        })?;
        let mut named = alias.renames.iter().map(|(_, ours)| ours).chain(alias.fixed.keys());
        if let Some(unknown) = named.find(|name| target.params.get(name).is_none()) {
            let hint = did_you_mean(unknown, target.params.names());
            return Err((format!("`{}` has no argument `{unknown}`", target.name), hint));
        }
        let (fixed, mut free): (Vec<_>, Vec<_>) = target
            .params
            .0
            .iter()
            .cloned()
            .partition(|param| alias.fixed.contains_key(&param.name));
        for param in &mut free {
            if let Some((theirs, _)) = alias.renames.iter().find(|(_, ours)| *ours == param.name) {
                param.name.clone_from(theirs);
            }
        }
        let fixed = Params(fixed).accept(&alias.fixed);
        Ok(Tool {
            name: alias.name.clone(),
            description: alias.description.clone().unwrap_or_else(|| target.description.clone()),
            params: Params(free),
            renames: alias.renames.clone(),
            fixed: fixed.map_err(|cause| (cause, "correct it under `fixed`".into()))?,
            ..target.clone()
        })
    }
}
