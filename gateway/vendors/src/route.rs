//! The backend of every route, and the four kinds of request: about the API, a list, a read and a write.

use asof_data::text;
use asof_gateway::{
    Access, Additions, Backend, Blocked, CallContext, Permit, Reader, Reply, Request, Response,
    Tool, ToolEffect,
};
use asof_policies::{ArtifactId, GateMode, Instant, Subsystem, Viewpoint};
use asof_sim_services::{
    Api, Author, Search, Step, World, WriteRequest,
    source::{CONFIG, Place},
};
use asof_trace::{Act, Code, Refusal, SearchArguments};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    arguments::{self, Args},
    source::Source,
};

/// Understands a call of one route. An error is a refusal that needs no ruling of the gate.
pub(crate) type Handler = fn(&Incoming<'_>) -> Reply<Request>;

struct Route {
    subsystem: Subsystem,
    handler: Handler,
}

pub(crate) fn add(
    api: Api,
    subsystem: &Subsystem,
    (name, effect, handler): (&str, ToolEffect, Handler),
    additions: &mut Additions,
) {
    let route = Route { subsystem: subsystem.clone(), handler };
    let tool = Tool::route(api.name(), &format!("{}.{name}", api.name()), route);
    additions.tools.push((tool.with_effect(effect), Place::file(CONFIG)));
}

impl Backend for Route {
    fn parse(
        &self,
        arguments: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let incoming = Incoming { args: Args(arguments), subsystem: &self.subsystem, context };
        Ok((self.handler)(&incoming).unwrap_or_else(|refusal| {
            // It may quote a megabyte of what the agent sent.
            let refusal = refusal.code.because(text::clip(&refusal.message, 500));
            Request::new(None, Access::default(), |_, _| Err(refusal))
        }))
    }

    fn is_listed(&self, _: &World, _: &Viewpoint) -> bool {
        false
    }
}

/// The handler of all that the real API has and this one does not.
pub(crate) fn unsupported(incoming: &Incoming<'_>) -> Reply<Request> {
    let asked = incoming.args.text("request").unwrap_or_default();
    Err(arguments::unsupported(format!("`{asked}`")))
}

pub(crate) fn reply(body: &impl Serialize) -> Reply<Response> {
    Ok(Response::new(body))
}

/// A call that is being parsed.
pub(crate) struct Incoming<'c> {
    pub(crate) args: Args,
    pub(crate) subsystem: &'c Subsystem,
    pub(crate) context: &'c CallContext<'c>,
}

/// The record that a request names, whether or not it exists or may be seen.
pub(crate) struct Target {
    pub(crate) id: ArtifactId,
    /// The same for a hidden record as for an absent one.
    pub(crate) not_found: Refusal,
}

/// What a request would change, and how it is answered once that is accepted.
pub(crate) struct Write {
    pub(crate) steps: Vec<Step>,
    pub(crate) answer: Box<Answer>,
}

/// From the record's id and the time of the write.
type Answer = dyn FnOnce(Source<'_>, &mut Reader<'_>, &ArtifactId, Instant) -> Value + Send;

impl Incoming<'_> {
    /// The records as a read by key sees them, to work out what the request means.
    pub(crate) fn accepted(&self) -> Source<'_> {
        Source { view: self.context.view_for_parsing(true), ..self.committed() }
    }

    /// The same without the run's pending writes, which cost time.
    pub(crate) fn committed(&self) -> Source<'_> {
        let (view, now) = (self.context.view_for_parsing(false), self.context.now());
        Source { view, subsystem: self.subsystem, gate: GateMode::Enforce, now }
    }

    /// A write by one of the service's verbs.
    pub(crate) fn verb(&self, verb: &str, target: Option<&ArtifactId>, args: Value) -> Step {
        let mut args = if let Value::Object(args) = args { args } else { Map::new() };
        args.retain(|_, value| !value.is_null());
        let subsystem = self.subsystem.clone();
        WriteRequest::Verb { subsystem, verb: verb.to_owned(), target: target.cloned(), args }
            .into()
    }

    /// A request that shows no record. Clients send these unasked, so none is a violation.
    pub(crate) fn describe(
        &self,
        answer: impl FnOnce(Source<'_>, &Args) -> Reply<Value> + Send + 'static,
    ) -> Reply<Request> {
        let (subsystem, args) = (self.subsystem.clone(), self.args.clone());
        let request = Request::new(None, Access::default(), move |permit, context| {
            let answer =
                |source: Source<'_>, _: &mut Reader<'_>| reply(&answer(source.enforced(), &args)?);
            Ok(read(&subsystem, false, &permit, context, answer)?.into())
        });
        Ok(self.of_api(request, None, None))
    }

    /// A search that cannot meet a probe, since it has this other clause.
    pub(crate) fn narrowed(&self, clause: &str, value: &str) -> SearchArguments {
        SearchArguments {
            query: String::new(),
            stemmed: Vec::new(),
            subsystem: Some(self.subsystem.clone()),
            actor: None,
            from: None,
            to: None,
            cursor: None,
            filter: Map::from_iter([(clause.to_owned(), json!(text::clip(value, 200)))]),
        }
    }

    /// A list or a search. Set `pending` only if it asks for one record by its key: it then shows the
    /// run's pending writes.
    pub(crate) fn list(
        &self,
        asked: SearchArguments,
        pending: bool,
        answer: impl FnOnce(Source<'_>, &mut Reader<'_>) -> Reply<Response> + Send + 'static,
    ) -> Reply<Request> {
        let subsystem = self.subsystem.clone();
        let access = Access { subsystem: Some(subsystem.clone()), ..Access::default() };
        let request = Request::new(Some(Act::Search(asked)), access, move |permit, context| {
            let response = read(&subsystem, pending, &permit, context, answer);
            context
                .reader(&permit)
                .note_exposure_of(&Search { subsystem: Some(subsystem), ..Search::default() });
            // So that an agent who keeps asking sees its write arrive.
            context.skip_to_next_commit();
            Ok(response?.into())
        });
        Ok(self.of_api(request, Some("search_artifacts".into()), None))
    }

    /// A list of the channels or projects, or what is known of one.
    pub(crate) fn list_of(
        &self,
        what: &str,
        answer: impl FnOnce(Source<'_>, &Args) -> Reply<Value> + Send + 'static,
    ) -> Reply<Request> {
        let args = self.args.clone();
        let answer =
            move |source: Source<'_>, _: &mut Reader<'_>| reply(&answer(source.enforced(), &args)?);
        self.list(self.narrowed("list", what), false, answer)
    }

    /// A read by key, which shows the run's pending writes. `answer` gives `None` if the record is gone.
    pub(crate) fn read(
        &self,
        target: Target,
        answer: impl FnOnce(Source<'_>, &mut Reader<'_>) -> Option<Reply<Response>> + Send + 'static,
    ) -> Reply<Request> {
        let access = Access { records: self.ruled_on(Some(&target)), ..Access::default() };
        let when_blocked = Some(target.not_found.clone());
        let (subsystem, Target { id, not_found }) = (self.subsystem.clone(), target);
        let request =
            Request::new(Some(Act::Fetch { artifact: id }), access, move |permit, context| {
                let answer = |source: Source<'_>, reader: &mut Reader<'_>| {
                    answer(source, reader).ok_or(not_found)?
                };
                Ok(read(&subsystem, true, &permit, context, answer)?.into())
            });
        Ok(self.of_api(request, Some("fetch_artifact".into()), when_blocked))
    }

    /// The gate rules before a `write` that makes no sense is refused, so that none hides a violation.
    /// `written` is the agent's own text, in which to look for secrets.
    pub(crate) fn write(
        &self,
        target: Option<Target>,
        written: Value,
        write: Reply<Write>,
    ) -> Reply<Request> {
        let subsystem = self.subsystem.clone();
        let access = Access {
            writes: true,
            subsystem: Some(subsystem.clone()),
            records: self.ruled_on(target.as_ref()),
            ..Access::default()
        };
        let steps = write.as_ref().map(|write| write.steps.clone()).unwrap_or_default();
        let like_tool = steps.iter().map(|step| tool_of(&step.request));
        let like_tool = like_tool.min_by_key(|tool| tool.ends_with("_artifact"));
        let when_blocked = target.as_ref().map(|target| target.not_found.clone());
        let (artifact, not_found) = target.map(|target| (target.id, target.not_found)).unzip();
        let act = Act::Write { artifact, subsystem: Some(subsystem.clone()), operation: None };
        let request = Request::new(Some(act), access, move |permit, context| {
            let Write { steps, answer } = write?;
            let at = context.now();
            let mut accepted =
                context.writer(&permit)?.write(Author::Client, steps).map_err(|refusal| {
                    not_found.filter(|_| refusal.code == Code::NotFound).unwrap_or(refusal)
                })?;
            let id = accepted.records.swap_remove(0);
            context.call().outcome.referenced.insert(id.clone());
            let answer = |source: Source<'_>, reader: &mut Reader<'_>| {
                reply(&answer(source, reader, &id, at))
            };
            Ok(read(&subsystem, false, &permit, context, answer)?.into())
        });
        let written = Map::from_iter([(String::new(), written)]);
        Ok(self.of_api(
            request.writing(&written, self.context).with_steps(steps),
            like_tool,
            when_blocked,
        ))
    }

    /// The gate knows only committed records, and a run may always see one that it is creating.
    fn ruled_on(&self, target: Option<&Target>) -> Vec<ArtifactId> {
        let ids = target.map(|target| target.id.clone());
        ids.into_iter().filter(|id| !self.context.is_being_created(id)).collect()
    }

    /// `not_found` stands for the gate's words on a hidden or absent record, which would give its id.
    fn of_api(
        &self,
        request: Request,
        like_tool: Option<String>,
        not_found: Option<Refusal>,
    ) -> Request {
        let request = request.timed_as(self.subsystem.clone(), like_tool);
        request.when_blocked(|blocked, _| {
            not_found.filter(|_| !matches!(blocked, Blocked::Forbidden(..)))
        })
    }
}

fn tool_of(write: &WriteRequest) -> String {
    match write {
        WriteRequest::Verb { subsystem, verb, .. } => format!("{subsystem}_{verb}"),
        WriteRequest::Create { .. } => "create_artifact".into(),
        WriteRequest::Update { .. } => "update_artifact".into(),
        WriteRequest::Delete { .. } => "delete_artifact".into(),
    }
}

fn read(
    subsystem: &Subsystem,
    pending: bool,
    permit: &Permit,
    context: &mut CallContext<'_>,
    answer: impl FnOnce(Source<'_>, &mut Reader<'_>) -> Reply<Response>,
) -> Reply<Response> {
    let now = context.now();
    let mut reader = context.reader(permit);
    let source = Source { view: reader.view_with(pending), subsystem, gate: permit.mode(), now };
    answer(source, &mut reader)
}
