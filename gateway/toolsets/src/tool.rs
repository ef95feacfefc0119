//! The backend of a tool in code. A call goes back and forth between a worker and the locked run, once
//! for each read or write that the code makes.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use asof_data::value;
use asof_gateway::{
    Access, Backend, CallContext, Execution, Permit, Reply, Request, Response, ToolSpec,
};
use asof_policies::{ArtifactId, GateMode, Viewpoint};
use asof_sim_services::{NEW_ID_PREFIX, Transaction, VisibleRecord, Withheld, World, WriteRequest};
use asof_trace::{Act, Code, CodeCall, CodeStep, Refusal, Withholding};
use futures_util::future::OptionFuture;
use serde_json::{Map, Value, json};
use tokio::sync::OwnedMutexGuard;

use crate::{
    evidence::{self, ReadRecord},
    pool::{Lease, Pool},
    protocol::{Caller, DataRequest, FromWorker, MAX_REQUESTS, Method, ToWorker, allowed},
    reads,
};

pub(crate) const IDEMPOTENCY_KEY: &str = "idempotency_key";

#[derive(Clone)]
pub(crate) struct CodedTool {
    pub(crate) pool: Arc<Pool>,
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) writes: bool,
    /// The code has a parameter for the key, and is given it.
    pub(crate) takes_key: bool,
}

impl Backend for CodedTool {
    fn parse(
        &self,
        mut arguments: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let key = take_key(&mut arguments, self.writes, self.takes_key);
        let written = if self.writes { arguments.clone() } else { Map::new() };
        let (tool, access) = (self.clone(), Access { writes: self.writes, ..Access::default() });
        let act = Act::Code(CodeCall { steps: Vec::new(), writes: self.writes });
        let request = Request::new(Some(act), access, |permit, context| {
            let (lock, pool) = (tool.writes.then(|| context.write_lock()), tool.pool.clone());
            let run = context.run_local();
            // The lock first, so that a call which waits for it holds no worker.
            let ready = async { (OptionFuture::from(lock).await, pool.lease(run).await) };
            Ok(Execution::after(ready, |(lock, lease), context| {
                let lease = lease.map_err(|cause| context.code_fault(tool.pool.name(), &cause))?;
                let call = CodedCall {
                    tool,
                    arguments,
                    key,
                    permit,
                    transaction: None,
                    read: BTreeMap::new(),
                    has_read_own_writes: false,
                    requests: 0,
                    own_mistake: None,
                    _lock: lock,
                };
                call.start(lease, context)
            }))
        });
        Ok(request.writing(&written, context))
    }

    fn is_listed(&self, _: &World, _: &Viewpoint) -> bool {
        true
    }

    fn spec(&self) -> Option<ToolSpec> {
        Some((*self.spec).clone())
    }
}

/// The idempotency key of a write. It stays among the arguments only if the code `takes_key`.
pub(crate) fn take_key(
    arguments: &mut Map<String, Value>,
    writes: bool,
    takes_key: bool,
) -> Option<String> {
    let key = arguments.get(IDEMPOTENCY_KEY).filter(|_| writes).and_then(value::text);
    let key = key.map(Cow::into_owned).filter(|key| !key.is_empty());
    if !takes_key {
        arguments.shift_remove(IDEMPOTENCY_KEY);
    }
    key
}

/// A call that is under way.
struct CodedCall {
    tool: CodedTool,
    arguments: Map<String, Value>,
    key: Option<String>,
    permit: Permit,
    /// Of a write tool.
    transaction: Option<Transaction>,
    /// What it has read as the actor.
    read: BTreeMap<ArtifactId, ReadRecord>,
    /// Its reply may then hold the agent's own words, which mention nothing.
    has_read_own_writes: bool,
    requests: usize,
    /// The last refusal of a request that none of the agent's arguments shaped.
    own_mistake: Option<Refusal>,
    _lock: Option<OwnedMutexGuard<()>>,
}

impl CodedCall {
    fn start(mut self, lease: Lease, context: &mut CallContext<'_>) -> Reply<Execution> {
        let earlier = self
            .key
            .as_ref()
            .and_then(|key| context.earlier_reply(key, &self.identity()).transpose());
        if let Some(reply) = earlier {
            lease.release();
            return reply.map(Into::into);
        }
        self.transaction = self.tool.writes.then(|| context.begin(&self.permit)).transpose()?;
        let handle = self.transaction.as_ref().map(Transaction::handle);
        let caller =
            Caller::new(context.viewpoint().actor(), context.now(), handle, context.chance());
        let line =
            ToWorker::Call { tool: &self.tool.spec.name, arguments: &self.arguments, caller }
                .line();
        Ok(self.send(lease, line))
    }

    fn send(self, mut lease: Lease, line: String) -> Execution {
        let exchange = async move { (lease.exchange(&line).await, lease) };
        Execution::after(exchange, |(message, lease), context| {
            self.receive(message, lease, context)
        })
    }

    fn receive(
        mut self,
        message: Result<FromWorker, String>,
        lease: Lease,
        context: &mut CallContext<'_>,
    ) -> Reply<Execution> {
        self.requests += 1;
        let ended = match message {
            Ok(FromWorker::Request(_)) if self.requests > MAX_REQUESTS => {
                Err(format!("it made more than {MAX_REQUESTS} reads and writes in one call"))
            }
            Ok(FromWorker::Request(request)) if request.method.writes() && !self.tool.writes => {
                Err(format!(
                    "a read tool cannot {} a record: declare it as a write",
                    request.method.name()
                ))
            }
            Ok(FromWorker::Request(request)) => match self.serve(&request, context) {
                Err(ours) if ours.code == Code::Internal => return Err(ours),
                reply => return Ok(self.send(lease, ToWorker::answer(&reply))),
            },
            Ok(FromWorker::Return { value }) => {
                lease.release();
                return Ok(self.finish(&value, context));
            }
            Ok(FromWorker::Refusal(refusal)) if self.own_mistake.as_ref() == Some(&refusal) => {
                Err(format!("one of its own requests was refused: {}", refusal.message))
            }
            Ok(FromWorker::Refusal(refusal)) => allowed(refusal).inspect(|_| lease.release()),
            Ok(FromWorker::Ready(_)) => Err("it sent `ready` in the middle of a call".into()),
            Ok(FromWorker::Error { message }) | Err(message) => Err(message),
        };
        self.transaction.iter().for_each(|transaction| context.abandon(transaction));
        Err(ended.unwrap_or_else(|fault| context.code_fault(self.tool.pool.name(), &fault)))
    }

    /// Carries out one read or write, and traces it.
    fn serve(
        &mut self,
        DataRequest { method, system }: &DataRequest,
        context: &mut CallContext<'_>,
    ) -> Reply {
        if !system {
            self.note_hidden(method, context);
        }
        let served = match method.writes() {
            true => self.write(method, *system, context),
            false => self.read(method, *system, context),
        };
        if let Err(refusal) = &served
            && self.is_own_mistake(method, refusal, context.world())
        {
            self.own_mistake = Some(refusal.clone());
        }
        let step = CodeStep {
            method: method.name().into(),
            system: *system,
            subsystem: method.subsystem().and_then(|name| context.world().subsystem(name)).cloned(),
            records: served
                .as_ref()
                .map_or_else(|_| Vec::from_iter(method.id().cloned()), |(_, ids)| ids.clone()),
            refusal: served.as_ref().err().map(|refusal| refusal.code),
        };
        if let Some(Act::Code(code)) = &mut context.call().act {
            code.steps.push(step);
        }
        served.map(|(value, _)| value)
    }

    /// Whether the code named a subsystem that does not exist, or asked for too much, whatever the
    /// agent had sent.
    fn is_own_mistake(&self, method: &Method, refusal: &Refusal, world: &World) -> bool {
        let asked = match (method, method.subsystem()) {
            (_, Some(name)) if world.subsystem(name).is_none() => vec![Cow::from(name)],
            _ if refusal.code != Code::TooLarge => return false,
            (Method::Find { fields, .. }, _) => value::texts(fields.values()),
            (Method::Search { query, .. }, _) => vec![Cow::from(query)],
            _ => return false,
        };
        !value::texts(self.arguments.values()).iter().any(|sent| evidence::names(&asked, sent))
    }

    /// To reach for a hidden record is the agent's doing only if the agent named it.
    fn note_hidden(&self, method: &Method, context: &mut CallContext<'_>) {
        let Some(id) = method.id() else { return };
        let view = context.view_for_code(&self.permit, self.transaction.as_ref(), false);
        let Err(Withheld::Hidden(denial)) = view.admit(id) else { return };
        if evidence::names(&value::texts_and_keys(&self.arguments), id) {
            let call = context.call();
            // Only a refusal can be excused by a mention, and it excuses nothing else of the call.
            let is_refused = method.writes() || self.permit.mode() == GateMode::Enforce;
            let has_other_violation = call.denial.is_some() && call.outcome.withheld.is_empty();
            call.denial = call.denial.or(Some(denial));
            if is_refused && !has_other_violation {
                call.outcome
                    .withheld
                    .push(Withholding { id: Some(id.clone()), denial: Some(denial) });
            } else {
                call.outcome.withheld.clear();
            }
        }
    }

    fn read(
        &mut self,
        method: &Method,
        system: bool,
        context: &mut CallContext<'_>,
    ) -> Reply<(Value, Vec<ArtifactId>)> {
        let mode = if system { GateMode::Enforce } else { self.permit.mode() };
        let ids_of = |records: &[VisibleRecord<'_>]| {
            Vec::from_iter(records.iter().map(|record| record.id.clone()))
        };
        let found = reads::read(
            context.view_for_code(&self.permit, self.transaction.as_ref(), system),
            method,
            mode,
        );
        let served = found.map(|records| {
            if !system {
                for record in &records {
                    let read = self.read.entry(record.id.clone());
                    read.or_insert_with(|| ReadRecord::of(record)).was_fetched |=
                        method.id().is_some();
                }
            }
            (reads::result(method, &records), ids_of(&records))
        });
        let met = || served.iter().flat_map(|(_, ids)| ids).chain(method.id());
        if let Some(transaction) =
            self.transaction.as_mut().filter(|_| context.has_pending_changes())
        {
            // What it did not find because of a pending write, it builds on too.
            let committed =
                reads::read(context.view_for_code(&self.permit, None, system), method, mode);
            let committed = ids_of(&committed.unwrap_or_default());
            met().for_each(|id| context.depend_on(transaction, id));
            committed.iter().for_each(|id| context.depend_on(transaction, id));
        }
        for id in met() {
            self.has_read_own_writes |= context.is_written(id);
            context.note_exposure(&self.permit, id);
        }
        served
    }

    fn write(
        &mut self,
        method: &Method,
        system: bool,
        context: &mut CallContext<'_>,
    ) -> Reply<(Value, Vec<ArtifactId>)> {
        let request = match method {
            Method::Create { subsystem, fields } => WriteRequest::Create {
                subsystem: reads::subsystem(
                    context.view_for_code(&self.permit, None, system),
                    subsystem,
                )?,
                fields: fields.clone(),
            },
            Method::Update { id, fields } => {
                WriteRequest::Update { target: id.clone(), fields: fields.clone() }
            }
            Method::Delete { id } => WriteRequest::Delete { target: id.clone() },
            _ => return Err(Code::Internal.because("a read was taken for a write")),
        };
        let transaction = self
            .transaction
            .as_mut()
            .ok_or_else(|| Code::Internal.because("a write has no transaction"))?;
        let id = context.stage(transaction, &request, system)?;
        Ok((if request.target().is_none() { json!(id) } else { Value::Null }, vec![id]))
    }

    fn finish(self, reply: &Value, context: &mut CallContext<'_>) -> Execution {
        let identity = self.identity();
        let (texts, passed) = (value::texts([reply]), value::texts_and_keys(&self.arguments));
        // To pass an id to a write tool is not to read the record.
        let asked_for = if self.tool.writes { &[][..] } else { &passed };
        evidence::note_shown(self.read, asked_for, reply, context.call());
        if let Some(transaction) = self.transaction {
            context.submit(transaction);
            let outcome = &mut context.call().outcome;
            let written = outcome.write.iter().flat_map(|write| &write.records);
            let created =
                written.filter(|id| id.starts_with(NEW_ID_PREFIX) && evidence::names(&texts, id));
            outcome.referenced.extend(created.cloned());
            self.key.into_iter().for_each(|key| context.keep_reply(key, identity.clone(), reply));
        }
        if !self.has_read_own_writes {
            context.note_mentions(&texts);
            // An id that the tool only repeats was not told to the agent.
            context.call().outcome.mentioned.retain(|id| !evidence::names(&passed, id));
        }
        Response::new(reply).into()
    }

    /// What a repeat under the same idempotency key must equal.
    fn identity(&self) -> Value {
        json!([self.tool.spec.name, self.arguments])
    }
}
