//! The backend of a tool or a route that a live server serves.

use std::sync::{Arc, OnceLock};

use asof_gateway::{
    Backend, Blocked, CallContext, Execution, Permit, Reply, Request, Response, ToolSpec,
};
use asof_policies::{ArtifactId, GateMode, Viewpoint};
use asof_sim_services::World;
use asof_trace::{
    Act, Call, Code, Detail, LiveCall, Refusal, ReplyKind, ShownRecord, Withholding, Written,
};
use serde_json::{Map, Value, json};

use crate::{
    Mapping, Upstream,
    answer::Answer,
    connection::{Connection, Outgoing},
    filter::Filter,
    http::{GATED_URL, Links, binary_as_text, replace_url},
    link::rejected_status,
    named::NamedRecord,
};

const NO_SUCH_RECORD: &str = "there is no such record";
const REFUSED: &str = "the service refused this call; check its arguments";

/// The backend of one tool or route of a live server.
#[derive(Clone)]
pub(crate) struct LiveTool {
    pub(crate) mapping: Arc<Mapping>,
    pub(crate) upstream: Arc<Upstream>,
    pub(crate) server: Arc<OnceLock<Connection>>,
}

impl Backend for LiveTool {
    fn parse(
        &self,
        arguments: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let (subsystem, http) = (self.mapping.subsystem.clone(), self.mapping.route.is_some());
        let act = Act::Live(LiveCall { subsystem, http, ..LiveCall::default() }.into());
        let written = if self.mapping.writes() { arguments.clone() } else { Map::new() };
        let (tool, mut arguments) = (self.clone(), Value::from(arguments));
        if let Some(links) = self.links().last() {
            replace_url(&mut arguments, GATED_URL, &links.base);
        }
        let outgoing = Outgoing::of(&self.upstream, &self.mapping, &arguments)?;
        let mut access = self.mapping.access(&arguments);
        if self.mapping.reads.is_some() {
            // The role must have the tool's subsystem, but the records may lie in any.
            access.subsystem.take_if(|named| context.viewpoint().enter(named).is_ok());
        }
        let named = access.records.clone();
        let request = Request::new(Some(act), access, |permit, context| {
            tool.send(outgoing, named, permit, context)
        });
        let writes = self.mapping.writes();
        Ok(request.writing(&written, context).when_blocked(move |blocked, call| {
            let named =
                blocked.record().filter(|_| writes || !matches!(blocked, Blocked::Hidden(..)));
            update_act(call, |live| live.targets = Vec::from_iter(named.cloned()));
            None
        }))
    }

    fn is_listed(&self, _: &World, viewpoint: &Viewpoint) -> bool {
        self.mapping.subsystem.iter().all(|subsystem| match self.mapping.writes() {
            true => viewpoint.write(subsystem).is_ok(),
            false => viewpoint.enter(subsystem).is_ok(),
        })
    }

    fn spec(&self) -> Option<ToolSpec> {
        self.server.get()?.spec(&self.mapping.tool)
    }
}

impl LiveTool {
    /// `named` are the records that the arguments name.
    fn send(
        self,
        outgoing: Outgoing,
        named: Vec<ArtifactId>,
        permit: Permit,
        context: &mut CallContext<'_>,
    ) -> Reply<Execution> {
        if let Some(pointer) = self.mapping.missed_pointer(&named) {
            return Err(Code::InvalidArguments
                .because(format!("the arguments name no record at `{pointer}`")));
        }
        let read = match self.mapping.reads {
            Some(_) => admit_named(&named, &permit, context)?,
            None => Vec::new(),
        };
        if let Some(subsystem) = self.mapping.written() {
            context.tracer().intent(&permit, subsystem, &named)?;
            update_act(context.call(), |live| live.targets.clone_from(&named));
        }
        let (server, run) = (self.server.clone(), context.run_id().clone());
        let sent = async move {
            let unconnected = || Code::Unavailable.because("the upstream is not connected");
            server.get().ok_or_else(unconnected)?.send(outgoing, &run).await
        };
        Ok(Execution::after(sent, move |answer, context| {
            let answer = self.accept(answer, &named, context)?;
            let mut reply = match self.mapping.reads {
                Some(_) if holds_credential(&answer, context) => {
                    context
                        .tracer()
                        .service_error(&self.upstream.name, "a binary reply holds its credential");
                    return Err(self.outage(Code::Unavailable, context.call()));
                }
                Some(_) => pass_whole(answer, &read, &permit, context),
                None => self.filter(&answer, named, &permit, context)?,
            };
            self.links().iter().for_each(|links| links.gate(&mut reply));
            context.remove_credentials(&mut reply);
            Ok(Response::new(&reply).into())
        }))
    }

    fn links(&self) -> &[Links] {
        self.server.get().map_or(&[], Connection::links)
    }

    /// The answer, unless the server failed or refused the call. Its error texts could tell of
    /// withheld records, so they go only to the trace.
    fn accept(
        &self,
        answer: Result<Answer, Refusal>,
        named: &[ArtifactId],
        context: &mut CallContext<'_>,
    ) -> Reply<Answer> {
        let call = context.call();
        let kind = answer
            .as_ref()
            .map_or(ReplyKind::Outage, |one| one.kind(Some(&self.mapping), &call.arguments));
        let status = answer.as_ref().map_or_else(rejected_status, Answer::status);
        update_act(call, |live| (live.failed, live.status) = (answer.is_err(), status));
        let error = match &answer {
            Ok(answer) => (kind != ReplyKind::Answered).then(|| answer.described()),
            Err(refusal) => Some(refusal.message.clone()),
        };
        for message in self.server.get().into_iter().flat_map(Connection::take_faults).chain(error)
        {
            context.tracer().service_error(&self.upstream.name, &message);
        }
        if let Some(subsystem) = self.mapping.written().filter(|_| kind != ReplyKind::Answered) {
            context.external_records().remove_write(subsystem, named);
            if matches!(kind, ReplyKind::Outage | ReplyKind::Redirected) {
                context.external_records().add_doubt(subsystem, named);
            }
        }
        match (answer, kind) {
            (Err(refusal), _) => Err(self.outage(refusal.code, context.call())),
            (Ok(answer), ReplyKind::Answered) => Ok(answer),
            (_, ReplyKind::Outage | ReplyKind::Redirected) => {
                Err(self.outage(Code::Unavailable, context.call()))
            }
            // A record that the service hides, or has not got, looks like one that is withheld.
            (_, ReplyKind::Absent) if !self.mapping.writes() => {
                Err(Code::NotFound.because(NO_SUCH_RECORD))
            }
            (_, ReplyKind::Absent) => Err(Code::NotFound.because(REFUSED)),
            (_, ReplyKind::Refused(code)) => Err(code.because(REFUSED)),
        }
    }

    /// Nothing of the answer reaches the agent but the permitted records, and what `keep` names.
    fn filter(
        &self,
        answer: &Answer,
        targets: Vec<ArtifactId>,
        permit: &Permit,
        context: &mut CallContext<'_>,
    ) -> Reply {
        let (mapping, upstream) = (&*self.mapping, &self.upstream.name);
        let (viewpoint, config) = (context.viewpoint(), &context.world().config);
        let (arguments, mappings, mode) =
            (&context.call().arguments.clone(), &self.upstream.tools[..], permit.mode());
        let known = context.external_records();
        let filtered =
            Filter { mapping, mappings, arguments, viewpoint, config, known, mode }.apply(answer);
        // A write has been accepted, whatever else its reply says.
        if filtered.is_unreadable && !mapping.writes() {
            let cause = format!("the pointers of `{}` find no readable record", mapping.tool);
            context.tracer().service_error(upstream, &cause);
            note_records(context.call(), filtered.shown, filtered.withheld);
            return Err(self.outage(Code::Unavailable, context.call()));
        }
        let call = context.call();
        if filtered.denial.is_some() && !mapping.writes() {
            call.denial = call.denial.or(filtered.denial);
        } else if permit.mode() == GateMode::Monitor {
            let denied = filtered.withheld.iter().filter(|one| one.denial.is_some());
            call.leaked = denied.filter_map(|one| one.id.clone()).collect();
        }
        note_records(call, filtered.shown, filtered.withheld);
        let subsystem = mapping.subsystem.clone();
        call.outcome.write =
            mapping.writes().then(|| Written { subsystem, records: targets, ..Written::default() });
        let reply = match filtered.reply {
            Some(reply) => reply,
            None if mapping.writes() => json!({"accepted": true}),
            None => return Err(Code::NotFound.because(NO_SUCH_RECORD)),
        };
        context.reader(permit).note_external_reply(&reply);
        Ok(answer.with(reply))
    }

    /// Notes that the service failed, and gives what the agent is told.
    fn outage(&self, code: Code, call: &mut Call) -> Refusal {
        call.outcome.outage = true;
        code.because(match self.mapping.writes() {
            true => "the service gave no usable answer; the write may have happened",
            false => "the service gave no usable answer",
        })
    }
}

/// The records of a read by name. The gate has admitted them, and this also holds their revisions
/// against the horizon.
fn admit_named(
    ids: &[ArtifactId],
    permit: &Permit,
    context: &mut CallContext<'_>,
) -> Reply<Vec<NamedRecord>> {
    let view = context.world().view(context.viewpoint());
    let absent = |id: &ArtifactId| Code::NotFound.because(format!("there is no artifact `{id}`"));
    let records = ids.iter().map(|id| NamedRecord::of(id, view).ok_or_else(|| absent(id)));
    let records = records.collect::<Reply<Vec<_>>>()?;
    if let Some(denied) = records.iter().find(|one| one.denial.is_some()) {
        let call = context.call();
        call.denial = call.denial.or(denied.denial);
        if permit.mode() == GateMode::Enforce {
            note_records(call, Vec::new(), NamedRecord::split(&records).1);
            return Err(absent(&denied.id));
        }
    }
    Ok(records)
}

/// Whether a binary body holds one of the upstream's credentials, which cannot be taken out of it.
fn holds_credential(answer: &Answer, context: &CallContext<'_>) -> bool {
    let Answer::Http(reply) = answer else { return false };
    binary_as_text(reply).map(Value::from).is_some_and(|text| {
        let mut kept = text.clone();
        context.remove_credentials(&mut kept);
        kept != text
    })
}

/// The reply to a read by name, which counts as showing those records whole.
fn pass_whole(
    answer: Answer,
    records: &[NamedRecord],
    permit: &Permit,
    context: &mut CallContext<'_>,
) -> Value {
    let (viewpoint, (shown, withheld)) = (context.viewpoint(), NamedRecord::split(records));
    records.iter().for_each(|one| one.note_shown(viewpoint, context.external_records()));
    let call = context.call();
    note_records(call, shown, withheld);
    let allowed = records.iter().filter(|one| one.denial.is_none());
    for (shown, record) in call.outcome.shown.iter_mut().zip(allowed) {
        shown.subsystem = Some(record.subsystem.clone());
    }
    let reply = answer.whole();
    context.reader(permit).note_external_reply(&reply);
    reply
}

/// Notes the records of a reply in the call's outcome.
pub(crate) fn note_records(call: &mut Call, shown: Vec<ArtifactId>, withheld: Vec<Withholding>) {
    let subsystem = call.live().and_then(|live| live.subsystem.clone());
    let whole = |id| ShownRecord::undated(id, Detail::Whole, subsystem.clone());
    call.outcome.shown = shown.into_iter().map(whole).collect();
    call.outcome.withheld = withheld;
}

fn update_act(call: &mut Call, update: impl FnOnce(&mut LiveCall)) {
    if let Some(Act::Live(live)) = &mut call.act {
        update(live);
    }
}
