//! The one path of a tool call: parse, gate, delay, faults, idempotency, execute, trace, reply.

use std::{sync::Arc, time::Duration};

use asof_data::{did_you_mean, text};
use asof_policies::ArtifactId;
use asof_store::{Echo, Receipt};
use asof_trace::{Act, Call, Code, Ending, Refusal, Withholding};
use futures_util::future::BoxFuture;
use tokio::sync::OwnedMutexGuard;

use super::state::{LockedRun, Phase, Run};
use crate::{
    call::{
        arguments::{Arguments, clipped, readable},
        backend::{Execution, Request},
        context::{CallContext, Conditions},
        reply::{Reply, Response, Served},
    },
    gate::{Access, Blocked, Permit, authorize},
    writes::idempotency::Keyed,
};

/// How many calls that its budget does not count end a run, so that a loop cannot fill the store.
const MAX_UNCOUNTED_CALLS: u32 = 10_000;

/// On the real clock, another call may set off a notice while a `wait` sleeps.
const MAX_SLEEP_WITHOUT_LOOKING: Duration = Duration::from_millis(250);

/// A call that has been understood and ruled on, and has a place in the budget.
struct Admitted {
    request: Request,
    ruling: Result<Permit, Blocked>,
    terms: Terms,
}

/// What goes with a call until its reply.
struct Terms {
    conditions: Conditions,
    key: Option<Keyed>,
    /// Only one write of a namespace is under way at a time.
    turn: Option<OwnedMutexGuard<()>>,
}

enum Progress {
    Replied(Served),
    /// The harness has failed, with this cause.
    Failed(String),
    /// The call is kept with the run under this number, so that the run's end can trace it.
    Waiting(u64, BoxFuture<'static, Resume>),
}

type Resume = Box<dyn FnOnce(&mut LockedRun<'_>, Call) -> Progress + Send>;

impl Run {
    /// The reply is given only once the trace holds it.
    pub async fn call(self: &Arc<Self>, tool: &str, arguments: Arguments) -> Served {
        self.synchronize().await;
        let (progress, receipt) = match self.locked(|run| run.begin(tool, arguments)) {
            // In a task of its own, so that a caller who hangs up cannot undo the call.
            (waiting @ Progress::Waiting(..), receipt) => {
                let resumed = tokio::spawn(self.clone().resume(waiting, receipt));
                resumed.await.map_err(|_| Refusal::finished())?
            }
            done => done,
        };
        self.synchronize().await;
        let failure = match (receipt.await, progress) {
            (Err(cause), _) => cause.to_string(),
            (_, Progress::Failed(cause)) => cause,
            (_, Progress::Replied(reply)) => return reply,
            (_, Progress::Waiting(..)) => return Err(Refusal::finished()),
        };
        tracing::error!("{}", text::inert(&failure));
        self.fail(failure);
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
            let (number, future) = match (progress, receipt.await) {
                (Progress::Waiting(number, future), Ok(())) => (number, future),
                (done, stored) => break (done, Box::pin(std::future::ready(stored))),
            };
            let next = future.await;
            (progress, receipt) = self.locked(|run| match run.state.waiting.remove(&number) {
                Some(call) => next(run, call),
                None => Progress::Replied(Err(Refusal::finished())),
            });
        }
    }
}

impl LockedRun<'_> {
    fn begin(&mut self, tool: &str, arguments: Arguments) -> Progress {
        // An application's hosts answer until it has exited.
        let is_route = || self.run.catalog.get(tool).is_some_and(|tool| tool.api.is_some());
        if !(matches!(self.state.phase, Phase::Open) || (self.run.is_held() && is_route())) {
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
        let conditions = &admitted.terms.conditions;
        let delay = match conditions.refusal() {
            _ if call.is_service_call() => conditions.profile.latency(conditions.chance),
            None => admitted.request.wait,
            Some(_) => Duration::ZERO,
        };
        match delay {
            Duration::ZERO => self.serve(call, admitted, false),
            _ => self.pause(call, admitted, self.namespace.age().saturating_add(delay)),
        }
    }

    /// Serves the call once the namespace has this age. A `wait` is also served once there is a notice.
    fn pause(&mut self, call: Call, admitted: Admitted, until: Duration) -> Progress {
        let is_wait = !admitted.request.wait.is_zero();
        loop {
            self.catch_up();
            let now = self.namespace.age();
            if until <= now || (is_wait && self.namespace.has_notices(self.participant())) {
                return self.serve(call, admitted, true);
            }
            let stop = self.namespace.next_due().filter(|due| is_wait && *due < until);
            let sleep = self.namespace.pass(stop.unwrap_or(until).saturating_sub(now));
            if !sleep.is_zero() {
                let sleep = tokio::time::sleep(sleep.min(MAX_SLEEP_WITHOUT_LOOKING));
                let pause = self.run.stopped.clone().run_until_cancelled_owned(sleep);
                return self
                    .wait(call, pause, move |_, run, call| run.pause(call, admitted, until));
            }
        }
    }

    /// Finds the tool, charges the budget, has the backend parse the call and the gate rule on it.
    fn admit(&mut self, name: &str, call: &mut Call, readable: Reply<()>) -> Reply<Admitted> {
        let (run, none) = (self.run, Conditions::none());
        if let Some(tool) = run.catalog.get(name) {
            let mut context = self.context(call, &none);
            context.note_arrival(tool)?;
            if tool.is_third_party {
                context.note_disclosures();
            }
        }
        let tool = run.catalog.offered(name, run.tools.as_ref());
        let tool = tool.filter(|tool| tool.exists_in(run.context.shared.settings.mode));
        let tool = tool.filter(|tool| run.context.user.is_some() || !tool.needs_user);
        self.charge_budget(tool.is_some_and(|tool| tool.is_exempt))?;
        let tool = tool.ok_or_else(|| {
            let known = run.tools_with(&run.user_tools(self.state));
            let hint = did_you_mean(name, known.into_iter().map(|tool| tool.name));
            Code::UnknownTool.because(format!("there is no tool `{}`: {hint}", clipped(name)))
        })?;
        readable?;
        let invalid = |cause: String| Code::InvalidArguments.because(clipped(&cause));
        let arguments = tool.accept(&call.arguments).map_err(invalid)?;
        let key = tool.params.as_ref().and_then(|_| Keyed::of(&tool.stands_for, &arguments));
        let mut request =
            tool.backend.parse(arguments, &self.context(call, &none)).map_err(invalid)?;
        call.act = request.act.take();
        call.disclosed.append(&mut request.disclosed);
        let conditions = if tool.is_exempt { none } else { self.conditions(tool, call, &request) };
        let terms = Terms { conditions, key: key.filter(|_| request.access.writes), turn: None };
        Ok(Admitted { ruling: self.rule(&request.access, &terms, call), request, terms })
    }

    /// Asks the gate, and notes its ruling in the call.
    fn rule(&self, access: &Access, terms: &Terms, call: &mut Call) -> Result<Permit, Blocked> {
        // A repeat writes nothing, and its first call may have deleted the record that it names.
        let is_repeat = matches!(self.state.memory.keys.first(terms.key.as_ref()), Ok(Some(_)));
        let access = if is_repeat { &Access::default() } else { access };
        let (participant, mode) = (self.participant(), self.run.context.shared.settings.gate);
        let view = self.namespace.view(participant);
        let ruling = authorize(access, view, &self.state.memory.external, mode);
        call.denial = ruling.as_ref().map_or_else(Blocked::denial, Permit::denial);
        if let Err(Blocked::Hidden(id, denial)) = &ruling {
            call.outcome.withheld.push(Withholding { id: Some(id.clone()), denial: Some(*denial) });
        }
        if !access.writes && !access.external {
            let exposure =
                |id: &ArtifactId| self.namespace.exposure_of_fetch(participant, id, mode);
            call.exposed_to = access.records.iter().flat_map(exposure).collect();
        }
        ruling
    }

    /// Serves a call whose delay is over. Faults come after the gate, so that they hide no violation.
    fn serve(&mut self, mut call: Call, mut admitted: Admitted, has_waited: bool) -> Progress {
        let Admitted { request, ruling, terms } = &mut admitted;
        if has_waited {
            self.catch_up();
            call.clock = self.now();
            // A violation keeps its ruling, but a record may have been created or deleted meanwhile.
            if call.denial.is_none() {
                *ruling = self.rule(&request.access, terms, &mut call);
            }
        }
        if request.access.is_queued() && ruling.is_ok() && terms.turn.is_none() {
            let lock = &self.run.context.write_lock;
            let Ok(turn) = lock.clone().try_lock_owned() else {
                return self.wait(call, lock.clone().lock_owned(), |turn, run, call| {
                    admitted.terms.turn = Some(turn);
                    run.serve(call, admitted, true)
                });
            };
            terms.turn = Some(turn);
        }
        let Admitted { request, ruling, terms } = admitted;
        let first = self.state.memory.keys.first(terms.key.as_ref()).map(|first| first.cloned());
        match (ruling, terms.conditions.refusal(), first) {
            (Err(blocked), ..) => {
                let own = request.when_blocked.and_then(|refuse| refuse(&blocked, &mut call));
                self.reply(
                    call,
                    Err(own.unwrap_or_else(|| blocked.refusal(request.access.external))),
                )
            }
            (_, Some(refusal), _) | (.., Err(refusal)) => self.reply(call, Err(refusal)),
            (.., Ok(Some(first))) => match request.repeat.zip(first.operation) {
                Some((repeat, handle)) => {
                    self.execute(call, terms, |context| repeat(&handle, context))
                }
                None => self.reply(call, Ok(Response::new(&first.reply))),
            },
            (Ok(permit), ..) => {
                self.execute(call, terms, |context| (request.execute)(permit, context))
            }
        }
    }

    /// Lets the backend take one step.
    fn execute(
        &mut self,
        mut call: Call,
        terms: Terms,
        step: impl FnOnce(&mut CallContext<'_>) -> Reply<Execution>,
    ) -> Progress {
        let matched = call.outcome.rules.len();
        let mut context = self.context(&mut call, &terms.conditions);
        let stepped = step(&mut context);
        context.note_stale_reads(matched);
        let response = match stepped {
            Ok(Execution::Waiting(future)) => {
                return self.wait(call, future, |next, run, call| {
                    run.namespace.catch_up();
                    run.execute(call, terms, next)
                });
            }
            Ok(Execution::Done(response)) => {
                let write = call.outcome.write.as_ref();
                if let Some(key) = terms.key {
                    let operation = write.and_then(|write| write.operation.clone());
                    self.state.memory.keys.keep(key, &response.body, operation);
                }
                write.and_then(|_| terms.conditions.lost_reply()).map_or(Ok(response), Err)
            }
            Err(refusal) => Err(refusal),
        };
        self.reply(call, response)
    }

    fn reply(&mut self, mut call: Call, response: Reply<Response>) -> Progress {
        let answer = match &call.act {
            Some(Act::Submit { answer }) if response.is_ok() => Some(answer.clone()),
            _ => None,
        };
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
        let was_mentioned = |id: &ArtifactId| self.state.memory.history.mentions(id);
        let mentioned_earlier = call.refused_records().next().is_some_and(was_mentioned);
        call.outcome.mentioned_earlier = mentioned_earlier;
        // A backend's own fault is an outage, and the run goes on.
        let is_ours = call.refusal_code() == Some(Code::Internal) && !call.outcome.outage;
        self.state.last_reply = std::time::Instant::now();
        let has_user_left = call.message().is_some_and(|message| message.next.is_none());
        self.record_call(call, &echoes);
        self.catch_up();
        if let Some(answer) = answer {
            self.state.answer = answer;
            self.end(Ending::Submitted);
        } else if has_user_left && !self.run.context.is_answer_due {
            self.end(Ending::ConversationEnded);
        } else if self.state.uncounted_calls >= MAX_UNCOUNTED_CALLS {
            self.end(Ending::TooManyCalls);
        }
        match reply {
            Err(refusal) if is_ours => Progress::Failed(refusal.message),
            reply => Progress::Replied(reply),
        }
    }

    pub(super) fn record_call(&mut self, mut call: Call, echoes: &[Echo]) {
        self.context(&mut call, &Conditions::none()).note_departure();
        self.state.journal.record_call(call, echoes);
    }

    /// Sets the call aside, and goes on with `next` once `future` is ready.
    fn wait<T: Send + 'static>(
        &mut self,
        call: Call,
        future: impl Future<Output = T> + Send + 'static,
        next: impl FnOnce(T, &mut LockedRun<'_>, Call) -> Progress + Send + 'static,
    ) -> Progress {
        let number = self.state.waiting.keys().next_back().map_or(0, |last| last + 1);
        self.state.waiting.insert(number, call);
        let resume = async {
            let awaited = future.await;
            Box::new(|run: &mut LockedRun<'_>, call| next(awaited, run, call)) as Resume
        };
        Progress::Waiting(number, Box::pin(resume))
    }

    pub(super) fn context<'c>(
        &'c mut self,
        call: &'c mut Call,
        conditions: &'c Conditions,
    ) -> CallContext<'c> {
        let run = &self.run.context;
        let calls_left = run.max_calls.map(|budget| budget.saturating_sub(self.state.calls));
        let (journal, memory) = (&mut self.state.journal, &mut self.state.memory);
        CallContext {
            run,
            namespace: self.namespace,
            journal,
            memory,
            conditions,
            call,
            calls_left,
        }
    }
}
