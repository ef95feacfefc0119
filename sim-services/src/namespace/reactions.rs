//! The changes that the world makes in answer to a commit.

use std::time::Duration;

use asof_policies::{Instant, Member};
use serde_json::{Value, json};

use super::{
    change::{Author, Change, Fate, Operation},
    participant::Participant,
    state::Namespace,
};
use crate::{Checked, Reaction, Step, WriteRequest, layer::WritePlan, reaction::Effect, template};

/// Reactions may form a cycle. One write's chain stops at this depth, or at this many in all.
const MAX_CHAIN_DEPTH: usize = 16;
const MAX_CHAIN_REACTIONS: usize = 100;

impl Namespace {
    /// Those that `plan` sets off, which is that `part` of `cause` and has just committed. Their notices
    /// are added to `notices`, each with its time.
    pub(super) fn reactions_to(
        &self,
        plan: &WritePlan,
        part: usize,
        Operation { change: cause, state, fate, .. }: &Operation,
        at: Duration,
        notices: &mut Vec<(Duration, String)>,
    ) -> Vec<(Change, Fate)> {
        let participant = &cause.participant;
        let root = state.root.as_ref().unwrap_or(&state.handle);
        let start = |(index, reaction): (usize, &Reaction)| {
            let record = self.view(participant).state(&plan.target)?.fields;
            reaction.is_set_off_by(plan, &record).then_some(())?;
            let lookup = |name: &str| match name {
                "id" => Some(json!(plan.target)),
                other => run_value(other, participant, state.clock).or(record.get(other).cloned()),
            };
            let index = part * participant.behaviour.reactions.len() + index;
            let chance = fate.chance.of("reaction").nth(index as u64);
            let delay = reaction.after.draw(chance);
            let notice = reaction.notice.as_ref().map(|text| template::fill_text(text, &lookup));
            notices.extend(notice.map(|text| (at.saturating_add(delay), text)));

            let step = self.step_of(reaction, participant, &lookup)?;
            let (by_world, depth) = (state.by_world, depth_of(cause) + 1);
            let author = Author::Reaction { root: root.clone(), by_world, depth, at };
            // Ids follow the lineage, so that no id tells how many other reactions there were.
            let mut change = Change {
                handle: format!("{}.r{index}", cause.handle).into(),
                fresh: format!("{}.r{index}", cause.fresh).into(),
                ..self.begin(participant, author)
            };
            self.stage(&mut change, step).ok()?;
            let profile =
                participant.behaviour.delays.profile([&*change.draft.plans.first()?.subsystem]);
            Some((change, Fate { delay, fails: false, cancellable: profile.cancellable(), chance }))
        };
        participant.behaviour.reactions.iter().enumerate().filter_map(start).collect()
    }

    /// Keeps as many of the reactions as their chain has room for, and says whether any were cut.
    pub(super) fn cut_chain<T>(&mut self, cause: &Operation, reactions: &mut Vec<T>) -> bool {
        if reactions.is_empty() {
            return false;
        }
        let root = cause.state.root.as_ref().unwrap_or(&cause.state.handle);
        let length =
            self.chains.entry((cause.change.participant.ordinal, root.clone())).or_default();
        let is_deep = depth_of(&cause.change) >= MAX_CHAIN_DEPTH;
        let room = if is_deep { 0 } else { MAX_CHAIN_REACTIONS - *length };
        let is_cut = reactions.len() > room;
        reactions.truncate(room);
        *length += reactions.len();
        is_cut
    }

    /// What `reaction` writes, if anything. `lookup` fills its templates.
    pub(super) fn step_of(
        &self,
        reaction: &Reaction,
        participant: &Participant,
        lookup: &dyn Fn(&str) -> Option<Value>,
    ) -> Option<Step> {
        let (view, actor) = (self.view(participant), participant.viewpoint.actor());
        let fields = template::fill_fields(&reaction.fields, lookup);
        let (audience, request) = match reaction.effect.as_ref()? {
            Effect::Update(target) => {
                let target = template::fill_text(target, lookup).into();
                (None, WriteRequest::Update { target, fields })
            }
            Effect::Create(subsystem) => {
                let mut audience = view.recipients(&fields);
                if audience.is_empty() {
                    audience.push(Member::Actor(actor.clone()));
                }
                let audience = self.world.is_private(subsystem).then_some(audience);
                (audience, WriteRequest::Create { subsystem: subsystem.clone(), fields })
            }
        };
        Some(Step { audience, checked: Checked::Not, ..request.into() })
    }
}

/// What the templates of every reaction can name.
pub(super) fn run_value(name: &str, participant: &Participant, now: Instant) -> Option<Value> {
    match name {
        "actor" => Some(json!(participant.viewpoint.actor())),
        "now" => Some(json!(now)),
        _ => None,
    }
}

/// How many reactions lie between the change and the write that began its chain.
fn depth_of(change: &Change) -> usize {
    if let Author::Reaction { depth, .. } = change.author { depth } else { 0 }
}
