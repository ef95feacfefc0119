//! A task's `setup`: the records that it adds to the world, and the fields that it sets.

use std::sync::Arc;

use asof_policies::{ArtifactId, Instant, RunId, Viewpoint};

use crate::{
    Artifact, Step, View, World,
    id_finder::IdFinder,
    layer::{Layer, Layers, WritePlan},
    secret::SecretIndex,
};

/// What a task changes in its world before a run starts.
#[derive(Debug, Default)]
pub struct Setup {
    pub(crate) steps: Vec<SetupStep>,
    /// What the steps leave, with no write of any run. It also has the records that turns will create, so
    /// that the task can name them, and their secrets are known.
    pub(crate) layer: Layer,
    /// The world's own indexes do not know the records that it creates.
    pub(crate) indexes: Option<(SecretIndex, IdFinder)>,
}

/// What changes before one turn of a conversation. Each step stands with the id of its record.
#[derive(Clone, Debug, Default)]
pub struct TurnSetup(pub(crate) Vec<(Step, ArtifactId)>);

/// One item of a `setup`.
#[derive(Debug)]
pub(crate) enum SetupStep {
    Create(Arc<Artifact>),
    Update(Box<WritePlan>),
}

impl Setup {
    pub(crate) const NONE: Self = Self { steps: Vec::new(), layer: Layer::EMPTY, indexes: None };

    /// The world as a run of the task finds it.
    pub fn view<'a>(&'a self, world: &'a World, viewpoint: &'a Viewpoint) -> View<'a> {
        View { world, layer: Layers::of(&self.layer), setup: self, viewpoint }
    }

    /// The records that it and the task's turns create.
    pub fn records(&self) -> impl Iterator<Item = &Artifact> {
        self.layer.iter().filter_map(|(_, written)| written.added())
    }

    /// The record that it creates under this id.
    pub fn record(&self, id: &str) -> Option<&Artifact> {
        self.layer.get(id)?.added()
    }

    pub(crate) fn create(&mut self, artifact: Arc<Artifact>) {
        self.layer.add(&artifact, &RunId::from(""));
        self.steps.push(SetupStep::Create(artifact));
    }

    pub(crate) fn update(&mut self, plan: WritePlan, at: Instant) {
        self.layer.apply(&plan, &RunId::from(""), at);
        self.steps.push(SetupStep::Update(plan.into()));
    }
}
