//! The tools of a world: the built-in ones, its services' verbs, those of other backends, and aliases.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use asof_data::{Lazy, did_you_mean};
use asof_policies::{Viewpoint, same_name};
use asof_sim_services::{
    Delays, Param, Params, World,
    source::{CONFIG, Place, Problems},
};
use asof_trace::{MESSAGE_USER, Mode, Workers};
use serde_json::Value;

use super::{
    built_in::declarations,
    cache::{CacheKey, ToolCache, ToolFormat, UserTools},
};
use crate::{
    application::databases::Databases,
    conversation::{talk, user::UserModels},
    environment::Environment,
    grader::Grader,
    tools::alias::Alias,
    tools::effect::ToolEffect,
    tools::list::{ToolList, WorldToolLists},
    tools::portable,
    tools::rest::RestApi,
    tools::spec::ToolSpec,
    tools::tool::Tool,
};

/// What a world's config and its other backends add to the built-in tools.
#[derive(Default)]
pub struct Additions {
    /// Each with the place that declares it.
    pub tools: Vec<(Tool, Place)>,
    pub grader: Option<Arc<dyn Grader>>,
    /// Their routes are among `tools`.
    pub apis: Vec<Arc<dyn RestApi>>,
    pub aliases: Vec<Alias>,
    pub lists: WorldToolLists,
    pub has_toolsets: bool,
    /// The world has tools of its own, which the generic write tools would get round.
    pub hides_generic_writes: bool,
    pub environment: Option<Arc<dyn Environment>>,
    /// The application's own, which only rules and reactions name.
    pub app_tools: Vec<(String, Place)>,
    pub databases: Option<Arc<dyn Databases>>,
    pub user_models: Option<Arc<dyn UserModels>>,
}

/// Every tool that a run of one world can call, and its checks in code.
pub struct Catalog {
    tools: Vec<Tool>,
    apis: Vec<Arc<dyn RestApi>>,
    grader: Option<Arc<dyn Grader>>,
    cache: ToolCache,
    lists: WorldToolLists,
    has_toolsets: bool,
    hides_generic_writes: bool,
    environment: Option<Arc<dyn Environment>>,
    app_tools: Vec<String>,
    databases: Option<Arc<dyn Databases>>,
    user_models: Option<Arc<dyn UserModels>>,
}

impl Catalog {
    pub fn new(world: &World, additions: Additions, problems: &Problems) -> Self {
        let Additions {
            tools: others,
            grader,
            apis,
            aliases,
            lists,
            has_toolsets,
            hides_generic_writes,
            environment,
            app_tools,
            databases,
            user_models,
        } = additions;
        let mut catalog = Self {
            tools: declarations::built_in_tools(),
            grader,
            cache: ToolCache::default(),
            apis,
            lists,
            has_toolsets,
            hides_generic_writes,
            environment,
            app_tools: app_tools.iter().map(|(name, _)| name.clone()).collect(),
            databases,
            user_models,
        };
        if catalog.environment.is_some() {
            catalog.tools.retain(|tool| {
                tool.is_exempt || declarations::OPERATION_TOOLS.contains(&&*tool.name)
            });
        }
        let verbs = declarations::verb_tools(world).map(|tool| (tool, Place::file(CONFIG)));
        for (tool, place) in verbs.chain(others) {
            catalog.add(tool, &place, problems);
        }
        // A world may have a tool of its own under this name.
        if catalog.get(MESSAGE_USER).is_none() && aliases.iter().all(|one| one.name != MESSAGE_USER)
        {
            catalog.tools.push(talk::tool());
        }
        for alias in &aliases {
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
        for (name, place) in app_tools.iter().filter(|(name, _)| catalog.get(name).is_some()) {
            let hint =
                "its calls would be counted twice: rename the world's tool, or leave this one out";
            problems.error(place, format!("the world has a tool `{name}` too"), hint);
        }
        catalog.check_delays(&world.config.behaviour.delays, world, problems);
        catalog.lists.all().for_each(|list| catalog.check_list(list, problems));
        catalog
    }

    /// Reports each name that is no tool's.
    pub fn check_list(&self, list: &ToolList, problems: &Problems) {
        let is_api = |name| self.tools.iter().any(|tool| tool.api.as_deref() == Some(name));
        for (name, place) in
            list.entries().filter(|(name, _)| self.get(name).is_none() && !is_api(*name))
        {
            problems.error(
                place,
                format!("there is no tool `{name}`"),
                did_you_mean(name, self.names()),
            );
        }
    }

    pub(crate) fn apis(&self) -> &[Arc<dyn RestApi>] {
        &self.apis
    }

    pub fn api_names(&self) -> impl Iterator<Item = &str> {
        self.apis.iter().map(|api| api.name())
    }

    pub fn api(&self, name: &str) -> Option<&dyn RestApi> {
        self.apis.iter().find(|api| api.name() == name).map(|api| &**api)
    }

    /// Where that API lies under a run's URL, as [`RestApi::base`] writes it.
    pub fn api_base(&self, name: &str) -> Option<&str> {
        self.api(name).map(RestApi::base)
    }

    /// False if a tool of the world's has taken the name of the one that reaches a user.
    pub fn can_talk(&self) -> bool {
        self.get(MESSAGE_USER).is_some_and(|tool| tool.needs_user)
    }

    pub fn app_tools(&self) -> &[String] {
        &self.app_tools
    }

    pub fn databases(&self) -> Option<&Arc<dyn Databases>> {
        self.databases.as_ref()
    }

    pub fn user_models(&self) -> Option<Arc<dyn UserModels>> {
        self.user_models.clone()
    }

    pub fn environment(&self) -> Option<&dyn Environment> {
        self.environment.as_deref()
    }

    /// How runs have the processes of the world's code, if it has any.
    pub(crate) fn workers(&self, of_toolsets: Workers) -> Option<Workers> {
        let of_environment = self.environment.as_ref().map(|_| Workers::Own);
        of_environment.or(self.has_toolsets.then_some(of_toolsets))
    }

    pub fn check_names(&self) -> impl Iterator<Item = &str> {
        self.grader.iter().flat_map(|grader| grader.checks())
    }

    pub(crate) fn grader(&self) -> Option<Arc<dyn Grader>> {
        self.grader.clone()
    }

    /// The list that applies to a run: its task's, else its role's, else the world's.
    pub(crate) fn list_for(
        &self,
        of_task: Option<ToolList>,
        viewpoint: &Viewpoint,
    ) -> Option<ToolList> {
        of_task.or_else(|| self.lists.of_role(viewpoint.role()).cloned())
    }

    /// The tool, unless a run with this list is not offered it.
    pub(crate) fn offered(&self, name: &str, list: Option<&ToolList>) -> Option<&Tool> {
        self.get(name).filter(|tool| self.is_offered(tool, list))
    }

    fn is_offered(&self, tool: &Tool, list: Option<&ToolList>) -> bool {
        match list {
            _ if tool.is_exempt && tool.name == tool.stands_for => true,
            Some(list) => tool.api.iter().chain([&tool.name]).any(|name| list.contains(name)),
            None => {
                !(self.hides_generic_writes
                    && declarations::GENERIC_WRITES.contains(&tool.name.as_str()))
            }
        }
    }

    /// Whether a run of this viewpoint, in a task with this list, may call the tool.
    pub fn offers(&self, name: &str, of_task: Option<ToolList>, viewpoint: &Viewpoint) -> bool {
        self.offered(name, self.list_for(of_task, viewpoint).as_ref()).is_some()
    }

    /// Whether the tool is known to change nothing.
    pub fn only_reads(&self, name: &str) -> bool {
        self.get(name).is_some_and(|tool| tool.effect == Some(ToolEffect::Reads))
    }

    /// Whether an outside service serves the tool.
    pub fn is_external(&self, name: &str) -> bool {
        self.get(name).is_some_and(|tool| {
            tool.params.is_none() && (tool.api.is_none() || tool.effect.is_none())
        })
    }

    /// `None` if there is no such tool, or only an outside service knows them.
    pub fn argument_names(&self, tool: &str) -> Option<Vec<&str>> {
        Some(self.get(tool)?.params.as_ref()?.names().collect())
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
        self.tools.iter().map(|tool| tool.name.as_str())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The tool's own name, for one that [`Self::portable`] gave it. Any other is left as it is.
    pub(crate) fn own_name<'a>(&'a self, name: &'a str) -> &'a str {
        if self.get(name).is_some() {
            return name;
        }
        self.renames().into_iter().find(|(_, new)| new == name).map_or(name, |(own, _)| own)
    }

    /// A run's tools as a JSON array. `tools` gives them, if no run with this key has asked yet.
    pub(crate) fn described(
        &self,
        key: &CacheKey,
        tools: impl FnOnce() -> Vec<ToolSpec>,
    ) -> Lazy<Value> {
        self.cache.get(key, || {
            let describe = match key.format {
                ToolFormat::Plain => return (Lazy::new(&tools()), 1),
                ToolFormat::OpenAi => ToolSpec::for_openai,
                ToolFormat::Anthropic => ToolSpec::for_anthropic,
            };
            (Lazy::new(&Vec::from_iter(self.portable(tools()).iter().map(describe))), 1)
        })
    }

    /// The tools with names and schemas that the models' APIs accept.
    fn portable(&self, tools: Vec<ToolSpec>) -> Vec<ToolSpec> {
        let mut renames = self.renames();
        let portable = |tool: ToolSpec| ToolSpec {
            name: renames.remove(tool.name.as_str()).unwrap_or(tool.name),
            input_schema: portable::flattened(tool.input_schema),
            ..tool
        };
        tools.into_iter().map(portable).collect()
    }

    fn renames(&self) -> BTreeMap<&str, String> {
        let listable = self.tools.iter().filter(|tool| tool.api.is_none());
        portable::renames(&listable.map(|tool| tool.name.as_str()).collect::<Vec<_>>())
    }

    /// The tools that a run is told of. Without a list, its role decides, and a call of a tool
    /// that the role may not use still meets the gate.
    pub(crate) fn listed(
        &self,
        world: &World,
        viewpoint: &Viewpoint,
        mode: Mode,
        list: Option<&ToolList>,
        user: &UserTools,
        answer: &Param,
    ) -> Vec<ToolSpec> {
        // Without tools, the brief has been given already.
        let is_offered = |tool: &&Tool| {
            (mode == Mode::Tools || tool.stands_for == declarations::SUBMIT || tool.needs_user)
                && (user.has_user || !tool.needs_user)
                && !user.later.contains(&tool.name)
                && tool.api.is_none()
                && self.is_offered(tool, list)
        };
        let listed = self
            .tools
            .iter()
            .filter(is_offered)
            .filter(|tool| list.is_some() || tool.backend.is_listed(world, viewpoint));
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
            self.tools.push(tool);
        }
    }

    fn alias(&self, alias: &Alias) -> Result<Tool, (String, String)> {
        let originals = || {
            self.tools.iter().filter(|tool| tool.name == tool.stands_for && tool.params.is_some())
        };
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
            // An alias is offered to the agent, even if it stands for a route.
            api: None,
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
