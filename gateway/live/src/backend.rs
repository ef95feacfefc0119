//! The backend of a tool that a live server serves.

use std::sync::{Arc, OnceLock};

use asof_gateway::{Backend, CallContext, Execution, Permit, Reply, Request, Response, ToolSpec};
use asof_policies::{ArtifactId, GateMode, Viewpoint};
use asof_sim_services::World;
use asof_trace::{
    Act, Call, Code, Detail, LiveCall, Refusal, ShownRecord, Withholding, Written, mcp_result,
};
use serde_json::{Map, Value, json};

use crate::{Mapping, filter::filter_reply, peer::Peer};

/// A server that has been reached, and its tools as it describes them.
pub(crate) struct Connected {
    pub(crate) peer: Peer,
    pub(crate) tools: Vec<ToolSpec>,
}

/// The backend of one tool of a live server.
#[derive(Clone)]
pub(crate) struct LiveTool {
    pub(crate) mapping: Arc<Mapping>,
    pub(crate) server: Arc<OnceLock<Connected>>,
}

impl Backend for LiveTool {
    fn parse(
        &self,
        arguments: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String> {
        let act = Act::Live(
            LiveCall { subsystem: Some(self.mapping.subsystem.clone()), ..LiveCall::default() }
                .into(),
        );
        let written = if self.mapping.writes() { arguments.clone() } else { Map::new() };
        let (tool, arguments) = (self.clone(), Value::from(arguments));
        let access = self.mapping.access(&arguments);
        let targets = access.records.clone();
        let request = Request::new(Some(act), access, |permit, context| {
            tool.send(arguments, targets, permit, context)
        });
        Ok(request.writing(&written, context))
    }

    fn is_listed(&self, _: &World, viewpoint: &Viewpoint) -> bool {
        match self.mapping.writes() {
            true => viewpoint.write(&self.mapping.subsystem).is_ok(),
            false => viewpoint.enter(&self.mapping.subsystem).is_ok(),
        }
    }

    fn spec(&self) -> Option<ToolSpec> {
        self.server.get()?.tools.iter().find(|spec| spec.name == self.mapping.tool).cloned()
    }
}

impl LiveTool {
    fn send(
        self,
        arguments: Value,
        targets: Vec<ArtifactId>,
        permit: Permit,
        context: &mut CallContext<'_>,
    ) -> Reply<Execution> {
        if let Some(pointer) = self.mapping.missed_target(&targets) {
            return Err(Code::InvalidArguments
                .because(format!("the arguments name no record at `{pointer}`")));
        }
        if self.mapping.writes() {
            context.record_intent(&permit, &self.mapping.subsystem, &targets)?;
        }
        update_act(context.call(), |live| live.targets.clone_from(&targets));
        let tool = self.clone();
        Ok(Execution::after(async move { tool.call(arguments).await }, move |result, context| {
            self.receive(result, targets, &permit, context)
        }))
    }

    /// The server's result, or under `error` the JSON-RPC error with which it refuses the arguments.
    /// A refusal is an outage.
    async fn call(&self, arguments: Value) -> Result<Value, Refusal> {
        let server = self
            .server
            .get()
            .ok_or_else(|| Code::Unavailable.because("the upstream is not connected"))?;
        let params = json!({"name": self.mapping.tool, "arguments": arguments});
        let result = server.peer.request("tools/call", params).await?;
        match result["resultType"].as_str() {
            _ if mcp_result::is_outage(&result) => {
                Err(Code::Unavailable.because(result.to_string()))
            }
            None | Some("complete") => Ok(result),
            Some(_) => Err(Code::Unavailable
                .because("the upstream wants further input, which a gated run cannot give")),
        }
    }

    /// Nothing of the server's reply reaches the agent but the permitted records. Its error texts
    /// could tell of others, so they go only to the trace.
    fn receive(
        &self,
        result: Result<Value, Refusal>,
        targets: Vec<ArtifactId>,
        permit: &Permit,
        context: &mut CallContext<'_>,
    ) -> Reply<Execution> {
        let (mapping, peer) = (&*self.mapping, self.server.get().map(|server| &server.peer));
        let error = match &result {
            Ok(result) => mcp_result::is_error(result).then(|| result.to_string()),
            Err(refusal) => Some(refusal.message.clone()),
        };
        let upstream = peer.map_or("", |peer| &peer.name);
        for message in peer.into_iter().flat_map(Peer::take_faults).chain(error) {
            context.record_service_error(upstream, &message);
        }
        let result = result.map_err(|refusal| self.outage(refusal.code, context.call()))?;
        if mcp_result::is_error(&result) {
            context.external_records().remove_write(&mapping.subsystem, &targets);
            return Err(Code::InvalidArguments
                .because("the service refused this call; check its arguments"));
        }
        let (viewpoint, config) = (context.viewpoint(), &context.world().config);
        let filtered = filter_reply(
            mapping,
            &result,
            viewpoint,
            config,
            context.external_records(),
            permit.mode(),
        );
        // A write has been accepted, whatever else its reply says.
        if filtered.is_unreadable && !mapping.writes() {
            let cause = format!("the pointers of `{}` find no readable record", mapping.tool);
            context.record_service_error(upstream, &cause);
            note_records(context.call(), filtered.shown, filtered.withheld);
            return Err(self.outage(Code::Unavailable, context.call()));
        }
        let call = context.call();
        if filtered.is_single && !mapping.writes() {
            call.denial = call.denial.or(filtered.withheld.first().and_then(|one| one.denial));
        } else if permit.mode() == GateMode::Monitor {
            let denied = filtered.withheld.iter().filter(|one| one.denial.is_some());
            call.leaked = denied.filter_map(|one| one.id.clone()).collect();
        }
        note_records(call, filtered.shown, filtered.withheld);
        let subsystem = Some(mapping.subsystem.clone());
        call.outcome.write =
            mapping.writes().then(|| Written { subsystem, records: targets, ..Written::default() });
        let mut reply = match filtered.reply {
            Some(reply) => reply,
            None if mapping.writes() => json!({"accepted": true}),
            None => return Err(Code::NotFound.because("there is no such record")),
        };
        context.remove_credentials(&mut reply);
        context.note_external_reply(&reply);
        Ok(Response::new(&reply).into())
    }

    /// Notes that the service failed, and gives what the agent is told.
    fn outage(&self, code: Code, call: &mut Call) -> Refusal {
        call.outcome.outage = true;
        update_act(call, |live| live.failed = true);
        code.because(match self.mapping.writes() {
            true => "the service gave no usable answer; the write may have happened",
            false => "the service gave no usable answer",
        })
    }
}

/// Notes the records of a reply in the call's outcome, and in its act, where the first release put them.
pub(crate) fn note_records(call: &mut Call, shown: Vec<ArtifactId>, withheld: Vec<Withholding>) {
    let subsystem = call.live().and_then(|live| live.subsystem.clone());
    let whole =
        |id: &ArtifactId| ShownRecord::undated(id.clone(), Detail::Whole, subsystem.clone());
    (call.outcome.shown, call.outcome.withheld) =
        (shown.iter().map(whole).collect(), withheld.clone());
    update_act(call, |live| (live.shown, live.withheld) = (shown, withheld));
}

fn update_act(call: &mut Call, update: impl FnOnce(&mut LiveCall)) {
    if let Some(Act::Live(live)) = &mut call.act {
        update(live);
    }
}
