//! The state machine that the files under `stories/` define.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    error::{Result, SynthError},
    record::{FieldValues, RecordKind},
    staff::JobRole,
};

const STORIES: [&str; 6] = [
    include_str!("stories/engineering.yaml"),
    include_str!("stories/incidents.yaml"),
    include_str!("stories/office.yaml"),
    include_str!("stories/people.yaml"),
    include_str!("stories/sales.yaml"),
    include_str!("stories/support.yaml"),
];

/// The steps of all stories, by name.
pub(crate) struct StoryGraph(BTreeMap<String, StoryStep>);

/// One event, and what it does to its home record. Strings in it are templates.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoryStep {
    /// The event's type, where that is not the step's name.
    pub(crate) event: Option<String>,
    pub(crate) opens: Option<StartRate>,
    pub(crate) staffing: Option<StaffChange>,
    /// Parts in the story, such as `author`, each to be given to a person of this role.
    #[serde(default)]
    pub(crate) cast: BTreeMap<String, JobRole>,
    /// Texts to draw once, for the rest of the story.
    #[serde(default)]
    pub(crate) draw: FieldValues,
    /// The parts of those who take part in the event.
    pub(crate) by: Vec<String>,
    pub(crate) home: HomeRecord,
    #[serde(default)]
    pub(crate) set: FieldValues,
    /// Items to add to fields that are lists.
    #[serde(default)]
    pub(crate) append: FieldValues,
    /// The story's other records that the event refers to.
    #[serde(default)]
    pub(crate) about: Vec<RecordKind>,
    #[serde(default)]
    pub(crate) facts: FieldValues,
    /// At most one of these follows.
    #[serde(default)]
    pub(crate) next: Vec<Branch>,
    /// Each of these may follow as well.
    #[serde(default)]
    pub(crate) also: Vec<Branch>,
    /// Each of these may begin a story of its own, with a copy of this story's values.
    #[serde(default)]
    pub(crate) begins: Vec<Branch>,
}

/// How often a new story starts with this step, without another story causing it.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StartRate {
    pub(crate) per_person: f64,
    #[serde(default = "one")]
    pub(crate) every_days: u32,
}

/// Whether a step creates its event's home record, or revises the story's latest of that kind.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HomeRecord {
    New(RecordKind),
    Revised(RecordKind),
}

/// What a step does to the staff. It fills the placeholders `person` and `role`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StaffChange {
    Resign,
    Leave,
    Recruit,
    Join,
    Transfer,
}

/// A step that may follow another. Its chance does not depend on the people or the text of the
/// story, so neither hints at what follows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Branch {
    pub(crate) to: String,
    #[serde(default = "one")]
    pub(crate) chance: f64,
    /// The minimum and maximum delay, in working hours.
    pub(crate) hours: [f64; 2],
    /// The chance that it then comes too late for any rule.
    #[serde(default)]
    pub(crate) late: f64,
}

fn one<T: From<u8>>() -> T {
    T::from(1)
}

impl StoryGraph {
    pub(crate) fn built_in() -> Result<Self> {
        let steps = serde_saphyr::from_str(&STORIES.concat());
        steps.map(Self).map_err(|cause| SynthError::InvalidStories(cause.to_string()))
    }

    pub(crate) fn step(&self, name: &str) -> Result<&StoryStep> {
        self.0
            .get(name)
            .ok_or_else(|| SynthError::InvalidStories(format!("there is no step `{name}`")))
    }

    pub(crate) fn start_rates(&self) -> impl Iterator<Item = (&str, StartRate)> {
        self.0.iter().filter_map(|(name, step)| Some((name.as_str(), step.opens?)))
    }
}
