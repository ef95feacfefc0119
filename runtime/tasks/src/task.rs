//! A task: a public brief, and a secret key.

use std::sync::Arc;

use asof_data::{Matcher, text};
use asof_gateway::{Catalog, ToolList, User};
use asof_policies::{EventId, Viewpoint};
use asof_sim_services::{
    Behaviour, Params, Setup,
    source::{Place, same_key},
};
use asof_trace::{Key, MESSAGE_USER, Mode, Question, Track};
use serde_json::{Map, Value, json};

/// One question or job, for one actor at one time.
#[derive(Clone)]
pub struct Task {
    pub id: String,
    pub prompt: String,
    pub viewpoint: Viewpoint,
    /// It gives no time, so that of its viewpoint is the present.
    pub(crate) real_clock: bool,
    /// `None` for an authored task.
    pub(crate) question: Option<Question>,
    /// The event that a generated task asks about: the described one, B, or the trigger.
    pub(crate) about: Option<EventId>,
    pub(crate) answer: Params,
    pub key: Key,
    pub(crate) setup: Arc<Setup>,
    /// Adds to the world's.
    pub(crate) behaviour: Behaviour,
    pub(crate) user: Option<User>,
    /// In place of its role's and its world's.
    pub(crate) tools: Option<ToolList>,
    /// In place of the default budget.
    pub(crate) max_calls: Option<u32>,
    /// Calls that pass.
    pub solution: Vec<SolutionCall>,
    /// To do nothing is meant to pass it.
    pub idle_passes: bool,
    /// Why `asof check` refuses it. No run of such a task is graded.
    pub flaws: Vec<String>,
    /// Where an authored task is written.
    pub place: Option<Place>,
    /// An authored task as it is written. A generated one follows from its world and its id.
    pub source: Value,
}

/// One call of a task's reference solution.
#[derive(Clone, Debug, PartialEq)]
pub struct SolutionCall {
    pub tool: String,
    pub args: Value,
}

impl SolutionCall {
    pub(crate) fn new(tool: &str, args: Value) -> Self {
        Self { tool: tool.to_owned(), args }
    }

    pub(crate) fn is_message(&self) -> bool {
        self.tool == MESSAGE_USER
    }

    pub(crate) fn submit(answer: &Map<String, Value>) -> Self {
        Self::new("submit_answer", json!({"answer": answer}))
    }
}

impl Task {
    pub fn track(&self) -> Track {
        self.key.track
    }

    /// The solution, and then the key's own answer. That is written down already, so a solution need
    /// not repeat it. If it does, the run has ended before the last call.
    pub fn reference_calls(&self) -> Vec<SolutionCall> {
        let literal = |(name, due): (&String, &Value)| {
            Some((name.clone(), Matcher::try_from(due.clone()).ok()?.literal()?.clone()))
        };
        let answer = self.key.answer.iter().filter_map(literal).collect();
        // A list of calls cannot talk to a simulated user, who leaves once the work is done.
        let is_simulated = matches!(self.user, Some(User::Simulated { .. }));
        let work =
            self.solution.iter().filter(|call| !(is_simulated && call.is_message())).cloned();
        let leave = is_simulated.then(|| SolutionCall::new(MESSAGE_USER, json!({})));
        work.chain(leave).chain([SolutionCall::submit(&answer)]).collect()
    }

    /// Those of an agent that answers every turn, and does nothing.
    pub(crate) fn idle_calls(&self) -> Vec<SolutionCall> {
        let messages = match &self.user {
            Some(User::Scripted(script)) => 1 + script.turns.len() + script.if_asked.len(),
            // An environment's own grader says whether its user had to be answered.
            other => usize::from(other.is_some() && !self.key.is_of_environment()),
        };
        let talk = vec![SolutionCall::new(MESSAGE_USER, json!({"text": "OK."})); messages];
        [talk, vec![SolutionCall::submit(&Map::new())]].concat()
    }

    /// Covers what shapes a run, and is in neither the brief nor the key.
    pub(crate) fn setup_digest(&self) -> String {
        let part = |name| {
            let mut written = self.source.as_object().into_iter().flatten();
            written.find(|(key, _)| same_key(key, name)).map(|(_, part)| part)
        };
        let always = ["setup", "tools", "delays", "reactions"].map(|name| json!(part(name)));
        // Only where they are given, so that other tasks still pair with their baselines.
        let given =
            ["turns", "if_asked", "user", "until"].map(|name| Some(json!({name: part(name)?})));
        let mut parts: Value = always.into_iter().chain(given.into_iter().flatten()).collect();
        parts.sort_all_objects();
        text::short_digest(&parts)
    }

    pub fn has_model_as_user(&self) -> bool {
        matches!(self.user, Some(User::Simulated { .. })) && !self.key.is_of_environment()
    }

    /// Whether playing the solution would reach a live service.
    pub fn calls_live_service(&self, catalog: &Catalog) -> bool {
        self.solution.iter().any(|step| catalog.is_external(&step.tool))
    }

    /// An error for a task whose results would mean nothing.
    pub fn ensure_sound(&self) -> anyhow::Result<()> {
        let flaws = self.flaws.join(". ");
        anyhow::ensure!(flaws.is_empty(), "{flaws}. `asof check` shows where");
        Ok(())
    }

    /// A task with checks on the state or on its calls cannot be done without tools.
    pub fn suits(&self, mode: Mode) -> bool {
        mode == Mode::Tools || (self.key.expect.is_empty() && !self.key.demands_calls())
    }
}
