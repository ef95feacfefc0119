//! The state machine, as the files under `stories/` spell it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Result, SynthError,
    record::{Fields, Kind},
    staff::Role,
};

const STORIES: [&str; 6] = [
    include_str!("stories/engineering.yaml"),
    include_str!("stories/incidents.yaml"),
    include_str!("stories/office.yaml"),
    include_str!("stories/people.yaml"),
    include_str!("stories/sales.yaml"),
    include_str!("stories/support.yaml"),
];

pub(super) struct Script(BTreeMap<String, Step>);

/// One event, and what it does to the record in which it is written down. Texts are templates.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    /// The event's type, where that is not the step's name.
    pub(super) event: Option<String>,
    pub(super) opens: Option<Opening>,
    pub(super) staffing: Option<Staffing>,
    /// Parts to give to people of these roles, for the rest of the story.
    #[serde(default)]
    pub(super) cast: BTreeMap<String, Role>,
    /// Texts to draw once, for the rest of the story.
    #[serde(default)]
    pub(super) draw: Fields,
    /// The parts of those who take part in the event.
    pub(super) by: Vec<String>,
    pub(super) home: Home,
    #[serde(default)]
    pub(super) set: Fields,
    /// Items to add to fields that are lists.
    #[serde(default)]
    pub(super) append: Fields,
    /// The story's other records that the event refers to.
    #[serde(default)]
    pub(super) about: Vec<Kind>,
    #[serde(default)]
    pub(super) facts: Fields,
    /// At most one of these follows.
    #[serde(default)]
    pub(super) next: Vec<Branch>,
    /// Each of these may follow as well.
    #[serde(default)]
    pub(super) also: Vec<Branch>,
    /// Each of these may begin a story of its own, which knows all that this one does.
    #[serde(default)]
    pub(super) begins: Vec<Branch>,
}

/// How often a story begins with this step by itself.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Opening {
    pub(super) per_person: f64,
    #[serde(default = "one")]
    pub(super) every_days: u32,
}

/// A story has one current record of each kind.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Home {
    New(Kind),
    Revised(Kind),
}

/// What a step does to the staff. The story knows the one concerned as `person`, in `role`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Staffing {
    Resign,
    Leave,
    Recruit,
    Join,
    Transfer,
}

/// No chance depends on who takes part or on what is said, so neither hints at what follows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Branch {
    pub(super) to: String,
    #[serde(default = "one")]
    pub(super) chance: f64,
    /// The least and the most working hours until then.
    pub(super) hours: [f64; 2],
    /// The chance that it then comes too late for any rule.
    #[serde(default)]
    pub(super) late: f64,
}

fn one<T: From<u8>>() -> T {
    T::from(1)
}

impl Script {
    pub(super) fn built_in() -> Result<Self> {
        let steps = serde_saphyr::from_str(&STORIES.concat());
        steps.map(Self).map_err(|cause| SynthError::Script(cause.to_string()))
    }

    pub(super) fn step(&self, name: &str) -> Result<&Step> {
        self.0.get(name).ok_or_else(|| SynthError::Script(format!("there is no step `{name}`")))
    }

    pub(super) fn openings(&self) -> impl Iterator<Item = (&str, Opening)> {
        self.0.iter().filter_map(|(name, step)| Some((name.as_str(), step.opens?)))
    }
}
