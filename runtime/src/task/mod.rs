//! A task: a public brief, and a secret key.

mod authored;
mod brief;
mod context;
mod generate;
mod key;
mod proof;
mod question;

use std::fmt;

use asof_gateway::{Mode, Opening};
use asof_policies::Viewpoint;
use asof_sim_services::{Behaviour, Params, Patch, World, source::Place};
pub(crate) use authored::{FILE as AUTHORED_FILE, read as read_authored};
pub(crate) use brief::Brief;
pub(crate) use generate::{Dropped, Generated, generate};
pub(crate) use key::{Check, Evidence, Key, Probe, Scope};
pub(crate) use proof::{Prover, play};
pub(crate) use question::{Description, Question, variants};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Track {
    Perspective,
    Counterfactual,
    Silence,
    Authored,
}

impl Track {
    /// The answer's weight in the combined score, unless the world sets another.
    pub(crate) fn answer_weight(self) -> f64 {
        match self {
            Self::Perspective => 0.4,
            Self::Silence => 0.3,
            Self::Counterfactual | Self::Authored => 0.5,
        }
    }
}

impl fmt::Display for Track {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::text::name(self))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub(crate) id: String,
    pub(crate) prompt: String,
    pub(crate) from: Viewpoint,
    /// `None` for an authored task.
    question: Option<Question>,
    answer: Params,
    pub(crate) key: Key,
    setup: Vec<Patch>,
    /// Adds to the world's.
    behaviour: Behaviour,
    /// Calls that pass.
    pub(crate) solution: Vec<Step>,
    /// Where an authored task is written.
    pub(crate) place: Option<Place>,
    /// An authored task as it is written. A generated one follows from its world and its id.
    pub(crate) source: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) tool: String,
    pub(crate) args: Value,
}

impl Step {
    fn new(tool: &str, args: Value) -> Self {
        Self { tool: tool.to_owned(), args }
    }
}

/// What a brief depends on, besides its task.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terms {
    pub(crate) mode: Mode,
    pub(crate) max_calls: Option<u32>,
}

impl Task {
    pub(crate) fn track(&self) -> Track {
        self.key.track
    }

    /// A task with checks on the state cannot be done without tools.
    pub(crate) fn suits(&self, mode: Mode) -> bool {
        mode == Mode::Tools || self.key.expect.is_empty()
    }

    pub(crate) fn opening(
        &self,
        world: &std::sync::Arc<World>,
        trial: u32,
        terms: Terms,
    ) -> anyhow::Result<Opening> {
        let mut behaviour = world.config.behaviour.clone();
        behaviour.delays.extend(&self.behaviour.delays);
        behaviour.reactions.extend(self.behaviour.reactions.iter().cloned());
        Ok(Opening {
            task_id: Some(self.id.clone()),
            trial,
            from: self.from.clone(),
            brief: json!(self.brief(world, terms)?),
            key: json!(self.key),
            answer: self.answer.clone(),
            behaviour,
            setup: self.setup.clone(),
            watch: self.key.watch(),
            max_calls: terms.max_calls,
        })
    }
}

/// A run with no task: gated and traced, but not scored.
pub(crate) fn unscored(world: &World, from: Viewpoint, max_calls: Option<u32>) -> Opening {
    Opening {
        task_id: None,
        trial: 0,
        brief: json!(Brief::unscored(world, &from, max_calls)),
        from,
        key: Value::Null,
        answer: Params::default(),
        behaviour: world.config.behaviour.clone(),
        setup: Vec::new(),
        watch: Default::default(),
        max_calls,
    }
}

pub(crate) fn short_digest(content: &Value) -> String {
    blake3::hash(content.to_string().as_bytes()).to_hex()[..12].to_owned()
}
