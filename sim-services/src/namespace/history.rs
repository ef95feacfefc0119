//! Recorded history that goes on during a run.
//!
//! Nothing is queued for it, so a run starts at the same cost in any world. The run's horizon follows its
//! clock, and stops before each commit. Only the records that have had a write need any work.

use std::{sync::Arc, time::Duration};

use asof_policies::{GateMode, Instant};
use serde_json::Value;

use super::{change::Change, participant::Participant, staging::found, state::Namespace};
use crate::{View, layer::Layers};

/// Equal for as long as nobody but a run's own agent changes what the run can see of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    /// The time of its last revision, and the number of its events.
    history: Option<(Instant, usize)>,
    writes: usize,
}

impl Namespace {
    pub fn version(&self, participant: &Participant, id: &str) -> Version {
        let view = self.view(participant);
        let base = view.at_start().fetch(id, GateMode::Enforce).ok();
        let state = self.participants.get(&participant.ordinal);
        let changes = state.and_then(|state| state.changes.0.get(id)).into_iter().flat_map(|one| {
            one.by_others.iter().filter(|(name, _)| !view.hides(&one.subsystem, name))
        });
        Version {
            history: base.map(|record| (record.updated, record.events.len())),
            writes: changes.map(|(_, count)| count).sum(),
        }
    }

    /// Moves each horizon on to the namespace's `time`.
    pub(super) fn let_history_arrive(&mut self, time: Duration) {
        for (participant, horizon) in self.horizons.values_mut() {
            let from = horizon.actor.as_of();
            let to = participant.behaviour.until.unwrap_or(from).min(participant.clock_at(time));
            let policy = &self.world.config.policy;
            let later = (from < to).then(|| policy.viewpoint(horizon.actor.actor(), to)).flatten();
            let Some(later) = later else { continue };
            *horizon = Arc::new(later.into());
            self.pending_layer.take();
            for id in self.layer.revise(&self.world, from, to) {
                self.layer.list(&id, &self.world);
            }
        }
    }

    /// Whether history has changed what the change's code read. What that code could not see does not count.
    pub(super) fn is_overtaken(&self, Change { read, participant, .. }: &Change) -> bool {
        let present = self.horizon(participant);
        if Arc::ptr_eq(&read.horizon, present) {
            return false;
        }
        let unwritten = Layers::of(&participant.setup.layer);
        let [then, now] = [&read.horizon, present]
            .map(|horizon| participant.view(&self.world, horizon, unwritten, read.as_system));
        let seen = |view: View<'_>, id: &str, field: Option<&String>| {
            let fields = view.fetch_fields(id, GateMode::Enforce).ok()?.fields;
            Some(field.map_or_else(|| fields.to_map().into(), |name| value_of(fields.get(name))))
        };
        let mut records = read.records.keys();
        records.any(|(id, field)| seen(then, id, field.as_ref()) != seen(now, id, field.as_ref()))
            || read.searches.iter().any(|(search, ..)| found(then, search) != found(now, search))
    }
}

fn value_of(field: Option<&Value>) -> Value {
    field.cloned().unwrap_or_default()
}
