//! Builds a change step by step, and gives the one view of what is pending.

use std::sync::Arc;

use asof_data::Action;
use asof_policies::{ArtifactId, GateMode, Instant};

use super::{
    change::{Author, Change, Draft, Operation, Reads},
    participant::Participant,
    state::Namespace,
};
use crate::{
    Checked, Rejection, Search, Step, View,
    api::FIRST_NEW_KEY,
    layer::{Layer, Layers, WritePlan},
};

impl Namespace {
    /// The caller lets only one change of a namespace be open at a time. To give it up, drop it.
    pub fn begin(&self, participant: &Arc<Participant>, author: Author) -> Change {
        let number =
            self.participants.get(&participant.ordinal).map_or(0, |state| state.writes) + 1;
        let last = self.queue.of(&participant.run, None).next_back();
        let last = last.filter(|_| matches!(author, Author::Elsewhere(_)));
        Change {
            author,
            participant: participant.clone(),
            handle: format!("op-{number}").into(),
            fresh: participant.fresh_id(number),
            steps: Vec::new(),
            draft: Draft::default(),
            builds_on: last.map(|(slot, _)| slot).into_iter().collect(),
            read: Reads {
                records: Default::default(),
                searches: Vec::new(),
                horizon: self.horizon(participant).clone(),
                as_system: false,
            },
        }
    }

    /// Adds a step, and gives the id of its record. One that is refused adds nothing.
    pub fn stage(&self, change: &mut Change, step: Step) -> Result<ArtifactId, Rejection> {
        self.stage_as(change, step, None)
    }

    /// The same, where a record that the step creates may have been given its id.
    pub(super) fn stage_as(
        &self,
        change: &mut Change,
        step: Step,
        id: Option<&ArtifactId>,
    ) -> Result<ArtifactId, Rejection> {
        let is_code = matches!(change.author, Author::Code);
        let key = step.project.as_ref().map(|project| (project, self.next_key(change, project)));
        let id = match (step.request.target().or(id), key, change.draft.created) {
            (Some(target), ..) => target.clone(),
            (None, Some((project, number)), _) => format!("{project}-{number}").into(),
            (None, None, 0) => change.fresh.clone(),
            (None, None, earlier) => format!("{}-{}", change.fresh, earlier + 1).into(),
        };
        if is_code {
            change.builds_on.extend(self.queue.latest_writers(&id));
        }
        let below = match change.author {
            Author::Client | Author::Code => self.accepted_layers(),
            _ => Layers::of(&self.layer),
        };
        let (mut draft, now) = (std::mem::take(&mut change.draft), self.now(&change.participant));
        let planned = self.plan(change, &mut draft, below, (&step, &id), now);
        if is_code {
            lay(&mut draft, below, &change.participant, now);
        }
        change.draft = draft;
        planned?;
        change.draft.keys.extend(key.map(|(project, number)| (project.clone(), number)));
        change.draft.created += usize::from(step.request.target().is_none());
        let set = step.request.fields().filter(|_| is_code && step.request.target().is_some());
        for name in set.into_iter().flat_map(|fields| fields.keys()) {
            change.read.records.entry((id.clone(), Some(name.clone()))).or_insert(self.accepted);
        }
        change.steps.push((step, id.clone()));
        Ok(id)
    }

    /// Notes that the change's code has read the record, or has found it missing.
    pub fn note_read(&self, change: &mut Change, id: &ArtifactId, system: bool) {
        change.read.as_system |= system;
        change.builds_on.extend(self.queue.latest_writers(id));
        change.read.records.entry((id.clone(), None)).or_insert(self.accepted);
    }

    /// The same for a search. What it did not find because of a pending write, the change builds on too.
    pub fn note_search(&self, change: &mut Change, search: Search, system: bool) {
        if self.queue.has_writers() {
            let committed = found(self.view_of(&change.participant, None, system), &search);
            change.builds_on.extend(committed.iter().flat_map(|id| self.queue.latest_writers(id)));
        }
        change.read.as_system |= system;
        change.read.searches.push((search, system, self.accepted));
    }

    /// With `pending`, the records as they will be once the agents' pending writes have committed. A write that is going to
    /// fail is among them, since nobody knows that yet.
    pub fn view_with<'a>(&'a self, participant: &'a Participant, pending: bool) -> View<'a> {
        let layers = if pending { self.accepted_layers() } else { Layers::of(&self.layer) };
        self.view_on(participant, layers, false)
    }

    /// What code reads: within its change if it has one, and as the actor unless `system`.
    pub fn view_of<'a>(
        &'a self,
        participant: &'a Participant,
        change: Option<&'a Change>,
        system: bool,
    ) -> View<'a> {
        let within =
            |open: &'a Change| Layers { staged: &open.draft.layer, ..self.accepted_layers() };
        self.view_on(participant, change.map_or(Layers::of(&self.layer), within), system)
    }

    /// Whether a pending write of the run creates the record.
    pub fn is_being_created(&self, participant: &Participant, id: &str) -> bool {
        let first = self.queue.writers_of(id).next().map(|(_, operation)| &operation.state);
        first.is_some_and(|state| {
            state.owner == participant.run
                && state.action == Action::Create
                && *state.artifact == *id
        })
    }

    /// What a change's steps come to on top of `below`, at this time.
    pub(super) fn replan(
        &self,
        change: &Change,
        below: Layers<'_>,
        at: Instant,
    ) -> Result<Vec<WritePlan>, Rejection> {
        let mut draft = Draft::default();
        for (step, id) in &change.steps {
            self.plan(change, &mut draft, below, (step, id), at)?;
        }
        Ok(draft.plans)
    }

    /// Whether a write that the change did not see has changed what it read.
    pub(super) fn has_conflict(&self, Change { read, participant, .. }: &Change) -> bool {
        let is_newer = |id: &ArtifactId, field: Option<&String>, seen: u64| {
            let mut changes = self.changed.get(id).into_iter().flatten();
            changes.any(|(name, number)| {
                *number > seen && (field.is_none() || name.is_none() || name.as_ref() == field)
            })
        };
        let finds_newer = |(search, system, seen): &(Search, bool, u64)| {
            self.last_changed > *seen
                && found(self.view_of(participant, None, *system), search)
                    .iter()
                    .any(|id| is_newer(id, None, *seen))
        };
        read.records.iter().any(|((id, field), seen)| is_newer(id, field.as_ref(), *seen))
            || read.searches.iter().any(finds_newer)
    }

    /// Adds a pending operation to the layer of those before it.
    pub(super) fn lay_over(&self, pending: &mut Layer, operation: &Operation) {
        let Operation { change, accepted_at, .. } = operation;
        let (committed, at) = (Layers::of(&self.layer), change.participant.clock_at(*accepted_at));
        let plans = self.replan(change, Layers { pending, ..committed }, at);
        for plan in plans.unwrap_or_default() {
            pending.apply_over(committed, &plan, &change.participant.run, at);
            pending.list(&plan.target, &self.world);
        }
    }

    fn accepted_layers(&self) -> Layers<'_> {
        let pending = self.pending_layer.get_or_init(|| {
            let mut pending = Layer::EMPTY;
            let of_agents = self.queue.iter().filter(|operation| !operation.change.is_reaction());
            of_agents.for_each(|operation| self.lay_over(&mut pending, operation));
            pending
        });
        Layers { pending, ..Layers::of(&self.layer) }
    }

    /// Holds a step against the gate and its service's rules, and adds its plan to the draft.
    fn plan(
        &self,
        Change { participant, fresh, .. }: &Change,
        draft: &mut Draft,
        below: Layers<'_>,
        (step, id): (&Step, &ArtifactId),
        at: Instant,
    ) -> Result<(), Rejection> {
        lay(draft, below, participant, at);
        let stem = match draft.plans.len() {
            0 => fresh.clone(),
            earlier => format!("{fresh}-{}", earlier + 1).into(),
        };
        let layers = Layers { staged: &draft.layer, ..below };
        let view = self.view_on(participant, layers, step.checked == Checked::AsSystem);
        let plan = view.plan_step(step, participant.viewpoint.actor(), id, &stem, at)?;
        draft.plans.push(plan);
        Ok(())
    }

    /// A key is never given twice, even if its issue was deleted or never came to be.
    fn next_key(&self, change: &Change, project: &str) -> u64 {
        let last = change.draft.keys.get(project).or(self.last_keys.get(project));
        let mut number = last.map_or(FIRST_NEW_KEY, |last| last + 1);
        let view = self.view(&change.participant);
        let is_taken = |id: &str| view.artifact(id).is_some() || self.layer.get(id).is_some();
        while is_taken(&format!("{project}-{number}")) {
            number += 1;
        }
        number
    }
}

/// Brings the draft's layer up to its plans.
fn lay(draft: &mut Draft, below: Layers<'_>, by: &Participant, at: Instant) {
    for plan in &draft.plans[draft.laid..] {
        draft.layer.apply_over(below, plan, &by.run, at);
    }
    draft.laid = draft.plans.len();
}

pub(super) fn found(view: View<'_>, search: &Search) -> Vec<ArtifactId> {
    let page = view.search(search, None, u32::MAX as usize, GateMode::Enforce);
    page.hits.into_iter().map(|hit| hit.id).collect()
}
