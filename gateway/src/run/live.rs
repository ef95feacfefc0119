//! The last stretch of the call path for a tool that a live upstream serves.

use asof_sim_services::{Fault, Gate, Mapping};
use serde_json::{Value, json};

use super::{
    Turn,
    call::Admitted,
    reads::{forbidden, not_found},
};
use crate::{
    Code, Refusal, Reply,
    live::{Relayed, Stop, excerpt, is_refusal},
    trace::{Act, Body, Call, Intent, Live},
};

fn live(call: &mut Call) -> Option<&mut Live> {
    match &mut call.act {
        Some(Act::Live(live)) => Some(live),
        _ => None,
    }
}

impl Turn<'_> {
    /// Whether the call may be passed on. A write's intent is recorded before it is.
    pub(super) fn clear(
        &mut self,
        mapping: &Mapping,
        admitted: &Admitted,
        call: &mut Call,
    ) -> Result<(), Refusal> {
        let monitors = self.run.place.common.settings.gate == Gate::Monitor && !mapping.writes();
        let targets = match self.state.lens.permit(mapping, &self.tenant.from, &call.arguments) {
            Ok(targets) => targets,
            Err(Stop::Forbidden(denial)) => {
                call.denial = Some(denial);
                if !monitors {
                    return Err(forbidden(&mapping.subsystem, denial));
                }
                Vec::new()
            }
            Err(Stop::Unseen(id, denial)) => {
                call.denial = denial;
                let refusal = Code::NotFound.because(format!(
                    "{}: read a record before you change it",
                    not_found(&id).message
                ));
                live(call).into_iter().for_each(|live| live.targets = vec![id.clone()]);
                return Err(refusal);
            }
            Err(Stop::NoTarget) => {
                let pointer = mapping.target.as_deref().unwrap_or_default();
                return Err(Code::InvalidArguments
                    .because(format!("the arguments name no record at `{pointer}`")));
            }
        };
        admitted.reach_service()?;
        if mapping.writes() {
            self.state.lens.wrote(mapping, &targets);
            let (tool, arguments, subsystem) =
                (call.tool.clone(), call.arguments.clone(), mapping.subsystem.clone());
            self.record(Body::Intent(
                Intent { tool, arguments, subsystem, targets: targets.clone() }.into(),
            ));
        }
        live(call).into_iter().for_each(|live| live.targets.clone_from(&targets));
        Ok(())
    }

    /// Nothing of the upstream's reply reaches the agent but the permitted records. Its error texts
    /// could tell of others, so they go only to the trace.
    pub(super) fn sift(
        &mut self,
        mapping: &Mapping,
        relayed: Relayed,
        admitted: &Admitted,
        call: &mut Call,
    ) -> Reply {
        let Relayed { upstream, outcome, faults } = relayed;
        self.state.journal.redactor.learn_from(&call.arguments);
        let said = outcome.as_ref().map_or_else(
            |refusal| Some(refusal.message.clone()),
            |reply| is_refusal(reply).then(|| reply.to_string()),
        );
        for message in faults.into_iter().chain(said) {
            let message = excerpt(&self.state.journal.redactor.text(&message));
            self.record(Body::UpstreamError { upstream: upstream.clone(), message });
        }
        let result = outcome.map_err(|refusal| {
            live(call).into_iter().for_each(|live| live.failed = true);
            refusal.code.because("the service gave no usable answer")
        })?;
        if is_refusal(&result) {
            let targets = call.live().map_or(&[][..], |live| &live.targets);
            self.state.lens.did_not_write(mapping, targets);
            return Err(Code::InvalidArguments
                .because("the service refused this call; check its arguments"));
        }

        let common = &self.run.place.common;
        let gate = if mapping.writes() { Gate::Enforce } else { common.settings.gate };
        let sifted =
            self.state.lens.sift(mapping, &result, &self.tenant.from, &common.world.config, gate);
        let denied = sifted.withheld.iter().filter(|one| one.denial.is_some());
        if sifted.is_single && !mapping.writes() {
            call.denial = call.denial.or(sifted.withheld.first().and_then(|one| one.denial));
        } else if gate == Gate::Monitor {
            call.leaked = denied.filter_map(|one| one.id.clone()).collect();
        }
        if let Some(live) = live(call) {
            (live.shown, live.withheld) = (sifted.shown, sifted.withheld);
        }
        match sifted.reply {
            _ if mapping.writes()
                && admitted.profile.strikes(Fault::ReplyLost, admitted.chance) =>
            {
                Err(Code::Timeout.because("the service did not answer in time"))
            }
            Some(reply) => Ok(self.without_credentials(reply)),
            None if mapping.writes() => Ok(json!({"accepted": true})),
            None => Err(Code::NotFound.because("there is no such record")),
        }
    }

    fn without_credentials(&self, mut reply: Value) -> Value {
        self.state.journal.redactor.by_configured(&mut reply);
        reply
    }
}
