//! Holds reactions against the world: which records they name, and which they could change.

use std::collections::BTreeSet;

use asof_data::{Action, CallPattern, Reach, did_you_mean};

use crate::{
    Behaviour, Reaction, Setup, Trigger, World,
    layer::WritePlan,
    reaction::{Effect, is_template},
    source::Problems,
};

impl Behaviour {
    /// Takes the world's own spelling of each subsystem, and reports names that it lacks.
    pub fn resolve(&mut self, world: &World, setup: &Setup, problems: &Problems) {
        self.reactions.iter_mut().for_each(|reaction| reaction.resolve(world, setup, problems));
        for (id, place) in self.delays.records() {
            if world.artifact(id).or_else(|| setup.record(id)).is_none() {
                let hint = "under `first_attempt`, name records of this world";
                problems.no_such_record(place, id, hint);
            }
        }
    }
}

impl Reaction {
    fn resolve(&mut self, world: &World, setup: &Setup, problems: &Problems) {
        let (created_in, updated) = match &mut self.effect {
            Some(Effect::Create(subsystem)) => (Some(subsystem), None),
            Some(Effect::Update(id)) => (None, Some(id.as_str()).filter(|id| !is_template(id))),
            None => (None, None),
        };
        let (written_to, watched) = match &mut self.trigger {
            Trigger::Write { subsystem, artifact, .. } => (Some(subsystem), artifact.as_deref()),
            Trigger::Call(CallPattern::Write { subsystem, .. }) => (subsystem.as_mut(), None),
            Trigger::At(_) | Trigger::Call(_) => (None, None),
        };
        for name in created_in.into_iter().chain(written_to) {
            match world.subsystem(name) {
                Some(known) => *name = known.clone(),
                None => {
                    let hint = did_you_mean(name, world.subsystems());
                    problems.error(&self.place, format!("there is no subsystem `{name}`"), hint);
                }
            }
        }
        for id in updated.into_iter().chain(watched) {
            if world.artifact(id).or_else(|| setup.record(id)).is_none() {
                let hint =
                    "name a record of this world, or write `\"{id}\"` for the one that changed";
                problems.no_such_record(&self.place, id, hint);
            }
        }
    }
}

/// Adds what the write, and any reaction that it may start, could change.
pub(crate) fn add_reach(
    reach: &mut Reach,
    plan: &WritePlan,
    reactions: &[Reaction],
    world: &World,
) {
    let mut followed = BTreeSet::new();
    let mut writes = vec![(plan.subsystem.clone(), Some(plan.target.clone()), &plan.fields)];
    while let Some((subsystem, id, set)) = writes.pop() {
        reach.subsystems.insert(subsystem.clone());
        reach.artifacts.extend(id.clone());
        for (index, reaction) in reactions.iter().enumerate() {
            if plan.action == Action::Delete
                || !reaction.may_follow(&subsystem, id.as_ref(), set)
                || !followed.insert((index, id.clone()))
            {
                continue;
            }
            let (subsystem, id) = match &reaction.effect {
                None => continue,
                Some(Effect::Create(subsystem)) => (subsystem.clone(), None),
                Some(Effect::Update(target)) if target == "{id}" => (subsystem.clone(), id.clone()),
                Some(Effect::Update(target)) => {
                    let Some(artifact) = world.artifact(target) else {
                        reach.anywhere = true;
                        continue;
                    };
                    (artifact.subsystem.clone(), Some(artifact.id.clone()))
                }
            };
            writes.push((subsystem, id, &reaction.fields));
        }
    }
}
