//! What the world will do at a time of its own: timed reactions, notices, and the `setup` of turns.
//!
//! A timed reaction enters the queue only when it is due, since its record may not exist before.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use asof_data::Chance;
use asof_policies::ArtifactId;
use serde_json::{Map, Value};

use super::{
    change::{Author, Change, Fate, Slot},
    participant::Participant,
    reactions::run_value,
    state::Namespace,
};
use crate::{Step, Trigger, TurnSetup, template};

/// In the order in which it is due.
#[derive(Clone, Default)]
pub(super) struct Schedule {
    items: BTreeMap<Slot, (Arc<Participant>, Item)>,
    added: u64,
}

#[derive(Clone)]
enum Item {
    /// By its place among the run's reactions, with the arguments of the call that set it off.
    Reaction(usize, Map<String, Value>, Chance),
    Notice(String),
}

impl Schedule {
    pub(super) fn next_due(&self) -> Option<Duration> {
        self.items.keys().next().map(|(due, _)| *due)
    }

    pub(super) fn notify(&mut self, participant: &Arc<Participant>, due: Duration, text: String) {
        self.add(participant, due, Item::Notice(text));
    }

    pub(super) fn forget(&mut self, participant: &Participant) {
        self.items.retain(|_, (owner, _)| owner.ordinal != participant.ordinal);
    }

    fn add(&mut self, participant: &Arc<Participant>, due: Duration, item: Item) {
        self.added += 1;
        self.items.insert((due, self.added), (participant.clone(), item));
    }
}

impl Namespace {
    /// Schedules the run's reactions that have a time. `chance` is the run's.
    pub fn start_timers(&mut self, participant: &Arc<Participant>, chance: Chance) {
        for (index, reaction) in participant.behaviour.reactions.iter().enumerate() {
            if let Trigger::At(_) = reaction.trigger {
                self.set_off(participant, index, Map::new(), chance);
            }
        }
    }

    /// Schedules the run's reaction at `index`. Its templates can name the `arguments`.
    pub fn set_off(
        &mut self,
        participant: &Arc<Participant>,
        index: usize,
        arguments: Map<String, Value>,
        chance: Chance,
    ) {
        let reaction = &participant.behaviour.reactions[index];
        let chance = chance.of("reaction").nth(index as u64);
        let from = match reaction.trigger {
            Trigger::At(span) => participant.joined.saturating_add(span),
            _ => self.clock.now(),
        };
        let due = from.saturating_add(reaction.after.draw(chance));
        self.schedule.add(participant, due, Item::Reaction(index, arguments, chance));
    }

    /// Commits the steps of a turn's `setup`, one by one.
    pub fn set_up_turn(
        &mut self,
        participant: &Arc<Participant>,
        turn: usize,
        TurnSetup(steps): &TurnSetup,
        chance: Chance,
    ) {
        for ((step, id), number) in steps.iter().zip(1..) {
            let (name, now) = (format!("turn-{turn}.{number}"), self.clock.now());
            let chance = chance.of(&name);
            self.change_world(participant, &name, (step.clone(), Some(id.clone())), now, chance);
            self.catch_up();
        }
    }

    pub fn has_notices(&self, participant: &Participant) -> bool {
        self.participants.get(&participant.ordinal).is_some_and(|state| !state.notices.is_empty())
    }

    pub fn take_notices(&mut self, participant: &Participant) -> Vec<String> {
        let state = self.participants.get_mut(&participant.ordinal);
        state.map(|state| std::mem::take(&mut state.notices)).unwrap_or_default()
    }

    pub(super) fn carry_out_next(&mut self) {
        let Some(((due, _), (participant, item))) = self.schedule.items.pop_first() else { return };
        match item {
            Item::Notice(text) => {
                let state = self.participants.get_mut(&participant.ordinal);
                state.into_iter().for_each(|state| state.notices.push(text.clone()));
            }
            Item::Reaction(index, arguments, chance) => {
                let (reaction, now) =
                    (&participant.behaviour.reactions[index], participant.clock_at(due));
                let lookup = |name: &str| {
                    run_value(name, &participant, now).or(arguments.get(name).cloned())
                };
                if let Some(step) = self.step_of(reaction, &participant, &lookup) {
                    let name = format!("world-{}", index + 1);
                    self.change_world(&participant, &name, (step, None), due, chance);
                }
                if let Some(text) = &reaction.notice {
                    self.schedule.notify(&participant, due, template::fill_text(text, &lookup));
                }
            }
        }
    }

    /// Queues a step that is due `at`, with the id for its record if that is given. One whose record is
    /// gone does nothing.
    fn change_world(
        &mut self,
        participant: &Arc<Participant>,
        name: &str,
        (step, id): (Step, Option<ArtifactId>),
        at: Duration,
        chance: Chance,
    ) {
        let author = Author::Reaction { root: name.into(), by_world: true, depth: 0, at };
        let fresh = participant.fresh_id(name);
        let mut change = Change { handle: name.into(), fresh, ..self.begin(participant, author) };
        if self.stage_as(&mut change, step, id.as_ref()).is_ok() {
            self.accept(change, Fate::certain(chance));
        }
    }
}
