//! Committed writes, as field patches over the immutable base.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use asof_data::{Action, Event};
use asof_policies::{ArtifactId, Instant, Member, RunId, Subsystem};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Artifact, World, listing::WrittenLists, merge::merged, restriction::HiddenFields};

/// The committed writes of a namespace, by record.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Layer {
    records: BTreeMap<ArtifactId, WrittenRecord>,
    #[serde(skip)]
    pub(crate) lists: WrittenLists,
}

/// The sum of the committed writes to one record.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct WrittenRecord {
    pub(crate) subsystem: Subsystem,
    /// Set for a record that the base does not have.
    pub(crate) origin: Option<Origin>,
    /// Set for a record that a task's `setup` created, with the run of that task. It counts as the base's.
    #[serde(skip)]
    added: Option<(Arc<Artifact>, RunId)>,
    /// `null` removes a field.
    pub(crate) patch: Map<String, Value>,
    /// Who set each field last.
    writers: BTreeMap<String, RunId>,
    /// When each field was last set.
    #[serde(skip)]
    set_at: BTreeMap<String, Instant>,
    /// Whether an agent has written to it, and not only reactions and a task's `setup`.
    #[serde(skip)]
    pub(crate) by_agent: bool,
    /// `None` for an added record that has had no write.
    pub(crate) updated: Option<Instant>,
    pub(crate) deleted_by: Option<RunId>,
    pub(crate) events: Vec<(Event, RunId)>,
}

/// When, and for whom, a run created a record.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Origin {
    pub(crate) at: Instant,
    /// `None` is everyone.
    pub(crate) audience: Option<Vec<Member>>,
}

impl Layer {
    pub(crate) const EMPTY: Self = Self { records: BTreeMap::new(), lists: WrittenLists::EMPTY };

    pub(crate) fn get(&self, id: &str) -> Option<&WrittenRecord> {
        self.records.get(id)
    }

    pub(crate) fn get_with_id(&self, id: &str) -> Option<(&ArtifactId, &WrittenRecord)> {
        self.records.get_key_value(id)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&ArtifactId, &WrittenRecord)> {
        self.records.iter()
    }

    /// Takes the place of any record with its id, which an earlier run of a shared layer may have left.
    pub(crate) fn add(&mut self, artifact: &Arc<Artifact>, by: &RunId) {
        let added = Some((artifact.clone(), by.clone()));
        self.records.insert(
            artifact.id.clone(),
            WrittenRecord { added, ..WrittenRecord::new(&artifact.subsystem) },
        );
    }

    pub(crate) fn apply(&mut self, plan: &WritePlan, by: &RunId, at: Instant) {
        let is_deleted = |written: &WrittenRecord| written.deleted_by.is_some();
        if plan.action == Action::Create && self.get(&plan.target).is_some_and(is_deleted) {
            self.records.remove(&plan.target);
        }
        let written = self.records.entry(plan.target.clone()).or_insert_with(|| WrittenRecord {
            origin: (plan.action == Action::Create)
                .then(|| Origin { at, audience: plan.audience.clone() }),
            ..WrittenRecord::new(&plan.subsystem)
        });
        written.updated = Some(at);
        written.by_agent |= plan.by_agent;
        written.deleted_by = (plan.action == Action::Delete).then(|| by.clone());
        for (name, value) in plan.fields.iter().chain(&plan.stamps) {
            match (written.patch.get_mut(name), value) {
                (Some(Value::Array(list)), Value::Array(items))
                    if plan.appended.contains(name) && !plan.stamps.contains_key(name) =>
                {
                    list.extend_from_slice(items);
                }
                _ => drop(written.patch.insert(name.clone(), value.clone())),
            }
            written.writers.insert(name.clone(), by.clone());
            written.set_at.insert(name.clone(), at);
        }
        written.events.extend(plan.event.iter().map(|event| (event.clone(), by.clone())));
    }

    /// Applies a write to this layer's own copy of a record that `below` may hold.
    pub(crate) fn apply_over(
        &mut self,
        below: Layers<'_>,
        plan: &WritePlan,
        by: &RunId,
        at: Instant,
    ) {
        if let Some(written) = below.get(&plan.target) {
            self.records.entry(plan.target.clone()).or_insert_with(|| written.clone());
        }
        self.apply(plan, by, at);
    }

    /// Lets the revisions after `from` and up to `to` take effect on the records that have had a write,
    /// whose fields would otherwise cover them. Gives the ids of those records.
    pub(crate) fn revise(&mut self, world: &World, from: Instant, to: Instant) -> Vec<ArtifactId> {
        let mut revised = Vec::new();
        for (id, written) in &mut self.records {
            let added = written.added.as_ref().map(|(artifact, _)| artifact.clone());
            let is_covered = written.origin.is_none() && written.updated.is_some();
            let artifact = world.artifact(id).or(added.as_deref()).filter(|_| is_covered);
            let history = artifact.map_or(&[][..], |artifact| artifact.history(to));
            for place in history.partition_point(|revision| revision.at <= from)..history.len() {
                let (earlier, revision) = (&history[..place], &history[place]);
                for (name, new) in revision.set.iter() {
                    let old = earlier.iter().rev().find_map(|earlier| earlier.set.get(name));
                    written.revise(name, old.unwrap_or(&Value::Null), new, revision.at);
                }
                written.updated = Some(revision.at);
                revised.push(id.clone());
            }
        }
        revised
    }

    /// Brings the lists up to a record that has changed. Only the layers that an API reads need it.
    pub(crate) fn list(&mut self, id: &ArtifactId, world: &World) -> Option<()> {
        self.lists.remove(id);
        let written = self.records.get(id).filter(|written| written.deleted_by.is_none())?;
        let api = world.config.subsystems.get(&written.subsystem)?.api?;
        let (base, setup) = (world.artifact(id), written.added());
        let origin = written.origin.as_ref().map(|origin| origin.at);
        let created = origin.or(base.or(setup).map(|artifact| artifact.created))?;
        self.lists.insert((api, base.is_none()), (id, created), &written.patch, setup);
        Some(())
    }

    pub(crate) fn remove(&mut self, id: &str) {
        self.records.remove(id);
        self.lists.remove(id);
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Subsystem) -> bool) {
        let dropped = self.records.extract_if(.., |_, written| !keep(&written.subsystem));
        dropped.for_each(|(id, _)| self.lists.remove(&id));
    }
}

/// The committed writes and, for a tool that is writing, those that it may build on.
#[derive(Clone, Copy)]
pub(crate) struct Layers<'a> {
    pub(crate) committed: &'a Layer,
    /// The agents' pending writes. Each of its records stands in the place of the committed one.
    pub(crate) pending: &'a Layer,
    /// The open change's own steps, which stand in the place of both.
    pub(crate) staged: &'a Layer,
}

impl<'a> Layers<'a> {
    pub(crate) fn of(committed: &'a Layer) -> Self {
        static NOTHING: Layer = Layer::EMPTY;
        Self { committed, pending: &NOTHING, staged: &NOTHING }
    }

    pub(crate) fn get(self, id: &str) -> Option<&'a WrittenRecord> {
        self.get_with_id(id).map(|(_, written)| written)
    }

    pub(crate) fn get_with_id(self, id: &str) -> Option<(&'a ArtifactId, &'a WrittenRecord)> {
        [self.staged, self.pending, self.committed]
            .into_iter()
            .find_map(|layer| layer.get_with_id(id))
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = (&'a ArtifactId, &'a WrittenRecord)> {
        let committed = self.committed.iter().filter(|(id, _)| self.pending.get(id).is_none());
        let below = committed.chain(self.pending.iter());
        below.filter(|(id, _)| self.staged.get(id).is_none()).chain(self.staged.iter())
    }
}

impl WrittenRecord {
    fn new(subsystem: &Subsystem) -> Self {
        Self {
            subsystem: subsystem.clone(),
            origin: None,
            added: None,
            patch: Map::new(),
            writers: BTreeMap::new(),
            set_at: BTreeMap::new(),
            by_agent: false,
            updated: None,
            deleted_by: None,
            events: Vec::new(),
        }
    }

    fn revise(&mut self, name: &str, old: &Value, new: &Value, at: Instant) {
        if old != new {
            self.set_at.insert(name.to_owned(), at);
        }
        self.patch.get_mut(name).into_iter().for_each(|own| *own = merged(old, new, own));
    }

    pub(crate) fn added(&self) -> Option<&Artifact> {
        self.added.as_ref().map(|(artifact, _)| &**artifact)
    }

    /// The time of the last write that left an event, or set a field which is not hidden.
    pub(crate) fn last_write(&self, hidden: &HiddenFields) -> Option<Instant> {
        let fields = self.set_at.iter().filter(|(name, _)| !hidden.contains(name));
        fields.map(|(_, at)| *at).chain(self.events.last().map(|(event, _)| event.at)).max()
    }

    /// The runs whose writes a reader of the whole record meets.
    pub(crate) fn writers(&self) -> BTreeSet<&RunId> {
        match &self.deleted_by {
            Some(run) => [run].into(),
            None => {
                let (events, added) =
                    (self.events.iter().map(|(_, by)| by), self.added.iter().map(|(_, by)| by));
                self.writers.values().chain(events).chain(added).collect()
            }
        }
    }

    /// The run whose write to one field is in force.
    pub(crate) fn writer_of(&self, field: &str) -> Option<&RunId> {
        self.deleted_by.as_ref().or_else(|| self.writers.get(field))
    }
}

/// A validated write, ready to be applied to a layer.
#[derive(Clone, Debug)]
pub(crate) struct WritePlan {
    pub(crate) action: Action,
    pub(crate) subsystem: Subsystem,
    pub(crate) target: ArtifactId,
    /// What the writer asked to change.
    pub(crate) fields: Map<String, Value>,
    /// Those of `fields` that hold only the items to add to a list that the layer has already.
    pub(crate) appended: BTreeSet<String>,
    /// What the service changes by itself.
    pub(crate) stamps: Map<String, Value>,
    pub(crate) audience: Option<Vec<Member>>,
    pub(crate) event: Option<Event>,
    /// It comes from an agent's call.
    pub(crate) by_agent: bool,
}

impl WritePlan {
    /// A change that no gate or service has a say in: a task's set-up, or a reaction.
    pub(crate) fn unchecked(
        action: Action,
        subsystem: Subsystem,
        target: ArtifactId,
        fields: Map<String, Value>,
    ) -> Self {
        Self {
            action,
            subsystem,
            target,
            fields,
            appended: BTreeSet::new(),
            stamps: Map::new(),
            audience: None,
            event: None,
            by_agent: false,
        }
    }
}
