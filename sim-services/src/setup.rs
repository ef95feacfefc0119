//! A task's `setup`: the records that it adds to the world, and the fields that it sets.

use std::sync::Arc;

use asof_policies::{Instant, RunId, Viewpoint};

use crate::{
    Artifact, View, World,
    id_finder::IdFinder,
    layer::{Layer, Layers, WritePlan},
    secret::SecretIndex,
};

/// What a task changes in its world before a run starts.
#[derive(Debug, Default)]
pub struct Setup {
    pub(crate) steps: Vec<SetupStep>,
    /// What the steps leave, with no write of any run.
    pub(crate) layer: Layer,
    /// The world's own indexes do not know the records that it creates.
    pub(crate) indexes: Option<(SecretIndex, IdFinder)>,
}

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

    /// The records that it creates.
    pub fn records(&self) -> impl Iterator<Item = &Artifact> {
        self.steps.iter().filter_map(|step| match step {
            SetupStep::Create(artifact) => Some(&**artifact),
            SetupStep::Update(_) => None,
        })
    }

    /// The record that it creates under this id.
    pub fn record(&self, id: &str) -> Option<&Artifact> {
        self.layer.get(id)?.added()
    }

    pub(crate) fn create(&mut self, artifact: Artifact) {
        let artifact = Arc::new(artifact);
        self.layer.add(&artifact, &RunId::from(""));
        self.steps.push(SetupStep::Create(artifact));
    }

    pub(crate) fn update(&mut self, plan: WritePlan, at: Instant) {
        self.layer.apply(&plan, &RunId::from(""), at);
        self.steps.push(SetupStep::Update(plan.into()));
    }
}
