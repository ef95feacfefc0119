//! Who plays the user.

use std::{sync::Arc, time::Duration};

use asof_data::Matcher;
use asof_sim_services::TurnSetup;

use crate::{
    call::{backend::Execution, context::CallContext, reply::Reply},
    tools::cache::UserTools,
};

/// The user of one task.
#[derive(Clone)]
pub enum User {
    Scripted(Arc<Script>),
    Simulated { player: Arc<dyn SimulatedUser>, max_turns: usize },
}

/// A task's `turns` and `if_asked`. What is checked of them is in its key.
#[derive(Default)]
pub struct Script {
    pub turns: Vec<Turn>,
    /// What the user says, once, if a message of the agent's meets the matcher.
    pub if_asked: Vec<(Matcher, String)>,
}

/// What the user says next, and what happens before that.
#[derive(Default)]
pub struct Turn {
    pub say: String,
    pub after: Duration,
    pub setup: TurnSetup,
    /// The tools that the agent is told of only from this turn on.
    pub new_tools: Vec<String>,
}

/// Goes on with what the user says, or with `None` if the user leaves.
pub type Heard = Box<dyn FnOnce(Option<String>, &mut CallContext<'_>) -> Reply<Execution> + Send>;

/// A model, or an environment's code, that plays the user.
pub trait SimulatedUser: Send + Sync {
    /// `said` may be empty before the first turn. A failure is the harness's, and no fault of the agent.
    fn reply(&self, said: String, then: Heard, context: &mut CallContext<'_>) -> Reply<Execution>;
}

/// Has models play users.
pub trait UserModels: Send + Sync {
    /// With no `provider`, the model's name tells it. An error says that there is none of that name.
    fn user(
        self: Arc<Self>,
        provider: Option<&str>,
        model: String,
        goal: String,
    ) -> Result<Arc<dyn SimulatedUser>, String>;
}

impl User {
    /// What it means for a run's tools while this turn is open.
    pub(crate) fn tools(user: Option<&Self>, turn: usize) -> UserTools {
        let turns = if let Some(Self::Scripted(script)) = user { &script.turns[..] } else { &[] };
        let later = turns.iter().skip(turn).flat_map(|later| later.new_tools.iter().cloned());
        UserTools { has_user: user.is_some(), later: later.collect() }
    }
}
