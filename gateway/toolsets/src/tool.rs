//! The backend of a tool in code. A call goes back and forth between a worker and the locked run, once
//! for each read or write that the code makes.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use asof_data::value;
use asof_gateway::{
    Access, Backend, CallContext, Execution, Permit, Reply, Request, Response, ToolSpec,
};
use asof_policies::{ArtifactId, GateMode};
use asof_sim_services::{
    Author, Change, Checked, NEW_ID_PREFIX, Step, Withheld, World, WriteRequest,
};
use asof_trace::{Act, Code, CodeCall, CodeStep, Refusal, Withholding};
use serde_json::{Map, Value, json};

use crate::{
    declared::Declared,
    evidence::{self, ReadRecord},
    pool::{Lease, Pool},
    protocol::{Caller, DataRequest, FromWorker, MAX_REQUESTS, Method, ToWorker, allowed},
    reads,
};

#[derive(Clone)]
pub(crate) struct CodedTool {
    pub(crate) declared: Arc<Declared>,
    pub(crate) pool: Arc<Pool>,
}

impl Backend for CodedTool {
    fn parse(
        &self,
        given: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let (Self { declared, pool }, arguments) = (self.clone(), self.declared.for_code(given));
        let writes = declared.writes;
        let written = if writes { arguments.clone() } else { Map::new() };
        let act = Act::Code(CodeCall { steps: Vec::new(), writes });
        let request = Request::new(
            Some(act),
            Access { writes, ..Access::default() },
            move |permit, context| {
                Ok(Execution::after(
                    pool.clone().lease(context.local().clone()),
                    move |lease, context| {
                        let lease = lease
                            .map_err(|cause| context.tracer().code_fault(pool.name(), &cause))?;
                        let change = if writes {
                            Some(context.writer(&permit)?.begin(Author::Code))
                        } else {
                            None
                        };
                        let handle = change.as_ref().map(|change| change.handle().clone());
                        let caller = Caller::new(
                            context.viewpoint().actor(),
                            context.now(),
                            handle,
                            context.chance(),
                        );
                        let line = ToWorker::Call {
                            tool: &declared.spec.name,
                            arguments: &arguments,
                            caller,
                        }
                        .line();
                        let call = CodedCall {
                            pool,
                            arguments,
                            permit,
                            change,
                            read: BTreeMap::new(),
                            has_read_own_writes: false,
                            requests: 0,
                            own_mistake: None,
                        };
                        Ok(call.send(lease, line))
                    },
                ))
            },
        );
        Ok(request.writing(&written, context).using_chance())
    }

    fn spec(&self) -> Option<ToolSpec> {
        Some(self.declared.spec.clone())
    }
}

/// A call that is under way.
struct CodedCall {
    pool: Arc<Pool>,
    arguments: Map<String, Value>,
    permit: Permit,
    /// Of a write tool.
    change: Option<Change>,
    /// What it has read as the actor.
    read: BTreeMap<ArtifactId, ReadRecord>,
    /// Its reply may then hold the agent's own words, which mention nothing.
    has_read_own_writes: bool,
    requests: usize,
    /// The last refusal of a request that none of the agent's arguments shaped.
    own_mistake: Option<Refusal>,
}

impl CodedCall {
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
            Ok(FromWorker::Request(request))
                if request.method.writes() && self.change.is_none() =>
            {
                let method = request.method.name();
                Err(format!("a read tool cannot {method} a record: declare it as a write"))
            }
            Ok(FromWorker::Request(request)) => match self.serve(&request, context) {
                Err(ours) if ours.code == Code::Internal => return Err(ours),
                reply => return Ok(self.send(lease, ToWorker::answer(&reply))),
            },
            Ok(FromWorker::Return { value }) => {
                lease.release();
                return self.finish(&value, context);
            }
            Ok(FromWorker::Refusal(refusal)) if self.own_mistake.as_ref() == Some(&refusal) => {
                Err(format!("one of its own requests was refused: {}", refusal.message))
            }
            Ok(FromWorker::Refusal(refusal)) => allowed(refusal).inspect(|_| lease.release()),
            Ok(FromWorker::Ready(_)) => Err("it sent `ready` in the middle of a call".into()),
            Ok(FromWorker::Error { message }) | Err(message) => Err(message),
        };
        Err(ended.unwrap_or_else(|fault| context.tracer().code_fault(self.pool.name(), &fault)))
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
        let view = context.reader(&self.permit).view_for_code(self.change.as_ref(), false);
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
        let mut reader = context.reader(&self.permit);
        let mut asked = None;
        let found = reads::read(reader.view_for_code(self.change.as_ref(), system), method, mode);
        let served = found.map(|(records, search)| {
            for record in records.iter().filter(|_| !system) {
                let read = self.read.entry(record.id.clone());
                read.or_insert_with(|| ReadRecord::of(record)).was_fetched |= method.id().is_some();
            }
            asked = search;
            (
                reads::result(method, &records),
                Vec::from_iter(records.iter().map(|one| one.id.clone())),
            )
        });
        let met = || served.iter().flat_map(|(_, ids)| ids).chain(method.id());
        for id in met() {
            self.has_read_own_writes |= reader.is_written(id);
            reader.note_exposure(id);
        }
        if let Some(change) = &mut self.change {
            context.writer(&self.permit)?.note_read(change, met(), asked, system);
        }
        served
    }

    fn write(
        &mut self,
        method: &Method,
        system: bool,
        context: &mut CallContext<'_>,
    ) -> Reply<(Value, Vec<ArtifactId>)> {
        let (request, change) = match (method, &mut self.change) {
            (Method::Create { subsystem, fields }, Some(change)) => {
                let view = context.reader(&self.permit).view_for_code(None, system);
                let subsystem = reads::subsystem(view, subsystem)?;
                (WriteRequest::Create { subsystem, fields: fields.clone() }, change)
            }
            (Method::Update { id, fields }, Some(change)) => {
                (WriteRequest::Update { target: id.clone(), fields: fields.clone() }, change)
            }
            (Method::Delete { id }, Some(change)) => {
                (WriteRequest::Delete { target: id.clone() }, change)
            }
            _ => return Err(Code::Internal.because("a read was taken for a write")),
        };
        let checked = if system { Checked::AsSystem } else { Checked::AsCode };
        let id = context.writer(&self.permit)?.stage(change, Step { checked, ..request.into() })?;
        Ok((if method.id().is_none() { json!(id) } else { Value::Null }, vec![id]))
    }

    fn finish(self, reply: &Value, context: &mut CallContext<'_>) -> Reply<Execution> {
        let (texts, passed) = (value::texts([reply]), value::texts_and_keys(&self.arguments));
        // To pass an id to a write tool is not to read the record.
        let asked_for = if self.change.is_some() { &[][..] } else { &passed };
        evidence::note_shown(self.read, asked_for, reply, context.call());
        if let Some(change) = self.change {
            let written = context
                .writer(&self.permit)?
                .submit(change)
                .into_iter()
                .flat_map(|one| one.records);
            let created =
                written.filter(|id| id.starts_with(NEW_ID_PREFIX) && evidence::names(&texts, id));
            context.call().outcome.referenced.extend(created);
        }
        if !self.has_read_own_writes {
            context.reader(&self.permit).note_mentions(&texts);
            // An id that the tool only repeats was not told to the agent.
            context.call().outcome.mentioned.retain(|id| !evidence::names(&passed, id));
        }
        Ok(Response::new(reply).into())
    }
}
