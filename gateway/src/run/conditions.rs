//! What a call meets besides the gate: the budget, and the delays and faults that are drawn for it.

use asof_data::Chance;
use asof_sim_services::Fault;
use asof_trace::{Act, Call, Code, Refusal};

use super::state::LockedRun;
use crate::{
    call::{backend::Request, context::Conditions},
    tools::tool::Tool,
};

impl LockedRun<'_> {
    pub(super) fn charge_budget(&mut self, is_exempt: bool) -> Result<(), Refusal> {
        let budget = self.run.context.max_calls;
        if is_exempt {
            self.state.uncounted_calls += u32::from(budget.is_some());
            return Ok(());
        }
        if let Some(budget) = budget.filter(|budget| self.state.calls >= *budget) {
            self.state.uncounted_calls += 1;
            let message = format!("all {budget} calls are spent; only submit_answer is left");
            return Err(Code::BudgetExhausted.because(message));
        }
        self.state.calls = self.state.calls.saturating_add(1);
        Ok(())
    }

    pub(super) fn conditions(&mut self, tool: &Tool, call: &Call, request: &Request) -> Conditions {
        let ((artifact, subsystem), like_tool) = match &request.timed_as {
            Some((subsystem, like_tool)) => ((None, Some(subsystem)), like_tool.as_deref()),
            None => (call.act.as_ref().map(Act::subject).unwrap_or_default(), None),
        };
        // A hidden record's subsystem must not show in how long its refusal takes.
        let participant = self.participant();
        let view = self.namespace.view(participant);
        let holder = subsystem.or_else(|| view.admit(artifact?).ok());
        let names = holder.map(|name| &**name).into_iter().chain(like_tool);
        let mut profile =
            participant.behaviour.delays.profile(names.chain([&*tool.stands_for, &tool.name]));
        if let Some(id) = artifact {
            profile.plan_fault(id, || !self.state.draws.has_tried(&tool.stands_for, id));
        }
        let target = artifact.map(|id| &**id).or(subsystem.map(|name| &**name));
        // A draw is remembered, so none is made that nothing would depend on.
        let chance = match request.uses_chance || profile.is_random() {
            true => self.state.draws.next(&tool.stands_for, target.unwrap_or_default()),
            false => Chance::UNUSED,
        };
        Conditions { profile, chance }
    }
}

impl Conditions {
    pub(super) fn none() -> Self {
        Self { profile: Default::default(), chance: Chance::UNUSED }
    }

    /// The fault that turns the call away before it reaches its service, if one strikes.
    pub(super) fn refusal(&self) -> Option<Refusal> {
        if self.profile.strikes(Fault::RateLimited, self.chance) {
            Some(Code::RateLimited.because("too many requests; try again"))
        } else if self.profile.strikes(Fault::Unavailable, self.chance) {
            Some(Code::Unavailable.because("the service is unavailable; try again"))
        } else {
            None
        }
    }

    /// What the agent gets in place of the reply to an accepted write, if that is lost.
    pub(super) fn lost_reply(&self) -> Option<Refusal> {
        self.profile.strikes(Fault::ReplyLost, self.chance).then(|| {
            Code::Timeout.because(
                "the service did not answer in time, so the write may have happened: look before you \
                 repeat it, or repeat it with the `idempotency_key` that it had",
            )
        })
    }
}
