//! The one path of a tool call: parse, gate, delay, faults, execute, trace, reply.

use std::{sync::Arc, time::Duration};

use asof_data::{Chance, Lazy, did_you_mean};
use asof_policies::ArtifactId;
use asof_sim_services::{Fault, Profile};
use asof_store::Receipt;
use asof_trace::{Act, Call, Code, Ending, Refusal, Withholding};
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{LockedRun, Phase, Run};
use crate::{
    ANSWER_TEXT, Access, Arguments, Blocked, CallContext, Execution, Permit, Reply, Request,
    Response, Tool,
    arguments::{clipped, readable},
    backend::Continuation,
    context::Conditions,
    gate::authorize,
};

/// How many calls that its budget does not count end a run, so that a loop cannot fill the store.
const MAX_UNCOUNTED_CALLS: u32 = 10_000;

/// A reply on its way out, as the JSON text that the trace holds too.
pub(crate) type Served = Reply<Lazy<Value>>;

/// A call that has been understood and ruled on, and has a place in the budget.
struct Admitted {
    request: Request,
    ruling: Result<Permit, Blocked>,
    conditions: Conditions,
    /// The faults that turn a call away come after the gate, so they hide no violation.
    fault: Option<Refusal>,
}

enum Progress {
    Replied(Served),
    /// The harness has failed, with this cause.
    Failed(String),
    /// The real clock has to run on first.
    Paused(Ticket, Duration, Box<Admitted>),
    /// Its backend waits for something outside.
    Waiting(Ticket, Box<Conditions>, BoxFuture<'static, Continuation>),
}

/// A call that has to wait is kept with the run, so that the run's end can trace it.
struct Ticket(u64);

impl Run {
    /// The reply is given only once the trace holds it.
    pub async fn call(self: &Arc<Self>, tool: &str, arguments: Arguments) -> Served {
        let (progress, receipt) = self.locked(|run| run.begin(tool, arguments));
        let (progress, receipt) = match progress {
            Progress::Replied(_) | Progress::Failed(_) => (progress, receipt),
            // In a task of its own, so that a caller who hangs up cannot undo the call.
            waiting => tokio::spawn(self.clone().resume(waiting, receipt))
                .await
                .map_err(|_| Refusal::finished())?,
        };
        let failure = match (receipt.await, progress) {
            (Err(cause), _) => cause.to_string(),
            (_, Progress::Failed(cause)) => cause,
            (_, Progress::Replied(reply)) => return reply,
            _ => return Err(Refusal::finished()),
        };
        tracing::error!("{}", asof_data::text::inert(&failure));
        self.end(Ending::Failed { cause: failure });
        Err(Code::Internal
            .because("the harness failed; this run ends in error, and is not held against you"))
    }

    /// Takes a call that has to wait through the rest of its path.
    async fn resume(
        self: Arc<Self>,
        mut progress: Progress,
        mut receipt: Receipt,
    ) -> (Progress, Receipt) {
        loop {
            (progress, receipt) = match (progress, receipt.await) {
                (done @ (Progress::Replied(_) | Progress::Failed(_)), stored)
                | (done, stored @ Err(_)) => break (done, Box::pin(std::future::ready(stored))),
                (Progress::Paused(ticket, pause, admitted), Ok(())) => {
                    self.ended.run_until_cancelled(tokio::time::sleep(pause)).await;
                    self.continue_with(&ticket, |run, call| run.serve(call, *admitted, true))
                }
                (Progress::Waiting(ticket, conditions, future), Ok(())) => {
                    let next = future.await;
                    self.continue_with(&ticket, |run, call| run.execute(call, *conditions, next))
                }
            };
        }
    }

    fn continue_with(
        &self,
        ticket: &Ticket,
        step: impl FnOnce(&mut LockedRun<'_>, Call) -> Progress,
    ) -> (Progress, Receipt) {
        self.locked(|run| match run.state.waiting.remove(&ticket.0) {
            Some(call) => step(run, call),
            None => Progress::Replied(Err(Refusal::finished())),
        })
    }
}

impl LockedRun<'_> {
    fn begin(&mut self, tool: &str, arguments: Arguments) -> Progress {
        if self.state.phase != Phase::Open {
            return Progress::Replied(Err(Refusal::finished()));
        }
        self.catch_up();
        let (arguments, readable) = readable(arguments);
        let mut call = Call::new(clipped(tool), arguments, self.now());
        let admitted = match self.admit(tool, &mut call, readable) {
            Ok(admitted) => admitted,
            Err(refusal) => return self.reply(call, Err(refusal)),
        };
        // A call that the gate refuses takes as long as any other.
        let Conditions { profile, chance } = &admitted.conditions;
        let delay = match admitted.fault {
            _ if call.is_service_call() => profile.latency(*chance),
            None => admitted.request.wait,
            Some(_) => Duration::ZERO,
        };
        match self.namespace.pass(delay) {
            Duration::ZERO => self.serve(call, admitted, !delay.is_zero()),
            sleep => Progress::Paused(self.set_aside(call), sleep, admitted.into()),
        }
    }

    /// Finds the tool, charges the budget, has the backend parse the call and the gate rule on it.
    fn admit(
        &mut self,
        name: &str,
        call: &mut Call,
        readable: Result<(), Refusal>,
    ) -> Result<Admitted, Refusal> {
        let run = self.run;
        let unconditioned = Conditions { profile: Profile::default(), chance: Chance::UNUSED };
        if let Some(tool) = run.catalog.get(name) {
            self.context(call, &unconditioned).check_rules_on(tool)?;
            self.context(call, &unconditioned).note_arrival(tool);
        }
        let tool = run
            .catalog
            .offered(name, run.context.tools.as_ref())
            .filter(|tool| tool.exists_in(run.context.shared.settings.mode));
        self.charge_budget(tool.is_some_and(|tool| tool.is_exempt))?;
        let tool = tool.ok_or_else(|| {
            let hint = did_you_mean(name, run.tools().into_iter().map(|tool| tool.name));
            Code::UnknownTool.because(format!("there is no tool `{}`: {hint}", clipped(name)))
        })?;
        readable?;
        let parsed = tool.accept(&call.arguments).and_then(|arguments| {
            tool.backend.parse(arguments, &self.context(call, &unconditioned))
        });
        let mut request =
            parsed.map_err(|cause| Code::InvalidArguments.because(clipped(&cause)))?;
        (call.act, call.disclosed) = (request.act.take(), std::mem::take(&mut request.disclosed));
        let conditions =
            if tool.is_exempt { unconditioned } else { self.conditions(tool, call, &request) };
        Ok(Admitted {
            ruling: self.rule(&request.access, call),
            fault: fault(&conditions),
            request,
            conditions,
        })
    }

    fn charge_budget(&mut self, is_exempt: bool) -> Result<(), Refusal> {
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

    /// Asks the gate, and notes its ruling in the call.
    fn rule(&self, access: &Access, call: &mut Call) -> Result<Permit, Blocked> {
        let (participant, mode) = (self.participant(), self.run.context.shared.settings.gate);
        let ruling = authorize(
            access,
            self.namespace.view(participant),
            &self.state.backends.external,
            mode,
        );
        call.denial = ruling.as_ref().map_or_else(Blocked::denial, Permit::denial);
        if let Err(Blocked::Hidden(id, denial)) = &ruling {
            call.outcome.withheld.push(Withholding { id: Some(id.clone()), denial: Some(*denial) });
        }
        if let (Err(blocked), Some(Act::Live(live))) = (&ruling, &mut call.act)
            && (access.writes || !matches!(blocked, Blocked::Hidden(..)))
        {
            live.targets = Vec::from_iter(blocked.record().cloned());
        }
        if !access.writes && !access.external {
            let exposure =
                |id: &ArtifactId| self.namespace.exposure_of_fetch(participant, id, mode);
            call.exposed_to = access.records.iter().flat_map(exposure).collect();
        }
        ruling
    }

    fn conditions(&mut self, tool: &Tool, call: &Call, request: &Request) -> Conditions {
        let Request { access, api_details, .. } = request;
        let (artifact, subsystem) = match api_details {
            // Whether a request names a hidden record or none must not show in what is drawn for it.
            Some(api_details) => (None, Some(&api_details.subsystem)),
            None => call.act.as_ref().map(Act::subject).unwrap_or_default(),
        };
        // A hidden record's subsystem must not show in how long its refusal takes.
        let participant = self.participant();
        let view = self.namespace.view(participant);
        let holder = subsystem.or_else(|| view.admit(artifact?).ok());
        let like_tool =
            api_details.as_ref().and_then(|api_details| api_details.like_tool.as_deref());
        let names = holder.map(|name| &**name).into_iter().chain(like_tool);
        let names = names.chain([&*tool.stands_for, &tool.name]);
        let mut profile = participant.behaviour.delays.profile(names);
        if let Some(id) = artifact {
            profile.plan_fault(id, || !self.state.draws.has_tried(&tool.stands_for, id));
        }
        let target = artifact.map(|id| &**id).or(subsystem.map(|name| &**name));
        // A draw is remembered, so none is made that nothing would depend on.
        let writes = access.writes || matches!(call.act, Some(Act::Write { .. } | Act::Code(_)));
        let chance = match writes || profile.is_random() {
            true => self.state.draws.next(&tool.stands_for, target.unwrap_or_default()),
            false => Chance::UNUSED,
        };
        Conditions { profile, chance }
    }

    /// Serves a call whose delay is over.
    fn serve(&mut self, mut call: Call, admitted: Admitted, has_waited: bool) -> Progress {
        let Admitted { request, mut ruling, conditions, fault } = admitted;
        if has_waited {
            self.catch_up();
            call.clock = self.now();
            // A violation keeps its ruling, but a record may have been created or deleted meanwhile.
            if call.denial.is_none() {
                ruling = self.rule(&request.access, &mut call);
            }
        }
        match (ruling, fault) {
            (Err(blocked), _) => {
                let is_about_record = !matches!(blocked, Blocked::Forbidden(..));
                let own = request
                    .api_details
                    .and_then(|api_details| api_details.not_found)
                    .filter(|_| is_about_record);
                self.reply(
                    call,
                    Err(own.unwrap_or_else(|| blocked.refusal(request.access.external))),
                )
            }
            (_, Some(fault)) => self.reply(call, Err(fault)),
            (Ok(permit), None) => {
                self.execute(call, conditions, |context| (request.execute)(permit, context))
            }
        }
    }

    /// Lets the backend take one step.
    fn execute(
        &mut self,
        mut call: Call,
        conditions: Conditions,
        step: impl FnOnce(&mut CallContext<'_>) -> Reply<Execution>,
    ) -> Progress {
        let response = match step(&mut self.context(&mut call, &conditions)) {
            Ok(Execution::Waiting(future)) => {
                return Progress::Waiting(self.set_aside(call), conditions.into(), future);
            }
            Ok(Execution::Done(_))
                if call.outcome.write.is_some()
                    && conditions.profile.strikes(Fault::ReplyLost, conditions.chance) =>
            {
                Err(Code::Timeout.because(
                    "the service did not answer in time, so the write may have happened: look \
                     before you repeat it, or repeat it with the `idempotency_key` that it had",
                ))
            }
            Ok(Execution::Done(response)) => Ok(response),
            Err(refusal) => Err(refusal),
        };
        self.reply(call, response)
    }

    fn reply(&mut self, mut call: Call, response: Reply<Response>) -> Progress {
        let submits = response.is_ok() && matches!(call.act, Some(Act::Submit { .. }));
        let (reply, echoes) = match response {
            Ok(Response { body, echoes }) => {
                call.reply = body.clone();
                (Ok(body), echoes)
            }
            Err(refusal) => {
                call.refuse(refusal.clone());
                (Err(refusal), Vec::new())
            }
        };
        let mentioned_earlier = call
            .live()
            .and(call.refused_records().next())
            .is_some_and(|id| self.state.backends.history.mentions(id));
        call.outcome.mentioned_earlier = mentioned_earlier;
        if let (Some(Act::Submit { answer }), Some(readings)) =
            (&call.act, &mut self.state.code_checks)
        {
            readings.answer.clone_from(answer);
        }
        if let (Some(Act::Submit { answer }), Some(grading)) =
            (&call.act, &mut self.state.backends.grading)
        {
            grading.answer = answer.get(ANSWER_TEXT).and_then(Value::as_str).unwrap_or("").into();
        }
        // A backend's own fault is an outage, and the run goes on.
        let is_ours = call.refusal_code() == Some(Code::Internal) && !call.outcome.outage;
        self.state.last_reply = std::time::Instant::now();
        self.state.journal.record_call(call, &echoes);
        self.catch_up();
        if submits {
            self.end(Ending::Submitted);
        } else if self.state.uncounted_calls >= MAX_UNCOUNTED_CALLS {
            self.end(Ending::TooManyCalls);
        }
        match reply {
            Err(refusal) if is_ours => Progress::Failed(refusal.message),
            reply => Progress::Replied(reply),
        }
    }

    fn context<'c>(
        &'c mut self,
        call: &'c mut Call,
        conditions: &'c Conditions,
    ) -> CallContext<'c> {
        let calls_left =
            self.run.context.max_calls.map(|budget| budget.saturating_sub(self.state.calls));
        let (journal, state) = (&mut self.state.journal, &mut self.state.backends);
        CallContext {
            run: &self.run.context,
            namespace: self.namespace,
            journal,
            state,
            conditions,
            call,
            calls_left,
        }
    }

    fn set_aside(&mut self, call: Call) -> Ticket {
        let number = self.state.waiting.keys().next_back().map_or(0, |last| last + 1);
        self.state.waiting.insert(number, call);
        Ticket(number)
    }
}

/// The fault that turns the call away before it reaches its service, if one strikes.
fn fault(Conditions { profile, chance }: &Conditions) -> Option<Refusal> {
    if profile.strikes(Fault::RateLimited, *chance) {
        Some(Code::RateLimited.because("too many requests; try again"))
    } else if profile.strikes(Fault::Unavailable, *chance) {
        Some(Code::Unavailable.because("the service is unavailable; try again"))
    } else {
        None
    }
}
