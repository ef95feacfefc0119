//! The entries of a recording, which has no world, no checks and no operations.

use asof_data::{Baseline, ClockKind, Observation};
use asof_policies::{Actor, GateMode};
use asof_store::wall_clock;
use asof_trace::{Act, Call, Isolation, LiveCall, Reading, Refusal, Settings, Start, mcp_result};
use serde_json::Value;

pub(crate) fn recording_start(actor: Actor, server: String) -> Start {
    let (clock, isolation) = (ClockKind::Real, Isolation::Shared);
    Start {
        task_id: None,
        trial: 0,
        actor,
        as_of: wall_clock(),
        brief: None,
        given: None,
        key: None,
        rules: Vec::new(),
        settings: Settings { gate: GateMode::Monitor, clock, isolation, ..Settings::default() },
        max_calls: None,
        world: String::new(),
        baseline: Baseline { digest: String::new(), pending: 0 },
        setup_digest: None,
        shared_layer: Some("live".into()),
        initial: None,
        live: true,
        recorded: Some(server),
    }
}

pub(crate) fn bare_reading<Why>(reason: Why) -> Reading<Why> {
    Reading {
        reason,
        clock: wall_clock(),
        observation: Observation::default(),
        pending: Vec::new(),
    }
}

/// `reply` is the server's, or else the refusal that the recorder gave in its place. `is_outage` is
/// set if the link has found it to be one, whatever it holds.
pub(crate) fn recorded_call(
    mut call: Call,
    reply: Result<Value, &Refusal>,
    is_outage: bool,
) -> Call {
    call.act = Some(Act::Live(LiveCall { failed: reply.is_err(), ..LiveCall::default() }.into()));
    call.outcome.outage = is_outage || reply.as_ref().is_ok_and(mcp_result::is_outage);
    match reply {
        Ok(reply) => {
            (call.outcome.server_error, call.reply) = (mcp_result::is_error(&reply), reply.into())
        }
        Err(refusal) => call.refuse(refusal.clone()),
    }
    call
}
