//! The one path of a tool call: parse, gate, execute, append to the trace, reply.

use std::{sync::Arc, time::Duration};

use asof_policies::Subsystem;
use asof_sim_services::{Chance, Fault, Lazy, Mapping, Profile, source::did_you_mean, value};
use serde_json::{Value, json};

use super::{Phase, Run, Turn};
use crate::{
    Code, Refusal, StoreError,
    journal::Receipt,
    reply::Served,
    tool::{Request, Tool},
    trace::{Act, Body, Call, Ending},
};

pub(crate) const LARGEST_ARGUMENTS: usize = 1 << 20;
/// How much is kept of a name, or of a body that is not JSON.
const KEPT_BYTES: usize = 2048;

/// A call's arguments, as the transport got them.
#[derive(Debug)]
pub enum Arguments {
    Json(Value),
    Malformed { text: String, cause: String },
    TooLarge,
}

impl Arguments {
    pub(crate) fn parse(body: &[u8]) -> Self {
        if body.trim_ascii().is_empty() {
            return Self::Json(json!({}));
        }
        serde_json::from_slice(body).map_or_else(
            |cause| Self::Malformed {
                text: clipped(&String::from_utf8_lossy(body)),
                cause: match value::is_too_deep(&cause) {
                    true => format!("they nest deeper than {} levels", value::DEEPEST),
                    false => cause.to_string(),
                },
            },
            Self::Json,
        )
    }
}

fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(KEPT_BYTES)].to_owned()
}

/// A call that has been understood and has a place in the budget.
pub(super) struct Admitted {
    pub(super) request: Request,
    pub(super) profile: Profile,
    pub(super) chance: Chance,
}

impl Admitted {
    /// The faults that turn a call away. They come after the gate, so they hide no violation.
    pub(super) fn reach_service(&self) -> Result<(), Refusal> {
        if self.profile.strikes(Fault::RateLimited, self.chance) {
            Err(Code::RateLimited.because("too many requests; try again"))
        } else if self.profile.strikes(Fault::Unavailable, self.chance) {
            Err(Code::Unavailable.because("the service is unavailable; try again"))
        } else {
            Ok(())
        }
    }
}

enum Progress {
    Replied(Served),
    /// The real clock has to run on first.
    Paused(Duration, Ticket, Box<Admitted>),
    /// The gate has cleared it, with these arguments, for an upstream.
    Forwarded(Arc<Mapping>, Ticket, Box<(Value, Admitted)>),
}

/// A call that has to wait is kept with the run, so that the run's end can trace it.
struct Ticket(u64);

impl Run {
    /// The reply is given only once the trace holds it.
    pub async fn call(self: &Arc<Self>, tool: &str, arguments: Arguments) -> Served {
        let (progress, receipt) = self.turn(|turn| turn.begin(tool, arguments));
        let (reply, stored) = match progress {
            Progress::Replied(reply) => (reply, receipt.await),
            // In a task of its own, so that a caller who hangs up cannot undo the call.
            waiting => tokio::spawn(self.clone().resume(waiting, receipt))
                .await
                .map_err(|_| Refusal::finished())?,
        };
        let failure = match (stored, &reply) {
            (Err(cause), _) => cause.to_string(),
            (_, Err(refusal)) if refusal.code == Code::Internal => refusal.message.clone(),
            _ => return reply,
        };
        tracing::error!("{failure}");
        self.end(Ending::Failed { cause: failure });
        Err(Code::Internal
            .because("the harness failed; this run ends in error, and is not held against you"))
    }

    /// Takes a call that has to wait through the rest of its path.
    async fn resume(
        self: Arc<Self>,
        mut progress: Progress,
        mut receipt: Receipt,
    ) -> (Served, Result<(), StoreError>) {
        loop {
            (progress, receipt) = match (progress, receipt.await) {
                (Progress::Replied(reply), stored) => break (reply, stored),
                (_, Err(cause)) => break (Err(Refusal::finished()), Err(cause)),
                (Progress::Paused(pause, ticket, admitted), Ok(())) => {
                    self.ended.run_until_cancelled(tokio::time::sleep(pause)).await;
                    self.take_up(&ticket, |turn, call| turn.complete(call, Ok(*admitted)))
                }
                (Progress::Forwarded(mapping, ticket, forwarded), Ok(())) => {
                    let (arguments, admitted) = *forwarded;
                    let relayed = self.place.common.upstreams.call(&mapping.tool, &arguments).await;
                    self.take_up(&ticket, |turn, mut call| {
                        let reply = turn.sift(&mapping, relayed, &admitted, &mut call);
                        turn.conclude(call, reply.map(Lazy::from))
                    })
                }
            };
        }
    }

    fn take_up(
        &self,
        ticket: &Ticket,
        step: impl FnOnce(&mut Turn<'_>, Call) -> Progress,
    ) -> (Progress, Receipt) {
        self.turn(|turn| match turn.state.delayed.remove(&ticket.0) {
            Some(call) => step(turn, call),
            None => Progress::Replied(Err(Refusal::finished())),
        })
    }
}

impl Turn<'_> {
    fn begin(&mut self, tool: &str, arguments: Arguments) -> Progress {
        if self.state.phase != Phase::Open {
            return Progress::Replied(Err(Refusal::finished()));
        }
        self.catch_up();
        let (arguments, readable) = readable(arguments);
        let admitted = self.admit(tool, &arguments, readable);
        let call = Call::new(clipped(tool), arguments, self.namespace.now(self.tenant));
        let pause = admitted.as_ref().map_or(Duration::ZERO, |admitted| self.delay_of(admitted));
        match (self.namespace.pass(pause), admitted) {
            (sleep, Ok(admitted)) if !sleep.is_zero() => {
                Progress::Paused(sleep, self.set_aside(call), admitted.into())
            }
            (_, admitted) => self.complete(call, admitted),
        }
    }

    fn admit(
        &mut self,
        name: &str,
        arguments: &Value,
        readable: Result<(), Refusal>,
    ) -> Result<Admitted, Refusal> {
        let (run, common) = (self.run, &self.run.place.common);
        let tool = common.catalog.get(name).filter(|tool| tool.exists_in(common.settings.mode));
        let tool = tool.ok_or_else(|| {
            let hint = did_you_mean(name, run.tools().into_iter().map(|tool| tool.name));
            Code::UnknownTool.because(format!("there is no tool `{}`: {hint}", clipped(name)))
        });
        if !tool.as_ref().is_ok_and(|tool| tool.is_exempt()) {
            if let Some(budget) = run.max_calls.filter(|budget| self.state.calls >= *budget) {
                let message = format!("all {budget} calls are spent; only submit_answer is left");
                return Err(Code::BudgetExhausted.because(message));
            }
            self.state.calls = self.state.calls.saturating_add(1);
        }
        let tool = tool.and_then(|tool| readable.map(|()| tool))?;
        let request = tool.parse(arguments, &run.answer, &common.world, &self.tenant.from);
        Ok(self
            .draw(tool, request.map_err(|cause| Code::InvalidArguments.because(clipped(&cause)))?))
    }

    fn draw(&mut self, tool: &Tool, request: Request) -> Admitted {
        let (artifact, subsystem) = match &request {
            Request::Fetch(id) => (Some(id), None),
            Request::Search { search, .. } => (None, search.subsystem.as_ref()),
            Request::Write { intent, .. } => (intent.target(), intent.subsystem()),
            Request::Live { mapping, .. } => (None, Some(&mapping.subsystem)),
            _ => (None, None),
        };
        // A hidden record's subsystem must not show in how long its refusal takes.
        let view = self.namespace.view(self.tenant);
        let holder: Option<&Subsystem> = subsystem.or_else(|| view.admit(artifact?).ok());
        let names = holder.map(|name| &**name).into_iter().chain([&*tool.stands_for, &tool.name]);
        let target = artifact.map(|id| &**id).or(subsystem.map(|name| &**name));
        let profile = self.tenant.behaviour.delays.profile(names);
        // A draw is remembered, so none is made that nothing would depend on.
        let chance = match profile.is_random() || matches!(request, Request::Write { .. }) {
            true => self.state.draws.next(&tool.stands_for, target.unwrap_or_default()),
            false => Chance::UNUSED,
        };
        Admitted { request, profile, chance }
    }

    /// The time that passes before the call is served.
    fn delay_of(&self, admitted: &Admitted) -> Duration {
        match &admitted.request {
            Request::Fetch(_)
            | Request::Search { .. }
            | Request::Write { .. }
            | Request::Live { .. } => admitted.profile.latency(admitted.chance),
            Request::Wait { span, operation } if admitted.reach_service().is_ok() => {
                self.wait_span(*span, operation.as_deref())
            }
            _ => Duration::ZERO,
        }
    }

    fn set_aside(&mut self, call: Call) -> Ticket {
        let number = self.state.delayed.keys().next_back().map_or(0, |last| last + 1);
        self.state.delayed.insert(number, call);
        Ticket(number)
    }

    /// Traces the calls that are still waiting for their replies, as the run ends.
    pub(super) fn turn_away_delayed(&mut self) {
        for mut call in std::mem::take(&mut self.state.delayed).into_values() {
            (call.clock, call.reply) =
                (self.namespace.now(self.tenant), Refusal::finished().body().into());
            self.record(Body::Call(call.into()));
        }
    }

    fn complete(&mut self, mut call: Call, admitted: Result<Admitted, Refusal>) -> Progress {
        self.catch_up();
        call.clock = self.namespace.now(self.tenant);
        let reply = match admitted {
            Ok(admitted) => match (self.execute(&admitted, &mut call), &admitted.request) {
                (Ok(_), Request::Live { mapping, .. }) => {
                    let (mapping, arguments) = (mapping.clone(), call.arguments.clone());
                    return Progress::Forwarded(
                        mapping,
                        self.set_aside(call),
                        Box::new((arguments, admitted)),
                    );
                }
                (reply, _) => reply,
            },
            Err(refusal) => Err(refusal),
        };
        self.conclude(call, reply)
    }

    fn conclude(&mut self, mut call: Call, reply: Served) -> Progress {
        let submits = matches!(call.act, Some(Act::Submit { .. }));
        call.reply = reply.clone().unwrap_or_else(|refusal| refusal.body().into());
        self.state.last_heard = std::time::Instant::now();
        self.record(Body::Call(call.into()));
        self.catch_up();
        if submits {
            self.end(Ending::Submitted);
        }
        Progress::Replied(reply)
    }

    /// Notes in `call` what the agent is not told. A live call is only cleared here.
    fn execute(&mut self, admitted: &Admitted, call: &mut Call) -> Served {
        call.act = admitted.request.act();
        let (view, texts) = (self.namespace.view(self.tenant), admitted.request.texts());
        call.disclosed = texts.iter().flat_map(|text| view.disclosed_by(text)).cloned().collect();
        let reply = match &admitted.request {
            Request::Brief => Ok(self.run.brief()),
            Request::Submit(_) => Ok(json!({"accepted": true})),
            Request::Fetch(id) => return self.fetch(id, admitted, call),
            Request::Search { search, after, limit, .. } => {
                return self.search(search, after.as_ref(), *limit, admitted, call);
            }
            Request::Write { intent, key } => self.write(intent, key.as_ref(), admitted, call),
            Request::Live { mapping, .. } => {
                self.clear(mapping, admitted, call).map(|()| Value::Null)
            }
            Request::GetOperation(handle) => {
                admitted.reach_service().and_then(|()| self.poll(handle))
            }
            Request::CancelOperation(handle) => {
                admitted.reach_service().and_then(|()| self.cancel(handle))
            }
            Request::Wait { operation, .. } => {
                admitted.reach_service().and_then(|()| self.waited(operation.as_deref()))
            }
        };
        reply.map(Lazy::from)
    }
}

/// What the trace keeps of the arguments, and whether they can be used.
fn readable(arguments: Arguments) -> (Value, Result<(), Refusal>) {
    let invalid = |message: String| Err(Code::InvalidArguments.because(message));
    match arguments {
        Arguments::Json(json) if value::depth(&json) > value::DEEPEST => (
            Value::Null,
            invalid(format!("the arguments nest deeper than {} levels", value::DEEPEST)),
        ),
        Arguments::Json(Value::Null) => (json!({}), Ok(())),
        Arguments::Json(json) => (json, Ok(())),
        Arguments::Malformed { text, cause } => {
            (text.into(), invalid(format!("the arguments are not valid JSON: {cause}")))
        }
        Arguments::TooLarge => {
            (Value::Null, Err(Code::TooLarge.because("the arguments are larger than 1 MiB")))
        }
    }
}
