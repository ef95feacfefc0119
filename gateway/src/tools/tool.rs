//! A tool: its name, its parameters and the backend that serves it.

use std::sync::Arc;

use asof_policies::Viewpoint;
use asof_sim_services::{Param, Params, World};
use asof_trace::Mode;
use serde_json::{Map, Value};

use crate::{call::backend::Backend, tools::effect::ToolEffect, tools::spec::ToolSpec};

/// A tool that agents can call.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    /// Its own name, unless it is an alias.
    pub(crate) stands_for: String,
    pub(crate) description: String,
    /// `None` if an outside service checks the arguments, and describes the tool.
    pub(crate) params: Option<Params>,
    /// Its backend takes the arguments as they come. `params` then only names them.
    pub(crate) checks_own_arguments: bool,
    pub(crate) backend: Arc<dyn Backend>,
    /// `None` if it is not known.
    pub(crate) effect: Option<ToolEffect>,
    /// It exists in every mode, and meets neither the budget nor faults.
    pub(crate) is_exempt: bool,
    /// It exists only in a run that has a user.
    pub(crate) needs_user: bool,
    /// For a route: the name of its API.
    pub(crate) api: Option<String>,
    /// It stands for another party's host, to which every argument is disclosed, even if it is refused.
    pub(crate) is_third_party: bool,
    /// From the agent's name for an argument to ours.
    pub(crate) renames: Vec<(String, String)>,
    pub(crate) fixed: Map<String, Value>,
}

impl Tool {
    pub fn new(
        name: &str,
        description: &str,
        params: Vec<Param>,
        backend: impl Backend + 'static,
    ) -> Self {
        Self {
            description: description.to_owned(),
            params: Some(Params(params)),
            ..Self::external(name, backend)
        }
    }

    /// A tool that an outside service describes, and whose arguments it checks.
    pub fn external(name: &str, backend: impl Backend + 'static) -> Self {
        Self {
            name: name.to_owned(),
            stands_for: name.to_owned(),
            description: String::new(),
            params: None,
            checks_own_arguments: false,
            backend: Arc::new(backend),
            effect: None,
            is_exempt: false,
            needs_user: false,
            api: None,
            is_third_party: false,
            renames: Vec::new(),
            fixed: Map::new(),
        }
    }

    /// A route of a [`RestApi`](crate::RestApi). No run is told of it, and its backend checks its
    /// arguments. A `tools` list offers it under its own name, or under `api` with all the API's others.
    pub fn route(api: &str, name: &str, backend: impl Backend + 'static) -> Self {
        Self { api: Some(api.to_owned()), ..Self::external(name, backend) }
    }

    /// Makes it a [route](Self::route) of an API that stands for another party's host.
    pub fn at_third_party(self, api: &str) -> Self {
        Self { api: Some(api.to_owned()), is_third_party: true, ..self }
    }

    /// Tells MCP clients what its calls do, and that they reach nothing outside the run's world.
    pub fn with_effect(self, effect: ToolEffect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    /// Leaves it to the backend to check the arguments, as a benchmark's own runner would.
    pub fn checking_own_arguments(self) -> Self {
        Self { checks_own_arguments: true, ..self }
    }

    pub(crate) fn exists_in(&self, mode: Mode) -> bool {
        mode == Mode::Tools || self.is_exempt
    }

    /// The arguments in their declared types, and under the backend's names for them.
    pub(crate) fn accept(&self, arguments: &Value) -> Result<Map<String, Value>, String> {
        let given = arguments.as_object().ok_or("the arguments must be a JSON object")?;
        Ok(self.with_our_names(match &self.params {
            Some(params) if !self.checks_own_arguments => params.accept(given)?,
            _ => given.clone(),
        }))
    }

    /// An alias's arguments as the tool that it stands for takes them.
    pub(crate) fn with_our_names(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        if self.name == self.stands_for {
            return arguments;
        }
        let renamed =
            arguments.into_iter().map(|(name, value)| (self.our_name(&name).to_owned(), value));
        renamed.chain(self.fixed.clone()).collect()
    }

    /// The reverse of [`Self::with_our_names`].
    pub(crate) fn with_its_names(&self, arguments: &Map<String, Value>) -> Map<String, Value> {
        let given = |name: &str| Some((name.into(), arguments.get(self.our_name(name))?.clone()));
        self.params.iter().flat_map(Params::names).filter_map(given).collect()
    }

    /// `answer` is the run's own argument of `submit_answer`.
    pub(crate) fn spec(&self, answer: &Param, world: &World, viewpoint: &Viewpoint) -> ToolSpec {
        self.backend.spec().filter(|_| self.name == self.stands_for).unwrap_or_else(|| {
            let mut params = self.params.clone().unwrap_or_default();
            for param in params
                .0
                .iter_mut()
                .filter(|param| self.is_exempt && self.our_name(&param.name) == answer.name)
            {
                param.kind = answer.kind.clone();
            }
            for param in &mut params.0 {
                if let Some(note) =
                    self.backend.param_note(self.our_name(&param.name), world, viewpoint)
                {
                    param.description = format!("{} {note}", param.description);
                }
            }
            let input_schema = params.schema().as_object().cloned().unwrap_or_default();
            ToolSpec {
                name: self.name.clone(),
                description: self.description.clone(),
                input_schema,
                annotations: self.effect.map(ToolEffect::annotations),
            }
        })
    }

    fn our_name<'a>(&'a self, theirs: &'a str) -> &'a str {
        self.renames.iter().find(|(from, _)| from == theirs).map_or(theirs, |(_, to)| to)
    }
}
